//! Edges, and counts.

use tendle_api::memory::{Edge, Graph, Link, Which};
use tendle_core::Result;

use super::{Place, model};
use crate::{
    output::{Printer, brief, headed, table},
    remote::Remote,
};

pub fn edge_row(edge: &Edge) -> [String; 5] {
    [
        edge.id.clone(),
        edge.from.clone(),
        edge.relation.to_string(),
        edge.to.clone(),
        edge.state.to_string(),
    ]
}

fn draw(graph: &Graph) -> String {
    let entries =
        graph.entries.iter().map(|it| [it.id.clone(), it.state.to_string(), brief(&it.text)]);
    let edges =
        headed(["EDGE", "FROM", "RELATION", "TO", "STATE"], graph.edges.iter().map(edge_row));
    format!("{edges}\n{}", headed(["ENTRY", "STATE", "TEXT"], entries))
}

pub async fn graph(id: String, place: &Place, remote: &Remote, out: Printer) -> Result<()> {
    let which = place.with(Which { id });
    out.print(&remote.persist(async |client| client.graph(&which).await).await?, draw)
}

pub async fn link(link: Link, place: &Place, remote: &Remote, out: Printer) -> Result<()> {
    let link = place.with(link);
    out.print(&remote.persist(async |client| client.link(&link).await).await?, draw)
}

pub async fn stats(place: &Place, remote: &Remote, out: Printer) -> Result<()> {
    let stats = remote.persist(async |client| client.memory_stats(&place.whole()).await).await?;
    out.print(&stats, |stats| {
        let counts = [
            ("entries", stats.entries),
            ("stm", stats.stm),
            ("ltm", stats.ltm),
            ("archived", stats.archived),
            ("superseded", stats.superseded),
        ];
        let counts = counts.map(|(name, count)| vec![name.into(), count.to_string()]);
        let edges = stats
            .edges
            .iter()
            .map(|(state, count)| vec![format!("{state} edges"), count.to_string()]);
        let own = table(
            [vec!["scope".into(), stats.scope.to_string()]].into_iter().chain(counts).chain(edges),
        );
        let scopes =
            stats.scopes.iter().map(|(scope, count)| [scope.to_string(), count.to_string()]);
        format!(
            "{own}\n{}\n{}",
            headed(["SCOPE", "ENTRIES"], scopes),
            model::describe(&stats.meaning)
        )
    })
}

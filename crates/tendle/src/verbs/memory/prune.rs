use tendle_api::memory::Prune;
use tendle_core::{Code, Error, Result};

use super::Place;
use crate::{
    output::{Printer, brief, table, to_stderr},
    remote::Remote,
    terminal,
};

pub async fn execute(is_agreed: bool, place: &Place, remote: &Remote, out: Printer) -> Result<()> {
    let prune = async |ids| remote.live().await?.prune(&place.with(Prune { ids })).await;
    let found = prune(None).await?.entries;
    if !is_agreed && !found.is_empty() {
        let rows =
            found.iter().map(|it| vec![it.id.clone(), it.state.to_string(), brief(&it.text)]);
        (!out.json).then(|| to_stderr(&table(rows)));
        if out.json || !terminal::agrees("Delete these for good?") {
            let message = format!(
                "nothing is deleted without your word; archived or superseded: {}",
                found.len()
            );
            return Err(Error::new(Code::Usage, message, "run `tendle memory prune --yes`"));
        }
    }
    let pruned = prune(Some(found.into_iter().map(|it| it.id).collect())).await?;
    out.print(&pruned, |pruned| format!("deleted {}\n", pruned.entries.len()))
}

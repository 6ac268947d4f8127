//! One entry: writing, changing and showing it.

use std::path::PathBuf;

use tendle_api::memory::{self, Change, Entry, Record, Which};
use tendle_core::{
    Context, Result,
    memory::{MAX_TEXT_BYTES, Presence, Source, Tier},
};
use tendle_memory::cite::Folder;

use super::{Place, overview::edge_row};
use crate::{
    cli,
    output::{Printer, indented, notice, safe, table},
    remote::Remote,
};

const MASKED: &str = "what looked like a credential has been masked";

#[derive(clap::Args)]
struct Content {
    /// `-` reads it from stdin
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// A file that it is about. It is flagged when that changes
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// Where else it comes from, such as an address
    #[arg(long, value_name = "TEXT")]
    source: Vec<String>,
}

#[derive(clap::Args)]
pub struct Write {
    #[command(flatten)]
    content: Content,
    /// Short-term entries fade within weeks, and long-term ones stay [default: stm]
    #[arg(long, value_name = "stm|ltm")]
    tier: Option<Tier>,
    /// Such as fact, decision or lesson
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// Groups entries that are written in sequence
    #[arg(long)]
    thread: Option<String>,
}

#[derive(clap::Args)]
pub struct Revise {
    id: String,
    #[command(flatten)]
    content: Content,
}

impl Content {
    fn read(self, folder: &Folder) -> Result<(String, Vec<Source>)> {
        let text = cli::text_or_stdin(self.text, MAX_TEXT_BYTES, "read the text")?;
        let files = self
            .file
            .iter()
            .map(|path| folder.cite(&std::path::absolute(path).doing("find a file")?));
        let others = self.source.into_iter().map(|name| Ok(Source { name, hash: None }));
        Ok((text, files.chain(others).collect::<Result<_>>()?))
    }
}

impl Revise {
    pub fn into_change(self, folder: &Folder) -> Result<Change> {
        let (text, sources) = self.content.read(folder)?;
        Ok(Change::Revise { id: self.id, text, sources: Some(sources).filter(|it| !it.is_empty()) })
    }
}

pub async fn write(
    Write { content, tier, kind, thread }: Write,
    place: &Place,
    remote: &Remote,
    out: Printer,
) -> Result<()> {
    let (text, sources) = content.read(&place.folder)?;
    let write = place.with(memory::Write { text, tier, kind, thread, sources, id: None, at: None });
    // A repeat merges with the first.
    let written = remote.persist(async |client| client.remember(&write).await).await?;
    for (applies, text) in [
        (written.merged, "that was remembered already"),
        (
            written.entry.state == Presence::Superseded,
            "it is superseded, and stays out of recall until `tendle memory reject` undoes that edge",
        ),
        (written.masked, MASKED),
    ] {
        (applies && !out.json).then(|| notice(text));
    }
    out.print(&written, |written| safe(&written.entry.id) + "\n")
}

pub async fn change(change: Change, place: &Place, remote: &Remote, out: Printer) -> Result<()> {
    let is_gone = matches!(change, Change::Forget { .. });
    let given = if let Change::Revise { text, .. } = &change { Some(text.clone()) } else { None };
    let record = remote.live().await?.change_entry(&place.with(change)).await?;
    if given.is_some_and(|text| text != record.entry.text) && !out.json {
        notice(MASKED);
    }
    out.print(&record, |Record { entry, .. }| match is_gone {
        true => format!("forgot {}\n", safe(&entry.id)),
        false => format!(
            "{} is {} in {}, with weight {:.2}\n",
            safe(&entry.id),
            entry.state,
            entry.tier,
            entry.weight
        ),
    })
}

pub async fn inspect(id: String, place: &Place, remote: &Remote, out: Printer) -> Result<()> {
    let which = place.with(Which { id });
    let mut record = remote.persist(async |client| client.inspect(&which).await).await?;
    place.folder.flag(&mut record.entry);
    out.print(&record, |Record { entry, history, edges, .. }| {
        let facts = [
            ("id", entry.id.clone()),
            ("tier", entry.tier.to_string()),
            ("type", entry.kind.clone()),
            ("state", entry.state.to_string()),
            ("weight", format!("{:.2}", entry.weight)),
            ("at", entry.at.clone()),
        ];
        let thread = entry.thread.clone().map(|thread| ("thread", thread));
        let sources = entry.sources.iter().map(|source| ("source", source.name.clone()));
        let edges = edges.iter().map(|edge| ("edge", edge_row(edge).join(" ")));
        let rows = facts.into_iter().chain(thread).chain(sources).chain(edges);
        let past = history.iter().map(|it| {
            safe(&format!("{} {} by {}", it.at, it.change, it.by))
                + "\n"
                + &indented(it.text.as_deref().unwrap_or_default(), "  ")
        });
        format!(
            "{}\n{}\n{}",
            table(rows.map(|(key, value)| vec![key.into(), value])),
            body(entry),
            past.collect::<String>()
        )
    })
}

/// Indented, so that it cannot pass for anything but text.
pub fn body(entry: &Entry) -> String {
    let changed =
        entry.changed_files.iter().map(|name| format!("! {} has changed since\n", safe(name)));
    indented(&entry.text, "  ") + &changed.collect::<String>()
}

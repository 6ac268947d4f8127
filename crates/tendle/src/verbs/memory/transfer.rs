//! Import and export.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use tendle_api::memory::{MAX_IMPORT_BYTES, Record};
use tendle_core::{Code, Context, Error, Result};

use super::{Place, model};
use crate::{
    output::{Printer, indented, json_line, notice, safe, to_stdout},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Export {
    /// Only JSON Lines can be imported again
    #[arg(long, default_value = "jsonl", value_parser = ["jsonl", "markdown"])]
    format: String,
}

pub async fn import(path: &Path, place: &Place, remote: &Remote, out: Printer) -> Result<()> {
    let (mut bytes, most) = (Vec::new(), MAX_IMPORT_BYTES as u64 + 1);
    let read = match path.to_str() {
        Some("-") => io::stdin().take(most).read_to_end(&mut bytes),
        _ => File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes)),
    };
    if read.doing(format_args!("read {}", path.display()))? > MAX_IMPORT_BYTES {
        return Err(Error::new(Code::TooLarge, "an import may have 256 MiB", "split the file"));
    }
    let mut imported = remote.live().await?.import(&place.whole(), bytes.into()).await?;
    model::provide(remote, out).await?;
    imported.meaning = model::await_vectors(remote, out).await?.meaning;
    model::shortfall(&imported.meaning).iter().filter(|_| !out.json).for_each(|text| notice(text));
    out.print(&imported, |it| {
        let masked = if it.masked > 0 {
            format!("; masked a credential in {}", it.masked)
        } else {
            String::new()
        };
        format!(
            "added {}, revised {}, had {} already{masked}\n",
            it.added, it.revised, it.unchanged
        )
    })
}

pub async fn export(Export { format }: Export, place: &Place, remote: &Remote) -> Result<()> {
    let write: fn(&Record) -> String = if format == "markdown" { markdown } else { json_line };
    let mut stream = remote.live().await?.export(&place.whole()).await?;
    while let Some(records) = stream.next().await? {
        to_stdout(&records.iter().map(write).collect::<String>())?;
    }
    Ok(())
}

/// What agents wrote is in code blocks, where it stays text.
fn markdown(Record { entry, .. }: &Record) -> String {
    let id: String = safe(&entry.id)
        .chars()
        .flat_map(|c| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c]))
        .collect();
    let sources = entry.sources.iter().map(|source| format!("\nsource: {}", source.name));
    let text = format!("{}\n\ntype: {}{}", entry.text, entry.kind, sources.collect::<String>());
    format!(
        "## {id}\n\n{}, {}, {}\n\n{}\n",
        entry.at,
        entry.tier,
        entry.state,
        indented(&text, "    ")
    )
}

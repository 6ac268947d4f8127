use std::{
    borrow::Cow,
    io::{self, BufWriter, IsTerminal, Write},
};

use serde::Serialize;
use tendle_api::{Version, session::Target};
use tendle_core::{Context, Name, Result};
use tendle_workspace::{ChangeSet, Status, Style, quoted};

use crate::{
    cli,
    output::{BROKEN_PIPE, Printer, table},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = cli::session)]
    name: Target,
    /// Only list the files, with their counts of lines
    #[arg(long)]
    stat: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    schema_version: Version<1>,
    instance: &'a Name,
    workspace: &'a str,
    files: Vec<Counted<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
}

#[derive(Serialize)]
struct Counted<'a> {
    path: Cow<'a, str>,
    status: Status,
    added: Option<usize>,
    removed: Option<usize>,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let set = remote.changes(&args.name).await?;
    if out.json || args.stat {
        let report = report(&set, args.stat).doing("read the changes")?;
        return out.print(&report, |report| stat(&set, report));
    }
    let style = if io::stdout().is_terminal() { Style::Readable } else { Style::Exact };
    match write_patch(&set, style, &mut BufWriter::with_capacity(64 << 10, io::stdout().lock())) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            std::process::exit(BROKEN_PIPE.into())
        }
        outcome => outcome.doing("print the changes"),
    }
}

fn write_patch(set: &ChangeSet, style: Style, into: &mut impl Write) -> io::Result<()> {
    set.changes.iter().try_for_each(|change| change.write_patch(style, into))?;
    into.flush()
}

fn report(set: &ChangeSet, is_stat: bool) -> io::Result<Report<'_>> {
    let (mut files, mut patch) = (Vec::new(), Vec::new());
    for change in &set.changes {
        let (added, removed) = change.count_lines()?.unzip();
        let (path, status) = (change.path.to_string_lossy(), change.status());
        files.push(Counted { path, status, added, removed });
    }
    if !is_stat {
        write_patch(set, Style::Exact, &mut patch)?;
    }
    Ok(Report {
        schema_version: Version,
        instance: &set.header.instance,
        workspace: &set.header.workspace,
        files,
        patch: (!is_stat).then(|| String::from_utf8_lossy(&patch).into()),
    })
}

fn stat(set: &ChangeSet, report: &Report) -> String {
    table(set.changes.iter().zip(&report.files).map(|(change, file)| {
        let counts = file.added.zip(file.removed);
        let counts =
            counts.map_or("binary".into(), |(added, removed)| format!("+{added} -{removed}"));
        vec![file.status.to_string(), counts, quoted(&change.path)]
    }))
}

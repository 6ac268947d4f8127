use std::fs;

use serde_json::json;
use tendle_api::session::Remove;
use tendle_core::Result;

use super::batch::{Batch, Selection};
use crate::{
    output::{Printer, safe},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Also if it is running, paused or parked
    #[arg(long)]
    force: bool,
    /// Delete its agent_home directory too, and keep nothing of a sandbox
    #[arg(long)]
    delete: bool,
    /// Keep that directory, with the files that a sandbox has added or changed. This is the default
    #[arg(long, conflicts_with = "delete")]
    retain: bool,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let targets = args.selection.targets(remote, |_| true).await?;
    let remove = Remove { force: args.force, delete: args.delete };
    let batch =
        Batch::of(&targets, remote, async |client, target| client.remove(target, remove).await)
            .await?;
    batch.report(out, |removed| {
        let lines = removed.iter().map(|each| {
            let has_files = |home: &&String| {
                fs::read_dir(home).is_ok_and(|mut entries| entries.next().is_some())
            };
            let kept = each.retained_home.as_ref().and_then(|home| match remote.server {
                Some(_) => Some(format!("; any files stay on the server, in {}", safe(home))),
                None => has_files(&home).then(|| format!("; its files stay in {}", safe(home))),
            });
            format!("{} removed{}\n", each.instance, kept.unwrap_or_default())
        });
        out.print(&json!({"schema_version": 1, "removed": removed}), |_| lines.collect())
    })
}

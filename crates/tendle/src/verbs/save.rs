use serde_json::json;
use tendle_api::{
    Client,
    checkpoint::{Checkpoint, Saved},
    session::Target,
};
use tendle_core::{Result, lifecycle::StateName};

use super::batch::{Batch, Selection};
use crate::{
    output::{Printer, safe},
    progress,
    remote::Remote,
};

pub async fn execute(selection: Selection, remote: &Remote, out: Printer) -> Result<()> {
    each(&selection, "saved", remote, out, async |client, target| client.save(target).await).await
}

pub async fn each(
    selection: &Selection,
    done: &str,
    remote: &Remote,
    out: Printer,
    save: impl AsyncFn(&mut Client, &Target) -> Result<Saved>,
) -> Result<()> {
    let targets = selection
        .sandboxes(remote, |state| matches!(state, StateName::Running | StateName::Paused))
        .await?;
    let save = async |client: &mut Client, target: &Target| {
        progress::of_session("saving", target, remote, out, save(client, target)).await
    };
    let line = |saved: &Saved| {
        let Saved { checkpoint, instance, .. } = saved;
        format!(
            "{} {done} as checkpoint {}, with {}\n",
            instance.name,
            checkpoint.id,
            contents(checkpoint)
        )
    };
    Batch::of(&targets, remote, save).await?.report(out, |all| match all {
        [saved] if selection.is_one_name() => out.print(saved, line),
        _ => out
            .print(&json!({"schema_version": 1, "saved": all}), |_| all.iter().map(line).collect()),
    })
}

pub fn contents(checkpoint: &Checkpoint) -> String {
    held(checkpoint.reason.as_deref())
}

/// `reason` is why there is no memory.
pub fn held(reason: Option<&str>) -> String {
    reason.map_or("memory and files".into(), |reason| format!("files only: {}", safe(reason)))
}

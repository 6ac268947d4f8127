use serde_json::json;
use tendle_api::{
    Client,
    checkpoint::{Extent, Restored},
    session::Target,
};
use tendle_core::{Result, checkpoint::Holds, lifecycle::StateName};

use super::{
    batch::{Batch, Selection},
    save::held,
};
use crate::{output::Printer, progress, remote::Remote};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Start a parked program again from its files, without its memory
    #[arg(long)]
    files_only: bool,
}

pub async fn execute(
    Args { selection, files_only }: Args,
    remote: &Remote,
    out: Printer,
) -> Result<()> {
    let targets = selection.targets(remote, StateName::is_suspended).await?;
    let resume = async |client: &mut Client, target: &Target| {
        progress::of_session(
            "waking",
            target,
            remote,
            out,
            client.resume(target, Extent { files_only }),
        )
        .await
    };
    Batch::of(&targets, remote, resume).await?.report(out, |all| {
        let reason = all.iter().find_map(|each| each.reason.as_ref());
        let restored = reason.map_or(Holds::Memory, |_| Holds::Files);
        let instances: Vec<_> = all.iter().map(|each| &each.instance).collect();
        let document = json!({"schema_version": 2, "restored": restored, "reason": reason, "instances": instances});
        out.print(&document, |_| if all.is_empty() { super::batch::NONE.into() } else { all.iter().map(line).collect() })
    })
}

pub fn line(restored: &Restored) -> String {
    let Restored { instance, reason, .. } = restored;
    match instance.workspace {
        Some(_) => {
            format!("{} {}, with {}\n", instance.name, instance.state, held(reason.as_deref()))
        }
        None => format!("{} {}\n", instance.name, instance.state),
    }
}

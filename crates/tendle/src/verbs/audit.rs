use tendle_api::audit::{Entry, Query};
use tendle_core::{Name, Result};

use crate::{
    output::{Printer, headed},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    /// Only what this account did, and attempts on its password
    #[arg(long, value_name = "NAME")]
    account: Option<Name>,
    /// How many of the last entries
    #[arg(long, value_name = "N", default_value_t = 100)]
    tail: u32,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let query = Query { account: args.account, tail: Some(args.tail) };
    let log = remote.persist(async |client| client.audit(&query).await).await?;
    out.print(&log, |log| match &log.entries[..] {
        [] => "No entries.\n".into(),
        entries => {
            headed(["AT", "ACCOUNT", "FROM", "ACTION", "STATUS", "DETAIL"], entries.iter().map(row))
        }
    })
}

fn row(entry: &Entry) -> [String; 6] {
    [
        format!("{:.19}Z", entry.at),
        entry.account.as_ref().map_or("-", Name::as_str).into(),
        entry.address.as_deref().unwrap_or("socket").into(),
        entry.action.to_string(),
        entry.status.map_or("-".into(), |status| status.to_string()),
        entry.detail.clone(),
    ]
}

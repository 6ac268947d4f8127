use tendle_api::approval::{self, Approval, Query};
use tendle_core::{Name, Result};

use crate::{
    output::{Printer, exact, indented},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct List {
    /// Only this session's
    name: Option<Name>,
}

#[derive(clap::Args)]
pub struct Decide {
    /// An id from `tendle approvals`
    id: Name,
    /// Add a rule that decides this very request alike from now on, in its session
    #[arg(long)]
    always: bool,
}

pub async fn list(List { name }: List, remote: &Remote, out: Printer) -> Result<()> {
    let query = Query { session: name };
    let list = remote.persist(async |client| client.approvals(&query).await).await?;
    let describe = |it: &Approval| {
        format!(
            "{}  {}  {}\n{}{}",
            it.id,
            it.session,
            exact(&it.summary),
            indented(&it.detail, "    "),
            if it.is_cut { "  The request is longer than can be shown.\n" } else { "" }
        )
    };
    out.print(&list, |list| match list.approvals.iter().map(describe).collect::<Vec<_>>() {
        none if none.is_empty() => "No request is waiting.\n".into(),
        all => all.join("\n") + "\nAnswer with `tendle approve ID` or `tendle deny ID`.\n",
    })
}

pub async fn decide(
    Decide { id, always }: Decide,
    allow: bool,
    remote: &Remote,
    out: Printer,
) -> Result<()> {
    let decided = remote.live().await?.decide(&id, approval::Decide { allow, always }).await?;
    out.print(&decided, |it| {
        let rules = it.rules.iter().map(|rule| format!("added the rule `{}`\n", exact(rule)));
        format!("{} for {}: {}\n", it.decision, it.approval.session, exact(&it.approval.summary))
            + &rules.collect::<String>()
    })
}

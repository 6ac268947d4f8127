mod links;
mod spend;

use tendle_api::account::{Account, Limits, Pending, SetLimits, Stop, Whose};
use tendle_core::{Money, Name, Result};

use crate::{
    output::{Printer, headed, table},
    remote::Remote,
};

#[derive(clap::Subcommand)]
pub enum Args {
    #[command(flatten)]
    Link(links::Args),
    /// List accounts, with their sessions and spend
    List,
    /// Revoke an account's tokens, and park its sessions
    Disable { name: Name },
    /// Let a disabled account sign in again
    Enable { name: Name },
    /// Show or change what members may use
    Limits {
        /// [default: your own, or for an administrator those of all members]
        name: Option<Name>,
        #[arg(long, value_name = "LIMIT=VALUE", value_parser = assignment)]
        set: Vec<(String, String)>,
        /// Go back to the default
        #[arg(long, value_name = "LIMIT")]
        unset: Vec<String>,
    },
    /// Show what each account has spent
    Spend(spend::Args),
    /// Stop an account's sessions
    Stop {
        name: Name,
        #[arg(required_unless_present = "all")]
        sessions: Vec<Name>,
        #[arg(long, conflicts_with = "sessions")]
        all: bool,
    },
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.into(), value.into()))
        .ok_or("expected LIMIT=VALUE")
}

fn accounts(accounts: &[Account]) -> String {
    let row = |it: &Account| {
        let role = if it.is_admin { "administrator" } else { "member" };
        let live = it.sessions.iter().filter(|(_, state)| !state.is_idle());
        let live: Vec<_> = live.map(|(name, state)| format!("{name} ({state})")).collect();
        let credit = it.credit.map_or("-".into(), |it| Money::from_micros(it).to_string());
        let role = match it.pending {
            _ if it.is_disabled => "disabled".into(),
            Some(Pending::NoLink) => format!("{role} (needs a new link)"),
            Some(pending) => format!("{role} ({pending})"),
            None => role.into(),
        };
        [
            it.name.to_string(),
            role,
            Money::from_micros(it.dollars).to_string(),
            credit,
            live.join(", "),
        ]
    };
    match accounts {
        [] => "No accounts. `tendle serve` prints the link that makes the first.\n".into(),
        _ => headed(["ACCOUNT", "ROLE", "SPENT", "CREDIT", "SESSIONS"], accounts.iter().map(row)),
    }
}

fn limits(document: &Limits) -> String {
    let row = |(key, value): (&String, &String)| {
        vec![key.clone(), if value.is_empty() { "(none)".into() } else { value.clone() }]
    };
    match document.limits.is_empty() {
        true => "An administrator has no limits.\n".into(),
        false => table(document.limits.iter().map(row)),
    }
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let one = match args {
        Args::List => {
            let list = remote.persist(async |client| client.accounts().await).await?;
            return out.print(&list, |list| accounts(&list.accounts));
        }
        Args::Limits { name: account, set, unset } if set.is_empty() && unset.is_empty() => {
            let whose = Whose { account };
            return out
                .print(&remote.persist(async |client| client.limits(&whose).await).await?, limits);
        }
        Args::Limits { name: account, set, unset } => {
            let unset = unset.into_iter().map(|key| (key, None));
            let set = SetLimits {
                account,
                limits: unset.chain(set.into_iter().map(|(key, it)| (key, Some(it)))).collect(),
            };
            return out.print(
                &remote.persist(async |client| client.set_limits(&set).await).await?,
                limits,
            );
        }
        Args::Link(args) => return links::execute(args, remote, out).await,
        Args::Spend(args) => return spend::execute(args, remote, out).await,
        Args::Disable { name } => {
            remote.persist(async |client| client.set_disabled(&name, true).await).await?
        }
        Args::Enable { name } => {
            remote.persist(async |client| client.set_disabled(&name, false).await).await?
        }
        Args::Stop { name, sessions, .. } => {
            let stop = Stop { sessions };
            remote.persist(async |client| client.stop_sessions_of(&name, &stop).await).await?
        }
    };
    out.print(&one, |one| accounts(std::slice::from_ref(&one.account)))
}

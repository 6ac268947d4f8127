use tendle_api::{
    account::Whose,
    credit::{Balance, Give, Grant, Refund, Setting},
};
use tendle_core::{Money, Name, Result, credit::CreditKind};

use crate::{
    output::{Printer, headed, safe},
    remote::Remote,
};

#[derive(clap::Subcommand)]
pub enum Args {
    /// Show a balance, and when its parts expire
    Show {
        /// [default: your own]
        account: Option<Name>,
    },
    /// Add credit. It wakes no session
    Grant {
        account: Name,
        #[arg(long, value_name = "D")]
        dollars: Money,
        /// It expires after 90 days, is spent first, and cannot be refunded
        #[arg(long)]
        free: bool,
        /// Such as a payment's. A second grant with it adds nothing [default: a random one]
        #[arg(long)]
        id: Option<String>,
    },
    /// Take back what is unused of a paid grant, within 14 days
    Refund { account: Name, id: String },
    /// Make calls on shared keys draw on credit
    On {
        /// Where members can get more
        #[arg(long, value_name = "URL")]
        top_up_url: Option<String>,
    },
    /// Let shared keys be used without credit
    Off,
}

fn row(grant: &Grant) -> [String; 5] {
    let dollars = |micros| Money::from_micros(micros).to_string();
    let remark = match (grant.refunded, &grant.expires_at, &grant.refundable_until) {
        (Some(refunded), ..) => format!("{} refunded", dollars(refunded)),
        (_, Some(at), _) => format!("expires {at:.10}"),
        (.., until) => {
            format!("never expires; refundable until {:.10}", until.as_deref().unwrap_or(""))
        }
    };
    [grant.id.clone(), grant.kind.to_string(), dollars(grant.dollars), dollars(grant.left), remark]
}

fn describe(it: &Balance) -> String {
    let owed = (it.owed > 0).then(|| format!(", and owes {}", Money::from_micros(it.owed)));
    let grants = (!it.grants.is_empty())
        .then(|| headed(["GRANT", "KIND", "AMOUNT", "LEFT", ""], it.grants.iter().map(row)));
    let more = it.top_up_url.as_ref().map_or("An administrator can add more.".into(), |url| {
        format!("Add more at {}", safe(url))
    });
    format!(
        "{} has {} of credit{}\n{}{more}\n",
        it.account,
        Money::from_micros(it.balance),
        owed.unwrap_or_default(),
        grants.unwrap_or_default()
    )
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let switch = async |setting: Setting| {
        let switched = remote.persist(async |client| client.switch_credit(&setting).await).await?;
        out.print(&switched, |it| format!("credit is {}\n", if it.is_on { "on" } else { "off" }))
    };
    let balance = match args {
        Args::On { top_up_url } => return switch(Setting { is_on: true, top_up_url }).await,
        Args::Off => return switch(Setting { is_on: false, top_up_url: None }).await,
        Args::Show { account } => {
            let whose = Whose { account };
            remote.persist(async |client| client.credit(&whose).await).await?
        }
        Args::Grant { account, dollars, free, id } => {
            let id = id.unwrap_or_else(|| tendle_api::random_id().to_string());
            let kind = if free { CreditKind::Free } else { CreditKind::Paid };
            let give = Give { account, id, kind, dollars: dollars.micros() };
            remote.persist(async |client| client.grant(&give).await).await?
        }
        Args::Refund { account, id } => {
            let refund = Refund { account, id };
            remote.persist(async |client| client.refund(&refund).await).await?
        }
    };
    out.print(&balance, describe)
}

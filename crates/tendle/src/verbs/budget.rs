use tendle_api::budget::{Budget, Raise, Raised, Set, Unset, from_wire, to_wire};
use tendle_core::{
    Code, Error, Name, Result,
    budget::{Limit, Unit, Window},
};

use crate::{
    output::{Printer, headed, safe},
    remote::Remote,
};

#[derive(clap::Subcommand)]
pub enum Args {
    /// Limit a pool, which sessions join with --pool. The pool `all` covers every session
    Set {
        pool: Name,
        #[command(flatten)]
        quantity: Quantity,
        /// Renew the limit at midnight, UTC
        #[arg(long, value_name = "day")]
        per: Option<Window>,
        /// When it renews, resume the sessions that it paused
        #[arg(long, requires = "per")]
        auto_resume: bool,
    },
    /// Lift a pool's limits
    Unset {
        pool: Name,
        /// Only the limits for this stretch
        #[arg(long, value_name = "day|total")]
        per: Option<Window>,
    },
    /// List the limits of pools, and of sessions that have not ended
    List,
    /// Add to the limit of a session or a pool
    Raise {
        name: Name,
        #[command(flatten)]
        quantity: Quantity,
        /// Which limit, if not the one with the least left
        #[arg(long, value_name = "run|day|total")]
        per: Option<Window>,
        /// Resume the sessions that it paused. One that cannot go on is named, and is no failure
        #[arg(long)]
        resume: bool,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Quantity {
    /// Input plus output
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    tokens: Option<String>,
    #[arg(long, value_name = "D", allow_negative_numbers = true)]
    dollars: Option<String>,
}

impl Quantity {
    /// As the API takes it.
    fn parse(self) -> Result<(Unit, u64)> {
        let unit = if self.tokens.is_some() { Unit::Tokens } else { Unit::Dollars };
        let text = self.tokens.or(self.dollars).unwrap_or_default();
        let invalid = |hint| {
            Error::new(
                Code::InvalidValue,
                format!("'{text}' is not a valid value for --{unit}"),
                hint,
            )
        };
        Ok((unit, to_wire(unit, unit.parse(&text).map_err(invalid)?)))
    }
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let list = match args {
        Args::Set { pool, quantity, per, auto_resume } => {
            let (unit, amount) = quantity.parse()?;
            let set = Set { unit, amount, per: per.unwrap_or(Window::Total), auto_resume };
            remote.persist(async |client| client.set_budget(&pool, set).await).await?
        }
        Args::Unset { pool, per } => {
            let left = remote
                .persist(async |client| client.unset_budget(&pool, Unset { per }).await)
                .await?;
            return out.print(&left, |left| match &left.budgets[..] {
                [] => format!("pool '{pool}' has no limits now\n"),
                budgets => tabulate(budgets),
            });
        }
        Args::List => remote.persist(async |client| client.budgets().await).await?,
        Args::Raise { name, quantity, per, resume } => {
            let (unit, amount) = quantity.parse()?;
            let raised = remote
                .live()
                .await?
                .raise_budget(&name, Raise { unit, amount, per, resume })
                .await?;
            // It has taken effect, and a failure here would have a script raise it again.
            return out.print(&raised, describe);
        }
    };
    out.print(&list, |list| match &list.budgets[..] {
        [] => "No limits. Set one for every session with `tendle budget set all --dollars 10 --per day`.\n".into(),
        budgets => tabulate(budgets),
    })
}

fn tabulate(budgets: &[Budget]) -> String {
    let row = |budget: &Budget| {
        let unit = budget.unit;
        let limit = Limit { unit, window: budget.per, quantity: from_wire(unit, budget.limit) };
        let [spent, left] =
            [budget.spent, budget.remaining].map(|amount| unit.show(from_wire(unit, amount)));
        [budget.name.to_string(), budget.kind.to_string(), limit.to_string(), spent, left]
    };
    headed(["NAME", "KIND", "LIMIT", "SPENT", "LEFT"], budgets.iter().map(row))
}

fn describe(raised: &Raised) -> String {
    let resumed = raised.resumed.iter().map(|name| format!("{name} resumed\n"));
    let paused = raised.still_paused.iter().map(|each| match &each.cause {
        Some(cause) => format!(
            "The limit is raised, but {} cannot go on: {}\n",
            each.session,
            safe(&cause.to_string())
        ),
        None => format!("{0} can go on: run `tendle resume {0}`\n", each.session),
    });
    tabulate(&raised.budgets) + &resumed.chain(paused).collect::<String>()
}

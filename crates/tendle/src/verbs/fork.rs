use tendle_api::{checkpoint::Fork, session::Target};
use tendle_core::{Name, Result};

use super::{register::Settings, run::Budget, save::contents};
use crate::{cli, output::Printer, progress, remote::Remote};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = cli::session, value_name = "NAME")]
    parent: Target,
    /// The fork's name. Several are NEW-1, NEW-2 and so on
    #[arg(long, value_name = "NEW")]
    name: Name,
    /// Go on from this checkpoint [default: the session as it is now]
    #[arg(long, value_name = "ID")]
    checkpoint: Option<String>,
    /// How many forks to make
    #[arg(short, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=100))]
    n: u8,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    budget: Budget,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let names = match args.n {
        1 => vec![args.name],
        count => (1..=count)
            .map(|number| format!("{}-{number}", args.name).parse())
            .collect::<Result<_>>()?,
    };
    let fork = Fork {
        names,
        checkpoint: args.checkpoint,
        config: args.budget.add_to(args.settings.config()?)?,
    };
    let mut client = remote.live().await?;
    let forked = progress::of_session(
        "forking",
        &args.parent,
        remote,
        out,
        client.fork(&args.parent, &fork),
    )
    .await?;
    out.print(&forked, |forked| {
        let contents = contents(&forked.checkpoint);
        forked
            .instances
            .iter()
            .map(|fork| format!("{} {}, with {contents}\n", fork.name, fork.state))
            .collect()
    })
}

use tendle_api::{
    agent::{Instruction, Queue, Steer},
    session::Target,
};
use tendle_core::Result;

use super::show;
use crate::{
    cli,
    output::{Printer, brief, headed, safe, table},
    remote::Remote,
};

#[derive(clap::Subcommand)]
pub enum Args {
    /// List the instructions, and for a held queue the cause and the choices
    Show(show::Args),
    /// Go on with what is queued, and leave the blocker as it is
    Resume {
        #[command(flatten)]
        about: Finding,
        #[command(flatten)]
        seen: Seen,
    },
    /// Start no further instruction
    Hold(Finding),
    /// Run the instruction that holds the queue again, and go on
    Retry {
        #[command(flatten)]
        about: show::Args,
        #[command(flatten)]
        seen: Seen,
    },
    /// Drop an instruction that has not begun
    Cancel {
        #[arg(value_parser = cli::session)]
        name: Target,
        id: String,
    },
}

#[derive(clap::Args)]
pub struct Finding {
    #[arg(value_parser = cli::session)]
    name: Target,
    /// What you have checked, and what you saw. It is recorded
    #[arg(long, value_name = "TEXT")]
    finding: String,
}

#[derive(clap::Args)]
pub struct Seen {
    /// Refuse unless this instruction holds the queue. Empty for a hold without one
    #[arg(long, value_name = "ID")]
    blocker: Option<String>,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let (name, steer) = match args {
        Args::Show(args) => (args.name, None),
        Args::Resume { about: Finding { name, finding }, seen } => {
            (name, Some(Steer::Resume { finding, blocker: seen.blocker }))
        }
        Args::Hold(Finding { name, finding }) => (name, Some(Steer::Hold { finding })),
        Args::Retry { about, seen } => (about.name, Some(Steer::Retry { blocker: seen.blocker })),
        Args::Cancel { name, id } => (name, Some(Steer::Cancel { id })),
    };
    let queue = match steer {
        Some(steer) => remote.live().await?.steer(&name, &steer).await?,
        None => remote.persist(async |client| client.queue(&name).await).await?,
    };
    out.print(&queue, describe)
}

fn describe(queue: &Queue) -> String {
    let row = |it: &Instruction| {
        [
            it.id.clone(),
            it.state.to_string(),
            it.checkpoint.clone().unwrap_or("-".into()),
            brief(&it.text),
        ]
    };
    let mut text = match queue.instructions.is_empty() {
        true => format!("No instructions. Give one with `tendle tell {} TEXT`.\n", queue.instance),
        false => {
            headed(["ID", "STATE", "CHECKPOINT", "INSTRUCTION"], queue.instructions.iter().map(row))
        }
    };
    text.extend(queue.cause.iter().map(|cause| format!("\nThe queue is held: {}\n", safe(cause))));
    text.extend(queue.finding.iter().map(|finding| format!("Last finding: {}\n", safe(finding))));
    text + &table(
        queue.choices.iter().map(|it| vec![String::new(), it.command.clone(), it.effect.clone()]),
    )
}

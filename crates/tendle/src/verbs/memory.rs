use tendle_api::{memory::Attach, session::Target};
use tendle_core::{Result, manifest::MemoryKind};

use crate::{
    cli,
    output::{Printer, safe},
    remote::Remote,
};

#[derive(clap::Subcommand)]
pub enum Args {
    /// Give a session that is not running a place for its memory
    Attach {
        #[arg(value_parser = cli::session)]
        name: Target,
        /// A directory that is offered as memory.dir, or only a note that the agent keeps its own
        #[arg(long, value_name = "filesystem|native")]
        kind: MemoryKind,
    },
    /// Stop offering it. The files stay
    Detach {
        #[arg(value_parser = cli::session)]
        name: Target,
    },
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    match args {
        Args::Attach { name, kind } => {
            let attached = remote
                .persist(async |client| client.attach_memory(&name, Attach { kind }).await)
                .await?;
            out.print(&attached, |attached| match (kind, attached.declared) {
                (MemoryKind::Native, _) => format!("{name} keeps its own memory\n"),
                (MemoryKind::Filesystem, true) => format!("{name} gets {} at its next start\n", safe(&attached.dir)),
                (MemoryKind::Filesystem, false) => {
                    format!("made {}, but {name} is not told of it: its adapter does not map memory.dir\n", safe(&attached.dir))
                }
            })
        }
        Args::Detach { name } => {
            let detached = remote.persist(async |client| client.detach_memory(&name).await).await?;
            out.print(&detached, |_| format!("detached the memory of {name}; its files stay\n"))
        }
    }
}

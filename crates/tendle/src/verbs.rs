//! Hands each verb to its file.

mod batch;
pub mod budget;
pub mod config;
pub mod daemon;
pub mod events;
mod keeper;
pub mod key;
mod list;
pub mod logs;
pub mod remove;
pub mod resume;
pub mod run;
pub mod show;
pub mod stop;
pub mod usage;
mod version;
pub mod wait;

use tendle_core::{Context, Result};

use crate::{cli::Verb, home::Home, output::Printer, remote::Remote};

/// Returns the exit code.
pub fn dispatch(verb: Verb, json: bool) -> Result<u8> {
    let out = Printer { json };
    match verb {
        Verb::Version => return version::execute(out).map(|()| 0),
        // It forks, so it must never have had a runtime.
        Verb::Keeper => return keeper::execute().map(|()| 0),
        _ => {}
    }
    let remote = &Remote { home: Home::locate()? };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .doing("start a runtime")?;
    let outcome = runtime.block_on(async {
        match verb {
            Verb::Run(args) => return run::execute(*args, remote, out).await,
            Verb::Wait(args) => return wait::execute(args, remote, out).await,
            Verb::Feed { session } => run::feed::execute(session, remote).await,
            Verb::Stop(args) => stop::execute(args, remote, out).await,
            Verb::Resume(args) => resume::execute(args, remote, out).await,
            Verb::Remove(args) => remove::execute(args, remote, out).await,
            Verb::List => list::execute(remote, out).await,
            Verb::Show(args) => show::execute(args, remote, out).await,
            Verb::Usage(args) => usage::execute(args, remote, out).await,
            Verb::Logs(args) => logs::execute(args, remote, out).await,
            Verb::Events(args) => events::execute(args, remote, out).await,
            Verb::Config(args) => config::execute(args, remote, out).await,
            Verb::Key(args) => key::execute(args, remote, out).await,
            Verb::Budget(args) => budget::execute(args, remote, out).await,
            Verb::Daemon(args) => daemon::execute(args, remote, out).await,
            Verb::Version | Verb::Keeper => Ok(()),
        }
        .map(|()| 0)
    });
    // A thread may be blocked on stdin.
    runtime.shutdown_background();
    outcome
}

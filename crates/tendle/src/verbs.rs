//! Hands each verb to its file.

pub mod account;
pub mod adapter;
pub mod allow;
pub mod app;
pub mod apply;
pub mod approval;
pub mod attach;
pub mod audit;
pub mod autopilot;
pub mod backup;
pub mod batch;
pub mod budget;
pub mod checkpoints;
mod checks;
pub mod completions;
pub mod config;
pub mod console;
pub mod cp;
pub mod credit;
pub mod daemon;
pub mod diff;
pub mod doctor;
pub mod events;
pub mod exec;
pub mod fork;
mod gc;
pub mod install_criu;
mod interrupt;
pub mod keeper;
pub mod key;
mod list;
pub mod login;
pub mod logout;
pub mod logs;
pub mod mcp;
pub mod memory;
pub mod notify;
mod openapi;
pub mod park;
mod pause;
pub mod queue;
pub mod register;
pub mod remove;
mod restart;
pub mod restore;
pub mod resume;
pub mod run;
mod save;
pub mod send;
pub mod serve;
pub mod show;
pub mod start;
mod status;
pub mod stop;
pub mod tell;
pub mod token;
pub mod update;
pub mod usage;
pub mod verify;
mod version;
pub mod wait;

use tendle_core::{Code, Context, Error, Result};

use crate::{cli::Verb, home::Home, output::Printer, remote::Remote};

fn runtime() -> Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().doing("start a runtime")
}

/// Or it would start a daemon of its own in there, which knows nothing.
fn refuse_in_sandbox() -> Result<()> {
    let message = "in a sandbox, tendle only serves the memory tools";
    let error = || Error::new(Code::Unsupported, message, "run this outside, or use `tendle mcp`");
    if mcp::is_in_sandbox() { Err(error()) } else { Ok(()) }
}

/// Returns the exit code.
pub fn dispatch(verb: Verb, json: bool, server: Option<&str>) -> Result<u8> {
    let out = Printer { json };
    match verb {
        Verb::Version => return version::execute(out).map(|()| 0),
        Verb::Openapi => return openapi::execute().map(|()| 0),
        Verb::Canary => return doctor::canary().doing("be the canary").map(|()| 0),
        Verb::Mcp(args) => return mcp::execute(args, server).map(|()| 0),
        Verb::Completions(args) => return completions::execute(args).map(|()| 0),
        _ => {}
    }
    refuse_in_sandbox()?;
    let verb = match verb {
        Verb::Update(args) => return update::execute(args, out).map(|()| 0),
        Verb::InstallCriu(args) => return install_criu::execute(args),
        other => other,
    };
    // The doctor reports a bad state directory among its other findings.
    let home = if matches!(verb, Verb::Doctor(_)) { Home::find()? } else { Home::locate()? };
    // Its calls block, so it has a runtime of its own.
    if let Verb::Autopilot(args) = verb {
        return autopilot::execute(args, server, &home, out).map(|()| 0);
    }
    let remote = &match verb {
        Verb::Daemon(_) | Verb::Serve(_) | Verb::Login(_) | Verb::Logout(_) => Remote::local(home),
        Verb::Doctor(_) if home.check().is_err() => Remote::local(home),
        _ => Remote::chosen(home, server)?,
    };
    let runtime = runtime()?;
    let outcome = runtime.block_on(async {
        match verb {
            Verb::Run(args) => return run::execute(*args, remote, out).await,
            Verb::Wait(args) => return wait::execute(args, remote, out).await,
            Verb::Feed { session } => run::feed::execute(session, remote).await,
            Verb::Stop(args) => stop::execute(args, remote, out).await,
            Verb::Attach(args) => return attach::execute(args, remote, out).await,
            Verb::Exec(args) => return exec::execute(args, remote).await,
            Verb::Tell(args) => return tell::execute(args, remote, out).await,
            Verb::Interrupt(args) => interrupt::execute(args, remote, out).await,
            Verb::Approvals(args) => approval::list(args, remote, out).await,
            Verb::Approve(args) => approval::decide(args, true, remote, out).await,
            Verb::Deny(args) => approval::decide(args, false, remote, out).await,
            Verb::Queue(args) => queue::execute(args, remote, out).await,
            Verb::Allow(args) => allow::execute(args, remote, out).await,
            Verb::Save(selection) => save::execute(selection, remote, out).await,
            Verb::Park(args) => park::execute(args, remote, out).await,
            Verb::Checkpoints(args) => checkpoints::execute(args, remote, out).await,
            Verb::Restore(args) => restore::execute(args, remote, out).await,
            Verb::Fork(args) => fork::execute(args, remote, out).await,
            Verb::Diff(args) => diff::execute(args, remote, out).await,
            Verb::Apply(args) => apply::execute(args, remote, out).await,
            Verb::Cp(args) => cp::execute(args, remote, out).await,
            Verb::Verify(args) => verify::execute(args, remote, out).await,
            Verb::Backup(args) => backup::execute(args, remote, out).await,
            Verb::Gc => gc::execute(remote, out).await,
            Verb::Resume(args) | Verb::Wake(args) => resume::execute(args, remote, out).await,
            Verb::Remove(args) => remove::execute(args, remote, out).await,
            Verb::List(labels) => list::execute(labels, remote, out).await,
            Verb::Register(args) => register::execute(args, remote, out).await,
            Verb::Start(args) => start::execute(args, remote, out).await,
            Verb::Restart(args) => restart::execute(args, remote, out).await,
            Verb::Pause(selection) => pause::execute(selection, remote, out).await,
            Verb::Send(args) => send::execute(args, remote, out).await,
            Verb::Status => status::execute(remote, out).await,
            Verb::Doctor(args) => doctor::execute(args, remote, out).await,
            Verb::Adapter(args) => adapter::execute(args, remote, out).await,
            Verb::Memory(args) => memory::execute(args, remote, out).await,
            Verb::Show(args) => show::execute(args, remote, out).await,
            Verb::Usage(args) => usage::execute(args, remote, out).await,
            Verb::Logs(args) => logs::execute(args, remote, out).await,
            Verb::Events(args) => events::execute(args, remote, out).await,
            Verb::Config(args) => config::execute(args, remote, out).await,
            Verb::Key(args) => key::execute(args, remote, out).await,
            Verb::Budget(args) => budget::execute(args, remote, out).await,
            Verb::Account(args) => account::execute(args, remote, out).await,
            Verb::Credit(args) => credit::execute(args, remote, out).await,
            Verb::Notify(args) => notify::execute(args, remote, out).await,
            Verb::Daemon(args) => daemon::execute(args, remote, out).await,
            Verb::Serve(args) => serve::execute(args, remote, out).await,
            Verb::Console(args) => console::execute(args, remote, out).await,
            Verb::Token(args) => token::execute(args, remote, out).await,
            Verb::Audit(args) => audit::execute(args, remote, out).await,
            Verb::Login(args) => login::execute(args, server, &remote.home, out).await,
            Verb::Logout(args) => logout::execute(args, server, &remote.home, out).await,
            Verb::Version
            | Verb::Openapi
            | Verb::Canary
            | Verb::Update(_)
            | Verb::InstallCriu(_)
            | Verb::Completions(_)
            | Verb::Mcp(_)
            | Verb::Autopilot(_) => Ok(()),
        }
        .map(|()| 0)
    });
    // A thread may be blocked on stdin.
    runtime.shutdown_background();
    outcome.map_err(|error| remote.explain(error))
}

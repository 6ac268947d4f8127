use std::time::Duration;

use tendle_api::session::{Instance, Target, Wait};
use tendle_core::{Code, Error, Result, lifecycle::StateName};
use tokio::time::{Instant, timeout_at};

use super::batch::{Selection, print_states};
use crate::{
    cli,
    output::{Printer, notice},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Wait for this state instead, and exit 0
    #[arg(long, value_name = "running|paused|parked|stopped|failed")]
    state: Option<StateName>,
    /// Wait until agents have nothing to do or need a person, and exit 0
    #[arg(long, conflicts_with = "state")]
    idle: bool,
    /// Give up after this long, and exit 6
    #[arg(long, value_name = "SECS", value_parser = cli::seconds)]
    timeout: Option<Duration>,
}

/// What a command exits with for a session that has ended or is paused.
pub fn outcome(instance: &Instance) -> Result<u8> {
    if let Some(breach) = &instance.breach {
        let what = if instance.state.is_idle() {
            "stopped".into()
        } else {
            format!("{}, with its work intact", instance.state)
        };
        return Err(Error {
            message: format!("'{}' is {what}: {}", instance.name, breach.message),
            ..breach.clone()
        });
    }
    instance.exit_code.ok_or_else(|| {
        if instance.state == StateName::Registered {
            let name = &instance.name;
            return Error::new(
                Code::WrongState,
                format!("session '{name}' has never been started"),
                format!("run `tendle start {name}`"),
            );
        }
        let cause = instance.failed_cause.as_deref().unwrap_or_default();
        let hint = format!("see how far it came with `tendle logs {}`", instance.name);
        Error::new(Code::ProgramLost, format!("session '{}' failed: {cause}", instance.name), hint)
    })
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<u8> {
    let (mut instances, deadline) =
        (Vec::new(), args.timeout.map(|timeout| Instant::now() + timeout));
    // A wrong name is reported now, and not after hours of waiting for the others.
    let wanted = Wait { state: args.state, idle: args.idle };
    let targets = match args.idle {
        true => args.selection.agents(remote).await?,
        false => args.selection.targets(remote, |state| !state.is_idle()).await?,
    };
    for name in &targets {
        instances.push(remote.persist(async |client| client.show(name).await).await?.instance);
    }
    for instance in &mut instances {
        if !args.idle && wanted.is_over(instance.state) {
            continue;
        }
        if let Some(breach) = instance
            .breach
            .as_ref()
            .filter(|_| !out.json && !args.idle && instance.state.is_suspended())
        {
            notice(&format!(
                "waiting for '{}', which is {}: {breach}",
                instance.name, instance.state
            ));
        }
        let target = Target::Id(instance.id);
        let wait = remote.carry_on(async |client| client.wait(&target, wanted).await);
        *instance = match deadline {
            None => wait.await?.instance,
            Some(deadline) => {
                timeout_at(deadline, wait).await.map_err(|_| timed_out(instance))??.instance
            }
        };
    }
    let judge = |instance: &Instance| match args.state {
        None if args.idle => Ok(0),
        None => outcome(instance),
        Some(_) if wanted.is_met(instance.state) => Ok(0),
        Some(state) => {
            let message =
                format!("session '{}' is {}, and not {state}", instance.name, instance.state);
            Err(Error::new(
                Code::WrongState,
                message,
                format!("see how it ended with `tendle logs {}`", instance.name),
            ))
        }
    };
    let first_failure = instances.iter().map(judge).find(|outcome| *outcome != Ok(0));
    print_states(&instances.iter().collect::<Vec<_>>(), out)?;
    if args.idle && !out.json {
        let attention = remote.persist(async |client| client.attention().await).await?;
        let ours = attention.iter().filter(|it| instances.iter().any(|each| each.name == it.name));
        ours.for_each(|it| notice(&format!("'{}': {}; {}", it.name, it.message, it.hint)));
    }
    first_failure.unwrap_or(Ok(0))
}

fn timed_out(instance: &Instance) -> Error {
    let name = &instance.name;
    Error::new(
        Code::TimedOut,
        format!("timed out waiting for session '{name}'"),
        format!("run `tendle show {name}`"),
    )
}

mod reply;

use serde_json::json;
use tendle_api::{
    agent::{Tell, Told, Which},
    session::Target,
};
use tendle_core::{
    Code, Error, Result,
    agent::{Activity, MAX_TEXT_BYTES, Progress},
};
use tokio::signal::ctrl_c;

use self::reply::Reply;
use super::wait::outcome;
use crate::{
    cli,
    output::{INTERRUPTED, Printer, notice},
    remote::Remote,
};

/// What a shell reports for a command that SIGINT ended.

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = cli::session)]
    name: Target,
    /// What the agent is to do, or `-` to read that from stdin
    text: String,
    /// Show the reply as it comes, and exit 0 only if the instruction succeeds
    #[arg(short, long)]
    wait: bool,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<u8> {
    let text = cli::text_or_stdin(args.text, MAX_TEXT_BYTES, "read the instruction")?;
    let told = tell(&args.name, text, remote).await?;
    if args.wait {
        return follow(&told, remote, out).await;
    }
    hindrance(&told).iter().filter(|_| !out.json).for_each(|text| notice(text));
    out.print(&told, |told| {
        format!("instruction {} is {}\n", told.instruction.id, told.instruction.state)
    })
    .map(|()| 0)
}

pub async fn tell(target: &Target, text: String, remote: &Remote) -> Result<Told> {
    let tell = Tell { id: Some(tendle_api::random_id()), text };
    remote.persist(async |client| client.tell(target, &tell).await).await
}

/// Why it will not run by itself.
fn hindrance(told: &Told) -> Option<String> {
    let (name, state) = (&told.instance.name, told.instance.state);
    let verb = if state.is_idle() { "start" } else { "resume" };
    let asleep = (state.is_idle() || state.is_suspended())
        .then(|| format!("session '{name}' is {state}; `tendle {verb} {name}` lets it go on"));
    told.held
        .as_ref()
        .map(|cause| format!("the queue is held: {cause}; run `tendle queue show {name}`"))
        .or(asleep)
}

pub async fn follow(told: &Told, remote: &Remote, out: Printer) -> Result<u8> {
    let (target, name) = (Target::Id(told.instance.id), &told.instance.name);
    if told.held.is_none()
        && told.instance.state.is_suspended()
        && told.instance.breach.is_none()
        && !out.json
    {
        hindrance(told).iter().for_each(|text| notice(text));
    }
    if told.instance.activity == Some(Activity::WaitingApproval)
        && told.instruction.state == Progress::Queued
        && !out.json
    {
        notice(&format!(
            "an earlier instruction waits for a decision; run `tendle approvals {name}`"
        ));
    }
    let which = Which { id: told.instruction.id.clone() };
    let mut reply = Reply::new(which.id.clone(), told.offset, out);
    let ended = tokio::select! {
        ended = remote.carry_on(async |client| client.outcome(&target, &which).await) => ended?,
        Err(error) = remote.carry_on(async |client| reply.show(client, &target, u64::MAX).await) => return Err(error),
        _ = ctrl_c() => {
            notice(&format!("the agent goes on; `tendle interrupt {name}` ends its turn"));
            return Ok(INTERRUPTED);
        }
    };
    remote.carry_on(async |client| reply.show(client, &target, ended.offset).await).await?;
    let document = json!({"schema_version": 1, "instruction": ended.instruction, "reply": reply.finish()?, "instance": ended.instance});
    out.print(&document, |_| String::new())?;
    judge(&ended)
}

fn judge(ended: &Told) -> Result<u8> {
    let (instruction, name) = (&ended.instruction, &ended.instance.name);
    let (id, hint) = (&instruction.id, format!("run `tendle queue show {name}`"));
    match instruction.state {
        Progress::Succeeded => Ok(0),
        state if state.has_ended() => {
            let verb = if state == Progress::Unknown {
                "has an unknown outcome".into()
            } else {
                state.to_string()
            };
            let cause = instruction.cause.as_deref().unwrap_or_default();
            Err(Error::new(
                Code::InstructionFailed,
                format!("instruction {id} {verb}: {cause}"),
                hint,
            ))
        }
        state if ended.instance.breach.is_some() => {
            outcome(&ended.instance).map_err(|error| Error {
                message: format!("instruction {id} stays {state}, since {}", error.message),
                ..error
            })
        }
        state => {
            let failure = ended
                .instance
                .failed_cause
                .as_ref()
                .map(|cause| format!("session '{name}' has failed: {cause}"));
            let held = ended.held.as_ref().map(|cause| format!("the queue is held: {cause}"));
            let why = failure.or(held).or_else(|| hindrance(ended)).unwrap_or_default();
            Err(Error::new(
                Code::WrongState,
                format!("instruction {id} stays {state}, since {why}"),
                hint,
            ))
        }
    }
}

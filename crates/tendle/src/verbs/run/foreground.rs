//! Stays with a program: its output, its input, Ctrl-C and its exit code.

use std::{
    io::{self, Write},
    process::Stdio,
};

use tendle_api::{
    Client,
    run::Follow,
    session::{Instance, Target},
};
use tendle_core::{
    Code, Context, Result,
    output::{Frame, Stream},
};
use tokio::process::Command;

use super::signals::Signals;

use crate::{
    output::{Printer, notice, notice_line},
    remote::Remote,
    verbs::wait::outcome,
};

pub async fn attend(
    started: &Instance,
    mut signals: Signals,
    remote: &Remote,
    out: Printer,
) -> Result<u8> {
    let (target, name) = (Target::Id(started.id), &started.name);
    let mut feeder = Command::new(crate::launcher::program()?);
    feeder.args(["feed", &started.id.to_string()]).env_clear().envs(remote.environment());
    let mut feeder =
        feeder.stdout(Stdio::null()).stderr(Stdio::null()).spawn().doing("pass stdin on")?;

    let mut offset = 0;
    let ended = tokio::select! {
        ended = remote.carry_on(async |client| pass_output(client, &target, &mut offset, out).await) => ended,
        error = signals.forward(started, remote) => Err(error),
    };

    let goes_on = !ended.as_ref().is_ok_and(|instance| instance.state.is_idle());
    if !goes_on {
        let _ = feeder.start_kill();
    }
    let instance = ended.map_err(|mut error| {
        if matches!(error.code, Code::Io | Code::DiskFull) {
            error.hint = format!(
                "the session goes on: see `tendle logs {name}`, or run `tendle stop {name}`"
            );
        }
        error
    })?;
    if !out.json
        && instance.budget.is_some()
        && instance.usage.calls + instance.usage.open_calls == 0
        && instance.exit_code == Some(0)
    {
        notice(
            "no model call was metered; if the program made any with a login of its own, the budget did not cover them",
        );
    }
    signals.share_fate(instance.exit_code);
    outcome(&instance)
}

/// Returns the session once it is paused or has ended, and all its output has been passed on.
async fn pass_output(
    client: &mut Client,
    target: &Target,
    offset: &mut u64,
    out: Printer,
) -> Result<Instance> {
    let mut last_seen: Option<Instance> = None;
    loop {
        let mut output =
            client.output(target, Follow { offset: *offset, ..Follow::default() }).await?;
        while let Some(frames) = output.next().await? {
            // On another thread, so that Ctrl-C still works while a pipe is full.
            let written = tokio::task::spawn_blocking(move || write(&frames, out)).await;
            written.doing("pass the output on")?.doing("pass the output on")?;
            *offset = output.offset;
        }
        if let Some(instance) = last_seen {
            return Ok(instance);
        }
        let instance = client.show(target).await?.instance;
        if instance.state.is_suspended() && instance.breach.is_some() {
            return Ok(instance);
        }
        // The stream may have ended at a pause that is over, so an end is followed by one more read.
        last_seen = Some(instance).filter(|instance| instance.state.is_idle());
    }
}

fn write(frames: &[u8], out: Printer) -> io::Result<()> {
    let (mut stdout, mut stderr) = (io::stdout().lock(), io::stderr().lock());
    for Frame { stream, payload, .. } in Frame::all(frames) {
        match stream {
            Stream::Out => stdout.write_all(payload).and_then(|()| stdout.flush())?,
            Stream::Err => stderr.write_all(payload)?,
            Stream::Notice if !out.json => {
                stderr.write_all(notice_line(&String::from_utf8_lossy(payload)).as_bytes())?
            }
            Stream::Notice | Stream::Note | Stream::Screen | Stream::Entry => {}
        }
    }
    Ok(())
}

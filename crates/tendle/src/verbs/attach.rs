use std::{
    cell::Cell,
    io::{self, Write},
};

use tendle_api::{
    Client,
    run::{Follow, Resize},
    session::{Instance, Target},
};
use tendle_core::{
    Code, Context, Error, Result,
    lifecycle::StateName,
    output::{Frame, Stream},
};
use tokio::signal::unix::{SignalKind, signal};

use super::{run::signals::Signals, wait::outcome};
use crate::{
    cli,
    output::{Printer, notice, notice_line},
    remote::Remote,
    terminal::{self, Taken},
};

const CTRL_C: u8 = 3;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = cli::session)]
    name: Target,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<u8> {
    let instance = remote.persist(async |client| client.show(&args.name).await).await?.instance;
    let (name, state) = (&instance.name, instance.state);
    if instance.activity.is_some() {
        let hint = format!(
            "use `tendle logs {name} -f` and `tendle tell {name} TEXT`, or `tendle exec {name} -- sh` for a shell"
        );
        return Err(Error::new(
            Code::Unsupported,
            format!("session '{name}' is an agent, and has no terminal"),
            hint,
        ));
    }
    if state != StateName::Running {
        let verb = if state.is_suspended() {
            "resume"
        } else if state.is_idle() {
            "start"
        } else {
            "show"
        };
        let message = format!("cannot attach to session '{name}': it is {state}");
        return Err(Error::new(
            Code::WrongState,
            message,
            format!("run `tendle {verb} {name}`, or see `tendle logs {name}`"),
        ));
    }
    if !instance.terminal && !out.json {
        notice(&format!(
            "'{name}' was run without --tty, so this shows only new output; Ctrl-] detaches"
        ));
    }
    attend(&instance, false, Signals::catch()?, remote, out).await
}

/// With `is_new`, the output is shown from its beginning, and none of it is missed.
pub async fn attend(
    instance: &Instance,
    is_new: bool,
    mut signals: Signals,
    remote: &Remote,
    out: Printer,
) -> Result<u8> {
    let (target, name) = (Target::Id(instance.id), &instance.name);
    let catch = |kind| signal(kind).doing("catch signals");
    let (mut resized, mut terminated) =
        (catch(SignalKind::window_change())?, catch(SignalKind::terminate())?);
    let taken = terminal::is_ours().then(|| Taken::new(instance.terminal)).transpose()?;
    let resize = async |redraw| {
        let resize = Resize { size: terminal::size(), redraw };
        remote.carry_on(async |client| client.resize(&target, resize).await).await
    };
    let offset = if is_new { 0 } else { resize(true).await?.offset };
    let follow = Follow { offset, lossy: !is_new, until_parked: true };
    let phase = if instance.terminal && !is_new { Phase::Awaiting } else { Phase::Live };
    let mut screen = Screen { taken, follow, phase, out };
    let has_interrupted = Cell::new(false);
    let keep_size = async {
        while resized.recv().await.is_some() {
            resize(false).await?;
        }
        Ok(None)
    };
    let ended = tokio::select! {
        ended = remote.carry_on(async |client| screen.show(client, &target).await) => ended.map(Some),
        detached = pass_keys(&target, remote, &has_interrupted) => detached.map(|()| None),
        failed = keep_size => failed,
        _ = terminated.recv() => Ok(None),
        error = signals.forward(instance, remote) => Err(error),
    };
    drop(screen);
    let farewell = match ended? {
        Some(ended) if ended.state == StateName::Parked && ended.breach.is_none() => {
            format!("session '{name}' is parked; `tendle wake {name}` brings it back")
        }
        Some(ended) => {
            signals.was_interrupted |= has_interrupted.get();
            signals.share_fate(ended.exit_code);
            return outcome(&ended);
        }
        None => format!("session '{name}' keeps running; `tendle attach {name}` returns to it"),
    };
    if !out.json {
        crate::output::to_stderr(&format!("\n{}", notice_line(&farewell)));
    }
    Ok(0)
}

/// Returns at the detach key, and not at the end of the input.
async fn pass_keys(target: &Target, remote: &Remote, has_interrupted: &Cell<bool>) -> Result<()> {
    let (mut typed, mut client) = (tendle_client::exec::chunks(io::stdin()), remote.live().await?);
    while let Some(Ok(mut keys)) = typed.recv().await {
        let detach_at = terminal::find_detach_key(&keys);
        keys.truncate(detach_at.unwrap_or(keys.len()));
        has_interrupted.set(keys.ends_with(&[CTRL_C]));
        // Keys cannot be sent twice, so a daemon that has gone is found out before.
        remote.renew(&mut client).await?;
        // What keeps them from arriving also ends the output, which says why.
        let _ = client.type_in(target, keys).await;
        if detach_at.is_some() {
            return Ok(());
        }
    }
    std::future::pending().await
}

#[derive(Clone, Copy)]
enum Phase {
    /// Output that comes before the drawing is part of it.
    Awaiting,
    Drawing,
    /// Any further drawing is another client's.
    Live,
}

struct Screen {
    taken: Option<Taken>,
    follow: Follow,
    phase: Phase,
    out: Printer,
}

impl Screen {
    /// Returns the session once it has ended, is parked, or is held by a budget.
    async fn show(&mut self, client: &mut Client, target: &Target) -> Result<Instance> {
        loop {
            let mut output = client.output(target, self.follow).await?;
            while let Some(frames) = output.next().await? {
                Frame::all(&frames)
                    .try_for_each(|frame| self.draw(frame))
                    .doing("pass the output on")?;
                self.follow.offset = output.offset;
            }
            let instance = client.show(target).await?.instance;
            if instance.state.is_idle()
                || instance.state == StateName::Parked
                || instance.breach.is_some()
            {
                return Ok(instance);
            }
        }
    }

    fn draw(&mut self, Frame { stream, payload, .. }: Frame) -> io::Result<()> {
        match (stream, self.phase) {
            (Stream::Screen, Phase::Awaiting | Phase::Drawing)
            | (Stream::Out, Phase::Drawing | Phase::Live) => {
                self.phase = if stream == Stream::Out { Phase::Live } else { Phase::Drawing };
                let written = io::stdout().write_all(payload).and_then(|()| io::stdout().flush());
                if let Some(taken) = &mut self.taken {
                    taken.watch(payload);
                    taken.catch_up();
                }
                written
            }
            (Stream::Err, _) => io::stderr().write_all(payload),
            (Stream::Notice, _) if !self.out.json => {
                let line = notice_line(&String::from_utf8_lossy(payload));
                match &mut self.taken {
                    Some(taken) => taken.tell(&line),
                    None => io::stderr().write_all(line.as_bytes())?,
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

use std::io::{self, Write};

use tendle_api::{
    exec::{Access, Exec},
    run::{Follow, Output},
    session::Target,
};
use tendle_client::exec::converse;
use tendle_core::{
    Context, Result,
    exec::Request,
    lifecycle::{Exit, Isolation},
    output::{Frame, Stream},
};
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    cli,
    output::{BROKEN_PIPE, notice_line, to_stderr},
    remote::Remote,
    terminal::{self, Taken},
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = cli::session)]
    name: Target,
    #[arg(required = true, last = true)]
    command: Vec<String>,
}

pub async fn execute(args: Args, remote: &Remote) -> Result<u8> {
    let mut client = remote.live().await?;
    let instance = client.show(&args.name).await?.instance;
    let is_left = instance.state.is_idle() && instance.isolation == Isolation::Sandbox;
    let terminal = terminal::is_ours().then(terminal::size);
    let kind = std::env::var("TERM").ok().filter(|_| terminal.is_some());
    let exec = Exec {
        command: args.command,
        environment: kind.map(|kind| ("TERM".into(), kind)).into_iter().collect(),
        terminal,
        access: if is_left { Access::Write } else { Access::Live },
    };
    let mut listener = remote.connect().await?;
    let notices = listener
        .output(&args.name, Follow { offset: u64::MAX, lossy: true, until_parked: true })
        .await?;
    let stream = client.exec(&args.name, &exec).await?;

    let catch = |kind| signal(kind).doing("catch signals");
    let (mut resized, mut interrupted, mut terminated) = (
        catch(SignalKind::window_change())?,
        catch(SignalKind::interrupt())?,
        catch(SignalKind::terminate())?,
    );
    let signals = async || {
        let forward = |kind: SignalKind| Request::Signal(kind.as_raw_value() as u8);
        tokio::select! {
            _ = resized.recv() => Request::Resize(terminal::size()),
            _ = interrupted.recv() => forward(SignalKind::interrupt()),
            _ = terminated.recv() => forward(SignalKind::terminate()),
        }
    };
    let mut taken = terminal.map(|_| Taken::new(true)).transpose()?;
    let print = |stream, bytes: &[u8]| {
        taken.iter_mut().for_each(|taken| taken.watch(bytes));
        match stream {
            Stream::Err => io::stderr().write_all(bytes),
            _ => match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                    std::process::exit(BROKEN_PIPE.into())
                }
                outcome => outcome,
            },
        }
    };
    tokio::select! {
        biased;
        never = show_notices(notices) => never,
        exit = converse(stream, io::stdin(), print, signals) => exit.map(Exit::code),
    }
}

/// Most tools show only the status of a refused host or model call, and not what to do about it.
async fn show_notices(mut output: Output) -> ! {
    let end = if terminal::is_ours() { "\r" } else { "" };
    while let Ok(Some(frames)) = output.next().await {
        for frame in Frame::all(&frames).filter(|frame| frame.stream == Stream::Notice) {
            to_stderr(&(notice_line(&String::from_utf8_lossy(frame.payload)) + end));
        }
    }
    std::future::pending().await
}

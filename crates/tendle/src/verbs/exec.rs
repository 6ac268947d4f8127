use std::io::{self, Read, Write};

use tendle_api::{
    Duplex,
    exec::{Access, Exec},
    run::{Follow, Output},
    session::Target,
};
use tendle_core::{
    Code, Context, Error, Result,
    exec::{Reply, Request},
    lifecycle::{Exit, Isolation},
    message,
    output::{Frame, Stream},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    signal::unix::{SignalKind, signal},
};

use crate::{
    cli,
    output::{BROKEN_PIPE, notice_line, to_stderr},
    remote::Remote,
    terminal::{self, Taken},
};

const READ_BYTES: usize = 256 << 10;
const MAX_COMPLAINT_BYTES: usize = 4096;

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

/// Runs a command for our own ends. Returns how it ended, and the beginning of its stderr.
pub async fn pipe(
    remote: &Remote,
    target: &Target,
    exec: &Exec,
    input: impl Read + Send + 'static,
    mut output: impl Write,
) -> Result<(Exit, String)> {
    let (stream, mut complaint) = (remote.live().await?.exec(target, exec).await?, Vec::new());
    let keep = |stream, bytes: &[u8]| match stream {
        Stream::Err => {
            complaint.extend(bytes.iter().take(MAX_COMPLAINT_BYTES - complaint.len()));
            Ok(())
        }
        _ => output.write_all(bytes),
    };
    let exit = converse(stream, input, keep, std::future::pending).await?;
    Ok((exit, String::from_utf8_lossy(&complaint).trim().into()))
}

async fn converse(
    mut stream: Duplex,
    input: impl Read + Send + 'static,
    mut output: impl FnMut(Stream, &[u8]) -> io::Result<()>,
    mut other_requests: impl AsyncFnMut() -> Request,
) -> Result<Exit> {
    let (mut input, mut received) = (terminal::chunks(input), Vec::new());
    let (mut may_send, mut has_ended) = (true, false);
    loop {
        while let Some((reply, bytes)) =
            message::decode(&mut received).doing("read the command's output")?
        {
            match reply {
                Reply::Output(stream) => output(stream, &bytes).doing("pass the output on")?,
                Reply::Taken { closed } => may_send = !closed && !has_ended,
                Reply::Ended(exit) => return Ok(exit),
                Reply::Failed(error) => return Err(error),
            }
        }
        received.reserve(READ_BYTES);
        let request = tokio::select! {
            read = stream.read_buf(&mut received) => match read {
                Ok(1..) => continue,
                _ => return Err(cut_off()),
            },
            chunk = input.recv(), if may_send => {
                (may_send, has_ended) = (false, chunk.is_none());
                let bytes = chunk.transpose().doing("read the command's input")?.unwrap_or_default();
                message::encode(&Request::Input { last: has_ended }, &bytes)
            }
            request = other_requests() => message::encode(&request, &[]),
        };
        // Reading is what notices a broken connection, once it has had the command's end.
        let _ = stream.write_all(&request).await;
    }
}

fn cut_off() -> Error {
    let message =
        "the command was cut off, since its session was parked or stopped, or the daemon ended";
    Error::new(Code::ProgramLost, message, "see `tendle list`, and run it again")
}

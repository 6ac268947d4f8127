//! Passes bytes to and from a command that runs in a session.

use std::{
    io::{self, Read, Write},
    thread,
};

use tendle_api::{Duplex, exec::Exec, session::Target};
use tendle_core::{
    Code, Context, Error, Result,
    exec::{Reply, Request},
    lifecycle::Exit,
    message,
    output::Stream,
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    sync::mpsc,
};

use crate::remote::Remote;

const CHUNK_BYTES: usize = 64 << 10;
const READ_BYTES: usize = 256 << 10;
const MAX_COMPLAINT_BYTES: usize = 4096;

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

pub async fn converse(
    mut stream: Duplex,
    input: impl Read + Send + 'static,
    mut output: impl FnMut(Stream, &[u8]) -> io::Result<()>,
    mut other_requests: impl AsyncFnMut() -> Request,
) -> Result<Exit> {
    let (mut input, mut received) = (chunks(input), Vec::new());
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
                Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                    return Err(Error::new(Code::Unreachable, error.to_string(), "try again"));
                }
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

/// Reads on a thread of its own, one chunk ahead. The channel closes at the end.
pub fn chunks(mut source: impl Read + Send + 'static) -> mpsc::Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel(1);
    thread::spawn(move || {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let chunk = match source.read(&mut buffer) {
                Ok(0) => return,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read.map(|length| buffer[..length].to_vec()),
            };
            let is_last = chunk.is_err();
            if sender.blocking_send(chunk).is_err() || is_last {
                return;
            }
        }
    });
    receiver
}

//! The memory tools over stdio: from the daemon, or in a session from its gateway.

use std::{
    env,
    io::{self, BufRead, Read},
    net::{Ipv4Addr, SocketAddr},
    path::Path,
};

use serde::de::DeserializeOwned;
use serde_json::Value;
use tendle_api::{
    Client,
    memory::{Access, Call},
};
use tendle_core::{Context, Result, memory::Scope};
use tendle_engine::MEMORY_VARIABLE;
use tendle_keeper::protocol::{GATEWAY_PORT, TENDLE_INSIDE};
use tendle_memory::{
    cite::Folder,
    mcp::{self, Backend, MAX_MESSAGE_BYTES},
};
use tokio::{net::TcpStream, runtime::Runtime};

use super::memory::{Place, model, repository};
use crate::{
    home::Home,
    output::{Printer, json_line, to_stdout},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    /// Use this scope, and not the repository's. A session always has its own
    #[arg(long)]
    scope: Option<Scope>,
}

enum Way {
    Daemon(Remote),
    Gateway(SocketAddr),
}

struct Tools {
    way: Way,
    access: Access,
    folder: Folder,
    runtime: Runtime,
}

pub fn is_in_sandbox() -> bool {
    Path::new(TENDLE_INSIDE).exists()
}

fn gateway() -> Option<(String, SocketAddr)> {
    if is_in_sandbox() {
        return Some((String::new(), (Ipv4Addr::LOCALHOST, GATEWAY_PORT).into()));
    }
    let given = env::var(MEMORY_VARIABLE).ok()?;
    given.split_once('@').and_then(|(token, address)| Some((token.into(), address.parse().ok()?)))
}

impl Backend for Tools {
    /// A connection for each call, so that none is lost to a park or to the daemon's end.
    fn call<T: DeserializeOwned>(&self, call: Call) -> Result<T> {
        let outcome = self.runtime.block_on(async {
            let mut client = match &self.way {
                Way::Daemon(remote) => remote.connect().await?,
                Way::Gateway(address) => {
                    Client::over(
                        TcpStream::connect(address).await.doing("reach the session's gateway")?,
                    )
                    .await?
                }
            };
            client.use_memory(&self.access, &call).await
        });
        outcome.map_err(|error| match &self.way {
            Way::Daemon(remote) => remote.explain(error),
            Way::Gateway(_) => error,
        })
    }

    fn folder(&self) -> &Folder {
        &self.folder
    }
}

pub fn execute(args: Args, server: Option<&str>) -> Result<()> {
    let (way, access) = match gateway() {
        Some((token, address)) => (Way::Gateway(address), Access::Session { token }),
        None => {
            let remote = Remote::chosen(Home::locate()?, server)?;
            let way = Way::Daemon(remote.clone());
            // Keywords serve meanwhile, so that the client does not time out.
            std::thread::spawn(move || {
                super::runtime()?.block_on(model::provide(&remote, Printer { json: true }))
            });
            (way, Access::Scope { scope: Place::find(args.scope)?.scope })
        }
    };
    let tools = Tools { way, access, folder: repository(None)?, runtime: super::runtime()? };
    let mut stdin = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        (&mut stdin)
            .take(MAX_MESSAGE_BYTES as u64)
            .read_until(b'\n', &mut line)
            .doing("read stdin")?;
        let answer = match line.len() {
            0 => return Ok(()),
            MAX_MESSAGE_BYTES if !line.ends_with(b"\n") => {
                stdin.skip_until(b'\n').doing("read stdin")?;
                Some(mcp::failure(&Value::Null, -32_600, "A message may have 1 MiB"))
            }
            _ if line.trim_ascii().is_empty() => None,
            _ => mcp::answer(&line, &tools),
        };
        answer.map_or(Ok(()), |answer| to_stdout(&json_line(&answer)))?;
    }
}

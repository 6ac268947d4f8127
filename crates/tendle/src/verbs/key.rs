use std::io::{self, IsTerminal, Read};

use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
use tendle_api::{
    key::{Add, Bind, Key},
    session::Target,
};
use tendle_core::{
    Code, Context, Error, Name, Provider, Result,
    provider::{Credential, Secret},
};

use crate::{
    cli,
    output::{Printer, headed, to_stderr},
    remote::Remote,
};

/// More than any key has, and the daemon says so.
const MAX_READ_BYTES: u64 = 16 << 10;

#[derive(clap::Subcommand)]
pub enum Args {
    /// Store a key. Its secret is read from stdin, and never shown again
    Add {
        key: Name,
        #[arg(long, value_name = "anthropic|openai|gemini|openrouter")]
        provider: Provider,
        /// The only address it is sent to: with /v1 for OpenAI, without for Anthropic and Gemini
        #[arg(long, value_name = "URL")]
        base_url: Option<String>,
        /// The server asks for no key, as Ollama does not
        #[arg(long, requires = "base_url")]
        no_secret: bool,
        /// Send it as a bearer token, as some Anthropic-compatible services want
        #[arg(long)]
        bearer: bool,
        /// Take the place of the key of this name, in running sessions too
        #[arg(long)]
        replace: bool,
    },
    /// List stored keys
    List,
    /// Delete a key. Calls that would use it are refused
    Remove { key: Name },
    /// Let every account of this server use a key, without seeing it
    Share {
        key: Name,
        /// Take that back, in running sessions too
        #[arg(long)]
        off: bool,
    },
    /// Send a session's calls out on a key, from now on
    Bind {
        #[arg(value_parser = cli::session)]
        name: Target,
        key: Name,
    },
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    match args {
        Args::Add { key: name, provider, base_url, no_secret, bearer, replace } => {
            let secret = (!no_secret).then(|| read_secret(&name)).transpose()?;
            let base_url = match base_url {
                Some(url) => url,
                None if replace => address_of(&name, remote)
                    .await?
                    .unwrap_or_else(|| provider.default_base_url().into()),
                None => provider.default_base_url().into(),
            };
            let add = Add {
                name,
                credential: Credential { provider, base_url, secret, bearer },
                replace,
            };
            let added = remote.live().await?.add_key(&add).await?;
            out.print(&added, |added| {
                format!("stored key '{}' for {}\n", added.key.name, added.key.base_url)
            })
        }
        Args::List => {
            let list = remote.persist(async |client| client.keys().await).await?;
            out.print(&list, |list| match &list.keys[..] {
                [] => "No keys. Store one with `tendle key add KEY --provider PROVIDER`.\n".into(),
                keys => headed(["KEY", "PROVIDER", "BASE URL", "SESSIONS"], keys.iter().map(row)),
            })
        }
        Args::Remove { key } => {
            let removed = remote.live().await?.remove_key(&key).await?;
            out.print(&removed, |removed| match sessions(&removed.key) {
                users if users.is_empty() => format!("removed key '{key}'\n"),
                users => format!(
                    "removed key '{key}'; calls of {users} are refused until another is bound\n"
                ),
            })
        }
        Args::Share { key, off } => {
            let share = tendle_api::key::Share { is_shared: !off };
            let shared =
                remote.persist(async |client| client.share_key(&key, &share).await).await?;
            out.print(&shared, |_| {
                format!("key '{key}' is {}\n", if off { "yours alone" } else { "shared" })
            })
        }
        Args::Bind { name, key } => {
            let bind = Bind { key };
            let show = remote.persist(async |client| client.bind_key(&name, &bind).await).await?;
            out.print(&show, |_| format!("bound key '{}' to {name}\n", bind.key))
        }
    }
}

/// A new secret for a proxy must not go to the provider's own address for want of a flag.
async fn address_of(name: &Name, remote: &Remote) -> Result<Option<String>> {
    let list = remote.persist(async |client| client.keys().await).await?;
    Ok(list.keys.into_iter().find(|key| key.name == *name).map(|key| key.base_url))
}

fn sessions(key: &Key) -> String {
    key.sessions.iter().map(Name::as_str).collect::<Vec<_>>().join(", ")
}

fn row(key: &Key) -> [String; 4] {
    let name = format!("{}{}", key.name, if key.is_shared { " (shared)" } else { "" });
    [name, key.provider.to_string(), key.base_url.clone(), sessions(key)]
}

fn read_secret(name: &Name) -> Result<Secret> {
    let text = match io::stdin().is_terminal() {
        true => prompt(name),
        false => io::read_to_string(io::stdin().take(MAX_READ_BYTES)),
    };
    match text.doing("read the secret from stdin")?.trim_start_matches('\u{feff}').trim() {
        "" => {
            let hint = "pipe it in, or give --no-secret for a local server that asks for none";
            Err(Error::new(Code::InvalidValue, "no secret came on stdin", hint))
        }
        secret
            if secret.starts_with(['"', '\''])
                || secret
                    .split_once('=')
                    .is_some_and(|(name, _)| Provider::owns_variable(name)) =>
        {
            let hint = "give the secret alone, without quotes or a variable's name";
            Err(Error::new(Code::InvalidValue, "what came on stdin is not just a secret", hint))
        }
        secret => Ok(Secret(secret.into())),
    }
}

pub fn prompt(name: impl std::fmt::Display) -> io::Result<String> {
    let (stdin, mut line) = (io::stdin(), String::new());
    let usual = tcgetattr(&stdin)?;
    let mut hidden = usual.clone();
    hidden.local_modes = (usual.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
    tcsetattr(&stdin, OptionalActions::Now, &hidden)?;
    to_stderr(&format!("Secret for '{name}' (not shown): "));
    let read = stdin.read_line(&mut line);
    tcsetattr(&stdin, OptionalActions::Now, &usual)?;
    read.map(|_| line)
}

pub mod agent;
mod env_file;
mod environment;
pub mod feed;
mod foreground;
pub mod sandbox;
pub mod signals;
pub mod toolbox;
pub mod tools;

use std::{
    collections::BTreeMap,
    env,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use tendle_api::{key::FROM_ENVIRONMENT, run::Run};
use tendle_core::{Code, Context, Error, Name, Result, lifecycle::Isolation};

use super::{attach, register::Setup};
use tendle_core::memory::Scope;

use super::memory::Place;
use crate::{
    caller::{Caller, entrust},
    output::{Printer, notice},
    remote::Remote,
    terminal,
};

const SHELLS: [&str; 7] = ["sh", "bash", "dash", "zsh", "fish", "ksh", "nu"];
/// Only the server knows whether it has the user's shell, which is `$0`.
const BEST_SHELL: &str = r#"exec "$(command -v "$0" || command -v bash || echo /bin/sh)""#;

#[derive(clap::Args)]
pub struct Args {
    /// The session's name [default: the command's]
    #[arg(long, value_name = "N")]
    name: Option<Name>,
    /// Print the name and return, instead of staying with the program
    #[arg(short, long)]
    detach: bool,
    /// Give it a terminal that `attach` can return to. Shells, and what you run at a terminal, have one anyway
    #[arg(short, long)]
    tty: bool,
    /// With `none` the program runs on this host, with your rights, and cannot be saved
    #[arg(long, value_name = "sandbox|none", default_value = "sandbox")]
    isolation: Isolation,
    #[command(flatten)]
    setup: Setup,
    #[command(flatten)]
    budget: Budget,
    /// Bind a stored key, or with `env` the provider keys in your environment
    #[arg(long, value_name = "KEY|env")]
    key: Vec<Name>,
    /// Pass one of your variables, or set one. Only basics such as PATH and HOME pass by themselves
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// Pass the variables in a .env file. Provider keys in it are bound instead
    #[arg(long, value_name = "F")]
    env_file: Vec<PathBuf>,
    /// [default: your shell]
    #[arg(last = true)]
    command: Vec<String>,
    /// Give it the memory tools, for this repository or for that scope
    #[arg(long, value_name = "SCOPE", num_args = 0..=1, require_equals = true)]
    memory: Option<Option<Scope>>,
    #[command(flatten)]
    sandbox: sandbox::Flags,
    #[command(flatten)]
    agent: agent::Flags,
}

#[derive(clap::Args)]
pub struct Budget {
    /// Limit input plus output tokens
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    budget_tokens: Option<String>,
    /// Limit the cost
    #[arg(long, value_name = "D", allow_negative_numbers = true)]
    budget_dollars: Option<String>,
}

impl Budget {
    pub fn add_to(self, mut config: BTreeMap<String, String>) -> Result<BTreeMap<String, String>> {
        for (key, value) in [
            ("budget.tokens.cumulative", self.budget_tokens),
            ("budget.dollars.cumulative", self.budget_dollars),
        ] {
            if value.is_some_and(|value| config.insert(key.into(), value).is_some()) {
                return Err(Error::new(
                    Code::Usage,
                    format!("{key} is given twice"),
                    "keep either the flag or --set",
                ));
            }
        }
        Ok(config)
    }
}

pub async fn execute(mut args: Args, remote: &Remote, out: Printer) -> Result<u8> {
    let (flags, env_files, isolation) =
        (std::mem::take(&mut args.sandbox), args.env_file.clone(), args.isolation);
    let (agent, given) = (std::mem::take(&mut args.agent), args.command.clone());
    let mut request = request(args, &flags, &Caller::of(remote))?;
    entrust(&request.config, remote)?;
    agent.add_to(&mut request.config);
    agent.fit(&mut request, given, &remote.home, out)?;
    if request.memory.is_some() {
        super::memory::model::provide(remote, out).await?;
    }
    let mut notices = match isolation {
        Isolation::Sandbox => flags.enclose(&mut request, &env_files, remote, out).await?,
        Isolation::None if flags == sandbox::Flags::default() => on_host(&mut request, remote),
        Isolation::None => {
            let message =
                "--workspace, --include, --mount, --allow-host and --publish are for a sandbox";
            return Err(Error::new(
                Code::Usage,
                message,
                "leave them out, or leave out `--isolation none`",
            ));
        }
    };
    let tell =
        |notices: &[String]| notices.iter().filter(|_| !out.json).for_each(|text| notice(text));
    // Said first, since what was left out may be why the program does not start.
    tell(&notices);
    // Caught from before the program exists, so that no Ctrl-C leaves it running unseen.
    let signals = request.agent.is_none().then(signals::Signals::catch).transpose()?;
    let mut started = remote.persist(async |client| client.run(&request).await).await?;
    tell(&started.notices);
    let is_attached = request.foreground && request.terminal.is_some();
    if request.name.is_none() && request.foreground && request.agent.is_none() {
        tell(&[format!(
            "session '{}' started{}",
            started.instance.name,
            if is_attached { "; Ctrl-] detaches" } else { "" }
        )]);
    }
    started.notices.append(&mut notices);
    let Some(signals) = signals else {
        return agent.attend(started, !request.foreground, remote, out).await;
    };
    if is_attached {
        return attach::attend(&started.instance, true, signals, remote, out).await;
    }
    if request.foreground {
        return foreground::attend(&started.instance, signals, remote, out).await;
    }
    out.print(&started, |started| format!("{}\n", started.instance.name)).map(|()| 0)
}

/// Returns what the user should know.
fn on_host(run: &mut Run, remote: &Remote) -> Vec<String> {
    let Some(server) = &remote.server else { return Vec::new() };
    run.directory = "/".into();
    vec![format!("without a sandbox it runs in / on {}, with none of your files", server.address())]
}

fn request(args: Args, flags: &sandbox::Flags, caller: &Caller) -> Result<Run> {
    let (from_environment, keys): (Vec<_>, _) =
        args.key.into_iter().partition(|key| key.as_str() == FROM_ENVIRONMENT);
    let passed = environment::gather(
        &caller.variables,
        !from_environment.is_empty(),
        &args.env_file,
        &args.env,
    )?;
    let mut config = args.budget.add_to(args.setup.settings.config()?)?;
    flags.add_to(&mut config);
    let mut start = caller.start(&config.clone().try_into()?)?;
    start.environment.extend(passed.variables);
    let waits = args.command.is_empty() || is_interactive_shell(&args.command);
    let command = if args.command.is_empty() { shell(caller) } else { args.command };
    let is_at_terminal = terminal::is_ours() && io::stderr().is_terminal();
    let has_terminal = args.tty || if args.detach { waits } else { is_at_terminal };
    Ok(Run {
        id: Some(tendle_api::random_id()),
        name: args.name,
        command,
        directory: text_of(env::current_dir().doing("find the current directory")?)?,
        start,
        sandbox: None,
        uses_toolbox: caller.is_far,
        agent: None,
        memory: args
            .memory
            .map(|scope| Place::of(flags.workspace.as_deref(), scope).map(|place| place.scope))
            .transpose()?,
        config,
        pools: args.setup.pool,
        keys,
        only_named_keys: false,
        credentials: passed.credentials.into_values().collect(),
        foreground: !args.detach,
        terminal_input: args.detach || io::stdin().is_terminal(),
        terminal: has_terminal.then(terminal::size),
    })
}

fn shell(caller: &Caller) -> Vec<String> {
    let own = caller.variables.get("SHELL").map(String::as_str);
    let own = own.filter(|path| !path.ends_with("nologin"));
    if caller.is_far {
        let name = own.and_then(|path| path.rsplit('/').next()).filter(|it| SHELLS.contains(it));
        return ["/bin/sh", "-c", BEST_SHELL, name.unwrap_or("bash")].map(Into::into).into();
    }
    let found = own.into_iter().chain(["/bin/bash"]).find(|path| Path::new(path).is_file());
    vec![found.unwrap_or("/bin/sh").into()]
}

/// One that has no script to run waits for somebody to attach.
fn is_interactive_shell(command: &[String]) -> bool {
    let name = command[0].rsplit('/').next().unwrap_or_default();
    SHELLS.contains(&name) && command[1..].iter().all(|word| word.starts_with('-'))
}

pub fn text_of(path: PathBuf) -> Result<String> {
    path.into_os_string().into_string().map_err(|path| {
        Error::new(
            Code::InvalidValue,
            format!("the path {} is not UTF-8", path.display()),
            "rename it, or use another",
        )
    })
}

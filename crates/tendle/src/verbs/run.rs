mod env_file;
mod environment;
pub mod feed;
mod foreground;
mod signals;
#[allow(dead_code)]
mod tools;

use std::{
    env,
    io::{self, IsTerminal},
    path::PathBuf,
};

use tendle_api::{key::FROM_ENVIRONMENT, run::Run};
use tendle_core::{Code, Context, Error, Name, Result, lifecycle::Isolation};

use super::register::Setup;
use crate::{
    caller::Caller,
    output::{Printer, notice},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    /// The session's name [default: the command's]
    #[arg(long, value_name = "N")]
    name: Option<Name>,
    /// Print the name and return, instead of staying with the program
    #[arg(short, long)]
    detach: bool,
    /// Only `none` so far: the program runs on this host, with your rights
    #[arg(long, value_name = "sandbox|none")]
    isolation: Option<Isolation>,
    #[command(flatten)]
    setup: Setup,
    /// Limit input plus output tokens
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    budget_tokens: Option<String>,
    /// Limit the cost
    #[arg(long, value_name = "D", allow_negative_numbers = true)]
    budget_dollars: Option<String>,
    /// Bind a stored key, or with `env` the provider keys in your environment
    #[arg(long, value_name = "KEY|env")]
    key: Vec<Name>,
    /// Pass one of your variables, or set one. Only basics such as PATH and HOME pass by themselves
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// Pass the variables in a .env file. Provider keys in it are bound instead
    #[arg(long, value_name = "F")]
    env_file: Vec<PathBuf>,
    #[arg(required = true, last = true)]
    command: Vec<String>,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<u8> {
    let request = request(args, &Caller::new(&remote.home))?;
    // Caught from before the program exists, so that no Ctrl-C leaves it running unseen.
    let signals = signals::Signals::catch()?;
    let started = remote.persist(async |client| client.run(&request).await).await?;
    if !out.json {
        started.notices.iter().for_each(|text| notice(text));
        let unasked =
            if request.isolation.is_none() { " on this host, with no sandbox" } else { "" };
        if request.isolation.is_none() || (request.name.is_none() && request.foreground) {
            notice(&format!("session '{}' started{unasked}", started.instance.name));
        }
    }
    if request.foreground {
        return foreground::attend(&started.instance, signals, remote, out).await;
    }
    out.print(&started, |started| format!("{}\n", started.instance.name)).map(|()| 0)
}

fn request(args: Args, caller: &Caller) -> Result<Run> {
    let (from_environment, keys): (Vec<_>, _) =
        args.key.into_iter().partition(|key| key.as_str() == FROM_ENVIRONMENT);
    let passed = environment::gather(
        &caller.variables,
        !from_environment.is_empty(),
        &args.env_file,
        &args.env,
    )?;
    let mut config = args.setup.config()?;
    for (key, value) in [
        ("budget.tokens.cumulative", args.budget_tokens),
        ("budget.dollars.cumulative", args.budget_dollars),
    ] {
        if value.is_some_and(|value| config.insert(key.into(), value).is_some()) {
            return Err(Error::new(
                Code::Usage,
                format!("{key} is given twice"),
                "keep either the flag or --set",
            ));
        }
    }
    let mut start = caller.start(&config.clone().try_into()?)?;
    start.environment.extend(passed.variables);
    let directory =
        env::current_dir().doing("find the current directory")?.into_os_string().into_string();
    let directory = directory.map_err(|_| {
        Error::new(
            Code::InvalidValue,
            "the current directory's path is not UTF-8",
            "run the command from another",
        )
    })?;
    Ok(Run {
        id: Some(tendle_engine::random_id()),
        name: args.name,
        command: args.command,
        directory,
        start,
        isolation: args.isolation,
        config,
        pools: args.setup.pool,
        keys,
        credentials: passed.credentials.into_values().collect(),
        foreground: !args.detach,
        terminal_input: args.detach || io::stdin().is_terminal(),
    })
}

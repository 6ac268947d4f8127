use std::{collections::BTreeSet, path::PathBuf};

use serde_json::json;
use tendle_autopilot::setup::{Proof, Setup};
use tendle_core::{Code, Error, Result};
use tendle_policy::{Action, Answers, FILES, ForgeKind};

use super::{checkout, host::Machine, of_checkout};
use crate::{
    home::Home,
    output::{Printer, notice},
    terminal,
};

/// One host often leads to the next, as an index does to its files.
const MAX_ROUNDS: usize = 6;
const NO_GATES: &str = "none";

#[derive(clap::Args)]
#[group(id = "setup-flags")]
pub struct Args {
    /// The checkout [default: the one around the current folder]
    path: Option<PathBuf>,
    /// Ask nothing, and take what is detected
    #[arg(long, short)]
    yes: bool,
    /// Allow the hosts that the install and the check ask for, without asking
    #[arg(long)]
    allow_hosts: bool,
    #[command(flatten)]
    choices: Choices,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "For a new file")]
struct Choices {
    /// The actions that wait for you, with commas between, or `none`
    #[arg(long, value_name = "ACTIONS", value_parser = gates)]
    gates: Option<BTreeSet<Action>>,
    /// The label that hands it an issue
    #[arg(long)]
    label: Option<String>,
    /// The command that installs dependencies
    #[arg(long, value_name = "COMMAND")]
    install: Option<String>,
    /// The command that decides whether a commit is good
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// The kind of agent. With `acp`, COMMAND is the agent
    #[arg(long, value_name = "KIND")]
    agent: Option<String>,
    #[arg(last = true, requires = "agent")]
    command: Vec<String>,
}

fn gates(text: &str) -> Result<BTreeSet<Action>, String> {
    let words = text.split([',', ' ']).filter(|word| !word.is_empty() && *word != NO_GATES);
    words.map(str::parse).collect()
}

pub fn execute(args: Args, repository: Option<PathBuf>, home: &Home, out: Printer) -> Result<()> {
    let checkout = checkout(args.path.or(repository).as_deref())?;
    let (autopilot, machine) = (of_checkout(&checkout, home)?, Machine::new(home, false, out));
    let (setup, may_ask) = (Setup::new(&autopilot, &machine, &checkout)?, !args.yes && !out.json);
    let tell = |text: &str| _ = (!out.json).then(|| notice(text));
    let existing = setup.file()?.map(|(name, _)| name);
    match existing {
        Some(name) if args.choices != Choices::default() => {
            return Err(Error::new(
                Code::Usage,
                format!("{name} exists, and those flags are for a new file"),
                "edit it, and run this without them",
            ));
        }
        Some(name) => tell(&format!("{name} exists, and is kept")),
        None => {
            let answers = setup.survey()?;
            tell(&findings(&answers));
            setup.write(&choose(answers, args.choices, may_ask))?;
            tell(&format!("wrote {}", FILES[0]));
        }
    }
    let (mut proof, mut allowed) = (setup.prove()?, Vec::new());
    for _ in 0..MAX_ROUNDS {
        let hosts = proof.failure.as_ref().map(|it| it.refused_hosts.clone()).unwrap_or_default();
        let question =
            format!("it asked for {}. Let the autopilot's sandboxes reach that?", hosts.join(", "));
        if hosts.iter().all(|host| allowed.contains(host))
            || !(args.allow_hosts || (may_ask && terminal::agrees(&question)))
        {
            break;
        }
        setup.allow(&hosts)?;
        tell(&format!("added {} to network.allow", hosts.join(", ")));
        allowed.extend(hosts);
        proof = setup.prove()?;
    }
    let Proof { commit, command, failure, lack, .. } = &proof;
    lack.iter().for_each(|it| tell(it));
    if let Some(failure) = failure {
        let hint = "mend the policy's check, your PATH or the target, and run this again";
        return Err(
            failure.error(&format!("the check fails on the untouched target, {commit:.10}"), hint)
        );
    }
    let file = existing.filter(|_| allowed.is_empty()).unwrap_or(FILES[0]);
    out.print(&json!({"schema_version": 1, "file": file, "proof": proof, "allowed_hosts": allowed}), |_| {
        let verdict = match command {
            Some(_) => format!("The check passes on {commit:.10}."),
            None => "No check was found, so nothing will be verified or merged until you set check.command.".into(),
        };
        let is_new = existing.is_none() || !allowed.is_empty();
            let first = if is_new { format!("Read {file}, commit and push it, and run") } else { "Run".into() };
            format!("{verdict}\n{first} `tendle autopilot start`.\n")
    })
}

fn findings(answers: &Answers) -> String {
    let list =
        |names: &[&str]| if names.is_empty() { "none found".into() } else { names.join(", ") };
    let forge = match answers.forge {
        ForgeKind::GitHub => "GitHub",
        ForgeKind::Gitea => "Gitea or Forgejo",
        ForgeKind::None => "none, so results are local branches",
    };
    let (languages, ci) = (list(&answers.detected.languages), list(&answers.detected.ci));
    format!("language: {languages}; CI: {ci}; target: {}; forge: {forge}", answers.target)
}

fn choose(mut answers: Answers, choices: Choices, may_ask: bool) -> Answers {
    let ask = |question: &str, usual: &str| {
        may_ask.then(|| terminal::ask(&format!("{question} [{usual}]"))).flatten()
    };
    let detected = &mut answers.detected;
    detected.setup = choices.install.or(detected.setup.take());
    let typed = || {
        ask(
            "Which command decides whether a commit is good?",
            detected.command.as_deref().unwrap_or(""),
        )
    };
    detected.command = choices.check.or_else(typed).or(detected.command.take());
    let names = |actions: &mut dyn Iterator<Item = &Action>| {
        actions.map(|it| it.as_str()).collect::<Vec<_>>().join(", ")
    };
    let question = format!(
        "What waits for your approval: any of {}, or {NO_GATES}?",
        names(&mut Action::ALL.iter())
    );
    let typed = || {
        let answers = std::iter::from_fn(|| ask(&question, &names(&mut answers.gates.iter())));
        answers.map(|answer| gates(&answer).inspect_err(|why| notice(why))).find_map(Result::ok)
    };
    answers.gates = choices.gates.or_else(typed).unwrap_or(answers.gates);
    let typed = || {
        (answers.forge != ForgeKind::None)
            .then(|| ask("Which label hands it an issue?", &answers.label))
            .flatten()
    };
    answers.label = choices.label.or_else(typed).unwrap_or(answers.label);
    Answers {
        agent: choices.agent.unwrap_or(answers.agent),
        agent_command: choices.command,
        ..answers
    }
}

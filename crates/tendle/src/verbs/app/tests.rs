use std::collections::BTreeSet;

use clap::Command;
use tendle_tui::Subject;

use super::*;

/// What is typed in the window of `job`. `@` marks where its name is filled in, and `!` a command
/// that gets the terminal.
const EVERY_VERB: &str = "
    !run | run --detach -- true | register new --kind mock | start @ | stop @ | restart @ | pause @
    resume @ | wait @ --idle | send @ hello | !attach @ | !exec @ -- ls -l | remove @ --force
    list | show @ | usage @ --by model | logs @ -f | events @ | status | doctor
    config set @ model m | config get @ | config get @ model | config unset @ model
    !key add k --provider openai | key add k --provider openai --base-url u --no-secret | key list
    key remove k | key share k | key bind @ k | allow @ a.test b.test | adapter check path
    budget set all --dollars 1 | budget unset all | budget list | budget raise @ --dollars 1
    notify set --command true | !notify set --url - | notify show | notify unset | notify test
    save @ | park @ | wake @ | checkpoints @ | restore @ c1 | fork @ --name new | diff @ --stat
    apply @ | cp @:a b | verify @ | gc | backup file | backup restore file | backup check file
    tell @ hello | !tell @ - | interrupt @ | approvals @ | approve r1 | deny r1
    queue show @ | queue resume @ --finding f | queue hold @ --finding f | queue retry @
    queue cancel @ 3 | !mcp | memory write text | memory recall cue | memory import file
    memory export | memory inspect e | memory graph e | memory reinforce e | memory revise e text
    memory promote e | memory demote e | memory forget e | memory link a related b
    memory accept 1 | memory reject 1 | !memory prune | memory prune --yes | memory stats
    memory model | memory reindex | memory attach @ --kind recall | memory detach @
    !autopilot setup | !autopilot start | autopilot stop | autopilot status | autopilot watch
    autopilot task text | autopilot eval run | autopilot eval report | autopilot dream run
    autopilot dream stats | autopilot dream replay 1 | autopilot dream accept 1
    autopilot dream reject 1 | daemon start | daemon stop | daemon restart | daemon status
    daemon install | !daemon run | serve | !console | !login | logout | token create t | token list
    token revoke t | account invite ann | account reset-password ann | account list
    account change-password
    account disable ann | account enable ann | account limits | account spend
    account stop ann --all | credit show | credit grant ann --dollars 1 | credit refund ann 1
    credit on | credit off | audit | !update | !install-criu | openapi | version | completions bash
";

fn subject(is_open: bool) -> Subject {
    Subject { name: "job".parse().unwrap(), is_open }
}

fn leaves(command: &Command, path: &str) -> Vec<String> {
    let verbs = command.get_subcommands().filter(|verb| !verb.is_hide_set());
    let inner = verbs.flat_map(|verb| leaves(verb, &format!("{path}{} ", verb.get_name())));
    inner.chain((!command.is_subcommand_required_set()).then(|| path.into())).collect()
}

#[test]
fn every_verb_is_a_slash_command_with_the_session_filled_in() {
    let mut commands = commands();
    let mut untried = BTreeSet::from_iter(leaves(&Cli::command(), ""));
    for case in EVERY_VERB.split(['|', '\n']).map(str::trim).filter(|case| !case.is_empty()) {
        let line = case.trim_start_matches('!');
        let plan = commands.plan(&line.replace('@', ""), Some(&subject(true))).expect(case);
        assert_eq!(plan.words.join(" "), line.replace('@', "job"));
        assert_eq!(plan.needs_terminal, case.starts_with('!'), "{case}");
        untried.retain(|leaf| !format!("{line} ").starts_with(leaf));
    }
    assert!(untried.is_empty(), "add {untried:?} to the table");
}

#[test]
fn a_short_form_is_spelt_out_and_another_name_is_left_alone() {
    let mut commands = commands();
    for (typed, is_open, meant) in [
        ("keys", true, "key list"),
        ("queue", true, "queue show job"),
        ("config", true, "config get job"),
        ("tendle agent diff", true, "diff job"),
        ("stop typo", true, "stop typo"),
        ("stop --all", true, "stop --all"),
        ("stop --timeout 1 other", true, "stop --timeout 1 other"),
        ("stop --help", true, "stop --help"),
        ("usage other", true, "usage other"),
        ("budget raise pool --dollars 1", true, "budget raise pool --dollars 1"),
        ("usage", false, "usage"),
        ("diff", false, "diff job"),
    ] {
        let plan = commands.plan(typed, Some(&subject(is_open))).expect(typed);
        assert_eq!(plan.words.join(" "), meant);
    }
}

#[test]
fn a_bad_command_gets_the_parsers_own_words() {
    for (typed, cause) in [
        ("usgae", "similar subcommand"),
        ("stop Not-A-Name", "invalid value"),
        ("fork", "--name"),
        ("tell it's", "quote"),
    ] {
        let error = commands().plan(typed, Some(&subject(true))).err().expect(typed);
        assert!(error.contains(cause), "{error}");
    }
}

//! Every command in the manual is one that the command line takes.

use std::ffi::OsString;

use clap::{Command, CommandFactory};

use super::page::Page;
use crate::cli::{self, Cli};

/// Each call of tendle in a script, up to a pipe or a redirection.
fn calls(script: &str) -> Vec<Vec<OsString>> {
    let script = script.replace("\\\n", "").replace("cargo run -q --", "tendle");
    let lines = script.lines().filter(|line| line.starts_with("tendle"));
    let words = |line: &str| {
        let command = line.split(" | ").next().and_then(shlex::split).expect(line);
        command.into_iter().take_while(|word| !word.starts_with(['<', '>'])).map(Into::into)
    };
    lines.map(|line| words(line).collect()).collect()
}

/// The first verb or flag that does not exist. Inline code may leave out what is required, and
/// has placeholders and choices, so it cannot simply be parsed.
fn unknown_word<'a>(top: &Command, span: &'a str) -> Option<&'a str> {
    let mut command = top;
    let words = span.split([' ', '[', ']']).filter(|word| !word.is_empty());
    let mut words = words.take_while(|word| *word != "--");
    while let Some(word) = words.next() {
        if word.starts_with('-') && word != "-" {
            let flag = word.trim_start_matches('-').split('=').next();
            let found = command.get_arguments().find(|it| {
                it.get_long() == flag || it.get_short().map(String::from).as_deref() == flag
            });
            match found {
                None => return Some(word),
                Some(it) if it.get_action().takes_values() && !it.is_require_equals_set() => {
                    words.next();
                }
                Some(_) => {}
            }
        } else if let Some(verbs) =
            word.split('|').map(|verb| command.find_subcommand(verb)).collect::<Option<Vec<_>>>()
        {
            command = verbs[0];
        } else if command.has_subcommands()
            && command.get_positionals().next().is_none()
            && word.starts_with(char::is_lowercase)
            && word != "agent"
        {
            return Some(word);
        }
    }
    None
}

fn definitions() -> Command {
    let mut top = Cli::command();
    top.build();
    top
}

#[test]
fn every_command_in_a_block_is_parsed() {
    let mut count = 0;
    for page in Page::all() {
        for call in page.scripts.iter().flat_map(|script| calls(script)) {
            // By itself it opens the app.
            if let (Err(error), 2..) = (cli::parse(&call), call.len()) {
                panic!("{page}: {call:?}: {error}");
            }
            count += 1;
        }
    }
    assert!(count > 100, "only {count} were found");
}

#[test]
fn inline_commands_have_real_verbs_and_flags() {
    let (top, mut wrong) = (definitions(), Vec::new());
    for page in Page::all() {
        for span in &page.spans {
            let starts_with_verb =
                span.split_once(' ').is_some_and(|(verb, _)| top.find_subcommand(verb).is_some());
            let command = span.strip_prefix("tendle ").or(starts_with_verb.then_some(span));
            let word = command.and_then(|command| unknown_word(&top, command));
            wrong.extend(word.map(|word| format!("{page}: {word} in `{span}`")));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn a_wrong_verb_or_flag_is_found() {
    let top = definitions();
    assert_eq!(unknown_word(&top, "budget lift NAME"), Some("lift"));
    assert_eq!(unknown_word(&top, "logs NAME [-f] [--last N]"), Some("--last"));
    assert_eq!(unknown_word(&top, "--server local daemon start|stop"), None);
}

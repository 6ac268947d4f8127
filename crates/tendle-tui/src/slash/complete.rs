//! What the word that is being typed could become.

use std::{env, ffi::OsString, sync::Arc};

use clap::{Arg, Command};
use clap_complete::{ArgValueCandidates, CompletionCandidate, engine};
use parking_lot::Mutex;
use tendle_api::fleet::Session;

use super::{Commands, Subject};

/// They come first in a session's window.
const USUAL_VERBS: [&str; 6] = ["diff", "usage", "queue", "checkpoints", "status", "approvals"];

#[derive(Clone)]
pub struct Candidate {
    pub word: String,
    pub help: String,
}

/// The names that a command can be about.
#[derive(Default)]
pub struct Known {
    sessions: Vec<Candidate>,
    requests: Vec<Candidate>,
}

impl Known {
    pub fn of(sessions: &[Session]) -> Self {
        let named =
            |it: &Session| Candidate { word: it.name.to_string(), help: it.state.to_string() };
        let requests = sessions.iter().flat_map(|session| &session.approvals).map(|it| Candidate {
            word: it.id.clone(),
            help: format!("{}: {}", it.session, tendle_core::shown::exact(&it.summary)),
        });
        Self { sessions: sessions.iter().map(named).collect(), requests: requests.collect() }
    }

    pub(super) fn is_session(&self, name: &str) -> bool {
        self.sessions.iter().any(|session| session.word == name)
    }
}

/// From a value's name such as `ask|edits|sandbox`. A part in capitals stands for any text.
pub(super) fn choices(argument: &Arg) -> Vec<String> {
    let names = argument.get_value_names().unwrap_or_default().iter();
    let parts = names.flat_map(|name| name.split('|'));
    parts.filter(|part| part.starts_with(char::is_lowercase)).map(Into::into).collect()
}

pub(super) fn with_candidates(
    command: Command,
    verb: &str,
    is_session: fn(&str, &Arg) -> bool,
    known: &Arc<Mutex<Known>>,
) -> Command {
    let from = |list: fn(&Known) -> &[Candidate]| {
        let known = known.clone();
        let offer =
            |it: &Candidate| CompletionCandidate::new(&it.word).help(Some((&it.help).into()));
        ArgValueCandidates::new(move || list(&known.lock()).iter().map(offer).collect::<Vec<_>>())
    };
    let command = command.mut_args(|argument| match choices(&argument) {
        _ if is_session(verb, &argument) => argument.add(from(|known| &known.sessions)),
        _ if matches!(verb, "approve" | "deny") && argument.is_positional() => {
            argument.add(from(|known| &known.requests))
        }
        words if words.is_empty() => argument,
        words => argument.add(ArgValueCandidates::new(move || {
            words.iter().map(CompletionCandidate::new).collect::<Vec<_>>()
        })),
    });
    command.mut_subcommands(|inner| with_candidates(inner, verb, is_session, known))
}

impl Commands {
    pub(crate) fn know(&self, known: Known) {
        *self.known.lock() = known;
    }

    /// For `word`, which follows `before`.
    pub(crate) fn candidates(
        &mut self,
        before: &str,
        word: &str,
        subject: Option<&Subject>,
    ) -> Vec<Candidate> {
        let Some(words) = shlex::split(before) else { return Vec::new() };
        let typed = self.spelt_out(words);
        let filled = self.slot(&typed).zip(subject).and_then(|(slot, subject)| {
            let is_named = typed.get(slot.at).is_some_and(|it| self.known.lock().is_session(it));
            let mut filled = typed.clone();
            filled.insert(slot.at, subject.name.to_string());
            (!is_named).then_some(filled)
        });
        let (folder, mut found) = (env::current_dir().ok(), Vec::<Candidate>::new());
        let mut seen = std::collections::HashSet::new();
        for words in filled.into_iter().chain([typed]) {
            let all = ["tendle"].into_iter().chain(words.iter().map(String::as_str)).chain([word]);
            let (all, at) = (all.map(OsString::from).collect(), words.len() + 1);
            let offers = engine::complete(&mut self.definition, all, at, folder.as_deref());
            let offers = offers.unwrap_or_default().into_iter().filter(|it| !it.is_hide_set());
            let offers = offers.map(|it| Candidate {
                word: it.get_value().to_string_lossy().into(),
                help: it.get_help().map(ToString::to_string).unwrap_or_default(),
            });
            found.extend(offers.filter(|it| seen.insert(it.word.clone())));
        }
        found.sort_by_key(|it| it.word.starts_with('-'));
        if before.is_empty() && word.is_empty() && subject.is_some_and(|it| it.is_open) {
            found.sort_by_key(|it| {
                USUAL_VERBS.iter().position(|verb| *verb == it.word).unwrap_or(usize::MAX)
            });
        }
        found
    }
}

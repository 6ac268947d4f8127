//! Slash commands. The command line's own definitions parse them, so there is no list of verbs here.

mod complete;

use std::{fmt, sync::Arc};

use clap::{Arg, ArgMatches, Command, error::ErrorKind};
use parking_lot::Mutex;
use tendle_core::Name;

pub use self::complete::{Candidate, Known};

/// What a verb such as `queue` does when it stands alone: the first of these that it has.
const LOOKS: [&str; 5] = ["show", "list", "status", "stats", "get"];

pub struct Commands {
    definition: Command,
    is_session: fn(&str, &Arg) -> bool,
    needs_terminal: fn(&ArgMatches) -> bool,
    known: Arc<Mutex<Known>>,
}

/// The session that a command is about, unless it names another.
#[derive(Clone)]
pub struct Subject {
    pub name: Name,
    /// In its own window it is also filled in where a command could do without.
    pub is_open: bool,
}

/// A command that is ready to run.
#[derive(Clone)]
pub struct Plan {
    pub verb: String,
    pub words: Vec<String>,
    pub needs_terminal: bool,
}

impl Plan {
    pub(crate) fn of(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let words: Vec<String> = words.into_iter().map(Into::into).collect();
        Self { verb: words.first().cloned().unwrap_or_default(), words, needs_terminal: false }
    }

    pub(crate) fn changes_login(&self) -> bool {
        matches!(self.verb.as_str(), "login" | "logout")
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = shlex::try_join(self.words.iter().map(String::as_str)).unwrap_or_default();
        write!(f, "tendle {}", tendle_core::shown::literal(&words))
    }
}

/// Where the session goes among the words of a command.
struct Slot {
    at: usize,
    id: String,
    takes_several: bool,
}

impl Commands {
    /// `is_session` says whether an argument under a verb names a session.
    pub fn new(
        definition: Command,
        is_session: fn(&str, &Arg) -> bool,
        needs_terminal: fn(&ArgMatches) -> bool,
    ) -> Self {
        let known = Arc::default();
        let definition = definition.mut_subcommands(|verb| {
            let name = verb.get_name().to_owned();
            complete::with_candidates(verb, &name, is_session, &known)
        });
        Self { definition, is_session, needs_terminal, known }
    }

    /// `line` is what follows the slash. An error is the parser's own text.
    pub fn plan(&mut self, line: &str, subject: Option<&Subject>) -> Result<Plan, String> {
        let words = shlex::split(line).ok_or("error: a quote is not closed")?;
        let mut words = self.spelt_out(words);
        let (depth, leaf) = self.leaf(&words);
        if depth == words.len() && depth > 0 && leaf.is_subcommand_required_set() {
            let look = LOOKS.into_iter().find(|look| leaf.find_subcommand(look).is_some());
            words.extend(look.map(String::from));
        }
        let words = match subject {
            Some(subject) => self.filled(words, subject),
            None => words,
        };
        match self.parse(&words) {
            Ok(matches) => Ok(Plan {
                verb: matches.subcommand_name().unwrap_or_default().into(),
                needs_terminal: (self.needs_terminal)(&matches),
                words,
            }),
            Err(error) if error.kind() == ErrorKind::DisplayHelp => {
                Ok(Plan { verb: "help".into(), ..Plan::of(words) })
            }
            Err(error) => Err(error.to_string()),
        }
    }

    /// `tendle agent list` is `list`, and `keys` is `key`.
    fn spelt_out(&self, words: Vec<String>) -> Vec<String> {
        let is_verb = |word: &str| self.definition.find_subcommand(word).is_some();
        let words = words.into_iter().skip_while(|word| word == "tendle" || word == "agent");
        let mut words: Vec<_> = words.collect();
        if let Some(first) = words.first_mut()
            && !is_verb(first)
            && first.strip_suffix('s').is_some_and(is_verb)
        {
            first.pop();
        }
        words
    }

    /// How many words are verbs, and the last of them.
    fn leaf(&self, words: &[String]) -> (usize, &Command) {
        let (mut depth, mut command) = (0, &self.definition);
        while let Some(next) = words.get(depth).and_then(|word| command.find_subcommand(word)) {
            (depth, command) = (depth + 1, next);
        }
        (depth, command)
    }

    fn slot(&self, words: &[String]) -> Option<Slot> {
        let (at, leaf) = self.leaf(words);
        let argument = leaf.get_positionals().next()?;
        (self.is_session)(words.first()?, argument).then(|| Slot {
            at,
            id: argument.get_id().to_string(),
            takes_several: matches!(argument.get_action(), clap::ArgAction::Append),
        })
    }

    fn parse(&mut self, words: &[String]) -> Result<ArgMatches, clap::Error> {
        let words = words.iter().map(String::as_str);
        self.definition.try_get_matches_from_mut(["tendle"].into_iter().chain(words))
    }

    /// A mistyped name must never turn into a command for the subject, as in `/stop typo`.
    fn filled(&mut self, mut words: Vec<String>, subject: &Subject) -> Vec<String> {
        if words.first().is_some_and(|verb| verb == "cp") {
            let paths = words.iter_mut().filter(|word| word.starts_with(':'));
            paths.for_each(|path| path.insert_str(0, subject.name.as_str()));
        }
        let Some(slot) = self.slot(&words) else { return words };
        let (typed, mut filled) = (self.parse(&words), words.clone());
        filled.insert(slot.at, subject.name.to_string());
        let named = typed.as_ref().ok().and_then(|matches| first_value(matches, &slot.id));
        let first = named.as_ref().or(words.get(slot.at));
        if first.is_some_and(|name| self.known.lock().is_session(name)) {
            return words;
        }
        let kind = |outcome: Result<ArgMatches, clap::Error>| outcome.err().map(|it| it.kind());
        let fills = match (kind(typed), kind(self.parse(&filled))) {
            (None, None) if named.is_some() => !slot.takes_several,
            (None, None) => subject.is_open,
            (None | Some(ErrorKind::DisplayHelp), _) => false,
            (Some(ErrorKind::MissingRequiredArgument), _) => true,
            (Some(_), outcome) => outcome.is_none() && !slot.takes_several,
        };
        if fills { filled } else { words }
    }

    /// The words that an option of a verb takes, as its help spells them.
    pub(crate) fn choices(&self, verb: &str, option: &str) -> Vec<String> {
        let options =
            self.definition.find_subcommand(verb).into_iter().flat_map(Command::get_arguments);
        options.filter(|it| it.get_long() == Some(option)).flat_map(complete::choices).collect()
    }
}

fn first_value(matches: &ArgMatches, id: &str) -> Option<String> {
    match matches.subcommand() {
        Some((_, inner)) => first_value(inner, id),
        None => Some(matches.try_get_raw(id).ok()??.next()?.to_string_lossy().into()),
    }
}

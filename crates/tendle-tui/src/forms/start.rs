//! A new agent or plain session.

use std::path::{self, PathBuf};

use tendle_api::key::FROM_ENVIRONMENT;
use tendle_core::{
    Code, Error, Name, Provider, Result,
    agent::{GENERIC, Kind},
};

use super::key;
use crate::{
    app::{App, Overlay},
    child::Said,
    form::{Field, Fields, Form, Order, Purpose, Step},
    input::Input,
};

const KIND: &str = "Kind";
const COMMAND: &str = "Command";
const TASK: &str = "First task";
const NAME: &str = "Name";
const FOLDER: &str = "Folder";
const BUDGET: &str = "Budget, $";
const APPROVE: &str = "Approvals";
const ISOLATION: &str = "Isolation";
const KEY: &str = "Key";
const MODEL: &str = "Model";
const BRIDGE: &str = "Bridge";

const PLAIN: &str = "plain";
const USUAL_DOLLARS: &str = "5";
/// Each has a space, as no key's name has.
const ADD_KEY: &str = "add a key";
const STORED_KEYS: &str = "my stored keys";
const NO_KEY: &str = "no key";
const INSTALL: &str = "--install-bridge";

#[derive(Default)]
struct Start {
    /// `None` until they have been read.
    keys: Option<Vec<(Name, Provider)>>,
}

pub fn open(app: &mut App) {
    let choices = |option| app.commands.choices("run", option);
    let kinds = [choices("agent"), vec![PLAIN.into()]].concat();
    let approve =
        "What it may do without asking: nothing, edits in its folder, or all but reach new hosts.";
    let isolation = "In a sandbox it works on a copy of the folder, and can be parked and forked. With none it has your rights.";
    let mut fields = vec![
        Field::choice(
            KIND,
            "An agent, any other that speaks ACP, or a plain shell or command.",
            kinds,
        ),
        Field::text(COMMAND, "The program and its arguments, quoted as in a shell.", ""),
        Field::text(TASK, "Its first instruction.", "none yet").with(Input::of_lines()),
        Field::text(NAME, "Small letters, digits, - and _.", "chosen for you"),
        Field::text(FOLDER, "Where it works.", "this one"),
        Field::text(BUDGET, "It is paused before it spends more. Empty is no limit.", "no limit"),
        Field::choice(APPROVE, approve, choices("approve")),
        Field::choice(ISOLATION, isolation, choices("isolation")),
        Field::choice(
            KEY,
            "What pays for its model calls. env takes the keys in your environment.",
            Vec::new(),
        ),
        Field::text(MODEL, "The model, by its provider's name for it.", "the agent's own choice"),
        Field::choice(BRIDGE, "It lets this agent speak ACP.", vec!["install it".into()]).hidden(),
    ];
    fields[5].input.set(USUAL_DOLLARS);
    app.overlays.push(Overlay::Form(Form::new(
        "New session",
        "",
        "start",
        fields,
        Start::default(),
    )));
    let remote = app.remote.clone();
    let read = async move { remote.carry_on(async |client| client.keys().await).await };
    app.mail.errand(read, |app, list| {
        let keys = list.inspect_err(|error| app.warn(error)).map_or(Vec::new(), |list| list.keys);
        let keys = keys.into_iter().map(|key| (key.name, key.provider)).collect();
        app.change_form(|start: &mut Start, _| start.keys = Some(keys));
    });
}

/// Starts the session that was waiting for this key.
pub fn go_on_with(app: &mut App, key: Name, provider: Provider) {
    let is_waiting = app.change_form(|start: &mut Start, fields| {
        start.keys.get_or_insert_default().push((key.clone(), provider));
        start.arrange(fields);
        fields.field(KEY).choose(key.as_str());
    });
    if is_waiting {
        app.send_form();
    }
}

/// Those whose keys the chosen kind can use.
fn providers(fields: &Fields) -> Vec<Provider> {
    let own = Kind::named(&fields.value(KIND)).map(Kind::providers).ok();
    own.filter(|own| !own.is_empty()).unwrap_or_else(|| Provider::ALL.into())
}

fn folder(fields: &mut Fields) -> Result<Option<PathBuf>> {
    let typed = PathBuf::from(fields.value(FOLDER));
    let folder = match typed.strip_prefix("~").ok().zip(dirs::home_dir()) {
        _ if typed.as_os_str().is_empty() => return Ok(None),
        Some((rest, home)) => home.join(rest),
        None => typed,
    };
    let found = path::absolute(&folder).ok().filter(|folder| folder.is_dir());
    found
        .map(Some)
        .ok_or_else(|| fields.refuse(FOLDER, format!("{} is not a folder", folder.display())))
}

impl Purpose for Start {
    fn arrange(&mut self, fields: &mut Fields) {
        let (kind, providers) = (fields.value(KIND), providers(fields));
        let is_plain = kind == PLAIN;
        let command = fields.field(COMMAND);
        command.is_hidden = !is_plain && kind != GENERIC;
        command.placeholder = if is_plain { "your shell" } else { "" }.into();
        for label in [TASK, APPROVE, MODEL] {
            fields.field(label).is_hidden = is_plain;
        }
        let usable =
            self.keys.iter().flatten().filter(|(_, provider)| providers.contains(provider));
        let stored: Vec<_> = usable.map(|(name, _)| name.as_str()).collect();
        let options = match (&stored[..], is_plain) {
            ([], true) => vec![NO_KEY, FROM_ENVIRONMENT, ADD_KEY],
            ([], false) => vec![ADD_KEY, FROM_ENVIRONMENT, NO_KEY],
            _ => [&[STORED_KEYS], &stored[..], &[FROM_ENVIRONMENT, ADD_KEY]].concat(),
        };
        fields.field(KEY).offer(options.into_iter().map(Into::into).collect());
        fields.field(KEY).is_hidden = self.keys.is_none();
    }

    fn step(&self, fields: &mut Fields) -> Result<Step> {
        let (kind, key) = (fields.value(KIND), fields.value(KEY));
        let command =
            if kind == GENERIC { fields.required(COMMAND)? } else { fields.value(COMMAND) };
        let command = shlex::split(&command)
            .ok_or_else(|| fields.refuse(COMMAND, "a quote is not closed"))?;
        let folder = folder(fields)?;
        let Some(keys) = &self.keys else {
            return Err(Error::new(
                Code::WrongState,
                "your keys are still being read",
                "try again",
            ));
        };
        if key == ADD_KEY {
            let taken = keys.iter().map(|(name, _)| name.clone()).collect();
            return Ok(Step::Ask(key::form(&providers(fields), taken)));
        }
        let flags = [
            fields.flag("agent", KIND).filter(|_| kind != PLAIN),
            fields.flag("task", TASK),
            fields.flag("name", NAME),
            fields.flag("budget-dollars", BUDGET),
            fields.flag("approve", APPROVE),
            fields.flag("isolation", ISOLATION),
            fields.flag("key", KEY).filter(|_| !key.contains(' ')),
            fields.flag("set=model", MODEL),
            (kind != PLAIN && !fields.value(BRIDGE).is_empty()).then(|| INSTALL.into()),
            (!command.is_empty()).then(|| "--".into()),
        ];
        let words =
            ["run".into(), "--detach".into()].into_iter().chain(flags.into_iter().flatten());
        Ok(Step::Run(Order { folder, ..Order::of(words.chain(command)) }))
    }

    /// Nothing is downloaded before the user has read what it is.
    fn is_question(&mut self, fields: &mut Fields, error: &mut Error) -> bool {
        let Some((_, what)) = error.hint.split_once(&format!("`{INSTALL}`")) else { return false };
        error.hint = format!("Press Enter{what}.");
        fields.field(BRIDGE).is_hidden = false;
        true
    }

    fn working(&self, fields: &Fields) -> &'static str {
        match fields.value(BRIDGE).is_empty() {
            true => "Starting it…",
            false => "Downloading and installing the bridge, which can take minutes…",
        }
    }

    fn done(&self, _: &Fields, app: &mut App, said: Said) {
        app.say(said.notices);
        app.awaited = said.answer.parse().ok();
        app.open_awaited();
    }
}

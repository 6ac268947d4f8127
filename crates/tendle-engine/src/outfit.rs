//! Gives an agent what its kind needs to find the gateway and to ask before it acts.

use std::{
    collections::BTreeMap, fs, io, net::SocketAddr, os::unix::fs::PermissionsExt, path::Path,
};

use tendle_core::{
    Code, Context, Error, Provider, Result,
    agent::{Kind, Route},
    manifest::Invocation,
};
use tendle_gateway::base_url;
use tendle_store::SessionRecord;
use tendle_workspace::{Belonging, Belongings};

use crate::{Engine, session::Session, wiring::STAND_IN_KEY};

/// In the state directory. Sandboxes may see what is in here.
pub const BRIDGES: &str = "bridges";

/// `None` unless it is an agent of a kind that needs a key.
pub fn route_of(
    record: &SessionRecord,
    address_of: impl Fn(Provider) -> Option<String>,
) -> Result<Option<&'static Route>> {
    let Some(agent) = &record.agent else { return Ok(None) };
    let (kind, name) = (Kind::named(&agent.kind)?, &agent.kind);
    let providers: Vec<_> = kind.providers().iter().map(|provider| provider.as_str()).collect();
    match (kind.route(address_of), providers.first()) {
        (None, Some(first)) => {
            let hint = format!(
                "run `tendle key add {first} --provider {first}`, or choose a key with `--key KEY` or `--key env`"
            );
            Err(Error::new(
                Code::NoKey,
                format!("{name} needs a key for {}", providers.join(" or ")),
                hint,
            ))
        }
        (Some(route), _) if route.needs_model && record.config.settings().model.is_none() => {
            let message = format!("{name} has no default model for this {} key", route.provider);
            Err(Error::new(Code::InvalidValue, message, "name one with `--set model=MODEL`"))
        }
        (route, _) => Ok(route),
    }
}

/// Whether a call to `model` has no bearing on the outcome of a turn.
pub fn is_side_call(record: &SessionRecord, model: Option<&str>) -> bool {
    let kind = record.agent.as_ref().and_then(|agent| Kind::named(&agent.kind).ok());
    let side = kind.and_then(|kind| kind.side_model.as_deref());
    side.is_some() && model == side && record.config.settings().model.as_deref() != side
}

impl Engine {
    /// Returns the files that the agent is to find.
    pub(crate) fn outfit(
        &self,
        session: &Session,
        program: &mut Invocation,
        model: Option<&str>,
        gateway: SocketAddr,
    ) -> Result<BTreeMap<String, String>> {
        let record = session.record();
        let Some(agent) = &record.agent else { return Ok(BTreeMap::new()) };
        let route = route_of(&record, |provider| {
            Some(self.keys.get(*record.keys.get(&provider)?)?.base_url)
        })?;
        let (kind, own_home) = (Kind::named(&agent.kind)?, session.home());
        // On the host too it has a home apart, so that no login or setting of the user's applies.
        let home = record
            .sandbox
            .as_ref()
            .map_or(own_home.to_string_lossy(), |it| it.home.as_str().into());
        if let Some(users) = program.environment.get("HOME").filter(|_| record.sandbox.is_none()) {
            let found = Belongings::find(users.as_ref(), &kind.brings);
            let copied = found.files.iter().try_for_each(|file| copy(file, &own_home));
            copied.doing("copy your instruction files and skills for the agent")?;
        }
        let url = route.map(|route| base_url(gateway, &record.token.0, route.provider));
        let values = [
            ("base_url", url.as_deref()),
            ("key", Some(STAND_IN_KEY)),
            ("model", model),
            ("program", agent.program.as_deref()),
            ("home", Some(&home)),
        ];
        let [variables, files] = kind.setup(route, &values);
        program.environment.extend(variables);
        Ok(files.into_iter().map(|(path, contents)| (format!("{home}/{path}"), contents)).collect())
    }
}

/// Not a link, through which an agent would write its own skills among the user's.
fn copy(file: &Belonging, home: &Path) -> io::Result<()> {
    let at = home.join(&file.path);
    at.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(&at, &file.bytes)?;
    fs::set_permissions(at, fs::Permissions::from_mode(file.mode))
}

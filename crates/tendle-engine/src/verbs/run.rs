//! Makes a session of a command, and starts it.

use std::{
    collections::BTreeMap,
    fs,
    path::{Component, Path},
    sync::Arc,
};

use tendle_api::{
    Version,
    run::{Agent, Run, Sandbox, Started},
    session::Target,
};
use tendle_core::{
    Code, Context, Digest, Error, Name, Owner, Result,
    agent::{GENERIC, Kind},
    lifecycle::State,
    sandbox::{Mount, MountKind},
};
use tendle_store::{AgentRecord, Program, SandboxRecord, SessionRecord};

use super::{key::Bindings, register::Beginning};
use crate::{
    Engine,
    engine::own_id,
    outfit::{BRIDGES, route_of},
    session::{Order, Session},
    wiring::STAND_IN_KEY,
};

/// For a user who has no home, or the root directory for one.
const SPARE_HOME: &str = "/home/sandbox";

/// Absolute, not the root, without `..`, and not where the sandbox keeps its own helpers.
fn is_place(path: &str) -> bool {
    let mut parts = Path::new(path).components();
    parts.next() == Some(Component::RootDir)
        && parts.clone().next().is_some_and(|first| first.as_os_str() != ".tendle")
        && parts.all(|part| matches!(part, Component::Normal(_)))
}

impl Engine {
    /// Returns once the program has started. If it cannot, no session is left.
    pub async fn run(self: &Arc<Self>, caller: Owner, mut run: Run) -> Result<Started> {
        // A repeat of a request whose answer was lost.
        if let Some(session) = run.id.and_then(|id| self.find(caller, &Target::Id(id)).ok()) {
            session.until(|view| view.record.state != State::Starting).await?;
            return Ok(self.started(&session, Vec::new()));
        }
        self.equip(caller, &mut run)?;
        let uploaded = run.sandbox.as_ref().map(|it| it.files);
        // Nothing else keeps the tree until the session is on record.
        let _lease =
            run.sandbox.as_ref().and_then(|it| it.additions_of).map(|_| self.snapshots.lease());
        if let Some(sandbox) = &mut run.sandbox {
            self.check_tree(caller, sandbox.files)?;
            sandbox.files = self.with_additions(caller, sandbox).await?;
        }
        let kind = run.agent.as_ref().map(|agent| Kind::named(&agent.kind)).transpose()?;
        let alternatives = kind.map(Kind::providers).unwrap_or_default();
        let mut bindings = self.choose_keys(
            caller,
            &run.keys,
            std::mem::take(&mut run.credentials),
            &alternatives,
            !run.only_named_keys,
        )?;
        self.withhold_keys(&mut run, &mut bindings)?;
        let Some(executable) = run.command.first().filter(|_| run.directory.starts_with('/'))
        else {
            let message = "a session needs a command, and an absolute directory to run it in";
            return Err(Error::new(Code::Usage, message, "run `tendle run -- COMMAND`"));
        };
        let home = run.start.environment.get("HOME").map(|home| home.0.as_str());
        let sandbox = run.sandbox.map(|sandbox| self.sandbox_record(sandbox, home)).transpose()?;

        let agent = run.agent.map(|Agent { kind, program }| AgentRecord { kind, program });
        let known = agent.as_ref().map(|agent| agent.kind.as_str()).filter(|kind| *kind != GENERIC);
        let stem = Name::resembling(known.or(executable.rsplit('/').next()).unwrap_or(executable));
        let program = Program::Command {
            command: run.command,
            directory: run.directory,
            terminal_input: run.terminal_input,
            terminal: run.terminal.filter(|_| agent.is_none()),
        };
        let draft = self.draft(
            caller,
            run.name.clone().unwrap_or(stem),
            program,
            sandbox,
            run.config,
            &run.pools,
        )?;
        let is_on_shared = bindings.by_provider.values().any(|key| key.owner != caller);
        let credit = self.account(caller).filter(|_| is_on_shared).map(|it| it.credit_pool);
        let record = SessionRecord {
            id: run.id.map_or(draft.id, |id| own_id(caller, id)),
            pools: draft.pools.iter().copied().chain(credit).collect(),
            state: State::Starting,
            foreground: run.foreground && agent.is_none(),
            memory: run.memory.as_ref().map(|_| tendle_core::manifest::MemoryKind::Recall),
            memory_scope: run.memory,
            agent,
            keys: bindings.by_provider.iter().map(|(provider, key)| (*provider, key.id)).collect(),
            ..draft
        };
        let address = |provider| Some(bindings.by_provider.get(&provider)?.base_url.clone());
        route_of(&record, address).map_err(|error| match error.code {
            Code::NoKey => Error {
                message: [error.message]
                    .into_iter()
                    .chain(bindings.notices.clone())
                    .collect::<Vec<_>>()
                    .join("; "),
                ..error
            },
            _ => error,
        })?;
        let own_keys = bindings.by_provider.into_values().filter(|key| key.name.is_none());
        let own_keys: BTreeMap<_, _> = own_keys.map(|key| (key.id, key)).collect();
        let session = self.create(
            record,
            run.name.is_none(),
            own_keys.into_values().collect(),
            Beginning::Afresh,
        )?;
        uploaded.into_iter().for_each(|tree| self.claim_tree(caller, tree));
        session.ask(Order::Start(run.start)).await?;
        Ok(self.started(&session, bindings.notices))
    }

    async fn with_additions(&self, caller: Owner, sandbox: &Sandbox) -> Result<Digest> {
        let Some(id) = sandbox.additions_of else { return Ok(sandbox.files) };
        let source = self.find(caller, &Target::Id(id))?;
        let view = source.view.borrow().clone();
        let (origin, files) = (source.sandbox(&view.record)?.origin, sandbox.files);
        let last = view.checkpoints.last().map_or(origin, |it| it.files);
        self.with_store(&source, move |store, _, _| store.graft(files, origin, last)).await
    }

    fn sandbox_record(&self, sandbox: Sandbox, home: Option<&str>) -> Result<SandboxRecord> {
        let Sandbox { files, workspace, is_copy, mut mounts, .. } = sandbox;
        if let Some(path) =
            mounts.iter().map(|mount| &mount.path).chain([&workspace]).find(|path| !is_place(path))
        {
            let message = format!("a sandbox can have nothing at '{path}'");
            return Err(Error::new(
                Code::InvalidValue,
                message,
                "give an absolute path below the root directory",
            ));
        }
        let state = fs::canonicalize(&self.options.home).doing("find the state directory")?;
        let is_state =
            |path: &str| fs::canonicalize(path).is_ok_and(|path| path.starts_with(&state));
        let is_bridge = |mount: &Mount| {
            mount.kind == MountKind::Tool
                && fs::canonicalize(&mount.path)
                    .is_ok_and(|path| path.starts_with(state.join(BRIDGES)))
        };
        mounts.retain(|mount| {
            mount.kind != MountKind::Tool || is_bridge(mount) || !is_state(&mount.path)
        });
        if let Some(mount) = mounts.iter().find(|mount| {
            !matches!(mount.kind, MountKind::Hidden | MountKind::Tool) && is_state(&mount.path)
        }) {
            let message =
                format!("{} is in the state directory, which no session may see", mount.path);
            return Err(Error::new(Code::InvalidValue, message, "mount another path"));
        }
        let home = home.filter(|home| is_place(home)).unwrap_or(SPARE_HOME).into();
        Ok(SandboxRecord {
            workspace,
            home,
            is_copy,
            origin: files,
            applied: files,
            mounts,
            last_deleted: 0,
            secrets: Vec::new(),
        })
    }

    fn started(&self, session: &Session, notices: Vec<String>) -> Started {
        Started { schema_version: Version, instance: self.present(session).instance, notices }
    }

    /// Puts the stand-in wherever a bound key is, under whatever name or as an argument.
    fn withhold_keys(&self, run: &mut Run, bindings: &mut Bindings) -> Result<()> {
        let mut any_replaced = false;
        for key in bindings.by_provider.values() {
            let upstream = self.keys.unseal(key)?;
            let Some(secret) = upstream.real_secret() else { continue };
            let variables = run
                .start
                .environment
                .values_mut()
                .chain(run.start.secrets.values_mut())
                .map(|value| &mut value.0);
            for text in variables.chain(&mut run.command).chain(run.config.values_mut()) {
                any_replaced |= text.contains(secret);
                *text = text.replace(secret, STAND_IN_KEY);
            }
        }
        bindings.notices.extend(
            any_replaced.then(|| {
                "a bound key was given to the program, which gets a stand-in instead".into()
            }),
        );
        Ok(())
    }
}

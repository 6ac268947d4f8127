//! Attaching a place for an agent's memory.

use std::fs;

use tendle_api::{
    Version,
    memory::{Attach, Attached, Detached},
    session::Target,
};
use tendle_core::{
    Code, Context, Error, Owner, Result, config::MEMORY_KEY, event::EventKind, manifest::MemoryKind,
};
use tendle_store::SessionRecord;

use crate::{Engine, session::Order};

fn require_idle(record: &SessionRecord) -> Result<()> {
    let (name, state) = (&record.name, record.state.name());
    let message = format!("cannot change the memory of session '{name}': it is {state}");
    state.is_idle().then_some(()).ok_or_else(|| {
        Error::new(Code::WrongState, message, format!("run `tendle stop {name}` first"))
    })
}

impl Engine {
    pub async fn attach_memory(
        &self,
        caller: Owner,
        target: &Target,
        Attach { kind, scope }: Attach,
    ) -> Result<Attached> {
        let session = self.find(caller, target)?;
        if session.record().sandbox.is_some() && kind == MemoryKind::Filesystem {
            let message = "a sandbox cannot reach a folder in the state directory";
            return Err(Error::new(
                Code::Unsupported,
                message,
                "use its own home, which is kept, or `run --mount PATH:rw`",
            ));
        }
        if scope.is_some() != (kind == MemoryKind::Recall) {
            return Err(Error::new(
                Code::Usage,
                "recall memory has a scope, and the other kinds have none",
                "check `--kind` and `--scope`",
            ));
        }
        let directory = session.memory();
        let attach = move |record: &mut SessionRecord| {
            record.memory_scope = scope;
            if record.memory_scope.is_none() {
                require_idle(record)?;
            }
            if let Some(other) = record.memory.replace(kind).filter(|other| *other != kind) {
                let (name, message) =
                    (&record.name, format!("session '{}' has {other} memory already", record.name));
                return Err(Error::new(
                    Code::WrongState,
                    message,
                    format!("run `tendle memory detach {name}` first"),
                ));
            }
            if kind == MemoryKind::Filesystem {
                fs::create_dir_all(directory).doing("make the memory's directory")?;
            }
            Ok((EventKind::MemoryChanged, format!("attached {kind} memory")))
        };
        session.ask(Order::Edit(Box::new(attach))).await?;
        self.store.sync().await?;
        let is_mapped = session
            .record()
            .manifest()
            .is_some_and(|manifest| manifest.deliveries.contains_key(MEMORY_KEY));
        Ok(Attached {
            schema_version: Version,
            instance: session.scope.name.clone(),
            kind,
            guarantee: match kind {
                MemoryKind::Filesystem => "managed_dir_byte_durable",
                MemoryKind::Recall => "scoped_recall",
                MemoryKind::Native => "home_persistence_only",
            }
            .into(),
            dir: session.memory().to_string_lossy().into(),
            declared: is_mapped && kind == MemoryKind::Filesystem,
        })
    }

    /// The files stay.
    pub async fn detach_memory(&self, caller: Owner, target: &Target) -> Result<Detached> {
        let detach = |record: &mut SessionRecord| {
            record.memory = None;
            if record.memory_scope.take().is_none() {
                require_idle(record)?;
            }
            Ok((EventKind::MemoryChanged, "detached its memory".into()))
        };
        let instance =
            self.order(caller, target, Order::Edit(Box::new(detach))).await?.instance.name;
        self.store.sync().await.map(|()| Detached { schema_version: Version, instance })
    }
}

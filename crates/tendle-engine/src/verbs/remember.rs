//! Long-term memory, for people and for sessions.

use std::sync::Arc;

use serde_json::Value;
use tendle_core::{Code, Error, Owner, Result, limits::refusal, memory::Scope};
use tendle_memory::{Asker, Memory, Place};

use crate::{Engine, embedders::Embedders, files::blocking, session::Session};

impl Engine {
    /// `work` may block.
    pub async fn with_memory<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Arc<Memory>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let open = || {
            let (home, host) = (self.options.home.clone(), Embedders::new(self));
            blocking(move || Memory::open(&home, Box::new(host)))
        };
        let memory = self.memory.get_or_try_init(open).await?.clone();
        let turn = self.memory_calls.clone().acquire_owned().await;
        blocking(move || (work(&memory), turn).0).await
    }

    pub fn asker(&self, owner: Owner, scope: Scope) -> Asker {
        let room = self.team.member(owner).and_then(|it| {
            let most = it.limits.memories?;
            let message = format!("your account may have {most} memories; forget or prune some");
            Some((most, refusal(&it.name, "memories", message)))
        });
        Asker {
            room,
            place: Place { owner, scope },
            name: self.person(owner),
            is_confined: false,
            now: self.now(),
        }
    }

    pub(crate) async fn serve_memory(
        self: &Arc<Self>,
        session: &Session,
        has_token: bool,
        call: &[u8],
    ) -> Result<Value> {
        let (record, name) = (session.record(), &session.scope.name);
        // Nobody else can reach a sandbox's listener, and MCP clients often pass no variables on.
        if !has_token && record.sandbox.is_none() {
            return Err(Error::new(
                Code::NotPermitted,
                "this gateway is not open to you",
                "run `tendle mcp` in the session",
            ));
        }
        let scope = record.memory_scope.clone().ok_or_else(|| {
            let hint = format!("outside it, run `tendle memory attach {name} --kind recall`");
            Error::new(Code::NotPermitted, format!("session '{name}' has no recall memory"), hint)
        })?;
        let unreadable = |error| {
            Error::new(Code::Usage, format!("the call cannot be read: {error}"), "use `tendle mcp`")
        };
        let call = serde_json::from_slice(call).map_err(unreadable)?;
        let asker = Asker {
            name: format!("session {name}"),
            is_confined: true,
            ..self.asker(record.owner, scope)
        };
        self.with_memory(move |memory| memory.serve(&asker, call)).await
    }
}

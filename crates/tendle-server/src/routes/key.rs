//! Provider keys.

use tendle_api::{key, session::Target};
use tendle_core::Name;

use super::{Shared, token::Current};
use crate::{
    entrance::console::reach,
    extract::{Caller, Json, Named},
    reply::{Reply, document},
    table::{Answer, Table},
};

pub fn table() -> Table {
    Table::new("Keys", 1)
        .post("/v1/sessions/{session}/keys", bind_key, "Bind a key")
        .get("/v1/keys", keys, "List provider keys")
        .post("/v1/keys", add_key, "Store a provider key")
        .delete("/v1/keys/{key}", remove_key, "Remove a provider key")
}

async fn bind_key(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    bind: Json<key::Bind>,
) -> Reply<impl Answer> {
    document(server.engine.bind_key(caller.0, &session.0, bind.0).await)
}

async fn keys(server: Shared, caller: Caller) -> Reply<impl Answer> {
    document(Ok(server.engine.keys(caller.0)))
}

async fn add_key(
    server: Shared,
    caller: Caller,
    current: Current,
    add: Json<key::Add>,
) -> Reply<impl Answer> {
    // The new key's address would get the calls of every session that is bound to the old.
    if add.0.replace && reach::is_console(current.as_deref()) {
        return Err(reach::beyond("replace a key").into());
    }
    document(server.engine.add_key(caller.0, add.0).await)
}

async fn remove_key(server: Shared, caller: Caller, key: Named<Name>) -> Reply<impl Answer> {
    document(server.engine.remove_key(caller.0, key.0).await)
}

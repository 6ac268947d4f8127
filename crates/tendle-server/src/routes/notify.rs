//! Where the caller is notified.

use tendle_api::notify::Set;

use super::Shared;
use crate::{
    extract::{Caller, Json},
    reply::{Reply, document},
    table::{Answer, Table},
};

pub fn table() -> Table {
    Table::new("Notifications", 1)
        .get("/v1/notify", show, "Show where notifications go")
        .post("/v1/notify", set, "Set where notifications go")
        .delete("/v1/notify", unset, "Turn notifications off")
        .post("/v1/notify/test", test, "Send a trial notification")
}

async fn show(server: Shared, caller: Caller) -> Reply<impl Answer> {
    document(server.engine.notifier(caller.0))
}

async fn set(server: Shared, caller: Caller, set: Json<Set>) -> Reply<impl Answer> {
    document(server.engine.set_notifier(caller.0, set.0).await)
}

async fn unset(server: Shared, caller: Caller) -> Reply<impl Answer> {
    document(server.engine.unset_notifier(caller.0).await)
}

async fn test(server: Shared, caller: Caller) -> Reply<impl Answer> {
    document(server.engine.test_notifier(caller.0).await)
}

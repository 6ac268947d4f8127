//! Saving sessions, and going on from what was saved.

use tendle_api::{
    checkpoint::{Choice, Extent, Fork, Verify},
    session::Target,
};

use super::{Shared, token::Current};
use crate::{
    entrance::console::reach,
    extract::{Admin, Caller, Json, Named, Query},
    reply::{Reply, document},
    table::{Answer, Table},
};

pub fn table() -> Table {
    Table::new("Checkpoints", 1)
        .get("/v1/sessions/{session}/checkpoints", list, "List checkpoints")
        .post("/v1/sessions/{session}/checkpoints", save, "Take a checkpoint")
        .delete("/v1/sessions/{session}/checkpoints", delete, "Delete a checkpoint")
        .post("/v1/sessions/{session}/park", park, "Save a session and end its processes")
        .post("/v1/sessions/{session}/resume", resume, "Resume or wake a session")
        .post("/v1/sessions/{session}/restore", restore, "Go back to a checkpoint")
        .post("/v1/sessions/{session}/forks", fork, "Fork a session")
        .get("/v1/sessions/{session}/progress", progress, "Count what a save or wake has done")
        .post("/v1/store/verify", verify, "Check checkpoints against their hashes")
        .post("/v1/store/collect", collect, "Free what no checkpoint needs")
}

async fn list(server: Shared, caller: Caller, session: Named<Target>) -> Reply<impl Answer> {
    document(server.engine.checkpoints(caller.0, &session.0))
}

async fn save(server: Shared, caller: Caller, session: Named<Target>) -> Reply<impl Answer> {
    document(server.engine.save(caller.0, &session.0).await)
}

async fn delete(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    choice: Query<Choice>,
) -> Reply<impl Answer> {
    document(server.engine.delete_checkpoint(caller.0, &session.0, choice.0).await)
}

async fn park(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    extent: Json<Extent>,
) -> Reply<impl Answer> {
    document(server.engine.park(caller.0, &session.0, extent.0).await)
}

async fn resume(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    extent: Json<Extent>,
) -> Reply<impl Answer> {
    document(server.engine.resume(caller.0, &session.0, extent.0).await)
}

async fn restore(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    choice: Json<Choice>,
) -> Reply<impl Answer> {
    document(server.engine.restore(caller.0, &session.0, choice.0).await)
}

async fn fork(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    current: Current,
    fork: Json<Fork>,
) -> Reply<impl Answer> {
    if reach::is_console(current.as_deref())
        && fork.0.config.keys().any(|key| !key.starts_with("budget."))
    {
        return Err(reach::beyond("set anything but a fork's budget").into());
    }
    document(server.engine.fork(caller.0, &session.0, fork.0).await)
}

async fn progress(server: Shared, caller: Caller, session: Named<Target>) -> Reply<impl Answer> {
    document(server.engine.progress(caller.0, &session.0))
}

async fn verify(server: Shared, caller: Caller, verify: Json<Verify>) -> Reply<impl Answer> {
    document(server.engine.verify(caller.0, verify.0).await)
}

async fn collect(server: Shared, _: Admin) -> Reply<impl Answer> {
    document(server.engine.collect().await)
}

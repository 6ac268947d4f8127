//! Sessions: their lives, settings and logs.

use tendle_api::{
    adapter::Register,
    config, logs, memory,
    run::{Run, Send, Start},
    session::{Filter, Remove, Stop, Target, Wait},
};
use tendle_core::{Result, lifecycle::Isolation};

use super::{Shared, token::Current};
use crate::{
    entrance::console::reach,
    extract::{Caller, Json, Named, Query},
    reply::{Reply, document, lines},
    table::{Answer, Table},
};

pub fn table() -> Table {
    Table::new("Sessions", 1)
        .get("/v1/sessions", list, "List sessions")
        .post("/v1/sessions", run, "Make a session and start it")
        .get("/v1/sessions/{session}", show, "Show a session")
        .delete("/v1/sessions/{session}", remove, "Remove a session")
        .post("/v1/sessions/{session}/stop", stop, "End a session's processes")
        .post("/v1/sessions/{session}/start", start, "Start a session that has no program")
        .post("/v1/sessions/{session}/pause", pause, "Freeze a session")
        .post("/v1/sessions/{session}/send", send, "Write a line to stdin")
        .post("/v1/sessions/{session}/memory", attach_memory, "Attach memory")
        .delete("/v1/sessions/{session}/memory", detach_memory, "Detach memory")
        .post("/v1/sessions/{session}/sigint", interrupt, "Send SIGINT")
        .get("/v1/sessions/{session}/wait", wait, "Wait for a state")
        .get("/v1/sessions/{session}/logs", logs, "Read or follow the log")
        .get("/v1/sessions/{session}/config", config, "Read settings")
        .post("/v1/sessions/{session}/config", configure, "Set or clear a setting")
        .post("/v1/sessions/{session}/allow", allow, "Allow more hosts")
        .post("/v1/adapters", register, "Make a session from an adapter")
}

/// On the host, a program has its user's rights, and to a shell a line is a command.
fn check_reach(
    server: &Shared,
    caller: &Caller,
    session: &Target,
    current: &Current,
    what: &str,
) -> Result<()> {
    if reach::is_console(current.as_deref())
        && server.engine.show(caller.0, session)?.instance.isolation != Isolation::Sandbox
    {
        return Err(reach::beyond(&format!("{what} outside a sandbox")));
    }
    Ok(())
}

async fn list(server: Shared, caller: Caller, filter: Query<Filter>) -> Reply<impl Answer> {
    document(Ok(server.engine.list(caller.0, &filter.0)))
}

async fn run(server: Shared, caller: Caller, run: Json<Run>) -> Reply<impl Answer> {
    document(server.engine.run(caller.0, run.0).await)
}

async fn show(server: Shared, caller: Caller, session: Named<Target>) -> Reply<impl Answer> {
    document(server.engine.show(caller.0, &session.0))
}

async fn remove(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    remove: Query<Remove>,
) -> Reply<impl Answer> {
    document(server.engine.remove(caller.0, &session.0, remove.0).await)
}

async fn stop(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    stop: Json<Stop>,
) -> Reply<impl Answer> {
    document(server.engine.stop(caller.0, &session.0, stop.0).await)
}

async fn start(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    current: Current,
    start: Json<Start>,
) -> Reply<impl Answer> {
    check_reach(&server, &caller, &session.0, &current, "start a program")?;
    // A sandbox starts with the variables that it had, and a console gives it no others.
    let start = if reach::is_console(current.as_deref()) { Start::default() } else { start.0 };
    document(server.engine.start(caller.0, &session.0, start).await)
}

async fn pause(server: Shared, caller: Caller, session: Named<Target>) -> Reply<impl Answer> {
    document(server.engine.pause(caller.0, &session.0).await)
}

async fn send(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    current: Current,
    send: Json<Send>,
) -> Reply<impl Answer> {
    check_reach(&server, &caller, &session.0, &current, "write to a program")?;
    document(server.engine.send(caller.0, &session.0, send.0).await)
}

async fn attach_memory(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    attach: Json<memory::Attach>,
) -> Reply<impl Answer> {
    document(server.engine.attach_memory(caller.0, &session.0, attach.0).await)
}

async fn detach_memory(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
) -> Reply<impl Answer> {
    document(server.engine.detach_memory(caller.0, &session.0).await)
}

async fn interrupt(server: Shared, caller: Caller, session: Named<Target>) -> Reply<impl Answer> {
    document(server.engine.interrupt(caller.0, &session.0).await)
}

async fn wait(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    wait: Query<Wait>,
) -> Reply<impl Answer> {
    document(server.engine.wait(caller.0, &session.0, wait.0).await)
}

async fn logs(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    query: Query<logs::Query>,
) -> Reply<impl Answer> {
    let reader = server.engine.logs(caller.0, &session.0, query.0).await?;
    lines(reader, |mut reader| async { (reader.next().await, reader) })
}

async fn config(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    query: Query<config::Query>,
) -> Reply<impl Answer> {
    document(server.engine.config(caller.0, &session.0, query.0))
}

async fn configure(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    change: Json<config::Change>,
) -> Reply<impl Answer> {
    document(server.engine.configure(caller.0, &session.0, change.0).await)
}

async fn allow(
    server: Shared,
    caller: Caller,
    session: Named<Target>,
    allow: Json<config::Allow>,
) -> Reply<impl Answer> {
    document(server.engine.allow(caller.0, &session.0, allow.0).await)
}

async fn register(server: Shared, caller: Caller, register: Json<Register>) -> Reply<impl Answer> {
    document(server.engine.register(caller.0, register.0).await)
}

//! The autopilots of this machine, which are its own user's. Each call is the one that the command
//! line makes, on a thread that may block.

use schemars::JsonSchema;
use serde::Serialize;
use tendle_api::{
    Version,
    autopilot::{Announced, Pin, Unpin, Verdict},
};
use tendle_autopilot::{Autopilot, Decided, Pinned, history::Paging, status::Status};
use tendle_client::home::Home;
use tendle_core::{Context, Error, Name, Owner, Result};
use tokio::sync::Semaphore;

use super::Shared;
use crate::{
    extract::{Caller, Json, Named, Operator, Query},
    reply::{Document, Reply, document},
    table::{Answer, Table},
};

const MAX_LISTED: usize = 100;
/// These calls come back to the daemon, which must have threads left to answer them.
static THREADS: Semaphore = Semaphore::const_new(4);

pub fn table() -> Table {
    Table::new("Autopilot", 3)
        .get("/v1/autopilots", list, "List autopilots, each with its status")
        .get("/v1/autopilots/{autopilot}", status, "Show how an autopilot stands")
        .get("/v1/autopilots/{autopilot}/turns", turns, "List turns")
        .get("/v1/autopilots/{autopilot}/changes", changes, "List pull requests and branches")
        .get("/v1/autopilots/{autopilot}/dreams", dreams, "List dreams, and drafts for memory")
        .post("/v1/autopilots/{autopilot}/drafts", decide, "Accept or reject drafts")
        .post("/v1/autopilots/{autopilot}/tasks", pin, "Pin a task")
        .delete("/v1/autopilots/{autopilot}/tasks", unpin, "Unpin a task")
        .post("/v1/autopilots/{autopilot}/changed", announce, "Send the event `autopilot.changed`")
}

#[derive(Default, Serialize, JsonSchema)]
struct Autopilots {
    schema_version: Version<1>,
    autopilots: Vec<Status>,
    /// One that is damaged hides no other.
    unreadable: Vec<UnreadableAutopilot>,
}

#[derive(Serialize, JsonSchema)]
struct UnreadableAutopilot {
    name: Name,
    error: Error,
}

async fn at_home<T: Send + 'static>(
    server: &Shared,
    work: impl FnOnce(&Home) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (home, thread) = (Home(server.entrance.home.clone()), THREADS.acquire().await);
    let done = tokio::task::spawn_blocking(move || (work(&home), thread).0).await;
    done.doing("read the autopilot's records")?
}

async fn ask<T: Serialize + Send + 'static>(
    server: Shared,
    caller: Caller,
    Named(name): Named<Name>,
    work: impl FnOnce(&Autopilot) -> Result<T> + Send + 'static,
) -> Reply<Document<T>> {
    if caller.0 != Owner::LOCAL {
        return Err(Autopilot::missing(&name).into());
    }
    document(at_home(&server, |home| work(&Autopilot::visit(home, name)?)).await)
}

async fn list(server: Shared, caller: Caller) -> Reply<impl Answer> {
    if caller.0 != Owner::LOCAL {
        return document(Ok(Autopilots::default()));
    }
    let gather = |home: &Home| {
        let (mut names, mut all) = (Autopilot::names(home), Autopilots::default());
        names.sort();
        for name in names.into_iter().take(MAX_LISTED) {
            match Autopilot::visit(home, name.clone()).and_then(|it| it.status()) {
                Ok(status) => all.autopilots.push(status),
                Err(error) => all.unreadable.push(UnreadableAutopilot { name, error }),
            }
        }
        Ok(all)
    };
    document(at_home(&server, gather).await)
}

async fn status(server: Shared, caller: Caller, name: Named<Name>) -> Reply<impl Answer> {
    ask(server, caller, name, Autopilot::status).await
}

async fn turns(
    server: Shared,
    caller: Caller,
    name: Named<Name>,
    paging: Query<Paging>,
) -> Reply<impl Answer> {
    ask(server, caller, name, move |it| it.turns(paging.0)).await
}

async fn changes(
    server: Shared,
    caller: Caller,
    name: Named<Name>,
    paging: Query<Paging>,
) -> Reply<impl Answer> {
    ask(server, caller, name, move |it| it.changes(paging.0)).await
}

async fn dreams(
    server: Shared,
    caller: Caller,
    name: Named<Name>,
    paging: Query<Paging>,
) -> Reply<impl Answer> {
    ask(server, caller, name, move |it| it.dreams(paging.0)).await
}

async fn decide(
    server: Shared,
    caller: Caller,
    name: Named<Name>,
    Json(verdict): Json<Verdict>,
) -> Reply<impl Answer> {
    ask::<Decided>(server, caller, name, move |it| it.decide(&verdict.id, verdict.accept)).await
}

async fn pin(
    server: Shared,
    caller: Caller,
    name: Named<Name>,
    pin: Json<Pin>,
) -> Reply<impl Answer> {
    ask(server, caller, name, |it| it.add_task(pin.0.text).map(Pinned::from)).await
}

async fn unpin(
    server: Shared,
    caller: Caller,
    name: Named<Name>,
    unpin: Query<Unpin>,
) -> Reply<impl Answer> {
    ask(server, caller, name, move |it| it.drop_task(unpin.0.number).map(Pinned::from)).await
}

async fn announce(server: Shared, _: Operator, name: Named<Name>) -> Reply<impl Answer> {
    let sent = server.engine.announce_autopilot(Owner::LOCAL, &name.0);
    document(sent.map(|()| Announced { schema_version: Version }))
}

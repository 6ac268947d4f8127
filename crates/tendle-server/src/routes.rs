//! Every route of the API. Each module has its rows of the table, and their handlers.

mod agent;
mod autopilot;
mod budget;
mod changes;
mod chart;
mod checkpoint;
mod console;
mod daemon;
mod invitation;
mod key;
mod notify;
mod operations;
mod remember;
mod serve;
mod session;
mod streams;
mod team;
mod token;
mod watch;

use std::sync::Arc;

use axum::{Router, extract::State};

use crate::{Server, table::Table};

type Shared = State<Arc<Server>>;

pub fn table() -> Table {
    Table::default()
        .and(agent::table())
        .and(autopilot::table())
        .and(budget::table())
        .and(changes::table())
        .and(chart::table())
        .and(checkpoint::table())
        .and(console::table())
        .and(daemon::table())
        .and(invitation::table())
        .and(key::table())
        .and(notify::table())
        .and(operations::table())
        .and(remember::table())
        .and(serve::table())
        .and(session::table())
        .and(streams::table())
        .and(team::table())
        .and(token::table())
        .and(watch::table())
}

pub fn router() -> Router<Arc<Server>> {
    table().into_router()
}

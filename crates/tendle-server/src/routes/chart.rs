//! Spend as a picture.

use tendle_api::chart;
use tendle_console::chart::{draw, first_day};

use super::Shared;
use crate::{
    entrance::now,
    extract::{Caller, Query},
    reply::{Reply, document},
    table::{Answer, Table},
};

pub fn table() -> Table {
    Table::new("Console", 3).get("/v1/usage/chart", chart, "Draw spend by day, model or session")
}

async fn chart(server: Shared, caller: Caller, query: Query<chart::Query>) -> Reply<impl Answer> {
    let today = now().day();
    let first = first_day(query.0, today)?;
    let groups = server.engine.spend_since(caller.0, query.0.by, first).await?;
    document(draw(query.0, first..=today, groups))
}

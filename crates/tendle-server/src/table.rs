//! The one table that both the router and the OpenAPI document are made from.
//!
//! A row has a method, a path, a handler and a summary. Who may call it, and what it takes and
//! answers, are read from the handler's types, so they cannot differ from what it does.

mod gate;
mod openapi;
mod parts;
mod shape;

use std::sync::Arc;

use axum::{
    Extension, Router,
    extract::DefaultBodyLimit,
    handler::Handler,
    http::Method,
    middleware::from_fn_with_state,
    routing::{MethodFilter, MethodRouter, on},
};

pub use self::shape::{Access, Answer, Operation, Part, Sketch};
use crate::Server;

/// Room for the longest command line and environment that Linux starts.
const MAX_REQUEST_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub struct Row {
    pub method: Method,
    pub path: &'static str,
    summary: &'static str,
    heading: &'static str,
    access: Access,
    /// The protocol version that introduced it.
    since: u32,
    max_bytes: usize,
    /// Not called until the document is asked for.
    describe: fn(&mut Sketch),
}

#[derive(Default)]
pub struct Table {
    rows: Vec<(Row, MethodRouter<Arc<Server>>)>,
    heading: &'static str,
    since: u32,
}

macro_rules! methods {
    ($($name:ident = $method:ident,)+) => {$(
        pub fn $name<H, T, Parts>(self, path: &'static str, handler: H, summary: &'static str) -> Self
        where
            H: Handler<T, Arc<Server>> + Operation<Parts>,
            T: 'static,
        {
            let (route, access) = (on(MethodFilter::$method, handler), H::access());
            self.add(Method::$method, path, summary, (access, H::describe), route)
        }
    )+};
}

impl Table {
    /// Rows under one heading, which came with protocol version `since`.
    pub fn new(heading: &'static str, since: u32) -> Self {
        Self { rows: Vec::new(), heading, since }
    }

    methods! {
        get = GET,
        post = POST,
        delete = DELETE,
    }

    fn add(
        mut self,
        method: Method,
        path: &'static str,
        summary: &'static str,
        (access, describe): (Access, fn(&mut Sketch)),
        route: MethodRouter<Arc<Server>>,
    ) -> Self {
        let (heading, since, max_bytes) = (self.heading, self.since, MAX_REQUEST_BYTES);
        let row = Row { method, path, summary, heading, access, since, max_bytes, describe };
        self.rows.push((row, route));
        self
    }

    /// The limit on the body of the row just added.
    pub fn up_to(mut self, bytes: usize) -> Self {
        self.rows.last_mut().expect("it follows a row").0.max_bytes = bytes;
        self
    }

    /// The limit on the body of every row so far.
    pub fn all_up_to(mut self, bytes: usize) -> Self {
        self.rows.iter_mut().for_each(|(row, _)| row.max_bytes = bytes);
        self
    }

    /// Hands `value` to the handler of every row so far, as an [`Extension`].
    pub fn all_with(mut self, value: impl Clone + Send + Sync + 'static) -> Self {
        let rows = self.rows.into_iter();
        self.rows =
            rows.map(|(row, route)| (row, route.route_layer(Extension(value.clone())))).collect();
        self
    }

    pub fn and(mut self, other: Self) -> Self {
        self.rows.extend(other.rows);
        self
    }

    /// Also answers for what the table lacks.
    pub fn into_router(self) -> Router<Arc<Server>> {
        self.into_routes().fallback(gate::unknown).method_not_allowed_fallback(gate::unknown)
    }

    pub fn into_routes(self) -> Router<Arc<Server>> {
        let mut router = Router::new();
        for (row, route) in self.rows {
            let route = route.route_layer(DefaultBodyLimit::max(row.max_bytes));
            router = router.route(row.path, route.route_layer(from_fn_with_state(row, gate::pass)));
        }
        router
    }

    pub fn into_document(self) -> serde_json::Value {
        openapi::document(self.rows.iter().map(|(row, _)| row))
    }
}

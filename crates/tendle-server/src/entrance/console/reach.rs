//! What a console's token can do. It lives in a browser, so it has less than its account: it names
//! no command to run, reads no setting, and makes nothing that signs in. A new route is out of its
//! reach until it is named here.

use tendle_accounts::Reach;
use tendle_core::{Code, Error};

use crate::entrance::bearer::Bearer;

/// A path, and the methods that are allowed on it.
const ROUTES: &[(&str, &str)] = &[
    ("/v1/accounts", "GET"),
    ("/v1/accounts/{account}/disable", "POST"),
    ("/v1/accounts/{account}/enable", "POST"),
    ("/v1/approvals", "GET"),
    ("/v1/approvals/{id}", "POST"),
    ("/v1/autopilots", "GET"),
    ("/v1/autopilots/{autopilot}", "GET"),
    ("/v1/autopilots/{autopilot}/changes", "GET"),
    ("/v1/autopilots/{autopilot}/drafts", "POST"),
    ("/v1/autopilots/{autopilot}/dreams", "GET"),
    ("/v1/autopilots/{autopilot}/tasks", "POST DELETE"),
    ("/v1/autopilots/{autopilot}/turns", "GET"),
    ("/v1/budgets", "GET"),
    ("/v1/budgets/{holder}/raise", "POST"),
    ("/v1/budgets/{pool}", "POST DELETE"),
    ("/v1/credit", "GET"),
    ("/v1/credit/grants", "POST"),
    ("/v1/daemon", "GET"),
    ("/v1/events", "GET"),
    ("/v1/fleet", "GET"),
    ("/v1/keys", "GET POST"),
    ("/v1/keys/{key}", "DELETE"),
    ("/v1/limits", "GET"),
    ("/v1/memory/edges", "GET POST"),
    ("/v1/memory/entries", "GET POST"),
    ("/v1/memory/entry", "GET POST"),
    ("/v1/memory/recall", "POST"),
    ("/v1/memory/stats", "GET"),
    ("/v1/sessions", "GET"),
    ("/v1/sessions/{session}", "GET DELETE"),
    ("/v1/sessions/{session}/changes", "GET"),
    ("/v1/sessions/{session}/checkpoints", "GET POST DELETE"),
    ("/v1/sessions/{session}/forks", "POST"),
    ("/v1/sessions/{session}/gates", "GET"),
    ("/v1/sessions/{session}/instructions", "POST"),
    ("/v1/sessions/{session}/interrupt", "POST"),
    ("/v1/sessions/{session}/logs", "GET"),
    ("/v1/sessions/{session}/park", "POST"),
    ("/v1/sessions/{session}/pause", "POST"),
    ("/v1/sessions/{session}/progress", "GET"),
    ("/v1/sessions/{session}/queue", "GET POST"),
    ("/v1/sessions/{session}/restore", "POST"),
    ("/v1/sessions/{session}/resume", "POST"),
    ("/v1/sessions/{session}/send", "POST"),
    ("/v1/sessions/{session}/start", "POST"),
    ("/v1/sessions/{session}/stop", "POST"),
    ("/v1/sessions/{session}/transcript", "GET"),
    ("/v1/sessions/{session}/usage", "GET"),
    ("/v1/spend", "GET"),
    ("/v1/status", "GET"),
    ("/v1/tokens", "GET"),
    ("/v1/usage", "GET"),
    ("/v1/usage/chart", "GET"),
    ("/v1/whoami", "GET"),
];

pub fn includes(method: &str, path: &str) -> bool {
    ROUTES.iter().any(|(its, methods)| *its == path && methods.split(' ').any(|it| it == method))
}

pub fn is_console(bearer: Option<&Bearer>) -> bool {
    bearer.is_some_and(|Bearer(token)| token.reach == Reach::Console)
}

pub fn beyond(what: &str) -> Error {
    let message = format!("the web console cannot {what}");
    Error::new(Code::NotPermitted, message, "use the `tendle` command in a terminal")
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_route_that_is_named_exists() {
        let document = crate::openapi();
        for (path, methods) in super::ROUTES {
            for method in methods.to_lowercase().split(' ') {
                assert!(document["paths"][path][method].is_object(), "{method} {path}");
            }
        }
    }
}

//! Every key, on one page.

use crate::{
    entry::Entry,
    pane::Pane,
    style::{KEY, PLAIN, STRONG, fitted},
};

const KEYS: [(&str, &[(&str, &str)]); 3] = [
    (
        "The list",
        &[
            ("↑ ↓  j k", "Choose a session. Enter opens it, and wakes nothing"),
            ("n", "Start an agent or a plain session"),
            ("r", "Resume or start it, raise its budget, or decide on its queue"),
            ("d", "See its request in full, and answer it"),
            ("b  a", "Branch it off as a fork; attach to it"),
            ("f", "Filter by name, kind, state or summary"),
            ("q", "Quit. Every session goes on"),
        ],
    ),
    (
        "A session",
        &[
            ("Enter", "Send. Ctrl-J or Alt-Enter begins a new line"),
            ("↑ ↓", "What you sent before. PgUp, PgDn and the wheel scroll"),
            ("y  n  d", "Allow a request, deny it, or see its details"),
            ("Tab", "Turn from the input line to the request, or back"),
            ("Ctrl-R", "What r does in the list"),
            ("Ctrl-X", "Interrupt. Ctrl-T attaches to a plain session"),
            ("Ctrl-N", "Open the next session that needs you"),
            ("Esc", "Back to the list. Your text is kept"),
        ],
    ),
    (
        "Everywhere",
        &[
            ("/", "Any tendle command, with the session filled in. Tab completes"),
            ("Ctrl-Z", "Suspend. Ctrl-L redraws. Shift and the mouse select text"),
        ],
    ),
];

pub fn pane() -> Pane {
    let entries = KEYS.into_iter().flat_map(|(heading, keys)| {
        let row = |(key, effect): &(&str, &str)| Entry {
            lead: fitted(&format!("  {key}"), 12, KEY),
            ..Entry::words(effect, PLAIN)
        };
        [Entry::words(heading, STRONG)].into_iter().chain(keys.iter().map(row))
    });
    Pane::of("Keys", entries)
}

//! The terminal app: what needs a person, what it costs, and the keys that answer.
//!
//! ```text
//!  keys, signals ──► driver ──► App ──► a frame, when something has changed
//!                      ▲         │
//!                      └─ mail ◄─┴─► tasks: the API's streams and calls, and `tendle` as a child
//! ```

mod actions;
mod app;
mod child;
mod composer;
mod details;
mod driver;
mod entry;
mod figures;
mod fleet;
mod form;
mod forms;
mod frame;
mod guard;
mod help;
mod home;
mod input;
mod keys;
mod link;
mod mail;
mod pager;
mod pane;
mod screen;
mod slash;
mod style;
mod window;
mod wrap;

pub use slash::{Commands, Plan, Subject};
use tendle_client::{home::Home, remote::Remote};
use tendle_core::{Context, Result};

/// Has the terminal until the user leaves. `server` is that of `--server`. Returns the exit code.
pub fn run(commands: Commands, home: Home, server: Option<&str>) -> Result<u8> {
    let remote = Remote::chosen(home, server)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.doing("start a runtime")?;
    let (mail, letters) = mail::Mail::new();
    let app = app::App::new(commands, remote, server.map(Into::into), mail);
    let outcome = tokio::task::LocalSet::new().block_on(&runtime, driver::drive(app, letters));
    // A thread may be waiting for a daemon to start.
    runtime.shutdown_background();
    outcome.doing("use the terminal")
}

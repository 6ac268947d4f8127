//! The terminal app: what needs a person, what it costs, and the keys that answer.
//!
//! ```text
//!  keys, signals ──► driver ──► App ──► a frame, when something has changed
//!                      ▲         │
//!                      └─ mail ◄─┴─► tasks: the API's streams and calls, and `tendle` as a child
//! ```

mod actions;
mod answer;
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

use std::time::Duration;

pub use slash::{Commands, Plan, Subject};
use tendle_client::{home::Home, remote::Remote};
use tendle_core::{Code, Context, Error, Result};
use tokio::{task, time::timeout};

/// For an instruction or an answer that is on its way when the user leaves.
const TO_DELIVER: Duration = Duration::from_secs(3);

/// Has the terminal until the user leaves. `server` is that of `--server`. Returns the exit code.
pub fn run(commands: Commands, home: Home, server: Option<&str>) -> Result<u8> {
    let remote = Remote::chosen(home, server)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.doing("start a runtime")?;
    let (mail, letters) = mail::Mail::new();
    let app = app::App::new(commands, remote, server.map(Into::into), mail);
    let outbox = app.outbox.clone();
    let outcome = task::LocalSet::new().block_on(&runtime, async {
        let code = driver::drive(app, letters).await.doing("use the terminal")?;
        // So that a call which the last key has asked for gets in line first.
        task::yield_now().await;
        timeout(TO_DELIVER, outbox.lock()).await.map(|_| code).map_err(|_| {
            let message = "your last instruction or answer may not have arrived";
            Error::new(Code::TimedOut, message, "see `tendle status`")
        })
    });
    // A thread may be waiting for a daemon to start.
    runtime.shutdown_background();
    outcome
}

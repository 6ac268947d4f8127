//! Shows how far long work on files has come.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use tendle_api::session::Target;
use tendle_core::shown::size;
use tokio::time::sleep;

use crate::{
    output::{Printer, to_stderr},
    remote::Remote,
};

const AT_TERMINAL: Duration = Duration::from_millis(250);
const IN_A_LOG: Duration = Duration::from_secs(2);
const ERASE_LINE: &str = "\r\x1b[K";

/// `counts` gives the files and bytes so far. Quick work shows nothing.
pub async fn show<T>(
    doing: &str,
    out: Printer,
    mut counts: impl AsyncFnMut() -> Option<(u64, u64)>,
    work: impl Future<Output = T>,
) -> T {
    let (is_terminal, mut has_shown) = (io::stderr().is_terminal(), false);
    let report = async {
        let mut pause = if is_terminal { AT_TERMINAL } else { IN_A_LOG };
        loop {
            sleep(pause).await;
            let Some((files, bytes)) = counts().await else { continue };
            let line = format!("tendle: {doing}: {files} files, {}", size(bytes));
            to_stderr(&if is_terminal { format!("{ERASE_LINE}{line}") } else { line + "\n" });
            (has_shown, pause) = (true, if is_terminal { pause } else { 2 * pause });
        }
    };
    let done = tokio::select! {
        done = work => done,
        never = report, if !out.json => never,
    };
    if has_shown && is_terminal {
        to_stderr(ERASE_LINE);
    }
    done
}

/// For work that the daemon does on a session.
pub async fn of_session<T>(
    doing: &str,
    target: &Target,
    remote: &Remote,
    out: Printer,
    work: impl Future<Output = T>,
) -> T {
    let counts = async || {
        let now = remote.connect_if_running().await.ok()??.progress(target).await.ok()?;
        Some((now.files, now.bytes))
    };
    show(&format!("{doing} '{target}'"), out, counts, work).await
}

use tendle_core::Result;

use crate::output::to_stdout;

/// This build's document, so it needs no daemon. A server has its own at `/openapi.json`.
pub fn execute() -> Result<()> {
    to_stdout(&format!("{:#}\n", tendle_server::openapi()))
}

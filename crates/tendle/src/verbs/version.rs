use serde_json::json;
use tendle_core::Result;

use crate::output::Printer;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn execute(out: Printer) -> Result<()> {
    out.print(&json!({"schema_version": 1, "version": VERSION}), |_| format!("tendle {VERSION}\n"))
}

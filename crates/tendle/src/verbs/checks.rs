//! Prints the findings of `doctor` and `adapter check`.

use tendle_api::{
    Version,
    status::{Check, Checks, Verdict},
};
use tendle_core::{Code, Error, Result};

use crate::output::{Printer, table};

/// Fails if any check did.
pub fn report(checks: Vec<Check>, out: Printer) -> Result<()> {
    let document = Checks { schema_version: Version, checks };
    out.print(&document, |document| {
        table(document.checks.iter().flat_map(|check| {
            let hint = check
                .hint
                .as_ref()
                .map(|hint| vec![String::new(), String::new(), format!("next: {hint}")]);
            [vec![check.status.to_string(), check.name.clone(), check.message.clone()]]
                .into_iter()
                .chain(hint)
        }))
    })?;
    let failed: Vec<_> =
        document.checks.iter().filter(|check| check.status == Verdict::Failed).collect();
    let Some(first) = failed.first() else { return Ok(()) };
    let names: Vec<_> = failed.iter().map(|check| check.name.as_str()).collect();
    let hint = first.hint.as_deref().unwrap_or("see the findings above");
    Err(Error::new(Code::CheckFailed, format!("checks failed: {}", names.join(", ")), hint))
}

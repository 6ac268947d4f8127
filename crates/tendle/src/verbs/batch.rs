//! The outcome of a verb that takes several names. One that fails does not hold up the others.

use serde_json::json;
use tendle_api::session::{Instance, Show};
use tendle_core::{Error, Result};

use crate::output::{Printer, notice};

#[derive(Default)]
pub struct Batch {
    pub instances: Vec<Instance>,
    errors: Vec<Error>,
}

impl Batch {
    pub fn add(&mut self, outcome: Result<Show>) {
        match outcome {
            Ok(show) => self.instances.push(show.instance),
            Err(error) => self.errors.push(error),
        }
    }

    /// Prints each session's state, and fails with the first error.
    pub fn finish(self, out: Printer) -> Result<()> {
        if !self.instances.is_empty() {
            let states =
                self.instances.iter().map(|each| format!("{} {}\n", each.name, each.state));
            out.print(&json!({"schema_version": 2, "instances": self.instances}), |_| {
                states.collect()
            })?;
        }
        let mut errors = self.errors.into_iter();
        let first = errors.next();
        errors.filter(|_| !out.json).for_each(|error| notice(&error.to_string()));
        first.map_or(Ok(()), Err)
    }
}

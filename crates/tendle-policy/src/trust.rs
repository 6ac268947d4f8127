//! Whose words can steer the agent.

use std::collections::BTreeSet;

use tendle_core::Result;

#[derive(Clone, Debug, PartialEq)]
pub struct Trust {
    /// Those in every list, in lower case, if any file has a list.
    listed: Option<BTreeSet<String>>,
    /// Some file has no list.
    needs_write: bool,
}

impl Default for Trust {
    fn default() -> Self {
        Self { listed: None, needs_write: true }
    }
}

impl Trust {
    pub(crate) fn only(logins: &[String]) -> Self {
        let listed = logins.iter().map(|login| login.to_ascii_lowercase()).collect();
        Self { listed: Some(listed), needs_write: false }
    }

    /// `can_write` is asked only if needed. A bot is trusted only if every file lists it.
    pub fn admits(
        &self,
        login: &str,
        is_bot: bool,
        can_write: impl FnOnce() -> Result<bool>,
    ) -> Result<bool> {
        if self.listed.as_ref().is_some_and(|it| !it.contains(&login.to_ascii_lowercase())) {
            return Ok(false);
        }
        Ok(!self.needs_write || (!is_bot && can_write()?))
    }

    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            listed: [self.listed, other.listed].into_iter().flatten().reduce(|a, b| &a & &b),
            needs_write: self.needs_write || other.needs_write,
        }
    }
}

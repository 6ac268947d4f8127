//! Whether a program that has ended is started again, and when.

use std::time::Duration;

crate::words! {
    pub enum Policy {
        Never = "never",
        OnFailure = "on-failure",
        Always = "always",
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rules {
    /// The default depends on how the session was made.
    pub policy: Option<Policy>,
    /// The most restarts in a row after failures.
    pub limit: u64,
    pub backoff: Duration,
    pub backoff_max: Duration,
    /// A life this long ends the row.
    pub healthy_after: Duration,
}

impl Default for Rules {
    fn default() -> Self {
        let minute = Duration::from_secs(60);
        Self {
            policy: None,
            limit: 5,
            backoff: Duration::from_secs(1),
            backoff_max: minute,
            healthy_after: minute,
        }
    }
}

/// The restarts since the program last had a healthy life.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Streak {
    pub restarts: u32,
    /// Those of them that followed failures, with no clean exit between.
    pub failures: u32,
}

#[derive(Debug, PartialEq)]
pub enum Decision {
    Leave,
    GiveUp,
    Restart { delay: Duration, streak: Streak },
}

impl Rules {
    pub fn decide(
        &self,
        policy: Policy,
        has_failed: bool,
        uptime: Duration,
        streak: Streak,
    ) -> Decision {
        let Streak { restarts, failures } =
            if uptime >= self.healthy_after { Streak::default() } else { streak };
        match (policy, has_failed) {
            (Policy::Never, _) | (Policy::OnFailure, false) => Decision::Leave,
            (_, true) if u64::from(failures) >= self.limit => Decision::GiveUp,
            _ => {
                let doubled = |times| self.backoff.saturating_mul(2u32.saturating_pow(times));
                Decision::Restart {
                    delay: restarts
                        .checked_sub(1)
                        .map_or(Duration::ZERO, doubled)
                        .min(self.backoff_max),
                    streak: Streak {
                        restarts: restarts.saturating_add(1),
                        failures: if has_failed { failures.saturating_add(1) } else { 0 },
                    },
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The delays in seconds, until it is left alone.
    fn delays(policy: Policy, has_failed: bool, uptime: u64) -> Vec<u64> {
        let mut streak = Streak::default();
        let next = || match Rules::default().decide(
            policy,
            has_failed,
            Duration::from_secs(uptime),
            streak,
        ) {
            Decision::Restart { delay, streak: longer } => {
                streak = longer;
                Some(delay.as_secs())
            }
            Decision::Leave | Decision::GiveUp => None,
        };
        std::iter::from_fn(next).take(9).collect()
    }

    #[test]
    fn the_first_restart_is_immediate_and_a_row_of_failures_is_limited() {
        assert_eq!(delays(Policy::OnFailure, true, 59), [0, 1, 2, 4, 8]);
        assert_eq!(delays(Policy::Always, false, 0), [0, 1, 2, 4, 8, 16, 32, 60, 60]);
        assert!(
            delays(Policy::OnFailure, false, 0).is_empty()
                && delays(Policy::Never, true, 0).is_empty()
        );
    }

    #[test]
    fn healthy_uptime_ends_the_row() {
        assert_eq!(delays(Policy::OnFailure, true, 60), [0; 9]);
    }
}

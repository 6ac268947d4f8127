//! When the next turn may begin.

use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime};
use tendle_core::{Code, Error, Money, headroom::Headroom};
use tendle_policy::Behavior;

use crate::{
    records::{Day, Pace},
    text::{counted, local_time},
};

const SLOW_FROM: f64 = 0.5;
const PAUSE_FROM: f64 = 0.95;
/// What a sleep has grown by when work is about to pause.
const LONGEST_EXTRA: Duration = Duration::from_secs(30 * 60);
const FIRST_BACKOFF: Duration = Duration::from_secs(5);
const LONGEST_BACKOFF: Duration = Duration::from_secs(15 * 60);
/// With less than a cent left, a turn would end at its first call.
const SMALLEST_TURN: u64 = 10_000;

/// A time without turns.
#[derive(Clone, Debug)]
pub struct Rest {
    pub until: Timestamp,
    /// `None` for an ordinary sleep.
    pub cause: Option<Error>,
}

pub fn after(time: Timestamp, duration: Duration) -> Timestamp {
    time.checked_add(duration).unwrap_or(Timestamp::MAX)
}

pub fn until(time: Timestamp) -> Duration {
    Timestamp::now().duration_until(time).try_into().unwrap_or_default()
}

pub fn backoff(failures: u32) -> Timestamp {
    after(
        Timestamp::now(),
        FIRST_BACKOFF.saturating_mul(1 << failures.min(16)).min(LONGEST_BACKOFF),
    )
}

pub fn till_midnight(message: String, key: &str) -> Rest {
    let midnight = ZonedDateTime::now().tomorrow().and_then(|it| it.start_of_day());
    let hint = format!("it goes on at midnight, or once behavior.{key} is raised");
    let cause = Some(Error::new(Code::BudgetSpent, message, hint));
    Rest { until: midnight.map_or(Timestamp::MAX, |it| it.timestamp()), cause }
}

/// What the day has left, in millionths.
pub fn left_of(behavior: &Behavior, today: Day) -> Option<u64> {
    behavior.max_cost_per_day.map(|cap| cap.micros().saturating_sub(today.dollars))
}

pub fn day_spent(behavior: &Behavior, today: Day) -> Rest {
    let (spent, cap) =
        (Money::from_micros(today.dollars), behavior.max_cost_per_day.unwrap_or_default());
    till_midnight(format!("today's turns have spent {spent} of {cap}"), "max_cost_per_day")
}

pub fn for_caps(behavior: &Behavior, today: Day) -> Option<Rest> {
    if behavior.max_cycles_per_day.is_some_and(|cap| today.turns >= cap) {
        let message = format!("today has had its {}", counted(today.turns, "turn"));
        return Some(till_midnight(message, "max_cycles_per_day"));
    }
    let is_spent =
        today.dollars > 0 && left_of(behavior, today).is_some_and(|it| it < SMALLEST_TURN);
    is_spent.then(|| day_spent(behavior, today))
}

/// While the provider refuses calls, or with `--pace` is about to.
pub fn for_limits(pace: Pace, headroom: Option<&Headroom>, now: Timestamp) -> Option<Rest> {
    let windows =
        headroom?.windows.iter().filter(|it| pace == Pace::ByLimits && it.used > PAUSE_FROM);
    let until = windows.map(|it| it.resets_at).chain(headroom?.blocked_until).max();
    let until = until.filter(|until| *until > now)?;
    let message = format!("the provider's rate limit resets at {}", local_time(until));
    Some(Rest {
        until,
        cause: Some(Error::new(Code::UpstreamFailed, message, "it goes on by itself then")),
    })
}

/// The end of the sleep after a turn that ended at `ended`.
pub fn sleep(
    pace: Pace,
    shortest: Duration,
    headroom: Option<&Headroom>,
    ended: Timestamp,
) -> Timestamp {
    let windows = headroom.into_iter().flat_map(|it| &it.windows);
    let extras = windows.filter(|it| it.used > SLOW_FROM).map(|window| {
        let to_reset: Duration =
            ended.duration_until(window.resets_at).try_into().unwrap_or_default();
        let share = ((window.used - SLOW_FROM) / (PAUSE_FROM - SLOW_FROM)).min(1.0);
        to_reset.min(LONGEST_EXTRA).mul_f64(share)
    });
    match pace {
        Pace::Turbo => ended,
        Pace::Steady => after(ended, shortest),
        Pace::ByLimits => after(after(ended, shortest), extras.max().unwrap_or_default()),
    }
}

#[cfg(test)]
mod tests {
    use tendle_core::headroom::Window;

    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn used(used: f64) -> Headroom {
        let resets_at = after(NOW, Duration::from_secs(900));
        Headroom {
            windows: vec![Window { name: "5h".into(), used, resets_at }],
            ..Headroom::default()
        }
    }

    #[test]
    fn paced_sleeps_lengthen_from_half_of_a_window() {
        let seconds = |pace, share| {
            sleep(pace, Duration::from_secs(10), Some(&used(share)), NOW)
                .as_duration()
                .as_secs_f64()
                .round()
        };
        assert_eq!(
            [0.1, 0.5, 0.725, 0.95].map(|it| seconds(Pace::ByLimits, it)),
            [10.0, 10.0, 460.0, 910.0]
        );
        assert_eq!([Pace::Steady, Pace::Turbo].map(|it| seconds(it, 0.9)), [10.0, 0.0]);
    }

    #[test]
    fn only_paced_work_pauses_before_a_refusal_and_none_goes_on_after_one() {
        let rests = |pace, headroom, now| for_limits(pace, Some(&headroom), now).is_some();
        assert!(rests(Pace::ByLimits, used(0.96), NOW));
        assert!(!rests(Pace::ByLimits, used(0.95), NOW) && !rests(Pace::Steady, used(0.99), NOW));
        assert!(!rests(Pace::ByLimits, used(0.96), after(NOW, Duration::from_secs(900))));
        assert!(rests(
            Pace::Turbo,
            Headroom { blocked_until: Some(Timestamp::MAX), ..used(0.0) },
            NOW
        ));
    }
}

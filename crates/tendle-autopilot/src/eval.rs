//! What the turns of some days have cost and brought.

mod markdown;

use std::collections::BTreeMap;

use jiff::{Span, Timestamp, civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};
use tendle_api::Version;
use tendle_core::{Code, Error, Result};

use crate::{
    Autopilot,
    book::Record,
    memory::RECALLED,
    records::{Change, Day, Outcome, Stage, Standing, Turn, today},
    status::TurnView,
    text::counted,
};

const EXPENSIVE_TURNS: usize = 5;
/// The newest so many cases are replayed.
const MAX_CASES: usize = 200;

#[derive(Debug, Serialize, Deserialize)]
pub struct Evaluation {
    pub schema_version: Version<1>,
    pub at: Timestamp,
    pub window_days: u16,
    pub dollars: u64,
    /// Their cost is missing from all dollars.
    pub unpriced_calls: u64,
    pub dollars_per_turn: Option<u64>,
    /// All the dollars, failed turns too, over the changes that were begun.
    pub dollars_per_pull_request: Option<u64>,
    pub days: BTreeMap<Date, Day>,
    pub outcomes: BTreeMap<Outcome, u64>,
    /// By rule, the turns that it refused.
    pub refusals: BTreeMap<String, Vec<u64>>,
    pub pull_requests: Vec<PullCost>,
    pub expensive: Vec<Expense>,
    pub recall: Replay,
    pub turns: Vec<TurnView>,
}

impl Record for Evaluation {
    const KIND: &str = "evaluation";
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PullCost {
    pub branch: String,
    pub url: Option<String>,
    pub title: String,
    pub stage: Stage,
    /// With the failed ones before it, also from before the window.
    pub turns: Vec<u64>,
    pub dollars: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Expense {
    pub turn: u64,
    pub title: String,
    pub dollars: u64,
    pub why: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Replay {
    pub cases: usize,
    /// Entries that helped a turn or came of it, and how many of them its cue recalls today.
    pub expected: usize,
    pub found: usize,
    pub misses: Vec<Miss>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Miss {
    pub turn: u64,
    pub cue: String,
    pub entries: Vec<String>,
}

impl Autopilot {
    /// Of today and the days before it. It is kept as the last one.
    pub fn evaluate(&self, window_days: u16) -> Result<Evaluation> {
        let first = today().saturating_sub(Span::new().days(window_days.saturating_sub(1)));
        let all = self.book.all::<Turn>()?;
        let is_within = |it: &&Turn| {
            it.ended_at.is_some_and(|at| at.to_zoned_datetime(TimeZone::system()).date() >= first)
        };
        let turns: Vec<_> = all.iter().filter(is_within).collect();
        let (mut outcomes, mut refusals) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for turn in &turns {
            turn.outcome.into_iter().for_each(|it| *outcomes.entry(it).or_default() += 1);
            for violation in &turn.refusals {
                refusals.entry(violation.rule.clone()).or_default().push(turn.number);
            }
        }
        refusals.values_mut().for_each(Vec::dedup);
        let mut changes = self.book.all::<Change>()?;
        changes.retain(|change| turns.first().is_some_and(|first| change.number >= first.number));
        let mut dearest = turns.clone();
        dearest.sort_by_key(|it| std::cmp::Reverse(it.spend.dollars));
        let dollars: u64 = turns.iter().map(|it| it.spend.dollars).sum();
        let evaluation = Evaluation {
            schema_version: Version,
            at: Timestamp::now(),
            window_days,
            dollars,
            unpriced_calls: turns.iter().map(|it| it.spend.unpriced_calls).sum(),
            dollars_per_turn: dollars.checked_div(turns.len() as u64),
            dollars_per_pull_request: dollars.checked_div(changes.len() as u64),
            days: self.book.only::<Standing>()?.days.split_off(&first),
            outcomes,
            refusals,
            pull_requests: pull_costs(changes, &all),
            expensive: dearest
                .into_iter()
                .take(EXPENSIVE_TURNS)
                .filter(|it| it.spend.dollars > 0)
                .map(expense)
                .collect(),
            recall: self.replay(&all)?,
            turns: turns.into_iter().cloned().map(Into::into).collect(),
        };
        self.book.put(&evaluation).map(|()| evaluation)
    }

    pub fn last_evaluation(&self) -> Result<Evaluation> {
        let missing = || {
            Error::new(
                Code::NotFound,
                "nothing has been evaluated",
                "run `tendle autopilot eval run`",
            )
        };
        self.book.get(0)?.ok_or_else(missing)
    }

    fn replay(&self, turns: &[Turn]) -> Result<Replay> {
        let mut replay = Replay::default();
        for turn in turns.iter().rev().filter(|it| !it.recall.expected.is_empty()).take(MAX_CASES) {
            let (cue, mut missing) = (turn.recall.cue.clone(), turn.recall.expected.clone());
            let hits = self.recall(&cue, RECALLED, None)?;
            missing.retain(|id| hits.iter().all(|hit| hit.entry.id != *id));
            replay.cases += 1;
            replay.expected += turn.recall.expected.len();
            replay.found += turn.recall.expected.len() - missing.len();
            replay.misses.extend((!missing.is_empty()).then_some(Miss {
                turn: turn.number,
                cue,
                entries: missing,
            }));
        }
        Ok(replay)
    }
}

fn pull_costs(changes: Vec<Change>, turns: &[Turn]) -> Vec<PullCost> {
    let by_job: BTreeMap<_, _> =
        turns.iter().filter_map(|it| Some((&it.job.key, it.change?))).collect();
    let mut by_change = BTreeMap::<_, Vec<_>>::new();
    for turn in turns {
        by_change.entry(by_job.get(&turn.job.key).copied()).or_default().push(turn);
    }
    let cost = |Change { number, branch, pull, title, stage, .. }| {
        let own = by_change.remove(&Some(number)).unwrap_or_default();
        let (turns, dollars) =
            (own.iter().map(|it| it.number).collect(), own.iter().map(|it| it.spend.dollars).sum());
        PullCost { branch, url: pull.map(|it| it.url), title, stage, turns, dollars }
    };
    changes.into_iter().map(cost).collect()
}

fn expense(turn: &Turn) -> Expense {
    let spend = turn.spend;
    let cached = (spend.cached_tokens * 100).checked_div(spend.input_tokens).unwrap_or(0);
    let volume = format!(
        "{} read {} tokens, {cached}% from the cache, and wrote {}",
        counted(spend.calls, "call"),
        spend.input_tokens,
        spend.output_tokens
    );
    let counts = [
        (turn.failed_checks, "failed checks"),
        (turn.refusals.len() as u32, "policy refusals"),
        (turn.returns, "times sent back"),
        (turn.overflows, "context overflows"),
        (turn.retries + turn.crashes, "retries"),
    ];
    let counts = counts
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{what}: {count}"));
    let wasted = turn.outcome.filter(|it| it.is_failure()).map(|it| format!("it ended as {it}"));
    let why = [volume].into_iter().chain(counts).chain(wasted).collect();
    Expense { turn: turn.number, title: turn.job.title.clone(), dollars: spend.dollars, why }
}

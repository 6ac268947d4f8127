//! A turn's money. The gateway enforces it, as the budget of the turn's session.

use std::time::Duration;

use jiff::Timestamp;
use tendle_api::{
    checkpoint::Extent,
    events,
    session::{Instance, Target},
};
use tendle_core::{Code, Money, Result, event::EventKind};

use super::agent::Heard;
use crate::{
    pace::{self, Rest},
    pilot::Pilot,
    records::{Outcome, Standing, Turn},
    situation::Situation,
};

pub const BUDGET_KEY: &str = "budget.dollars.cumulative";
const POOL_POLL: Duration = Duration::from_secs(60);

pub fn typed(micros: u64) -> String {
    Money::from_micros(micros).decimal()
}

fn left_of_turn(turn: &Turn, situation: &Situation) -> Option<u64> {
    let cap = situation.policy.behavior.max_cost_per_cycle;
    cap.map(|cap| cap.micros().saturating_sub(turn.spend.dollars))
}

impl Pilot<'_> {
    /// What the turn may still spend, by its own cap and by today's.
    pub(super) fn allowance(&self, turn: &Turn, situation: &Situation) -> Result<Option<u64>> {
        let of_day =
            pace::left_of(&situation.policy.behavior, self.book.only::<Standing>()?.today());
        Ok(left_of_turn(turn, situation).into_iter().chain(of_day).min())
    }

    /// Adds what its session has spent since the last look to the turn and to today.
    pub(super) fn account(&self, turn: &mut Turn, instance: &Instance) -> Result<()> {
        let spend = turn.conversation()?.spent_before.plus(&instance.usage);
        let added = spend.dollars.saturating_sub(std::mem::replace(&mut turn.spend, spend).dollars);
        self.book.atomically(|| {
            self.book.update(|standing: &mut Standing| {
                standing.count(0, added);
                if let Some(heard) = instance.rate_limits.clone() {
                    standing.headroom = Some(heard.after(standing.headroom.as_ref()));
                }
            })?;
            self.book.put(turn)
        })
    }

    /// For a session that a budget holds. `None` if it goes on.
    pub(super) fn make_room(
        &self,
        turn: &mut Turn,
        situation: &Situation,
        instance: &Instance,
    ) -> Result<Option<Heard>> {
        let (session, conversation) = (&Target::Id(instance.id), turn.conversation()?);
        let allowance = self.allowance(turn, situation)?;
        let limit = allowance.map(|left| left + instance.usage.cumulative_dollars.unwrap_or(0));
        if limit != conversation.limit {
            self.daemon.set(session, BUDGET_KEY, limit.map(typed))?;
            turn.conversation.iter_mut().for_each(|it| it.limit = limit);
            self.book.put(turn)?;
        }
        match self.daemon.call(async |client| client.resume(session, Extent::default()).await) {
            Err(error) if error.code == Code::BudgetSpent && self.is_held_by_pool(instance)? => {
                let until = pace::after(Timestamp::now(), POOL_POLL);
                Ok(Some(Heard::Rest(Rest { until, cause: Some(error) })))
            }
            Err(error) if error.code == Code::BudgetSpent => {
                self.out_of_money(turn, situation, allowance.unwrap_or(0)).map(Some)
            }
            Err(error) if error.code == Code::Unpriced => {
                Ok(Some(Heard::Ended(Outcome::Failed, error.message)))
            }
            resumed => resumed.map(|_| None),
        }
    }

    /// The turn's own cap ends it. The day's only holds it until tomorrow.
    pub(super) fn out_of_money(
        &self,
        turn: &Turn,
        situation: &Situation,
        allowance: u64,
    ) -> Result<Heard> {
        let behavior = &situation.policy.behavior;
        Ok(match left_of_turn(turn, situation).zip(behavior.max_cost_per_cycle) {
            Some((left, cap)) if left <= allowance => Heard::Ended(
                Outcome::OverBudget,
                format!("it needed more than max_cost_per_cycle, {cap}"),
            ),
            _ => Heard::Rest(pace::day_spent(behavior, self.book.only::<Standing>()?.today())),
        })
    }

    fn is_held_by_pool(&self, instance: &Instance) -> Result<bool> {
        let query =
            events::Query { session: Some(instance.name.clone()), ..events::Query::default() };
        self.daemon.call(async |client| {
            let (mut stream, mut last) = (client.events(&query).await?, None);
            while let Some(events) = stream.next().await? {
                last = events.into_iter().rfind(|it| it.kind == EventKind::BudgetBreach).or(last);
            }
            Ok(last.is_some_and(|breach| breach.data["budget"]["kind"] == "pool"))
        })
    }
}

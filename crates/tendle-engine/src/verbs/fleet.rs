//! Follows all of a caller's sessions, and says only what has changed.

use std::{collections::HashMap, sync::Arc, time::Instant};

use tendle_api::{
    Version,
    budget::Budget,
    events::Event,
    fleet::{self, Update, Whole},
    session::Instance,
    usage::Row,
};
use tendle_core::{
    Id, Name, Owner, Result,
    agent::{Activity, Progress},
    budget::{Standing, Window},
    lifecycle::StateName,
    shown::brief,
    usage::Tally,
};
use tendle_store::EventFilter;
use tokio::{sync::watch, time::sleep};

use crate::{
    Engine, needs,
    pulse::Pace,
    session::{Session, View},
};

/// So that one reader of a huge fleet takes at most a twentieth of the thread that model calls need.
const REST_FACTOR: u32 = 19;
/// Enough of a text for its one line.
const SUMMARY_CHARACTERS: usize = 300;

pub struct FleetReader {
    engine: Arc<Engine>,
    filter: EventFilter,
    /// The store's mark when all events had been read.
    mark: Option<u64>,
    sessions: HashMap<Id, Known>,
    whole: Option<Whole>,
    pace: Pace,
}

/// A row that has been sent, and what it was made from.
struct Known {
    view: watch::Receiver<View>,
    ledger: Ledger,
    row: fleet::Session,
}

#[derive(PartialEq)]
struct Ledger {
    spent: Tally,
    standing: Option<Standing>,
}

impl Engine {
    pub async fn fleet(self: &Arc<Self>, caller: Owner) -> Result<FleetReader> {
        let mark = self.store.event_mark(caller);
        let filter =
            EventFilter { owner: caller, session: None, after: self.store.last_event().await? };
        let (engine, sessions) = (self.clone(), HashMap::new());
        Ok(FleetReader { engine, filter, mark, sessions, whole: None, pace: Pace::default() })
    }

    fn ledger(&self, session: &Session) -> Ledger {
        let (record, today) = (session.record(), self.now().day());
        let obstacle = record.state.breach().and_then(|breach| self.obstacle(&record, breach));
        let pages = self.books.lock();
        let line = [&record.id].into_iter().chain(&record.ancestors);
        let standings =
            line.filter_map(|id| pages.accounts.get(id)).flat_map(|it| it.standings(today));
        let share =
            |it: &Standing| (u128::from(it.spent) << 32) / u128::from(it.limit.quantity.max(1));
        Ledger {
            spent: pages.accounts.get(&record.id).map(|it| it.own.total).unwrap_or_default(),
            standing: obstacle
                .and_then(|it| it.standing().cloned())
                .or(standings.max_by_key(share)),
        }
    }

    fn row(&self, session: &Session, view: &View, ledger: &Ledger) -> fleet::Session {
        let instance = self.instance(session, view).0;
        let mut needs = needs::of_session(&instance, view);
        let is_spending = !instance.state.is_idle() && instance.breach.is_none();
        needs.extend(
            ledger.standing.clone().filter(|_| is_spending).and_then(needs::if_running_low),
        );
        needs.sort_by_key(|need| need.cause);
        fleet::Session {
            rank: needs.first().map_or_else(|| rank(&instance), |need| need.cause as u8),
            needs,
            approvals: needs::open_approvals(view)
                .map(|it| super::approval::present(&instance.name, it))
                .collect(),
            summary: summary(&instance, view),
            unfinished: view.desk.queue.unfinished().count() as u64,
            spend: Row::new(instance.name.to_string(), &ledger.spent),
            budget: ledger.standing.as_ref().map(Budget::from),
            id: instance.id,
            name: instance.name,
            kind: instance.kind,
            state: instance.state,
            activity: instance.activity,
            isolation: instance.isolation,
            terminal: instance.terminal,
            forked_from: instance.forked_from,
        }
    }

    fn whole(&self, caller: Owner) -> Whole {
        let (today, pools) = (self.now().day(), self.pools_of(caller));
        let pages = self.books.lock();
        let all =
            pages.pool(caller, &Name::all()).map(|pool| pages.accounts[&pool.id].spent.clone());
        drop(pages);
        let all = all.unwrap_or_default();
        Whole {
            today: Row::new(today.to_string(), &all.within(Window::Day, today)),
            total: Row::new(Name::all().to_string(), &all.total),
            pools: self.list_of(pools.iter().copied()).budgets,
            attention: self.wider_concerns(caller, pools),
        }
    }
}

/// Of a session that needs nobody, so after every cause.
fn rank(instance: &Instance) -> u8 {
    match instance.state {
        StateName::Running if instance.activity == Some(Activity::Working) => 10,
        state if state.is_idle() => 13,
        state if state.is_suspended() => 12,
        _ => 11,
    }
}

fn summary(instance: &Instance, view: &View) -> String {
    let queue = &view.desk.queue;
    let at_work = queue.unfinished().find(|it| it.state != Progress::Queued).map(|it| &*it.text);
    let command = instance.activity.is_none().then(|| instance.command.join(" "));
    let is_unused = queue.instructions.is_empty() && view.desk.standing.talk.is_ready();
    let unused = is_unused.then_some("It waits for its first instruction.");
    let text =
        at_work.or(queue.last_answer()).or(command.as_deref()).or(unused).unwrap_or_default();
    brief(&format!("{text:.SUMMARY_CHARACTERS$}"))
}

impl FleetReader {
    pub async fn next(&mut self) -> Result<Update> {
        let (engine, owner) = (self.engine.clone(), self.filter.owner);
        let pulse = engine.pulses.of(owner);
        loop {
            self.pace.wait().await;
            let events = if self.whole.is_some() { self.events().await? } else { Vec::new() };
            let beat = pulse.notified();
            let began = Instant::now();
            let (sessions, removed) = self.changes();
            let whole = engine.whole(owner);
            self.pace.rest(Pace::USUAL.max(REST_FACTOR * began.elapsed()));
            let is_same = self.whole.replace(whole.clone()).is_some_and(|known| known == whole);
            if !(is_same && sessions.is_empty() && removed.is_empty() && events.is_empty()) {
                return Ok(Update { schema_version: Version, sessions, removed, whole, events });
            }
            let now = engine.now();
            tokio::select! {
                () = beat => {}
                () = engine.store.next_event(owner, self.mark) => {}
                () = sleep(now.day().end().since(now)) => {}
            }
        }
    }

    /// One page. The mark moves only once a page is empty, so the rest follows.
    async fn events(&mut self) -> Result<Vec<Event>> {
        let mark = self.engine.store.event_mark(self.filter.owner);
        if mark == self.mark {
            return Ok(Vec::new());
        }
        let page = self.engine.store.events(self.filter).await?;
        match page.last() {
            Some((last, _)) => self.filter.after = *last,
            None => self.mark = mark,
        }
        Ok(page.into_iter().map(super::events::present).collect())
    }

    /// The rows that differ from those sent, and the sessions that are gone.
    fn changes(&mut self) -> (Vec<fleet::Session>, Vec<Id>) {
        let sessions = self.engine.sessions_of(self.filter.owner);
        let mut gone =
            std::mem::replace(&mut self.sessions, HashMap::with_capacity(sessions.len()));
        let mut changed = Vec::new();
        for session in sessions {
            let (id, ledger) = (session.scope.session, self.engine.ledger(&session));
            let known = match gone.remove(&id) {
                Some(known)
                    if known.ledger == ledger && matches!(known.view.has_changed(), Ok(false)) =>
                {
                    known
                }
                stale => {
                    let view = session.view.subscribe();
                    let current = view.borrow().clone();
                    let row = self.engine.row(&session, &current, &ledger);
                    changed.extend(stale.is_none_or(|stale| stale.row != row).then(|| row.clone()));
                    Known { view, ledger, row }
                }
            };
            self.sessions.insert(id, known);
        }
        (changed, gone.into_keys().collect())
    }
}

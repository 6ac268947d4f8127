//! Makes vectors in the background, and clears up once memory has not been used for a while.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use tendle_api::memory::Meaning;
use tendle_core::{Error, Result};
use tendle_recall::Vector;

use crate::{Memory, Outcome, Role, State, rows::run};

const WORKERS: usize = 2;
const BATCH: usize = 16;
const LINGER: Duration = Duration::from_secs(600);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Work {
    workers: usize,
    used_at: Option<Instant>,
    /// By ticket.
    taken: HashSet<i64>,
    failed: HashMap<i64, Retry>,
    /// The model itself has failed, and nothing is tried until then.
    outage: Option<Retry>,
    pub problem: Option<Error>,
}

#[derive(Clone, Copy)]
struct Retry {
    at: Instant,
    pause: Duration,
}

impl Retry {
    fn after(last: Option<Self>) -> Self {
        let pause = last.map_or(FIRST_RETRY, |last| LAST_RETRY.min(2 * last.pause));
        Self { at: Instant::now() + pause, pause }
    }
}

impl Work {
    /// Returns whether there was one.
    pub fn end_outage(&mut self) -> bool {
        self.outage.take().is_some()
    }

    pub fn forget_failures(&mut self) {
        (self.failed, self.outage, self.problem) = Default::default();
    }
}

struct Job {
    ticket: i64,
    row: i64,
    text: String,
}

impl State {
    /// The next entries that nobody has taken and that are due. With `fresh`, only those that have never failed.
    fn jobs(&self, most: usize, fresh: bool) -> Outcome<Vec<Job>> {
        let query =
            "SELECT ticket, row, text FROM pending JOIN entries USING (row) ORDER BY ticket";
        let (mut statement, mut jobs, now) =
            (self.sql.prepare_cached(query)?, Vec::new(), Instant::now());
        let mut rows = statement.query([])?;
        while jobs.len() < most
            && let Some(row) = rows.next()?
        {
            let ticket = row.get(0)?;
            if !self.work.taken.contains(&ticket)
                && self.work.failed.get(&ticket).is_none_or(|retry| !fresh && retry.at <= now)
            {
                jobs.push(Job { ticket, row: row.get(1)?, text: row.get(2)? });
            }
        }
        Ok(jobs)
    }

    fn keep(&mut self, done: &[(&Job, Vector)]) -> Outcome<()> {
        // A vector that a power cut loses is made again.
        self.sql.pragma_update(None, "synchronous", "NORMAL")?;
        let mut put = || -> Outcome<Vec<_>> {
            let (transaction, mut kept) = (self.sql.transaction()?, Vec::new());
            for (job, vector) in done {
                if run(&transaction, "DELETE FROM pending WHERE ticket = ?", [job.ticket])? > 0 {
                    run(
                        &transaction,
                        "REPLACE INTO vectors VALUES (?, ?)",
                        (job.row, vector.to_bytes()),
                    )?;
                    kept.push((job.row, vector));
                }
            }
            Ok(transaction.commit().map(|()| kept)?)
        };
        let kept = put();
        self.sql.pragma_update(None, "synchronous", "FULL")?;
        for (row, vector) in kept? {
            self.shelves.values_mut().for_each(|shelf| shelf.set_vector(row, vector));
        }
        Ok(())
    }
}

impl Memory {
    pub(crate) fn rouse(self: &Arc<Self>, work: &mut Work) {
        work.used_at = Some(Instant::now());
        while work.workers < WORKERS {
            let memory = self.clone();
            if thread::Builder::new().name("embed".into()).spawn(move || memory.work()).is_err() {
                return;
            }
            work.workers += 1;
        }
    }

    fn work(&self) {
        self.host.give_way();
        while let Some(jobs) = self.take_jobs() {
            let results = self.embed_each(&jobs);
            let mut state = self.state.lock();
            jobs.iter().for_each(|job| _ = state.work.taken.remove(&job.ticket));
            let kept = results.and_then(|results| {
                let mut done = Vec::new();
                for (job, result) in jobs.iter().zip(results) {
                    let last = state.work.failed.remove(&job.ticket);
                    match result {
                        Ok(vector) => done.push((job, vector)),
                        Err(error) => {
                            (_, state.work.problem) = (
                                state.work.failed.insert(job.ticket, Retry::after(last)),
                                Some(error),
                            )
                        }
                    }
                }
                Ok(state.keep(&done)?)
            });
            let work = &mut state.work;
            work.outage = kept.as_ref().err().map(|_| Retry::after(work.outage));
            work.problem = kept.err().or(work.problem.take().filter(|_| !work.failed.is_empty()));
            self.changed.notify_all();
        }
    }

    /// An error if it is the model that fails, and not some of the texts.
    fn embed_each(&self, jobs: &[Job]) -> Result<Vec<Result<Vector>>> {
        let texts: Vec<_> = jobs.iter().map(|job| job.text.as_str()).collect();
        match self.embed(Role::Entry, &texts) {
            Ok(vectors) => Ok(vectors.iter().map(|vector| Ok(Vector::new(vector))).collect()),
            Err(_) => {
                self.embed(Role::Entry, &["a text that any model takes"])?;
                Ok(texts
                    .iter()
                    .map(|text| Ok(Vector::new(&self.embed(Role::Entry, &[text])?[0])))
                    .collect())
            }
        }
    }

    /// Waits for some. `None` when this worker is to end.
    fn take_jobs(&self) -> Option<Vec<Job>> {
        let mut state = self.state.lock();
        loop {
            let now = Instant::now();
            let can_work = state.work.outage.is_none_or(|it| it.at <= now)
                && state.model().is_ok_and(|model| self.identify(&model).is_ok());
            let jobs =
                can_work.then(|| state.jobs(BATCH, false).ok()).flatten().unwrap_or_default();
            let work = &mut state.work;
            if !jobs.is_empty() {
                work.taken.extend(jobs.iter().map(|job| job.ticket));
                return Some(jobs);
            }
            let retry = work
                .failed
                .values()
                .chain(&work.outage)
                .map(|it| it.at)
                .filter(|at| *at > now)
                .min();
            // What still fails by then is tried again at the next use.
            let Some(end) = work.used_at.map(|at| at + LINGER).filter(|end| *end > now) else {
                break;
            };
            let until = retry.map_or(end, |retry| retry.min(end));
            self.changed.wait_until(&mut state, until);
        }
        state.work.workers -= 1;
        if state.work.workers == 0 {
            state.shelves = HashMap::new();
            drop(state);
            *self.loaded.lock() = None;
        }
        None
    }

    /// Waits until nothing is left that could be embedded now.
    pub fn embedded(self: &Arc<Self>, patience: Duration) -> Result<Meaning> {
        let (mut state, deadline) = (self.lock(), Instant::now() + patience);
        // The model may just have been downloaded.
        self.changed.notify_all();
        while self.identify(&state.model()?).is_ok() && state.work.outage.is_none() {
            let is_done = state.work.taken.is_empty() && state.jobs(1, true)?.is_empty();
            if is_done || self.changed.wait_until(&mut state, deadline).timed_out() {
                break;
            }
        }
        drop(state);
        self.meaning()
    }
}

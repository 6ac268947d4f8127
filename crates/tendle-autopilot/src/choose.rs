//! Picks the one job of the next turn. Our code does that, and no model.

use tendle_core::Result;
use tendle_forge::{Forge, Issue};

use crate::{
    book::Book,
    memory::CUE_BYTES,
    pilot::Pilot,
    prompt::brief,
    records::{Attempts, Change, Epic, Job, JobKind, Mode, Orders, Stage, Standing, Task, Turn},
    situation::Situation,
    text::{hash, line},
};

/// With so many changes unmerged, only tasks add another.
const MAX_OPEN_CHANGES: usize = 10;
const MAX_NOTES: usize = 20;
const SECURITY_LABELS: [&str; 2] = ["security", "vulnerability"];

/// Takes the first job that it is offered, but lets one that has just failed wait for another.
struct Chooser<'a> {
    book: &'a Book,
    just_failed: Option<String>,
    chosen: Option<Job>,
    spare: Option<Job>,
    notes: Vec<String>,
}

impl Chooser<'_> {
    fn is_open(&self) -> bool {
        self.chosen.is_none()
    }

    fn offer(&mut self, job: Job) -> Result<()> {
        let attempts: Attempts = self.book.get(Attempts::id_of(&job))?.unwrap_or_default();
        if attempts.is_set_aside() {
            self.notes.push(format!("set aside: {}: {}", job.title, attempts.last_reason));
        } else if self.is_open() && !attempts.is_done {
            let has_just_failed = self.just_failed.as_ref() == Some(&job.key);
            *(if has_just_failed { &mut self.spare } else { &mut self.chosen }) = Some(job);
        }
        Ok(())
    }
}

impl Pilot<'_> {
    /// `revisions` are what its own pull requests need.
    pub fn choose(
        &self,
        situation: &Situation,
        mut revisions: Vec<Job>,
        orders: &Orders,
    ) -> Result<Option<Job>> {
        if orders.dream {
            let dream = self.dream_job(situation, true)?;
            if dream.is_some() || orders.mode == Mode::Dream {
                return Ok(dream);
            }
            self.host.say("there is nothing to dream of");
            self.book.update(|orders: &mut Orders| orders.dream = false)?;
        }
        let last = self.book.last::<Turn>(1)?.pop();
        let just_failed =
            last.filter(|it| it.outcome.is_some_and(|it| it.is_failure())).map(|it| it.job.key);
        let mut chooser =
            Chooser { book: &self.book, just_failed, chosen: None, spare: None, notes: Vec::new() };
        self.book
            .open_ones::<Task>()?
            .iter()
            .map(task_job)
            .try_for_each(|job| chooser.offer(job))?;
        revisions.sort_by_key(|job| job.kind);
        revisions.into_iter().try_for_each(|job| chooser.offer(job))?;
        if chooser.is_open() {
            self.dream_job(situation, false)?.into_iter().try_for_each(|job| chooser.offer(job))?;
        }
        if chooser.is_open() {
            self.offer_new_work(situation, &mut chooser)?;
        }
        chooser.notes.truncate(MAX_NOTES);
        chooser.notes.extend(situation.is_held_back.then(|| {
            format!(
                "the policy on {} is stricter than the checkout's, and counts too",
                situation.policy.branches.target
            )
        }));
        self.book.update(|standing: &mut Standing| standing.notes = chooser.notes)?;
        Ok(chooser.chosen.or(chooser.spare))
    }

    fn offer_new_work(&self, situation: &Situation, chooser: &mut Chooser) -> Result<()> {
        let (policy, forge) = (&situation.policy, situation.forge.as_deref());
        let (changes, epics) = (self.book.open_ones::<Change>()?, self.book.open_ones::<Epic>()?);
        if changes.iter().filter(|it| it.stage <= Stage::Open).count() >= MAX_OPEN_CHANGES {
            chooser.notes.push(format!(
                "{MAX_OPEN_CHANGES} changes are unmerged, so it takes only tasks and feedback"
            ));
            return Ok(());
        }
        let issues =
            forge.map(|forge| forge.issues(&policy.forge.label)).transpose()?.unwrap_or_default();
        for epic in
            epics.iter().filter(|epic| changes.iter().all(|it| it.epic != Some(epic.number)))
        {
            let is_wanted =
                epic.issue.is_none_or(|number| issues.iter().any(|it| it.number == number));
            let is_allowed = policy.permissions.create_epics
                && (policy.permissions.strategic_work || !epic.is_proposal);
            match (is_wanted, is_allowed) {
                (true, true) => chooser.offer(step_job(epic))?,
                (false, _) => chooser.notes.push(format!(
                    "the epic '{}' waits: its issue is closed or unlabelled",
                    epic.title
                )),
                _ => chooser.notes.push(format!(
                    "the epic '{}' waits: the policy does not allow it now",
                    epic.title
                )),
            }
        }
        if let Some(forge) = forge {
            let in_hand: Vec<_> =
                changes.iter().map(|it| it.issue).chain(epics.iter().map(|it| it.issue)).collect();
            for issue in issues.iter().filter(|it| !in_hand.contains(&Some(it.number))) {
                if chooser.is_open() {
                    offer_issue(situation, forge, issue, chooser)?;
                }
            }
            // A fix is nearly always a new version of a dependency.
            if chooser.is_open()
                && policy.permissions.security_fixes
                && policy.permissions.modify_dependencies
            {
                for alert in forge.alerts()? {
                    let (key, title) = (format!("alert {}", alert.number), line(&alert.title, 100));
                    chooser.offer(Job {
                        kind: JobKind::Alert,
                        key,
                        title,
                        brief: brief::alert(&alert),
                        ..Job::default()
                    })?;
                }
            }
        }
        let has_proposed =
            changes.iter().any(|it| it.is_proposal) || epics.iter().any(|it| it.is_proposal);
        if policy.permissions.strategic_work && !has_proposed && chooser.spare.is_none() {
            // Once for each state of the target, so that an idle night costs nothing.
            let (key, title) =
                (format!("proposal {}", situation.target), "a proposal of its own".into());
            let brief = brief::proposal(&changes);
            chooser.offer(Job { kind: JobKind::Proposal, key, title, brief, ..Job::default() })?;
        }
        Ok(())
    }
}

fn task_job(task: &Task) -> Job {
    Job {
        kind: JobKind::Task,
        key: format!("task {}", task.number),
        title: line(task.text.trim().lines().next().unwrap_or_default(), 100),
        brief: brief::task(task),
        cue: line(task.text.trim().split_once('\n').unwrap_or_default().1, CUE_BYTES),
        task: Some(task.number),
        is_mend: task.evidence.is_some(),
        ..Job::default()
    }
}

fn step_job(epic: &Epic) -> Job {
    Job {
        kind: JobKind::Step,
        key: format!("step {} {}", epic.number, epic.done),
        title: epic.steps.get(epic.done).map_or(String::new(), |step| line(&step.title, 100)),
        brief: brief::step(epic),
        cue: epic.title.clone(),
        issue: epic.issue,
        epic: Some(epic.number),
        ..Job::default()
    }
}

fn offer_issue(
    situation: &Situation,
    forge: &Forge,
    issue: &Issue,
    chooser: &mut Chooser,
) -> Result<()> {
    let number = issue.number;
    let is_security = |label: &String| SECURITY_LABELS.contains(&label.to_lowercase().as_str());
    if !situation.trusts(forge, &issue.author)? {
        let note = format!(
            "#{number} is by {}, who is not trusted; `tendle autopilot task` takes your own words",
            issue.author.login
        );
        chooser.notes.push(note);
        return Ok(());
    } else if !situation.policy.permissions.security_fixes && issue.labels.iter().any(is_security) {
        chooser
            .notes
            .push(format!("#{number} is about security, and permissions.security_fixes is off"));
        return Ok(());
    }
    let comments = if issue.comments > 0 { forge.comments(number)? } else { Vec::new() };
    let (mut requests, mut others) = (Vec::new(), Vec::new());
    for comment in &comments {
        let steers = !comment.is_ours && situation.trusts(forge, &comment.author)?;
        if steers { &mut requests } else { &mut others }.push(comment);
    }
    let state = hash(&[&issue.title, &issue.body, requests.last().map_or("", |it| &it.id)]);
    chooser.offer(Job {
        kind: JobKind::Issue,
        key: format!("issue {number} {state}"),
        title: line(&issue.title, 100),
        brief: brief::issue(issue, &requests, &others),
        cue: line(&issue.body, CUE_BYTES),
        issue: Some(number),
        ..Job::default()
    })
}

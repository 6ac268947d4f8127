//! Why a session needs a person, and the next command.

use std::sync::Arc;

use tendle_api::{
    fleet::{Cause, Need},
    session::Instance,
};
use tendle_core::{
    account::WARNING_PERCENT,
    agent::{Approval, ToolKind},
    budget::{Amount, Breach, Standing},
    lifecycle::State,
};

use crate::session::View;

fn need(cause: Cause, message: String, hint: String) -> Need {
    Need { cause, message, hint }
}

pub fn of_session(instance: &Instance, view: &View) -> Vec<Need> {
    let (name, usage) = (&instance.name, &instance.usage);
    let mut found: Vec<_> = of_state(instance, view).into_iter().collect();
    found.extend(view.desk.queue.hold.iter().map(|hold| {
        let message = format!("its queue is held: {}", hold.cause);
        need(Cause::Held, message, format!("run `tendle queue show {name}`"))
    }));
    if instance.state.is_idle() || instance.state.is_suspended() {
        let verb = if instance.state.is_idle() { "start" } else { "resume" };
        let waiting = view.desk.queue.next().filter(|_| found.is_empty());
        found.extend(waiting.map(|next| {
            let message = format!("{}, with instruction {} waiting", instance.state, next.number);
            need(Cause::Waiting, message, format!("run `tendle {verb} {name}`"))
        }));
    }
    found.extend(open_approvals(view).map(|it| {
        let hint = format!("see `tendle approvals {name}`, then `tendle approve {}`", it.id);
        need(Cause::Approval, format!("it {}", it.tool.request()), hint)
    }));
    if !instance.state.is_idle() {
        found.extend(view.save_failure.iter().map(|error| {
            let message = format!("its last save failed: {}", error.message);
            need(Cause::Warning, message, error.hint.clone())
        }));
        let refusal = view.refusal.iter().filter(|(_, calls)| *calls == usage.calls);
        found.extend(refusal.map(|(error, _)| {
            let message = format!("its last model call failed: {}", error.message);
            need(Cause::Warning, message, error.hint.clone())
        }));
        found.extend((usage.malformed_lines > 0).then(|| {
            let lines = usage.malformed_lines;
            let message =
                format!("{lines} of its usage lines are malformed, and count for nothing");
            let hint = format!("find them with `tendle logs {name} | grep KTESIO_USAGE`");
            need(Cause::Warning, message, hint)
        }));
    }
    found
}

/// A gate outlasts its program.
pub fn open_approvals(view: &View) -> impl Iterator<Item = &Arc<Approval>> {
    let is_idle = view.record.state.name().is_idle();
    view.desk.approvals.iter().filter(move |it| !is_idle || it.tool.kind == ToolKind::Gate)
}

pub fn if_running_low(standing: Standing) -> Option<Need> {
    standing.has_reached(WARNING_PERCENT).then(|| {
        let message = standing.to_string();
        need(
            Cause::Warning,
            message,
            Breach::Limit { standing, needs: Amount::default() }.error(None).hint,
        )
    })
}

fn of_state(instance: &Instance, view: &View) -> Option<Need> {
    let name = &instance.name;
    let logs = format!("see `tendle logs {name} --tail 20`");
    Some(match (&view.record.state, &instance.breach) {
        (_, Some(breach)) => need(
            Cause::Budget,
            format!("{}: {}", instance.state, breach.message),
            breach.hint.clone(),
        ),
        (State::Failed { cause, .. }, _)
            if instance.labels.get("autopilot").is_some_and(|it| it == name.as_str()) =>
        {
            let hint = "in its repository, see `tendle autopilot status`, then run `tendle autopilot start`";
            need(Cause::Failed, format!("the autopilot has stopped: {cause}"), hint.into())
        }
        (State::Failed { cause, .. }, _) => {
            let ways = match view.checkpoints.last() {
                Some(last) => {
                    format!("`tendle restore {name} {}` or `tendle start {name}`", last.number)
                }
                None => format!("`tendle start {name}` or `tendle remove {name}`"),
            };
            need(Cause::Failed, format!("failed: {cause}"), format!("{logs}, then run {ways}"))
        }
        (State::Restarting { cause, at }, _) => {
            let message = format!("{cause}; restart {} is due at {at}", instance.restart_count);
            need(Cause::Warning, message, logs)
        }
        (State::Paused { .. } | State::Parked { .. } | State::Stopped { .. }, _)
            if let Some(how) = &view.record.overruled =>
        {
            let verb = if instance.state.is_idle() { "start" } else { "resume" };
            let hint = format!("run `tendle {verb} {name}`, or `tendle remove {name}`");
            need(Cause::Waiting, format!("{}: {how}", instance.state), hint)
        }
        (State::Paused { at, .. }, _) => need(
            Cause::Waiting,
            format!("paused since {at}"),
            format!("run `tendle resume {name}`"),
        ),
        _ => return None,
    })
}

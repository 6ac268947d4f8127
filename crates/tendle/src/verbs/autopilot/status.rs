use tendle_autopilot::{
    counted, local_time,
    records::Outcome,
    status::{State, Status, TurnView},
};
use tendle_core::Money;

use crate::output::{brief, cost, table};

fn turn(turn: &TurnView) -> String {
    let spent = cost(Some(turn.spend.dollars), turn.spend.unpriced_calls);
    let outcome = turn.outcome.map_or("under way", Outcome::as_str);
    format!("{} ({}): {}; {outcome}, {spent}", turn.number, turn.kind, brief(&turn.title))
}

pub fn describe(status: &Status) -> String {
    let mut rows = Vec::new();
    let mut row = |name: &str, text: String| rows.push(vec![name.to_owned(), text]);
    let of = |cap: Option<String>| cap.map(|cap| format!(" of {cap}")).unwrap_or_default();
    let activity = status.activity.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
    let until =
        status.next_turn_at.map(|at| format!(" until {}", local_time(at))).unwrap_or_default();
    row("repository", status.checkout.display().to_string());
    row("state", format!("{}{activity}{until}", status.state));
    status.turn.iter().for_each(|it| row("turn", turn(it)));
    if let Some(last) = &status.last_turn {
        row("last turn", turn(last));
        if last.outcome != Some(Outcome::Shipped) {
            let said = if last.answer.is_empty() { &last.reason } else { &last.answer };
            said.lines().for_each(|line| row("", line.into()));
        }
        if last.commit.is_some() && last.outcome != Some(Outcome::Shipped) {
            row(
                "",
                format!(
                    "its work: git fetch '{}' refs/turns/{}",
                    status.commits.display(),
                    last.number
                ),
            );
        }
    }
    let (today, dollars) = (&status.today, |micros| Money::from_micros(micros).to_string());
    let turns = counted(today.turns, "turn") + &of(today.max_turns.map(|it| it.to_string()));
    row(
        "today",
        format!("{turns}, {}{}", dollars(today.dollars), of(today.max_dollars.map(dollars))),
    );
    let memory = &status.memory;
    row(
        "memory",
        format!("{} short-term, {} long-term, {} staged", memory.stm, memory.ltm, memory.staged),
    );
    status.tasks.iter().for_each(|it| row(&format!("task {}", it.number), brief(&it.text)));
    for epic in &status.epics {
        row(
            "epic",
            format!("{}; {} of {} steps done", brief(&epic.title), epic.done, epic.steps.len()),
        );
    }
    for change in &status.changes {
        row(
            change.stage.as_str(),
            format!("{}: {}", change.url.as_ref().unwrap_or(&change.branch), brief(&change.title)),
        );
        let note = change.problem.as_ref().map_or(change.note.clone(), ToString::to_string);
        if Some(&note) != change.url.as_ref() {
            row("", note);
        }
    }
    status.notes.iter().for_each(|note| row("note", note.clone()));
    match &status.problem {
        Some(problem) => {
            row("problem", problem.message.clone());
            row("next", problem.hint.clone());
        }
        None if status.state == State::Stopped => {
            row("next", "run `tendle autopilot start`".into())
        }
        None => {}
    }
    table(rows)
}

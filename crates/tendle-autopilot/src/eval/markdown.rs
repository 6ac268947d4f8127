//! An evaluation for people.

use tendle_core::Money;
use tendle_forge::inert;

use super::Evaluation;
use crate::text::{counted, line};

fn table<const N: usize>(
    heading: &str,
    columns: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let cell = |text: String| inert(&line(&text, 400)).replace('|', "\\|");
    let rows: String = rows.map(|row| format!("| {} |\n", row.map(cell).join(" | "))).collect();
    match rows.is_empty() {
        true => format!("\n## {heading}\n\nNone.\n"),
        false => {
            format!("\n## {heading}\n\n| {} |\n|{}\n{rows}", columns.join(" | "), "---|".repeat(N))
        }
    }
}

fn dollars(micros: u64) -> String {
    let step = if micros >= 1_000_000 { 10_000 } else { 100 };
    Money::from_micros(micros.div_ceil(step) * step).to_string()
}

fn numbers(turns: &[u64]) -> String {
    turns.iter().map(u64::to_string).collect::<Vec<_>>().join(", ")
}

impl Evaluation {
    pub fn markdown(&self) -> String {
        let each = |amount: Option<u64>, what| {
            amount.map(|it| format!(", {} {what}", dollars(it))).unwrap_or_default()
        };
        let unpriced = (self.unpriced_calls > 0)
            .then(|| format!(" That leaves out {} calls without a price.", self.unpriced_calls));
        let (recall, pulls) = (&self.recall, self.pull_requests.iter());
        [
            format!(
                "# The autopilot's last {}, as of {:.0}\n\nWith {} ended, the cost is an estimated {}{}{}.{}\n",
                counted(self.window_days.into(), "day"),
                self.at,
                counted(self.turns.len() as u64, "turn"),
                dollars(self.dollars),
                each(self.dollars_per_turn, "a turn"),
                each(self.dollars_per_pull_request, "a pull request"),
                unpriced.unwrap_or_default(),
            ),
            table("Days", ["Day", "Turns", "Cost"], self.days.iter().map(|(date, it)| [date.to_string(), it.turns.to_string(), dollars(it.dollars)])),
            table("Outcomes", ["Outcome", "Turns"], self.outcomes.iter().map(|(it, count)| [it.to_string(), count.to_string()])),
            table("Pull requests", ["Branch", "Title", "Stage", "Turns", "Cost"], pulls.map(|it| [it.branch.clone(), it.title.clone(), it.stage.to_string(), numbers(&it.turns), dollars(it.dollars)])),
            table("The most expensive turns", ["Turn", "Job", "Cost", "Why"], self.expensive.iter().map(|it| [it.turn.to_string(), it.title.clone(), dollars(it.dollars), it.why.join("; ")])),
            table("Policy refusals", ["Rule", "Turns"], self.refusals.iter().map(|(rule, turns)| [rule.clone(), numbers(turns)])),
            format!("\n## Recall\n\nIn {}, {} of {} entries are recalled again.\n", counted(recall.cases as u64, "saved case"), recall.found, recall.expected),
            table("Entries that are no longer recalled", ["Turn", "Cue", "Entries"], recall.misses.iter().map(|it| [it.turn.to_string(), line(&it.cue, 80), it.entries.join(", ")])),
        ]
        .concat()
    }
}

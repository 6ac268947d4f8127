//! An evaluation for people.

use tendle_core::Money;
use tendle_forge::inert;

use super::Evaluation;
use crate::text::line;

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
    Money::from_micros(micros).to_string()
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
                "# The autopilot's last {} days, as of {:.0}\n\n{} turns cost an estimated {}{}{}.{}\n",
                self.window_days,
                self.at,
                self.turns.len(),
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
            format!("\n## Recall\n\nIn {} saved cases, {} of {} entries are recalled again.\n", recall.cases, recall.found, recall.expected),
            table("Entries that are no longer recalled", ["Turn", "Cue", "Entries"], recall.misses.iter().map(|it| [it.turn.to_string(), line(&it.cue, 80), it.entries.join(", ")])),
        ]
        .concat()
    }
}

use serde_json::json;
use tendle_autopilot::{
    Autopilot, Launch, Stats, counted, local_time,
    records::{Draft, Dream, JobKind, Mode, Outcome},
};
use tendle_core::{Code, Error, Money, Result, memory::Review};

use super::{host::Machine, start};
use crate::{
    home::Home,
    output::{Printer, literal},
};

#[derive(clap::Subcommand)]
pub enum Verb {
    /// Dream now, or as the next turn if the loop is running
    Run,
    /// Count dreams and drafts, and list those that are staged
    Stats,
    /// Show what a dream was given, what it drafted, and what became of that
    Replay { id: String },
    /// Let a draft, or all of a dream's, into memory
    Accept { id: String },
    /// Drop a draft, or all of a dream's
    Reject { id: String },
}

fn drafts(drafts: &[Draft]) -> String {
    let line = |it: &Draft| {
        let by =
            it.decided_by.as_ref().map_or("staged".into(), |by| format!("{} by {by}", it.state));
        format!("{}  {by}  {}\n", it.id, literal(&it.subject.to_string()))
    };
    let is_open = drafts.iter().any(|it| it.state == Review::Proposed);
    let hint = if is_open {
        "\nDecide with `tendle autopilot dream accept ID` or `reject ID`.\n"
    } else {
        ""
    };
    drafts.iter().map(line).collect::<String>() + hint
}

fn replay(dream: &Dream, out: Printer) -> Result<()> {
    out.print(&json!({"schema_version": 1, "dream": dream}), |_| {
        let mut text = format!("Turn {}, at {}\n", dream.number, local_time(dream.at));
        for (number, group) in (1..).zip(&dream.groups) {
            text += &format!("\nGroup {number}\n");
            text.extend(group.iter().map(|it| format!("  {}  {}\n", it.id, literal(&it.text))));
        }
        text + "\n"
            + &if dream.drafts.is_empty() {
                "It drafted nothing.\n".into()
            } else {
                drafts(&dream.drafts)
            }
    })
}

fn describe(stats: &Stats) -> String {
    let last =
        stats.last_at.map(|at| format!(", the last at {}", local_time(at))).unwrap_or_default();
    let counts: Vec<_> =
        stats.drafts.iter().map(|(state, count)| format!("{count} {state}")).collect();
    format!(
        "{}{last}\nspent, with those that failed: {}\nunresolved short-term entries: {}\ndrafts: {}\n{}",
        counted(stats.dreams as u64, "dream"),
        Money::from_micros(stats.dollars),
        stats.unresolved,
        counts.join(", "),
        drafts(&stats.staged)
    )
}

pub fn execute(verb: Verb, autopilot: &Autopilot, home: &Home, out: Printer) -> Result<()> {
    let review = |id: &str, accepts| {
        let decided = autopilot.decide(id, accepts)?;
        out.print(&decided, |decided| drafts(&decided.drafts))
    };
    match verb {
        Verb::Run => run(autopilot, home, out),
        Verb::Stats => out.print(&autopilot.dream_stats()?, describe),
        Verb::Replay { id } => replay(&autopilot.dream(&id)?, out),
        Verb::Accept { id } => review(&id, true),
        Verb::Reject { id } => review(&id, false),
    }
}

fn run(autopilot: &Autopilot, home: &Home, out: Printer) -> Result<()> {
    let without = |queued: bool, text: &str| {
        out.print(&json!({"schema_version": 1, "dream": null, "queued": queued}), |_| {
            format!("{text}\n")
        })
    };
    if autopilot.running()?.is_some() {
        return autopilot.ask_for_dream().and_then(|()| without(true, "its next turn is a dream"));
    }
    let (before, orders) = (autopilot.status()?, autopilot.orders()?);
    if let Some(turn) = before.turn.filter(|turn| turn.kind != JobKind::Dream) {
        let message = format!("turn {} is unfinished", turn.number);
        return Err(Error::new(
            Code::WrongState,
            message,
            "run `tendle autopilot start --once` first",
        ));
    }
    let command = start::command(autopilot)?;
    let launch = Launch {
        checkout: orders.checkout,
        mode: Mode::Dream,
        pace: orders.pace,
        keys: orders.keys,
        fresh: false,
        command,
    };
    let last = start::start(autopilot, &Machine::new(home, false, out), launch, out)?.last_turn;
    match last.filter(|turn| Some(turn.number) != before.last_turn.map(|it| it.number)) {
        Some(turn) if turn.outcome == Some(Outcome::Dreamt) => {
            replay(&autopilot.dream(&turn.number.to_string())?, out)
        }
        Some(turn) => Err(Error::new(
            Code::InstructionFailed,
            format!("the dream failed: {}", turn.reason),
            "see `tendle autopilot watch`",
        )),
        None => without(
            false,
            "There is nothing to dream of: no new short-term entries are related, or dream_tools.enabled is off.",
        ),
    }
}

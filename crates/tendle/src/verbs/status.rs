use tendle_api::status::Agent;
use tendle_core::{Result, shown::counted};

use super::list::condition;

use crate::{
    output::{Printer, brief, cost, headed, safe},
    remote::Remote,
};

pub async fn execute(remote: &Remote, out: Printer) -> Result<()> {
    let status = remote.persist(async |client| client.status().await).await?;
    out.print(&status, |status| {
        let counts: Vec<_> =
            status.states.iter().map(|(state, count)| format!("{count} {state}")).collect();
        let mut text = if counts.is_empty() {
            "No sessions.\n".into()
        } else {
            format!("Sessions: {}.\n", counts.join(", "))
        };
        if !status.agents.is_empty() {
            text += &format!(
                "\n{}",
                headed(
                    ["AGENT", "STATE", "TO DO", "DIFF", "COST", "LAST ANSWER"],
                    status.agents.iter().map(row)
                )
            );
        }
        for concern in &status.attention {
            text += &format!(
                "\n{}: {}\n  next: {}\n",
                concern.name,
                safe(&concern.message),
                safe(&concern.hint)
            );
        }
        text + if status.attention.is_empty() { "Nothing needs attention.\n" } else { "" }
    })
}

fn row(agent: &Agent) -> [String; 6] {
    let diff = agent
        .diff
        .filter(|it| it.files > 0)
        .map(|it| format!("{}, +{} -{}", counted(it.files, "file"), it.added, it.removed));
    [
        agent.name.to_string(),
        condition(agent.state, Some(agent.activity)),
        agent.unfinished.to_string(),
        diff.unwrap_or("-".into()),
        cost(agent.usage.cumulative_dollars, agent.usage.unpriced_calls),
        agent.answer.as_deref().map_or("-".into(), brief),
    ]
}

use tendle_api::session::Instance;
use tendle_core::{Result, agent::Activity, lifecycle::StateName};

use super::{batch::Labels, show::limits};
use crate::{
    output::{Printer, cost, headed, safe},
    remote::Remote,
};

pub async fn execute(labels: Labels, remote: &Remote, out: Printer) -> Result<()> {
    let list = remote.persist(async |client| client.list(&labels.query()).await).await?;
    out.print(&list, |list| {
        if list.instances.is_empty() {
            return "No sessions. Start one with `tendle run -- COMMAND`.\n".into();
        }
        let table = headed(
            ["NAME", "STATE", "RESTARTS", "TOKENS", "COST", "BUDGET"],
            list.instances.iter().map(row),
        );
        let paused = list.instances.iter().filter(|each| !each.state.is_idle());
        let needs = paused.filter_map(|each| {
            Some(format!("\n{}: {}\n", each.name, safe(&each.breach.as_ref()?.to_string())))
        });
        table + &needs.collect::<String>()
    })
}

pub fn condition(state: StateName, activity: Option<Activity>) -> String {
    let activity = activity.filter(|it| {
        state == StateName::Running
            || matches!(it, Activity::WaitingApproval | Activity::RecoveryRequired)
    });
    activity.map_or(state.to_string(), |activity| format!("{state}, {activity}"))
}

fn row(instance: &Instance) -> [String; 6] {
    let usage = &instance.usage;
    let pools = instance.pools.iter().map(|pool| format!("pool {pool}"));
    let budget: Vec<_> =
        limits(instance).map(|standing| standing.limit.to_string()).chain(pools).collect();
    [
        instance.name.to_string(),
        condition(instance.state, instance.activity),
        instance.restart_count.to_string(),
        (usage.cumulative_input_tokens + usage.cumulative_output_tokens).to_string(),
        cost(usage.cumulative_dollars, usage.unpriced_calls),
        if budget.is_empty() { "-".into() } else { budget.join(", ") },
    ]
}

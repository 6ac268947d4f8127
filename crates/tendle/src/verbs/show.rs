use tendle_api::{
    budget::from_wire,
    session::{Budget, Instance, Target},
};
use tendle_core::{
    Result,
    budget::{Limit, Standing, Unit, Window},
};

use super::usage;
use crate::{
    cli,
    output::{Printer, table},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = cli::session)]
    pub name: Target,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let show = remote.persist(async |client| client.show(&args.name).await).await?;
    out.print(&show, |show| describe(&show.instance))
}

/// The session's own limits.
pub fn limits(instance: &Instance) -> impl Iterator<Item = Standing> {
    let kinds = Unit::ALL.iter().flat_map(|unit| Window::ALL.iter().map(|window| (*unit, *window)));
    kinds.filter_map(|(unit, window)| {
        let figures =
            Budget::keys(unit, window).map(|key| instance.budget.as_ref()?.limits.get(&key));
        let [quantity, left] = [figures[0]?, figures[1]?].map(|figure| from_wire(unit, *figure));
        let limit = Limit { unit, window, quantity };
        Some(Standing {
            is_credit: false,
            holder: instance.name.clone(),
            is_pool: false,
            limit,
            spent: quantity - left,
        })
    })
}

fn describe(instance: &Instance) -> String {
    let quoted = |word: &String| {
        let is_plain = !word.is_empty()
            && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,@+%".contains(c));
        if is_plain { word.clone() } else { format!("'{}'", word.replace('\'', "'\\''")) }
    };
    let mut rows = vec![("name", instance.name.to_string()), ("state", instance.state.to_string())];
    rows.extend(instance.activity.map(|activity| ("activity", activity.to_string())));
    rows.extend(instance.failed_cause.clone().map(|cause| ("cause", cause)));
    rows.extend(
        instance
            .breach
            .iter()
            .flat_map(|breach| [("cause", breach.message.clone()), ("next", breach.hint.clone())]),
    );
    rows.extend(instance.exit_code.map(|code| ("exit code", code.to_string())));
    rows.extend(instance.pid.map(|pid| ("pid", pid.to_string())));
    rows.extend([
        ("command", instance.command.iter().map(quoted).collect::<Vec<_>>().join(" ")),
        ("directory", instance.directory.clone()),
        ("kind", instance.kind.clone()),
        instance
            .workspace
            .clone()
            .map_or(("home", instance.agent_home.clone()), |path| ("workspace", path)),
        (
            "restarts",
            format!("{}, with the policy {}", instance.restart_count, instance.restart_policy),
        ),
        ("isolation", instance.isolation.to_string()),
        ("created", instance.created_at.clone()),
    ]);
    rows.extend(instance.forked_from.as_ref().map(|parent| ("forked from", parent.to_string())));
    rows.extend(instance.labels.iter().map(|(name, value)| ("label", format!("{name}={value}"))));
    rows.extend(instance.memory.map(|kind| ("memory", kind.to_string())));
    rows.extend(
        instance.keys.iter().map(|(provider, key)| ("key", format!("{key} for {provider}"))),
    );
    rows.extend(limits(instance).map(|each| {
        ("budget", format!("{}, {} left", each.limit, each.limit.unit.show(each.left())))
    }));
    rows.extend(
        instance.budget.as_ref().map(|budget| ("on breach", budget.breach_action.to_string())),
    );
    rows.extend(instance.pools.iter().map(|pool| ("pool", pool.to_string())));
    rows.extend(usage::facts(&instance.usage));
    table(rows.into_iter().map(|(label, value)| vec![label.into(), value]))
}

//! Verbs that act on several sessions. One that fails does not hold up the others.

use std::cell::RefCell;

use serde_json::json;
use tendle_api::{
    Client,
    session::{Filter, Instance, Show, Target},
};
use tendle_core::{
    Code, Error, Result,
    lifecycle::{Isolation, StateName},
};

use super::list::condition;
use crate::{
    cli,
    output::{Printer, notice},
    remote::Remote,
};

/// How many sessions are dealt with at a time.
const CONNECTIONS: usize = 8;
pub const NONE: &str = "no session to which this applies\n";

#[derive(clap::Args)]
pub struct Labels {
    /// Only sessions with this label, which `--label` or the config key label.NAME gives
    #[arg(long = "label", short, value_name = "NAME[=VALUE]")]
    labels: Vec<String>,
}

impl Labels {
    pub fn query(&self) -> Filter {
        Filter { labels: self.labels.join(",") }
    }
}

#[derive(clap::Args)]
pub struct Selection {
    #[arg(value_name = "NAME", value_parser = cli::session, required_unless_present_any = ["all", "labels"], conflicts_with_all = ["all", "labels"])]
    names: Vec<Target>,
    /// Every session to which this applies
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    labels: Labels,
}

impl Selection {
    /// Sessions that are named are taken in any state, so that the verb can say what is wrong.
    pub async fn targets(
        &self,
        remote: &Remote,
        applies: impl Fn(StateName) -> bool,
    ) -> Result<Vec<Target>> {
        self.matching(remote, |each| applies(each.state)).await
    }

    pub async fn sandboxes(
        &self,
        remote: &Remote,
        applies: impl Fn(StateName) -> bool,
    ) -> Result<Vec<Target>> {
        self.matching(remote, |each| each.isolation == Isolation::Sandbox && applies(each.state))
            .await
    }

    pub async fn agents(&self, remote: &Remote) -> Result<Vec<Target>> {
        self.matching(remote, |each| each.activity.is_some()).await
    }

    pub fn is_one_name(&self) -> bool {
        self.names.len() == 1
    }

    async fn matching(
        &self,
        remote: &Remote,
        applies: impl Fn(&Instance) -> bool,
    ) -> Result<Vec<Target>> {
        if !self.names.is_empty() {
            return Ok(self.names.clone());
        }
        let instances =
            remote.persist(async |client| client.list(&self.labels.query()).await).await?.instances;
        if instances.is_empty() && !self.labels.labels.is_empty() {
            let message = format!("no session has the label {}", self.labels.labels.join(" and "));
            return Err(Error::new(
                Code::NotFound,
                message,
                "see a session's labels with `tendle show NAME`",
            ));
        }
        Ok(instances.into_iter().filter(applies).map(|each| Target::Name(each.name)).collect())
    }
}

pub struct Batch<T> {
    pub done: Vec<T>,
    errors: Vec<Error>,
}

impl<T> Batch<T> {
    /// Does `action` once for each item, and keeps their order.
    pub async fn of<Item>(
        items: &[Item],
        remote: &Remote,
        action: impl AsyncFn(&mut Client, &Item) -> Result<T>,
    ) -> Result<Self> {
        let (queue, outcomes) = (RefCell::new(items.iter().enumerate()), RefCell::new(Vec::new()));
        let next = || queue.borrow_mut().next();
        let work = async || {
            let mut client = remote.live().await?;
            while let Some((index, item)) = next() {
                let outcome = action(&mut client, item).await;
                if outcome.as_ref().is_err_and(|error| error.code == Code::Unreachable) {
                    client = remote.live().await?;
                }
                outcomes.borrow_mut().push((index, outcome));
            }
            Ok::<_, Error>(())
        };
        futures_util::future::try_join_all((0..items.len().min(CONNECTIONS)).map(|_| work()))
            .await?;
        let mut outcomes = outcomes.into_inner();
        outcomes.sort_by_key(|(index, _)| *index);
        let mut batch = Self { done: Vec::new(), errors: Vec::new() };
        for (_, outcome) in outcomes {
            match outcome {
                Ok(done) => batch.done.push(done),
                Err(error) => batch.errors.push(error),
            }
        }
        Ok(batch)
    }

    /// Takes those that have succeeded so far a step further.
    pub async fn then<Next>(
        self,
        remote: &Remote,
        action: impl AsyncFn(&mut Client, &T) -> Result<Next>,
    ) -> Result<Batch<Next>> {
        let mut next = Batch::of(&self.done, remote, action).await?;
        next.errors.splice(..0, self.errors);
        Ok(next)
    }

    /// Prints what was done, and fails with the first error.
    pub fn report(self, out: Printer, print: impl FnOnce(&[T]) -> Result<()>) -> Result<()> {
        if !self.done.is_empty() || self.errors.is_empty() {
            print(&self.done)?;
        }
        let mut errors = self.errors.into_iter();
        let first = errors.next();
        errors.filter(|_| !out.json).for_each(|error| notice(&error.to_string()));
        first.map_or(Ok(()), Err)
    }
}

impl Batch<Show> {
    pub fn finish(self, out: Printer) -> Result<()> {
        self.report(out, |shows| {
            print_states(&shows.iter().map(|show| &show.instance).collect::<Vec<_>>(), out)
        })
    }
}

pub fn print_states(instances: &[&Instance], out: Printer) -> Result<()> {
    out.print(&json!({"schema_version": 2, "instances": instances}), |_| match instances {
        [] => NONE.into(),
        _ => instances
            .iter()
            .map(|each| format!("{} {}\n", each.name, condition(each.state, each.activity)))
            .collect(),
    })
}

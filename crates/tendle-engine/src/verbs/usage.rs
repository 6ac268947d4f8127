//! What has been spent. Totals come from the counters, and breakdowns from the store's sums.

use std::collections::BTreeMap;

use tendle_api::{
    Version,
    session::Target,
    usage::{Grouping, OfAll, OfSession, Query, Row, Totals},
};
use tendle_core::{Day, Id, Name, Owner, Result, usage::Tally};

use super::budget::no_pool;
use crate::Engine;

impl Engine {
    pub async fn usage(
        &self,
        caller: Owner,
        target: &Target,
        Query { by }: Query,
    ) -> Result<OfSession> {
        let session = self.find(caller, target)?;
        let view = session.view.borrow().clone();
        let (instance, total) = self.instance(&session, &view);
        let rows = match by {
            None => None,
            Some(Grouping::Session) => Some(vec![Row::new(instance.name.to_string(), &total)]),
            Some(by) => Some(self.rows(caller, instance.id, by).await?),
        };
        Ok(OfSession {
            schema_version: Version,
            instance: instance.name,
            usage: instance.usage,
            rows,
        })
    }

    /// Removed sessions count too.
    pub async fn total_usage(&self, caller: Owner, Query { by }: Query) -> Result<OfAll> {
        let (sessions, all) = (self.sessions_of(caller), Name::all());
        let has_rates = sessions.iter().any(|session| session.record().has_own_rates());
        let (id, totals) = {
            let pages = self.books.lock();
            let id = pages.pool(caller, &all).ok_or_else(|| no_pool(&all))?.id;
            let accounts =
                sessions.iter().filter_map(|session| pages.accounts.get(&session.scope.session));
            let unpriced = accounts.filter(|account| account.own.total.unpriced_calls > 0).count();
            (id, Totals::new(&pages.accounts[&id].spent.total, unpriced as u64, has_rates))
        };
        let rows = match by {
            None => None,
            Some(by) => Some(self.rows(caller, id, by).await?),
        };
        Ok(OfAll { schema_version: Version, totals, rows })
    }

    /// What all of the caller's sessions have spent from the start of that day.
    pub async fn spend_since(
        &self,
        caller: Owner,
        by: Grouping,
        first: Day,
    ) -> Result<Vec<(String, Tally)>> {
        let all = Name::all();
        let id = self.books.lock().pool(caller, &all).ok_or_else(|| no_pool(&all))?.id;
        Ok(self.groups(caller, id, by, Some(first)).await?.into_iter().collect())
    }

    pub(super) async fn rows(&self, caller: Owner, account: Id, by: Grouping) -> Result<Vec<Row>> {
        let groups = self.groups(caller, account, by, None).await?;
        Ok(groups.into_iter().map(|(group, tally)| Row::new(group, &tally)).collect())
    }

    async fn groups(
        &self,
        caller: Owner,
        account: Id,
        by: Grouping,
        since: Option<Day>,
    ) -> Result<BTreeMap<String, Tally>> {
        // On a full disk this shows what has been committed.
        let _ = self.store.sync().await;
        let parts = match by {
            Grouping::Session => self.store.spend_by_session(caller, since).await?,
            Grouping::Model | Grouping::Day => {
                let named = |(day, model, tally): (Day, _, _)| {
                    (if by == Grouping::Day { day.to_string() } else { model }, tally)
                };
                let spend = self.store.spend(account).await?.into_iter();
                spend.filter(|(day, ..)| Some(*day) >= since).map(named).collect()
            }
        };
        let mut groups = BTreeMap::<String, Tally>::new();
        parts.into_iter().for_each(|(group, tally)| groups.entry(group).or_default().add(&tally));
        Ok(groups)
    }
}

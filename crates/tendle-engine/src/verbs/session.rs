//! Looking at sessions, and changing their state.

use tendle_api::{
    Version,
    session::{Filter, List, Remove, Removed, Show, Stop, Target, Wait},
    usage::Totals,
};
use tendle_core::{Owner, Result, usage::Tally};

use crate::{
    Engine,
    session::{Order, SHORT_GRACE_MS, Session, View},
};

impl Engine {
    pub fn list(&self, caller: Owner, filter: &Filter) -> List {
        let (mut total, mut unpriced, mut instances) = (Tally::default(), 0, Vec::new());
        for session in self.sessions_of(caller) {
            let view = session.view.borrow().clone();
            let mut labels = filter.labels.split(',').filter(|label| !label.is_empty());
            if !labels.all(|label| view.record.config.has_label(label)) {
                continue;
            }
            let (instance, spent) = self.instance(&session, &view);
            total.add(&spent);
            unpriced += u64::from(spent.unpriced_calls > 0);
            instances.push(instance);
        }
        let has_rates = instances.iter().any(|each| each.usage.cumulative_dollars.is_some());
        List {
            schema_version: Version,
            totals: Totals::new(&total, unpriced, has_rates),
            instances,
        }
    }

    pub fn show(&self, caller: Owner, target: &Target) -> Result<Show> {
        Ok(self.present(&*self.find(caller, target)?))
    }

    /// Returns as soon as the stop has begun.
    pub async fn stop(&self, caller: Owner, target: &Target, stop: Stop) -> Result<Show> {
        self.order(caller, target, Order::Stop { grace_ms: stop.grace_ms }).await
    }

    pub async fn pause(&self, caller: Owner, target: &Target) -> Result<Show> {
        self.order(caller, target, Order::Pause).await
    }

    /// Sends SIGINT, as Ctrl-C does.
    pub async fn interrupt(&self, caller: Owner, target: &Target) -> Result<Show> {
        self.order(caller, target, Order::Interrupt).await
    }

    pub(super) async fn order(&self, caller: Owner, target: &Target, order: Order) -> Result<Show> {
        let session = self.find(caller, target)?;
        session.ask(order).await?;
        Ok(self.present(&session))
    }

    pub async fn wait(&self, caller: Owner, target: &Target, wait: Wait) -> Result<Show> {
        let session = self.find(caller, target)?;
        let view = match wait.idle {
            true => session.require_agent().and(Ok(&session))?.until(View::is_at_rest).await?,
            false => until(&session, wait).await?,
        };
        Ok(self.present_at(&session, &view))
    }

    pub async fn remove(&self, caller: Owner, target: &Target, remove: Remove) -> Result<Removed> {
        let session = self.find(caller, target)?;
        let is_live = session.record().state.has_keeper();
        if remove.force
            && is_live
            && session.ask(Order::Stop { grace_ms: Some(SHORT_GRACE_MS) }).await.is_ok()
        {
            until(&session, Wait::default()).await?;
        }
        session.ask(Order::Remove(remove)).await?;
        let retained_home = (!remove.delete).then(|| session.home().to_string_lossy().into());
        Ok(Removed { schema_version: Version, instance: session.scope.name.clone(), retained_home })
    }
}

async fn until(session: &Session, wait: Wait) -> Result<View> {
    session.until(|view| wait.is_over(view.record.state.name()) && !view.is_parking).await
}

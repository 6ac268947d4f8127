//! Memory's calls on a stored key: reserved and settled as a session's are, in the pool `all`.

use std::{sync::Arc, time::Duration};

use tendle_core::{
    Code, Error, Name, Owner, Result,
    account::Crossing,
    admission::{Verdict, admit},
    budget::Amount,
    usage::{Charge, Tally},
};
use tendle_gateway::{Embedding, Quote};
use tendle_store::{Change, Posting, Scope};
use tokio::time::timeout;

use crate::{Engine, crossings::warning};

impl Engine {
    /// `patience` is for the open calls that a tight limit makes it wait for.
    pub(super) async fn pay_for(
        &self,
        embedding: Embedding<'_>,
        patience: Duration,
    ) -> Result<Vec<Vec<f32>>> {
        let (all, call) = {
            let mut pages = self.books.lock();
            (pages.pool(Owner::LOCAL, &Name::all()).map(|pool| pool.id), pages.next_call())
        };
        let scope = Arc::new(Scope::of_memory(all.expect("an engine makes it when it opens")));
        let reserve = async {
            loop {
                let changed = self.books.changed.notified();
                match self.try_reserving(&scope, call, embedding.quote()).transpose() {
                    Some(outcome) => return outcome,
                    None => changed.await,
                }
            }
        };
        let hold = timeout(patience, reserve).await.map_err(|_| {
            let message = "open calls may need all that is left in the pool 'all'";
            Error::new(Code::TimedOut, message, "see `tendle budget list`")
        })??;
        let (vectors, charge) = embedding.send().await;
        self.settle_embedding(&scope, call, hold, charge);
        vectors
    }

    /// `None` if it has to wait. It takes no place in line, so that it holds up no session.
    fn try_reserving(&self, scope: &Arc<Scope>, call: u64, quote: Quote) -> Result<Option<Amount>> {
        let (Quote { demand, fallback }, at) = (quote, self.now());
        let mut pages = self.books.lock();
        if fallback.cost.is_none() && pages.has_dollar_limit(scope, at.day()) {
            let message = format!(
                "model '{}' has no known price, so the dollar budget of the pool 'all' cannot be kept",
                fallback.model
            );
            let hint = "choose another with `tendle memory model`";
            return Err(Error::new(Code::Unpriced, message, hint));
        }
        match admit(&pages.of(scope).collect::<Vec<_>>(), &demand?, call, at.day()) {
            Verdict::Go { hold, .. } => {
                let posting = Posting { scope: scope.clone(), at, charge: fallback };
                self.store.propose(vec![Change::Reserve { call, posting }])?;
                pages.reserve(scope, hold);
                Ok(Some(hold))
            }
            Verdict::Wait(_) => Ok(None),
            Verdict::Breach(breach) => Err(breach.error(None)),
        }
    }

    fn settle_embedding(&self, scope: &Arc<Scope>, call: u64, hold: Amount, charge: Charge) {
        let (tally, at) = (Tally::from(&charge), self.now());
        let crossings = self.books.update(|pages| {
            pages.release(scope, hold);
            pages.charge(scope, &tally, at.day())
        });
        let posting = Posting { scope: scope.clone(), at, charge };
        let mut changes = vec![Change::Settle { call, posting }];
        for crossing in crossings {
            match crossing {
                Crossing::Warning(standing) => {
                    let (kind, message, data) = warning(&standing);
                    changes.push(self.event(scope.owner, kind, message, data));
                }
                Crossing::Spent(_) => self.recheck_all(scope.owner),
            }
        }
        self.store.record(changes);
        self.pulses.beat(scope.owner);
    }
}

//! An account's prepaid money. These types are stored, so add fields only with a default.
//!
//! The ledger counts what the account spends on shared keys, as for any pool. That sum is shared out
//! among the grants only when one comes, goes or expires, so a call costs no more than a comparison.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Code, Error, Moment, Money, Result};

const DAY: u64 = 86_400;
const FREE_LIFE: Duration = Duration::from_secs(90 * DAY);
const REFUND_TIME: Duration = Duration::from_secs(14 * DAY);

crate::words! {
    /// In the order in which they are spent.
    pub enum CreditKind {
        Free = "free",
        Paid = "paid",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    /// Chosen by whoever grants, so that a repeat adds nothing.
    pub id: String,
    pub kind: CreditKind,
    pub at: Moment,
    pub amount: Money,
    pub left: Money,
    pub refunded: Option<Money>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Credit {
    /// Oldest first.
    pub grants: Vec<Grant>,
    /// How much of the account's spend is dealt with. The rest is owed.
    pub drawn: Money,
}

impl Grant {
    pub fn expires_at(&self) -> Option<Moment> {
        (self.kind == CreditKind::Free).then(|| self.at.plus(FREE_LIFE))
    }

    pub fn refundable_until(&self) -> Option<Moment> {
        (self.kind == CreditKind::Paid).then(|| self.at.plus(REFUND_TIME))
    }
}

impl Credit {
    /// The account's spend at which nothing is left.
    pub fn limit(&self) -> Money {
        self.grants.iter().fold(self.drawn, |sum, grant| sum.plus(grant.left))
    }

    pub fn next_expiry(&self) -> Option<Moment> {
        self.grants.iter().filter(|it| it.left.0 > 0).find_map(Grant::expires_at)
    }

    /// `spent` is all that the account has ever spent. It has to be called before any call that
    /// follows an expiry.
    pub fn settle(&mut self, spent: Money, now: Moment) {
        for kind in CreditKind::ALL {
            for grant in self.grants.iter_mut().filter(|it| it.kind == *kind) {
                let taken = grant.left.0.min(spent.0.saturating_sub(self.drawn.0));
                (grant.left.0, self.drawn.0) = (grant.left.0 - taken, self.drawn.0 + taken);
                if grant.expires_at().is_some_and(|at| at <= now) {
                    grant.left = Money(0);
                }
            }
        }
    }

    /// False if it has been granted before.
    pub fn grant(&mut self, id: &str, kind: CreditKind, amount: Money, at: Moment) -> Result<bool> {
        match self.grants.iter().find(|it| it.id == id) {
            Some(known) if (known.kind, known.amount) == (kind, amount) => return Ok(false),
            Some(known) => {
                let message =
                    format!("the grant '{id}' was of {} {} credit", known.amount, known.kind);
                return Err(Error::new(
                    Code::DuplicateName,
                    message,
                    "give a new grant another id",
                ));
            }
            None => self.grants.push(Grant {
                id: id.into(),
                kind,
                at,
                amount,
                left: amount,
                refunded: None,
            }),
        }
        Ok(true)
    }

    /// Takes back what is unused of a grant. A repeat gives the same amount, and takes nothing.
    pub fn refund(&mut self, id: &str, now: Moment) -> Result<Money> {
        let missing = || {
            Error::new(
                Code::NotFound,
                format!("there is no grant '{id:.100}'"),
                "run `tendle credit show ACCOUNT`",
            )
        };
        let grant = self.grants.iter_mut().find(|it| it.id == id).ok_or_else(missing)?;
        if grant.refunded.is_none() && grant.refundable_until().is_none_or(|until| until < now) {
            let message = "only paid credit can be refunded, and only for 14 days";
            return Err(Error::new(Code::WrongState, message, "see `tendle credit show ACCOUNT`"));
        }
        Ok(*grant.refunded.get_or_insert(std::mem::take(&mut grant.left)))
    }
}

#[cfg(test)]
mod tests {
    use super::{CreditKind::*, *};

    fn day(number: u64) -> Moment {
        Moment(0).plus(Duration::from_secs(number * DAY))
    }

    fn granted() -> Credit {
        let mut credit = Credit::default();
        for (id, kind, on) in [("paid", Paid, 0), ("old", Free, 1), ("new", Free, 10)] {
            assert_eq!(credit.grant(id, kind, Money(100), day(on)), Ok(true));
        }
        credit
    }

    fn left(credit: &Credit) -> Vec<u64> {
        credit.grants.iter().map(|it| it.left.0).collect()
    }

    #[test]
    fn free_credit_goes_first_and_expires_and_paid_credit_stays() {
        let mut credit = granted();
        credit.settle(Money(130), day(90));
        assert_eq!((left(&credit), credit.next_expiry()), (vec![100, 0, 70], Some(day(100))));
        credit.settle(Money(150), day(10_000));
        assert_eq!((left(&credit), credit.limit()), (vec![100, 0, 0], Money(250)));
    }

    #[test]
    fn what_a_last_call_overdrew_comes_out_of_the_next_grant() {
        let mut credit = granted();
        credit.settle(Money(320), day(11));
        credit.grant("more", Paid, Money(50), day(12)).unwrap();
        credit.settle(Money(320), day(12));
        assert_eq!(left(&credit), [0, 0, 0, 30]);
    }

    #[test]
    fn a_repeat_grants_and_refunds_nothing_more() {
        let mut credit = granted();
        credit.settle(Money(240), day(11));
        assert!(
            credit.clone().refund("paid", day(15)).is_err()
                && credit.refund("new", day(11)).is_err()
        );
        assert_eq!(
            [14, 30].map(|on| credit.refund("paid", day(on))),
            [Ok(Money(60)), Ok(Money(60))]
        );
        assert_eq!(credit.grant("paid", Paid, Money(100), day(31)), Ok(false));
        assert!(credit.grant("paid", Paid, Money(101), day(31)).is_err());
        assert_eq!(credit.limit(), Money(240));
    }
}

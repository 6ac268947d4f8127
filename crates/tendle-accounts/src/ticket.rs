//! The codes in the console's links. Each buys one token, and is kept only in memory.

use std::{sync::Arc, time::Duration};

use tendle_core::{Moment, Owner};

use crate::{
    Token,
    secret::{self, Digest},
};

pub const TICKET_LIFE: Duration = Duration::from_secs(300);
const CONSOLE_LIFE: Duration = Duration::from_secs(7 * 86_400);
/// For one account. The oldest gives way.
const MAX_TICKETS: usize = 20;

struct Ticket {
    digest: Digest,
    owner: Owner,
    expires: Moment,
    /// The token that asked for it, unless the socket did.
    maker: Option<Arc<Token>>,
}

/// Oldest first.
#[derive(Default)]
pub struct Tickets(Vec<Ticket>);

impl Tickets {
    /// Returns the code.
    pub fn make(&mut self, owner: Owner, maker: Option<Arc<Token>>, now: Moment) -> String {
        self.0.retain(|ticket| ticket.expires > now);
        let own = || self.0.iter().enumerate().filter(|(_, ticket)| ticket.owner == owner);
        if let Some((oldest, _)) = own().next().filter(|_| own().count() >= MAX_TICKETS) {
            self.0.remove(oldest);
        }
        let (code, expires) = (secret::fresh(), now.plus(TICKET_LIFE));
        self.0.push(Ticket { digest: secret::digest(&code), owner, expires, maker });
        code
    }

    /// Uses a code up. Returns whose token it buys, and for how long: never past its maker's end.
    pub fn redeem(&mut self, code: &str, now: Moment) -> Option<(Owner, Duration)> {
        let digest = secret::digest(code);
        let ticket = self.0.remove(self.0.iter().position(|ticket| ticket.digest == digest)?);
        let life = match ticket.maker {
            Some(maker) if maker.is_revoked() => return None,
            Some(maker) => maker.expires.since(now).min(CONSOLE_LIFE),
            None => CONSOLE_LIFE,
        };
        (ticket.expires > now && !life.is_zero()).then_some((ticket.owner, life))
    }

    pub(crate) fn withdraw(&mut self, owner: Owner) {
        self.0.retain(|ticket| ticket.owner != owner);
    }
}

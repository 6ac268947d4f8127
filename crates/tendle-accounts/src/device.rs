//! The device flow of RFC 8628, as plain data. It is in memory only, so a stranger writes nothing
//! to disk, and a new daemon asks for a new `tendle login`.

use std::{collections::HashMap, fmt, net::IpAddr, time::Duration};

use tendle_core::{Moment, Owner};

use crate::secret::{self, Digest};

pub const LIFE: Duration = Duration::from_secs(600);
pub const INTERVAL: Duration = Duration::from_secs(2);
/// What each `slow_down` adds (section 3.5).
const SLOWER: Duration = Duration::from_secs(5);
/// Two polls that were sent an interval apart may arrive closer together.
const JITTER: Duration = Duration::from_millis(500);
const MAX_OPEN: usize = 4096;
/// Without vowels it spells no words (section 6.1). Eight of these are 34 bits.
const ALPHABET: &[u8; 20] = b"BCDFGHJKLMNPQRSTVWXZ";

#[derive(Clone, Debug, PartialEq)]
pub struct UserCode(String);

impl UserCode {
    fn fresh() -> Self {
        // Bytes from 240 up would favour the first letters.
        let fair =
            std::iter::repeat_with(secret::random::<16>).flatten().filter(|byte| *byte < 240);
        Self(fair.take(8).map(|byte| char::from(ALPHABET[usize::from(byte % 20)])).collect())
    }

    /// Whatever the case, dashes and spaces.
    pub fn typed(text: &str) -> Self {
        Self(
            text.chars()
                .filter(char::is_ascii_alphanumeric)
                .collect::<String>()
                .to_ascii_uppercase(),
        )
    }
}

impl fmt::Display for UserCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (first, second) = self.0.split_at(self.0.len() / 2);
        write!(f, "{first}-{second}")
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decision {
    Approved(Owner),
    Denied,
}

#[derive(Debug, PartialEq)]
pub enum Poll {
    Decided(Decision),
    Pending,
    SlowDown,
    Expired,
    Unknown,
}

struct Request {
    code: UserCode,
    from: IpAddr,
    expires: Moment,
    interval: Duration,
    polled: Option<Moment>,
    decision: Option<Decision>,
}

#[derive(Default)]
pub struct Devices(HashMap<Digest, Request>);

impl Devices {
    /// The device's code and the user's. `None` if too many are open.
    pub fn begin(&mut self, from: IpAddr, now: Moment) -> Option<(String, UserCode)> {
        // While there is room, one that has just expired is kept, so that its device is told why.
        let kept = if self.0.len() < MAX_OPEN { LIFE } else { Duration::ZERO };
        self.0.retain(|_, request| request.expires.plus(kept) > now);
        if self.0.len() >= MAX_OPEN {
            return None;
        }
        let is_free = |code: &UserCode| self.0.values().all(|request| request.code != *code);
        let code = std::iter::repeat_with(UserCode::fresh).find(is_free)?;
        let (secret, expires) = (secret::fresh(), now.plus(LIFE));
        let request = Request {
            code: code.clone(),
            from,
            expires,
            interval: INTERVAL,
            polled: None,
            decision: None,
        };
        self.0.insert(secret::digest(&secret), request);
        Some((secret, code))
    }

    fn undecided(&mut self, code: &UserCode, now: Moment) -> Option<&mut Request> {
        self.0.values_mut().find(|it| it.code == *code && it.decision.is_none() && it.expires > now)
    }

    /// The address of the device that waits with this code.
    pub fn waiting(&mut self, code: &UserCode, now: Moment) -> Option<IpAddr> {
        self.undecided(code, now).map(|request| request.from)
    }

    /// False if no device waits with this code.
    pub fn decide(&mut self, code: &UserCode, decision: Decision, now: Moment) -> bool {
        self.undecided(code, now).map(|request| request.decision = Some(decision)).is_some()
    }

    /// An approval is handed over once.
    pub fn poll(&mut self, device_code: &str, now: Moment) -> Poll {
        let digest = secret::digest(device_code);
        let Some(request) = self.0.get_mut(&digest) else { return Poll::Unknown };
        let previous = request.polled.replace(now);
        match request.decision {
            _ if request.expires <= now => Poll::Expired,
            Some(Decision::Denied) => Poll::Decided(Decision::Denied),
            Some(approval) => {
                self.0.remove(&digest);
                Poll::Decided(approval)
            }
            None if previous.is_some_and(|at| now.since(at) + JITTER < request.interval) => {
                request.interval += SLOWER;
                Poll::SlowDown
            }
            None => Poll::Pending,
        }
    }

    /// Takes back approvals that no device has fetched yet.
    pub(crate) fn withdraw(&mut self, owner: Owner) {
        let approved =
            self.0.values_mut().filter(|it| it.decision == Some(Decision::Approved(owner)));
        approved.for_each(|request| request.decision = Some(Decision::Denied));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const APPROVED: Decision = Decision::Approved(Owner::LOCAL);

    fn begun() -> (Devices, String, UserCode) {
        let mut devices = Devices::default();
        let (secret, code) = devices.begin([192, 0, 2, 1].into(), Moment(0)).unwrap();
        (devices, secret, code)
    }

    #[test]
    fn each_hasty_poll_adds_five_seconds_for_good() {
        let (mut devices, secret, _) = begun();
        let polls = [0, 2, 3, 9, 21, 33].map(|second| devices.poll(&secret, Moment(second * 1000)));
        use Poll::{Pending, SlowDown};
        assert_eq!(polls, [Pending, Pending, SlowDown, SlowDown, Pending, Pending]);
    }

    #[test]
    fn an_expired_code_can_be_neither_approved_nor_fetched() {
        let (mut devices, secret, code) = begun();
        let late = Moment(0).plus(LIFE);
        assert!(!devices.decide(&code, APPROVED, late));
        assert!(devices.decide(&code, APPROVED, Moment(1)));
        assert_eq!(devices.poll(&secret, late), Poll::Expired);
    }

    #[test]
    fn a_code_is_decided_once_and_fetched_once() {
        let (mut devices, secret, code) = begun();
        let typed = UserCode::typed(&format!(" {} ", code.to_string().to_lowercase()));
        assert!(devices.decide(&typed, APPROVED, Moment(1)));
        assert!(!devices.decide(&code, Decision::Denied, Moment(2)));
        assert_eq!(devices.poll(&secret, Moment(3)), Poll::Decided(APPROVED));
        assert_eq!(devices.poll(&secret, Moment(4)), Poll::Unknown);
    }
}

//! Limits on attempts. One is counted before it is made, so that many at once gain nothing, and
//! given back if it succeeds.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv6Addr},
    time::Duration,
};

use tendle_core::{Moment, Name, Owner};

const MAX_KEYS: usize = 100_000;

/// An IPv4 address, or the /64 of an IPv6 address, since one machine has all of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Source(IpAddr);

impl From<IpAddr> for Source {
    fn from(address: IpAddr) -> Self {
        Self(match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attempt {
    PasswordFrom(Source),
    /// By name, so that one without an account behaves as any other.
    PasswordFor(Name),
    /// Tighter than the name's own, so that one address cannot keep its person out.
    PasswordForFrom(Name, Source),
    Link(Source),
    UserCode(Source),
    Device(Source),
    /// A token or a device code. Neither can be guessed, so this only spares the audit log.
    Secret(Source),
    NewToken(Owner),
}

impl Attempt {
    /// How many may come at once, and the seconds after which there is one more.
    fn allowance(&self) -> (u32, u64) {
        match self {
            Self::PasswordFor(_) => (40, 15),
            Self::PasswordForFrom(..) => (10, 60),
            Self::PasswordFrom(_) | Self::Link(_) | Self::UserCode(_) => (20, 30),
            Self::Device(_) => (30, 30),
            Self::Secret(_) => (200, 1),
            Self::NewToken(_) => (100, 10),
        }
    }
}

/// For each kind of attempt, when its allowance will be whole again.
#[derive(Default)]
pub struct Limits {
    whole_at: HashMap<Attempt, Moment>,
    swept: Moment,
}

impl Limits {
    /// Counts all or none. The error is how long to wait.
    pub fn take(&mut self, attempts: &[Attempt], now: Moment) -> Result<(), Duration> {
        if now.since(self.swept) > Duration::from_secs(60) {
            self.whole_at.retain(|_, at| *at > now);
            self.swept = now;
        }
        let mut taken = Vec::new();
        for attempt in attempts {
            let (burst, seconds) = attempt.allowance();
            let each = Duration::from_secs(seconds);
            let at = match self.whole_at.get(attempt) {
                None if self.whole_at.len() >= MAX_KEYS => return Err(each),
                at => at.map_or(now, |at| now.max(*at)).plus(each),
            };
            match at.since(now).saturating_sub(each * burst) {
                Duration::ZERO => taken.push((attempt.clone(), at)),
                wait => return Err(wait),
            }
        }
        self.whole_at.extend(taken);
        Ok(())
    }

    pub fn give_back(&mut self, attempts: &[Attempt]) {
        for attempt in attempts {
            if let Some(at) = self.whole_at.get_mut(attempt) {
                at.0 -= attempt.allowance().1.cast_signed() * 1000;
            }
        }
    }

    /// For a person who has just chosen a new password.
    pub fn forgive(&mut self, name: &Name) {
        use Attempt::{PasswordFor, PasswordForFrom};
        self.whole_at
            .retain(|it, _| !matches!(it, PasswordFor(it) | PasswordForFrom(it, _) if it == name));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from(address: &str) -> Attempt {
        Attempt::PasswordFrom(address.parse::<IpAddr>().unwrap().into())
    }

    #[test]
    fn an_allowance_comes_back_one_attempt_at_a_time() {
        let (mut limits, attempt) = (Limits::default(), [from("192.0.2.1")]);
        (0..20).for_each(|_| limits.take(&attempt, Moment(0)).unwrap());
        assert_eq!(limits.take(&attempt, Moment(10_000)), Err(Duration::from_secs(20)));
        assert_eq!(limits.take(&attempt, Moment(30_000)), Ok(()));
        assert!(limits.take(&attempt, Moment(30_000)).is_err());
        limits.give_back(&attempt);
        assert_eq!(limits.take(&attempt, Moment(30_000)), Ok(()));
    }

    #[test]
    fn an_attempt_that_one_limit_refuses_counts_against_no_other() {
        let (mut limits, name) = (Limits::default(), Attempt::PasswordFor(Name::all()));
        (0..20).for_each(|_| limits.take(&[from("192.0.2.1")], Moment(0)).unwrap());
        for _ in 0..20 {
            assert!(limits.take(&[name.clone(), from("192.0.2.1")], Moment(0)).is_err());
        }
        assert_eq!(limits.take(&[name, from("192.0.2.2")], Moment(0)), Ok(()));
    }

    #[test]
    fn one_machine_is_one_source() {
        assert_eq!(from("2001:db8::1"), from("2001:db8::ffff:2"));
        assert_ne!(from("2001:db8::1"), from("2001:db8:0:1::1"));
        assert_eq!(from("::ffff:192.0.2.1"), from("192.0.2.1"));
        assert_ne!(from("::ffff:192.0.2.1"), from("::ffff:192.0.2.2"));
    }
}

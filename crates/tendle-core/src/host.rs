//! Which hosts a sandbox may reach.

mod address;
#[cfg(test)]
mod tests;

use std::{
    fmt,
    net::{IpAddr, Ipv6Addr},
    str::FromStr,
};

pub use address::is_public;

const MAX_NAME_LENGTH: usize = 253;
const MAX_LABEL_LENGTH: usize = 63;

/// Whether it is this machine. `host` is without a port, and an IPv6 address may have its brackets.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

/// A host in its one spelling, which has nothing that a terminal or a shell would act on, apart
/// from the brackets of an IPv6 address.
#[derive(Clone, Debug, PartialEq)]
pub enum Host {
    Name(String),
    Address(IpAddr),
}

impl Host {
    fn parse(text: &str) -> Option<Self> {
        if let Some(inner) = text.strip_prefix('[') {
            let address: Ipv6Addr = inner.strip_suffix(']')?.parse().ok()?;
            return Some(Self::Address(address.to_canonical()));
        }
        let address = text.parse().ok().map(|address| Self::Address(IpAddr::V4(address)));
        address.or_else(|| plain_name(text).map(Self::Name))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Address(IpAddr::V4(address)) => write!(f, "{address}"),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

fn plain_name(text: &str) -> Option<String> {
    let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
    let is_label = |label: &str| {
        (1..=MAX_LABEL_LENGTH).contains(&label.len())
            && !label.starts_with('-')
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    // A resolver would take `127.1`, `0x7f.0x1` or `2130706433` for an address.
    let last = name.rsplit('.').next()?;
    let is_number = match last.strip_prefix("0x") {
        Some(digits) => digits.bytes().all(|byte| byte.is_ascii_hexdigit()),
        None => last.bytes().all(|byte| byte.is_ascii_digit()),
    };
    (name.len() <= MAX_NAME_LENGTH && name.split('.').all(is_label) && !is_number).then_some(name)
}

fn split_port(text: &str) -> Option<(&str, Option<u16>)> {
    match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        None => Some((text, None)),
        Some((_, port)) if port.starts_with('+') => None,
        Some((host, port)) => Some((host, Some(port.parse().ok().filter(|port| *port != 0)?))),
    }
}

/// Where a program wants to connect.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub host: Host,
    pub port: u16,
}

impl Target {
    /// Reads `HOST[:PORT]` from a request.
    pub fn parse(text: &str, default_port: u16) -> Option<Self> {
        let (host, port) = split_port(text)?;
        Some(Self { host: Host::parse(host)?, port: port.unwrap_or(default_port) })
    }

    /// The furthest that any of the patterns lets this target lead.
    pub fn reach(&self, allowed: &[HostPattern]) -> Option<Reach> {
        allowed.iter().filter_map(|pattern| pattern.reach(self)).max()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// The addresses to which an allowed target may lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Only those for which [`is_public`] holds, since a wildcard matched.
    Public,
    /// The user named this very host.
    Anywhere,
}

/// `HOST[:PORT]`, as a user allows it. Without a port it covers every port.
#[derive(Clone, Debug, PartialEq)]
pub struct HostPattern {
    hosts: Hosts,
    port: Option<u16>,
}

impl HostPattern {
    /// Whether `ceiling` may leave anything of it. Each connection is judged by both all the same.
    pub fn may_pass(&self, ceiling: &[Self]) -> bool {
        let Hosts::Exactly(host) = &self.hosts else { return !ceiling.is_empty() };
        let needed = if self.loopback_port().is_some() { Reach::Anywhere } else { Reach::Public };
        ceiling.iter().any(|pattern| {
            let port = self.port.or(pattern.port).unwrap_or_default();
            pattern.reach(&Target { host: host.clone(), port }) >= Some(needed)
        })
    }

    /// The port, if this names one on the host's loopback.
    pub fn loopback_port(&self) -> Option<u16> {
        self.port.filter(|_| match &self.hosts {
            Hosts::Exactly(Host::Name(name)) => name == "localhost",
            Hosts::Exactly(Host::Address(address)) => {
                address.is_loopback()
                    && (address.is_ipv6() || *address == std::net::Ipv4Addr::LOCALHOST)
            }
            _ => false,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Hosts {
    Exactly(Host),
    /// The names under a domain, at any depth, but not the domain itself.
    Under(String),
    All,
}

impl HostPattern {
    fn parse(text: &str) -> Option<Self> {
        let authority = match text.split_once("://") {
            Some((_scheme, rest)) => rest.split(['/', '?', '#']).next()?,
            None => text.strip_suffix('/').unwrap_or(text),
        };
        let (host, port) = split_port(authority)?;
        let hosts = match host.strip_prefix("*.") {
            Some(domain) => Hosts::Under(plain_name(domain)?),
            None if host == "*" => Hosts::All,
            None => Hosts::Exactly(Host::parse(host)?),
        };
        Some(Self { hosts, port })
    }

    fn reach(&self, target: &Target) -> Option<Reach> {
        if self.port.is_some_and(|port| port != target.port) {
            return None;
        }
        match (&self.hosts, &target.host) {
            (Hosts::Exactly(allowed), host) => (allowed == host).then_some(Reach::Anywhere),
            (Hosts::Under(domain), Host::Name(name)) => {
                name.strip_suffix(domain)?.ends_with('.').then_some(Reach::Public)
            }
            (Hosts::Under(_), Host::Address(_)) => None,
            (Hosts::All, _) => Some(Reach::Public),
        }
    }
}

impl FromStr for HostPattern {
    /// What was expected.
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text.trim()).ok_or_else(|| {
            "expected a host and an optional port, such as example.org, '*.github.com', \
             10.0.0.5:5432 or '[::1]:8080', or '*' for the public internet"
                .into()
        })
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hosts {
            Hosts::Exactly(host) => write!(f, "{host}")?,
            Hosts::Under(domain) => write!(f, "*.{domain}")?,
            Hosts::All => f.write_str("*")?,
        }
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

//! Reads git remotes and web addresses, strictly enough to decide where a token may go.

use std::fmt::Write;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scheme {
    Https,
    Http,
    /// Also git's own protocol: a host, but no way to its web server.
    Ssh,
    Local,
}

/// Holds no login.
#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub scheme: Scheme,
    /// In lower case; empty for a local path.
    pub host: String,
    /// Only a web server's, and not the scheme's default.
    pub port: Option<u16>,
    pub path: String,
}

impl Address {
    pub fn parse(text: &str) -> Option<Self> {
        let local =
            || Self { scheme: Scheme::Local, host: "".into(), port: None, path: text.into() };
        let (scheme, authority, path) = match text.split_once("://") {
            Some((scheme, rest)) => {
                let scheme = match scheme.to_ascii_lowercase().as_str() {
                    "https" => Scheme::Https,
                    "http" => Scheme::Http,
                    "ssh" | "git" | "git+ssh" | "ssh+git" => Scheme::Ssh,
                    "file" => return Some(local()),
                    _ => return None,
                };
                let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
                (scheme, authority, path)
            }
            None => match text.split_once(':') {
                Some((authority, path)) if !authority.contains('/') => {
                    (Scheme::Ssh, authority, path)
                }
                _ => return Some(local()),
            },
        };
        // Parsers disagree about where the host ends when these come before it.
        if authority.contains(['?', '#', '\\']) {
            return None;
        }
        let authority = authority.rsplit('@').next()?.to_ascii_lowercase();
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, Some(port.parse().ok()?)),
            _ => (authority.as_str(), None),
        };
        let port = port.filter(|port| match scheme {
            Scheme::Https => *port != 443,
            Scheme::Http => *port != 80,
            _ => false,
        });
        is_host(host).then(|| Self { scheme, host: host.into(), port, path: path.into() })
    }

    pub fn is_web(&self) -> bool {
        matches!(self.scheme, Scheme::Https | Scheme::Http)
    }

    pub fn is_loopback(&self) -> bool {
        tendle_core::host::is_loopback(&self.host)
    }

    pub fn authority(&self) -> String {
        self.port.map_or_else(|| self.host.clone(), |port| format!("{}:{port}", self.host))
    }

    /// The host's web server, without a path.
    pub fn site(&self) -> String {
        let scheme = if self.scheme == Scheme::Http { "http" } else { "https" };
        format!("{scheme}://{}", self.authority())
    }

    pub fn parts(&self) -> Vec<&str> {
        self.path.split('/').filter(|part| !matches!(*part, "" | ".git")).collect()
    }

    /// The forge's base, if this is the address of a repository on it.
    pub fn base(&self) -> String {
        let parts = self.parts();
        let kept = if self.is_web() { parts.len().saturating_sub(2) } else { 0 };
        self.below(&parts[..kept])
    }

    pub fn below(&self, parts: &[&str]) -> String {
        parts.iter().fold(self.site(), |url, part| format!("{url}/{part}"))
    }
}

fn is_host(host: &str) -> bool {
    match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(inner) => inner.parse::<std::net::Ipv6Addr>().is_ok(),
        None => !host.starts_with('-') && is_name(host),
    }
}

/// Whether it can be a part of a path as it is.
pub fn is_name(text: &str) -> bool {
    !matches!(text, "" | "." | "..") && text.bytes().all(is_unreserved)
}

fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._~".contains(&byte)
}

/// For one part of a path, or a value in a query.
pub fn encode(text: &str) -> String {
    let is_dots = matches!(text, "." | "..");
    text.bytes().fold(String::new(), |mut encoded, byte| {
        if is_unreserved(byte) && !is_dots {
            encoded.push(byte.into());
        } else {
            let _ = write!(encoded, "%{byte:02X}");
        }
        encoded
    })
}

/// Keeps the slashes, which both forges expect in a branch's name.
pub fn encode_branch(branch: &str) -> String {
    branch.split('/').map(encode).collect::<Vec<_>>().join("/")
}

//! A server's URL, in one spelling, so that a token is found again and goes nowhere else.

use std::{fmt, str::FromStr};

use http::Uri;
use tendle_core::{Code, Error, Result, host::is_loopback};

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub is_tls: bool,
    /// As in a URL: an IPv6 address has its brackets.
    host: String,
    pub port: u16,
    pub prefix: String,
}

fn usual_port(is_tls: bool) -> u16 {
    if is_tls { 443 } else { 80 }
}

impl Address {
    pub fn host(&self) -> &str {
        self.host.trim_matches(['[', ']'])
    }

    pub fn authority(&self) -> String {
        match self.port == usual_port(self.is_tls) {
            true => self.host.clone(),
            false => format!("{}:{}", self.host, self.port),
        }
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // The text is not quoted, since it may hold a password.
        let bad = |why: &str| {
            let hint = "write it as https://HOST[:PORT][/PATH]";
            Error::new(Code::Usage, format!("the server's address {why}"), hint)
        };
        let uri: Uri = text.trim().parse().map_err(|_| bad("is not a URL"))?;
        let is_tls = match uri.scheme_str() {
            Some("https") => true,
            Some("http") => false,
            _ => return Err(bad("does not begin with https://")),
        };
        let authority = uri.authority().filter(|it| !it.host().is_empty());
        let authority = authority.ok_or_else(|| bad("has no host"))?;
        if authority.as_str().contains('@') || text.contains(['?', '#']) {
            return Err(bad("has a user, a query or a fragment"));
        }
        let port = match authority.as_str()[authority.host().len()..].strip_prefix(':') {
            Some(port) => port.parse().map_err(|_| bad("has an invalid port"))?,
            None => usual_port(is_tls),
        };
        let (host, prefix) = (authority.host().to_lowercase(), uri.path().trim_end_matches('/'));
        let address = Self { is_tls, host, port, prefix: prefix.into() };
        if !is_tls && !is_loopback(&address.host) {
            let message = format!("{address} would get your token and your files unencrypted");
            let hint = "use https://; plain http is only for this machine, or the end of a tunnel";
            return Err(Error::new(Code::Usage, message, hint));
        }
        Ok(address)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.is_tls { "https" } else { "http" };
        write!(f, "{scheme}://{}{}", self.authority(), self.prefix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_one_spelling() {
        for (given, spelt) in [
            ("HTTPS://Team.Example:443/", "https://team.example"),
            ("https://team.example:8443/tools/tendle/", "https://team.example:8443/tools/tendle"),
            ("http://[::1]:7000", "http://[::1]:7000"),
            ("http://localhost:80", "http://localhost"),
        ] {
            assert_eq!(given.parse::<Address>().unwrap().to_string(), spelt);
        }
    }

    #[test]
    fn an_address_that_could_leak_a_token_is_refused() {
        for given in [
            "http://team.example",
            "http://localhost.team.example",
            "http://127.0.0.1@team.example",
            "https://me:hunter2@team.example",
            "https://team.example/?a=b",
            "https://team.example:99999",
            "ftp://team.example",
            "team.example",
            "",
        ] {
            let error = given.parse::<Address>().unwrap_err();
            assert_eq!(error.code, Code::Usage, "{given}");
            assert!(!error.message.contains("hunter2"));
        }
    }
}

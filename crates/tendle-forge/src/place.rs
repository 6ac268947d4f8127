//! Which repository on which forge a checkout belongs to.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};
use tendle_core::{Code, Error, Result};

use crate::address::{Address, Scheme, is_name};

tendle_core::words! {
    /// Forgejo is `Gitea`.
    pub enum Kind {
        GitHub = "github",
        Gitea = "gitea",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub kind: Kind,
    /// Neither base ends in a slash.
    pub web: String,
    pub api: String,
    pub owner: String,
    pub repo: String,
    pub git: String,
}

impl Place {
    /// `origin` is the checkout's remote, and `kind` and `url` are the policy's. Uses no network.
    /// `None` if there is no `kind` and the host does not tell it.
    pub fn locate(
        origin: &str,
        kind: Option<Kind>,
        url: Option<&str>,
        variables: &BTreeMap<String, String>,
    ) -> Result<Option<Self>> {
        let origin = Address::parse(origin.trim());
        let url = url.map(web_address).transpose()?;
        let server = url.clone().or_else(|| origin.clone()).map(canonical);
        let Some(kind) = kind.or_else(|| recognise(&server.as_ref()?.host, variables)) else {
            return Ok(None);
        };
        // The remote is not quoted, since it may hold a password.
        let (Some(origin), Some(server)) = (origin, server) else {
            let hint = "set an https or ssh address with `git remote set-url origin URL`";
            return Err(invalid("the address of the remote `origin` cannot be read", hint));
        };
        if server.scheme == Scheme::Local {
            let hint = "set forge.url, or set forge.kind to \"none\"";
            return Err(invalid("the remote `origin` is not on a server", hint));
        }
        let (web, names) = match url {
            Some(_) => {
                permit(&server, &canonical(origin.clone()), kind, variables)?;
                split(&server, &origin)
            }
            None => (server.base(), origin.parts()),
        };
        let (owner, repo) = match names[..] {
            [.., owner, repo] => (owner, repo.strip_suffix(".git").unwrap_or(repo)),
            _ => ("", ""),
        };
        if !is_name(owner) || !is_name(repo) {
            let hint = "set forge.url to the repository's web address";
            return Err(invalid("the remote `origin` does not end in OWNER/REPOSITORY", hint));
        }
        let api = match kind {
            Kind::GitHub if is_hosted(&server.host) => format!("https://api.{}", server.host),
            Kind::GitHub => format!("{web}/api/v3"),
            Kind::Gitea => format!("{web}/api/v1"),
        };
        let git = match origin.scheme {
            Scheme::Local => origin.path.clone(),
            Scheme::Ssh => format!("{web}/{owner}/{repo}.git"),
            Scheme::Https | Scheme::Http => format!("{}/{}", origin.site(), origin.path),
        };
        Ok(Some(Self { kind, web, api, owner: owner.into(), repo: repo.into(), git }))
    }

    /// Where git fetches and pushes. It holds no login.
    pub fn git_url(&self) -> &str {
        &self.git
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = self.web.split('/').nth(2).unwrap_or_default();
        write!(f, "{host}/{}/{}", self.owner, self.repo)
    }
}

/// Whether GitHub itself runs it.
pub(crate) fn is_hosted(host: &str) -> bool {
    host == "github.com" || host.ends_with(".ghe.com")
}

/// Whether the user's own variable for this kind names the host, alone or in a URL.
pub(crate) fn is_named(host: &str, kind: Kind, variables: &BTreeMap<String, String>) -> bool {
    let Some(value) = variables.get(host_variable(kind)) else { return false };
    let scheme = if value.contains("://") { "" } else { "https://" };
    Address::parse(&format!("{scheme}{}", value.trim()))
        .is_some_and(|named| named.is_web() && named.host == host)
}

fn host_variable(kind: Kind) -> &'static str {
    match kind {
        Kind::GitHub => "GH_HOST",
        Kind::Gitea => "GITEA_HOST",
    }
}

fn recognise(host: &str, variables: &BTreeMap<String, String>) -> Option<Kind> {
    match host {
        "codeberg.org" | "gitea.com" => Some(Kind::Gitea),
        _ if is_hosted(host) => Some(Kind::GitHub),
        _ => Kind::ALL.iter().copied().find(|kind| is_named(host, *kind, variables)),
    }
}

/// GitHub's hosts have other names for ssh and the API.
fn canonical(address: Address) -> Address {
    let bare = ["api.", "ssh.", "www."].iter().find_map(|it| address.host.strip_prefix(it));
    let hosted = bare.into_iter().chain([address.host.as_str()]).find(|host| is_hosted(host));
    match hosted {
        Some(host) => Address { scheme: Scheme::Https, host: host.into(), port: None, ..address },
        None => address,
    }
}

fn web_address(url: &str) -> Result<Address> {
    let is_plain = |it: &Address| it.is_web() && it.parts().into_iter().all(is_name);
    Address::parse(url.trim()).filter(|it| is_plain(it) && !url.contains('@')).ok_or_else(|| {
        let hint = "write it like https://git.example.com, without a login or a query";
        invalid("forge.url is not a plain web address", hint)
    })
}

/// Whoever can commit can write a policy, so it must not be able to send the token elsewhere.
fn permit(
    url: &Address,
    origin: &Address,
    kind: Kind,
    variables: &BTreeMap<String, String>,
) -> Result<()> {
    let (host, is_origins) = (&url.host, url.host == origin.host);
    if url.is_loopback() {
        Ok(())
    } else if !is_origins && !is_named(host, kind, variables) {
        let message = format!("forge.url names {host}, which is not the host of `origin`");
        let hint = format!("if your token may go there, set {}={host}", host_variable(kind));
        Err(invalid(message, hint))
    } else if url.scheme == Scheme::Http && !(is_origins && origin.scheme == Scheme::Http) {
        Err(invalid(format!("forge.url would send the token to {host} unencrypted"), "use https"))
    } else {
        Ok(())
    }
}

/// The forge's base, and a path that ends in the repository's owner and name.
fn split<'a>(url: &'a Address, origin: &'a Address) -> (String, Vec<&'a str>) {
    let parts = url.parts();
    match &parts[..] {
        [base @ .., "api", "v1" | "v3"] => (url.below(base), origin.parts()),
        [base @ .., _, _] if url.below(&parts) != origin.base() => (url.below(base), parts),
        base => (url.below(base), origin.parts()),
    }
}

fn invalid(message: impl Into<String>, hint: impl Into<String>) -> Error {
    Error::new(Code::InvalidPolicy, message, hint)
}

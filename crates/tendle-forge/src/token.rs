//! Finds the user's token for a host, and never one that was meant for another.

use std::{
    collections::BTreeMap,
    io::Read,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use tendle_core::{Code, Error, Result, provider::Secret};

use crate::{
    Kind, Place,
    address::Address,
    place::{is_hosted, is_named},
};

/// Every variable that this crate, `gh` and the handling of proxies and certificates read.
pub const VARIABLES: &[&str] = &[
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITEA_TOKEN",
    "FORGEJO_TOKEN",
    "GH_HOST",
    "GITEA_HOST",
    // How `gh` is found, and how it finds its files and the keyring.
    "PATH",
    "HOME",
    "GH_CONFIG_DIR",
    "XDG_CONFIG_HOME",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
    "ALL_PROXY",
    "all_proxy",
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];

/// A locked keyring may wait for a person.
const GH_PATIENCE: Duration = Duration::from_secs(10);

impl Place {
    pub fn token(&self, variables: &BTreeMap<String, String>) -> Result<Secret> {
        let refused = |message| Error::new(Code::ForgeToken, message, self.token_hint());
        let missing = || refused(format!("there is no token for {self}"));
        let server = Address::parse(&self.web).ok_or_else(missing)?;
        let names: &[&str] = match self.kind {
            Kind::Gitea => &["GITEA_TOKEN", "FORGEJO_TOKEN"],
            Kind::GitHub if is_hosted(&server.host) => &["GH_TOKEN", "GITHUB_TOKEN"],
            Kind::GitHub
                if server.is_loopback() || is_named(&server.host, self.kind, variables) =>
            {
                &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_TOKEN"]
            }
            Kind::GitHub => &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
        };
        let trimmed = |token: &str| Some(token.trim().to_owned()).filter(|it| !it.is_empty());
        let mut token = names.iter().find_map(|name| trimmed(variables.get(*name)?));
        if token.is_none() && self.kind == Kind::GitHub {
            token = ask_gh(&server.authority(), variables).as_deref().and_then(trimmed);
        }
        let token = token.ok_or_else(missing)?;
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(refused(format!("the token for {self} has characters that no token has")));
        }
        Ok(Secret(token))
    }

    pub(crate) fn token_hint(&self) -> String {
        let host = Address::parse(&self.web).map(|it| it.authority()).unwrap_or_default();
        let variable = if is_hosted(&host) { "GH_TOKEN" } else { "GH_ENTERPRISE_TOKEN" };
        match self.kind {
            Kind::GitHub => format!(
                "set {variable} to a token that may write to the repository, \
                 or run `gh auth login --hostname {host}`"
            ),
            Kind::Gitea => format!(
                "set GITEA_TOKEN to a token from {}/user/settings/applications \
                 with write:repository, write:issue, read:user and read:organization",
                self.web
            ),
        }
    }
}

fn ask_gh(host: &str, variables: &BTreeMap<String, String>) -> Option<String> {
    variables.get("PATH")?;
    // Given a token in a variable, `gh` may hand it back for whichever host is asked about.
    let passed = variables
        .iter()
        .filter(|(name, _)| VARIABLES.contains(&name.as_str()) && !name.ends_with("_TOKEN"));
    let mut gh = Command::new("gh")
        .args(["auth", "token", "--hostname", host])
        .env_clear()
        .envs(passed)
        // A relative folder in PATH must not find a program in the checkout.
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let (sender, printed) = mpsc::channel();
    if let Some(output) = gh.stdout.take() {
        thread::spawn(move || sender.send(std::io::read_to_string(output.take(4096))));
    }
    let printed = printed.recv_timeout(GH_PATIENCE);
    if printed.is_err() {
        let _ = gh.kill();
    }
    gh.wait().ok().filter(|status| status.success())?;
    printed.ok()?.ok()
}

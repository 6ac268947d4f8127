//! A setting that has been found safe, and the names by which the server is known.

use std::net::IpAddr;

use axum::http::{Uri, uri::Authority};
use tendle_core::{Code, Error, Result, host::is_loopback};

use super::{setting::Setting, tls::Certified};

pub struct Site {
    pub setting: Setting,
    pub tls: Option<Certified>,
    /// Without a slash at its end.
    pub url: String,
    host: String,
}

fn bare(host: &str) -> &str {
    host.trim_start_matches('[').trim_end_matches(']')
}

pub fn is_on_loopback(url: &str) -> bool {
    url.parse().is_ok_and(|uri: Uri| uri.host().is_some_and(is_loopback))
}

/// The URL as it is printed, and its host.
fn public(text: &str) -> Result<(String, String)> {
    let refuse = |why: &str| {
        let hint = "give one such as `--url https://tendle.example.com`";
        Error::new(Code::Usage, format!("the URL '{text:.100}' {why}"), hint)
    };
    let url = text.trim_end_matches('/').to_ascii_lowercase();
    let uri: Uri = url.parse().map_err(|_| refuse("is malformed"))?;
    let (Some(scheme @ ("http" | "https")), Some(authority)) = (uri.scheme_str(), uri.authority())
    else {
        return Err(refuse("does not begin with https://"));
    };
    if url != format!("{scheme}://{authority}") || url.contains('@') || authority.host().is_empty()
    {
        return Err(refuse("has more or less than a host and a port"));
    }
    let host = bare(authority.host()).to_owned();
    if scheme == "http" && !is_loopback(&host) {
        return Err(refuse("would have passwords cross the network unencrypted"));
    }
    Ok((url, host))
}

/// The first name of this machine that fits the listener and the certificate.
fn own_host(ip: IpAddr, tls: Option<&Certified>) -> Result<String> {
    let machine = std::fs::read_to_string("/proc/sys/kernel/hostname").ok();
    let is_local = ip.is_loopback() || ip.is_unspecified();
    let names = [
        (!ip.is_unspecified()).then(|| ip.to_string()),
        machine.filter(|_| !ip.is_loopback() && tls.is_some()).map(|it| it.trim().to_lowercase()),
        is_local.then(|| "localhost".into()),
        ip.is_unspecified().then(|| "127.0.0.1".into()),
    ];
    names.into_iter().flatten().find(|name| tls.is_none_or(|tls| tls.covers(name))).ok_or_else(
        || {
            let message = "the certificate is for neither this address nor this machine's name";
            Error::new(Code::Usage, message, "add `--url https://NAME`, with a name that it is for")
        },
    )
}

impl Site {
    pub fn new(setting: Setting) -> Result<Self> {
        if setting.tls.is_none() && !setting.behind_proxy && !setting.listen.ip().is_loopback() {
            let message =
                format!("on {}, passwords and tokens would travel unencrypted", setting.listen);
            let hint =
                "add `--tls-cert FILE --tls-key FILE`, or `--behind-proxy` if a proxy does TLS";
            return Err(Error::new(Code::Usage, message, hint));
        }
        let tls = setting.tls.as_ref().map(Certified::read).transpose()?;
        Self::named(setting, tls)
    }

    /// With the port that the kernel chose.
    pub fn on_port(mut self, port: u16) -> Result<Self> {
        self.setting.listen.set_port(port);
        Self::named(self.setting, self.tls)
    }

    fn named(setting: Setting, tls: Option<Certified>) -> Result<Self> {
        let (url, host) = match &setting.url {
            Some(url) => public(url)?,
            None => {
                let host = own_host(setting.listen.ip(), tls.as_ref())?;
                let name = if host.contains(':') { format!("[{host}]") } else { host.clone() };
                let url = match (&tls, setting.listen.port()) {
                    (Some(_), 443) => format!("https://{name}"),
                    (Some(_), port) => format!("https://{name}:{port}"),
                    (None, port) => format!("http://{name}:{port}"),
                };
                (url, host)
            }
        };
        Ok(Self { setting, tls, url, host })
    }

    /// The URL for a request with this `Host`. `None` for a foreign name, by which another site's
    /// page could reach a server on loopback.
    pub fn url_for(&self, header: &str) -> Option<String> {
        let authority: Authority = header.parse().ok().filter(|_| !header.contains('@'))?;
        let host = bare(authority.host());
        let is_ours = host.eq_ignore_ascii_case(&self.host)
            || is_loopback(host)
            || host.parse() == Ok(self.setting.listen.ip())
            || self.tls.as_ref().is_some_and(|tls| tls.covers(host));
        is_ours.then(|| match (&self.setting.url, &self.tls) {
            (Some(_), _) => self.url.clone(),
            (None, Some(_)) => format!("https://{authority}"),
            (None, None) => format!("http://{authority}"),
        })
    }
}

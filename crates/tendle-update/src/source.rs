//! The place that releases come from.

use std::{
    fmt::Display,
    io::{Read, Write},
    time::Duration,
};

use aws_lc_rs::digest::{self, SHA256};
use semver::Version;
use tendle_core::{Code, Context, Error, Result};
use ureq::{Body, http::Uri};

use crate::{VARIABLE, bad_release, failed};

const MAX_ARCHIVE_BYTES: u64 = 128 << 20;
const MAX_TEXT_BYTES: u64 = 1024;
/// In all, so that a server which drips bytes cannot hold us either.
const FOR_TEXT: Duration = Duration::from_secs(20);
const FOR_ARCHIVE: Duration = Duration::from_secs(30 * 60);

pub struct Source {
    address: String,
    is_encrypted: bool,
}

impl Source {
    /// The checksum comes from the same place as the archive, so the way there must be safe.
    pub fn new(address: &str) -> Result<Self> {
        let uri = address.parse::<Uri>().unwrap_or_default();
        let is_encrypted = uri.scheme_str() == Some("https");
        let is_local = uri.scheme_str() == Some("http")
            && uri.host().is_some_and(tendle_core::host::is_loopback);
        if !(is_encrypted || is_local) || address.contains(['?', '#']) {
            return Err(Error::new(
                Code::InvalidValue,
                format!("{address} is not a release address"),
                format!("set {VARIABLE} to a folder on https, or on http at loopback"),
            ));
        }
        Ok(Self { address: address.trim_end_matches('/').into(), is_encrypted })
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    pub fn latest(&self) -> Result<Version> {
        let url = format!("{}/latest/download/version.txt", self.address);
        self.text(&url)?.trim().parse().map_err(|_| bad_release(format!("{url} holds no version")))
    }

    /// After an error, what was written must not be used.
    pub(crate) fn download(&self, version: &Version, name: &str, mut to: impl Write) -> Result<()> {
        let url = format!("{}/download/v{version}/{name}.tar.gz", self.address);
        let listed = self.text(&format!("{url}.sha256"))?;
        let expected = listed.split_whitespace().next().and_then(|word| hex::decode(word).ok());
        let expected = expected
            .filter(|bytes| bytes.len() == SHA256.output_len())
            .ok_or_else(|| bad_release(format!("{url}.sha256 holds no checksum")))?;

        let too_large =
            || bad_release(format!("{url} is larger than {} MiB", MAX_ARCHIVE_BYTES >> 20));
        let body = self.get(&url, FOR_ARCHIVE)?;
        if body.content_length().is_some_and(|length| length > MAX_ARCHIVE_BYTES) {
            return Err(too_large());
        }
        let mut body = body.into_reader().take(MAX_ARCHIVE_BYTES + 1);
        let (mut hash, mut buffer) = (digest::Context::new(&SHA256), vec![0; 128 << 10]);
        while let count @ 1.. = body.read(&mut buffer).map_err(|cause| lost(&url, cause))? {
            hash.update(&buffer[..count]);
            to.write_all(&buffer[..count]).doing("store the download")?;
        }
        if body.limit() == 0 {
            return Err(too_large());
        }
        if hash.finish().as_ref() != expected {
            return Err(bad_release(format!("{url} does not match its checksum")));
        }
        Ok(())
    }

    fn text(&self, url: &str) -> Result<String> {
        let (body, mut bytes) = (self.get(url, FOR_TEXT)?.into_reader(), Vec::new());
        body.take(MAX_TEXT_BYTES).read_to_end(&mut bytes).map_err(|cause| lost(url, cause))?;
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    fn get(&self, url: &str, patience: Duration) -> Result<Body> {
        // No redirect may lead to plain HTTP on another machine.
        let config = tendle_web::config(url)
            .https_only(self.is_encrypted)
            .max_redirects(if self.is_encrypted { 5 } else { 0 })
            .http_status_as_error(false)
            .timeout_global(Some(patience));
        let response = config.build().new_agent().get(url).call().map_err(|it| lost(url, it))?;
        match response.status().as_u16() {
            200 => Ok(response.into_body()),
            404 => Err(failed(
                format!("there is no {url}"),
                format!("check the version and {VARIABLE}, or build tendle with `cargo install`"),
            )),
            status => Err(lost(url, format!("the server answered {status}"))),
        }
    }
}

fn lost(url: &str, cause: impl Display) -> Error {
    let hint = "check the network and any proxy, then run `tendle update` again";
    failed(format!("cannot download {url}: {cause}"), hint)
}

#[cfg(test)]
mod tests {
    use super::Source;

    #[test]
    fn plain_http_is_only_for_loopback() {
        for good in ["https://a.example/r/", "http://127.0.0.1:1", "http://[::1]/r"] {
            assert!(Source::new(good).is_ok(), "{good}");
        }
        for bad in [
            "http://a.example",
            "http://127.0.0.1.a.example",
            "http://127.0.0.1:1@a.example",
            "https://a.example/?r",
            "file:///r",
            "a.example",
        ] {
            assert!(Source::new(bad).is_err(), "{bad}");
        }
    }
}

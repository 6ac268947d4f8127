//! Fetches a file whose size and hash are known beforehand.

use std::{
    fmt,
    fs::File,
    io::{Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    sync::Arc,
    time::Duration,
};

use aws_lc_rs::digest::{self, SHA256};
use tendle_core::{Code, Context, Error, Result};
use ureq::{
    Agent, Proxy,
    http::Uri,
    tls::{Certificate, RootCerts, TlsConfig},
};

const TO_CONNECT: Duration = Duration::from_secs(5);
/// A slow download may take as long as it needs, but not a silent one.
const SILENCE: Duration = Duration::from_secs(10);

pub struct Pinned {
    pub name: &'static str,
    pub size: u64,
    pub sha256: &'static str,
}

pub struct Client(Agent);

impl Client {
    /// Honours the proxy variables, `SSL_CERT_FILE` and `SSL_CERT_DIR`.
    pub fn new(endpoint: &str) -> Self {
        // A proxy could not reach a mirror on this machine.
        let local = endpoint
            .parse::<Uri>()
            .is_ok_and(|uri| matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]")));
        let roots = rustls_native_certs::load_native_certs().certs;
        let roots = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
        let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::Specific(Arc::new(roots)))
            .unversioned_rustls_crypto_provider(crypto);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(Proxy::try_from_env().filter(|_| !local))
            .user_agent(concat!("tendle/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(Some(TO_CONNECT))
            .timeout_connect(Some(TO_CONNECT))
            .timeout_per_read(Some(SILENCE))
            .timeout_per_write(Some(SILENCE));
        Self(config.build().new_agent())
    }

    /// After an error, what is at `path` must not be used.
    pub fn fetch(
        &self,
        base: &str,
        pinned: &Pinned,
        path: &Path,
        progress: &dyn Fn(u64),
    ) -> Result<()> {
        let url = format!("{base}/{}", pinned.name);
        let failed = |cause: &dyn fmt::Display| {
            let hint = "check the network and any proxy, then try again";
            Error::new(Code::UpstreamFailed, format!("cannot download {url}: {cause}"), hint)
        };
        let writing = format!("write {}", path.display());

        let response = self.0.get(&url).call().map_err(|cause| failed(&cause))?;
        // One byte too many spoils the hash, so there is no need to read more.
        let mut body = response.into_body().into_reader().take(pinned.size + 1);
        let file = File::options().write(true).create_new(true).mode(0o600).open(path);
        let mut file = file.doing(&writing)?;
        let mut hash = digest::Context::new(&SHA256);
        let mut buffer = vec![0; 128 << 10];
        let mut done = 0;
        loop {
            let count = body.read(&mut buffer).map_err(|cause| failed(&cause))?;
            if count == 0 {
                break;
            }
            hash.update(&buffer[..count]);
            file.write_all(&buffer[..count]).doing(&writing)?;
            done += count as u64;
            progress(done.min(pinned.size));
        }
        if hex::encode(hash.finish()) != pinned.sha256 {
            return Err(Error::new(
                Code::UpstreamFailed,
                format!("{url} does not have the expected hash, so nothing was installed"),
                "check that no proxy or mirror changes downloads, then try again",
            ));
        }
        file.sync_all().doing(&writing)
    }
}

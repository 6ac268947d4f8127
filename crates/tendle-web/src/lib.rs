//! The settings that every blocking HTTP client shares: certificates, proxy and patience.

use std::{sync::Arc, time::Duration};

use tendle_core::host::is_loopback;
use ureq::{
    Agent, Proxy,
    config::ConfigBuilder,
    http::Uri,
    tls::{Certificate, RootCerts, TlsConfig},
    typestate::AgentScope,
};

const TO_CONNECT: Duration = Duration::from_secs(5);
/// A slow transfer may take as long as it needs, but not a silent one.
const SILENCE: Duration = Duration::from_secs(10);

/// For a client of `endpoint`. Honours the proxy variables, `SSL_CERT_FILE` and `SSL_CERT_DIR`.
pub fn config(endpoint: &str) -> ConfigBuilder<AgentScope> {
    // A proxy could not reach a server on this machine.
    let local = endpoint.parse::<Uri>().is_ok_and(|uri| uri.host().is_some_and(is_loopback));
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
    let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::Specific(Arc::new(roots)))
        .unversioned_rustls_crypto_provider(crypto);
    Agent::config_builder()
        .tls_config(tls.build())
        .proxy(Proxy::try_from_env().filter(|_| !local))
        .user_agent(concat!("tendle/", env!("CARGO_PKG_VERSION")))
        .timeout_resolve(Some(TO_CONNECT))
        .timeout_connect(Some(TO_CONNECT))
        .timeout_per_read(Some(SILENCE))
        .timeout_per_write(Some(SILENCE))
}

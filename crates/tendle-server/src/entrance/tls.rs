//! The server's certificate and key.

use std::{fmt::Display, fs, os::unix::fs::MetadataExt, sync::Arc};

use rustls::{
    ServerConfig,
    client::verify_server_name,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
    server::ParsedCertificate,
};
use tendle_api::serve::Tls;
use tendle_core::{Code, Context, Error, Result, sandbox::SYSTEM};
use tokio_rustls::TlsAcceptor;

const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct Certified {
    pub acceptor: TlsAcceptor,
    leaf: CertificateDer<'static>,
}

fn unusable(path: &str, cause: impl Display) -> Error {
    let hint = "give --tls-cert the chain and --tls-key its unencrypted key, both as PEM files";
    Error::new(Code::InvalidValue, format!("{path} cannot be used for TLS: {cause}"), hint)
}

fn contents(path: &str) -> Result<Vec<u8>> {
    // A pipe would stall the daemon.
    let metadata = fs::metadata(path).doing(format_args!("read {path}"))?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(unusable(path, "it is not a small, regular file"));
    }
    fs::read(path).doing(format_args!("read {path}"))
}

/// A sandbox sees the system's folders, with the daemon's rights unless those are root's.
fn check_hidden(key: &str) -> Result<()> {
    let doing = format_args!("read {key}");
    let (path, mode) =
        (fs::canonicalize(key).doing(doing)?, fs::metadata(key).doing(doing)?.mode());
    let is_readable = mode & 0o004 != 0 || !rustix::process::geteuid().is_root();
    if is_readable && SYSTEM.iter().any(|top| path.starts_with(top)) {
        let message = format!("every sandbox could read the private key {}", path.display());
        let hint = "keep it outside /etc, /opt and /usr, as in the state directory";
        return Err(Error::new(Code::InvalidValue, message, hint));
    }
    Ok(())
}

impl Certified {
    pub fn read(files: &Tls) -> Result<Self> {
        check_hidden(&files.key)?;
        let chain = contents(&files.certificate)?;
        let chain: Vec<_> =
            CertificateDer::pem_slice_iter(&chain).collect::<Result<_, _>>().unwrap_or_default();
        let leaf = chain
            .first()
            .ok_or_else(|| unusable(&files.certificate, "it holds no certificate"))?
            .clone();
        // The parser's own message may quote a line of the key.
        let key = PrivateKeyDer::from_pem_slice(&contents(&files.key)?)
            .map_err(|_| unusable(&files.key, "it holds no private key"))?;
        let mut config =
            ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
                .with_safe_default_protocol_versions()
                .and_then(|config| config.with_no_client_auth().with_single_cert(chain, key))
                .map_err(|error| match error {
                    rustls::Error::InconsistentKeys(_) => {
                        unusable(&files.key, "it is not the certificate's key")
                    }
                    other => unusable(&files.certificate, other),
                })?;
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(Self { acceptor: Arc::new(config).into(), leaf })
    }

    pub fn covers(&self, host: &str) -> bool {
        match (ParsedCertificate::try_from(&self.leaf), ServerName::try_from(host)) {
            (Ok(certificate), Ok(name)) => verify_server_name(&certificate, &name).is_ok(),
            _ => false,
        }
    }
}

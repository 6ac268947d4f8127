//! Opens a connection to a server, within a bounded time.

use std::{
    env, io,
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures_util::future::select_ok;
use rustix::net::sockopt;
use rustls::{
    CertificateError, ClientConfig, Error::InvalidCertificate, RootCertStore, pki_types::ServerName,
};
use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use tendle_core::{Code, Error, Result};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpStream, lookup_host},
    time::{sleep, timeout},
};
use tokio_rustls::TlsConnector;

use super::Address;

/// For the name, the connection and the handshake together.
const PATIENCE: Duration = Duration::from_secs(10);
/// The head start that each of a host's addresses has over the next, as in RFC 8305.
const STAGGER: Duration = Duration::from_millis(250);
const KEEPALIVE: Duration = Duration::from_secs(10);
const UNACKNOWLEDGED_MS: u32 = 30_000;
const BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

pub trait Wire: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Wire for T {}

/// Fails with `Unreachable` if another try may go better.
pub async fn dial(address: &Address) -> Result<Box<dyn Wire>> {
    let late = || io::Error::other(format!("no connection within {} s", PATIENCE.as_secs()));
    let outcome = timeout(PATIENCE, open(address)).await.unwrap_or_else(|_| Err(late()));
    outcome.map_err(|error| {
        let hint = match tls_error(&error) {
            Some(InvalidCertificate(CertificateError::Other(_))) => {
                "the server needs another certificate; one that signs itself must have basicConstraints=CA:FALSE"
            }
            Some(InvalidCertificate(_)) => {
                "check the address and your clock; if your team has its own certificate authority, name its file in SSL_CERT_FILE"
            }
            Some(_) => "check that the server speaks https at this port",
            None => return Error::new(Code::Unreachable, error.to_string(), "try again"),
        };
        Error::new(Code::ServerUnreachable, format!("TLS failed: {error}"), hint)
    })
}

fn tls_error(error: &io::Error) -> Option<&rustls::Error> {
    error.get_ref()?.downcast_ref()
}

async fn open(address: &Address) -> io::Result<Box<dyn Wire>> {
    static LIKELY: OnceLock<TlsConnector> = OnceLock::new();
    static ALL: OnceLock<TlsConnector> = OnceLock::new();
    if !address.is_tls {
        return Ok(Box::new(tcp(address).await?));
    }
    let name = ServerName::try_from(address.host().to_owned()).map_err(io::Error::other)?;
    // Reading every root on the system takes longer than a whole command, so one file comes first.
    let likely = ALL.get().unwrap_or_else(|| LIKELY.get_or_init(|| connector(false)));
    Ok(Box::new(match likely.connect(name.clone(), tcp(address).await?).await {
        Err(error)
            if matches!(tls_error(&error), Some(InvalidCertificate(_))) && ALL.get().is_none() =>
        {
            ALL.get_or_init(|| connector(true)).connect(name, tcp(address).await?).await?
        }
        outcome => outcome?,
    }))
}

fn connector(with_all_roots: bool) -> TlsConnector {
    let named = env::var_os("SSL_CERT_FILE").filter(|path| !path.is_empty()).map(PathBuf::from);
    let bundle = BUNDLES.iter().map(Path::new).find(|path| path.exists());
    let first = if with_all_roots { bundle } else { named.as_deref().or(bundle) };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(load_certs_from_paths(first, None).certs);
    if with_all_roots {
        roots.add_parsable_certificates(load_native_certs().certs);
    }
    let crypto = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = ClientConfig::builder_with_provider(crypto)
        .with_safe_default_protocol_versions()
        .expect("the provider has the default versions");
    Arc::new(config.with_root_certificates(roots).with_no_client_auth()).into()
}

async fn tcp(address: &Address) -> io::Result<TcpStream> {
    let found = lookup_host((address.host(), address.port)).await?;
    // Whatever a resolver says of localhost, plain text stays on this machine.
    let found: Vec<_> = found.filter(|it| address.is_tls || it.ip().is_loopback()).collect();
    let stream = match found[..] {
        [] => return Err(io::Error::other("its name has no usable address")),
        [only] => TcpStream::connect(only).await?,
        _ => select_ok((0..).zip(found).map(|(turn, it)| Box::pin(attempt(turn, it)))).await?.0,
    };
    stream.set_nodelay(true)?;
    sockopt::set_socket_keepalive(&stream, true)?;
    sockopt::set_tcp_keepidle(&stream, KEEPALIVE)?;
    sockopt::set_tcp_keepintvl(&stream, KEEPALIVE / 2)?;
    #[cfg(target_os = "linux")]
    sockopt::set_tcp_user_timeout(&stream, UNACKNOWLEDGED_MS)?;
    Ok(stream)
}

async fn attempt(turn: u32, address: SocketAddr) -> io::Result<TcpStream> {
    // Loopback refuses at once, so there is nothing to wait for.
    if turn > 0 && !address.ip().is_loopback() {
        sleep(STAGGER * turn).await;
    }
    TcpStream::connect(address).await
}

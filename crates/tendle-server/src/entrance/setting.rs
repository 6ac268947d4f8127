//! What `serve` was last told, kept for the next daemon.

use std::{
    fs, io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::Path,
};

use serde::{Deserialize, Serialize};
use tendle_api::serve::{Serve, Tls};
use tendle_core::{Code, Context, Error, Result};

const FILE: &str = "serve.json";
const VERSION: u32 = 1;
const DEFAULT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 7435);

#[derive(Clone, Serialize, Deserialize)]
pub struct Setting {
    version: u32,
    pub is_on: bool,
    pub listen: SocketAddr,
    pub tls: Option<Tls>,
    pub behind_proxy: bool,
    pub url: Option<String>,
}

/// Whether a team depends on this state directory's daemon.
pub fn is_serving(home: &Path) -> bool {
    Setting::read(home).is_ok_and(|setting| setting.is_some_and(|setting| setting.is_on))
}

fn address(text: &str) -> Result<SocketAddr> {
    text.replacen("localhost:", "127.0.0.1:", 1).parse().map_err(|_| {
        let hint = "give an IP address and a port, such as 127.0.0.1:7435, 0.0.0.0:443 or [::]:443";
        Error::new(Code::Usage, format!("'{text:.100}' is not an address to listen on"), hint)
    })
}

impl Setting {
    /// For a listener that is not the team's, and so is never stored here.
    pub fn on_loopback(port: u16) -> Self {
        let listen = SocketAddr::new(DEFAULT.ip(), port);
        Self { version: VERSION, is_on: true, listen, tls: None, behind_proxy: false, url: None }
    }

    pub fn read(home: &Path) -> Result<Option<Self>> {
        let path = home.join(FILE);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            outcome => outcome.doing(format_args!("read {}", path.display()))?,
        };
        let value: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if value["version"].as_u64().is_some_and(|version| version > VERSION.into()) {
            return Err(Error::too_new(path.display()));
        }
        serde_json::from_value(value).map(Some).map_err(|error| {
            let message = format!("{} cannot be read: {error}", path.display());
            Error::new(Code::Damaged, message, "run `tendle serve --listen ADDR` to write it anew")
        })
    }

    /// The setting that a request leads to.
    pub fn after(home: &Path, wanted: Serve) -> Result<Self> {
        let listen = match &wanted.listen {
            Some(text) => address(text)?,
            None => match Self::read(home)? {
                Some(stored) if wanted == Serve::default() => {
                    return Ok(Self { is_on: true, ..stored });
                }
                stored => stored.map_or(DEFAULT, |stored| stored.listen),
            },
        };
        let Serve { tls, behind_proxy, url, .. } = wanted;
        Ok(Self { version: VERSION, is_on: true, listen, tls, behind_proxy, url })
    }

    pub fn turn_off(home: &Path) -> Result<()> {
        Self::read(home)?.map_or(Ok(()), |stored| Self { is_on: false, ..stored }.write(home))
    }

    pub fn write(&self, home: &Path) -> Result<()> {
        let write = || tendle_private::replace(home, FILE, &serde_json::to_vec_pretty(self)?);
        write().doing("store the setting of `serve`")
    }
}

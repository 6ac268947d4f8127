//! Encrypts provider keys and variables, so that the database and its backups hold none in the clear.

use std::{fs, io, path::Path};

use chacha20poly1305::{
    AeadCore, KeyInit, XChaCha20Poly1305,
    aead::{Aead, OsRng},
};
use serde::{Serialize, de::DeserializeOwned};
use tendle_core::{Context, Error, Result, provider::Secret};

use crate::database::to_json;

const FILE: &str = "vault.key";
const HEADER: &[u8] = b"tendle-vault 1\n";
const NONCE_BYTES: usize = 24;

pub struct Vault(XChaCha20Poly1305);

impl Vault {
    pub fn open(directory: &Path) -> Result<Self> {
        let path = directory.join(FILE);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => create(directory),
            read => read,
        };
        let bytes = bytes.doing(format_args!("open {}", path.display()))?;
        let cipher =
            bytes.strip_prefix(HEADER).and_then(|key| XChaCha20Poly1305::new_from_slice(key).ok());
        cipher.map(Self).ok_or_else(|| Error::too_new(path.display()))
    }

    pub fn seal(&self, secret: &Secret) -> Vec<u8> {
        let nonce = XChaCha20Poly1305::generate_nonce(OsRng);
        let sealed = self
            .0
            .encrypt(&nonce, secret.0.as_bytes())
            .expect("it is far below the cipher's limit");
        [&nonce[..], &sealed].concat()
    }

    pub fn seal_json(&self, value: &impl Serialize) -> Vec<u8> {
        self.seal(&Secret(to_json(value)))
    }

    pub fn unseal_json<T: DeserializeOwned>(&self, sealed: &[u8]) -> Option<T> {
        serde_json::from_str(&self.unseal(sealed)?.0).ok()
    }

    /// `None` if another vault sealed it.
    pub fn unseal(&self, sealed: &[u8]) -> Option<Secret> {
        let (nonce, sealed) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        String::from_utf8(self.0.decrypt(nonce.into(), sealed).ok()?).ok().map(Secret)
    }
}

fn create(directory: &Path) -> io::Result<Vec<u8>> {
    let bytes = [HEADER, &XChaCha20Poly1305::generate_key(OsRng)].concat();
    tendle_private::replace(directory, FILE, &bytes).map(|()| bytes)
}

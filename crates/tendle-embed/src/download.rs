//! Fetches a file whose size and hash are known beforehand.

use std::{
    fmt,
    fs::File,
    io::{Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use aws_lc_rs::digest::{self, SHA256};
use tendle_core::{Code, Context, Error, Result};
use ureq::Agent;

pub struct Pinned {
    pub name: &'static str,
    pub size: u64,
    pub sha256: &'static str,
}

pub struct Client(Agent);

impl Client {
    pub fn new(endpoint: &str) -> Self {
        Self(tendle_web::config(endpoint).build().new_agent())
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

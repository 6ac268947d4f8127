//! A copy of the whole state, made while it is in use.

use std::io::Write;

use bytes::Bytes;
use http::Method;
use http_body_util::BodyExt;
use tendle_core::{Code, Context, Error, Result};

use crate::Client;

impl Client {
    /// Writes the archive as it arrives. It is whole only if it matches the hash that ends it.
    pub async fn backup(&mut self, into: &mut impl Write) -> Result<()> {
        let mut body = self.send(Method::POST, "backups", (), Bytes::new()).await?.into_body();
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|cause| {
                let message = format!("the connection was lost during the backup: {cause}");
                Error::new(Code::Unreachable, message, "run the command again")
            })?;
            into.write_all(&frame.into_data().unwrap_or_default()).doing("write the backup")?;
        }
        Ok(())
    }
}

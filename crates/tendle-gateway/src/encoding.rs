//! Undoes a content encoding, within a bound on what comes out.

use std::io::{self, Write};

use flate2::write::{MultiGzDecoder, ZlibDecoder};
use http::{HeaderMap, header};

use crate::MAX_BODY_BYTES;

pub struct Sink {
    decoded: Vec<u8>,
    room: usize,
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let too_large = || {
            let cause = format!("it is larger than {} MiB when decoded", MAX_BODY_BYTES >> 20);
            io::Error::new(io::ErrorKind::FileTooLarge, cause)
        };
        self.room = self.room.checked_sub(bytes.len()).ok_or_else(too_large)?;
        self.decoded.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub enum Decoder {
    Gzip(Box<MultiGzDecoder<Sink>>),
    Deflate(Box<ZlibDecoder<Sink>>),
    Zstd(Box<zstd::stream::write::Decoder<'static, Sink>>),
}

impl Decoder {
    /// `None` if the body is not encoded.
    pub fn for_headers(headers: &HeaderMap) -> io::Result<Option<Self>> {
        let Some(encoding) = headers.get(header::CONTENT_ENCODING) else { return Ok(None) };
        let sink = Sink { decoded: Vec::new(), room: MAX_BODY_BYTES };
        Ok(Some(match &encoding.as_bytes().to_ascii_lowercase()[..] {
            b"identity" => return Ok(None),
            b"gzip" | b"x-gzip" => Self::Gzip(MultiGzDecoder::new(sink).into()),
            b"deflate" => Self::Deflate(ZlibDecoder::new(sink).into()),
            b"zstd" => Self::Zstd(zstd::stream::write::Decoder::new(sink)?.into()),
            _ => {
                return Err(io::Error::other(format!(
                    "the encoding {encoding:?} is not gzip, deflate or zstd"
                )));
            }
        }))
    }

    /// All that can be decoded now that `bytes` have arrived.
    pub fn feed(&mut self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        let pass =
            |decoder: &mut dyn Write| decoder.write_all(bytes).and_then(|()| decoder.flush());
        let sink = match self {
            Self::Gzip(decoder) => pass(decoder).map(|()| decoder.get_mut()),
            Self::Deflate(decoder) => pass(decoder).map(|()| decoder.get_mut()),
            Self::Zstd(decoder) => pass(decoder).map(|()| decoder.get_mut()),
        };
        Ok(std::mem::take(&mut sink?.decoded))
    }
}

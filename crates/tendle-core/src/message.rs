//! Messages on a byte stream: two little-endian 32-bit lengths, that much JSON, and that many raw bytes.

use std::io;

use serde::{Serialize, de::DeserializeOwned};

const MAX_BYTES: usize = 16 << 20;

pub fn encode(message: &impl Serialize, raw: &[u8]) -> Vec<u8> {
    let json = serde_json::to_vec(message).expect("messages have only string keys");
    [&(json.len() as u32).to_le_bytes()[..], &(raw.len() as u32).to_le_bytes(), &json, raw].concat()
}

/// Takes the first message out of `buffer`, if all of it has arrived.
pub fn decode<T: DeserializeOwned>(buffer: &mut Vec<u8>) -> io::Result<Option<(T, Vec<u8>)>> {
    let ([json, raw, ..], _) = buffer.as_chunks() else { return Ok(None) };
    let json_end = 8 + u32::from_le_bytes(*json) as usize;
    let end = json_end + u32::from_le_bytes(*raw) as usize;
    if end > MAX_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    if buffer.len() < end {
        return Ok(None);
    }
    let message = (serde_json::from_slice(&buffer[8..json_end])?, buffer[json_end..end].to_vec());
    *buffer = buffer.split_off(end);
    Ok(Some(message))
}

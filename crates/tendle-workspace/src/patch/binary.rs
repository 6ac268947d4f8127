//! Git's binary patch: the whole new content, deflated, in lines of base 85.

use std::io::{self, Write};

use flate2::{Compression, write::ZlibEncoder};
use sha1_smol::Sha1;

use super::Sides;
use crate::change_set::Content;

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// The first character of a line says how many bytes it holds, from 1 to 52.
const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

pub fn write([old, new]: Sides, out: &mut dyn Write) -> io::Result<()> {
    let size = new.map_or(0, |new| new.node.size);
    writeln!(out, "index {}..{}\nGIT binary patch\nliteral {size}", name(old)?, name(new)?)?;
    let mut deflater = ZlibEncoder::new(Vec::new(), Compression::fast());
    for block in new.into_iter().flat_map(Content::blocks) {
        deflater.write_all(&block?)?;
        let deflated = deflater.get_mut();
        let whole = deflated.len() - deflated.len() % LENGTHS.len();
        out.write_all(&encode(deflated.drain(..whole).as_slice()))?;
    }
    out.write_all(&encode(&deflater.finish()?))?;
    writeln!(out)
}

/// The blob's name, which git checks before and after.
fn name(content: Option<&Content>) -> io::Result<String> {
    let Some(content) = content else { return Ok("0".repeat(40)) };
    let mut hash = Sha1::from(format!("blob {}\0", content.node.size));
    for block in content.blocks() {
        hash.update(&block?);
    }
    Ok(hash.digest().to_string())
}

fn encode(bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(bytes.len() * 4 / 3);
    for line in bytes.chunks(LENGTHS.len()) {
        text.push(LENGTHS[line.len() - 1]);
        for group in line.chunks(4) {
            let mut padded = [0; 4];
            padded[..group.len()].copy_from_slice(group);
            let value = u32::from_be_bytes(padded);
            text.extend(
                [4, 3, 2, 1, 0].map(|power| DIGITS[(value / 85_u32.pow(power) % 85) as usize]),
            );
        }
        text.push(b'\n');
    }
    text
}

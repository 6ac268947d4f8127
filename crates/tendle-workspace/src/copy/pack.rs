//! Files on their way into a session.

use std::{
    fs::{self, File, Metadata},
    io::{self, BufWriter, Read, Write},
    os::unix::fs::MetadataExt,
    path::Path,
};

use tar::{Builder, Header};
use tendle_core::{Context, Result};

use super::Copied;

const BUFFER_BYTES: usize = 256 << 10;

/// Writes an archive that holds the canonical `source` as `name`. The state directory, devices,
/// FIFOs and sockets are left out.
pub fn pack(
    source: &Path,
    name: &Path,
    state_directory: &Path,
    into: impl Write,
) -> Result<Copied> {
    let state = state_directory.canonicalize().unwrap_or_else(|_| state_directory.into());
    let mut archive = Builder::new(BufWriter::with_capacity(BUFFER_BYTES, into));
    let (mut copied, mut waiting) = (Copied::default(), vec![(source.to_owned(), name.to_owned())]);
    while let Some((path, name)) = waiting.pop() {
        let doing = format_args!("copy {}", path.display());
        let metadata = path.symlink_metadata().doing(doing)?;
        if path.starts_with(&state)
            || !(metadata.is_dir() || metadata.is_file() || metadata.is_symlink())
        {
            copied.left_out.push(path);
            continue;
        }
        // The folder that takes only the contents keeps its own mode.
        if name != Path::new(".") {
            copied.bytes += append(&mut archive, &path, &name, &metadata).doing(doing)?;
        }
        if !metadata.is_dir() {
            copied.files += 1;
            continue;
        }
        for child in fs::read_dir(&path).doing(doing)? {
            let child = child.doing(doing)?;
            waiting.push((child.path(), name.join(child.file_name())));
        }
    }
    archive.into_inner().and_then(|mut buffer| buffer.flush()).doing("send the files")?;
    Ok(copied)
}

/// Returns the size of the content.
fn append(
    archive: &mut Builder<impl Write>,
    path: &Path,
    name: &Path,
    metadata: &Metadata,
) -> io::Result<u64> {
    let mut header = Header::new_gnu();
    header.set_metadata(metadata);
    header.set_mode(metadata.mode() & 0o777);
    if metadata.is_symlink() {
        archive.append_link(&mut header, name, fs::read_link(path)?)?;
    } else if metadata.is_dir() {
        archive.append_data(&mut header, name, io::empty())?;
    } else {
        // The header has promised a size, whatever happens to the file meanwhile.
        let mut content = File::open(path)?.take(metadata.len());
        archive.append_data(&mut header, name, &mut content)?;
        if content.limit() > 0 {
            return Err(io::Error::other("it shrank while it was read"));
        }
    }
    header.size()
}

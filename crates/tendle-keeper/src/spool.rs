//! A session's output on disk: frames, in segment files that are named by their first offset.
//!
//! Offsets count frame bytes from the start of the session and never go back.

use std::{
    collections::VecDeque,
    fs::{self, File},
    io,
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use tendle_core::output::Frame;

const HEADER: &[u8] = b"tendle-spool 1\n";
const SEGMENT_BYTES: u64 = 1 << 20;
/// Older output is deleted, once it is released.
pub const RETAINED_BYTES: u64 = 32 << 20;
/// A program waits while this much of its output is not released.
const WINDOW_BYTES: u64 = 8 << 20;
/// Holds at least one frame of the largest size.
const READ_BYTES: u64 = 256 << 10;

fn segment_path(directory: &Path, start: u64) -> PathBuf {
    directory.join(format!("{start:016x}"))
}

/// The first offset of each segment, in order.
pub fn segments(directory: &Path) -> io::Result<Vec<u64>> {
    let mut starts = Vec::new();
    // The C library's buffer for this has 32 KiB, which would spread each keeper's heap.
    for entry in rustix::fs::Dir::new(File::open(directory)?)? {
        starts.extend(
            entry?.file_name().to_str().ok().and_then(|name| u64::from_str_radix(name, 16).ok()),
        );
    }
    starts.sort_unstable();
    Ok(starts)
}

/// Whole frames, and the offset of the first.
#[derive(Default)]
pub struct Chunk {
    pub start: u64,
    pub bytes: Vec<u8>,
}

impl Chunk {
    pub fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

/// Some frames from `from` on, or from the oldest that is kept. None at the end of the spool.
pub fn read(directory: &Path, from: u64) -> io::Result<Chunk> {
    let starts = segments(directory)?;
    let first = starts.partition_point(|start| *start <= from).saturating_sub(1);
    for segment in &starts[first..] {
        let start = from.max(*segment);
        match read_segment(&segment_path(directory, *segment), start - segment, READ_BYTES) {
            Ok(bytes) if !bytes.is_empty() => return Ok(Chunk { start, bytes }),
            // Rotated away since it was listed.
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(Chunk { start: from, bytes: Vec::new() })
}

fn read_segment(path: &Path, skip: u64, most: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let at = skip.saturating_add(HEADER.len() as u64);
    let mut bytes = vec![0; file.metadata()?.len().saturating_sub(at).min(most) as usize];
    if bytes.is_empty() {
        return Ok(bytes);
    }
    let mut header = [0; HEADER.len()];
    file.read_exact_at(&mut header, 0)?;
    // Zeros are what a power cut leaves.
    if header != HEADER && header != [0; HEADER.len()] {
        return Err(io::Error::other(format!("{} has an unknown format", path.display())));
    }
    let length = file.read_at(&mut bytes, at)?;
    bytes.truncate(Frame::whole_length(&bytes[..length]));
    Ok(bytes)
}

/// Drops what follows `end`, which is the end of a frame.
pub fn truncate(directory: &Path, end: u64) -> io::Result<()> {
    for start in segments(directory)?.into_iter().rev() {
        let path = segment_path(directory, start);
        if start <= end {
            let (file, length) =
                (File::options().write(true).open(path)?, HEADER.len() as u64 + end - start);
            return if file.metadata()?.len() > length { file.set_len(length) } else { Ok(()) };
        }
        fs::remove_file(path)?;
    }
    Ok(())
}

/// Appends frames. There is one at a time: the keeper's, or the engine's once the keeper is gone.
pub struct Writer {
    directory: PathBuf,
    segments: VecDeque<u64>,
    current: Option<File>,
    end: u64,
    released: u64,
}

impl Writer {
    pub fn open(directory: &Path) -> io::Result<Self> {
        let segments = VecDeque::from(segments(directory)?);
        let (mut current, mut end) = (None, 0);
        if let Some(last) = segments.back() {
            let path = segment_path(directory, *last);
            let length = read_segment(&path, 0, u64::MAX)?.len() as u64;
            let file = File::options().write(true).open(path)?;
            file.write_all_at(HEADER, 0)?;
            file.set_len(HEADER.len() as u64 + length)?;
            (current, end) = (Some(file), last + length);
        }
        Ok(Self { directory: directory.into(), segments, current, end, released: 0 })
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn has_room(&self) -> bool {
        self.end.saturating_sub(self.released) < WINDOW_BYTES
    }

    pub fn release(&mut self, offset: u64) {
        self.released = self.released.max(offset);
    }

    /// Appends encoded frames. After a failure, such as a full disk, append the same ones again.
    pub fn append(&mut self, frames: &[u8]) -> io::Result<()> {
        let used = self.end - self.segments.back().copied().unwrap_or(0);
        match self.current.as_ref().filter(|_| used < SEGMENT_BYTES) {
            Some(file) => file.write_all_at(frames, HEADER.len() as u64 + used)?,
            None => {
                self.rotate();
                let mut options = File::options();
                options.write(true).create(true).mode(0o600);
                let file = options.open(segment_path(&self.directory, self.end))?;
                file.write_all_at(HEADER, 0)?;
                file.write_all_at(frames, HEADER.len() as u64)?;
                self.segments.push_back(self.end);
                self.current = Some(file);
            }
        }
        self.end += frames.len() as u64;
        Ok(())
    }

    fn rotate(&mut self) {
        let keep_from =
            self.released.min((self.end + SEGMENT_BYTES).saturating_sub(RETAINED_BYTES));
        while self.segments.get(1).is_some_and(|next| *next <= keep_from) {
            let _ = fs::remove_file(segment_path(&self.directory, self.segments[0]));
            self.segments.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use tendle_core::{Moment, output::Stream};

    use super::*;

    fn frame(payload: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::new();
        Frame { stream: Stream::Out, at: Moment(0), payload }.encode(&mut bytes);
        bytes
    }

    #[test]
    fn only_released_output_is_rotated_away() {
        let directory = tempfile::tempdir().unwrap();
        let mut writer = Writer::open(directory.path()).unwrap();
        let big = frame(&[b'x'; 60_000]);
        while writer.end() < 2 * RETAINED_BYTES {
            writer.append(&big).unwrap();
        }
        assert!(!writer.has_room());
        assert_eq!(read(directory.path(), 0).unwrap().start, 0);

        writer.release(writer.end());
        (0..40).for_each(|_| writer.append(&big).unwrap());
        let kept = writer.end() - read(directory.path(), 0).unwrap().start;
        assert!(kept.abs_diff(RETAINED_BYTES) < 2 * SEGMENT_BYTES, "{kept}");
    }

    #[test]
    fn a_torn_frame_is_never_read_and_is_written_over() {
        let directory = tempfile::tempdir().unwrap();
        let torn = [frame(b"whole"), frame(b"a frame cut short")[..20].to_vec()].concat();
        Writer::open(directory.path()).unwrap().append(&torn).unwrap();
        assert_eq!(read(directory.path(), 0).unwrap().bytes, frame(b"whole"));

        Writer::open(directory.path()).unwrap().append(&frame(b"next")).unwrap();
        assert_eq!(
            read(directory.path(), 0).unwrap().bytes,
            [frame(b"whole"), frame(b"next")].concat()
        );
    }
}

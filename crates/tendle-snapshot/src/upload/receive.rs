//! The store's side of an upload.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, BufReader, ErrorKind, Read, Write},
    path::PathBuf,
    time::{Duration, Instant, SystemTime},
};

use serde::Serialize;
use tendle_core::{Code, Context, Digest, Error, Result};

use super::{
    BUFFER, Listed, MAX_LISTING, MAX_PART, Part, VERSION, What,
    inflow::{Arrived, Inflow},
    plan::{self, refused},
};
use crate::{
    Item, Kind, Saved, Store,
    disk::stat_cache::StatCache,
    objects::{self, Effort, Intake},
    record, trash,
    tree::{content, draft::Draft, trail::Trail},
    workers,
};

/// How long an upload is kept for a session to be made of it.
const GRACE: Duration = Duration::from_secs(10 * 60);
/// How long the stat cache of a source is kept after its last upload.
const REMEMBERED: Duration = Duration::from_secs(30 * 24 * 60 * 60);

impl Store {
    /// Answers `Listing::send`, and tells it of any error. `source` names the sender's folder, so
    /// that its next upload need send only what has changed. Not durable until `sync`, and safe
    /// from `collect` for ten minutes.
    pub fn receive(&self, stream: &mut (impl Read + Write), source: &[u8]) -> Result<Saved> {
        self.receive_and(stream, source, |_, _| {})
    }

    /// `note` hears of the tree before the sender does.
    pub fn receive_and<S: Read + Write>(
        &self,
        stream: &mut S,
        source: &[u8],
        note: impl FnOnce(&S, Digest),
    ) -> Result<Saved> {
        let _lease = self.lease();
        let stream = &mut BufReader::with_capacity(BUFFER, stream);
        let saved = self.take_upload(stream, source).inspect(|saved| {
            note(stream.get_ref(), saved.tree);
            let mut received = self.received.lock();
            received.retain(|(at, _)| at.elapsed() < GRACE);
            received.push((Instant::now(), saved.tree));
        });
        let told = answer(stream.get_mut(), saved.as_ref().map(|saved| saved.tree));
        saved.and_then(|saved| told.map(|()| saved))
    }

    pub(crate) fn recent_uploads(&self) -> Vec<Digest> {
        let received = self.received.lock();
        received.iter().filter(|(at, _)| at.elapsed() < GRACE).map(|&(_, tree)| tree).collect()
    }

    pub(crate) fn forget_old_sources(&self) -> Result<()> {
        for source in record::list_folder(&self.sources())? {
            let used = source.metadata().and_then(|metadata| metadata.modified());
            if used.is_ok_and(|used| used.elapsed().is_ok_and(|idle| idle > REMEMBERED)) {
                trash::remove(&source.path())?;
            }
        }
        Ok(())
    }

    fn sources(&self) -> PathBuf {
        self.directory.join("sources")
    }

    fn take_upload(
        &self,
        stream: &mut BufReader<impl Read + Write>,
        source: &[u8],
    ) -> Result<Saved> {
        if super::receive_bytes(stream, 1).map_err(broken)? != [VERSION] {
            return Err(Error::too_new("the upload"));
        }
        let listing: Vec<Listed> = super::receive(stream, MAX_LISTING).map_err(broken)?;
        let order = plan::check(&listing)?;
        let intake = &Intake::new(self.objects()?, Effort::Files);
        // Two uploads of one source may tear this file between them, which only empties it.
        let stats = self.sources().join(objects::hash(source).to_string());
        let cache = StatCache::load(&stats);

        let Needs { mut drafts, wanted, twins } = Needs::of(&listing, &cache, intake);
        answer(stream.get_mut(), Ok(&wanted))?;
        let pool = workers::pool()?;
        let arrived = Inflow::run(&pool, intake, wanted.len(), |inflow| {
            loop {
                match super::receive(stream, MAX_PART).map_err(broken)? {
                    Part::Chunk { offset, length } => {
                        inflow.expect(offset, length)?;
                        inflow.add(super::receive_bytes(stream, length as usize).map_err(broken)?);
                    }
                    Part::Abandoned => return Err(broken(io::Error::other("the sender gave up"))),
                    last => return Ok(last),
                }
            }
        })?;
        for (&number, arrived) in wanted.iter().zip(arrived) {
            drafts[number as usize] = settle(&listing[number as usize], arrived, intake, &cache)?;
        }
        for (twin, first) in twins {
            drafts[twin] = drafts[first].clone();
        }

        let planned = order.into_iter().map(|number| (&listing[number], drafts[number].take()));
        let kept = |(entry, draft): &plan::Planned| {
            draft.is_some() || matches!(entry.what, What::Folder { .. })
        };
        let mut planned: Vec<_> = planned.filter(kept).collect();
        let built =
            pool.install(|| plan::build(intake, &mut planned, 0, &Trail::TOP)?.finish(intake))?;
        let _ = tendle_private::make_folder(&self.sources());
        cache.keep(&stats);
        let _ = File::open(&stats).and_then(|file| file.set_modified(SystemTime::now()));
        Ok(Saved::new(built, intake))
    }
}

/// What the store knows of a listing's files before any is sent.
struct Needs {
    drafts: Vec<Option<Draft>>,
    wanted: Vec<u32>,
    /// Further names of wanted files, each with the entry that is asked for.
    twins: Vec<(usize, usize)>,
}

impl Needs {
    fn of(listing: &[Listed], cache: &StatCache, intake: &Intake) -> Self {
        let (mut wanted, mut twins, mut firsts) = (Vec::new(), Vec::new(), HashMap::new());
        let draft = |(number, entry): (usize, &Listed)| {
            match entry.what {
                What::Folder { .. } => return None,
                What::Bytes { .. } => {}
                What::Host(status) => {
                    if let Some(content) = cache.recall(intake.objects, &status) {
                        return Some(status.draft(status.kind()?, status.size, content));
                    }
                    let first =
                        status.shared().map(|_| *firsts.entry(status.stamp()).or_insert(number));
                    if let Some(first) = first.filter(|&first| first != number) {
                        twins.push((number, first));
                        return None;
                    }
                }
            }
            wanted.push(number as u32);
            None
        };
        let drafts = listing.iter().enumerate().map(draft).collect();
        Self { drafts, wanted, twins }
    }
}

/// The draft of a file that has arrived, or `None` if it had vanished.
fn settle(
    entry: &Listed,
    arrived: Arrived,
    intake: &Intake,
    cache: &StatCache,
) -> Result<Option<Draft>> {
    let Part::End { size, status, settled } = arrived.last else { return Ok(None) };
    let at = &Trail::TOP.join(&entry.path);
    let content = content::put(intake, size, arrived.extents, at)?;
    let malformed = || refused(format_args!("{at} is not what was listed"));
    match (entry.what, status) {
        (What::Bytes { mode, modified }, None) => {
            Ok(Some(Draft::Done(Item::new(Kind::File, mode, modified).holding(size, content))))
        }
        (What::Host(_), Some(status)) if plan::is_time(status.modified) => {
            let kind = match status.kind() {
                Some(Kind::File) => Kind::File,
                Some(Kind::Symlink)
                    if (1..4096).contains(&size) && !intake.objects.get(content)?.contains(&0) =>
                {
                    Kind::Symlink
                }
                _ => return Err(malformed()),
            };
            if settled && size == status.size {
                cache.learn(&status, content);
            }
            Ok(Some(status.draft(kind, size, content)))
        }
        _ => Err(malformed()),
    }
}

fn answer(stream: &mut impl Write, answer: Result<impl Serialize, &Error>) -> Result<()> {
    super::send(stream, &answer).and_then(|()| stream.flush()).doing("answer an upload")
}

/// A stream may refuse to go on with an error of ours.
fn broken(error: io::Error) -> Error {
    match error.downcast() {
        Ok(ours) => ours,
        Err(error) if error.kind() == ErrorKind::InvalidData => refused(error),
        Err(error) => {
            Error::new(Code::Io, format!("the upload broke off: {error}"), "run the command again")
        }
    }
}

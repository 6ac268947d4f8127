//! Keeping a session still while it is saved, and going on from such a save.

use std::{fs, io};

use rustix::process::Pid;
use serde::{Deserialize, Serialize};
use tendle_core::{Code, Error, Result};

use super::{Keeper, feed::Feed, log::Masks};
use crate::{
    jobs::{Job, Order},
    place::Place,
    protocol::{Enclosure, Image},
    sandbox::{Criu, Dump, Sandbox},
    tree,
};

/// Its name is its version.
const HANDOVER: &str = "keeper.1.json";

pub enum Hold {
    Dumped(Criu),
    Stopped(Vec<Pid>),
}

/// What a keeper knows and the next one needs. It is stored with the image, so it is a format.
#[derive(Serialize, Deserialize)]
struct Handover {
    dump: Dump,
    /// The program's id in the sandbox.
    leader: u32,
    is_frozen: bool,
    feed: Feed,
    masks: Masks,
    channel_count: u64,
    open_channels: Vec<u64>,
}

fn wake_failure(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::WakeFailed, cause.to_string(), "try again")
}

fn read_handover(image: &Image) -> Result<Handover> {
    match fs::read(image.directory.join(HANDOVER)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(Error::too_new("the checkpoint"))
        }
        bytes => serde_json::from_slice(&bytes.map_err(wake_failure)?).map_err(wake_failure),
    }
}

impl Keeper {
    pub(super) fn enclose(&mut self, enclosure: Enclosure) -> Result<()> {
        let handover = enclosure.image.as_ref().map(read_handover).transpose()?;
        let (sandbox, listeners) = Sandbox::build(enclosure, handover.map(|it| it.dump.clocks))?;
        (self.place, self.listeners) = (Place::Sandbox(sandbox.into()), listeners);
        Ok(())
    }

    pub(super) fn hold(&mut self, image: Option<Image>) {
        self.let_go();
        self.dump_failure =
            image.and_then(|image| self.dump(&image).err()).map(|it| it.to_string());
        if self.hold.is_none() {
            self.hold = Some(Hold::Stopped(self.place.tree(self.life.leader).hold_still()));
        }
    }

    fn dump(&mut self, image: &Image) -> io::Result<()> {
        if self.life.is_frozen {
            // CRIU gives up on a process that stops while it is being seized.
            self.place.tree(self.life.leader).hold_still();
        }
        let criu = self.place.sandbox().ok_or(io::ErrorKind::Unsupported)?.dump(image)?;
        self.hold = Some(Hold::Dumped(criu));
        self.take_reports();
        self.hand_over(image).inspect_err(|_| self.let_go())
    }

    fn hand_over(&mut self, image: &Image) -> io::Result<()> {
        let leader =
            self.life.started.clone().and_then(Result::ok).filter(|_| self.life.is_running());
        let leader = leader.ok_or_else(|| io::Error::other("the program has ended"))?;
        let handover = Handover {
            leader,
            dump: self.place.sandbox().ok_or(io::ErrorKind::Unsupported)?.describe_dump(leader)?,
            is_frozen: self.life.is_frozen,
            feed: self.feed.clone(),
            masks: self.log.masks.clone(),
            channel_count: self.channels.count,
            open_channels: self.channels.numbers().collect(),
        };
        fs::write(image.directory.join(HANDOVER), serde_json::to_vec(&handover)?)
    }

    pub(super) fn let_go(&mut self) {
        match self.hold.take() {
            Some(Hold::Dumped(criu)) => criu.finish(),
            Some(Hold::Stopped(stopped)) if !self.life.is_frozen => tree::resume(&stopped),
            _ => {}
        }
    }

    pub(super) fn take_over(&mut self, image: &Image) -> Result<u32> {
        let handover = read_handover(image)?;
        let sandbox = self.place.sandbox().ok_or_else(|| wake_failure("there is no sandbox"))?;
        sandbox.restore(image, handover.dump).map_err(|error| match error.kind() {
            io::ErrorKind::StorageFull => Error::disk_full("bring the session's memory back"),
            _ => wake_failure(error),
        })?;
        (self.feed, self.log.masks) = (handover.feed, handover.masks);
        self.channels.count += handover.channel_count;
        for number in handover.open_channels {
            self.place.order(Job::Exec(number), Order::HangUp, &[]);
        }
        self.place.order(Job::Program, Order::Throttle(false), &[]);
        self.life.started(&self.place, Ok(handover.leader));
        self.life.is_frozen = handover.is_frozen;
        self.life.thaw(&self.place);
        self.started()
    }
}

//! What must hold whatever reaches a keeper, from a socket, a program or the disk.

use std::fs;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use tendle_core::{
    Moment, message,
    output::{Frame, Stream},
    provider::Secret,
};

use crate::{
    mask::Mask,
    protocol::{Command, Hello, Status},
    spool::{self, Writer},
};

/// The messages before the first error, written anew, and whether there was one.
fn relay<'a, T: Serialize + DeserializeOwned>(
    pieces: impl IntoIterator<Item = &'a [u8]>,
) -> (Vec<u8>, bool) {
    let (mut buffer, mut relayed) = (Vec::new(), Vec::new());
    for piece in pieces {
        buffer.extend(piece);
        while let Some(next) = message::decode::<T>(&mut buffer).transpose() {
            let Ok((message, raw)) = next else { return (relayed, true) };
            relayed.extend(message::encode(&message, &raw));
        }
    }
    (relayed, false)
}

fn check_messages<T: Serialize + DeserializeOwned>(bytes: &[u8]) {
    let whole = relay::<T>([bytes]);
    assert_eq!(relay::<T>(tendle_fuzz::pieces(bytes)), whole);
    assert_eq!(relay::<T>([&whole.0[..]]), (whole.0.clone(), false));
}

#[test]
fn messages_are_the_same_however_they_arrive_and_survive_a_round_trip() {
    let note = Command::Note { text: "é\n".into(), notice: true };
    let commands = [Command::Input { offset: Some(7), last: false }, note, Command::Hold(None)];
    let seeds = [
        commands.map(|command| message::encode(&command, b"raw")).concat(),
        message::encode(&json!({"run_hook": {"hook": "pre_start", "timeout_ms": 5}}), b""),
        message::encode(&Status { launched: Some(Ok(1)), ..Status::default() }, b""),
        message::encode(&Hello::Socket { is_ipv6: true }, b""),
    ];
    tendle_fuzz::run(&seeds, 64 << 10, |bytes| {
        check_messages::<Command>(bytes);
        check_messages::<Status>(bytes);
        check_messages::<Hello>(bytes);
    });
}

#[test]
fn masking_hides_every_secret_however_it_is_cut() {
    let secrets = ["abab-long", "two\nlines", "abab", "1234"].map(|it| Secret(it.into()));
    let seed = "ababab-long two\nlines 1234\n KTESIO_USAGE {\"sequence\":1234,\"model\":\"abab\"}\nabab-lo";
    let masked = |pieces: Vec<&[u8]>| {
        let (mut mask, pieces) = (Mask::default(), pieces.into_iter().chain([&b""[..]]));
        pieces.flat_map(|piece| mask.apply(&secrets, piece).into_owned()).collect::<Vec<_>>()
    };
    tendle_fuzz::run(&[seed], 64 << 10, |output| {
        let shown = masked(tendle_fuzz::pieces(output).collect());
        assert_eq!(shown, masked(vec![output]));
        let shown = String::from_utf8_lossy(&shown);
        assert!(!shown.contains("abab") && !shown.contains("two\nlines"));
        assert!(shown.lines().all(|line| !line.contains("1234") || line.contains("KTESIO_USAGE")));
    });
}

#[test]
fn a_damaged_spool_keeps_its_whole_frames_and_takes_more() {
    let (header, mut frame) = (b"tendle-spool 1\n", Vec::new());
    Frame { stream: Stream::Out, at: Moment(1), payload: b"text\n" }.encode(&mut frame);
    let folder = tempfile::tempdir().unwrap();
    tendle_fuzz::run(&[[&header[..], &frame, &frame].concat()], 64 << 10, |segment| {
        let path = folder.path().join(format!("{:016x}", 0));
        let _ = fs::remove_file(&path);
        fs::write(&path, segment).unwrap();
        let Ok(mut writer) = Writer::open(folder.path()) else {
            assert!(!segment.starts_with(header));
            return assert_eq!(fs::read(&path).unwrap(), segment);
        };
        writer.append(&frame).unwrap();
        let frames = segment.get(header.len()..).unwrap_or_default();
        let chunk = spool::read(folder.path(), 0).unwrap();
        assert_eq!(chunk.bytes, [&frames[..Frame::whole_length(frames)], &frame].concat());
        assert_eq!(chunk.end(), writer.end());
    });
}

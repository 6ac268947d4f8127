use std::{
    fs,
    os::unix::fs::{MetadataExt, symlink},
    path::PathBuf,
};

use tar::{Builder, EntryType, Header};
use tendle_core::{Code, Result};
use tendle_workspace::{Copied, unpack};

/// A folder to copy into, with a file beside it that must stay as it is.
struct Host {
    scratch: tempfile::TempDir,
}

impl Host {
    fn new() -> Self {
        let host = Self { scratch: tempfile::tempdir().unwrap() };
        fs::create_dir(host.path("in")).unwrap();
        fs::write(host.path("precious"), "mine").unwrap();
        host
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Asks for `d`, and gets these kinds, paths and link targets after it.
    fn unpack(&self, entries: &[(EntryType, &str, &str)]) -> Result<Copied> {
        let mut archive = Builder::new(Vec::new());
        for (kind, path, target) in [(EntryType::Directory, "d", "")].iter().chain(entries) {
            let mut header = Header::new_gnu();
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.set_link_name_literal(target).unwrap();
            header.set_entry_type(*kind);
            header.set_mode(0o6755);
            header.set_size(0);
            header.set_cksum();
            archive.append(&header, &[][..]).unwrap();
        }
        let outcome = unpack(
            &archive.into_inner().unwrap()[..],
            "d".as_ref(),
            &self.path("in"),
            "d".as_ref(),
        );
        let precious = self.path("precious");
        assert_eq!(
            (fs::read(&precious).unwrap(), precious.metadata().unwrap().nlink()),
            (b"mine".into(), 1)
        );
        assert_eq!(["", "in"].map(|name| fs::read_dir(self.path(name)).unwrap().count()), [2, 1]);
        outcome
    }
}

#[test]
fn nothing_but_what_was_asked_for_is_written() {
    let host = Host::new();
    for path in
        ["other", "../precious", "d/../../precious", host.path("precious").to_str().unwrap()]
    {
        assert_eq!(
            host.unpack(&[(EntryType::Regular, path, "")]).err().unwrap().code,
            Code::Damaged
        );
    }
    assert!(host.unpack(&[(EntryType::Symlink, "d", "..")]).is_err());
}

#[test]
fn no_symlink_is_written_through() {
    let host = Host::new();
    let up = (EntryType::Symlink, "d/up", "../..");
    assert!(host.unpack(&[up, (EntryType::Regular, "d/up/precious", "")]).is_err());
    assert!(host.unpack(&[(EntryType::Directory, "d/up", "")]).is_err());
    symlink("../../precious", host.path("in/d/file")).unwrap();
    host.unpack(&[(EntryType::Regular, "d/file", "")]).unwrap();
    assert!(!host.path("in/d/file").is_symlink());
}

#[test]
fn a_hard_link_may_only_name_a_file_of_the_same_copy() {
    let copied = Host::new().unpack(&[
        (EntryType::Regular, "d/file", ""),
        (EntryType::Link, "d/twin", "d/file"),
        (EntryType::Symlink, "d/up", "../.."),
        (EntryType::Link, "d/one", "../precious"),
        (EntryType::Link, "d/two", "d/up/precious"),
    ]);
    assert_eq!(copied.map(|copied| (copied.files, copied.left_out.len())).unwrap(), (3, 2));
}

#[test]
fn devices_and_setuid_bits_stay_behind() {
    let host = Host::new();
    host.unpack(&[(EntryType::Char, "d/device", ""), (EntryType::Regular, "d/tool", "")]).unwrap();
    assert!(!host.path("in/d/device").exists());
    assert_eq!(host.path("in/d/tool").metadata().unwrap().mode() & 0o7100, 0o100);
}

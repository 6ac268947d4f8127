//! Upper layers that a program has made awkward.

use std::{
    fs,
    os::{fd::OwnedFd, unix::fs::symlink},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use rustix::{
    fs::{CWD, FileType, Mode, OFlags, RenameFlags, mkdirat, mknodat, openat, renameat_with},
    process::{Resource, Rlimit, getrlimit, setrlimit},
};
use tendle_core::Code;
use tendle_snapshot::{MAX_DEPTH, remove_tree};

use crate::{
    fixture::*,
    picture::{assert_same, picture},
};

fn nest(mut folder: OwnedFd, levels: usize) -> OwnedFd {
    for _ in 0..levels {
        mkdirat(&folder, "deep", Mode::RWXU).unwrap();
        folder = openat(&folder, "deep", OFlags::CLOEXEC, Mode::empty()).unwrap();
    }
    folder
}

#[test]
fn nesting_works_up_to_the_limit_and_is_refused_past_it() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    let fixture = Fixture::new();
    let (checkout, upper) = fixture.empty_checkout();
    let empty = fixture.save(&checkout).tree;
    let last = nest(fs::File::open(&upper).unwrap().into(), MAX_DEPTH - 1);
    write(&upper.join("file"), "linked from far below");
    rustix::fs::linkat(CWD, upper.join("file"), &last, "file", rustix::fs::AtFlags::empty())
        .unwrap();

    let tree = fixture.save(&checkout).tree;
    assert_eq!(fixture.save(&fixture.check_out(tree, None)).tree, tree);
    fixture.verify(tree).unwrap();
    fixture.collect(&[empty, tree], &[]);
    let changes = fixture.store.changes(empty, tree, &mut |_| true).unwrap();
    assert_eq!(changes[0].path.components().count(), MAX_DEPTH);

    drop(nest(last, 2));
    let refusal = fixture.store.save(&checkout, &quiet()).unwrap_err();
    assert_eq!(refusal.code, Code::WorkspaceTooLarge);
    assert!(refusal.message.contains("4096 deep") && refusal.message.len() < 300, "{refusal}");
    remove_tree(&checkout).unwrap();
    assert!(!checkout.exists());
}

#[test]
fn saves_of_a_running_program_neither_fail_nor_leave_the_tree_nor_spoil_the_next() {
    let fixture = Fixture::new();
    let (checkout, upper) = fixture.empty_checkout();
    let outside = fixture.fresh_path();
    write(&outside.join("secret"), noise(1, 1 << 20));
    write(&upper.join("folder/inside"), "inside");
    write(&upper.join("file"), "file");
    symlink(&outside, upper.join("to folder")).unwrap();
    symlink(outside.join("secret"), upper.join("to file")).unwrap();
    mknodat(CWD, upper.join("fifo"), FileType::Fifo, Mode::RWXU, 0).unwrap();

    let done = AtomicBool::new(false);
    let program = || {
        let names = ["folder", "file", "to folder", "to file", "fifo"].map(|name| upper.join(name));
        while !done.load(Relaxed) {
            let [a, b] = [(); 2].map(|()| fastrand::choice(&names).unwrap());
            renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE).unwrap();
            write(&upper.join("brief/file"), noise(2, fastrand::usize(..400_000)));
            fs::remove_dir_all(upper.join("brief")).unwrap();
        }
    };
    let saver = || (0..60).map(|_| fixture.store.save(&checkout, &quiet())).collect::<Vec<_>>();
    let saves = thread::scope(|scope| {
        scope.spawn(program);
        let saves = [scope.spawn(saver), scope.spawn(saver)].map(|saver| saver.join());
        done.store(true, Relaxed);
        saves.into_iter().flat_map(Result::unwrap)
    });
    for saved in saves.map(Result::unwrap) {
        assert!(saved.bytes < 1 << 20, "the secret was saved");
        fixture.verify(saved.tree).unwrap();
    }
    assert_same(&picture(&upper), &fixture.picture(fixture.save(&checkout).tree), ());
}

#[test]
fn removing_follows_no_symlink() {
    let fixture = Fixture::new();
    let [outside, doomed, link]: [PathBuf; 3] = [(); 3].map(|()| fixture.fresh_path());
    write(&outside.join("kept"), "");
    write(&doomed.join("a/b/file"), "");
    symlink(&outside, doomed.join("a/link")).unwrap();
    symlink(&outside, &link).unwrap();
    for path in [&doomed, &link.join(""), Path::new(&doomed)] {
        remove_tree(path).unwrap();
    }
    assert!(outside.join("kept").exists() && !doomed.exists() && !link.exists());
}

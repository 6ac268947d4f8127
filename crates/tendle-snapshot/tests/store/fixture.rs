//! A store in a scratch folder, and the ways in and out of it.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    os::unix::{net::UnixStream, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    thread,
    time::{Duration, UNIX_EPOCH},
};

use tendle_core::{Digest, Result};
use tendle_snapshot::{Collected, Listing, Progress, Roots, Saved, Store, remove_tree};

use crate::picture::{Picture, picture};

pub const NOBODY: u32 = 65534;

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

pub fn quiet() -> Progress {
    Progress::default()
}

pub struct Fixture {
    pub store: Store,
    pub root: PathBuf,
    owner: Option<(u32, u32)>,
    names: AtomicU32,
}

impl Fixture {
    pub fn new() -> Self {
        Self::owned_by(None)
    }

    pub fn owned_by(owner: Option<(u32, u32)>) -> Self {
        let root = tempfile::tempdir().unwrap().keep();
        Self { store: Store::new(root.join("store"), owner), root, owner, names: AtomicU32::new(0) }
    }

    /// As after SIGKILL: a store does nothing when it is dropped.
    pub fn restart(&mut self) {
        self.store = Store::new(self.root.join("store"), self.owner);
    }

    pub fn fresh_path(&self) -> PathBuf {
        self.root.join(self.names.fetch_add(1, Relaxed).to_string())
    }

    pub fn send(&self, listing: &Listing, progress: &Progress) -> (Result<Digest>, Result<Saved>) {
        let (mut client, mut server) = UnixStream::pair().unwrap();
        thread::scope(|scope| {
            let received = scope.spawn(move || self.store.receive(&mut server, b"source"));
            (listing.send(&mut client, progress), received.join().unwrap())
        })
    }

    pub fn upload(&self, listing: &Listing) -> Digest {
        let (sent, received) = self.send(listing, &quiet());
        assert_eq!(sent.as_ref().unwrap(), &received.unwrap().tree);
        sent.unwrap()
    }

    /// A checkout that holds nothing, and its upper layer to write into.
    pub fn empty_checkout(&self) -> (PathBuf, PathBuf) {
        let checkout = self.check_out(self.upload(&Listing::default()), None);
        let upper = self.store.layers(&checkout).unwrap().upper;
        (checkout, upper)
    }

    pub fn check_out(&self, tree: Digest, near: Option<&Path>) -> PathBuf {
        let checkout = self.fresh_path();
        self.store.check_out(tree, &checkout, near, &quiet()).unwrap();
        checkout
    }

    pub fn save(&self, checkout: &Path) -> Saved {
        self.store.save(checkout, &quiet()).unwrap()
    }

    /// Saves, and returns how many bytes that read.
    pub fn bytes_read_by_save(&self, checkout: &Path) -> u64 {
        let progress = quiet();
        self.store.save(checkout, &progress).unwrap();
        progress.bytes.into_inner()
    }

    /// A tree of these files, which unlike an upload has no grace from collections.
    pub fn tree_of(&self, files: &[(&str, &[u8])]) -> Digest {
        let (checkout, upper) = self.empty_checkout();
        files.iter().for_each(|(path, bytes)| write(&upper.join(path), bytes));
        self.save(&checkout).tree
    }

    /// A tree that is large enough to get a base.
    pub fn large_tree(&self, salt: &str) -> Digest {
        let mut listing = Listing::default();
        for n in 0..1000 {
            let path = PathBuf::from(format!("workspace/d{}/e{}/f{n}", n % 5, n % 3));
            listing.add_bytes(&path, format!("{salt} {n}").into(), 0o644, UNIX_EPOCH);
        }
        self.upload(&listing)
    }

    /// A tree that gets a thin base, and the checkout, on a full one, that it was saved from.
    pub fn thin_tree(&self) -> (Digest, PathBuf) {
        let (checkout, upper) = self.empty_checkout();
        (0..3200).for_each(|n| write(&upper.join(format!("workspace/d{}/f{n}", n % 5)), "old"));
        let checkout = self.check_out(self.save(&checkout).tree, None);
        let mounted = self.mount(&checkout);
        (0..610).for_each(|n| write(&mounted.path.join(format!("workspace/d0/new{n}")), "new"));
        fs::remove_dir_all(mounted.path.join("workspace/d1")).unwrap();
        fs::remove_file(mounted.path.join("workspace/d2/f2")).unwrap();
        (self.save(&checkout).tree, checkout)
    }

    pub fn unpack(&self, tree: Digest) -> PathBuf {
        let target = self.fresh_path();
        self.store.unpack(tree, &target, &quiet()).unwrap();
        target
    }

    pub fn picture(&self, tree: Digest) -> Picture {
        picture(&self.unpack(tree))
    }

    pub fn verify(&self, tree: Digest) -> Result<()> {
        self.store.verify(&[tree], &quiet()).remove(0)
    }

    pub fn collect(&self, trees: &[Digest], checkouts: &[&Path]) -> Collected {
        let checkouts = checkouts.iter().map(PathBuf::from).collect();
        self.store.collect(true, || Roots { trees: trees.into(), checkouts }).unwrap()
    }

    /// What one of the store's own folders holds, in order.
    pub fn stored(&self, folder: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.root.join("store").join(folder)).into_iter().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths
    }

    /// Mounts a checkout's overlay the way that a sandbox does.
    pub fn mount(&self, checkout: &Path) -> Mounted {
        let layers = self.store.layers(checkout).unwrap();
        let (work, target) = (checkout.join("work/0"), self.fresh_path());
        [&work, &target].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        let (flags, marks) = match self.owner {
            Some(_) => ("-m", "redirect_dir=on,index=off,metacopy=off"),
            None => ("-Urm", "userxattr"),
        };
        let lower = env::join_paths(&layers.lower).unwrap().into_string().unwrap();
        let [upper, work] = [&layers.upper, &work].map(|path| path.display());
        // Volatile, or unmounting would sync the whole disk.
        let options = format!("volatile,{marks},lowerdir={lower},upperdir={upper},workdir={work}");
        Mounted::new(flags, "overlay", &options, &target)
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        // A replaced checkout may still be on its way out of the trash.
        (0..100).find(|_| remove_tree(&self.root).is_ok());
    }
}

/// A mount in the namespaces of a child, which we reach through its `/proc` entry.
pub struct Mounted {
    holder: Child,
    pub path: PathBuf,
}

impl Mounted {
    pub fn new(flags: &str, kind: &str, options: &str, target: &Path) -> Self {
        let script = r#"mount -t "$0" -o "$1" "$0" "$2" && echo mounted && read -r _"#;
        let mut unshare = Command::new("unshare");
        unshare.args([flags, "sh", "-c", script, kind, options]).arg(target);
        let mut holder = unshare.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(holder.stdout.take().unwrap()).lines().next();
        let path = format!("/proc/{}/root{}", holder.id(), target.display()).into();
        let mounted = Self { holder, path };
        assert!(said.is_some(), "these tests need to mount {kind} under `unshare {flags}`");
        mounted
    }
}

impl Drop for Mounted {
    fn drop(&mut self) {
        drop(self.holder.stdin.take());
        self.holder.wait().unwrap();
    }
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

/// Bytes that do not compress, so that they lie in a pack as they are.
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

/// Lets the files just written become old enough for a stat cache.
pub fn let_files_settle() {
    thread::sleep(Duration::from_millis(30));
}

/// A command that runs the calling test again, alone.
pub fn this_test() -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    command.env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path))).current_dir("/");
    command
}

/// Root is bound by no mode, so it runs the test again as nobody.
pub fn as_ordinary_user(test: impl FnOnce()) {
    if !is_root() {
        return test();
    }
    let output = this_test().uid(NOBODY).gid(NOBODY).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
}

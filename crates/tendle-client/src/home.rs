//! The state directory, and the daemon's files in it.

use std::{
    env,
    fs::{self, File, TryLockError},
    os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt},
    path::{self, PathBuf},
};

use tendle_core::{Code, Context, Error, Result};

pub const VARIABLE: &str = "TENDLE_HOME";
const MAX_LOG_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub struct Home(pub PathBuf);

impl Home {
    pub fn locate() -> Result<Self> {
        let home = Self::find()?;
        home.check().map(|()| home)
    }

    /// Without the check that it is safe.
    pub fn find() -> Result<Self> {
        let given = env::var_os(VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from);
        let path = given.or_else(|| Some(dirs::data_dir()?.join("tendle"))).ok_or_else(|| {
            Error::new(
                Code::UnsafeHome,
                "you have no home directory to keep state in",
                format!("set {VARIABLE}"),
            )
        })?;
        Ok(Self(path::absolute(path).doing("find the state directory")?.components().collect()))
    }

    /// Whoever can write here can put a socket of their own in the daemon's place, and be sent keys.
    pub fn check(&self) -> Result<()> {
        let Ok(metadata) = fs::metadata(&self.0) else { return Ok(()) };
        let shown = self.0.display();
        if metadata.uid() != rustix::process::geteuid().as_raw() {
            let hint = format!("set {VARIABLE} to a directory of your own");
            return Err(Error::new(
                Code::NotPermitted,
                format!("{shown} belongs to another user"),
                hint,
            ));
        }
        // One that was just made for us is ours to close. Any other may be shared on purpose.
        if metadata.mode() & 0o077 != 0
            && fs::read_dir(&self.0).is_ok_and(|mut entries| entries.next().is_none())
        {
            return fs::set_permissions(&self.0, fs::Permissions::from_mode(0o700))
                .doing(format_args!("protect {shown}"));
        }
        if metadata.is_dir() && fs::metadata(&self.0).is_ok_and(|now| now.mode() & 0o022 != 0) {
            let hint = format!("run `chmod 700 {shown}`, or set {VARIABLE} to a private directory");
            return Err(Error::new(
                Code::UnsafeHome,
                format!("other users can write to {shown}"),
                hint,
            ));
        }
        Ok(())
    }

    /// A daemon that is asked to stop removes its socket, and one that dies leaves it behind.
    pub fn socket(&self) -> PathBuf {
        self.0.join("daemon.sock")
    }

    pub fn make(&self) -> Result<()> {
        tendle_private::make_folder(&self.0)
    }

    /// The right to be the daemon, which lasts until the file is closed. `None` if another has it.
    pub fn lock(&self) -> Result<Option<File>> {
        self.make()?;
        let file = self.open("daemon.lock")?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).doing("lock the state directory"),
        }
    }

    /// Whether `file` is the one that [`Self::lock`] locks.
    pub fn is_lock(&self, file: &File) -> bool {
        let files = file.metadata().ok().zip(fs::metadata(self.0.join("daemon.lock")).ok());
        files.is_some_and(|(its, ours)| (its.dev(), its.ino()) == (ours.dev(), ours.ino()))
    }

    pub fn log(&self) -> Result<File> {
        let file = self.open("daemon.log")?;
        if file.metadata().is_ok_and(|metadata| metadata.len() > MAX_LOG_BYTES) {
            file.set_len(0).doing("empty daemon.log")?;
        }
        Ok(file)
    }

    pub(crate) fn open(&self, name: &str) -> Result<File> {
        let path = self.0.join(name);
        File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&path)
            .doing(format_args!("open {}", path.display()))
    }
}

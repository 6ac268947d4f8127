//! A small file system in the mount namespace of a helper process, which commands then enter.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use super::{Tendle, until};

pub struct SmallDisk {
    helper: Child,
    ballast: PathBuf,
}

fn seen_by(process: &Child, path: &Path) -> PathBuf {
    format!("/proc/{}/root{}", process.id(), path.display()).into()
}

impl SmallDisk {
    /// Puts the state directory on it.
    pub fn under(tendle: &mut Tendle, mebibytes: u64) -> Self {
        let mount_point = tendle.path("disk");
        fs::create_dir(&mount_point).unwrap();
        let script = format!(
            "mount -t tmpfs -o size={mebibytes}m tmpfs \"$0\" && mkdir -m 700 \"$0/state\" && exec cat"
        );
        let (unshare, enter) = match rustix::process::geteuid().is_root() {
            true => ("-m", "-m"),
            false => ("-rm", "-U -m --preserve-credentials"),
        };
        let mut helper = Command::new("unshare");
        let helper = helper
            .args([unshare, "sh", "-c", &script])
            .arg(&mount_point)
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        tendle.home = mount_point.join("state");
        let from_outside = seen_by(&helper, &tendle.home);
        until(|| from_outside.exists());
        let enter = format!("nsenter {enter} --wd=. -t {}", helper.id());
        tendle.program.splice(..0, enter.split(' ').map(String::from));
        Self { helper, ballast: from_outside.join("ballast") }
    }

    /// Where this process finds a path on it.
    pub fn outside(&self, path: &Path) -> PathBuf {
        seen_by(&self.helper, path)
    }

    pub fn fill(&self, but_for_bytes: u64) {
        let mut file = File::create(&self.ballast).unwrap();
        while file.write_all(&[0; 1 << 16]).is_ok() {}
        file.set_len(file.metadata().unwrap().len().saturating_sub(but_for_bytes)).unwrap();
    }

    pub fn empty(&self) {
        fs::remove_file(&self.ballast).unwrap();
    }

    /// Once `tendle` has been dropped.
    pub fn end(mut self) {
        self.helper.wait().unwrap();
    }
}

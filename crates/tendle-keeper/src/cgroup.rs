//! Memory, processor and process limits, through a control group of the session's own.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use tendle_core::{Code, Error};

use crate::protocol::Limits;

const ROOT: &str = "/sys/fs/cgroup";

/// Removed when it is dropped.
#[derive(Default)]
pub struct Groups(Vec<PathBuf>);

impl Groups {
    pub fn create(limits: &Limits) -> Result<Self, Error> {
        let mut groups = Self::default();
        for (controller, key, limit) in [
            ("memory", "process.memory", limits.memory_bytes),
            ("pids", "process.count", limits.processes),
            ("cpu", "process.cpus", limits.millicpus),
        ] {
            let Some(limit) = limit else { continue };
            groups.add(controller, &format!("tendle-{}", limits.session), limit).map_err(|error| {
                let message = format!("this machine does not let tendle set {key}: its {controller} control group: {error}");
                Error::new(Code::Unsupported, message, format!("let systemd run the daemon, with `tendle daemon install`; or unset {key}, and on a team's server turn that limit off"))
            })?;
        }
        Ok(groups)
    }

    fn add(&mut self, controller: &str, name: &str, limit: u64) -> io::Result<()> {
        let (parent, is_unified) = parent(&fs::read_to_string("/proc/self/cgroup")?, controller)
            .ok_or(io::ErrorKind::NotFound)?;
        if is_unified {
            fs::write(parent.join("cgroup.subtree_control"), format!("+{controller}"))?;
        }
        let group = parent.join(name);
        fs::create_dir_all(&group)?;
        self.0.push(group.clone());
        let set = |file: &str, value: u64| fs::write(group.join(file), value.to_string());
        // Swap must not be a way round the limit. A kernel that does not count it lacks the file.
        match (controller, is_unified) {
            ("pids", _) => set("pids.max", limit),
            // Microseconds in each period, which is 100 ms unless it is changed.
            ("cpu", true) => set("cpu.max", limit * 100),
            ("cpu", false) => set("cpu.cfs_quota_us", limit * 100),
            (_, true) => set("memory.max", limit).map(|()| _ = set("memory.swap.max", 0)),
            (_, false) => set("memory.limit_in_bytes", limit)
                .map(|()| _ = set("memory.memsw.limit_in_bytes", limit)),
        }
    }

    /// A process joins by writing `0` to each of these.
    pub fn entrances(&self) -> io::Result<Vec<File>> {
        self.0
            .iter()
            .map(|group| File::options().write(true).open(group.join("cgroup.procs")))
            .collect()
    }
}

impl Drop for Groups {
    fn drop(&mut self) {
        self.0.iter().for_each(|group| _ = fs::remove_dir(group));
    }
}

/// Where a new group goes, and whether that is in version 2 of the interface. There a group that
/// has processes cannot limit its children, so the new one goes beside ours. See cgroups(7).
fn parent(memberships: &str, controller: &str) -> Option<(PathBuf, bool)> {
    let ours = |wanted: &str| {
        let mut entries =
            memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(":/"));
        entries.find(|(controllers, _)| controllers.split(',').any(|each| each == wanted))
    };
    if let Some((controllers, path)) = ours(controller) {
        return Some((Path::new(ROOT).join(controllers).join(path), false));
    }
    let path = Path::new(ours("")?.1);
    Some((Path::new(ROOT).join(path.parent().unwrap_or(path)), true))
}

#[cfg(test)]
mod tests {
    use super::parent;

    #[test]
    fn a_group_goes_under_ours_in_version_1_and_beside_it_in_version_2() {
        assert_eq!(
            parent("4:memory:/a/b\n0::/\n", "memory"),
            Some(("/sys/fs/cgroup/memory/a/b".into(), false))
        );
        assert_eq!(
            parent("0::/a.service/daemon\n", "pids"),
            Some(("/sys/fs/cgroup/a.service".into(), true))
        );
    }
}

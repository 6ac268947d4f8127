//! Turns a session's record into the sandbox that its keeper makes.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    sync::Arc,
};

use tendle_core::{Code, Context, Digest, Error, Result, sandbox::MountKind};
use tendle_keeper::protocol::{Enclosure, Image};
use tendle_store::{SessionRecord, layout::INITS};

use crate::{Engine, files::blocking, session::Session};

/// After the PATH that the session was started with.
const USUAL_PLACES: &str = "/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin";
pub const INSTALL_CRIU: &str = "run `tendle install-criu`, or install CRIU 4.2 or later";

impl Session {
    /// Leads to the file that its sandbox's init runs from.
    fn init_link(&self) -> PathBuf {
        self.directory.join("init")
    }

    pub fn init(&self) -> Option<Digest> {
        fs::read_link(self.init_link()).ok()?.file_name()?.to_str()?.parse().ok()
    }
}

impl Engine {
    pub(crate) fn init_path(&self, init: Digest) -> PathBuf {
        self.options.home.join(INITS).join(init.to_string())
    }

    /// An image can only be restored with the very file that its init ran from, so each version
    /// is kept under its hash.
    async fn current_init(&self) -> Result<Digest> {
        let keep = || {
            let (program, directory) = (self.spawner.program(), self.options.home.join(INITS));
            blocking(move || {
                keep_init(&program, &directory).doing("keep a copy of tendle for sandboxes")
            })
        };
        self.init.get_or_try_init(keep).await.copied()
    }

    /// For a checkpoint that needs it. Only once, since each sync flushes the disk's cache.
    pub(crate) fn sync_init(&self, init: Digest) -> Result<()> {
        if !self.synced_inits.lock().contains(&init) {
            let path = self.init_path(init);
            let synced = path.ancestors().take(3).try_for_each(|it| File::open(it)?.sync_all());
            synced.doing("keep the sandbox's init")?;
            self.synced_inits.lock().insert(init);
        }
        Ok(())
    }

    /// `memory` has the image to restore, with its init.
    pub(crate) async fn enclosure(
        &self,
        session: &Arc<Session>,
        is_read_only: bool,
        memory: Option<(Image, Digest)>,
    ) -> Result<Enclosure> {
        let (record, (image, init)) = (session.record(), memory.unzip());
        let sandbox = session.sandbox(&record)?;
        let init = self.init_path(match init {
            Some(init) => init,
            None => self.current_init().await?,
        });
        let _ = fs::remove_file(session.init_link());
        symlink(&init, session.init_link()).doing("note the sandbox's init")?;
        if !is_read_only {
            session.unseal()?;
        }
        let prepare = self.with_store(session, |store, session, _| {
            Ok((store.layers(&session.checkout())?, session.new_scratch()?))
        });
        let (layers, scratch) = prepare.await?;
        Ok(Enclosure {
            lower: layers.lower,
            upper: layers.upper,
            scratch,
            is_read_only,
            workspace: sandbox.workspace.clone(),
            home: sandbox.home.clone(),
            mounts: sandbox.mounts.clone(),
            state_directory: self.options.home.clone(),
            init,
            init_arguments: self
                .options
                .spawner
                .iter()
                .skip(1)
                .map(|it| it.to_string_lossy().into())
                .collect(),
            image,
        })
    }

    /// Looked for each time, so that installing it helps sessions that run already.
    pub(crate) fn criu(&self, record: &SessionRecord) -> Result<PathBuf> {
        let places = record.sandbox.iter().flat_map(|it| [&it.workspace, &it.home]);
        if let Some(place) = places.into_iter().find(|it| covers_libraries(it.as_ref())) {
            let message = format!("CRIU would load the session's own libraries from {place}");
            return Err(Error::new(Code::MemoryNotSaved, message, "run it from another folder"));
        }
        let variables: BTreeMap<String, String> = match self.team.member(record.owner) {
            Some(_) => [("PATH".into(), self.servers_path())].into(),
            None => self.keys.unseal_variables(&record.environment)?,
        };
        let own = variables.get("HOME").map(|home| Path::new(home).join(".local/bin"));
        let search = variables.get("PATH").map_or("", String::as_str);
        let folders =
            search.split(':').chain(USUAL_PLACES.split(':')).map(PathBuf::from).chain(own);
        // It is run with capabilities, so it must not come from where a session's files can get.
        let exposed = record.sandbox.iter().flat_map(|sandbox| {
            let writable = sandbox.mounts.iter().filter(|mount| mount.kind == MountKind::Writable);
            writable.map(|mount| &mount.path).chain([&sandbox.workspace])
        });
        let exposed: Vec<_> = exposed.filter_map(|path| fs::canonicalize(path).ok()).collect();
        let is_safe = |path: &PathBuf| !exposed.iter().any(|folder| path.starts_with(folder));
        let folders = folders.filter(|it| it.is_absolute()).filter_map(|it| it.canonicalize().ok());
        let found = folders.filter(is_safe).filter_map(|it| it.join("criu").canonicalize().ok());
        found
            .filter(is_safe)
            .find(|path| path.is_file())
            .ok_or_else(|| Error::new(Code::MemoryNotSaved, "CRIU is not installed", INSTALL_CRIU))
    }
}

fn covers_libraries(place: &Path) -> bool {
    ["/usr/lib", "/usr/lib64", "/lib", "/lib64"].iter().any(|it| place.starts_with(it))
        || ["/usr/local/lib", "/etc"].iter().any(|it| Path::new(it).starts_with(place))
}

pub fn hash_of(path: &Path) -> io::Result<Digest> {
    Ok(Digest(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().into()))
}

fn keep_init(program: &Path, directory: &Path) -> io::Result<Digest> {
    let digest = hash_of(program)?;
    let (path, draft) = (directory.join(digest.to_string()), directory.join("draft"));
    if !hash_of(&path).is_ok_and(|found| found == digest) {
        fs::create_dir_all(directory)?;
        fs::copy(program, &draft)?;
        // The sandbox's user runs it, through a mount. The folder keeps others out.
        fs::set_permissions(&draft, fs::Permissions::from_mode(0o755))?;
        fs::rename(draft, path)?;
    }
    Ok(digest)
}

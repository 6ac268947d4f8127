//! Takes a session away, and leaves what is not to go with it.

use std::{fs, path::PathBuf};

use serde_json::json;
use tendle_api::session::Remove;
use tendle_core::{Code, Context, Error, Name, Result, event::EventKind};
use tendle_snapshot::remove_tree;
use tendle_store::{Change, PoolRecord};

use super::Supervisor;
use crate::{books::lasting_limits, files::blocking, launch::erase_delivered, session::Session};

impl Session {
    /// What its log is called once it is being removed.
    fn removal_mark(&self, delete: bool) -> PathBuf {
        self.directory.join(if delete { "deleting" } else { "removing" })
    }
}

impl Supervisor {
    pub(super) async fn remove(&mut self, Remove { delete, force }: Remove) -> Result<()> {
        let (session, record) = (self.session.clone(), self.session.record());
        if self.link.is_some() || (record.state.is_parked() && !force) {
            let name = &record.name;
            let message = format!("cannot remove session '{name}': it is {}", record.state.name());
            let hint = format!("run `tendle stop {name}` first, or add --force");
            return Err(Error::new(Code::WrongState, message, hint));
        }
        self.dismiss_keeper().await;
        self.await_visitors().await?;
        // Files go first: that makes room on a full disk.
        erase_delivered(&session);
        if !delete {
            self.retain_changes().await.map_err(|error| Error {
                hint: format!("{}; or add --delete, which keeps none of its files", error.hint),
                ..error
            })?;
        }
        // A new name needs no room, and tells the next engine to go on.
        let mark = session.removal_mark(delete);
        for earlier in [session.spool(), session.removal_mark(!delete)] {
            let _ = fs::rename(earlier, &mark);
        }
        self.finish_removal(delete).await
    }

    pub(super) async fn finish_removal_if_begun(&mut self) {
        let begun = [true, false].into_iter().find(|it| self.session.removal_mark(*it).exists());
        if let Some(delete) = begun.filter(|_| self.link.is_none())
            && let Err(error) = self.finish_removal(delete).await
        {
            tracing::error!("cannot remove session '{}': {error}", self.session.scope.name);
        }
    }

    async fn finish_removal(&mut self, delete: bool) -> Result<()> {
        let (session, record) = (self.session.clone(), self.session.record());
        let (directory, mark) = (session.directory.clone(), session.removal_mark(delete));
        let kept = [Some(mark.clone()), (!delete).then(|| session.home())];
        let folders = [directory.clone(), mark.clone()];
        let empty = move || {
            let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
            let paths = entries.map(|entry| entry.path());
            let mut doomed = paths.filter(|path| !kept.iter().flatten().any(|it| it == path));
            doomed.try_for_each(|path| remove_tree(&path)).doing("delete the session's files")
        };
        blocking(empty).await?;
        self.erase(Some(session.event(
            self.engine.now(),
            EventKind::SessionRemoved,
            "removed".into(),
            json!({}),
        )));
        // The session's folder stays if a home is in it.
        let _ = [mark, directory].map(fs::remove_dir);
        if record.sandbox.is_some() {
            self.engine.collect_later(true);
        }
        Ok(())
    }

    /// Puts what a sandbox has added or changed where a session on the host has its home.
    async fn retain_changes(&self) -> Result<()> {
        let (session, record) = (&self.session, self.session.record());
        let has_files = record.state.is_parked() || session.checkout().exists();
        let Some(origin) = record.sandbox.as_ref().filter(|_| has_files).map(|it| it.origin) else {
            return Ok(());
        };
        let (tree, _lease) = self.engine.current_tree(session).await?;
        let keep = self.engine.with_store(session, move |store, session, _| {
            remove_tree(&session.home()).doing("make room for the files that stay")?;
            store.unpack_changes(origin, tree, &session.home())
        });
        keep.await?;
        // In one step, so that a repeat never takes half a checkout for the session's files.
        let _ = fs::rename(session.checkout(), session.next_checkout());
        Ok(())
    }

    /// Takes the session and its own keys out of the store and the engine. Its spend stays.
    fn erase(&mut self, event: Option<Change>) {
        let (engine, scope) = (&self.engine, &self.session.scope);
        let keys = engine.keys.nameless(self.session.record().keys.values().copied());
        let mut sessions = engine.sessions.lock();
        sessions.remove(&(scope.owner, scope.name.clone()));
        engine.pulses.beat(scope.owner);

        // Removing a parent must not free its forks from its budget.
        let has_forks = sessions.values().any(|each| each.scope.ancestors.contains(&scope.session));
        let limits =
            lasting_limits(&engine.books.lock().accounts[&scope.session], engine.now().day());
        let heir = (has_forks && !limits.is_empty()).then(|| {
            let stem = Name::resembling(&format!("{}-forks", scope.name));
            let name = engine.free_name(&sessions, scope.owner, &stem);
            let auto_resume = self.session.record().config.settings().auto_resume;
            PoolRecord {
                id: scope.session,
                owner: scope.owner,
                name,
                limits,
                auto_resume,
                credit: None,
            }
        });
        let removals = keys
            .iter()
            .copied()
            .map(Change::KeyRemoved)
            .chain([Change::SessionRemoved(scope.session)]);
        engine.store.record(removals.chain(heir.clone().map(Change::Pool)).chain(event).collect());
        keys.into_iter().for_each(|id| engine.keys.remove(id));
        engine.books.update(|pages| match heir {
            Some(pool) => pages.put_pool(pool),
            None => _ = pages.accounts.remove(&scope.session),
        });
        self.is_removed = true;
    }

    /// For a session whose program never ran. Its keeper leaves when the connection closes.
    pub(super) fn forget(&mut self) {
        (self.link, self.listener) = (None, None);
        let _ = remove_tree(&self.session.directory);
        self.erase(None);
    }
}

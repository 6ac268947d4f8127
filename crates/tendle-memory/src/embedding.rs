//! The model: which it is, loading it, and noticing that it has become another.

use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension};
use serde::de::DeserializeOwned;
use tendle_api::memory::{Meaning, Model};
use tendle_core::{Code, Error, Result};
use tendle_store::database::{from_json, to_json};

use crate::{Fault, Memory, Outcome, State, rows::run};

const PROBE: &str =
    "The build broke on Tuesday, when the cache key left out the compiler's version.";
/// Servers round differently from one batch to the next.
const SAME_MODEL: f32 = 0.995;

#[derive(Clone, Copy)]
pub enum Role {
    Cue,
    Entry,
}

pub trait Embedder: Send + Sync {
    /// One vector for each text.
    fn embed(&self, role: Role, texts: &[&str]) -> Result<Vec<Vec<f32>>>;
}

/// What memory needs of the program that it is in.
pub trait Host: Send + Sync {
    /// Quick, and different once the model's files are. `None` if it can change without a sign.
    fn identify(&self, model: &Model) -> Result<Option<String>>;
    fn load(&self, model: &Model) -> Result<Arc<dyn Embedder>>;
    /// Lets other work go before the calling thread's.
    fn give_way(&self);
}

pub struct Loaded {
    model: Model,
    identity: Option<String>,
    embedder: Arc<dyn Embedder>,
}

fn setting<T: DeserializeOwned>(sql: &Connection, name: &str) -> Outcome<Option<T>> {
    Ok(sql
        .prepare_cached("SELECT record FROM settings WHERE name = ?")?
        .query_row([name], |row| from_json(row, 0))
        .optional()?)
}

fn checked(vectors: Vec<Vec<f32>>, count: usize) -> Result<Vec<Vec<f32>>> {
    let is_sound = |vector: &Vec<f32>| {
        vector.len() == vectors[0].len()
            && vector.iter().all(|it| it.is_finite())
            && vector.iter().any(|it| *it != 0.0)
    };
    if vectors.len() != count || !vectors.iter().all(is_sound) {
        return Err(Error::new(
            Code::UpstreamFailed,
            "the model did not give one vector for each text",
            "check that it is an embedding model",
        ));
    }
    Ok(vectors)
}

fn is_same(one: &[f32], other: &[f32]) -> bool {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    one.len() == other.len()
        && dot(one, other) >= SAME_MODEL * (dot(one, one) * dot(other, other)).sqrt()
}

impl State {
    pub(crate) fn model(&self) -> Outcome<Model> {
        Ok(setting(&self.sql, "model")?.unwrap_or_default())
    }

    /// Every entry waits for a new vector, and is found by keyword meanwhile.
    fn start_over(&mut self, probe: Option<&[f32]>) -> Outcome<()> {
        let transaction = self.sql.transaction()?;
        transaction.execute_batch(
            "DELETE FROM vectors; REPLACE INTO pending (row) SELECT row FROM entries",
        )?;
        probe
            .map(|probe| {
                run(&transaction, "REPLACE INTO settings VALUES ('probe', ?)", [to_json(&probe)])
            })
            .transpose()?;
        transaction.commit()?;
        self.shelves.values_mut().for_each(|shelf| shelf.clear_vectors());
        self.work.forget_failures();
        Ok(())
    }
}

impl Memory {
    /// Whether the model is there, without loading it.
    pub(crate) fn identify(&self, model: &Model) -> Result<Option<String>> {
        match model {
            Model::Off => Err(Error::new(
                Code::Unsupported,
                "recall by meaning is turned off",
                "run `tendle memory model --default`; on a team's server, an administrator does",
            )),
            _ => self.host.identify(model),
        }
    }

    /// The vectors that are stored are of the same model as those returned.
    pub(crate) fn embed(&self, role: Role, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let model = self.state.lock().model()?;
        let (identity, mut loaded) = (self.identify(&model)?, self.loaded.lock());
        let current = loaded.as_ref().filter(|it| (&it.model, &it.identity) == (&model, &identity));
        let embedder = match current.map(|it| it.embedder.clone()) {
            Some(embedder) => embedder,
            None => {
                *loaded = None;
                let embedder = self.host.load(&model)?;
                identity.as_ref().map(|_| self.recognise(&*embedder, Role::Entry)).transpose()?;
                loaded
                    .insert(Loaded { model, identity: identity.clone(), embedder })
                    .embedder
                    .clone()
            }
        };
        drop(loaded);
        if identity.is_none() {
            self.recognise(&*embedder, role)?;
        }
        checked(embedder.embed(role, texts)?, texts.len())
    }

    /// Only a server is asked with each call, and to it `role` says no more than how long to wait.
    fn recognise(&self, embedder: &dyn Embedder, role: Role) -> Result<()> {
        let probe = checked(embedder.embed(role, &[PROBE])?, 1)?.remove(0);
        let mut state = self.state.lock();
        state.work.end_outage().then(|| self.changed.notify_all());
        if !setting::<Vec<f32>>(&state.sql, "probe")?.is_some_and(|known| is_same(&known, &probe)) {
            state.start_over(Some(&probe))?;
            self.changed.notify_all();
        }
        Ok(())
    }

    pub fn meaning(self: &Arc<Self>) -> Result<Meaning> {
        let state = self.lock();
        let pending: u32 = state
            .sql
            .query_row("SELECT count(*) FROM pending", [], |row| row.get(0))
            .map_err(Fault::from)?;
        let model = state.model()?;
        let problem =
            self.identify(&model).err().or(state.work.problem.clone().filter(|_| pending > 0));
        Ok(Meaning { model, pending: pending.into(), problem })
    }

    /// It is tried first. If its vectors are other than those stored, they are all made again.
    pub fn choose(self: &Arc<Self>, model: &Model) -> Result<Meaning> {
        let is_tried = !matches!(model, Model::Off | Model::Default);
        is_tried
            .then(|| {
                self.host.load(model).and_then(|it| checked(it.embed(Role::Entry, &[PROBE])?, 1))
            })
            .transpose()?;
        run(&self.lock().sql, "REPLACE INTO settings VALUES ('model', ?)", [to_json(model)])
            .map_err(Fault::from)?;
        self.state.lock().work.forget_failures();
        // A model that is still to be downloaded is looked at when it is there.
        let _ = self.embed(Role::Entry, &[PROBE]);
        self.changed.notify_all();
        self.meaning()
    }

    /// Fails, and keeps the vectors, if the model does not work.
    pub fn reindex(self: &Arc<Self>) -> Result<Meaning> {
        self.embed(Role::Entry, &[PROBE])?;
        self.lock().start_over(None)?;
        self.changed.notify_all();
        self.meaning()
    }
}

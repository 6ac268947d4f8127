//! From texts to vectors of unit length.

use std::{
    cell::OnceCell,
    io,
    path::{Path, PathBuf},
};

use rayon::{ThreadPool, ThreadPoolBuilder};
use tendle_core::{Context, Result};

use crate::{
    bert::{Bert, Scratch, add},
    model::{Model, Pooling},
    unusable,
    wordpiece::WordPiece,
};

/// Enough to pay for fetching the weights, and few enough for the rows to stay in the cache.
const BATCH_TOKENS: usize = 128;

/// Some models embed what is asked and what is stored differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Cue,
    Entry,
}

pub struct Encoder {
    folder: PathBuf,
    tokenizer: WordPiece,
    bert: Bert,
    pooling: Pooling,
    most_tokens: usize,
    cue_prefix: String,
    entry_prefix: String,
}

impl Encoder {
    pub fn load(folder: &Path) -> Result<Self> {
        let model = Model::read(folder)?;
        Ok(Self {
            folder: folder.into(),
            tokenizer: WordPiece::new(folder, model.tokenizer, model.shape.vocab_size)?,
            bert: Bert::load(model.shape, model.weights)?,
            pooling: model.pooling,
            most_tokens: model.most_tokens,
            cue_prefix: model.cue_prefix,
            entry_prefix: model.entry_prefix,
        })
    }

    /// A vector of unit length for each text. Long texts are cut. A call uses one core.
    pub fn encode(&self, role: Role, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        on_one_core(|| {
            let mut scratch = Scratch::default();
            let mut vectors = Vec::with_capacity(texts.len());
            let (mut batch, mut tokens) = (Vec::new(), 0);
            for (index, text) in texts.iter().enumerate() {
                let ids = self.tokens(role, text);
                tokens += ids.len();
                batch.push(ids);
                if tokens < BATCH_TOKENS && index + 1 < texts.len() {
                    continue;
                }
                let state = self.bert.run(&batch, &mut scratch)?;
                let mut rest = &state[..];
                for ids in batch.drain(..) {
                    let rows;
                    (rows, rest) = rest.split_at(ids.len() * self.bert.width());
                    vectors.push(self.pool(rows)?);
                }
                tokens = 0;
            }
            Ok(vectors)
        })
    }

    /// The ids that the model sees for a text.
    pub fn tokens(&self, role: Role, text: &str) -> Vec<u32> {
        let prefix = match role {
            Role::Cue => &self.cue_prefix,
            Role::Entry => &self.entry_prefix,
        };
        self.tokenizer.ids(&format!("{prefix}{text}"), self.most_tokens)
    }

    fn pool(&self, rows: &[f32]) -> Result<Vec<f32>> {
        let (first, others) = rows.split_at(self.bert.width());
        let mut vector = first.to_vec();
        if let Pooling::Mean = self.pooling {
            others.chunks_exact(first.len()).for_each(|row| add(&mut vector, row));
        }
        let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
        if !length.is_normal() {
            return Err(unusable(&self.folder, "its weights are damaged"));
        }
        vector.iter_mut().for_each(|x| *x /= length);
        Ok(vector)
    }
}

/// The kernels spread over the rayon pool they run in, which by default has every core. So each
/// caller waits for a pool of one thread, which inherits its priority and ends when it does.
fn on_one_core<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread_local!(static POOL: OnceCell<ThreadPool> = const { OnceCell::new() });
    POOL.with(|cell| {
        if let Some(pool) = cell.get() {
            return pool.install(work);
        }
        let builder = ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "embed".into());
        let pool = builder.build().map_err(io::Error::other).doing("start a thread")?;
        cell.get_or_init(|| pool).install(work)
    })
}

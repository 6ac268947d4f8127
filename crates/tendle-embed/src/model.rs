//! What a folder in the layout of sentence-transformers says about its model.

use std::{collections::BTreeMap, fs, path::Path};

use aws_lc_rs::digest::{self, SHA256};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tendle_core::{Context, Result};

use crate::{hub, unusable, weights::Weights, wordpiece};

/// Attention costs the square of this.
const MOST_TOKENS: usize = 512;

#[derive(Clone, Copy, Deserialize)]
pub struct Shape {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_attention_heads: usize,
    pub num_hidden_layers: usize,
    pub max_position_embeddings: usize,
    pub type_vocab_size: usize,
    pub vocab_size: usize,
    pub layer_norm_eps: f32,
}

#[derive(Clone, Copy)]
pub enum Pooling {
    Mean,
    First,
}

pub struct Model {
    pub shape: Shape,
    pub pooling: Pooling,
    pub most_tokens: usize,
    pub cue_prefix: String,
    pub entry_prefix: String,
    pub tokenizer: wordpiece::Rules,
    pub weights: Weights,
}

impl Model {
    pub fn read(folder: &Path) -> Result<Self> {
        let files = Files { folder };
        let shape = files.shape()?;
        let pooling = files.pooling()?;
        let (cue_prefix, entry_prefix) = files.prefixes()?;
        let stated = files.optional("sentence_bert_config.json")?["max_seq_length"].as_u64();
        let stated = stated.map_or(MOST_TOKENS, |most| (most as usize).clamp(2, MOST_TOKENS));
        let most_tokens = stated.min(shape.max_position_embeddings);
        let tokenizer = files.json(wordpiece::FILE)?;
        let weights = Weights::open(&folder.join("model.safetensors"))?;

        Ok(Self { shape, pooling, most_tokens, cue_prefix, entry_prefix, tokenizer, weights })
    }
}

struct Files<'a> {
    folder: &'a Path,
}

impl Files<'_> {
    fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.folder.join(name);
        if !path.is_file() {
            return Err(unusable(self.folder, format!("it has no {name}")));
        }
        fs::read(&path).doing(format!("read {}", path.display()))
    }

    fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let bytes = self.bytes(name)?;

        serde_json::from_slice(&bytes).map_err(|cause| unusable(&self.folder.join(name), cause))
    }

    fn optional(&self, name: &str) -> Result<Value> {
        if self.folder.join(name).exists() { self.json(name) } else { Ok(Value::Null) }
    }

    fn shape(&self) -> Result<Shape> {
        let config: Value = self.json("config.json")?;
        let path = self.folder.join("config.json");
        for (key, wanted) in [
            ("model_type", "bert"),
            ("hidden_act", "gelu"),
            ("position_embedding_type", "absolute"),
        ] {
            if let Some(found) = config.get(key).filter(|found| *found != wanted) {
                return Err(unusable(&path, format!("its {key} is {found}, not \"{wanted}\"")));
            }
        }
        let shape = Shape::deserialize(config).map_err(|cause| unusable(&path, cause))?;
        let sizes = [shape.hidden_size, shape.intermediate_size, shape.type_vocab_size];
        if sizes.contains(&0)
            || shape.max_position_embeddings < 2
            || !shape.hidden_size.is_multiple_of(shape.num_attention_heads)
        {
            return Err(unusable(&path, "its sizes do not fit together"));
        }
        Ok(shape)
    }

    fn pooling(&self) -> Result<Pooling> {
        for module in self.optional("modules.json")?.as_array().into_iter().flatten() {
            let kind = module["type"].as_str().and_then(|kind| kind.rsplit('.').next());
            let kind = kind.unwrap_or("nameless");
            if !["Transformer", "Pooling", "Normalize"].contains(&kind) {
                return Err(unusable(self.folder, format!("it needs a {kind} module")));
            }
        }
        let config: BTreeMap<String, Value> = self.json("1_Pooling/config.json")?;
        let modes: Vec<&str> = config
            .iter()
            .filter_map(|(key, value)| match value {
                Value::Bool(true) => key.strip_prefix("pooling_mode_"),
                Value::String(mode) if key == "pooling_mode" => Some(mode.as_str()),
                _ => None,
            })
            .collect();
        match modes[..] {
            ["mean_tokens" | "mean"] => Ok(Pooling::Mean),
            ["cls_token" | "cls"] => Ok(Pooling::First),
            _ => Err(unusable(self.folder, format!("it pools by {modes:?}, not by mean or cls"))),
        }
    }

    fn prefixes(&self) -> Result<(String, String)> {
        let config = self.optional("config_sentence_transformers.json")?;
        let prompt = |name| config["prompts"][name].as_str().filter(|text| !text.is_empty());
        let (cue, entry) = match (prompt("query"), prompt("passage").or(prompt("document"))) {
            (None, None) if self.is_e5()? => ("query: ", "passage: "),
            (cue, entry) => (cue.unwrap_or_default(), entry.unwrap_or_default()),
        };
        Ok((cue.into(), entry.into()))
    }

    /// The e5 models need prefixes, and none of their files says so.
    fn is_e5(&self) -> Result<bool> {
        let name = self.folder.file_name().unwrap_or_default().to_string_lossy();
        Ok(name.split(['-', '_']).any(|word| word.eq_ignore_ascii_case("e5"))
            || hex::encode(digest::digest(&SHA256, &self.bytes("config.json")?))
                == hub::CONFIG.sha256)
    }
}

mod encoder;
mod hub;
mod model;

use std::path::{Path, PathBuf};

const FILES: [&str; 4] =
    ["config.json", "1_Pooling/config.json", "tokenizer.json", "model.safetensors"];

fn default_model() -> PathBuf {
    let models = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tools/models");
    assert!(
        tendle_embed::hub::is_installed(&models),
        "the model is missing; run `cargo run -p tendle-embed --example install target/tools/models`"
    );
    tendle_embed::hub::folder(&models)
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

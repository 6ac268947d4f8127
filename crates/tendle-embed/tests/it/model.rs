use std::{fs, os::unix::fs::symlink};

use tempfile::TempDir;
use tendle_core::Code;
use tendle_embed::{Encoder, Role};

use crate::{FILES, default_model, dot};

/// The default model in a folder of another name, with one file replaced or left out.
fn variant(changed: &str, text: Option<&str>) -> TempDir {
    let folder = tempfile::Builder::new().prefix("model").tempdir().unwrap();
    fs::create_dir(folder.path().join("1_Pooling")).unwrap();
    for name in FILES.into_iter().filter(|name| *name != changed) {
        symlink(default_model().join(name), folder.path().join(name)).unwrap();
    }
    if let Some(text) = text {
        fs::write(folder.path().join(changed), text).unwrap();
    }
    folder
}

fn edited(name: &str, from: &str, to: &str) -> TempDir {
    variant(name, Some(&fs::read_to_string(default_model().join(name)).unwrap().replace(from, to)))
}

#[test]
fn a_model_that_would_give_wrong_vectors_is_refused_with_the_cause() {
    for (folder, cause) in [
        (variant("config.json", None), "no config.json"),
        (variant("1_Pooling/config.json", None), "no 1_Pooling/config.json"),
        (variant("model.safetensors", None), "no such file"),
        (variant("model.safetensors", Some("a pointer to a large file")), "not in the safetensors"),
        (variant("1_Pooling/config.json", Some(r#"{"pooling_mode_max_tokens": true}"#)), "max"),
        (variant("modules.json", Some(r#"[{"type": "models.Dense"}]"#)), "Dense module"),
        (edited("config.json", "\"bert\"", "\"mpnet\""), "mpnet"),
        (edited("config.json", "heads\": 12", "heads\": 0"), "sizes do not fit"),
        (edited("tokenizer.json", "BertPreTokenizer", "Metaspace"), "Metaspace"),
    ] {
        let error = Encoder::load(folder.path()).err().unwrap();
        assert_eq!(error.code, Code::InvalidValue);
        assert!(error.message.contains(cause), "{error}");
    }
}

#[test]
fn weights_must_have_the_stated_shapes() {
    let folder = edited("config.json", "1536", "1024");
    let error = Encoder::load(folder.path()).err().unwrap();
    assert!(error.message.contains("has the shape [1536], not [1024]"), "{error}");
}

#[test]
fn only_e5_gets_prefixes_without_stating_them() {
    let count = |folder: TempDir| Encoder::load(folder.path()).unwrap().tokens(Role::Cue, "").len();
    assert_eq!(count(variant("", None)), 4);
    assert_eq!(count(edited("config.json", "tmp/", "another")), 2);
    let prompts = r#"{"prompts": {"query": "look for this: "}}"#;
    assert_eq!(count(variant("config_sentence_transformers.json", Some(prompts))), 6);
}

#[test]
fn pooling_is_read_from_the_folder() {
    let encode = |folder: TempDir| {
        Encoder::load(folder.path()).unwrap().encode(Role::Cue, &["a note"]).unwrap().remove(0)
    };
    let first = variant("1_Pooling/config.json", Some(r#"{"pooling_mode_cls_token": true}"#));
    assert!(dot(&encode(first), &encode(variant("", None))) < 0.999);
}

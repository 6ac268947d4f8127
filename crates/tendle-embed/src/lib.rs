//! Sentence embeddings, computed in process on the CPU by a BERT model in a folder.

mod attention;
mod bert;
mod download;
mod encoder;
pub mod hub;
mod linear;
mod model;
mod weights;
mod wordpiece;

use std::{fmt, path::Path};

use tendle_core::{Code, Error};

pub use encoder::{Encoder, Role};

fn unusable(file: &Path, cause: impl fmt::Display) -> Error {
    Error::new(
        Code::InvalidValue,
        format!("cannot use {} for embeddings: {cause}", file.display()),
        format!("use a folder with all of a BERT sentence model, such as {}", hub::DEFAULT_MODEL),
    )
}

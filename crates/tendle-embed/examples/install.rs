//! Installs the default model under the given folder, and prints where it is.

use std::{env, path::PathBuf, process::ExitCode};

use tendle_embed::hub;

fn main() -> ExitCode {
    let Some(models) = env::args_os().nth(1).map(PathBuf::from) else {
        eprintln!("usage: install MODELS_FOLDER");
        return ExitCode::from(2);
    };
    if let Err(error) = hub::install(&models, None, &|_, _| {}) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    println!("{}", hub::folder(&models).display());
    ExitCode::SUCCESS
}

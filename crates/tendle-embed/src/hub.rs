//! Installs the default model from Hugging Face.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use tendle_core::{Context, Result};
use tendle_private::make_folder;

use crate::download::{Client, Pinned};

pub const DEFAULT_MODEL: &str = "intfloat/e5-small-v2";
const NAME: &str = "e5-small-v2";
const REVISION: &str = "ffb93f3bd4047442299a41ebb6fa998a38507c52";
const ENDPOINT: &str = "https://huggingface.co";

pub(crate) const CONFIG: Pinned = Pinned {
    name: "config.json",
    size: 615,
    sha256: "5dfb0363cd0243be179c03bcaafd1542d0fbb95e8cbcf575fff3e229342adc2f",
};
const FILES: [Pinned; 4] = [
    CONFIG,
    Pinned {
        name: "1_Pooling/config.json",
        size: 200,
        sha256: "987f7a67a38fa564c849bb5d277c52ab9088a84368fc0be31a354125aebb12a0",
    },
    Pinned {
        name: "tokenizer.json",
        size: 711_396,
        sha256: "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
    },
    Pinned {
        name: "model.safetensors",
        size: 133_466_304,
        sha256: "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1",
    },
];

/// Where the default model is, or will be, under `models`.
pub fn folder(models: &Path) -> PathBuf {
    models.join(NAME)
}

/// Looks at sizes only: the hashes were checked before the folder got its name.
pub fn is_installed(models: &Path) -> bool {
    let folder = folder(models);
    FILES.iter().all(|file| {
        fs::metadata(folder.join(file.name)).is_ok_and(|found| found.len() == file.size)
    })
}

/// Installs all of the model or nothing. If another command is at it, waits for that one.
///
/// `progress` gets bytes so far and in all. `endpoint` is `None` for Hugging Face itself.
pub fn install(models: &Path, endpoint: Option<&str>, progress: &dyn Fn(u64, u64)) -> Result<()> {
    if is_installed(models) {
        return Ok(());
    }
    make_folder(models)?;
    let lock = File::open(models).and_then(|lock| lock.lock().map(|()| lock));
    let lock = lock.doing(format!("lock {}", models.display()))?;
    if is_installed(models) {
        return Ok(());
    }

    // The name is fixed, so that what a killed command left is cleared by the next.
    let partial = models.join(format!(".{NAME}.partial"));
    remove(&partial)?;
    if let Err(error) = download(&partial, endpoint.unwrap_or(ENDPOINT), progress) {
        let _ = remove(&partial);
        return Err(error);
    }
    let folder = folder(models);
    remove(&folder)?;
    fs::rename(&partial, &folder)
        .and_then(|()| lock.sync_all())
        .doing(format!("create {}", folder.display()))
}

fn download(into: &Path, endpoint: &str, progress: &dyn Fn(u64, u64)) -> Result<()> {
    let base = format!("{}/{DEFAULT_MODEL}/resolve/{REVISION}", endpoint.trim_end_matches('/'));
    let client = Client::new(endpoint);
    let total = FILES.iter().map(|file| file.size).sum();
    let mut done = 0;
    for file in &FILES {
        let path = into.join(file.name);
        make_folder(path.parent().unwrap_or(into))?;
        client.fetch(&base, file, &path, &|bytes| progress(done + bytes, total))?;
        done += file.size;
    }
    Ok(())
}

fn remove(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.doing(format!("remove {}", folder.display())),
    }
}

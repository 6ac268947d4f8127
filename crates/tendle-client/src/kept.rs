//! A small versioned file in the state directory, which only its owner can read.

use std::{fs::File, io, os::unix::fs::MetadataExt};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tendle_core::{Code, Context, Error, Result};

use crate::home::Home;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// A missing file is an empty one. An error never quotes the file, which may hold tokens.
pub fn read<T: DeserializeOwned + Default>(home: &Home, name: &str) -> Result<T> {
    let path = home.0.join(name);
    let shown = path.display();
    let found =
        File::open(&path).and_then(|file| Ok((file.metadata()?.mode(), io::read_to_string(file)?)));
    let (mode, text) = match found {
        Err(error) if is_absent(&error) => return Ok(T::default()),
        found => found.doing(format_args!("read {shown}"))?,
    };
    if mode & 0o077 != 0 {
        let message = format!("{shown} is open to other users");
        return Err(Error::new(Code::UnsafeHome, message, format!("run `chmod 600 {shown}`")));
    }
    let damaged = |_| {
        let hint = "remove it, and run `tendle login URL`";
        Error::new(Code::Damaged, format!("{shown} is damaged"), hint)
    };
    let file: Versioned<serde_json::Value> = serde_json::from_str(&text).map_err(damaged)?;
    if file.version > VERSION {
        return Err(Error::too_new(shown));
    }
    serde_json::from_value(file.content).map_err(damaged)
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Replaces the file whole. Of several commands at once, none loses its change.
pub fn change<T: Serialize + DeserializeOwned + Default, R>(
    home: &Home,
    name: &str,
    change: impl FnOnce(&mut T) -> R,
) -> Result<R> {
    home.make()?;
    let lock = home.open("client.lock")?;
    lock.lock().doing("lock the state directory")?;
    let mut content = read(home, name)?;
    let outcome = change(&mut content);
    let write = || {
        let json = serde_json::to_vec_pretty(&Versioned { version: VERSION, content })?;
        tendle_private::replace(&home.0, name, &json)
    };
    write().doing(format_args!("write {name}")).map(|()| outcome)
}

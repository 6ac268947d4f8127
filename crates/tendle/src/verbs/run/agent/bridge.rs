//! Installs ACP bridges under the state directory, each whole or not at all.

use std::{
    fs::{self, File},
    io,
    path::Path,
    process::Command,
};

use tendle_core::{Code, Context, Error, Result, agent::Bridge};
use tendle_engine::BRIDGES;

use super::programs::missing;
use crate::{
    home::Home,
    output::{Printer, notice},
    terminal,
    verbs::run::text_of,
};

/// The optional packages are copies of the agent, and the user's own is run instead.
const NPM_FLAGS: [&str; 7] = [
    "--ignore-scripts",
    "--omit=optional",
    "--global=false",
    "--engine-strict=false",
    "--no-audit",
    "--no-fund",
    "--loglevel=error",
];
const STAMP: &str = "size";
const QUOTED_LINES: usize = 3;

pub struct Shelf<'a> {
    pub home: &'a Home,
    /// The user has agreed to an install beforehand.
    pub may_install: bool,
    pub out: Printer,
}

impl Shelf<'_> {
    /// The path of `command`, which is installed first if need be.
    pub fn fetch(&self, bridge: &Bridge, command: &str, npm: Option<String>) -> Result<String> {
        let shelf = self.home.0.join(BRIDGES);
        let folder = shelf.join(format!("{command}-{}", bridge.version));
        let inside = Path::new("node_modules/.bin").join(command);
        let (path, package) = (folder.join(&inside), bridge.pinned());
        if is_whole(&folder) {
            return text_of(path);
        }
        let hint = format!("install npm, which fetches the bridge {package}");
        let npm = npm.ok_or_else(|| missing("npm", hint))?;
        if !self.may_install && !self.is_agreed(&package, &shelf) {
            let message = format!("the agent needs the bridge {command}, which is not installed");
            let hint = format!("add `--install-bridge` to install {package} with npm");
            return Err(Error::new(Code::AgentMissing, message, hint));
        }

        let preparing = "prepare the folder for bridges";
        tendle_private::make_folder(&shelf)?;
        let lock = File::create(shelf.join("lock")).doing(preparing)?;
        lock.lock().doing(preparing)?;
        // Another command may have done it meanwhile.
        if !is_whole(&folder) {
            (!self.out.json).then(|| notice(&format!("installing {package}")));
            let draft = shelf.join("draft");
            for leftover in [&draft, &folder].into_iter().filter(|it| it.exists()) {
                fs::remove_dir_all(leftover).doing(preparing)?;
            }
            fs::create_dir(&draft).doing(preparing)?;
            let outcome = install(&npm, &package, &draft, &inside, &lock).and_then(|()| {
                let stamped = size(&draft).and_then(|size| fs::write(draft.join(STAMP), size));
                stamped.and_then(|()| fs::rename(&draft, &folder)).doing("keep the bridge")
            });
            outcome.inspect_err(|_| drop(fs::remove_dir_all(&draft)))?;
        }
        text_of(path)
    }

    fn is_agreed(&self, package: &str, shelf: &Path) -> bool {
        let question = format!(
            "the agent needs a bridge to ACP. Install {package} with npm in {}?",
            shelf.display()
        );
        !self.out.json && terminal::agrees(&question)
    }
}

/// A power cut can leave files empty. Syncing thousands of them costs far more than this check.
fn is_whole(folder: &Path) -> bool {
    fs::read_to_string(folder.join(STAMP)).is_ok_and(|it| size(folder).is_ok_and(|now| now == it))
}

fn size(folder: &Path) -> io::Result<String> {
    let (mut folders, mut bytes) = (vec![folder.join("node_modules")], 0);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            match entry.metadata()? {
                status if status.is_dir() => folders.push(entry.path()),
                status => bytes += status.len(),
            }
        }
    }
    Ok(bytes.to_string())
}

fn install(npm: &str, package: &str, draft: &Path, command: &Path, lock: &File) -> Result<()> {
    let mut install = Command::new(npm);
    install.args(["install", "--prefix"]).arg(draft).args(NPM_FLAGS).arg(package);
    // With the lock as its input, an npm that outlives us still keeps others out of the draft.
    let output = lock.try_clone().and_then(|lock| install.current_dir(draft).stdin(lock).output());
    let output = output.doing("run npm")?;
    if output.status.success() && draft.join(command).is_file() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let said: Vec<_> = said.lines().take(QUOTED_LINES).collect();
    Err(Error::new(
        Code::AgentMissing,
        format!("npm did not install {package} ({}): {}", output.status, said.join("; ")),
        format!("check that `npm view {package}` works, and run the command again"),
    ))
}

//! Making commits, without an index or a work tree.

use std::{
    io::{self, BufWriter, Seek, Write},
    os::unix::ffi::OsStrExt,
    path::Path,
};

use tendle_core::{Code, Context, Error, Result};
use tendle_workspace::{Change, git};

use super::{Repository, text, with_input};

const DRAFT: &str = "refs/draft";

/// What two commits come to together. A file that conflicts has both sides, between markers.
pub struct Merge {
    pub tree: String,
    pub conflicts: Vec<String>,
}

impl Repository {
    /// The tree of `base` with `changes` made.
    pub fn changed_tree(&self, base: &str, changes: &[Change]) -> Result<String> {
        let doing = "store the agent's changes";
        let mut stream = tempfile::tempfile_in(self.top.join(".git")).doing(doing)?;
        write_stream(base, changes, &mut BufWriter::new(&stream)).doing(doing)?;
        stream.rewind().doing(doing)?;
        git::run(self.git(&["fast-import", "--quiet", "--force", "--done"]).stdin(stream), doing)?;
        self.tree_of(DRAFT)
    }

    pub fn tree_of(&self, commit: &str) -> Result<String> {
        self.run(&["rev-parse", &format!("{commit}^{{tree}}")]).map(|said| text(&said))
    }

    pub fn message_of(&self, commit: &str) -> Result<String> {
        self.run(&["log", "-1", "--format=%B", commit]).map(|said| text(&said))
    }

    pub fn commit(&self, tree: &str, parents: &[String], message: &str) -> Result<String> {
        let mut git = self.git(&["commit-tree", tree]);
        git.args(parents.iter().flat_map(|parent| ["-p", parent]));
        with_input(&mut git, format!("{message}\n").as_bytes(), "commit").map(|said| text(&said))
    }

    pub fn merge(&self, ours: &str, theirs: &str) -> Result<Merge> {
        let mut git =
            self.git(&["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"]);
        let output = git.args([ours, theirs]).output().doing("run git")?;
        let mut fields =
            output.stdout.split(|byte| *byte == 0).map(text).filter(|it| !it.is_empty());
        match (output.status.code(), fields.next()) {
            (Some(0 | 1), Some(tree)) => Ok(Merge { tree, conflicts: fields.collect() }),
            _ => {
                let message = format!("git cannot merge: {:.300}", text(&output.stderr));
                Err(Error::new(Code::Io, message, "check that git is 2.38 or later"))
            }
        }
    }
}

fn write_stream(base: &str, changes: &[Change], into: &mut impl Write) -> io::Result<()> {
    write!(into, "commit {DRAFT}\ncommitter tendle <tendle> 0 +0000\ndata 0\nfrom {base}\n")?;
    // Deletions come first, since a file may take the place of a folder.
    for change in changes.iter().filter(|change| change.new.is_none()) {
        writeln!(into, "D {}", quoted(&change.path))?;
    }
    for (path, new) in changes.iter().filter_map(|it| Some((&it.path, it.new.as_ref()?))) {
        let mode = match (new.node.is_link, new.is_executable()) {
            (true, _) => "120000",
            (_, true) => "100755",
            _ => "100644",
        };
        write!(into, "M {mode} inline {}\ndata {}\n", quoted(path), new.node.size)?;
        new.blocks().try_for_each(|block| into.write_all(&block?))?;
        writeln!(into)?;
    }
    writeln!(into, "done")?;
    into.flush()
}

/// Every byte in octal, so that no name can end the line or the quotes.
fn quoted(path: &Path) -> String {
    let bytes: String =
        path.as_os_str().as_bytes().iter().map(|it| format!("\\{it:03o}")).collect();
    format!("\"{bytes}\"")
}

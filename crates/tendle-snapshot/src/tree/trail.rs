//! Where a walk has got to, kept on its stack. It becomes a path only when one is needed.

use std::{fmt, iter};

pub struct Trail<'a> {
    parent: Option<&'a Trail<'a>>,
    pub name: &'a [u8],
    pub depth: usize,
}

impl<'a> Trail<'a> {
    pub const TOP: Trail<'static> = Trail { parent: None, name: b".", depth: 0 };

    pub fn join(&'a self, name: &'a [u8]) -> Self {
        Self { parent: Some(self), name, depth: self.depth + 1 }
    }

    pub fn path(&self) -> Vec<u8> {
        let steps = iter::successors(Some(self), |step| step.parent);
        let mut names: Vec<_> = steps.take(self.depth.max(1)).map(|step| step.name).collect();
        names.reverse();
        names.join(&b'/')
    }
}

/// Shortened and escaped, since an untrusted program chose the names.
impl fmt::Display for Trail<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 200;
        let path = self.path();
        let shown = String::from_utf8_lossy(&path[..path.len().min(SHOWN)]);
        write!(f, "{}{}", shown.escape_debug(), if path.len() > SHOWN { "..." } else { "" })
    }
}

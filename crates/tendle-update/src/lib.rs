//! Finds, verifies and installs a release.
//!
//! Below a release address, as `scripts/release` names them and `install.sh` reads them too:
//!
//! ```text
//! latest/download/version.txt
//! download/vVERSION/tendle-VERSION-TARGET.tar.gz
//! download/vVERSION/tendle-VERSION-TARGET.tar.gz.sha256
//! ```

mod archive;
mod cache;
mod install;
mod owner;
mod source;

pub use cache::Cache;
pub use install::install;
pub use owner::Owner;
pub use semver::Version;
pub use source::Source;
use tendle_core::{Code, Error};

/// Names the release address: to the compiler, and at run time for a mirror.
pub const VARIABLE: &str = "TENDLE_RELEASE_URL";

fn failed(cause: impl std::fmt::Display, hint: impl Into<String>) -> Error {
    Error::new(Code::UpdateFailed, format!("{cause}; nothing was changed"), hint)
}

/// For what arrived whole and is wrong, which a second try will hardly mend.
fn bad_release(cause: impl std::fmt::Display) -> Error {
    failed(cause, "check any mirror or proxy, then run `tendle update` again")
}

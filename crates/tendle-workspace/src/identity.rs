//! What all clones and worktrees of a repository have in common.

use std::path::Path;

use tendle_core::Result;

use crate::git::{Config, Repository};

pub fn top_of(folder: &Path) -> Option<&Path> {
    Repository::enclosing(folder).map(|(top, _)| top)
}

/// Its origin, or else its first commit, or else where it lies. `None` outside a repository.
pub fn identity(folder: &Path) -> Result<Option<String>> {
    let Some((_, repository)) = Repository::enclosing(folder) else { return Ok(None) };
    let config = Config::read(Some(&repository), None)?;
    let origin = config.get("remote.origin.url").map(String::from_utf8_lossy);
    let root = || {
        let listed = repository
            .command()
            .args(["rev-list", "--first-parent", "--max-parents=0", "HEAD"])
            .output()
            .ok()?;
        Some(format!("commit:{}", str::from_utf8(listed.stdout.get(..16)?).ok()?))
    };
    let place = || repository.common.to_string_lossy().into();
    Ok(Some(origin.and_then(|url| address(&url)).or_else(root).unwrap_or_else(place)))
}

/// Without the scheme, login and port, which differ from clone to clone. `None` for a local path.
fn address(url: &str) -> Option<String> {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':').filter(|(host, _)| !host.contains('/'))?,
    };
    let host = authority.rsplit('@').next()?;
    let host = host
        .rsplit_once(':')
        .filter(|(_, port)| !port.ends_with(']'))
        .map_or(host, |(host, _)| host);
    let path = path.split(['?', '#']).next()?.trim_matches('/');
    // Forges ignore case.
    (!host.is_empty()).then(|| format!("{host}/{}", path.trim_end_matches(".git")).to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::address;

    #[test]
    fn every_spelling_of_an_origin_is_one_address_without_its_login() {
        for url in [
            "git@example.com:Acme/api.git",
            "https://me:token@example.com/acme/api/",
            "ssh://git@example.com:22/acme/api.git",
        ] {
            assert_eq!(address(url).as_deref(), Some("example.com/acme/api"), "{url}");
        }
        assert_eq!(["../api", "/srv/a:b", "file:///srv/api"].map(address), [None, None, None]);
    }
}

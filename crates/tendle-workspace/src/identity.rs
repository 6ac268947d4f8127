//! What all clones and worktrees of a repository have in common.

use std::{fs, path::Path};

use tendle_core::{Context, Moment, Result};

use crate::git::{Config, Repository};

pub fn top_of(folder: &Path) -> Option<&Path> {
    Repository::enclosing(folder).map(|(top, _)| top)
}

/// Its origin, or else its first commit, or else where it lies. `None` outside a repository.
///
/// One that gains a commit or an origin keeps the name that it had, which is noted in `notes`.
pub fn identity(folder: &Path, notes: &Path) -> Result<Option<String>> {
    let Some((_, repository)) = Repository::enclosing(folder) else { return Ok(None) };
    let config = Config::read(Some(&repository), None)?;
    let origin = || address(&String::from_utf8_lossy(config.get("remote.origin.url")?));
    let root = || {
        let mut git = repository.command();
        let listed =
            git.args(["rev-list", "--first-parent", "--max-parents=0", "HEAD"]).output().ok()?;
        Some(format!("commit:{}", str::from_utf8(listed.stdout.get(..16)?).ok()?))
    };
    // Another repository may come to lie there.
    let place = || {
        let born = repository.common.metadata().and_then(|it| it.created()).map(Moment::from);
        Some(format!("{}@{}", repository.common.display(), born.unwrap_or_default()))
    };
    let ways: [&dyn Fn() -> Option<String>; 3] = [&origin, &root, &place];
    let mut names = ways.into_iter().filter_map(|way| way());
    let file = |name: &str| blake3::hash(name.as_bytes()).to_hex()[..32].to_owned();
    let note = |name: &str| notes.join(file(name));
    let read = |name: &str| fs::read_to_string(note(name)).ok().filter(|it| !it.is_empty());
    let best = names.next().unwrap_or_default();
    if let Some(known) = read(&best) {
        return Ok(Some(known));
    }
    let former = names.find_map(|name| Some((read(&name)?, note(&name))));
    let name = former.as_ref().map_or(&best, |(name, _)| name);
    tendle_private::make_folder(notes)?;
    tendle_private::replace(notes, file(&best), name.as_bytes())
        .doing("note the repository's scope")?;
    // Repositories that were made from one template share a first commit, and nothing else.
    former.iter().for_each(|(_, old)| drop(fs::remove_file(old)));
    Ok(Some(name.clone()))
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

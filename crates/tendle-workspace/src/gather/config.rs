//! Git's config for a sandbox, written anew from the settings that are known to be harmless.

use crate::git::{Config, Setting};

/// What the user is, and likes, in any repository.
const PERSONAL: [&str; 5] =
    ["user.name", "user.email", "init.defaultbranch", "pull.rebase", "pull.ff"];

/// What the copy needs to mean the same as the original. `*` stands for a subsection.
const STRUCTURAL: [&str; 20] = [
    "core.filemode",
    "core.symlinks",
    "core.ignorecase",
    "core.autocrlf",
    "core.eol",
    "core.precomposeunicode",
    "core.sparsecheckout",
    "core.sparsecheckoutcone",
    "index.sparse",
    "extensions.objectformat",
    "extensions.partialclone",
    "remote.*.url",
    "remote.*.fetch",
    "remote.*.promisor",
    "remote.*.partialclonefilter",
    "branch.*.remote",
    "branch.*.merge",
    "submodule.active",
    "submodule.*.url",
    "submodule.*.active",
];

/// The copy's inodes and change times are new. Without these, git would hash every file again.
const QUICK_STATUS: &str = "\tcheckStat = minimal\n\ttrustctime = false\n";
const LFS_FILTER: &str = "[filter \"lfs\"]\n\tclean = git-lfs clean -- %f\n\
    \tsmudge = git-lfs smudge -- %f\n\tprocess = git-lfs filter-process\n";

pub fn for_home(config: &Config) -> Vec<u8> {
    allowed(config, &PERSONAL).into()
}

pub fn for_repository(config: &Config, is_bare: bool) -> Vec<u8> {
    let is_extended = ["extensions.objectformat", "extensions.partialclone"]
        .iter()
        .any(|key| config.get(key).is_some());
    let version = u8::from(is_extended);
    let core = format!("[core]\n\trepositoryformatversion = {version}\n\tbare = {is_bare}\n");
    let lfs = if config.get("filter.lfs.clean").is_some() { LFS_FILTER } else { "" };
    let (personal, structural) = (allowed(config, &PERSONAL), allowed(config, &STRUCTURAL));
    [&core, QUICK_STATUS, lfs, &personal, &structural].concat().into()
}

fn allowed(config: &Config, keys: &[&str]) -> String {
    let line = |Setting { key, value, .. }: &Setting| {
        let (section, rest) = key.split_once('.')?;
        let (subsection, name) =
            rest.rsplit_once('.').map_or((None, rest), |(sub, name)| (Some(sub), name));
        let pattern = format!("{section}{}.{name}", if subsection.is_some() { ".*" } else { "" });
        if !keys.contains(&pattern.as_str()) {
            return None;
        }
        let value = value.as_deref().map_or("true".into(), String::from_utf8_lossy);
        // Git takes a URL wherever it takes the name of a remote.
        let value = match name {
            "url" | "remote" | "partialclone" => without_credentials(&value)?,
            _ => value.into(),
        };
        let heading = match subsection {
            Some(remote) if section == "remote" => {
                format!("{section} {}", quoted(&without_credentials(remote)?))
            }
            Some(subsection) => format!("{section} {}", quoted(subsection)),
            None => section.into(),
        };
        Some(format!("[{heading}]\n\t{name} = {}\n", quoted(&value)))
    };
    config.0.iter().filter_map(line).collect()
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// `None` for the address of a remote helper, which can be anything.
fn without_credentials(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
    if scheme.contains("::") || (scheme.is_empty() && rest.contains("::")) {
        return None;
    }
    let is_ssh = matches!(scheme, "" | "ssh://");
    let rest = match rest.rsplit_once('@') {
        // Over HTTP, a user name alone is often a token.
        Some((user, place)) if !is_ssh || user.contains(':') => place,
        _ => rest,
    };
    Some(format!("{scheme}{}", rest.split(['?', '#']).next()?))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_url_keeps_only_its_place() {
        for (url, kept) in [
            ("https://me:p/w@d@example.com/a.git", Some("https://example.com/a.git")),
            ("https://token@example.com/a.git?key=1", Some("https://example.com/a.git")),
            ("ssh://me:word@example.com/a", Some("ssh://example.com/a")),
            ("git@example.com:me/a.git", Some("git@example.com:me/a.git")),
            ("../a", Some("../a")),
            ("ext::helper --token 1", None),
            ("gcrypt::https://example.com/a", None),
        ] {
            assert_eq!(super::without_credentials(url).as_deref(), kept);
        }
    }
}

//! npm, pnpm, Yarn and Bun.

use serde_json::Value;

use super::{Ecosystem, Repository};

/// Scripts that an install runs.
const HOOKS: [&str; 5] = ["preinstall", "install", "postinstall", "prepare", "prepublish"];
const MAX_PACKAGES: usize = 50;

pub(super) fn node(repository: &Repository) -> Option<Ecosystem> {
    let package = repository.has("package.json").then(|| repository.json("package.json"))?;
    let named = package["packageManager"].as_str().unwrap_or_default();
    let locks: [(_, &[_]); 4] = [
        ("pnpm", &["pnpm-lock.yaml"]),
        ("yarn", &["yarn.lock"]),
        ("bun", &["bun.lock", "bun.lockb"]),
        ("npm", &["package-lock.json", "npm-shrinkwrap.json"]),
    ];
    let (tool, lock) = (locks.iter().find(|(tool, _)| named.starts_with(tool)))
        .or_else(|| locks.iter().find(|(_, lock)| repository.has_any(lock)))
        .unwrap_or(&locks[3]);
    let is_berry = *tool == "yarn"
        && (repository.has(".yarnrc.yml") || !(named.is_empty() || named.starts_with("yarn@1.")));
    let install = match (*tool, repository.has_any(lock)) {
        ("npm", true) => "ci",
        ("npm", false) => "install --no-package-lock",
        ("yarn", true) if is_berry => "install --immutable",
        (_, true) => "install --frozen-lockfile",
        (_, false) => "install",
    };
    let install = format!("CI=true {tool} {install}");
    let script = package["scripts"]["test"].as_str().unwrap_or_default();
    let has_test = !script.trim().is_empty() && !script.contains("no test specified");
    let test = has_test.then(|| format!("CI=true {tool} run test"));

    let language = if repository.has("tsconfig.json") { "TypeScript" } else { "JavaScript" };
    if !builds_on_install(repository, &package) {
        return Some(Ecosystem { language, setup: install, command: test });
    }
    // The setup only fills the tool's cache, and each check installs from that.
    let without_scripts = if is_berry { "--mode=skip-build" } else { "--ignore-scripts" };
    Some(Ecosystem {
        language,
        setup: format!("{install} {without_scripts}"),
        command: test.map(|test| format!("rm -rf node_modules && {install} && {test}")),
    })
}

fn builds_on_install(repository: &Repository, top: &Value) -> bool {
    let has_hook = |package: &Value| {
        let mut scripts = HOOKS.iter().filter_map(|hook| package["scripts"][hook].as_str());
        scripts.any(|script| !matches!(script, "husky" | "husky install" | "lefthook install"))
    };
    let has_members = !top["workspaces"].is_null() || repository.has("pnpm-workspace.yaml");
    let members = repository.paths.iter().filter(|path| path.ends_with("/package.json"));
    let is_suspect =
        |(at, path): (usize, &&str)| at >= MAX_PACKAGES || has_hook(&repository.json(path));
    has_hook(top)
        || repository.has("binding.gyp")
        || (has_members && members.enumerate().any(is_suspect))
}

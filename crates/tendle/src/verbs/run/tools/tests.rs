use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use tempfile::TempDir;
use tendle_core::sandbox::MountKind;

use super::*;

/// A made-up home. In its texts `~` stands for its path.
struct Home {
    scratch: TempDir,
    variables: BTreeMap<String, String>,
    workspace: &'static str,
}

impl Home {
    /// Each word is a file: `NAME`, an executable `NAME*`, or a link `NAME>TARGET`.
    fn with(files: &str) -> Self {
        let scratch = TempDir::new().unwrap();
        let home = Self { scratch, variables: BTreeMap::new(), workspace: "~/work" };
        for word in files.split_whitespace().chain([".ssh/id", "work/README"]) {
            match (word.split_once('>'), word.strip_suffix('*')) {
                (Some((link, target)), _) => {
                    symlink(home.expand(target), home.place(link)).unwrap()
                }
                (_, Some(program)) => home.script(program, ""),
                _ => fs::write(home.place(word), "").unwrap(),
            }
        }
        home.set("HOME", "~")
    }

    fn expand(&self, text: &str) -> String {
        text.replace('~', self.scratch.path().join("home").to_str().unwrap())
    }

    fn place(&self, name: &str) -> PathBuf {
        let path = Path::new(&self.expand("~")).join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn script(&self, name: &str, text: &str) {
        fs::write(self.place(name), self.expand(text)).unwrap();
        fs::set_permissions(self.place(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn set(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.into(), self.expand(value));
        self
    }

    /// Each word is a mount under the home, with `!` before a hidden one.
    #[track_caller]
    fn assert_mounts(&self, command: Option<&str>, expected: &str) {
        let command = command.map(|command| self.expand(command));
        let found =
            mounts(&self.variables, self.expand(self.workspace).as_ref(), command.as_deref());
        let describe = |mount: &Mount| {
            let mark = if mount.kind == MountKind::Hidden { "!" } else { "" };
            format!("{mark}{}", mount.path.replace(&self.expand("~/"), ""))
        };
        // The machine that runs this may have credentials of its own to cover.
        let is_ours = |mount: &&Mount| {
            mount.kind == MountKind::Tool || Path::new(&mount.path).starts_with(&self.scratch)
        };
        let found: Vec<_> = found.iter().filter(is_ours).map(describe).collect();
        assert_eq!(found, expected.split_whitespace().collect::<Vec<_>>());
    }
}

#[test]
fn a_bin_folder_brings_its_libraries_and_no_other_neighbour() {
    let home = Home::with(
        ".docker/bin/docker* .docker/config.json app/bin/app* app/lib/a app/share/a app/.env \
         app/secret .local/bin/tool* .local/lib/python3.12/a .local/share/keyrings/login \
         bin/mine* lib/diary",
    );
    home.set("PATH", "~/.docker/bin:~/app/bin/:~/app/../app/bin:~/.local/bin:~/bin:~/absent/bin")
        .assert_mounts(None, ".docker/bin .local/bin .local/lib app/bin app/lib app/share bin");
}

#[test]
fn what_is_not_code_in_a_bin_folder_is_covered() {
    Home::with(
        "bin/tool* bin/common.sh bin/.env* bin/token bin/.git/config bin/key>~/.ssh/id \
         bin/kit/run* bin/run>kit/run",
    )
    .set("PATH", "~/bin")
    .assert_mounts(None, "bin !bin/.env !bin/.git !bin/token");
}

#[test]
fn any_other_folder_on_path_gives_only_its_programs() {
    Home::with("only/a* only/b* mixed/run* mixed/lib/a mixed/.env mixed/settings.py")
        .set("PATH", "~/only:~/mixed:~/.ssh")
        .assert_mounts(None, "mixed/lib mixed/run only");
}

#[test]
fn the_home_and_what_holds_the_workspace_are_never_mounted_whole() {
    let mut home =
        Home::with("tool* lib/diary app/bin>~ app/lib>~ code/bin/job/README code/bin/run*")
            .set("PATH", "~:~/..:~/app/bin:~/code/bin");
    home.workspace = "~/code/bin/job";
    home.assert_mounts(None, "app/bin/tool code/bin/run tool");
}

#[test]
fn relative_folders_and_those_in_the_workspace_are_skipped() {
    Home::with("work/bin/run* work/bin/out>~/private/run private/run*")
        .set("PATH", ":.:bin:../private:~/work/bin")
        .assert_mounts(Some("bin/run"), "");
}

#[test]
fn tools_work_when_the_workspace_is_the_home() {
    let mut home = Home::with("bin/tool*").set("PATH", "~/bin");
    home.workspace = "~";
    home.assert_mounts(None, "bin");
}

#[test]
fn pyenv_brings_every_version_without_its_credentials() {
    Home::with(
        "py/shims/python* py/libexec/pyenv* py/bin/pyenv>../libexec/pyenv py/version py/.git/config \
         py/versions/3.12/bin/python3* py/versions/3.12/pip.conf py/versions/3.12/envs/a/pip.conf \
         py/versions/a>3.12/envs/a py/versions/own>~/own own/bin/python3* own/lib/a own/notes",
    )
    .set("PYENV_ROOT", "~/py")
    .set("PATH", "~/py/shims")
    .assert_mounts(
        None,
        "own/bin own/lib py/bin py/libexec py/shims py/version py/versions \
         !py/versions/3.12/envs/a/pip.conf !py/versions/3.12/pip.conf",
    );
}

#[test]
fn a_manager_is_found_from_its_shims_wherever_they_are() {
    Home::with("disk/.pyenv/shims/python* disk/.pyenv/version disk/.pyenv/versions/3/bin/python*")
        .set("PATH", "~/disk/.pyenv/shims")
        .assert_mounts(None, "disk/.pyenv/shims disk/.pyenv/version disk/.pyenv/versions");
}

#[test]
fn rustup_brings_its_toolchains_only_when_it_is_on_path() {
    let home = Home::with(
        ".cargo/bin/rustup* .cargo/bin/cargo>rustup .cargo/credentials.toml .cargo/config.toml \
         .rustup/settings.toml .rustup/toolchains/stable/bin/cargo* .rustup/downloads/a",
    );
    home.assert_mounts(None, "");
    home.set("PATH", "~/.cargo/bin")
        .assert_mounts(Some("cargo"), ".cargo/bin .rustup/settings.toml .rustup/toolchains");
}

#[test]
fn node_and_its_global_packages_come_without_npmrc() {
    Home::with(
        ".nvm/v22/bin/node* .nvm/v22/etc/npmrc .nvm/v22/lib/node_modules/npm/bin/npm.js* \
         .nvm/v22/bin/npm>../lib/node_modules/npm/bin/npm.js .npmrc .bun/bin/bun* \
         .bun/bin/a>../global/node_modules/a/cli.js .bun/global/node_modules/a/cli.js* \
         .bun/global/.npmrc",
    )
    .set("PATH", "~/.nvm/v22/bin:~/.bun/bin")
    .assert_mounts(None, ".bun/bin .bun/global/node_modules .nvm/v22/bin .nvm/v22/lib");
}

#[test]
fn a_managers_shims_bring_what_it_installed_but_not_its_config() {
    Home::with(
        ".asdf/shims/node* .asdf/installs/nodejs/22/etc/npmrc .asdf/downloads/a .tool-versions \
         .local/share/mise/shims/go* .local/share/mise/installs/go/1/bin/go* \
         .config/mise/config.toml .volta/bin/volta* .volta/tools/image/a .volta/hooks.json",
    )
    .set("PATH", "~/.asdf/shims:~/.local/share/mise/shims:~/.volta/bin")
    .assert_mounts(
        None,
        ".asdf/installs !.asdf/installs/nodejs/22/etc/npmrc .asdf/shims \
         .local/share/mise/installs .local/share/mise/shims .tool-versions .volta/bin .volta/tools",
    );
}

#[test]
fn homebrew_and_go_bring_their_own_parts() {
    Home::with(
        "brew/bin/a>../Cellar/a/1/bin/a brew/Cellar/a/1/bin/a* brew/opt/a>../Cellar/a/1 \
         brew/etc/npmrc brew/var/db sdk/bin/go* sdk/pkg/tool/a sdk/src/a go/bin/gopls* go/src/mine",
    )
    .set("PATH", "~/brew/bin:~/sdk/bin:~/go/bin")
    .assert_mounts(None, "brew/Cellar brew/bin brew/opt go/bin sdk/bin sdk/pkg sdk/src");
}

#[test]
fn a_link_is_followed_to_its_virtualenv_and_on_to_its_python() {
    Home::with(
        ".local/bin/ruff>~/uv/tools/ruff/bin/ruff uv/tools/ruff/bin/ruff* uv/tools/ruff/pyvenv.cfg \
         uv/tools/ruff/uv-receipt.toml uv/tools/ruff/bin/python>~/uv/python/3.12/bin/python3 \
         uv/python/3.12>3.12.4 uv/python/3.12.4/bin/python3* uv/python/3.12.4/lib/a \
         uv/credentials/a .local/bin/claude>../share/claude/versions/2 \
         .local/share/claude/versions/2* .claude/.credentials.json",
    )
    .set("PATH", "~/.local/bin")
    .assert_mounts(
        None,
        ".local/bin .local/share/claude/versions uv/python/3.12/bin uv/python/3.12/lib \
         uv/tools/ruff !uv/tools/ruff/uv-receipt.toml",
    );
}

#[test]
fn a_script_brings_its_interpreter_and_what_it_hands_over_to() {
    let home = Home::with(
        "conda/bin/python* conda/conda-meta/state conda/lib/a conda/.condarc conda/envs/a/bin/a* \
         app/pyvenv.cfg app/bin/python* app/lib/a app/.env kit/run* kit/token",
    );
    home.script("conda/condabin/conda", "");
    home.script("bin/a", "#! ~/conda/bin/python -u\n");
    home.script("bin/b", "#!/bin/sh\n'''exec' \"~/app/bin/python\" \"$0\"\n");
    home.script("bin/c", "#!/bin/sh\nexec ~/kit/run ~/kit/token\nexec ~/.ssh/id\n");
    home.set("PATH", "~/bin").assert_mounts(
        None,
        "app/bin app/lib app/pyvenv.cfg bin conda/bin conda/conda-meta !conda/conda-meta/state \
         conda/condabin conda/lib kit/run",
    );
}

#[test]
fn links_that_loop_or_mislead_bring_nothing() {
    Home::with("bin>kept/bin kept/bin/a>b kept/bin/b>a kept/bin/c>../run kept/run* run*")
        .set("PATH", "~/bin")
        .assert_mounts(None, "bin");
}

#[test]
fn the_python_behind_the_workspaces_virtualenv_need_not_be_on_path() {
    let home = Home::with(
        "work/.venv/bin/python>~/a/bin/python3.12 a/bin/python3.12* a/lib/a \
         work/venv/bin/python* b/bin/python3* b/lib/a",
    );
    home.script("work/venv/pyvenv.cfg", "version = 3.12\nhome = ~/b/bin\n");
    home.assert_mounts(None, "a/bin a/lib b/bin b/lib");
}

#[test]
fn a_workspace_can_ask_for_nothing_but_an_interpreter() {
    let home = Home::with(
        "work/.venv/bin/python>~/.ssh/id work/venv/bin/python>~/private/bin/backup \
         private/bin/backup* private/lib/a",
    );
    home.script("work/run", "#!~/private/bin/backup\n");
    home.assert_mounts(Some("./run"), "");
}

#[test]
fn a_program_given_by_its_path_is_one_file_unless_it_is_part_of_a_runtime() {
    let home = Home::with("app/bin/run* app/bin/other* app/lib/a env/pyvenv.cfg env/bin/python*");
    home.assert_mounts(Some("~/app/bin/run"), "app/bin/run");
    home.assert_mounts(Some("../app/bin/run"), "app/bin/run");
    home.assert_mounts(Some("~/env/bin/python"), "env");
    home.assert_mounts(Some("~/app"), "");
}

#[test]
fn certificates_come_without_their_keys() {
    Home::with("ca.pem a/ca.pem a/0123abcd.0>ca.pem b/ca.pem b/0123abcd.0>ca.pem b/key.pem")
        .set("SSL_CERT_FILE", "~/ca.pem")
        .set("SSL_CERT_DIR", "~/a:~/b:~")
        .assert_mounts(None, "a b/0123abcd.0 ca.pem");
}

#[test]
fn what_every_sandbox_sees_is_not_mounted_again() {
    Home::with("bin/shell>/bin/sh").set("PATH", "/usr/bin:/bin:~/bin").assert_mounts(None, "bin");
}

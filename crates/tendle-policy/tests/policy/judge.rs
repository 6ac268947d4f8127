use tendle_policy::{Edit, Node, Policy, is_dependency_file, is_kubernetes, touches_migrations};

use crate::{allows, broken, changed, edit, policy};

#[test]
fn a_protected_path_can_be_neither_added_nor_changed_nor_deleted() {
    let strict = policy("permissions.modify_dependencies = false\nscope.exclude = []");
    for (rule, paths) in [
        (
            "policy_file",
            ".tendle.toml .Tendle.TOML .backant.toml .bac\u{212a}ant.toml .tendle.toml/x",
        ),
        ("secret_file", ".env app/.ENV .env.local .env.example.real"),
        ("git_directory", ".git/config a/.GIT/hooks/x ../x"),
        (
            "permissions.modify_dependencies",
            "a/Cargo.lock .npmrc .gitmodules requirements-dev.txt a/b.csproj .cargo/config.toml go.sum build.gradle.kts",
        ),
        (
            "permissions.modify_ci",
            ".GitHub/workflows/a.yml .github .forgejo/actions/a/b.sh x/action.yml .gitlab-ci.yml docs/CODEOWNERS Jenkinsfile .ci/run .woodpecker/a.yml .drone.yml",
        ),
        (
            "permissions.modify_infrastructure",
            "a/main.tf x.tfvars.json a/Dockerfile.dev api.Dockerfile Containerfile compose.yaml docker-compose.prod.yml charts/a/templates/b.yaml values-prod.yaml kustomization.yaml",
        ),
    ] {
        for path in paths.split(' ') {
            for edit in [
                changed(path),
                edit(path, None, Some(Node::File)),
                edit(path, Some(Node::File), None),
            ] {
                assert_eq!(broken(&strict, &[edit], &[]), [rule], "{path}");
            }
        }
    }
    let ordinary = "src/a.rs a/.tendle.toml .env.example .envrc .github/ISSUE_TEMPLATE/a.md \
                    src/kubernetes/client.go src/ci/a.rs composer.md docs/requirements.md bin/helm";
    for path in ordinary.split(' ') {
        assert!(allows(&strict, path), "{path}");
    }
    assert!(is_dependency_file("web/package.json") && !is_dependency_file("web/data.json"));
}

#[test]
fn a_permission_does_not_lift_an_exclusion() {
    let open = policy("permissions = { modify_ci = true, modify_infrastructure = true }");
    assert!(allows(&open, "Dockerfile") && allows(&open, ".gitlab-ci.yml"));
    assert_eq!(broken(&open, &[changed(".github/workflows/a.yml")], &[]), ["scope.exclude"]);
}

#[test]
fn a_glob_is_read_in_the_way_that_allows_less() {
    for (key, glob, matched, unmatched) in [
        ("exclude", "*.pem", "a.pem x/y/.pem X/A.PEM a.pem/b x\n/a.pem", "a.pem.md"),
        ("exclude", "keys", "keys keys/a x/keys/a", "keys2/a"),
        ("exclude", "keys/", "keys/a x/keys/a", "monkeys/a"),
        ("exclude", "./keys", "keys/a", "x/keys/a"),
        ("exclude", "/a/*", "a/b a/b/c a", "x/a/b"),
        ("exclude", "{*.pem,a/b}", "x/y.pem a/b/c", "x/a/b"),
        ("exclude", "app/[id]/**", "app/[id]/a app/i/a", "app/x/a"),
        ("exclude", "caf?/[!a-c]", "café/d", "café/b"),
        ("exclude", "a/*/keys", "a/b/keys/c", "a/README.md"),
        ("include", "*.md", "a.md", "x/a.md a.md/b A.MD"),
        ("include", "**/*.md", "a.md x/y/a.md", "a.md/b"),
        ("include", "src", "src/a/b", "x/src/a src2/a SRC/a"),
        ("include", "./src/*", "src/a", "src/a/b"),
        ("include", "a/*/", "a/b/c", "a/b"),
        ("include", ".", "a a/b", ""),
        ("include", "./", "a a/b", ""),
    ] {
        let read = policy(&format!("scope.{key} = ['{glob}']"));
        for (paths, is_match) in [(matched, true), (unmatched, false)] {
            for path in paths.split_terminator(' ') {
                assert_eq!(allows(&read, path), is_match == (key == "include"), "{glob} {path}");
            }
        }
    }
}

#[test]
fn submodules_manifests_and_large_diffs_are_refused() {
    let rules = |edits: &[Edit]| broken(&Policy::default(), edits, &[]);
    assert_eq!(rules(&[edit("lib", Some(Node::Submodule), None)]), ["submodule"]);
    let manifest = Edit { is_kubernetes: true, ..changed("app.yaml") };
    assert_eq!(rules(&[manifest]), ["permissions.modify_infrastructure"]);
    let sized = |lines| [Edit { lines: 400, ..changed("a") }, Edit { lines, ..changed("b") }];
    assert!(rules(&sized(400)).is_empty());
    assert_eq!([rules(&sized(401)), rules(&sized(u64::MAX))], [["limits.max_diff_lines"]; 2]);
}

#[test]
fn a_manifest_has_both_keys_at_the_top_of_one_document() {
    for yaml in [
        "\u{feff}apiVersion: v1\r\nkind: Pod",
        "a: 1\n---\n# c\n  kind : Pod\n  \"apiVersion\": v1",
        "{{- if .Values.on }}\napiVersion: v1\nkind: Pod",
        "--- {apiVersion: v1, kind: Pod}",
        "{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"Pod\"\n}",
    ] {
        assert!(is_kubernetes(yaml.as_bytes()), "{yaml}");
    }
    for yaml in [
        "",
        "kind: a\n---\napiVersion: b",
        "a:\n  apiVersion: v1\n  kind: Pod",
        "#apiVersion: 1\nkind: a",
    ] {
        assert!(!is_kubernetes(yaml.as_bytes()), "{yaml}");
    }
}

#[test]
fn migrations_are_known_by_the_usual_layouts() {
    let paths = "app/migrations/1.py db/migrate/1.rb alembic/versions/a.py prisma/schema.prisma \
                 sql/V1_2__a.sql res/db/changelog/a.xml drizzle/0.sql Data/Migrations/A.cs 1.up.sql";
    for path in paths.split(' ') {
        assert!(touches_migrations(&[changed(path)], &[]), "{path}");
    }
    let plain =
        ["CHANGELOG.md", "docs/migration-guide.md", "src/db/a.rs", "sql/a.sql"].map(changed);
    assert!(!touches_migrations(&plain, &[]));
    assert!(touches_migrations(&plain, &[("migrations".into(), "sql".into())]));
}

#[test]
fn what_is_shown_is_one_plain_line() {
    let found = Policy::default().judge(&[changed("a\n\u{1b}[2J/.env")], &[]);
    let shown = r"a\n\u{1b}[2J/.env: may not be changed, as it is a file for secrets (secret_file)";
    assert_eq!(found[0].to_string(), shown);
    let scope = policy("scope = { include = ['a', 'b'], exclude = ['*.c'] }").scope;
    assert_eq!(scope.to_string(), "only paths that match `a` or `b`, but never `*.c`");
}

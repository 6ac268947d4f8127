use std::process::Command;

use tendle_policy::{Detected, detect};

/// Each file is `PATH` or `PATH=TEXT`.
fn of(files: &[&str]) -> Detected {
    let files: Vec<_> = files.iter().map(|it| it.split_once('=').unwrap_or((it, ""))).collect();
    let paths: Vec<_> = files.iter().map(|(path, _)| *path).collect();
    detect(&paths, &|path| files.iter().find(|it| it.0 == path).map(|it| it.1.into()))
}

const TESTED: &str = r#"package.json={"scripts": {"test": "jest"}}"#;

#[test]
fn each_ecosystem_has_its_commands() {
    let cases: &[(&[_], _, _)] = &[
        (&["Cargo.toml", "Cargo.lock"], "cargo fetch --locked", "cargo test --workspace --locked"),
        (&[TESTED, "package-lock.json"], "npm ci", "CI=true npm run test"),
        (&[TESTED, "pnpm-lock.yaml"], "pnpm install --frozen-lockfile", "pnpm run test"),
        (&[TESTED, "yarn.lock", ".yarnrc.yml"], "yarn install --immutable", "yarn run test"),
        (&[TESTED, "bun.lock"], "bun install", "bun run test"),
        (&["pyproject.toml", "uv.lock", "test_a.py"], "uv sync", ".venv/bin/python -m pytest"),
        (&["pyproject.toml=[tool.poetry]", "test_a.py"], "poetry install", "-m pytest"),
        (
            &["requirements.txt", "tests/test_a.py=import unittest"],
            "-r requirements.txt",
            "discover -s tests",
        ),
        (
            &["pyproject.toml=project.optional-dependencies.test = []", "test_a.py"],
            "-e '.[test]'",
            "pytest",
        ),
        (&["go.mod"], "go mod download", "go test ./..."),
        (&["Gemfile", "spec/a.rb"], "bundle install", "exec rspec"),
        (&["pom.xml", "mvnw"], "dependency:go-offline", "./mvnw"),
        (&["build.gradle.kts"], "dependencies", "gradle --no-daemon test"),
        (&["composer.json", "phpunit.xml"], "composer install", "phpunit"),
        (&["mix.exs"], "deps.get", "mix test"),
        (&["It's; mine.sln"], "dotnet restore", "dotnet test"),
        (&["go.mod", "Cargo.toml"], "cargo fetch && go mod", "--workspace && go test"),
    ];
    for (files, setup, command) in cases {
        let found = of(files);
        for (text, part) in [(found.setup.unwrap(), setup), (found.command.unwrap(), command)] {
            assert!(text.contains(part), "{text}");
            assert!(Command::new("sh").args(["-nc", &text]).status().unwrap().success(), "{text}");
        }
    }
}

#[test]
fn no_check_is_made_up() {
    let placeholder = r#"package.json={"scripts":{"test":"echo \"Error: no test specified\""}}"#;
    for file in [placeholder, "package.json=[", "setup.py", "Makefile=test := 1\n.PHONY: check"] {
        assert_eq!(of(&[file]).command, None, "{file}");
    }
    assert_eq!(of(&["sub/Cargo.toml"]), Detected::default());
    assert_eq!(of(&["Makefile=lint check: all\n"]).command.unwrap(), "make check");
}

#[test]
fn the_setup_never_builds_the_project() {
    let node = of(&[r#"package.json={"scripts": {"test": "jest", "prepare": "tsc"}}"#]);
    assert!(node.setup.unwrap().ends_with("--ignore-scripts"));
    assert!(node.command.unwrap().contains("npm install"));
    let python = of(&["pyproject.toml=build-system.build-backend = 'maturin'", "test_a.py"]);
    assert!(!python.setup.unwrap().contains("-e ") && python.command.unwrap().contains("-e ."));
}

#[test]
fn ci_is_found_among_many_paths() {
    let many: Vec<_> = (0..400_000).map(|at| format!("src/{}/{at}.py", at % 100)).collect();
    let mut paths: Vec<_> = many.iter().map(String::as_str).collect();
    paths.extend([".github/workflows/a.yml", "Jenkinsfile", "setup.py"]);
    assert_eq!(detect(&paths, &|_| None).ci, ["GitHub Actions", "Jenkins"]);
}

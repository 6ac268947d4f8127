//! uv, Poetry and pip, each with a `.venv` in the workspace.

use toml_edit::{DocumentMut, Item};

use super::{Ecosystem, Repository};
use crate::names::file_name;

const PYTHON: &str = ".venv/bin/python";
const PROJECTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];
/// Signs that even an editable install compiles the project.
const COMPILED: [&str; 6] =
    ["maturin", "scikit_build", "mesonpy", "setuptools-rust", "ext_modules", "ext-modules"];

pub(super) fn python(repository: &Repository) -> Option<Ecosystem> {
    let lists = requirements(repository);
    if lists.is_empty() && !repository.has_any(&PROJECTS) {
        return None;
    }
    let project: DocumentMut = repository.text("pyproject.toml").parse().unwrap_or_default();
    let names_in = |table: Option<&Item>| -> Vec<&str> {
        FOR_TESTS.into_iter().filter(|name| table.and_then(|it| it.get(name)).is_some()).collect()
    };
    let extras = names_in(project.get("project").and_then(|it| it.get("optional-dependencies")));
    let groups = names_in(project.get("dependency-groups"));
    let flags = |flag: &str, values: &[&str]| -> String {
        values.iter().map(|value| format!(" {flag} {value}")).collect()
    };
    let settings: String = PROJECTS.iter().chain(&lists).map(|it| repository.text(it)).collect();
    let test = test(repository, &settings);
    let runner = if test == Some("-m pytest") { " pytest" } else { "" };
    let is_poetry = project.get("tool").is_some_and(|tool| tool.get("poetry").is_some());
    let is_package = repository.has("setup.py")
        || ["project", "build-system"].iter().any(|table| project.contains_key(table));

    // The steps for the dependencies, and the one that adds the project as an editable package.
    let pip = format!("{PYTHON} -m pip install");
    let (mut steps, own) = if repository.has("uv.lock") {
        let wanted = flags("--extra", &extras) + &flags("--group", &groups);
        let sync = format!("uv sync --locked --inexact --all-packages{wanted}");
        let mut steps = vec![format!("{sync} --no-install-workspace")];
        steps.extend((!runner.is_empty()).then(|| format!("uv pip install{runner}")));
        (steps, Some(sync))
    } else if is_poetry || repository.has("poetry.lock") {
        let extras = flags("--extras", &extras);
        let install = format!("POETRY_VIRTUALENVS_IN_PROJECT=true poetry install -n{extras}");
        let mut steps = vec![format!("{install} --no-root")];
        steps.extend((!runner.is_empty()).then(|| format!("{pip}{runner}")));
        (steps, Some(install))
    } else {
        let mut steps = vec!["python3 -m venv .venv".to_owned()];
        // Groups came with pip 25.1.
        steps.extend((!groups.is_empty()).then(|| format!("{pip} --upgrade pip")));
        let wanted = flags("-r", &lists) + &flags("--group", &groups) + runner;
        steps.extend((!wanted.is_empty()).then(|| format!("{pip}{wanted}")));
        let this =
            if extras.is_empty() { ".".into() } else { format!("'.[{}]'", extras.join(",")) };
        (steps, is_package.then(|| format!("{pip} -e {this}")))
    };
    let mut command = test.map(|test| format!("{PYTHON} {test}"));
    match own {
        Some(own) if COMPILED.iter().any(|sign| settings.contains(sign)) => {
            command = command.map(|test| format!("{own} && {test}"));
        }
        own => steps.extend(own),
    }
    Some(Ecosystem { language: "Python", setup: steps.join(" && "), command })
}

fn requirements<'a>(repository: &Repository<'a>) -> Vec<&'a str> {
    let is_list = |path: &&str| {
        let Some(stem) = path.strip_suffix(".txt") else { return false };
        let purpose = match stem.strip_prefix("requirements") {
            Some("" | "/base") => return true,
            Some(rest) => rest.strip_prefix(['-', '_', '.', '/']),
            None => stem.strip_suffix("requirements").and_then(|it| it.strip_suffix(['-', '_'])),
        };
        purpose.is_some_and(|purpose| FOR_TESTS.contains(&purpose))
    };
    repository.paths.iter().copied().filter(is_list).collect()
}

/// The interpreter's arguments, if there are tests.
fn test(repository: &Repository, settings: &str) -> Option<&'static str> {
    let sources = || repository.paths.iter().copied().filter(|path| path.ends_with(".py"));
    let is_test = |path: &&str| {
        let name = file_name(path);
        name.starts_with("test_") || name.ends_with("_test.py") || name == "tests.py"
    };
    let samples: Vec<_> = sources().filter(is_test).take(5).collect();
    let folder = samples.first()?.rsplit_once('/').map(|(folder, _)| folder);
    let wants_pytest = settings.contains("pytest")
        || repository.has("pytest.ini")
        || sources().any(|path| file_name(path) == "conftest.py");
    let is_plain = |path: &&str| {
        let text = repository.text(path);
        file_name(path).starts_with("test") && text.contains("unittest") && !text.contains("pytest")
    };
    let is_package = |folder| repository.paths.contains(&&*format!("{folder}/__init__.py"));
    Some(match folder {
        _ if wants_pytest => "-m pytest",
        _ if repository.has("manage.py") => "manage.py test",
        _ if !samples.iter().all(is_plain) => "-m pytest",
        None => "-m unittest discover",
        Some(folder @ ("test" | "tests")) if is_package(folder) => "-m unittest discover",
        Some("tests") => "-m unittest discover -s tests",
        Some("test") => "-m unittest discover -s test",
        // Where unittest might find nothing, pytest runs its tests too.
        Some(_) => "-m pytest",
    })
}

//! The ecosystems that need few decisions.

use super::{Ecosystem, Repository};

fn found(language: &'static str, setup: &str, command: Option<&str>) -> Option<Ecosystem> {
    Some(Ecosystem { language, setup: setup.into(), command: command.map(Into::into) })
}

pub(super) fn rust(repository: &Repository) -> Option<Ecosystem> {
    repository.has("Cargo.toml").then_some(())?;
    let locked = if repository.has("Cargo.lock") { " --locked" } else { "" };
    found("Rust", &format!("cargo fetch{locked}"), Some(&format!("cargo test --workspace{locked}")))
}

pub(super) fn go(repository: &Repository) -> Option<Ecosystem> {
    repository.has_any(&["go.mod", "go.work"]).then_some(())?;
    let packages =
        if repository.has("go.mod") { "./..." } else { "$(go list -m -f '{{.Path}}/...')" };
    found("Go", "go mod download", Some(&format!("go test {packages}")))
}

pub(super) fn ruby(repository: &Repository) -> Option<Ecosystem> {
    repository.has("Gemfile").then_some(())?;
    // The system's gems are read-only.
    let bundle = "BUNDLE_PATH=\"$HOME/.bundle/gems\" bundle";
    let test = if repository.has(".rspec") || repository.has_folder("spec/") {
        Some("rspec")
    } else if repository.paths.contains(&"bin/rails") {
        Some("rails test")
    } else {
        (repository.has("Rakefile") && repository.has_folder("test/")).then_some("rake test")
    };
    let test = test.map(|test| format!("{bundle} exec {test}"));
    found("Ruby", &format!("{bundle} install"), test.as_deref())
}

/// Java reads neither `HOME` nor `https_proxy`.
fn on_jvm(tool: &str, setup: &str, test: &str) -> Option<Ecosystem> {
    let start = "p=${https_proxy#*://}; p=${p%/}; JAVA_TOOL_OPTIONS=\"-Duser.home=$HOME \
                 ${p:+-Dhttps.proxyHost=${p%:*} -Dhttps.proxyPort=${p##*:}}\"";
    let run = |task: &str| format!("({start} {tool} {task})");
    found("Java", &run(setup), Some(&run(test)))
}

pub(super) fn maven(repository: &Repository) -> Option<Ecosystem> {
    repository.has("pom.xml").then_some(())?;
    let tool = if repository.has("mvnw") { "./mvnw" } else { "mvn" };
    let tool = format!("{tool} -B -Daether.connector.http.useSystemProperties=true");
    // Modules that need each other cannot be resolved before they are built.
    let lenient =
        if repository.text("pom.xml").contains("<module>") { " --fail-never" } else { "" };
    on_jvm(&tool, &format!("dependency:go-offline{lenient}"), "test")
}

pub(super) fn gradle(repository: &Repository) -> Option<Ecosystem> {
    let builds = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
    repository.has_any(&builds).then_some(())?;
    let tool = if repository.has("gradlew") { "./gradlew" } else { "gradle" };
    on_jvm(&format!("{tool} --no-daemon"), "dependencies", "test")
}

pub(super) fn php(repository: &Repository) -> Option<Ecosystem> {
    let package = repository.has("composer.json").then(|| repository.json("composer.json"))?;
    let test = if !package["scripts"]["test"].is_null() {
        Some("composer run-script -n test")
    } else if !package["require-dev"]["pestphp/pest"].is_null() {
        Some("vendor/bin/pest")
    } else {
        let settings = ["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"];
        repository.has_any(&settings).then_some("vendor/bin/phpunit")
    };
    // The autoloader lists the project's own classes.
    let test = test.map(|test| format!("composer dump-autoload -n && {test}"));
    found("PHP", "composer install -n --no-scripts --no-autoloader", test.as_deref())
}

pub(super) fn elixir(repository: &Repository) -> Option<Ecosystem> {
    repository.has("mix.exs").then_some(())?;
    let setup = "mix local.hex --force && mix local.rebar --force && mix deps.get";
    found("Elixir", setup, Some("mix test"))
}

pub(super) fn dotnet(repository: &Repository) -> Option<Ecosystem> {
    let with = |end| repository.top.iter().find(|name| name.ends_with(end));
    let file = [".sln", ".slnx", ".csproj", ".fsproj", ".vbproj"].into_iter().find_map(with)?;
    let file = format!("./{file}");
    let file = shlex::try_quote(&file).ok()?;
    found(".NET", &format!("dotnet restore {file}"), Some(&format!("dotnet test {file}")))
}

pub(super) fn make(repository: &Repository) -> Option<String> {
    let name = ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|it| repository.has(it))?;
    let text = repository.text(name);
    let rules = text.lines().filter(|line| !line.starts_with(['\t', '#']));
    let targets: Vec<_> = (rules.filter_map(|line| line.split_once(':')))
        .filter(|(names, rest)| {
            !names.contains('=') && !rest.trim_start_matches(':').starts_with('=')
        })
        .flat_map(|(names, _)| names.split_whitespace())
        .collect();
    ["test", "check"].iter().find(|it| targets.contains(it)).map(|target| format!("make {target}"))
}

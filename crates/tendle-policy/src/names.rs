//! What a file is for, going by its path.

use std::{collections::HashSet, sync::LazyLock};

use crate::glob::{Glob, folded};

/// Paths of one purpose. Its methods take folded paths.
pub struct Class {
    names: HashSet<String>,
    globs: Vec<Glob>,
}

impl Class {
    /// Each word is a file's name at any depth, or a glob as in `scope.exclude`.
    pub fn new<'a>(lists: impl IntoIterator<Item = &'a str>) -> Self {
        let words = lists.into_iter().flat_map(str::split_whitespace);
        let (globs, names): (Vec<_>, Vec<_>) = words.partition(|it| it.contains(['/', '*', '{']));
        let glob = |text| Glob::excluding(text).expect("a test reads each");
        Self {
            names: names.into_iter().map(folded).collect(),
            globs: globs.into_iter().map(glob).collect(),
        }
    }

    pub fn has(&self, path: &str) -> bool {
        self.names.contains(file_name(path)) || self.globs.iter().any(|glob| glob.matches(path))
    }

    /// Also if `path` takes the place of a folder on the way to one of these.
    pub fn is_touched_by(&self, path: &str, is_link: bool) -> bool {
        self.has(path) || self.globs.iter().any(|glob| glob.is_behind(path, is_link))
    }
}

pub static DEPENDENCIES: LazyLock<Class> = LazyLock::new(|| {
    Class::new(["
        .gitmodules .tool-versions mise.toml .mise.toml flake.nix flake.lock
        Cargo.toml Cargo.lock rust-toolchain rust-toolchain.toml **/.cargo/config{,.toml}
        package.json package-lock.json npm-shrinkwrap.json .npmrc bower.json .bowerrc
        yarn.lock .yarnrc .yarnrc.yml **/.yarn/{releases,plugins,patches}
        pnpm-lock.yaml pnpm-workspace.yaml .pnpmfile.cjs .pnpmfile.mjs
        bun.lock bun.lockb bunfig.toml deno.json deno.jsonc deno.lock jsr.json
        pyproject.toml setup.py setup.cfg Pipfile Pipfile.lock poetry.lock poetry.toml pdm.lock
        uv.lock uv.toml pylock*.toml pip.conf pip.ini .pypirc pixi.toml pixi.lock
        *requirements*.{txt,in} constraints*.txt **/requirements/**/*.{txt,in}
        environment.yml environment.yaml conda-lock.yml .condarc
        go.mod go.sum go.work go.work.sum **/vendor/modules.txt
        Gemfile Gemfile.lock gems.rb gems.locked *.gemspec .gemrc **/.bundle/config
        pom.xml ivy.xml .mvn/ *.gradle{,.kts} gradle.properties gradle-wrapper.properties
        gradle-wrapper.jar *.lockfile *.versions.toml verification-metadata.xml
        *.sbt deps.edn project.clj
        composer.json composer.lock mix.exs mix.lock rebar.config rebar.lock gleam.toml
        *.{cs,fs,vb}proj packages.config packages.lock.json nuget.config global.json
        Directory.Packages.props Directory.Build.props paket.dependencies paket.lock
        Package.swift Package.resolved Podfile Podfile.lock *.podspec Cartfile Cartfile.resolved
        pubspec.yaml pubspec.lock *.cabal cabal.project cabal.project.freeze stack.yaml
        stack.yaml.lock conanfile.txt conanfile.py conan.lock vcpkg.json vcpkg-configuration.json
        MODULE.bazel MODULE.bazel.lock WORKSPACE.bazel build.zig.zon renv.lock cpanfile
        cpanfile.snapshot Project.toml Manifest.toml *.opam *.rockspec shard.yml shard.lock elm.json
    "])
});

pub const CI_SYSTEMS: [(&str, &str); 14] = [
    ("GitHub Actions", ".github/workflows"),
    ("Gitea Actions", ".gitea/workflows"),
    ("Forgejo Actions", ".forgejo/workflows"),
    ("GitLab CI", "*.gitlab-ci.{yml,yaml} .gitlab/ci"),
    ("CircleCI", "/.circleci"),
    ("Jenkins", "Jenkinsfile{,.*,-*,_*} *.jenkinsfile /.jenkins"),
    ("Woodpecker", "/.woodpecker{,.*}"),
    ("Drone", "/.drone{,.*}"),
    ("Buildkite", "/.buildkite /buildkite.{yml,yaml,json}"),
    ("Azure Pipelines", "*azure-pipelines*.{yml,yaml} /.azure-pipelines /.azuredevops"),
    ("Travis CI", "/.travis{,.yml,.yaml}"),
    ("Bitbucket Pipelines", "/bitbucket-pipelines.yml"),
    ("AppVeyor", "/{,.}appveyor.{yml,yaml}"),
    ("Cirrus CI", "/.cirrus.{yml,star}"),
];

pub static CI: LazyLock<Class> = LazyLock::new(|| {
    Class::new(CI_SYSTEMS.map(|(_, paths)| paths).into_iter().chain(["
        .{github,gitea,forgejo}/{actions,scripts} action.yml action.yaml CODEOWNERS
        .github/{dependabot,settings,mergify}.{yml,yaml} /.mergify.yml
        /.{ci,gitlab-ci,semaphore,teamcity,tekton,builds,harness} /ci/**
        cloudbuild*.{yml,yaml,json} buildspec*.{yml,yaml} /codemagic.yaml /bitrise.yml
    "]))
});

pub static INFRASTRUCTURE: LazyLock<Class> = LazyLock::new(|| {
    Class::new(["
        *.{tf,tofu,tfvars}{,.json} *.tfstate{,.backup} *.{tftpl,tfbackend} .terraform.lock.hcl
        terragrunt*.hcl /{terraform,k8s,kubernetes,helm}/** Pulumi*.{yml,yaml} *.bicep
        **/{k8s,kubernetes,helm,charts,kustomize}/**/*.{yml,yaml,tpl}
        Chart.yaml Chart.lock values{,-*,.*}.{yml,yaml} _helpers.tpl helmfile*.{yml,yaml,gotmpl}
        kustomization.yaml kustomization.yml Kustomization skaffold.yaml Tiltfile
        {Docker,Container}file{,.*,-*} Dockerfile_* *{.,-,_}{Docker,Container}file
        .dockerignore .containerignore docker-bake.{hcl,json}
        {,docker-,podman-}compose{,.*,-*,_*}.{yml,yaml} *{.,-}compose.{yml,yaml}
    "])
});

pub static MIGRATIONS: LazyLock<Class> = LazyLock::new(|| {
    Class::new(["
        {,*-,*_,*.}migration{,s}/ **/db/{migrate,*_migrate,post_migrate,changelog,changelogs}
        **/db/{schema.rb,structure.sql} **/alembic*/versions **/prisma/**/*.prisma schema.prisma
        **/{drizzle,flyway,liquibase,sqitch}/** **/conf/evolutions sqitch.plan
        {V,U}[0-9]*__*.{sql,java,kt} R__*.sql *.{up,down}.sql **/migrate/**/*.sql
        db.changelog* *changelog*.sql changelog-master.*
    "])
});

/// Manifests, lock files and the settings that say where packages come from.
pub fn is_dependency_file(path: &str) -> bool {
    DEPENDENCIES.has(&folded(path))
}

/// Of a folded path.
pub fn is_secret_file(path: &str) -> bool {
    const SAMPLES: [&str; 6] = [".example", ".sample", ".template", ".tmpl", ".tpl", ".dist"];
    let name = file_name(path);
    name == ".env" || (name.starts_with(".env.") && !SAMPLES.iter().any(|it| name.ends_with(it)))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

use std::{fs, os::unix::fs::PermissionsExt};

use tendle_core::Code;
use tendle_forge::{Kind, Place};

use crate::variables;

fn token(kind: Kind, host: &str, set: &[(&str, &str)]) -> Option<String> {
    let (origin, set) = (format!("https://{host}/o/r"), variables(set));
    let token = Place::locate(&origin, Some(kind), None, &set).unwrap().unwrap().token(&set);
    token.inspect_err(|error| assert_eq!(error.code, Code::ForgeToken)).ok().map(|it| it.0)
}

#[test]
fn a_token_goes_only_to_the_host_it_is_for() {
    let hosted = [("GH_TOKEN", " a\n"), ("GITHUB_TOKEN", "b")];
    let all = [hosted[0], ("GH_ENTERPRISE_TOKEN", "c"), ("FORGEJO_TOKEN", "d")];
    for (kind, host, set, expected) in [
        (Kind::GitHub, "github.com", &hosted[..], Some("a")),
        (Kind::GitHub, "acme.ghe.com", &[("GH_TOKEN", " "), hosted[1]], Some("b")),
        (Kind::GitHub, "github.com", &all[1..], None),
        (Kind::GitHub, "hub.test", &hosted, None),
        (Kind::GitHub, "hub.test", &[hosted[0], ("GH_HOST", "other.test")], None),
        (Kind::GitHub, "hub.test", &[hosted[0], ("GH_HOST", "hub.test")], Some("a")),
        (Kind::GitHub, "127.0.0.1:1", &hosted, Some("a")),
        (Kind::GitHub, "127.0.0.1:1", &all, Some("c")),
        (Kind::Gitea, "tea.test", &hosted, None),
        (Kind::Gitea, "tea.test", &all, Some("d")),
        (Kind::Gitea, "tea.test", &[("GITEA_TOKEN", "e"), all[2]], Some("e")),
        (Kind::Gitea, "tea.test", &[("GITEA_TOKEN", "two\nlines")], None),
    ] {
        assert_eq!(token(kind, host, set).as_deref(), expected, "{host} {set:?}");
    }
}

#[test]
fn gh_is_asked_last_and_sees_no_token() {
    let folder = tempfile::tempdir().unwrap();
    let gh = folder.path().join("gh");
    fs::write(&gh, "#!/bin/sh\necho \"${GH_TOKEN:-for-$4}\"\n[ \"$4\" != unknown.test ]\n")
        .unwrap();
    fs::set_permissions(&gh, fs::Permissions::from_mode(0o700)).unwrap();
    let set = [("PATH", folder.path().to_str().unwrap()), ("GH_TOKEN", "a")];
    assert_eq!(token(Kind::GitHub, "github.com", &set).unwrap(), "a");
    assert_eq!(token(Kind::GitHub, "github.com", &set[..1]).unwrap(), "for-github.com");
    assert_eq!(token(Kind::GitHub, "hub.test", &set).unwrap(), "for-hub.test");
    assert_eq!(token(Kind::GitHub, "unknown.test", &set), None);
    assert_eq!(token(Kind::Gitea, "tea.test", &set), None);
}

use tendle_core::{Code, Result};
use tendle_forge::{Kind, Place};

use crate::variables;

fn gitea(origin: &str, url: Option<&str>) -> Result<Place> {
    Place::locate(origin, Some(Kind::Gitea), url, &variables(&[])).map(Option::unwrap)
}

#[test]
fn every_spelling_of_a_remote_is_the_same_repository() {
    for origin in [
        "https://github.com/o/r",
        "https://me:secret@GitHub.com:443/o/r.git/\n",
        "git@github.com:o/r.git",
        "ssh://git@ssh.github.com:443/o/r.git",
        "git://github.com/o/r",
    ] {
        let place = Place::locate(origin, None, None, &variables(&[])).unwrap().unwrap();
        assert_eq!(place.to_string(), "github.com/o/r");
        assert_eq!(place.api, "https://api.github.com");
        assert!(place.git_url().starts_with("https://github.com/o/r"), "{place:?}");
    }
}

#[test]
fn only_known_or_named_hosts_are_recognised() {
    let named = variables(&[("GH_HOST", "hub.test:8443"), ("GITEA_HOST", "https://tea.test")]);
    for (origin, api) in [
        ("git@acme.ghe.com:o/r", Some("https://api.acme.ghe.com")),
        ("https://hub.test:8443/o/r", Some("https://hub.test:8443/api/v3")),
        ("ssh://git@tea.test:2222/o/r", Some("https://tea.test/api/v1")),
        ("git@codeberg.org:o/r", Some("https://codeberg.org/api/v1")),
        ("https://github.com.other.test/o/r", None),
        ("https://github.com@other.test/o/r", None),
        ("https://other.test#@github.com/o/r", None),
        ("/srv/github.com:o/r", None),
        ("", None),
    ] {
        let place = Place::locate(origin, None, None, &named).unwrap();
        assert_eq!(place.map(|place| place.api).as_deref(), api, "{origin}");
    }
}

#[test]
fn the_url_is_a_base_or_a_repository() {
    for (origin, url, web, name) in [
        ("https://t.test/sub/o/r.git", None, "https://t.test/sub", "o/r"),
        ("git@t.test:o/r", Some("https://t.test/sub/"), "https://t.test/sub", "o/r"),
        ("git@t.test:o/r", Some("https://t.test/a/b/api/v1"), "https://t.test/a/b", "o/r"),
        ("https://t.test/a/b/o/r", Some("https://t.test/a/b"), "https://t.test/a/b", "o/r"),
        ("git@t.test:o/r", Some("https://t.test/sub/x/y.git"), "https://t.test/sub", "x/y"),
        ("/srv/o/r/.git", Some("http://[::1]:3000"), "http://[::1]:3000", "o/r"),
        ("http://t.test/o/r", Some("http://t.test:3000"), "http://t.test:3000", "o/r"),
    ] {
        let place = gitea(origin, url).unwrap();
        assert_eq!((&*place.web, &*format!("{}/{}", place.owner, place.repo)), (web, name));
    }
    assert_eq!(gitea("/srv/o/r", Some("http://localhost")).unwrap().git_url(), "/srv/o/r");
}

#[test]
fn a_policy_cannot_send_the_token_elsewhere() {
    for url in [
        "https://other.test",
        "https://t.test.other.test",
        "https://t.test@other.test",
        "https://other.test\\@t.test",
        "https://other.test#t.test",
        "https://localhost.other.test",
        "http://127.0.0.1.other.test",
        "http://t.test",
        "https://t.test/../x?y",
        "t.test",
    ] {
        let error = gitea("https://me:secret@t.test/o/r", Some(url)).unwrap_err();
        assert_eq!(error.code, Code::InvalidPolicy, "{url}");
        assert!(!error.to_string().contains("secret"));
    }
}

#[test]
fn a_variable_allows_a_host_for_its_own_kind_and_over_https() {
    let named = variables(&[("GH_HOST", "hub.test")]);
    let allows = |kind, url| Place::locate("git@alias:o/r", Some(kind), Some(url), &named).is_ok();
    assert!(allows(Kind::GitHub, "https://hub.test"));
    assert!(!allows(Kind::GitHub, "http://hub.test"));
    assert!(!allows(Kind::Gitea, "https://hub.test"));
}

#[test]
fn a_kind_needs_a_server_and_a_name() {
    for origin in ["", "/srv/o/r", "https://t.test/r", "https://t.test/o/..", "ftp://t.test/o/r"] {
        assert_eq!(gitea(origin, None).unwrap_err().code, Code::InvalidPolicy, "{origin}");
    }
}

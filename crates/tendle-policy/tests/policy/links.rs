use tendle_policy::{Edit, Node, Policy};

use crate::{broken, changed, edit, policy};

fn added(path: &str, target: &str) -> Edit {
    edit(path, None, Some(Node::Link(target.into())))
}

fn is_refused(edit: Edit, links: &[(&str, &str)]) -> bool {
    !broken(&Policy::default(), &[edit], links).is_empty()
}

#[test]
fn a_new_link_leads_only_to_what_may_be_edited() {
    let links =
        [("d/up", "../e"), ("out", "/srv"), ("p", "q"), ("q", "p"), ("conf", ".tendle.toml")];
    let targets = "/srv ../x d/../../x .git/config d/../.GIT .tendle.toml .env .github terraform . \
                   d/up/../.. D/UP/../.. out/x p new conf ..\\x";
    for target in targets.split(' ') {
        assert!(is_refused(added("new", target), &links), "{target}");
    }
    for target in ["README.md", "d/up/x", "./d/../src/", "missing"] {
        assert!(!is_refused(added("new", target), &links), "{target}");
    }
    let narrow = policy("scope.include = ['src/**']");
    assert!(broken(&narrow, &[added("src/a/b", "..")], &[]).is_empty());
    assert_eq!(broken(&narrow, &[added("src/a", "../b")], &[]), ["symlink"]);
}

#[test]
fn an_old_link_may_not_be_made_to_lead_outside() {
    assert!(is_refused(added("a/b", "../c"), &[("old", "a/b/../../x")]));
    assert!(!is_refused(changed("a"), &[("out", "/srv"), ("p", "p")]));
    assert!(!is_refused(edit("out", Some(Node::Link("/srv".into())), None), &[("out", "/srv")]));
}

#[test]
fn nothing_takes_the_place_of_a_folder_on_the_way_to_a_protected_path() {
    for path in [".github", ".GITEA", ".github/workflows", "terraform", "deploy/k8s"] {
        assert!(is_refused(added(path, "x"), &[]), "{path}");
        assert!(is_refused(edit(path, Some(Node::Link("x".into())), None), &[]), "{path}");
    }
    assert!(is_refused(added("config", "docs"), &[(".tendle.toml", "config/policy.toml")]));
    let keys = policy("scope.exclude = ['apps/*/keys']");
    assert_eq!(broken(&keys, &[added("apps/a", "../docs")], &[])[0], "scope.exclude");
}

#[test]
fn a_file_is_protected_under_every_name_that_links_give_it() {
    let cases: [(_, &[_]); 7] = [
        ("config/policy.toml", &[(".tendle.toml", "config/policy.toml")]),
        ("ops/tf/notes", &[("terraform", "ops/tf")]),
        ("c/p", &[(".tendle.toml", "a/p"), ("a", "b"), ("b", "c")]),
        ("jobs/a.yml", &[(".github", "meta"), ("meta/workflows", "../jobs")]),
        ("workflows/a.yml", &[(".github", ".")]),
        ("a.yml", &[(".github", "."), ("workflows", ".")]),
        ("build/image", &[("app/Dockerfile", "../Build/image")]),
    ];
    for (path, links) in cases {
        assert!(is_refused(changed(path), links) && !is_refused(changed(path), &[]), "{path}");
    }
    assert!(!is_refused(changed("config/other"), &[(".tendle.toml", "config/policy.toml")]));
}

#[test]
fn links_that_go_round_do_not_stop_ordinary_work() {
    let mut links = vec![("a/b", "../b"), ("b/a", "../a")];
    links.extend(["1", "2", "3", "4", "5", "6", "7", "8", "9"].map(|name| (name, ".")));
    assert!(!is_refused(changed("a/x"), &links));
}

#[test]
fn a_tangle_of_links_is_refused_rather_than_followed_for_ever() {
    let pair = |at| ["l", "r"].map(|side| (format!("{at}/{side}"), format!("../{}", at + 1)));
    let links: Vec<_> = (0..30).flat_map(pair).collect();
    assert_eq!(Policy::default().judge(&[changed("30/x")], &links)[0].rule, "symlink");
}

#[test]
fn many_edits_and_links_are_judged() {
    let edits: Vec<_> = (0..5000).map(|at| changed(&format!("src/{at}/a.rs"))).collect();
    let links: Vec<_> = (0..5000).map(|at| (format!("by/{at}"), format!("../src/{at}"))).collect();
    assert_eq!(Policy::default().judge(&edits, &links), []);
}

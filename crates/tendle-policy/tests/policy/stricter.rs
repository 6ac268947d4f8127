use std::process::Command;

use proptest::{prelude::*, sample};
use tendle_core::host::Target;
use tendle_policy::{OnTimeout, Policy};

use crate::{allows, policy, seeded};

const GLOBS: &[&str] = &["src", "src/**", "*.md", "**/*.md", "docs/", "src/*.rs"];
const HOSTS: &[&str] =
    &["*", "*:443", "*.a.org", "*.b.a.org:80", "a.org", "b.a.org:443", "localhost:80", "[::1]"];

fn any_policy() -> impl Strategy<Value = Policy> {
    let some = |all: &'static [&str]| sample::subsequence(all, 0..=3);
    let lists = (some(GLOBS), some(GLOBS), some(HOSTS), some(&["git_push", "pr_merge", "comment"]));
    let authors = prop::option::of(some(&["ann", "Bob", "bot"]));
    (any::<[bool; 10]>(), prop::array::uniform7(0..3_usize), lists, authors).prop_map(
        |(flags, [a, b, c, d, e, f, g], (include, exclude, hosts, gates), authors)| {
            let keys = "merge merge_migrations create_issues create_epics strategic_work \
                        modify_dependencies modify_ci modify_infrastructure security_fixes";
            let may =
                keys.split(' ').zip(flags).map(|(key, it)| format!("permissions.{key} = {it}\n"));
            policy(&format!(
                "{}scope = {{ include = {include:?}, exclude = {exclude:?} }}
                 network.allow = {hosts:?}\nlimits.max_diff_lines = {a}\ncheck.tries = {}
                 gates = {{ actions = {gates:?}, timeout_minutes = {b}, timeout_policy = {:?} }}
                 {}\n[behavior]\nmax_cycles_per_day = {c}\nmax_cost_per_cycle = {d}
                 max_cost_per_day = {e}\nmin_sleep = {f}\ndeploy_verification = {:?}",
                may.collect::<String>(),
                g + 1,
                if flags[9] { "requeue" } else { "auto_deny" },
                authors.map(|it| format!("forge.trusted_authors = {it:?}")).unwrap_or_default(),
                ["full", "fast", "off"][g],
            ))
        },
    )
}

/// Whether the policy allows each of many things.
fn grants(it: &Policy) -> Vec<bool> {
    let (may, behavior) = (&it.permissions, &it.behavior);
    let mut all = vec![may.merge, may.merge_migrations, may.create_issues, may.create_epics];
    all.extend([may.strategic_work, may.security_fixes, it.gates.on_timeout == OnTimeout::Requeue]);
    let paths = "a.md src/a.rs src/b/c.md docs/a src/go.mod src/Dockerfile src/CODEOWNERS x";
    all.extend(paths.split(' ').map(|path| allows(it, path)));
    all.extend(tendle_policy::Action::ALL.iter().map(|action| !it.gates.actions.contains(action)));
    for amount in 0..4 {
        let dollars = |cap: Option<tendle_core::Money>| cap.map(|cap| cap.0 / 1_000_000_000);
        let caps = [
            it.max_diff_lines,
            behavior.max_cycles_per_day,
            dollars(behavior.max_cost_per_cycle),
            dollars(behavior.max_cost_per_day),
            Some(it.check.tries.into()),
            Some(behavior.deploy_verification as u64),
            it.gates.timeout.map(|time| time.as_secs() / 60),
        ];
        all.extend(caps.map(|cap| cap.is_none_or(|cap| amount <= cap)));
        all.push(amount >= behavior.min_sleep.as_secs());
        for login in ["ANN", "bob", "bot", "eve"] {
            let trust = &it.forge.trusted_authors;
            all.push(trust.admits(login, amount & 1 == 0, || Ok(amount & 2 == 0)).unwrap());
        }
    }
    for host in ["a.org", "b.a.org", "c.b.a.org", "xa.org"] {
        let reaches = |port| Target::parse(host, port).unwrap().reach(&it.network).is_some();
        all.extend([80, 443].map(reaches));
    }
    // A wildcard does not lead to these.
    for host in ["localhost", "[::1]"] {
        let reach = Target::parse(host, 80).unwrap().reach(&it.network);
        all.push(reach == Some(tendle_core::host::Reach::Anywhere));
    }
    all
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn exactly_what_both_allow_is_allowed(a in any_policy(), b in any_policy()) {
        let both: Vec<_> = grants(&a).into_iter().zip(grants(&b)).map(|(a, b)| a && b).collect();
        prop_assert_eq!(grants(&a.stricter(b)), both);
    }
}

#[test]
fn two_equal_files_are_as_one() {
    let one =
        policy("network.allow = ['*.a.org', 'b.org']\nscope.include = ['a']\ncheck.command = 'x'");
    assert_eq!(one.clone().stricter(one.clone()), one);
}

#[test]
fn both_checks_must_pass_whatever_they_hold() {
    let check = |text: &str| policy(&format!("check.command = {text:?}"));
    let passes = |a, b| {
        let command = check(a).stricter(check(b)).check.command.unwrap();
        Command::new("sh").args(["-c", &command]).status().unwrap().success()
    };
    for good in ["exit 0", "true # c", "false || true", "test 'a b' = \"a b\"\n", "exec true", ""] {
        assert!(passes(good, "true") && !passes(good, "false") && !passes("false", good), "{good}");
    }
    assert_eq!(check("").stricter(Policy::default()).check.command, None);
    assert_eq!(Policy::default().stricter(check("x")).check.command.unwrap(), "x");
}

#[test]
fn the_forge_is_asked_about_an_author_only_if_it_matters() {
    let listed = policy("forge.trusted_authors = ['@Ann', 'ci[bot]']");
    let admits = |it: &Policy, login, is_bot| {
        it.forge.trusted_authors.admits(login, is_bot, || panic!("asked")).unwrap()
    };
    assert!(admits(&listed, "aNN", false) && admits(&listed, "ci[bot]", true));
    let both = listed.stricter(Policy::default());
    assert!(!admits(&both, "eve", false) && !admits(&both, "ci[bot]", true));
}

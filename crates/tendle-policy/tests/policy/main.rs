mod detect;
mod judge;
mod links;
mod parse;
mod stricter;
mod write;

use tendle_policy::{Edit, Node, Policy};

fn policy(text: &str) -> Policy {
    Policy::parse(".tendle.toml", text.as_bytes()).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn edit(path: &str, old: Option<Node>, new: Option<Node>) -> Edit {
    Edit { path: path.into(), old, new, lines: 0, is_kubernetes: false }
}

fn changed(path: &str) -> Edit {
    edit(path, Some(Node::File), Some(Node::File))
}

/// The rules that a diff breaks.
fn broken(policy: &Policy, edits: &[Edit], links: &[(&str, &str)]) -> Vec<String> {
    let links: Vec<_> = links.iter().map(|(path, to)| (path.to_string(), to.to_string())).collect();
    policy.judge(edits, &links).into_iter().map(|violation| violation.rule).collect()
}

fn allows(policy: &Policy, path: &str) -> bool {
    broken(policy, &[changed(path)], &[]).is_empty()
}

fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}

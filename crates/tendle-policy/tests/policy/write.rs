use proptest::prelude::*;
use tendle_policy::{Action, Answers, Detected, ForgeKind, Policy, template, with_hosts};

use crate::{policy, seeded};

pub fn answers() -> Answers {
    Answers {
        detected: Detected::default(),
        target: "main".into(),
        agent: "claude".into(),
        agent_command: Vec::new(),
        gates: [Action::Push, Action::CreatePull].into(),
        label: "tendle".into(),
        forge: ForgeKind::None,
        forge_url: None,
        hosts: Vec::new(),
    }
}

#[test]
fn the_template_states_the_defaults_and_its_examples_are_valid() {
    let (text, mut expected) = (template(&answers()), Policy::default());
    expected.forge.kind = Some(ForgeKind::None);
    assert_eq!(policy(&text), expected);
    let enabled =
        text.lines().map(|it| if it.contains(" = ") { it.trim_start_matches('#') } else { it });
    assert_ne!(policy(&enabled.collect::<Vec<_>>().join("\n")), expected);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_answer_is_read_back(text in "x[a\"'\\\\\n\r\t#=\\[\\]é\u{7f}\u{1b}\u{feff} ]{0,12}") {
        let mut given = answers();
        (given.detected.setup, given.detected.command) = (Some(text.clone()), Some(text.clone()));
        (given.label, given.agent_command) = (text.clone(), vec![text.clone(), String::new()]);
        let read = policy(&template(&given));
        prop_assert_eq!((read.check.setup, read.check.command), (Some(text.clone()), Some(text)));
        prop_assert_eq!((read.forge.label, read.agent.command), (given.label, given.agent_command));
    }
}

#[test]
fn adding_a_host_keeps_the_rest_of_the_file() {
    let add = |text: &str| with_hosts("f", text.as_bytes(), &["b.org".into(), "B.org".into()]);
    for (before, after) in [
        ("", "\n[network]\nallow = [\"b.org\"]\n"),
        ("[check]\n# end", "[check]\n# end\n\n[network]\nallow = [\"b.org\"]\n"),
        (
            "\u{feff}[network]\r\nallow = ['a.org'] # c\r\n",
            "\u{feff}[network]\r\nallow = ['a.org', \"b.org\"] # c\r\n",
        ),
        (
            "network.allow = [\n    'a.org', # c\n]\n",
            "network.allow = [\n    'a.org', # c\n    \"b.org\",\n]\n",
        ),
        (
            "network.allow = [\n  'a.org' # c\n]\n",
            "network.allow = [\n  'a.org', # c\n  \"b.org\",\n]\n",
        ),
        ("network = {}\n", "network = { allow = [\"b.org\"] }\n"),
        ("network.allow = ['b.org']", "network.allow = ['b.org']"),
    ] {
        assert_eq!(add(before).unwrap(), after);
    }
    assert!(add("network.allow = 1").is_err());
    assert!(with_hosts("f", b"", &["a b".into()]).is_err());
}

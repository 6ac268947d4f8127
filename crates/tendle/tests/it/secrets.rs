//! `secret:` references.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::*;

fn write_secrets(tendle: &Tendle, text: &str, mode: u32) {
    let path = tendle.home.join("secrets.toml");
    fs::write(&path, text).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_secret_comes_from_the_environment_and_then_the_file_and_is_never_shown() {
    let mut tendle = Tendle::new();
    let script = r#"echo "$A $OPENAI_API_KEY" | tee got; printf from-; sleep 0.1; echo file >&1; echo $A >&2"#;
    let home = tendle.register(
        "a",
        &manifest(script, ""),
        "--set agent.A=secret:ONE --set agent.OPENAI_API_KEY=secret:TWO",
    );
    let said = tendle.fails("start a", 1, "secret_missing");
    assert!(
        ["ONE", "environment", "secrets.toml"].iter().all(|word| said.contains(word)),
        "{said}"
    );
    assert_eq!(tendle.show("a")["state"], "registered");

    tendle.variables.push(("ONE", "from-environment".into()));
    write_secrets(&tendle, "\u{feff}ONE = \"unused\"\r\nTWO = \"from-file\"\r\n", 0o600);
    tendle.ok("start a");
    assert_eq!(tendle.printed("a", 3), ["**** ****", "****", "****"]);
    assert_eq!(fs::read_to_string(home.join("got")).unwrap(), "from-environment from-file\n");
    assert_eq!(
        [tendle.ok("config get a agent.A"), tendle.ok("config get a agent.A --reveal")],
        ["secret:****\n", "from-environment\n"]
    );
    tendle.ok("wait a");
    for (path, contents) in tendle.stored().into_iter().filter(|(path, _)| !path.starts_with(&home))
    {
        assert!(!contents.contains("from-environment"), "{path:?}");
    }
}

#[test]
fn a_secrets_file_that_is_open_or_malformed_is_refused_without_being_quoted() {
    let tendle = Tendle::new();
    tendle.register("a", &manifest("true", ""), "--set model=secret:ONE");
    write_secrets(&tendle, "ONE = \"hidden\"", 0o640);
    assert!(tendle.fails("start a", 1, "invalid_value").contains("chmod 600"));
    write_secrets(&tendle, "A = \"a\"\nONE = hidden", 0o600);
    let said = tendle.fails("start a", 1, "invalid_value");
    assert!(said.contains("secrets.toml, line 2") && !said.contains("hidden"), "{said}");
}

#[test]
fn a_command_cannot_be_given_a_provider_key_through_its_config() {
    let tendle = Tendle::new();
    assert!(
        !tendle
            .fails("run --set agent.OPENAI_API_KEY=sk-1 -- true", 1, "invalid_value")
            .contains("sk-1")
    );
}

#[test]
fn after_a_reboot_services_come_back_with_what_can_be_found() {
    let mut tendle = Tendle::new();
    tendle.variables.extend([("ONLY_HERE", "value-1".into()), ("BOTH", "value-2".into())]);
    let script = format!("{}; echo ${{#S}} $GIVEN; exec sleep 600", usage_line("0", 10, 0));
    for (name, secret) in [("filed", "BOTH"), ("unfiled", "ONLY_HERE"), ("stopped", "BOTH")] {
        tendle.register(name, &manifest(&script, ""), &format!("--set agent.S=secret:{secret}"));
    }
    write_secrets(&tendle, "BOTH = \"a longer value\"", 0o600);
    tendle.ok("start --all");
    tendle.ok("stop stopped");
    tendle.ok(&format!(
        "run -d --name service --env GIVEN=kept --set restart.policy=always -- {script}"
    ));
    tendle.ok(&format!("run -d --name once -- {script}"));
    tendle.ok(&format!("run -d --name held --budget-tokens 10 -- echo; {script}"));
    tendle.ok("wait held --state paused");
    let names = ["filed", "unfiled", "service", "once", "held"];
    names.iter().for_each(|name| drop(tendle.printed(name, 2)));
    tendle.reboot(&names);

    let states = ["filed", "unfiled", "service", "once", "stopped"]
        .map(|name| tendle.show(name)["state"].take());
    assert_eq!(states, ["running", "failed", "running", "failed", "stopped"]);
    assert_eq!(
        [&tendle.printed("filed", 4)[3], &tendle.printed("service", 4)[3]],
        ["14", "0 kept"]
    );
    assert!(tendle.fails("wait held", 7, "budget_spent").contains("then `tendle start held`"));
    assert!(tendle.show("unfiled")["failed_cause"].as_str().unwrap().contains("ONLY_HERE"));
    assert_eq!(tendle.usage("filed")["current_run_input_tokens"], 20, "a reboot renews no budget");
}

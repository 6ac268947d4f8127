use super::*;

const VALID: &str = r#"contract_version = "1.4.0-rc.1+build"
[adapter]
kind = "bot"
[lifecycle.start]
exec = "bot"
args = ["""two
lines"""]
[capabilities.interaction]
macos = "guaranteed"
[metering]
source = "self-reported"
[config.model]
file = { path = "./etc/bot.toml", key = "llm.model" }
"#;

#[test]
fn a_manifest_reads_the_same_with_crlf_and_a_byte_order_mark() {
    let plain = Manifest::parse(VALID, "f").unwrap();
    assert_eq!(
        Manifest::parse(&format!("\u{feff}{}", VALID.replace('\n', "\r\n")), "f").unwrap(),
        plain
    );
    assert_eq!((plain.pause, plain.interaction), (Support::Unsupported, Support::Unsupported));
    assert_eq!(
        plain.deliveries["model"],
        Delivery::File { path: "etc/bot.toml".into(), key: "llm.model".into() }
    );
}

#[test]
fn a_problem_is_named_with_its_file_and_line() {
    let clash = "[config.x]\nfile = { path = \"etc/bot.toml\", key = \"llm\" }\n[config.model]";
    for (old, new, expected) in [
        ("1.4.0-rc.1+build", "1.0", "f, line 1: contract_version '1.0' is not strict SemVer"),
        (
            "1.4.0-rc.1+build",
            "2.0.0",
            "f, line 1: contract_version 2.0.0 is incompatible with tendle's 1.0.0",
        ),
        ("kind = \"bot\"", "kind = \"Bot\"", "f, line 3: adapter.kind 'Bot'"),
        ("exec", "exce", "f, line 5: unknown field `exce`"),
        ("exec = \"bot\"", "exec = bot", "f, line 5: "),
        (
            "\"guaranteed\"",
            "\"unsupported\"",
            "f: a supported entry under [capabilities] is missing",
        ),
        ("macos", "beos", "f, line 9: unknown variant `beos`"),
        ("source = \"self-reported\"", "", "f: metering.source is missing"),
        ("[config.model]", "[config.memory.dir]", "f, line 12: unknown field `dir`"),
        ("file =", "# file =", "f, line 12: config key 'model' needs one of"),
        ("./etc", "etc/../..", "f, line 13: the path 'etc/../../bot.toml' is not a file inside"),
        ("./etc", "/etc", "f, line 13: the path"),
        ("[config.model]", clash, "f, line 15: two keys in etc/bot.toml"),
    ] {
        let error = Manifest::parse(&VALID.replace(old, new), "f").unwrap_err();
        assert!(error.message.starts_with(expected), "{error}");
    }
}

#[test]
fn the_major_version_is_checked_last() {
    let text = VALID.replace("1.4.0", "2.0.0").replace("./etc", "..");
    assert!(Manifest::parse(&text, "f").unwrap_err().message.contains("the path"));
}

#[test]
fn deep_nesting_is_refused() {
    assert!(Manifest::parse(&format!("a = {}", "[".repeat(100_000)), "f").is_err());
}

#[test]
fn values_in_a_config_file_stay_text() {
    let file = config_file([("a.b", "5"), ("a.c", "x\"\n[evil]")]).unwrap();
    let table: toml::Table = file.parse().unwrap();
    assert_eq!(
        (table.len(), table["a"]["b"].as_str(), table["a"]["c"].as_str()),
        (1, Some("5"), Some("x\"\n[evil]"))
    );
}

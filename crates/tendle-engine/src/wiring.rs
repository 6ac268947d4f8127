//! Points a program at its gateway, and in a sandbox at the egress proxy.

use std::net::{Ipv4Addr, SocketAddr};

use serde_json::{Value, json};
use tendle_core::{Provider, manifest::Invocation, provider::Secret};
use tendle_gateway::base_url;
use tendle_keeper::protocol::{GATEWAY_PORT, PROXY_PORT, TENDLE_INSIDE};
use tendle_store::{SandboxRecord, SessionRecord};

use crate::Options;

/// What a program finds where a key would be. The gateway ignores it.
pub const STAND_IN_KEY: &str = "tendle-stand-in-key";

/// `TOKEN@ADDRESS`, by which `tendle mcp` finds the gateway of a session on the host.
pub const MEMORY_VARIABLE: &str = "TENDLE_MEMORY";

/// Without these, agents prefer what their own settings say, and so go round the gateway.
const AGENT_VARIABLES: [(&str, &str); 2] =
    [("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST", "1"), ("CODEX_API_KEY", STAND_IN_KEY)];

/// They name places that a sandbox does not have, and its own home and /tmp serve instead.
const HOST_PLACES: [&str; 5] =
    ["TMPDIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

/// Returns the gateway's address in there.
pub fn enclose(program: &mut Invocation, sandbox: &SandboxRecord) -> SocketAddr {
    let variables = &mut program.environment;
    let shown = sandbox.mounts.iter().map(|mount| &mount.path).chain([&sandbox.workspace]);
    let is_shown =
        |path: &String| shown.clone().any(|top| std::path::Path::new(path).starts_with(top));
    variables.retain(|name, value| !HOST_PLACES.contains(&name.as_str()) || is_shown(value));
    let proxy = format!("http://{}:{PROXY_PORT}", Ipv4Addr::LOCALHOST);
    for (name, value) in
        [("http_proxy", &*proxy), ("https_proxy", &proxy), ("no_proxy", "localhost,::1")]
    {
        variables.extend([name.into(), name.to_uppercase()].map(|name| (name, value.into())));
    }
    variables.retain(|name, _| !name.eq_ignore_ascii_case("all_proxy"));
    // Node's own fetch ignores those without this.
    variables.insert("NODE_USE_ENV_PROXY".into(), "1".into());
    // Or each start would bring refusals of its telemetry and its updates.
    variables
        .entry("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC".into())
        .or_insert_with(|| "1".into());
    if let Some(path) = variables.get_mut("PATH") {
        *path += &format!(":{}", TENDLE_INSIDE.trim_end_matches("/tendle"));
    }
    variables.insert("HOME".into(), sandbox.home.clone());
    (Ipv4Addr::LOCALHOST, GATEWAY_PORT).into()
}

pub fn wire(program: &mut Invocation, gateway: SocketAddr, Secret(token): &Secret) {
    let variables = &mut program.environment;
    for provider in Provider::ALL {
        for name in provider.key_variables() {
            if *name == provider.stand_in_variable() || variables.contains_key(*name) {
                variables.insert((*name).into(), STAND_IN_KEY.into());
            }
        }
        let url = base_url(gateway, token, *provider);
        variables.extend(provider.url_variables().iter().map(|name| ((*name).into(), url.clone())));
    }
    variables.extend(AGENT_VARIABLES.map(|(name, value)| (name.into(), value.into())));

    // A proxy that the program was given cannot reach this machine's loopback, and must not see the token.
    if variables.keys().any(|name| name.to_lowercase().ends_with("_proxy")) {
        let exempt = ["no_proxy", "NO_PROXY"].iter().find_map(|name| variables.get(*name));
        let exempt = exempt.map_or_else(
            || gateway.ip().to_string(),
            |others| format!("{others},{}", gateway.ip()),
        );
        variables.extend(["no_proxy", "NO_PROXY"].map(|name| (name.into(), exempt.clone())));
    }

    // Codex takes a base URL from no variable.
    if program.command.first().is_some_and(|program| program.rsplit('/').next() == Some("codex")) {
        let url = base_url(gateway, token, Provider::OpenAi);
        let provider = format!(
            "model_providers.tendle={{name='tendle',base_url='{url}',env_key='OPENAI_API_KEY'}}"
        );
        program
            .command
            .splice(1..1, ["-c", "model_provider=tendle", "-c", &provider].map(String::from));
    }
}

/// For an agent with recall memory: `tendle mcp`, as ACP describes a server.
pub fn memory_server(record: &SessionRecord, options: &Options) -> Option<Value> {
    let scope = record.memory_scope.as_ref()?;
    Some(match record.sandbox {
        Some(_) => json!({"name": "tendle", "command": TENDLE_INSIDE, "args": ["mcp"], "env": []}),
        None => {
            let home = json!({"name": "TENDLE_HOME", "value": options.home.to_str()?});
            json!({"name": "tendle", "command": tendle_keeper::program::path().ok()?.to_str()?, "args": ["mcp", format!("--scope={scope}")], "env": [home]})
        }
    })
}

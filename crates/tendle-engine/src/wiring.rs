//! Points a program at its gateway.

use std::net::SocketAddr;

use tendle_core::{Provider, manifest::Invocation, provider::Secret};
use tendle_gateway::base_url;

/// What a program finds where a key would be. The gateway ignores it.
pub const STAND_IN_KEY: &str = "tendle-stand-in-key";

/// Without these, agents prefer what their own settings say, and so go round the gateway.
const AGENT_VARIABLES: [(&str, &str); 2] =
    [("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST", "1"), ("CODEX_API_KEY", STAND_IN_KEY)];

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

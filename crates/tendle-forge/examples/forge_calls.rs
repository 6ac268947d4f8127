//! Makes calls to a forge, for the tests: `forge_calls KIND ORIGIN URL CACHE`.
//!
//! Each line of input is a JSON array of a method's name and its arguments. Each line of output is
//! `{"Ok": ...}` or `{"Err": ...}`.

use std::{env, error::Error, io, path::Path};

use serde_json::{Value, json};
use tendle_forge::{Forge, Place, inert};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [kind, origin, url, cache] = &arguments[..] else {
        return Err("expected KIND ORIGIN URL CACHE".into());
    };
    let variables = env::vars().collect();
    let place = Place::locate(origin, Some(kind.parse()?), Some(url), &variables)?;
    let place = place.ok_or("no forge")?;
    let token = place.token(&variables)?;
    let forge = Forge::open(place, token, Path::new(cache));
    for line in io::stdin().lines() {
        println!("{}", call(&forge, &serde_json::from_str(&line?)?).ok_or("no such method")?);
    }
    Ok(())
}

fn call(forge: &Forge, call: &Value) -> Option<Value> {
    let text = |index: usize| call[index].as_str().unwrap_or_default();
    let number = call[1].as_u64().unwrap_or_default();
    Some(match text(0) {
        "inert" => json!({ "Ok": inert(text(1)) }),
        "probe" => json!({ "Ok": Place::probe(text(1)) }),
        "git_config" => json!({ "Ok": forge.git_config() }),
        "retry_at" => json!({ "Ok": forge.retry_at() }),
        "check_access" => json!(forge.check_access()),
        "can_write" => json!(forge.can_write(text(1))),
        "head_of" => json!(forge.head_of(text(1))),
        "issues" => json!(forge.issues(text(1))),
        "comments" => json!(forge.comments(number)),
        "feedback" => json!(forge.feedback(number)),
        "pull" => json!(forge.pull(number)),
        "checks" => json!(forge.checks(text(1))),
        "deployments" => json!(forge.deployments(text(1))),
        "alerts" => json!(forge.alerts()),
        "ensure_pull" => json!(forge.ensure_pull(text(1), text(2), text(3), text(4))),
        "ensure_comment" => json!(forge.ensure_comment(number, text(2))),
        "ensure_issue" => json!(forge.ensure_issue(text(1), text(2))),
        "merge" => json!(forge.merge(number, text(2))),
        _ => return None,
    })
}

//! Known vulnerabilities in the repository's dependencies.

use serde_json::Value;
use tendle_core::Result;

use crate::{Alert, Forge, Kind, access::AN_HOUR, checks::text};

const WORST_FIRST: [&str; 4] = ["critical", "high", "medium", "low"];

impl Forge {
    /// Dependabot's open alerts, worst first. None if they are off or the token may not read them.
    pub fn alerts(&self) -> Result<Vec<Alert>> {
        if self.place.kind == Kind::Gitea {
            return Ok(Vec::new());
        }
        // The newest come first, so a new one always changes the first page.
        let list = self.list("/dependabot/alerts?state=open").by_cursor();
        let mut alerts: Vec<Value> = self.all_if_shown(list, AN_HOUR * 6)?.unwrap_or_default();
        alerts.sort_by_key(|alert| {
            let severity = text(&alert["security_vulnerability"]["severity"]);
            let rank = WORST_FIRST.iter().take_while(|it| **it != severity).count();
            (rank, alert["number"].as_u64())
        });
        Ok(alerts.iter().filter_map(alert).collect())
    }
}

fn alert(alert: &Value) -> Option<Alert> {
    let flaw = &alert["security_vulnerability"];
    let detail = format!(
        "Package: {} ({})\nManifest: {}\nSeverity: {}\nVulnerable: {}\nFixed in: {}",
        text(&flaw["package"]["name"]),
        text(&flaw["package"]["ecosystem"]),
        text(&alert["dependency"]["manifest_path"]),
        text(&flaw["severity"]),
        text(&flaw["vulnerable_version_range"]),
        flaw["first_patched_version"]["identifier"].as_str().unwrap_or("no version yet"),
    );
    let title = text(&alert["security_advisory"]["summary"]).into();
    Some(Alert { number: alert["number"].as_u64()?, title, detail })
}

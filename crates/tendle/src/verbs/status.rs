use tendle_core::Result;

use crate::{
    output::{Printer, safe},
    remote::Remote,
};

pub async fn execute(remote: &Remote, out: Printer) -> Result<()> {
    let status = remote.persist(async |client| client.status().await).await?;
    out.print(&status, |status| {
        let counts: Vec<_> =
            status.states.iter().map(|(state, count)| format!("{count} {state}")).collect();
        let mut text = if counts.is_empty() {
            "No sessions.\n".into()
        } else {
            format!("Sessions: {}.\n", counts.join(", "))
        };
        for concern in &status.attention {
            text += &format!(
                "\n{}: {}\n  next: {}\n",
                concern.name,
                safe(&concern.message),
                safe(&concern.hint)
            );
        }
        text + if status.attention.is_empty() { "Nothing needs attention.\n" } else { "" }
    })
}

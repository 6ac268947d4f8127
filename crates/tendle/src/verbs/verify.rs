use tendle_api::checkpoint::{Damage, Verify};
use tendle_core::{Code, Error, Name, Result};

use crate::{
    output::{Printer, safe},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    /// Only this session's
    name: Option<Name>,
}

pub async fn execute(Args { name }: Args, remote: &Remote, out: Printer) -> Result<()> {
    let verify = Verify { session: name };
    let found = remote.persist(async |client| client.verify(&verify).await).await?;
    out.print(&found, |found| {
        let line = |it: &Damage| {
            format!("{} {} is damaged: {}\n", it.session, it.checkpoint, safe(&it.error.message))
        };
        let whole = found.checked - found.damaged.len() as u64;
        found.damaged.iter().map(line).collect::<String>()
            + &format!("{whole} of {} checkpoints are whole\n", found.checked)
    })?;
    let Some(Damage { session, checkpoint, .. }) = found.damaged.first() else { return Ok(()) };
    let hint = format!(
        "the others still work; `tendle checkpoints {session} --delete {checkpoint}` removes this one"
    );
    Err(Error::new(
        Code::CheckpointDamaged,
        format!("checkpoint {checkpoint} of session '{session}' is damaged"),
        hint,
    ))
}

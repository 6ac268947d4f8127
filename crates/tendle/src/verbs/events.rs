use tendle_api::{Client, events::Query};
use tendle_core::{Name, Result};

use crate::{output::Printer, remote::Remote};

#[derive(clap::Args)]
pub struct Args {
    /// Only those of this session
    name: Option<Name>,
    /// Go on as more happens
    #[arg(short, long)]
    follow: bool,
    /// Start after the event with this number
    #[arg(long, value_name = "SEQ", default_value_t = 0, hide_default_value = true)]
    after: u64,
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let mut query = Query { session: args.name, after: args.after, follow: args.follow };
    let print_all = async |client: &mut Client| {
        let mut stream = client.events(&query).await?;
        while let Some(events) = stream.next().await? {
            out.print_each(&events, |event| {
                let session =
                    event.session.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
                format!(
                    "{:<4} {} {:<16} {session}{}",
                    event.seq,
                    event.at,
                    event.kind.as_str(),
                    event.message
                )
            })?;
            query.after = events.last().map_or(query.after, |event| event.seq);
        }
        Ok(())
    };
    remote.persist(print_all).await
}

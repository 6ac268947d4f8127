use std::time::SystemTime;

use tendle_api::{
    logs::{Query, Source},
    session::Target,
};
use tendle_core::{Moment, Result};

use crate::{cli, output::Printer, remote::Remote};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = cli::session)]
    name: Target,
    /// Go on until the session has ended
    #[arg(short, long)]
    follow: bool,
    /// Start with the last N lines
    #[arg(long, value_name = "N")]
    tail: Option<u64>,
    /// Start at a time such as 2027-01-02T09:00:00Z, or as long ago as 10m
    #[arg(long, value_name = "T", value_parser = moment)]
    since: Option<Moment>,
}

fn moment(text: &str) -> Result<Moment, &'static str> {
    Moment::from(SystemTime::now())
        .or_ago(text)
        .ok_or("expected a time such as 2027-01-02T09:00:00Z, or a duration such as 10m")
}

pub async fn execute(args: Args, remote: &Remote, out: Printer) -> Result<()> {
    let mut query = Query { tail: args.tail, since: args.since, after: None, follow: args.follow };
    let print_all = async |client: &mut tendle_api::Client| {
        let mut stream = client.logs(&args.name, query).await?;
        while let Some(lines) = stream.next().await? {
            out.print_each(&lines, |line| match line.stream {
                Source::Engine => format!("[tendle] {}", line.text),
                // Or it could pass its words off as an approval or an outcome.
                Source::Out | Source::Err if line.of_agent => format!("  {}", line.text),
                Source::Out | Source::Err | Source::Transcript => line.text.clone(),
            })?;
            if let Some(last) = lines.last() {
                (query.after, query.tail) = (Some(last.position), None);
            }
        }
        Ok(())
    };
    remote.persist(print_all).await
}

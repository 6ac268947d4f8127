use tendle_api::memory::{Hit, Recall};
use tendle_core::{Code, Result, memory::Tier};

use super::{Place, entry::body, model};
use crate::{
    output::{Printer, notice, safe},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(allow_hyphen_values = true)]
    cue: String,
    /// How many entries at most [default: 10]
    #[arg(short, value_name = "N")]
    k: Option<usize>,
    #[arg(long, default_value = "any", value_parser = ["any", "stm", "ltm"])]
    tier: String,
    /// Look in every scope
    #[arg(long)]
    all_scopes: bool,
    /// Look among the archived entries too
    #[arg(long)]
    archived: bool,
    /// Show what each score is made of
    #[arg(long)]
    explain: bool,
}

pub async fn execute(args: Args, place: &Place, remote: &Remote, out: Printer) -> Result<()> {
    let Args { cue, k, tier, all_scopes, archived, explain } = args;
    let recall =
        place.with(Recall { cue, k, tier: tier.parse::<Tier>().ok(), all_scopes, archived });
    let ask = async || remote.persist(async |client| client.recall(&recall).await).await;
    let mut recalled = ask().await?;
    let lacks_model =
        recalled.meaning.problem.as_ref().is_some_and(|it| it.code == Code::ModelMissing);
    if lacks_model && recalled.meaning.pending > 0 && model::provide(remote, out).await? {
        model::await_vectors(remote, out).await?;
        recalled = ask().await?;
    }
    let own = recalled.hits.iter_mut().filter(|hit| hit.scope == place.scope);
    own.for_each(|hit| place.folder.flag(&mut hit.entry));
    if !out.json {
        recalled.explanation.iter().for_each(|text| notice(text));
        model::shortfall(&recalled.meaning).iter().for_each(|text| notice(text));
    }
    let show = |Hit { entry, scope, score, parts }: &Hit| {
        let mut head =
            format!("{}  {score:.2}  {}  {}  {:.10}", entry.id, entry.tier, entry.kind, entry.at);
        head.extend(all_scopes.then(|| format!("  in {scope}")));
        head.extend(
            parts.iter().filter(|_| explain).map(|(name, part)| format!("  {name} {part:+.2}")),
        );
        safe(&head) + "\n" + &body(entry)
    };
    out.print(&recalled, |recalled| recalled.hits.iter().map(show).collect())
}

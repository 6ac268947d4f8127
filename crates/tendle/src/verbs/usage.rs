use tendle_api::{
    session::Target,
    usage::{Grouping, Query, Row, Totals, Usage},
};
use tendle_core::Result;

use crate::{
    cli,
    output::{Printer, cost, headed, table},
    remote::Remote,
};

#[derive(clap::Args)]
pub struct Args {
    /// All sessions together, removed ones too, if this is left out
    #[arg(value_parser = cli::session)]
    name: Option<Target>,
    /// Break it down by session, model or day (UTC)
    #[arg(long, value_name = "session|model|day")]
    by: Option<Grouping>,
}

pub async fn execute(Args { name, by }: Args, remote: &Remote, out: Printer) -> Result<()> {
    let text = |rows: &Option<Vec<Row>>, facts: Vec<(&str, String)>| match by.zip(rows.as_ref()) {
        Some((by, rows)) => breakdown(by, rows),
        None => table(facts.into_iter().map(|(label, value)| vec![label.into(), value])),
    };
    match name {
        Some(name) => {
            let report =
                remote.persist(async |client| client.usage(&name, Query { by }).await).await?;
            out.print(&report, |report| text(&report.rows, facts(&report.usage)))
        }
        None => {
            let report =
                remote.persist(async |client| client.total_usage(Query { by }).await).await?;
            out.print(&report, |report| text(&report.rows, summary(&total_row(&report.totals))))
        }
    }
}

pub fn facts(usage: &Usage) -> Vec<(&'static str, String)> {
    let mut facts = summary(&Row {
        group: String::new(),
        input_tokens: usage.cumulative_input_tokens,
        output_tokens: usage.cumulative_output_tokens,
        cached_tokens: usage.cumulative_cached_tokens,
        cache_write_tokens: usage.cumulative_cache_write_tokens,
        dollars: usage.cumulative_dollars,
        calls: usage.calls,
        estimated_calls: usage.estimated_calls,
        unpriced_calls: usage.unpriced_calls,
    });
    facts.extend(usage.explanation.clone().map(|why| ("why nothing", why)));
    let extras = [
        ("open calls", usage.open_calls),
        ("malformed usage lines", usage.malformed_lines),
        ("repeated usage lines", usage.repeated_lines),
    ];
    facts.extend(
        extras
            .into_iter()
            .filter(|(_, count)| *count > 0)
            .map(|(label, count)| (label, count.to_string())),
    );
    facts
}

fn total_row(totals: &Totals) -> Row {
    Row {
        group: String::new(),
        input_tokens: totals.total_input_tokens,
        output_tokens: totals.total_output_tokens,
        cached_tokens: totals.total_cached_tokens,
        cache_write_tokens: totals.total_cache_write_tokens,
        dollars: totals.total_dollars,
        calls: totals.calls,
        estimated_calls: totals.estimated_calls,
        unpriced_calls: totals.unpriced_calls,
    }
}

fn calls(row: &Row) -> String {
    let doubts = [(row.estimated_calls, "estimated"), (row.unpriced_calls, "without a price")];
    let doubts = doubts
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!(", {count} {what}"));
    row.calls.to_string() + &doubts.collect::<String>()
}

fn summary(row: &Row) -> Vec<(&'static str, String)> {
    let cache =
        format!("{} read from cache, {} written to it", row.cached_tokens, row.cache_write_tokens);
    vec![
        ("calls", calls(row)),
        ("input", format!("{} tokens ({cache})", row.input_tokens)),
        ("output", format!("{} tokens", row.output_tokens)),
        ("cost", cost(row.dollars, row.unpriced_calls)),
    ]
}

fn breakdown(by: Grouping, rows: &[Row]) -> String {
    let cells = |row: &Row| {
        let [input, read, written, output] =
            [row.input_tokens, row.cached_tokens, row.cache_write_tokens, row.output_tokens]
                .map(|count| count.to_string());
        [
            row.group.clone(),
            input,
            read,
            written,
            output,
            cost(row.dollars, row.unpriced_calls),
            calls(row),
        ]
    };
    let group = by.as_str().to_uppercase();
    headed(
        [&group, "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "COST", "CALLS"],
        rows.iter().map(cells),
    )
}

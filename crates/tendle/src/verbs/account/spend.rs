use tendle_api::{
    account::SpendRow,
    usage::{Grouping, Query},
};
use tendle_core::{Context, Money, Result};

use crate::{
    output::{Printer, headed, safe, to_stdout},
    remote::Remote,
};

const COLUMNS: [&str; 8] = [
    "account",
    "group",
    "calls",
    "unpriced_calls",
    "input_tokens",
    "output_tokens",
    "dollars",
    "shared_dollars",
];

#[derive(clap::Args)]
pub struct Args {
    /// Break each account's spend down. Days are UTC days
    #[arg(long, value_name = "session|model|day")]
    by: Option<Grouping>,
    /// Print CSV
    #[arg(long)]
    csv: bool,
}

fn cells(SpendRow { account, row, shared_dollars }: &SpendRow) -> [String; 8] {
    let dollars =
        |micros: Option<u64>| micros.map(|it| Money::from_micros(it).decimal()).unwrap_or_default();
    let [calls, unpriced, input, output] =
        [row.calls, row.unpriced_calls, row.input_tokens, row.output_tokens]
            .map(|it| it.to_string());
    [
        account.to_string(),
        safe(&row.group),
        calls,
        unpriced,
        input,
        output,
        dollars(row.dollars),
        dollars(*shared_dollars),
    ]
}

/// A member chooses a model's name, which a spreadsheet must not take for a formula.
fn as_text(cell: String) -> String {
    if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell }
}

pub async fn execute(Args { by, csv }: Args, remote: &Remote, out: Printer) -> Result<()> {
    let spend = remote.persist(async |client| client.spend(Query { by }).await).await?;
    if !csv {
        let headings = COLUMNS.map(|it| it.replace('_', " ").to_uppercase());
        return out.print(&spend, |it| {
            headed(headings.each_ref().map(String::as_str), it.rows.iter().map(cells))
        });
    }
    let (mut writer, doing) = (csv::Writer::from_writer(Vec::new()), "write CSV");
    writer.write_record(COLUMNS).doing(doing)?;
    spend
        .rows
        .iter()
        .try_for_each(|row| writer.write_record(cells(row).map(as_text)))
        .doing(doing)?;
    writer.flush().doing(doing)?;
    to_stdout(&String::from_utf8_lossy(writer.get_ref()))
}

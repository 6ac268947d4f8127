//! Spend as a bar chart: days side by side, and models or sessions one below the other.

mod bars;
mod canvas;
mod plot;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

use tendle_api::{
    Version,
    chart::{Chart, Query},
    usage::{Grouping, Row},
};
use tendle_core::{Code, Day, Error, Result, usage::Tally};

use self::canvas::Canvas;

const MAX_DAYS: u32 = 366;
const WIDTHS: RangeInclusive<u32> = 240..=2400;

pub fn first_day(query: Query, today: Day) -> Result<Day> {
    if !(1..=MAX_DAYS).contains(&query.days) {
        let message = format!("a chart covers from 1 to {MAX_DAYS} days");
        return Err(Error::new(Code::InvalidValue, message, "ask for `days` in that range"));
    }
    Ok(Day(today.0 + 1 - i64::from(query.days)))
}

/// `groups` has what was spent on `days`, under the names of `query.by`.
pub fn draw(
    query: Query,
    days: RangeInclusive<Day>,
    groups: Vec<(String, Tally)>,
) -> Result<Chart> {
    let Query { by, unit, .. } = query;
    let width = query.width.clamp(*WIDTHS.start(), *WIDTHS.end());
    let bars = match by {
        Grouping::Day => bars::each_day(&days, groups, unit),
        Grouping::Model | Grouping::Session => bars::ranked(groups, unit),
    };
    let height = if by == Grouping::Day { plot::COLUMNS_HEIGHT } else { plot::rows_height(&bars) };
    let mut elements = Vec::new();
    let canvas = Canvas { size: (width, height), elements: &mut elements };
    match by {
        Grouping::Day => plot::columns(canvas, &bars, unit, *days.end()),
        Grouping::Model | Grouping::Session => plot::rows(canvas, &bars, unit),
    }
    .map_err(|error| Error::new(Code::Io, format!("cannot draw: {error}"), "run `tendle usage`"))?;

    let (from, to) = (days.start().to_string(), days.end().to_string());
    let label = format!("Spend in {unit} by {by}, from {from} to {to}");
    Ok(Chart {
        schema_version: Version,
        by,
        unit,
        from,
        to,
        total: Row::new("total".into(), &bars::sum(bars.iter().map(|bar| &bar.tally))),
        rows: bars.iter().map(|bar| Row::new(bar.name.clone(), &bar.tally)).collect(),
        svg: canvas::picture((width, height), &label, elements, &bars),
    })
}

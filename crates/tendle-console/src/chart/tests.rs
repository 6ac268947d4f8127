use tendle_api::chart::Element;
use tendle_core::{Money, budget::Unit, usage::Tokens};

use super::*;

const TODAY: Day = Day(20_822);

fn spent(cents: Option<u64>) -> Tally {
    Tally {
        tokens: Tokens::uncached(1000, 500),
        cost: Money::from_micros(cents.unwrap_or(0) * 10_000),
        calls: 1,
        unpriced_calls: cents.is_none().into(),
        ..Tally::default()
    }
}

fn drawn(query: Query, groups: Vec<(String, Tally)>) -> Chart {
    draw(query, first_day(query, TODAY).unwrap()..=TODAY, groups).unwrap()
}

fn all<'a>(chart: &'a Chart, tag: &str) -> Vec<&'a Element> {
    chart.svg.children.iter().filter(|it| it.tag == tag).collect()
}

fn number(element: &Element, name: &str) -> i32 {
    element.attributes[name].parse().unwrap()
}

#[test]
fn every_day_has_a_bar_as_high_as_its_spend_and_unknown_is_not_zero() {
    let mut partly = spent(Some(100));
    partly.add(&spent(None));
    let days = [(4, spent(Some(400))), (2, partly), (0, spent(None))];
    let groups = days.map(|(ago, tally)| (Day(TODAY.0 - ago).to_string(), tally));
    let chart = drawn(Query { days: 5, ..Query::default() }, groups.into());

    let bars = all(&chart, "rect");
    let classes: Vec<_> = bars.iter().map(|it| it.attributes["class"].as_str()).collect();
    assert_eq!(classes, ["bar", "bar", "bar partial", "bar", "bar unknown"]);
    let heights: Vec<_> = bars.iter().map(|it| number(it, "height")).collect();
    assert!((heights[0] - 4 * heights[2]).abs() <= 4 && heights[0] > 100, "{heights:?}");
    assert!(heights[1] == 0 && heights[4] > 0, "{heights:?}");
    let title = |index: usize| bars[index].children[0].text.clone().unwrap();
    assert_eq!(title(2), "2027-01-02: $1.00 or more, 3k tokens, 2 calls (1 unpriced)");
    assert_eq!(title(4), "2027-01-04: cost unknown, 1.5k tokens, 1 call (1 unpriced)");
    assert_eq!((chart.rows[4].dollars, chart.total.dollars), (None, Some(5_000_000)));
    assert!(all(&chart, "text").iter().any(|it| it.text.as_deref() == Some("Jan 4")));
}

#[test]
fn a_long_tail_is_folded_without_hiding_unknown_costs_or_changing_the_sum() {
    for (known, unknown) in [(30, 0), (30, 1), (30, 30), (2, 30), (0, 11), (10, 1)] {
        let groups = (1..=known).map(Some).chain((0..unknown).map(|_| None)).zip(0..);
        let groups = groups.map(|(cents, n)| (format!("s{n}"), spent(cents))).collect();
        let chart = drawn(Query { by: Grouping::Session, ..Query::default() }, groups);
        let (others, named) = chart.rows.split_last().unwrap();
        assert_eq!(others.group, format!("{} others", known + unknown - 9));
        assert_eq!((named.len(), chart.total.calls), (9, known + unknown));
        assert_eq!(named[0].dollars, (known > 0).then_some(known * 10_000));
        assert_eq!(named.iter().any(|it| it.dollars.is_none()), unknown > 0);
        assert!(all(&chart, "rect")[9].attributes["class"].contains("others"));
    }
}

#[test]
fn in_tokens_an_unpriced_call_counts_as_any_other() {
    let query = Query { by: Grouping::Model, unit: Unit::Tokens, ..Query::default() };
    let chart = drawn(query, vec![("a".into(), spent(None)), ("b".into(), spent(Some(9)))]);
    let bars = all(&chart, "rect");
    assert!(bars.iter().all(|it| it.attributes["class"] == "bar"));
    assert_eq!(number(bars[0], "width"), number(bars[1], "width"));
}

#[test]
fn at_any_size_and_amount_every_bar_is_inside_the_picture() {
    let name = |by| if by == Grouping::Day { TODAY.to_string() } else { "日本\n".repeat(99) };
    let huge =
        Tally { tokens: Tokens::uncached(1 << 62, 0), cost: Money(1 << 62), ..spent(Some(0)) };
    let tallies = [Tally::default(), Tally { cost: Money(1), ..spent(Some(0)) }, spent(None), huge];
    for (&by, &unit) in Grouping::ALL.iter().flat_map(|by| Unit::ALL.iter().map(move |it| (by, it)))
    {
        for (days, width) in [(1, 0), (366, 0), (2, 360), (1, u32::MAX), (366, u32::MAX)] {
            for tally in tallies {
                let chart = drawn(Query { by, unit, days, width }, vec![(name(by), tally)]);
                assert_eq!(all(&chart, "rect").len(), chart.rows.len());
                for (start, extent) in [("x", "width"), ("y", "height")] {
                    for bar in all(&chart, "rect") {
                        let (start, length) = (number(bar, start), number(bar, extent));
                        assert!(start >= 0 && length >= 0, "{bar:?}");
                        assert!(start + length <= number(&chart.svg, extent), "{bar:?}");
                    }
                }
            }
        }
    }
}

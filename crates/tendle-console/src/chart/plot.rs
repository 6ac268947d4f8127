//! The two layouts. Scales, ticks, axes and the grid are plotters' work.

use std::convert::Infallible;

use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};
use tendle_core::{Day, Money, budget::Unit, shown::literal};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{
    bars::{Bar, roughly},
    canvas::{AXIS, Canvas, GRID, LABEL, VALUE},
};

pub const COLUMNS_HEIGHT: u32 = 220;
const ROW_HEIGHT: u32 = 40;
/// Below the plot, for the axis's labels.
const FOOT: u32 = 24;
/// At 12 pixels. The page chooses the font, which may be as wide as DejaVu Sans.
const LETTER: u32 = 8;
/// In pixels: a bar for very little, and one for an unknown cost.
const LEAST: f64 = 2.;
const STUB: f64 = 12.;

type Plotted = Result<(), DrawingAreaErrorKind<Infallible>>;

fn ink(colour: &RGBColor) -> TextStyle<'_> {
    ("sans-serif", 12).into_font().color(colour)
}

fn tick(amount: f64, unit: Unit) -> String {
    match unit {
        Unit::Tokens => roughly(amount),
        Unit::Dollars if amount == 0. || amount >= 1e7 => format!("${}", roughly(amount / 1e6)),
        Unit::Dollars => Money::from_micros(amount.round() as u64).to_string(),
    }
}

/// The end of the axis of amounts. A chart of nothing still has whole ticks.
fn top(bars: &[Bar], unit: Unit) -> f64 {
    match (bars.iter().filter_map(Bar::amount).max().unwrap_or(0), unit) {
        (0, Unit::Dollars) => 1e6,
        (most, _) => most.max(10) as f64,
    }
}

fn length(bar: &Bar, top: f64, pixels: u32) -> f64 {
    let pixel = top / f64::from(pixels);
    match bar.amount() {
        None => STUB * pixel,
        Some(0) => 0.,
        Some(amount) => (amount as f64).max(LEAST * pixel),
    }
}

/// Today is at 0, so that it always has a tick.
pub fn columns(canvas: Canvas, bars: &[Bar], unit: Unit, today: Day) -> Plotted {
    let (width, top, first) = (canvas.size.0, top(bars, unit) * 1.1, 1. - bars.len() as f64);
    let longest = tick(10_f64.powf(top.log10().floor()) * 0.2, unit).len().max(5) as u32;
    let area = canvas.into_drawing_area();
    let mut chart = ChartBuilder::on(&area)
        .margin_top(8)
        .margin_right(18)
        .x_label_area_size(FOOT)
        .y_label_area_size(longest * LETTER + 14)
        .build_cartesian_2d(first - 0.5..0.5, 0.0..top)?;
    let date = |at: &f64| match at.fract() == 0. {
        true => Day(today.0 + *at as i64).start().timestamp().strftime("%b %-d").to_string(),
        false => String::new(),
    };
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .bold_line_style(GRID)
        .axis_style(AXIS)
        .label_style(ink(&LABEL))
        .x_labels((width as usize / 80).min(bars.len()).max(2))
        .y_labels(6)
        .x_label_formatter(&date)
        .y_label_formatter(&|amount| tick(*amount, unit))
        .draw()?;
    let (across, up) = chart.plotting_area().dim_in_pixel();
    let each = f64::from(across) / bars.len() as f64;
    // A bar leaves a gap if there is room for one, and is never a slab.
    let half = if each < 4. { 0.5_f64.max(0.51 / each) } else { 0.38_f64.min(28. / each) };
    chart.draw_series(bars.iter().zip(0..).map(|(bar, index)| {
        let at = first + f64::from(index);
        Rectangle::new([(at - half, 0.), (at + half, length(bar, top, up))], AXIS.filled())
    }))?;
    // Or the axis would be read for it.
    let unknown = bars.iter().zip(0..).filter(|(bar, _)| bar.amount().is_none());
    chart.draw_series(unknown.filter(|_| each > f64::from(LETTER)).map(|(bar, index)| {
        let above = (first + f64::from(index), length(bar, top, up) * 1.4);
        Text::new("?", above, ink(&VALUE).pos(Pos::new(HPos::Center, VPos::Bottom)))
    }))?;
    Ok(())
}

pub fn rows_height(bars: &[Bar]) -> u32 {
    bars.len().max(1) as u32 * ROW_HEIGHT + FOOT
}

/// A name is above its bar, where a phone has room for it too.
pub fn rows(canvas: Canvas, bars: &[Bar], unit: Unit) -> Plotted {
    let (width, top) = (canvas.size.0, top(bars, unit));
    let area = canvas.into_drawing_area();
    let mut chart = ChartBuilder::on(&area)
        .margin_left(10)
        .margin_right(24)
        .x_label_area_size(FOOT)
        .build_cartesian_2d(0.0..top, -(bars.len().max(1) as f64)..0.)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .axis_style(AXIS)
        .label_style(ink(&LABEL))
        .x_labels((width as usize / 80).min(10))
        .x_label_formatter(&|amount| tick(*amount, unit))
        .draw()?;
    let (plot, across) = (chart.plotting_area(), chart.plotting_area().dim_in_pixel().0);
    for (bar, index) in bars.iter().zip(0..) {
        let (line, value) = (-f64::from(index) - 0.35, bar.value());
        let name =
            cut(&literal(&bar.name), ((across / LETTER) as usize).saturating_sub(value.len() + 1));
        plot.draw(&Text::new(
            name,
            (0., line),
            ink(&LABEL).pos(Pos::new(HPos::Left, VPos::Bottom)),
        ))?;
        plot.draw(&Text::new(
            value,
            (top, line),
            ink(&VALUE).pos(Pos::new(HPos::Right, VPos::Bottom)),
        ))?;
        let corners = [(0., line - 0.15), (length(bar, top, across), line - 0.45)];
        plot.draw(&Rectangle::new(corners, AXIS.filled()))?;
    }
    Ok(())
}

fn cut(name: &str, room: usize) -> String {
    if name.width() <= room {
        return name.into();
    }
    let mut used = 0;
    let fits = |letter: &char| {
        used += letter.width().unwrap_or(0);
        used < room
    };
    name.chars().take_while(fits).chain(['…']).collect()
}

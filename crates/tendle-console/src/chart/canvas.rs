//! What plotters draws on. It keeps SVG elements, and turns each colour into a class.

use std::convert::Infallible;

use plotters::style::RGBColor;
use plotters_backend::{
    BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingBackend, DrawingErrorKind,
    text_anchor::{HPos, VPos},
};
use tendle_api::chart::Element;

use super::bars::Bar;

pub const AXIS: RGBColor = RGBColor(0, 0, 0);
pub const GRID: RGBColor = RGBColor(1, 0, 0);
pub const LABEL: RGBColor = RGBColor(2, 0, 0);
pub const VALUE: RGBColor = RGBColor(3, 0, 0);
/// By the red of those colours.
const CLASSES: [&str; 4] = ["axis", "grid", "label", "value"];

type Drawn = Result<(), DrawingErrorKind<Infallible>>;

pub struct Canvas<'a> {
    pub size: (u32, u32),
    pub elements: &'a mut Vec<Element>,
}

fn element(tag: &str, words: &[(&str, &str)], numbers: &[(&str, i32)]) -> Element {
    let words = words.iter().map(|(name, word)| (name.to_string(), word.to_string()));
    let numbers = numbers.iter().map(|(name, number)| (name.to_string(), number.to_string()));
    let attributes = words.chain(numbers).collect();
    Element { tag: tag.into(), attributes, text: None, children: Vec::new() }
}

fn class_of(colour: BackendColor) -> (&'static str, &'static str) {
    ("class", CLASSES[usize::from(colour.rgb.0) % CLASSES.len()])
}

/// The rectangles among `children` are the bars, in their order.
pub fn picture(size: (u32, u32), label: &str, mut children: Vec<Element>, bars: &[Bar]) -> Element {
    for (rectangle, bar) in children.iter_mut().filter(|it| it.tag == "rect").zip(bars) {
        rectangle.attributes.insert("class".into(), bar.classes());
        rectangle.children.push(Element { text: Some(bar.title()), ..element("title", &[], &[]) });
    }
    let view = format!("0 0 {} {}", size.0, size.1);
    let words = [("class", "chart"), ("role", "img"), ("aria-label", label), ("viewBox", &view)];
    let numbers = [("width", size.0.cast_signed()), ("height", size.1.cast_signed())];
    Element { children, ..element("svg", &words, &numbers) }
}

impl DrawingBackend for Canvas<'_> {
    type ErrorType = Infallible;

    fn get_size(&self) -> (u32, u32) {
        self.size
    }

    fn ensure_prepared(&mut self) -> Drawn {
        Ok(())
    }

    fn present(&mut self) -> Drawn {
        Ok(())
    }

    /// Only shapes that our charts do not have come down to pixels.
    fn draw_pixel(&mut self, _: BackendCoord, _: BackendColor) -> Drawn {
        Ok(())
    }

    fn draw_line<S: BackendStyle>(
        &mut self,
        from: BackendCoord,
        to: BackendCoord,
        style: &S,
    ) -> Drawn {
        if from != to {
            let ends = [("x1", from.0), ("y1", from.1), ("x2", to.0), ("y2", to.1)];
            let words = [class_of(style.color()), ("shape-rendering", "crispEdges")];
            self.elements.push(element("line", &words, &ends));
        }
        Ok(())
    }

    fn draw_rect<S: BackendStyle>(
        &mut self,
        from: BackendCoord,
        to: BackendCoord,
        _: &S,
        _: bool,
    ) -> Drawn {
        let (width, height) = (to.0 - from.0, to.1 - from.1);
        let place = [("x", from.0), ("y", from.1), ("width", width), ("height", height)];
        self.elements.push(element("rect", &[], &place));
        Ok(())
    }

    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, at: BackendCoord) -> Drawn {
        let anchor = match style.anchor().h_pos {
            HPos::Left => "start",
            HPos::Center => "middle",
            HPos::Right => "end",
        };
        let drop = match style.anchor().v_pos {
            VPos::Top => "0.8em",
            VPos::Center => "0.35em",
            VPos::Bottom => "0",
        };
        if !text.is_empty() {
            let words = [class_of(style.color()), ("text-anchor", anchor), ("dy", drop)];
            let element = element("text", &words, &[("x", at.0), ("y", at.1)]);
            self.elements.push(Element { text: Some(text.into()), ..element });
        }
        Ok(())
    }
}

//! One panel of a figure, and its SVG.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::report::files::nine_decimals;
use crate::stats::Interval;

/// Coordinates are whole numbers, so a panel is drawn at twice the size at which it is read.
const SIZE: (u32, u32) = (880, 680);
const FONT: (&str, u32) = ("sans-serif", 34);
/// Of the title, and of the legend.
const LINE_HEIGHT: i32 = 46;
const MARKERS_PER_CURVE: usize = 10;

/// Okabe and Ito's black, vermilion, blue and bluish green. Each goes with a marker's shape.
const COLOURS: [RGBColor; 4] =
    [RGBColor(0, 0, 0), RGBColor(213, 94, 0), RGBColor(0, 114, 178), RGBColor(0, 158, 115)];
const SHAPES: [&[(i32, i32)]; 4] = [
    &[(-7, -3), (-3, -7), (3, -7), (7, -3), (7, 3), (3, 7), (-3, 7), (-7, 3)],
    &[(-7, -7), (7, -7), (7, 7), (-7, 7)],
    &[(0, -10), (9, 7), (-9, 7)],
    &[(0, -10), (9, 0), (0, 10), (-9, 0)],
];
const GREY: RGBColor = RGBColor(110, 110, 110);
const PALE: RGBColor = RGBColor(228, 228, 228);

pub type Point = (f64, f64);

pub struct Plot {
    pub title: String,
    pub x_label: &'static str,
    pub y_label: &'static str,
    pub marks: Marks,
}

pub enum Marks {
    Curves(Vec<Series>),
    /// At each percentage, the least value, the quartiles and the greatest.
    Boxes(Vec<(f64, [f64; 5])>),
    /// At each percentage an interval, to be compared with the last.
    Intervals(Vec<(f64, Interval)>),
    /// Points, a line through them, and a level. The y axis is logarithmic, from 1 to `top`.
    Scatter {
        points: Vec<Point>,
        line: Option<[Point; 2]>,
        level: (String, f64),
        top: f64,
    },
}

pub struct Series {
    pub name: String,
    /// Picks the colour and the marker.
    pub style: usize,
    pub points: Vec<Point>,
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Axes<'a> = DrawingArea<SVGBackend<'a>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

impl Plot {
    pub fn is_empty(&self) -> bool {
        self.extent().is_empty()
    }

    pub fn svg(&self) -> String {
        let mut svg = String::new();
        self.draw(SVGBackend::with_string(&mut svg, SIZE).into_drawing_area())
            .expect("a string can be written to");
        svg
    }

    /// The points that the axes must reach.
    fn extent(&self) -> Vec<Point> {
        match &self.marks {
            Marks::Curves(curves) => curves.iter().flat_map(|it| it.points.clone()).collect(),
            Marks::Boxes(boxes) => boxes.iter().map(|&(x, values)| (x, values[4])).collect(),
            Marks::Intervals(all) => {
                all.iter().flat_map(|(x, it)| [(*x, it.low), (*x, it.high)]).collect()
            }
            Marks::Scatter { points, level, top, .. } => {
                points.iter().map(|&(x, y)| (x, height(y.max(level.1).max(*top)))).collect()
            }
        }
    }

    fn draw(&self, page: Area) -> Drawn {
        page.fill(&WHITE)?;
        let centred = TextStyle::from(FONT).pos(Pos::new(HPos::Center, VPos::Center));
        page.draw_text(&self.title, &centred, (SIZE.0 as i32 / 2, LINE_HEIGHT / 2))?;
        let extent = self.extent();
        let x = match self.marks {
            Marks::Boxes(_) | Marks::Intervals(_) => 3.0..107.0,
            _ => range(extent.iter().map(|point| point.0)),
        };
        let y = range(extent.iter().map(|point| point.1));
        let mut chart = ChartBuilder::on(&page)
            .margin_top(2 * LINE_HEIGHT + 14)
            .margin_right(36)
            .margin_bottom(6)
            .margin_left(6)
            .x_label_area_size(84)
            .y_label_area_size(128)
            .build_cartesian_2d(x, y)?;
        let is_logarithmic = matches!(self.marks, Marks::Scatter { .. });
        let in_tenths = matches!(self.marks, Marks::Boxes(_) | Marks::Intervals(_));
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(PALE.stroke_width(2))
            .axis_style(GREY.stroke_width(2))
            .x_labels(if in_tenths { 11 } else { 8 })
            .y_labels(8)
            .x_label_formatter(&tick)
            .y_label_formatter(if is_logarithmic { &power_of_ten } else { &tick })
            .label_style(FONT)
            .x_desc(self.x_label)
            .y_desc(self.y_label)
            .draw()?;
        let axes = chart.plotting_area();
        match &self.marks {
            Marks::Curves(curves) => draw_curves(&page, axes, curves),
            Marks::Boxes(boxes) => draw_boxes(axes, boxes),
            Marks::Intervals(intervals) => draw_intervals(&page, axes, intervals),
            Marks::Scatter { points, line, level, .. } => {
                draw_scatter(&page, axes, points, line.as_ref(), level)
            }
        }?;
        page.present()
    }
}

/// From zero, or from below it, to a little past the greatest value.
fn range(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (low, high) = values.fold((0.0, 0.0), |(low, high), it| (it.min(low), it.max(high)));
    if high > low { low * 1.04..high + (high - low) * 0.04 } else { 0.0..1.0 }
}

/// Drops the rounding error of stepping along an axis, and the sign of zero.
fn tick(value: &f64) -> String {
    (nine_decimals(*value) + 0.0).to_string()
}

/// A value's place on a logarithmic axis.
fn height(value: f64) -> f64 {
    value.max(1.0).log10()
}

fn power_of_ten(height: &f64) -> String {
    let is_whole = (height - height.round()).abs() < 1e-9;
    if is_whole { format!("{:.0}", 10f64.powf(*height)) } else { String::new() }
}

fn marker(style: usize, (x, y): (i32, i32)) -> Polygon<(i32, i32)> {
    let corners = SHAPES[style % SHAPES.len()].iter().map(|(dx, dy)| (x + dx, y + dy));
    Polygon::new(corners.collect::<Vec<_>>(), colour(style).filled())
}

fn colour(style: usize) -> RGBColor {
    COLOURS[style % COLOURS.len()]
}

fn stroke(axes: &Axes, points: &[Point], colour: RGBColor, width: u32) -> Drawn {
    axes.draw(&PathElement::new(points, colour.stroke_width(width)))
}

/// What stands for a kind of mark in a legend.
enum Key {
    Marker(usize),
    Dot,
    Line(usize),
    Band,
}

/// One line above the axes, where it can cover nothing.
fn draw_legend(page: &Area, entries: &[(Key, &str)]) -> Drawn {
    let width = |name: &str| 58 + 15 * name.chars().count() as i32;
    let mut x = (SIZE.0 as i32 - entries.iter().map(|it| width(it.1)).sum::<i32>()) / 2 + 20;
    let y = LINE_HEIGHT * 3 / 2;
    let text = TextStyle::from(FONT).pos(Pos::new(HPos::Left, VPos::Center));
    for (key, name) in entries {
        match *key {
            Key::Marker(style) => page.draw(&marker(style, (x + 12, y))),
            Key::Dot => page.draw(&dot((x + 12, y))),
            Key::Line(style) => page
                .draw(&PathElement::new([(x - 4, y), (x + 24, y)], colour(style).stroke_width(4))),
            Key::Band => page.draw(&Rectangle::new([(x, y - 11), (x + 24, y + 11)], band())),
        }?;
        page.draw_text(name, &text, (x + 32, y))?;
        x += width(name);
    }
    Ok(())
}

fn dot<C>(at: C) -> Circle<C, i32> {
    Circle::new(at, 6, colour(2).mix(0.5).filled())
}

fn band() -> ShapeStyle {
    GREY.mix(0.25).filled()
}

fn draw_curves(page: &Area, axes: &Axes, curves: &[Series]) -> Drawn {
    for (place, Series { style, points, .. }) in curves.iter().enumerate() {
        stroke(axes, points, colour(*style), 3)?;
        // Staggered, so that curves that coincide still show their markers.
        let step = points.len().div_ceil(MARKERS_PER_CURVE).max(1);
        for point in points.iter().skip(place * step / curves.len()).step_by(step) {
            page.draw(&marker(*style, axes.map_coordinate(point)))?;
        }
    }
    let keys = curves.iter().map(|curve| (Key::Marker(curve.style), curve.name.as_str()));
    draw_legend(page, &keys.collect::<Vec<_>>())
}

fn draw_boxes(axes: &Axes, boxes: &[(f64, [f64; 5])]) -> Drawn {
    for &(x, [least, q1, median, q3, greatest]) in boxes {
        for (end, quartile) in [(least, q1), (greatest, q3)] {
            stroke(axes, &[(x, quartile), (x, end), (x - 1.5, end), (x + 1.5, end)], GREY, 2)?;
        }
        for style in [colour(2).mix(0.2).filled(), colour(2).stroke_width(2)] {
            axes.draw(&Rectangle::new([(x - 3.0, q3), (x + 3.0, q1)], style))?;
        }
        stroke(axes, &[(x - 3.0, median), (x + 3.0, median)], colour(0), 5)?;
    }
    Ok(())
}

fn draw_intervals(page: &Area, axes: &Axes, intervals: &[(f64, Interval)]) -> Drawn {
    let Some((last, whole)) = intervals.last() else { return Ok(()) };
    let Range { start, end } = axes.get_x_range();
    axes.draw(&Rectangle::new([(start, whole.high), (end, whole.low)], band()))?;
    for (x, interval) in intervals {
        let differs = interval.low > whole.high || interval.high < whole.low;
        let style = if differs { 1 } else { 2 };
        stroke(axes, &[(*x, interval.low), (*x, interval.high)], colour(style), 4)?;
        page.draw(&marker(style, axes.map_coordinate(&(*x, interval.estimate))))?;
    }
    let whole = format!("interval of {last}%");
    draw_legend(
        page,
        &[(Key::Band, &whole), (Key::Marker(1), "differs"), (Key::Marker(2), "overlaps")],
    )
}

fn draw_scatter(
    page: &Area,
    axes: &Axes,
    points: &[Point],
    line: Option<&[Point; 2]>,
    (name, level): &(String, f64),
) -> Drawn {
    let Range { start, end } = axes.get_x_range();
    axes.draw(&Rectangle::new([(start, height(*level)), (end, 0.0)], band()))?;
    points.iter().try_for_each(|&(x, y)| axes.draw(&dot((x, height(y)))))?;
    let mut keys = vec![(Key::Dot, "version"), (Key::Band, name.as_str())];
    if let Some(&[(x0, y0), (x1, y1)]) = line {
        let along = (0..=50).map(|step| f64::from(step) / 50.0);
        let curve = along.map(|share| (x0 + (x1 - x0) * share, height(y0 + (y1 - y0) * share)));
        stroke(axes, &curve.collect::<Vec<_>>(), colour(1), 4)?;
        keys.push((Key::Line(1), "regression"));
    }
    draw_legend(page, &keys)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn svg(title: &str, marks: Marks) -> String {
        Plot { title: title.into(), x_label: "Across", y_label: "Up", marks }.svg()
    }

    #[test]
    fn names_stay_text_and_one_point_at_zero_has_axes() {
        let series = Series { name: "</svg>&".into(), style: 0, points: vec![(0.0, 0.0)] };
        let svg = svg("<script>", Marks::Curves(vec![series]));
        for part in ["&lt;script&gt;", "&lt;/svg&gt;&amp;", "Across", "Up", "0.4"] {
            assert!(svg.contains(part), "{part} in {svg}");
        }
    }

    #[test]
    fn only_intervals_clear_of_the_last_are_marked_as_different() {
        let around = |estimate| Interval { estimate, low: estimate - 1.0, high: estimate + 1.0 };
        let all = [(10.0, 9.0), (20.0, 1.0), (30.0, 6.5), (100.0, 5.0)];
        let svg = svg("", Marks::Intervals(all.map(|(x, y)| (x, around(y))).into()));
        let bars = svg.lines().filter(|line| line.starts_with("<polyline"));
        assert_eq!(bars.filter(|line| line.contains("#D55E00")).count(), 2);
    }
}

//! A chart as the JSON that `docs/frames.md` describes.

use base64::prelude::{BASE64_STANDARD, Engine};
use cuflow_core::Viewport;
use serde_json::{Value as Json, json};

use super::Zoom;
use crate::plots::axis::{Axis, extremes};
use crate::plots::figure::{Chart, Content, Marks, Steps, Trace, cells_under};

/// A map with more rows than this is reduced to fit.
const MOST_ROWS: usize = 1024;

pub struct View {
    pub kind: Kind,
    pub chart: Chart,
}

pub enum Kind {
    Lines,
    Constellation,
    Map,
    /// Its traces are sweeps, which already fit the viewport.
    Spectrum,
    /// Its map already fits the viewport. The times of its rows are in samples.
    Waterfall {
        steps: Steps,
        times: Vec<f64>,
    },
}

pub fn encode(title: &str, sequence: u64, View { kind, chart }: View, viewport: &Viewport) -> Json {
    let name = match kind {
        Kind::Lines => "lines",
        Kind::Constellation => "constellation",
        Kind::Map => "map",
        Kind::Spectrum => "spectrum",
        Kind::Waterfall { .. } => "waterfall",
    };
    let (traces, map) = match &chart.content {
        Content::Traces(traces) => {
            (traces.iter().map(|one| trace(one, &kind, &chart.x, viewport)).collect(), Json::Null)
        }
        Content::Map { columns, values, scale } => {
            let mut map = match &kind {
                Kind::Waterfall { steps, times } => {
                    let mut map = series(*steps, *columns, values);
                    map["times"] = times.iter().map(|time| time / chart.y.per_unit).collect();
                    map
                }
                _ => raster(*columns, values, &chart.x, viewport),
            };
            map["scale"] = axis(scale);
            (Vec::new(), map)
        }
    };
    json!({
        "title": title, "sequence": sequence, "kind": name,
        "notes": chart.notes, "readings": chart.readings, "excuse": chart.excuse,
        "x": axis(&chart.x), "y": axis(&chart.y), "traces": traces, "map": map,
    })
}

fn axis(axis: &Axis) -> Json {
    let ((name, unit), (from, to)) = (axis.name_and_unit(), axis.ends());
    json!({"name": name, "unit": unit, "from": from, "to": to, "fixed": axis.is_chosen})
}

fn series(steps: Steps, width: usize, values: &[f32]) -> Json {
    let gap = |x: &f32| if x.is_finite() { *x } else { f32::NAN };
    let bytes: Vec<u8> = values.iter().map(gap).flat_map(f32::to_le_bytes).collect();
    let values = BASE64_STANDARD.encode(bytes);
    json!({"first": steps.first, "step": steps.step, "width": width, "values": values})
}

fn trace(Trace { label, marks }: &Trace, kind: &Kind, x: &Axis, viewport: &Viewport) -> Json {
    let zoom = |steps: &Steps, count| {
        let steps = Steps { first: steps.first / x.per_unit, step: steps.step / x.per_unit };
        Zoom::new(steps, count, viewport)
    };
    let fitted = |zoom: &Zoom, values: Vec<f32>| series(zoom.steps, zoom.columns, &values);
    let range = |cells: &[f32]| {
        extremes(cells.iter().copied()).map_or([f32::NAN; 2], |(a, b)| [a as f32, b as f32])
    };
    let (marks, mut trace) = match marks {
        Marks::Sweeps(steps, width, values) if matches!(kind, Kind::Spectrum) => {
            ("rows", series(*steps, *width, values))
        }
        Marks::Sweeps(steps, width, values) => {
            let zoom = zoom(steps, *width);
            let groups = values.chunks(*width).flat_map(|sweep| zoom.groups(sweep));
            let farthest = |[low, high]: [f32; 2]| if -low > high { low } else { high };
            ("sweeps", fitted(&zoom, groups.map(range).map(farthest).collect()))
        }
        Marks::Line(steps, values) => match zoom(steps, values.len()) {
            zoom if zoom.merges() => {
                ("band", fitted(&zoom, zoom.groups(values).flat_map(range).collect()))
            }
            zoom => ("line", fitted(&zoom, zoom.peaks(values, 0).collect())),
        },
        Marks::Band(..) => unreachable!("only a whole stream has an envelope"),
        Marks::Bars(steps, values) => {
            let zoom = zoom(steps, values.len());
            ("bars", fitted(&zoom, zoom.peaks(values, 0).collect()))
        }
        Marks::Dots(points) => {
            ("dots", series(Steps { first: 0.0, step: 1.0 }, points.len(), points.as_flattened()))
        }
    };
    (trace["label"], trace["marks"]) = (label.as_str().into(), marks.into());
    trace
}

/// A cell that covers several values has the greatest.
fn raster(columns: usize, values: &[f32], x: &Axis, viewport: &Viewport) -> Json {
    let (from, to) = x.ends();
    let step = (to - from) / columns as f64;
    let zoom = Zoom::new(Steps { first: from + step / 2.0, step }, columns, viewport);
    let rows = values.len() / columns;
    let mut cells = vec![f32::NAN; rows.min(MOST_ROWS) * zoom.columns];
    for (line, cells) in cells.chunks_mut(zoom.columns).enumerate() {
        for row in cells_under(line, rows.min(MOST_ROWS), rows) {
            let peaks = zoom.peaks(&values[row * columns..][..columns], 0);
            cells.iter_mut().zip(peaks).for_each(|(cell, peak)| *cell = cell.max(peak));
        }
    }
    series(zoom.steps, zoom.columns, &cells)
}

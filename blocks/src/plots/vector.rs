//! Plots of vectors: `vector_plot_sink` draws one as a line, and `raster_sink` many as a map.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Dtype, Kind, Param, Problem, Work};

use super::axis::{Axis, extremes};
use super::condense::Summary;
use super::figure::{Chart, Content, LEFT_OUT, Marks, Steps, Trace, WIDTH, excuse};
use super::gather::{Means, keep_last};
use super::inputs::Inputs;
use super::live::{self, Exposure, Recent, Screen, Shot, View};
use super::sheet::Sheet;
use super::{CHANNEL_LABELS, Scale, several, sink, thin};
use crate::filter::push_keep;
use crate::math::push_integrate;
use crate::refusal::refuse;

const MOST_CELLS: usize = 1 << 24;

/// An axis along which values are evenly spaced.
struct Ruler {
    label: String,
    steps: Steps,
}

const X: [&str; 3] = ["x_label", "x_start", "x_step"];
const Y: [&str; 3] = ["y_label", "y_start", "y_step"];

impl Ruler {
    fn params([label, start, step]: [&'static str; 3], default: &'static str) -> [Param; 3] {
        [
            Param::new(label, Kind::Text, "The name of that axis.").default(default),
            Param::new(start, Kind::Real, "Where the first value lies on it.").default(0.0),
            Param::new(step, Kind::Real, "How far apart the values lie.").default(1.0),
        ]
        .map(Param::live)
    }

    fn new(builder: &Builder<'_>, [label, start, step]: [&str; 3]) -> Result<Self> {
        let steps = Steps { first: builder.get(start)?, step: builder.get(step)? };
        if steps.step == 0.0 {
            let message = format!("`{step}` is 0, so the axis has no length");
            return Err(refuse(step, message, "leave it out, for steps of 1"));
        }
        Ok(Self { label: builder.get(label)?, steps })
    }

    fn axis(&self, count: usize) -> Axis {
        self.steps.axis(&self.label, count)
    }
}

pub fn vector_plot_sink() -> BlockType {
    let doc = "Draws the elements of each input's items as a line, as a PNG.";
    let show = "Whether to draw the mean of all the items, or the last.";
    let show = Param::new("show", Kind::Choice(&["mean", "last"]), show).default("mean");
    let params = [show].into_iter().chain(Ruler::params(X, "Element"));
    let params = params.chain(Scale::params("Value"));
    several(sink("vector_plot_sink", doc, build_vector, params), CHANNEL_LABELS)
}

fn build_vector(builder: &mut Builder<'_>, sheet: &Sheet) -> Result<()> {
    let (first, ports) = (builder.input(0).clone(), 0..builder.input_count());
    let len = first.item_len();
    if let Some(port) = ports.clone().find(|port| builder.input(*port).item_len() != len) {
        let message = format!("its inputs differ in length: {first} and {}", builder.input(port));
        return Err(Problem::new(message).help("give each a plot of its own").input(port).into());
    }
    let inputs = Inputs::of_shape(builder, &first.shape)?;
    let (x, scale) = (Ruler::new(builder, X)?, Scale::new(builder)?);
    let is_mean = builder.get::<String>("show")? == "mean";
    let stride = thin::stride(builder, &inputs.signal, 1);
    // A stride that is fixed fuses, but might keep a viewer waiting.
    let (fixed, first_run) = if builder.is_viewed() { (1, stride) } else { (stride, 1) };
    if fixed > 1 {
        let push = if is_mean { push_integrate } else { push_keep };
        builder.branch(ports, |builder, _| push(builder, Some("thin"), fixed))?;
    }
    let pieces = match is_mean {
        true => thin::push_mean(builder, fixed, first_run)?,
        false => thin::push_runs(builder, Summary::Last, fixed, first_run)?,
    };
    let channels = inputs.channels(&builder.get::<Vec<String>>("labels")?);
    let (count, read, shown) = (channels.len(), channels.clone(), channels.clone());
    let start = move || (0..count).map(|_| Means::new(len)).collect();
    let take = move |all: &mut Vec<Means>, work: &Work<'_>| {
        for piece in pieces.each(work) {
            for (means, channel) in all.iter_mut().zip(&read) {
                means.add(
                    channel.among(pieces.floats(work, channel.port, &piece.items)),
                    piece.frames,
                );
            }
        }
    };
    let chart = Arc::new(move |lines: Vec<Vec<f32>>| {
        let traces = lines.into_iter().zip(&channels).map(|(values, channel)| Trace {
            label: channel.label.clone(),
            marks: Marks::Line(x.steps, values),
        });
        scale.chart(traces.collect(), x.axis(len), 480)
    });
    let live_chart = chart.clone();
    let view = move |shot: &Shot| {
        let lines = shown.iter().map(|channel| channel.among(&shot.values[channel.port]).collect());
        View { kind: live::Kind::Lines, chart: live_chart(lines.collect()) }
    };
    let floats = inputs.floats(len);
    let screen = match is_mean {
        true => Screen::of_latest(floats, move |floats| Exposure::new(pieces, floats), view),
        false => Screen::of_latest(floats, move |floats| Recent::new(pieces, floats), view),
    };
    let describe = move |all: &Vec<Means>| {
        let values = |means: &Means| match is_mean {
            true => means.means().map(|mean| mean as f32).collect(),
            false => means.latest.clone(),
        };
        let which = if is_mean { "mean" } else { "last" };
        let note = format!("the {which} of {} vectors", all[0].vectors);
        let left_out = (is_mean && all.iter().any(Means::left_any_out)).then(|| LEFT_OUT.into());
        vec![chart(all.iter().map(values).collect()).noting([Some(note), left_out])]
    };
    sheet.gather(builder, start, take, describe, screen)
}

pub fn raster_sink() -> BlockType {
    let doc = "Draws the last rows of a real stream as a map of colours, as a PNG. Rows run down \
               the page, and a pixel that covers several values shows the greatest.";
    let columns = "The values in a row. By default it is the input's last axis.";
    let rows =
        "The rows to show. By default they are those of one item with two axes, or else 256.";
    let size = || Kind::Int(1, MOST_CELLS as i64);
    let params = [Param::new("columns", size(), columns), Param::new("rows", size(), rows)];
    let params = params.map(Param::optional).into_iter().chain(Ruler::params(X, "Column"));
    let params = params.chain(Ruler::params(Y, "Row")).chain(Scale::params("Value"));
    sink("raster_sink", doc, build_raster, params)
}

fn build_raster(builder: &mut Builder<'_>, sheet: &Sheet) -> Result<()> {
    let shape = builder.input(0).shape.clone();
    let Some(columns) = builder.get::<Option<usize>>("columns")?.or(shape.last().copied()) else {
        let message = "a plain stream has no rows";
        return Err(refuse("columns", message, "set `columns`"));
    };
    let rows = match (builder.get("rows")?, &shape[..]) {
        (Some(rows), _) | (None, &[.., rows, _]) => rows,
        _ => (MOST_CELLS / columns).clamp(1, 256),
    };
    if rows * columns > MOST_CELLS {
        let message = format!("{rows} rows of {columns} are over 2^24 values");
        return Err(refuse("rows", message, "show fewer rows"));
    }
    let inputs = Inputs::of_shape(builder, &[columns])?;
    builder.expect(0, &[Dtype::Float32])?;
    let (x, y, scale) = (Ruler::new(builder, X)?, Ruler::new(builder, Y)?, Scale::new(builder)?);
    let stride = thin::stride(builder, &inputs.signal, rows);
    let pieces = thin::push_frames(builder, rows, stride)?;
    let take = move |cells: &mut VecDeque<f32>, work: &Work<'_>| {
        keep_last(
            cells,
            rows * columns,
            pieces.floats(work, 0, &(0..work.items())).iter().copied(),
        );
    };
    let chart = Arc::new(move |values: Vec<f32>| {
        let (low, high) = scale.limits.around(extremes(values.iter().copied()), 0.0);
        let scale = Axis::new(&scale.label, low, high).chosen_by(scale.limits);
        let rows = values.len() / columns;
        Chart {
            readings: Vec::new(),
            notes: vec![format!("the last {rows} rows")],
            x: x.axis(columns),
            y: y.axis(rows.max(1)),
            size: (WIDTH, 512),
            excuse: excuse(values.iter().copied()),
            content: Content::Map { columns, values, scale },
        }
    });
    let live_chart = chart.clone();
    let camera = move |floats: &[usize]| Recent::new(pieces, floats);
    let screen = Screen::of_latest(vec![rows * columns], camera, move |shot| View {
        kind: live::Kind::Map,
        chart: live_chart(shot.values[0].clone()),
    });
    let describe = move |cells: &VecDeque<f32>| vec![chart(cells.iter().copied().collect())];
    sheet.gather(builder, move || VecDeque::with_capacity(rows * columns), take, describe, screen)
}

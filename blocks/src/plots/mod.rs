//! Sinks that draw a stream as a PNG with labelled axes.
//!
//! Each goes through the same steps: `thin` and `condense` cut the stream down on the device,
//! `gather` keeps a bounded summary on the host, the sink describes that as a `figure`, and `draw`
//! makes the pixels. In a run that is viewed, `live` also offers a figure of the latest samples.

mod axis;
mod condense;
mod draw;
mod figure;
mod gather;
mod inputs;
mod live;
mod scatter;
mod sheet;
mod spectrum;
mod thin;
mod time;
mod vector;
mod waterfall;

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Dtype, Kind, Param};

use axis::Limits;
use inputs::Inputs;
use sheet::Sheet;

use crate::refusal::refuse;

const MOST_INPUTS: usize = 64;

pub(crate) fn types() -> Vec<BlockType> {
    vec![
        spectrum::freq_sink(),
        waterfall::waterfall_sink(),
        time::time_sink(),
        time::number_sink(),
        scatter::constellation_sink(),
        scatter::histogram_sink(),
        scatter::eye_sink(),
        vector::vector_plot_sink(),
        vector::raster_sink(),
        overview_sink(),
    ]
}

fn overview_sink() -> BlockType {
    let doc = "Draws a stream's spectrum, waterfall, waveform and constellation, in one PNG.";
    let build = |builder: &mut Builder<'_>, sheet: &Sheet| {
        let inputs = Inputs::plain(builder)?.with_stated_rate(builder)?;
        let spectra = spectrum::Spectra::new(builder, &inputs)?;
        let is_complex = inputs.dtypes[0] == Dtype::Complex64;
        let (limits, none) = (Limits::default(), Vec::new);
        builder.branch(vec![0; 2 + usize::from(is_complex)], |builder, part| match part {
            0 => {
                spectra.push(builder)?;
                builder.branch([0, 0], |builder, part| match part {
                    0 => spectra.plot_mean(builder, sheet, vec![String::new()], limits, 300),
                    _ => waterfall::plot(builder, sheet, &spectra, limits, 300),
                })
            }
            1 => {
                let scale = Scale { label: "Amplitude".into(), limits };
                time::Waveform { inputs: inputs.clone(), labels: none(), scale, trigger: None }
                    .plot(builder, sheet, spectra.fft_size)
            }
            _ => scatter::plot_constellation(builder, sheet, &inputs, none(), None),
        })
    };
    sink("overview_sink", doc, build, spectrum::params())
}

/// A type of plot with one input.
fn sink(
    name: &str,
    doc: &'static str,
    build: impl Fn(&mut Builder<'_>, &Sheet) -> Result<()> + Send + Sync + 'static,
    params: impl IntoIterator<Item = Param>,
) -> BlockType {
    let path = "The PNG file, or \"-\" for standard output. It is written when the stream ends or \
                the run is stopped.";
    let title = "The heading. By default it is the file's name.";
    let build = move |builder: &mut Builder<'_>| {
        let sheet = Sheet::new(builder)?;
        build(builder, &sheet)
    };
    let sink = BlockType::new(name, doc, build)
        .outputs(&[])
        .param(Param::new("path", Kind::Text, path))
        .param(Param::new("title", Kind::Text, title).optional().live());
    params.into_iter().fold(sink, BlockType::param)
}

/// Lets a plot take several inputs, and name them.
fn several(sink: BlockType, labels: &'static str) -> BlockType {
    let labels = Param::new("labels", Kind::Texts, labels).default(Vec::<String>::new());
    sink.most_inputs(MOST_INPUTS).param(labels.live())
}

const INPUT_LABELS: &str = "A name for each input.";
const CHANNEL_LABELS: &str = "A name for each real input, and two for each complex one.";

fn rate_param() -> Param {
    let doc = "The sample rate to label the axes by, in place of the stream's own.";
    Param::new("rate", Kind::Positive, doc).unit("items/s").optional().live()
}

fn limits(builder: &Builder<'_>, min: &str, max: &str) -> Result<Limits> {
    let limits = Limits { min: builder.get(min)?, max: builder.get(max)? };
    if limits.min.zip(limits.max).is_some_and(|(min, max)| min >= max) {
        return Err(refuse(
            min,
            format!("`{min}` must be below `{max}`"),
            "swap them, or leave them out for an automatic range",
        ));
    }
    Ok(limits)
}

/// The axis along which a plot shows its inputs' values.
#[derive(Clone)]
struct Scale {
    label: String,
    limits: Limits,
}

impl Scale {
    fn params(label: &'static str) -> [Param; 3] {
        let min = "The least value to show. By default the range fits the values.";
        [
            Param::new("quantity", Kind::Text, "What the values are, for their axis.")
                .default(label),
            Param::new("min", Kind::Real, min).optional(),
            Param::new("max", Kind::Real, "The greatest value to show.").optional(),
        ]
        .map(Param::live)
    }

    fn new(builder: &Builder<'_>) -> Result<Self> {
        Ok(Self { label: builder.get("quantity")?, limits: limits(builder, "min", "max")? })
    }

    /// A chart of these traces, with this as its y axis.
    fn chart(&self, traces: Vec<figure::Trace>, x: axis::Axis, height: usize) -> figure::Chart {
        let data = axis::extremes(traces.iter().flat_map(|trace| trace.marks.heights()));
        let (low, high) = self.limits.around(data, 0.05);
        let y = axis::Axis::new(&self.label, low, high).chosen_by(self.limits);
        figure::Chart::of(traces, x, y, height)
    }
}

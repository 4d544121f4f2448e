//! The `kernel` block: a function over the windows of a batch.

mod code;
mod launch;

use std::path::PathBuf;

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Dtype, FromValue, Kind, Param, Rate, Signal, Stage, Value};

use super::constants::{self, Form};
use super::diagnose::Context;
use super::entries;
use super::names::{Names, check_identifier};
use super::ports::{Convention, Port, Shape, parse_type};
use super::source::Source;
use crate::refusal::refuse;

const CONVENTION: Convention = Convention { input: "in", unstated: Shape::Axes(Vec::new()) };

/// What the code is given besides the names that the flowgraph chooses.
const RESERVED: &[&str] = &[
    "index",
    "items",
    "state",
    "next",
    "Args",
    "CHECKED",
    "DECIMATION",
    "HISTORY",
    "INTERPOLATION",
    "MULTIPLE",
    "THREADS",
];

/// Any kernel can be launched with this many threads in a block, whatever its registers.
const USUAL_THREADS: usize = 256;
const MOST_STATE_BYTES: usize = 1 << 30;

pub fn block_type() -> BlockType {
    let doc = "Runs a CUDA C++ function on each batch, with history, a change of rate and state. \
               It needs a GPU. See docs/inline-cuda.md.";
    let entry =
        "The function: void NAME(const Args& a, int64 i). By default it is named as `file`.";
    let inputs = "Each input, as NAME, TYPE or NAME: TYPE, such as \"in: float32[64]\".";
    let outputs = "Each output, likewise. By default it is like the first input.";
    let multiple = "A batch takes a multiple of this times `decimation` items.";
    let history = "Earlier items that the code may read, at negative indices.";
    let state = "The types of what is kept between batches, as in { sum = \"float64[8]\" }.";
    let defines = "Numbers that the code has as macros, for sizes and loops.";
    let grid = "What `i` counts: the first output's elements, the channels of one item, or the \
                output items, with a block of threads for each.";
    let threads = "Threads in a block. By default it suits the compiled function.";
    let shared = "Dynamic shared memory for each block of threads.";
    let count = |name, doc| Param::new(name, Kind::Int(1, 1 << 24), doc).default(1);
    let table = |name, kind, doc| Param::new(name, kind, doc).default(Value::Map(Vec::new()));
    let grids = Kind::Choice(&["elements", "channels", "items"]);
    BlockType::new("kernel", doc, build)
        .interface_from(|inquiry| CONVENTION.interface(inquiry))
        .param(Param::new("entry", Kind::Text, entry).optional())
        .param(Param::new("inputs", Kind::Texts, inputs).default("in"))
        .param(Param::new("outputs", Kind::Texts, outputs).default("out"))
        .param(count("interpolation", "Items out for each `decimation` in."))
        .param(count("decimation", "Items in for each `interpolation` out."))
        .param(count("multiple", multiple))
        .param(Param::new("history", Kind::Int(0, 1 << 30), history).default(0))
        .param(table("state", Kind::Table(&Kind::Text), state))
        .param(table("defines", Kind::Table(&Kind::Real), defines))
        .param(Param::new("grid", grids, grid).default("elements"))
        .param(Param::new("threads", Kind::Int(1, 1024), threads).optional())
        .param(Param::new("shared_bytes", Kind::Int(0, 1 << 20), shared).default(0))
}

/// What the function's index counts.
#[derive(Clone, Copy, PartialEq)]
enum Grid {
    Elements,
    Channels,
    Items,
}

/// A port, or a part of the state.
struct Array {
    name: String,
    dtype: Dtype,
    /// Elements in an item of a port, or in all of an array of state. A lone value has none.
    len: Option<usize>,
}

impl Array {
    fn elements(&self) -> usize {
        self.len.unwrap_or(1)
    }

    fn bytes(&self) -> usize {
        self.elements() * self.dtype.size()
    }
}

/// All that the code is compiled for and launched with.
struct Spec {
    entry: String,
    source: Source,
    inputs: Vec<Array>,
    outputs: Vec<Array>,
    state: Vec<Array>,
    constants: Vec<Form>,
    defines: Vec<(String, Value)>,
    interpolation: usize,
    decimation: usize,
    multiple: usize,
    history: usize,
    grid: Grid,
    threads: Option<usize>,
    shared_bytes: usize,
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let ports = CONVENTION.ports(builder)?;
    let outputs = ports.signals(builder)?;
    let constants = constants::read(builder)?;
    let grid = match &*builder.get::<String>("grid")? {
        "channels" => Grid::Channels,
        "items" => Grid::Items,
        _ => Grid::Elements,
    };
    let threads = builder.get::<Option<usize>>("threads")?;
    let inputs = (0..builder.input_count()).map(|port| builder.input(port));
    let spec = Spec {
        inputs: arrays(&ports.inputs, inputs),
        outputs: arrays(&ports.outputs, &outputs),
        source: Source::read(builder)?,
        entry: entry(builder)?,
        state: state(builder)?,
        constants: constants.iter().map(|constant| constant.form.clone()).collect(),
        defines: entries(builder, "defines")?,
        interpolation: builder.get("interpolation")?,
        decimation: builder.get("decimation")?,
        multiple: builder.get("multiple")?,
        history: builder.get("history")?,
        grid,
        threads: threads.or((grid == Grid::Items).then_some(USUAL_THREADS)),
        shared_bytes: builder.get("shared_bytes")?,
    };
    spec.check_names()?;
    let (rate, history) = (spec.rate()?, spec.history);

    builder.needs_gpu()?;
    let (name, code, names) = (spec.kernel_name(), spec.code(false), spec.describe());
    let (entry, constants) = (spec.entry.clone(), builder.live(constants));
    let stage = Stage::device(outputs, |setup| launch::start(spec, constants, setup));
    // First, since it refuses items that are too large to describe to the compiler.
    builder.push(stage.rate(rate).history(history))?;
    let context = Context { param: "entry", entry: &entry, names: &names };
    builder.check_compiles(&name, &code).map_err(|error| context.explain(error))
}

fn arrays<'a>(ports: &[Port], signals: impl IntoIterator<Item = &'a Signal>) -> Vec<Array> {
    let array = |(port, signal): (&Port, &Signal)| Array {
        name: port.name.clone(),
        dtype: signal.dtype,
        len: Some(product(&signal.shape)),
    };
    ports.iter().zip(signals).map(array).collect()
}

/// Capped where it is too large for an item or for state, so that sizes in bytes cannot overflow.
fn product(axes: &[usize]) -> usize {
    axes.iter().fold(1, |product, axis| product.saturating_mul(*axis).min(2 << 30))
}

fn entry(builder: &Builder<'_>) -> Result<String> {
    let file = builder.get::<Option<PathBuf>>("file")?;
    if file.is_none() && builder.get::<Option<String>>("code")?.is_none() {
        return Err(refuse("file", "it has no code", "give it some, as in file = \"detect.cu\""));
    }
    if let Some(entry) = builder.get::<Option<String>>("entry")? {
        return check_identifier(&entry, "entry").map(|()| entry);
    }
    let stem = file.and_then(|file| Some(file.file_stem()?.to_str()?.to_owned()));
    stem.filter(|stem| check_identifier(stem, "entry").is_ok()).ok_or_else(|| {
        refuse("entry", "it does not say which function to run", "add entry = \"NAME\"")
    })
}

fn state(builder: &Builder<'_>) -> Result<Vec<Array>> {
    let part = |(name, written): (String, Value)| {
        let (param, written) = (format!("state.{name}"), String::from_value(&written));
        let (dtype, shape) = parse_type(&written.unwrap_or_default(), &param)?;
        let len = match shape {
            Shape::Unstated => None,
            Shape::Axes(axes) => Some(product(&axes)),
            Shape::Any if builder.input_count() > 0 => Some(builder.input(0).item_len()),
            Shape::Any => {
                let message = format!("with no inputs, the shape of `{name}` is not known");
                return Err(refuse(&param, message, "give its length in place of `*`"));
            }
        };
        Ok(Array { name, dtype, len })
    };
    let parts = entries(builder, "state")?.into_iter().map(part).collect::<Result<Vec<_>>>()?;
    if parts.iter().map(Array::bytes).sum::<usize>() > MOST_STATE_BYTES {
        let help = "it is copied for each batch; keep earlier input with `history` instead";
        return Err(refuse("state", "its state is larger than 1 GiB", help));
    }
    Ok(parts)
}

impl Spec {
    fn check_names(&self) -> Result<()> {
        // The code would then size its arrays and loops by another number than it is launched with.
        if let Some(name) = RESERVED.iter().find(|name| self.source.defines(name)) {
            let message = format!("its code defines `{name}`, which comes from the flowgraph");
            return Err(refuse("file", message, "remove the #define, and set it on the block"));
        }
        let mut names = Names::new(RESERVED);
        for (param, arrays) in
            [("inputs", &self.inputs), ("outputs", &self.outputs), ("state", &self.state)]
        {
            arrays.iter().try_for_each(|array| names.claim(&array.name, param))?;
        }
        self.constants.iter().try_for_each(|form| names.claim(&form.name, "params"))?;
        self.defines.iter().try_for_each(|(name, _)| names.claim(name, "defines"))
    }

    fn rate(&self) -> Result<Rate> {
        let Self { interpolation, decimation, multiple, history, .. } = *self;
        let asked = [
            ("interpolation", interpolation > 1),
            ("decimation", decimation > 1),
            ("multiple", multiple > 1),
            ("history", history > 0),
        ];
        match asked.iter().find(|(_, is_set)| *is_set && self.inputs.is_empty()) {
            None => Ok(Rate::fixed(interpolation * multiple, decimation * multiple)),
            Some((param, _)) => {
                let message = format!("a block with no inputs has no `{param}`");
                Err(refuse(
                    param,
                    message,
                    "remove it; an output with a shape comes in whole items",
                ))
            }
        }
    }

    /// The arrays whose indices `--check` watches, in the order of their numbers in the code.
    fn windows(&self) -> impl Iterator<Item = &Array> {
        self.inputs.iter().chain(&self.outputs).chain(&self.state)
    }
}

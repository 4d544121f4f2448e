//! Sources and sinks that a recording replaces, or whose radio or file is not there.

use std::path::Path;

use anyhow::Result;
use cuflow_core::{
    BlockType, Builder, Dtype, Interface, Kind, Param, Problem, Signal, Stage, Value, each_batch,
};

use super::document::{Block, State};
use super::ports::Ports;
use super::scope::{Outcome, Params};
use super::table::{self, Row};
use super::translate::{Level, Link, MOST_PORTS, Translator, links};
use crate::expr::Object;

const STAND_IN: &str = "stand_in";
const MATCH: &str = "match_source";

/// How many stream inputs and outputs of a block are connected to enabled blocks.
fn connected(level: &Level<'_>, block: &Block) -> (usize, usize) {
    let document = level.variables.document;
    let is_enabled = |name: &str| document.block(name).is_some_and(|b| b.state != State::Disabled);
    let count = |ends: &mut dyn Iterator<Item = (&(String, String), &String)>| {
        let own = ends.filter(|((name, _), other)| *name == block.name && is_enabled(other));
        own.filter_map(|((_, port), _)| port.parse::<usize>().ok())
            .filter(|port| *port < MOST_PORTS)
            .max()
            .map_or(0, |last| last + 1)
    };
    let connections = || document.connections.iter();
    (
        count(&mut connections().map(|c| (&c.to, &c.from.0))),
        count(&mut connections().map(|c| (&c.from, &c.to.0))),
    )
}

/// What keeps a device's row from serving this block, if anything does.
fn obstacles(level: &Level<'_>, params: &Params<'_, '_>) -> Option<String> {
    let (document, block) = (level.variables.document, params.block);
    let noted = level.variables.obstacles(|| {
        params.check_options();
        _ = params.check_refusals().and_then(|()| links(params)).and_then(|_| params.unapplied());
    });
    let own = format!("`{}`: ", block.name);
    let mut obstacles = Vec::from_iter(noted.iter().map(|cause| cause.replacen(&own, "", 1)));
    // A display's message ports are dropped, so their connections carry nothing.
    let is_heard = |(name, port): &(String, String)| {
        document.block(name).filter(|other| other.state == State::Enabled).is_some_and(|other| {
            let ours =
                table::row(&other.id).and_then(|row| row.ports.get(port).or(row.ports.get("*")));
            ours.is_none_or(|ours| !ours.is_empty())
        })
    };
    let ends = document.connections.iter().flat_map(|c| [(&c.from, &c.to), (&c.to, &c.from)]);
    for ((name, port), other) in ends {
        if *name == block.name && port.parse::<u16>().is_err() && is_heard(other) {
            obstacles.push(format!("its port `{port}` is not supported"));
        }
    }
    (!obstacles.is_empty()).then(|| obstacles.join(", and "))
}

fn link<const N: usize>(type_name: &str, params: [(&str, Value); N]) -> Link {
    let given = params.into_iter().filter(|(_, value)| *value != Value::None);
    (type_name.into(), given.map(|(name, value)| (name.into(), value)).collect())
}

/// What the row says that its block's streams are.
fn carried(params: &Params<'_, '_>) -> Outcome<Value> {
    let entry = |(key, text): (&String, &String)| {
        Ok((key.clone(), params.variables.copy(&params.evaluate(text)?)?))
    };
    params.row.carries.iter().map(entry).collect::<Outcome<_>>().map(Value::Map)
}

/// The format of a file whose name says nothing, which GNU Radio would take to hold its own type.
fn raw_format(path: &Path, dtype: Option<Dtype>) -> Option<&'static str> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    ["", "bin", "dat"].iter().find(|plain| extension == **plain)?;
    Some(match dtype? {
        Dtype::Complex64 => "cf32",
        Dtype::Float32 => "f32",
        Dtype::Int32 => "i32",
        Dtype::Int16 => "i16",
        _ => "u8",
    })
}

impl<'a> Translator<'a> {
    /// `None` unless the block is to be replaced.
    pub fn add_replacement(
        &mut self,
        level: &Level<'a>,
        block: &'a Block,
        row: Option<&'static Row>,
    ) -> Option<Outcome<Ports>> {
        let name = level.full_name(block);
        let path = self.options.replacement(&name)?;
        let carries =
            row.map(|row| carried(&Params { variables: &level.variables, block, row, lane: 0 }));
        let carries = match carries.unwrap_or(Ok(Value::None)) {
            Ok(carries) => carries,
            Err(noted) => return Some(Err(noted)),
        };
        let get = |key: &str| carries.get::<Value>(key).unwrap_or(Value::None);
        let (dtype, file) = (carries.get::<Dtype>("dtype"), Value::from(&*path.to_string_lossy()));
        let links = match connected(level, block) {
            (0, outputs @ 1..) => {
                let is_float =
                    dtype.is_none_or(|dtype| matches!(dtype, Dtype::Float32 | Dtype::Complex64));
                let is_audio = dtype == Some(Dtype::Float32)
                    && path.extension().is_some_and(|e| e.eq_ignore_ascii_case("wav"));
                let source = link(
                    "file_source",
                    [
                        ("path", file),
                        ("format", raw_format(path, dtype).map_or(Value::None, Value::from)),
                        ("scale", is_float.into()),
                        ("iq", if is_audio { false.into() } else { Value::None }),
                    ],
                );
                let streams = Value::Int(outputs as i64);
                let split = (outputs > 1)
                    .then(|| link("vector_to_streams", [("streams", streams.clone())]));
                let matched = link(
                    MATCH,
                    [
                        ("dtype", get("dtype")),
                        ("vlen", get("vlen")),
                        ("rate", get("rate")),
                        ("streams", streams),
                    ],
                );
                [source, matched].into_iter().chain(split).collect()
            }
            (inputs @ 1.., 0) => {
                let join = (inputs > 1).then(|| link("streams_to_vector", []));
                let label =
                    link("reinterpret", [("rate", get("rate")), ("frequency", get("frequency"))]);
                join.into_iter().chain([label, link("file_sink", [("path", file)])]).collect()
            }
            _ => {
                let help = "only a source or a sink of samples can be replaced";
                return Some(Err(level.refuse(
                    block,
                    "it cannot be replaced by a recording",
                    help,
                )));
            }
        };
        Some(Ok(Ports::Chains(Vec::from_iter(self.add_chain(level, block, &name, links)), None)))
    }

    /// `None` unless what the block reads or writes is out of reach.
    pub fn add_absence(
        &mut self,
        level: &Level<'a>,
        params: &Params<'a, '_>,
    ) -> Option<Outcome<Ports>> {
        let Params { block, row, .. } = *params;
        let name = level.full_name(block);
        let file = |param: &Option<String>| match params.param(param.as_ref()?)? {
            Ok(Object::Str(path)) => Some(path),
            _ => None,
        };
        let has_folder = |path: &str| Path::new(".").join(path).parent().is_some_and(Path::is_dir);
        let cause = match (&row.outside, file(&row.reads), file(&row.writes)) {
            (Some(what), ..) if row.chain.is_empty() => format!("it needs {what}"),
            (Some(what), ..) => format!("it needs {what}, and {}", obstacles(level, params)?),
            (_, Some(path), _) | (.., Some(path)) if path.is_empty() => "it names no file".into(),
            (_, Some(path), _) if !Path::new(&*path).exists() => {
                format!("its file `{path}` is not there")
            }
            (.., Some(path)) if !has_folder(&path) => {
                format!("there is no folder for its file `{path}`")
            }
            _ => return None,
        };
        let cause = format!("{cause}; use --replace {name}=FILE");
        if !self.options.inspecting {
            let help = "--replace puts a recording in place of a source or a sink";
            return Some(Err(level.refuse(block, cause, help)));
        }
        let stand_in = |carries: Value| {
            let (inputs, outputs) = connected(level, block);
            let [inputs, outputs] = [inputs, outputs].map(|count| Value::Int(count as i64));
            let links = vec![link(
                STAND_IN,
                [
                    ("cause", cause.into()),
                    ("carries", carries),
                    ("inputs", inputs),
                    ("outputs", outputs),
                ],
            )];
            Ports::Chains(Vec::from_iter(self.add_chain(level, block, &name, links)), None)
        };
        Some(carried(params).map(stand_in))
    }
}

/// The types that only this module's links have.
pub fn private_type(name: &str) -> Option<BlockType> {
    let any = |name| Param::new(name, Kind::Any, "").optional();
    let (block_type, params) = match name {
        STAND_IN => (stand_in(), ["cause", "carries", "inputs", "outputs"]),
        MATCH => (BlockType::new(MATCH, "", match_source), ["dtype", "vlen", "rate", "streams"]),
        _ => return None,
    };
    Some(params.map(any).into_iter().fold(block_type, BlockType::param))
}

/// Lets the rest of the graph be checked. A plan that has one cannot start.
fn stand_in() -> BlockType {
    let build = |builder: &mut Builder<'_>| {
        let (cause, carries): (String, Value) = (builder.get("cause")?, builder.get("carries")?);
        builder.add_caveat(format!("`{}` cannot run here: {cause}", builder.name()));
        let mut signal = Signal::new(carries.get("dtype").unwrap_or(Dtype::Complex64));
        signal.shape = Vec::from_iter(carries.get("vlen").filter(|vlen| *vlen > 1));
        signal.rate = carries.get("rate").filter(|rate: &f64| rate.is_finite() && *rate > 0.0);
        let outputs = vec![signal; builder.get("outputs")?];
        builder.push(Stage::host(outputs, |_| Ok(each_batch(|_| Ok(())))))
    };
    BlockType::new(STAND_IN, "", build).interface_from(|inquiry| {
        let ports = |key| {
            Ok::<_, anyhow::Error>((0..inquiry.get::<usize>(key)?).map(|n| n.to_string()).collect())
        };
        Ok(Interface::new(ports("inputs")?, ports("outputs")?))
    })
}

/// Holds a recording to the type and the rate of the source that it replaces.
fn match_source(builder: &mut Builder<'_>) -> Result<()> {
    let recorded = builder.input(0).clone();
    let dtype = builder.get::<Option<Dtype>>("dtype")?.unwrap_or(recorded.dtype);
    let is_integer = |dtype| !matches!(dtype, Dtype::Float32 | Dtype::Complex64);
    let part =
        |dtype: Dtype| dtype.size() / if dtype.name().starts_with("complex") { 2 } else { 1 };
    // GNU Radio has no complex integers, and takes their parts as a stream.
    if dtype != recorded.dtype
        && !(is_integer(dtype) && is_integer(recorded.dtype) && part(dtype) == part(recorded.dtype))
    {
        let message = format!(
            "the recording is {}, and the block that it replaces gives {dtype}",
            recorded.dtype
        );
        return Err(Problem::new(message).help("replace it with a recording of that type").into());
    }
    let len =
        builder.get::<Option<usize>>("vlen")?.unwrap_or(1) * builder.get::<usize>("streams")?;
    if recorded.item_len() > 1 && recorded.item_len() != len {
        let message =
            format!("the recording has {} channels, in place of {len}", recorded.item_len());
        return Err(Problem::new(message)
            .help("replace it with a recording that has as many")
            .into());
    }
    builder.reshape(dtype, Vec::from_iter((len > 1).then_some(len)))?;
    match (builder.get::<Option<f64>>("rate")?, recorded.rate) {
        (Some(wanted), Some(rate)) if (rate / wanted - 1.0).abs() > 1e-6 => tracing::warn!(
            "the recording has {rate} samples a second, and the flowgraph expects {wanted}; set its rate with --set"
        ),
        (rate, None) => builder.annotate(|signal| signal.rate = rate),
        _ => {}
    }
    Ok(())
}

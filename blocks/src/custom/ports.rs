//! Ports as a flowgraph writes them: `NAME`, `TYPE` or `NAME: TYPE`, where a type may have a shape.

use anyhow::Result;
use cuflow_core::{Builder, Dtype, Inquiry, Interface, Problem, Signal, suggest};

use super::names::Names;
use crate::refusal::refuse;

/// What types are called elsewhere. These are never meant as the name of a port.
const FOREIGN_TYPES: [(&str, Dtype); 11] = [
    ("f32", Dtype::Float32),
    ("cf32", Dtype::Complex64),
    ("complex32", Dtype::Complex64),
    ("gr_complex", Dtype::Complex64),
    ("float", Dtype::Float32),
    ("double", Dtype::Float64),
    ("complex", Dtype::Complex64),
    ("float2", Dtype::Complex64),
    ("int", Dtype::Int32),
    ("short", Dtype::Int16),
    ("byte", Dtype::Uint8),
];

#[derive(Clone, PartialEq)]
pub enum Shape {
    /// No brackets.
    Unstated,
    /// `[*]`: any for an input, and the first input's for an output.
    Any,
    Axes(Vec<usize>),
}

#[derive(Clone)]
pub struct Port {
    pub name: String,
    pub dtype: Option<Dtype>,
    pub shape: Shape,
}

/// What differs between the ports of the two block types.
pub struct Convention {
    /// The name of an input that is given none.
    pub input: &'static str,
    /// What a type with no brackets stands for.
    pub unstated: Shape,
}

pub struct Ports {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

impl Convention {
    pub fn interface(&self, inquiry: &Inquiry<'_>) -> Result<Interface> {
        let ports = self.parse(inquiry.get("inputs")?, inquiry.get("outputs")?)?;
        let names = |ports: Vec<Port>| ports.into_iter().map(|port| port.name).collect();
        Ok(Interface::new(names(ports.inputs), names(ports.outputs)))
    }

    pub fn ports(&self, builder: &Builder<'_>) -> Result<Ports> {
        self.parse(builder.get("inputs")?, builder.get("outputs")?)
    }

    fn parse(&self, inputs: Vec<String>, outputs: Vec<String>) -> Result<Ports> {
        if outputs.is_empty() {
            return Err(refuse("outputs", "it has no outputs", "give it at least one"));
        }
        let side = |texts: &[String], param, unnamed| {
            let mut names = Names::new(&[]);
            let port = |text: &String| {
                let port = self.port(text, param, unnamed)?;
                names.claim(&port.name, param).map(|()| port)
            };
            texts.iter().map(port).collect::<Result<Vec<_>>>()
        };
        Ok(Ports {
            inputs: side(&inputs, "inputs", self.input)?,
            outputs: side(&outputs, "outputs", "out")?,
        })
    }

    fn port(&self, text: &str, param: &str, unnamed: &str) -> Result<Port> {
        let text = text.trim();
        if text.split('[').next().is_some_and(|start| start.contains(',')) {
            let help = format!("write a list, as in {param} = [\"a\", \"b: float32\"]");
            return Err(refuse(param, format!("`{text}` is more than one port"), help));
        }
        let (name, written) = match text.split_once(':') {
            Some((name, written)) => (name.trim(), written),
            None if is_meant_as_type(text) => (unnamed, text),
            None => return Ok(Port { name: text.into(), dtype: None, shape: Shape::Any }),
        };
        let (dtype, shape) = parse_type(written, param)?;
        let shape = if shape == Shape::Unstated { self.unstated.clone() } else { shape };
        Ok(Port { name: name.into(), dtype: Some(dtype), shape })
    }
}

/// True also of near misses such as `complex32`, which would otherwise pass for a name.
fn is_meant_as_type(text: &str) -> bool {
    let text = text.to_lowercase();
    let stem = text.trim_end_matches(|c: char| c.is_ascii_digit());
    text.contains('[')
        || FOREIGN_TYPES.iter().any(|(name, _)| *name == text)
        || Dtype::NAMES.iter().any(|name| name.trim_end_matches(char::is_numeric) == stem)
}

pub fn parse_dtype(text: &str, param: &str) -> Result<Dtype> {
    let text = text.trim();
    Dtype::from_name(text).ok_or_else(|| {
        let help = match FOREIGN_TYPES.iter().find(|(name, _)| text.eq_ignore_ascii_case(name)) {
            Some((_, dtype)) => format!("did you mean `{dtype}`?"),
            None => suggest(text, Dtype::NAMES.iter().copied()),
        };
        refuse(param, format!("`{text}` is not a type"), help)
    })
}

/// `TYPE`, `TYPE[*]` or `TYPE[4, 64]`.
pub fn parse_type(text: &str, param: &str) -> Result<(Dtype, Shape)> {
    let Some((name, rest)) = text.trim().split_once('[') else {
        return Ok((parse_dtype(text, param)?, Shape::Unstated));
    };
    // An expression such as `${rate / 1k}` gives `48.0`.
    let axis = |text: &str| {
        let length = text.trim().parse::<f64>().ok();
        length.filter(|n| n.fract() == 0.0 && (1.0..=1e9).contains(n)).map(|n| n as usize)
    };
    let shape = match rest.strip_suffix(']').map(str::trim) {
        Some("*") => Some(Shape::Any),
        Some("") => Some(Shape::Axes(Vec::new())),
        Some(axes) => axes.split(',').map(axis).collect::<Option<_>>().map(Shape::Axes),
        None => None,
    };
    let help = "write lengths from 1 up, as in float32[4, 64], and a variable as ${size}";
    let shape = shape.ok_or_else(|| refuse(param, format!("`[{rest}` is not a shape"), help))?;
    Ok((parse_dtype(name, param)?, shape))
}

impl Ports {
    /// Checks what is connected against the inputs, and gives the signals of the outputs.
    pub fn signals(&self, builder: &Builder<'_>) -> Result<Vec<Signal>> {
        for (number, port) in self.inputs.iter().enumerate() {
            port.check_input(builder, number)?;
        }
        let rate = builder.get::<Option<f64>>("rate")?;
        let first = (!self.inputs.is_empty()).then(|| builder.input(0));
        if first.is_some() && rate.is_some() {
            return Err(refuse("rate", "its rate comes from its inputs", "remove `rate`"));
        }
        let output = |port: &Port| {
            let dtype = port.dtype.or(first.map(|first| first.dtype)).ok_or_else(|| {
                let message = format!("with no inputs, the type of `{}` is not known", port.name);
                refuse("outputs", message, "give it, as in outputs = \"complex64\"")
            })?;
            let mut signal = first.map_or(Signal::new(dtype), |first| first.with_dtype(dtype));
            signal.rate = signal.rate.or(rate);
            if let Shape::Axes(axes) = &port.shape {
                signal.shape.clone_from(axes);
            }
            Ok(signal)
        };
        self.outputs.iter().map(output).collect()
    }
}

impl Port {
    fn check_input(&self, builder: &Builder<'_>, number: usize) -> Result<()> {
        if let Some(dtype) = self.dtype {
            builder.expect(number, &[dtype])?;
        }
        let (name, given) = (&self.name, builder.input(number));
        match &self.shape {
            Shape::Axes(axes) if *axes != given.shape => {
                let mut wanted = given.clone();
                wanted.shape.clone_from(axes);
                let help = format!(
                    "match it with stream_to_vector or vector_to_stream, or take any shape with \
                     \"{name}: {}[*]\"",
                    given.dtype
                );
                let message = format!("`{name}` takes {wanted}, but is given {given}");
                Err(Problem::new(message).help(help).input(number).into())
            }
            _ => Ok(()),
        }
    }
}

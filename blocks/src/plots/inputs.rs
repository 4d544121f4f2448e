//! What a plot knows of its inputs.

use anyhow::Result;
use cuflow_core::{Builder, Dtype, Problem, Signal, Work};

use crate::convert::push_to_float;

/// One input, or the real or imaginary part of one.
#[derive(Clone)]
pub struct Channel {
    pub port: usize,
    part: usize,
    parts: usize,
    pub label: String,
}

impl Channel {
    /// Its values in a batch, from this element on.
    pub fn values<'a>(
        &self,
        work: &'a Work<'_>,
        first: usize,
    ) -> impl ExactSizeIterator<Item = f32> + use<'a> {
        self.among(&work.input::<f32>(self.port)[first * self.parts..])
    }

    /// Its values among some whole elements of its input.
    pub fn among<'a>(&self, floats: &'a [f32]) -> impl ExactSizeIterator<Item = f32> + use<'a> {
        floats.iter().copied().skip(self.part).step_by(self.parts)
    }
}

#[derive(Clone)]
pub struct Inputs {
    /// The first, with the rate that any of them gives, and the length of the shortest.
    pub signal: Signal,
    /// Each is float32 or complex64.
    pub dtypes: Vec<Dtype>,
    /// The rate to label axes by.
    pub rate: Option<f64>,
}

impl Inputs {
    /// Checks that the inputs are plain streams, and turns integers into floats.
    pub fn plain(builder: &mut Builder<'_>) -> Result<Self> {
        for port in 0..builder.input_count() {
            let signal = builder.input(port);
            if signal.item_len() > 1 {
                let message = format!("it takes a stream of samples, but is given {signal}");
                let help = "connect it before the samples are grouped, or put vector_to_stream \
                            before it";
                return Err(Problem::new(message).help(help).input(port).into());
            }
        }
        Self::of_shape(builder, &[])
    }

    /// As [`plain`](Self::plain), but regroups each input into items of this shape.
    pub fn of_shape(builder: &mut Builder<'_>, shape: &[usize]) -> Result<Self> {
        let ports = 0..builder.input_count();
        for port in ports.clone() {
            if !STANDARD.contains(&builder.input(port).dtype) {
                builder.expect(port, &[Dtype::Float32, Dtype::Complex64])?;
            }
        }
        builder.branch(ports.clone(), |builder, _| {
            if !matches!(builder.input(0).dtype, Dtype::Float32 | Dtype::Complex64) {
                push_to_float(builder, Some("float"), 0.0, 1.0)?;
            }
            if builder.input(0).shape != shape {
                builder.reshape(builder.input(0).dtype, shape.into())?;
            }
            Ok(())
        })?;
        let signals = || ports.clone().map(|port| builder.input(port));
        let mut signal = builder.input(0).clone();
        signal.rate = signals().find_map(|signal| signal.rate);
        signal.length = signals().filter_map(|signal| signal.length).min();
        let dtypes = signals().map(|signal| signal.dtype).collect();
        Ok(Self { rate: signal.rate, signal, dtypes })
    }

    /// Takes the block's `rate` parameter over what the stream says.
    pub fn with_stated_rate(mut self, builder: &Builder<'_>) -> Result<Self> {
        self.rate = builder.get::<Option<f64>>("rate")?.or(self.rate);
        self.signal.rate = self.signal.rate.or(self.rate);
        Ok(self)
    }

    /// The floats in so many elements of each input.
    pub fn floats(&self, elements: usize) -> Vec<usize> {
        self.dtypes.iter().map(|dtype| elements * dtype.size() / 4).collect()
    }

    /// A label for each input, from those given.
    pub fn labels(&self, given: &[String]) -> Vec<String> {
        let label = |port: usize| match given.get(port).filter(|label| !label.is_empty()) {
            Some(label) => label.clone(),
            None if self.dtypes.len() > 1 => format!("Input {port}"),
            None => String::new(),
        };
        (0..self.dtypes.len()).map(label).collect()
    }

    /// Each real input, and both parts of each complex one, with labels from those given.
    pub fn channels(&self, given: &[String]) -> Vec<Channel> {
        let mut channels = Vec::new();
        for (port, name) in self.labels(&[]).into_iter().enumerate() {
            let parts = self.dtypes[port].size() / 4;
            for part in 0..parts {
                let label = match given.get(channels.len()).filter(|label| !label.is_empty()) {
                    Some(label) => label.clone(),
                    None if parts == 1 => name.clone(),
                    None if name.is_empty() => ["Real", "Imaginary"][part].into(),
                    None => format!("{name}, {}", ["real", "imaginary"][part]),
                };
                channels.push(Channel { port, part, parts, label });
            }
        }
        channels
    }
}

const STANDARD: &[Dtype] = &[
    Dtype::Uint8,
    Dtype::Int8,
    Dtype::Int16,
    Dtype::Int32,
    Dtype::ComplexUint8,
    Dtype::ComplexInt8,
    Dtype::ComplexInt16,
];

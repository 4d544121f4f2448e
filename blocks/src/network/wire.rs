//! The format of samples on the wire, and the stages between that and a stream.

use anyhow::Result;
use cuflow_core::{Builder, Kind, Param, Problem, Signal};

use crate::files::codec::Codec;
use crate::files::sample::{SampleFormat, Scalar};
use crate::live_source::Pacing;
use crate::refusal::refuse;

/// What a protocol says of its samples, where `format` does not.
#[derive(Clone, Copy, PartialEq)]
pub enum Convention {
    /// As they are in memory.
    Native,
    /// Big-endian, and 16-bit integers in place of floats.
    Vita49,
}

#[derive(Clone, Copy)]
pub struct Wire {
    pub format: SampleFormat,
    codec: Codec,
    /// Whether integers stand for floats at full scale 1.
    is_scaled: bool,
}

impl Wire {
    pub fn source_params() -> impl Iterator<Item = Param> {
        let format = "Such as cu8, ci8, ci16, ci16_be, cf32, i16 or f32. By default it is cf32, or \
                      for VITA 49, ci16.";
        let scale = "Whether integers become floats at full scale 1, or stay as they came.";
        let params = [
            Param::new("format", Kind::Text, format).default("auto"),
            Param::new("scale", Kind::Bool, scale).default(true),
            Param::new("shape", Kind::Shape, "The shape of an item.").optional(),
            Param::new("rate", Kind::Positive, "The sample rate.").unit("items/s").optional(),
            Param::new("frequency", Kind::Real, "The centre frequency.").unit("Hz").optional(),
        ];
        params.into_iter().chain(Pacing::params())
    }

    pub fn sink_param() -> Param {
        let doc = "Such as cu8, ci8, ci16, ci16_be, cf32, i16 or f32. Floats at full scale 1 are \
                   rounded and clipped to fit. By default it is the stream's own type, except that \
                   floats go into VITA 49 as 16-bit integers.";
        Param::new("format", Kind::Text, doc).default("auto")
    }

    fn new(builder: &Builder<'_>, convention: Convention, own: SampleFormat) -> Result<Self> {
        let name = builder.get::<String>("format")?.to_ascii_lowercase();
        let mut format = match &*name {
            "auto" if convention == Convention::Vita49 && own.scalar.is_float() => {
                SampleFormat::new(Scalar::I16, own.complex)
            }
            "auto" => own,
            _ => SampleFormat::from_name(&name).ok_or_else(|| {
                let help = "use one such as cu8, ci8, ci16, ci16_be, cf32, i16 or f32";
                refuse("format", format!("`{name}` is not a sample format"), help)
            })?,
        };
        if convention == Convention::Vita49 {
            format.big_endian = !name.ends_with("_le") && format.scalar.size() > 1;
        }
        Ok(Self { format, codec: Codec::new(format), is_scaled: own.scalar.is_float() })
    }

    /// Also gives the signal of the source's host stage.
    pub fn of_source(builder: &Builder<'_>, convention: Convention) -> Result<(Self, Signal)> {
        let wire = Self::new(builder, convention, SampleFormat::new(Scalar::F32, true))?;
        let (format, is_scaled) = (wire.format, builder.get::<bool>("scale")?);
        if !is_scaled && !format.scalar.is_float() && format.dtype().is_none() {
            let message = format!("no stream type holds {format} samples as they come");
            return Err(refuse("scale", message, "remove `scale`"));
        }
        let mut signal = Signal::new(format.stream_dtype());
        signal.shape = builder.get::<Option<Vec<usize>>>("shape")?.unwrap_or_default();
        (signal.rate, signal.frequency) = (builder.get("rate")?, builder.get("frequency")?);
        Ok((Self { is_scaled, ..wire }, signal))
    }

    /// Follows a source's host stage, so that integers cross the bus as integers.
    pub fn push_scaling(self, builder: &mut Builder<'_>) -> Result<()> {
        if !self.is_scaled || !self.format.is_stream_integer() {
            return Ok(());
        }
        self.format.push_scaling(builder)
    }

    /// Also pushes the rounding that goes before the sink's host stage.
    pub fn of_sink(builder: &mut Builder<'_>, convention: Convention) -> Result<Self> {
        let dtype = builder.input(0).dtype;
        let own = SampleFormat::of(dtype).ok_or_else(|| {
            let problem = Problem::new(format!("it cannot send {dtype}")).input(0);
            problem.help("convert it to float32 or complex64, or reinterpret it as uint8")
        })?;
        let wire = Self::new(builder, convention, own)?;
        let SampleFormat { scalar, complex, .. } = wire.format;
        if complex != own.complex || (!own.scalar.is_float() && scalar != own.scalar) {
            let message = format!("{dtype} cannot be sent as {}", wire.format);
            return Err(refuse("format", message, "remove `format`, or convert before the sink"));
        }
        if wire.is_scaled && wire.format.is_stream_integer() {
            wire.format.push_quantiser(builder)?;
        }
        Ok(wire)
    }

    /// Bytes in one sample of the host stage's stream.
    pub fn stream_size(self) -> usize {
        self.format.stream_dtype().size()
    }

    /// The byte that fills a sample of nothing. Unsigned samples are centred.
    pub fn silence(self) -> u8 {
        let is_centred = self.is_scaled || self.format.complex;
        if self.format.scalar == Scalar::U8 && is_centred { 128 } else { 0 }
    }

    /// Whether samples may land in the stream, for [`reorder`](Self::reorder) to finish.
    pub fn can_land(self) -> bool {
        !matches!(self.codec, Codec::Float(_))
    }

    /// Changes the byte order between the wire's and the host's, where they differ.
    pub fn reorder(self, samples: &mut [u8]) {
        self.codec.reorder(samples);
    }

    pub fn decode(self, received: &[u8], stream: &mut [u8]) {
        self.codec.decode(received, stream);
    }

    /// The bytes to send for `stream`: itself, or else what this puts in `scratch`.
    pub fn encode<'a>(self, stream: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
        if matches!(self.codec, Codec::Verbatim) {
            return stream;
        }
        scratch.resize(self.codec.stored_len(stream.len()), 0);
        self.codec.encode(stream, scratch);
        scratch
    }
}

//! How one sample is stored, and the names that people give to each way.

use std::fmt;

use anyhow::Result;
use cuflow_core::{Builder, Dtype};

use crate::convert::{push_quantise, push_to_float};

/// One stored number: a real sample, or half of a complex one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    /// Centred on 127.5, as an RTL-SDR gives it.
    U8,
    /// Centred on 128, as WAV has it.
    WavU8,
    I8,
    U16,
    I16,
    I24,
    U32,
    I32,
    F32,
    F64,
}

impl Scalar {
    pub fn size(self) -> usize {
        match self {
            Self::U8 | Self::WavU8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::I24 => 3,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The stored value that stands for 0.
    pub fn zero(self) -> f64 {
        match self {
            Self::U8 | Self::WavU8 | Self::U16 | Self::U32 => self.full_scale(),
            _ => 0.0,
        }
    }

    /// How far above [`Self::zero`] the value that stands for 1 lies.
    pub fn full_scale(self) -> f64 {
        match self {
            Self::F32 | Self::F64 => 1.0,
            Self::U8 => 127.5,
            integer => f64::from(1u32 << (8 * integer.size() - 1)),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::U8 | Self::WavU8 => "u8",
            Self::I8 => "i8",
            Self::U16 => "u16",
            Self::I16 => "i16",
            Self::I24 => "i24",
            Self::U32 => "u32",
            Self::I32 => "i32",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "u8" => Self::U8,
            "i8" | "s8" => Self::I8,
            "u16" => Self::U16,
            "i16" | "s16" => Self::I16,
            "i24" | "s24" => Self::I24,
            "u32" => Self::U32,
            "i32" | "s32" => Self::I32,
            "f32" => Self::F32,
            "f64" => Self::F64,
            _ => return None,
        })
    }
}

/// How one sample of one channel is stored. Complex samples are I, then Q.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SampleFormat {
    pub scalar: Scalar,
    pub complex: bool,
    pub big_endian: bool,
}

/// The formats that a stream can carry as they are.
const STREAM_TYPES: [(Dtype, Scalar, bool); 9] = [
    (Dtype::Uint8, Scalar::U8, false),
    (Dtype::Int8, Scalar::I8, false),
    (Dtype::Int16, Scalar::I16, false),
    (Dtype::Int32, Scalar::I32, false),
    (Dtype::Float32, Scalar::F32, false),
    (Dtype::ComplexUint8, Scalar::U8, true),
    (Dtype::ComplexInt8, Scalar::I8, true),
    (Dtype::ComplexInt16, Scalar::I16, true),
    (Dtype::Complex64, Scalar::F32, true),
];

impl SampleFormat {
    /// The little-endian format.
    pub fn new(scalar: Scalar, complex: bool) -> Self {
        Self { scalar, complex, big_endian: false }
    }

    /// The layout of a stream's elements.
    pub fn of(dtype: Dtype) -> Option<Self> {
        let &(_, scalar, complex) = STREAM_TYPES.iter().find(|known| known.0 == dtype)?;
        Some(Self::new(scalar, complex))
    }

    /// Reads a lower-case name: ours, SigMF's, or that of another program's file extension.
    pub fn from_name(name: &str) -> Option<Self> {
        let (name, big_endian) = match name.strip_suffix("_be") {
            Some(name) => (name, true),
            None => (name.strip_suffix("_le").unwrap_or(name), false),
        };
        let name = match name {
            "cfile" | "fc32" | "complex" | "complex64" => "cf32",
            "fc64" => "cf64",
            "sc16" | "c16" => "ci16",
            "sc8" | "c8" | "complex16s" => "ci8",
            "complex16u" => "cu8",
            "float32" => "f32",
            other => other,
        };
        let scalar = Scalar::from_name(name.strip_prefix(['c', 'r']).unwrap_or(name))?;
        Some(Self {
            scalar,
            complex: name.starts_with('c'),
            big_endian: big_endian && scalar.size() > 1,
        })
    }

    /// Numbers in one sample.
    pub fn scalars(self) -> usize {
        1 + usize::from(self.complex)
    }

    /// Bytes in one sample.
    pub fn size(self) -> usize {
        self.scalars() * self.scalar.size()
    }

    /// The stream type that holds these very numbers, byte order apart.
    pub fn dtype(self) -> Option<Dtype> {
        let scalar = match self.scalar {
            Scalar::WavU8 => Scalar::U8,
            other => other,
        };
        let same = |known: &&(Dtype, Scalar, bool)| (known.1, known.2) == (scalar, self.complex);
        STREAM_TYPES.iter().find(same).map(|known| known.0)
    }

    /// Whether these samples travel as integers, and so are scaled on the device.
    pub fn is_stream_integer(self) -> bool {
        self.dtype().is_some() && !self.scalar.is_float()
    }

    /// Turns the current signal, which is of these integers, into floats at full scale 1.
    pub fn push_scaling(self, builder: &mut Builder<'_>) -> Result<()> {
        push_to_float(builder, Some("scale"), self.scalar.zero() as f32, self.scalar.full_scale())
    }

    /// The inverse of [`push_scaling`](Self::push_scaling).
    pub fn push_quantiser(self, builder: &mut Builder<'_>) -> Result<()> {
        let (zero, full_scale) = (self.scalar.zero() as f32, self.scalar.full_scale());
        push_quantise(builder, Some("quantise"), self.stream_dtype(), zero, full_scale)
    }

    /// The type in which these samples travel between a file and the device.
    pub fn stream_dtype(self) -> Dtype {
        self.dtype().unwrap_or(if self.complex { Dtype::Complex64 } else { Dtype::Float32 })
    }
}

impl fmt::Display for SampleFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.complex { "c" } else { "" };
        let order = if self.big_endian { "_be" } else { "" };
        write!(f, "{kind}{}{order}", self.scalar.name())
    }
}

//! Conversion on the host, for the stored formats that no stream type matches.

use super::sample::{SampleFormat, Scalar};

/// What the host must do between a file's bytes and a stream's.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Codec {
    /// Nothing.
    Verbatim,
    /// Reverse each number of this many bytes.
    Swap(usize),
    /// Convert to or from float32 at full scale 1.
    Float(SampleFormat),
}

impl Codec {
    pub fn new(format: SampleFormat) -> Self {
        match format.dtype() {
            None => Self::Float(format),
            Some(_) if format.big_endian => Self::Swap(format.scalar.size()),
            Some(_) => Self::Verbatim,
        }
    }

    /// The stored bytes that go with `stream_bytes` bytes of the stream.
    pub fn stored_len(self, stream_bytes: usize) -> usize {
        match self {
            Self::Verbatim | Self::Swap(_) => stream_bytes,
            Self::Float(format) => stream_bytes / 4 * format.scalar.size(),
        }
    }

    pub fn decode(self, stored: &[u8], stream: &mut [u8]) {
        match self {
            Self::Verbatim => stream.copy_from_slice(stored),
            Self::Swap(_) => {
                stream.copy_from_slice(stored);
                self.reorder(stream);
            }
            Self::Float(format) => {
                let numbers = stored.chunks_exact(format.scalar.size());
                for (number, float) in numbers.zip(stream.as_chunks_mut().0) {
                    *float = decode_number(format, number).to_ne_bytes();
                }
            }
        }
    }

    pub fn encode(self, stream: &[u8], stored: &mut [u8]) {
        match self {
            Self::Verbatim | Self::Swap(_) => self.decode(stream, stored),
            Self::Float(format) => {
                let numbers = stored.chunks_exact_mut(format.scalar.size());
                for (number, float) in numbers.zip(stream.as_chunks().0) {
                    encode_number(format, f32::from_ne_bytes(*float), number);
                }
            }
        }
    }

    /// Changes the byte order in place, if that is all that it does.
    pub fn reorder(self, numbers: &mut [u8]) {
        match self {
            // With the size a constant, these are vectorised.
            Self::Swap(2) => {
                let swap = |x: &mut [u8; 2]| *x = u16::from_be_bytes(*x).to_ne_bytes();
                numbers.as_chunks_mut().0.iter_mut().for_each(swap);
            }
            Self::Swap(4) => {
                let swap = |x: &mut [u8; 4]| *x = u32::from_be_bytes(*x).to_ne_bytes();
                numbers.as_chunks_mut().0.iter_mut().for_each(swap);
            }
            Self::Swap(size) => numbers.chunks_exact_mut(size).for_each(<[u8]>::reverse),
            Self::Verbatim | Self::Float(_) => {}
        }
    }
}

fn decode_number(format: SampleFormat, number: &[u8]) -> f32 {
    let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
    let bits = if format.big_endian {
        number.iter().fold(0, append)
    } else {
        number.iter().rev().fold(0, append)
    };
    let scalar = format.scalar;
    let unused = 64 - 8 * number.len();
    let value = match scalar {
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        Scalar::F64 => f64::from_bits(bits),
        Scalar::U8 | Scalar::WavU8 | Scalar::U16 | Scalar::U32 => bits as f64,
        Scalar::I8 | Scalar::I16 | Scalar::I24 | Scalar::I32 => {
            ((bits << unused) as i64 >> unused) as f64
        }
    };
    ((value - scalar.zero()) / scalar.full_scale()) as f32
}

fn encode_number(format: SampleFormat, value: f32, number: &mut [u8]) {
    let bits = match format.scalar {
        Scalar::F32 => value.to_bits().into(),
        Scalar::F64 => f64::from(value).to_bits(),
        integer => {
            let (zero, scale) = (integer.zero(), integer.full_scale());
            let value = if value.is_nan() { 0.0 } else { value };
            let lowest = zero - scale;
            let highest = lowest + (1u64 << (8 * number.len())) as f64 - 1.0;
            let rounded = (f64::from(value) * scale + zero).round_ties_even();
            rounded.clamp(lowest, highest) as i64 as u64
        }
    };
    number.copy_from_slice(&bits.to_le_bytes()[..number.len()]);
    if format.big_endian {
        number.reverse();
    }
}

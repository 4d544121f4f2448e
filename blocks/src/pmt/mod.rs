//! GNU Radio's serialised values (PMTs). Each is a type byte, and then big-endian fields.

#[cfg(test)]
pub mod fuzz;
mod read;
mod write;

use cuflow_core::Dtype;

pub use read::{Allowance, Reader};
pub use write::Writer;

const TRUE: u8 = 0x00;
const FALSE: u8 = 0x01;
const SYMBOL: u8 = 0x02;
const INT32: u8 = 0x03;
const REAL: u8 = 0x04;
const COMPLEX: u8 = 0x05;
const NIL: u8 = 0x06;
const PAIR: u8 = 0x07;
const VECTOR: u8 = 0x08;
/// A dict is a list of pairs. Newer writers mark its links with this, and older ones with `PAIR`.
const DICT: u8 = 0x09;
const SAMPLES: u8 = 0x0a;
const UINT64: u8 = 0x0b;
const TUPLE: u8 = 0x0c;
const INT64: u8 = 0x0d;

/// By its code, the type of a uniform vector, and the bytes in each of its numbers.
const SAMPLE_TYPES: [(Dtype, usize); 12] = [
    (Dtype::Uint8, 1),
    (Dtype::Int8, 1),
    (Dtype::Uint16, 2),
    (Dtype::Int16, 2),
    (Dtype::Uint32, 4),
    (Dtype::Int32, 4),
    // Unsigned, for which there is no stream type.
    (Dtype::Int64, 8),
    (Dtype::Int64, 8),
    (Dtype::Float32, 4),
    (Dtype::Float64, 8),
    (Dtype::Complex64, 4),
    (Dtype::Complex128, 8),
];

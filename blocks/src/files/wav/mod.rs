//! WAV files, and RF64 (EBU Tech 3306), their form for more than 4 GiB.

mod auxi;
mod read;
mod write;

pub(super) use read::{describe, is_signature};
pub(super) use write::WavFraming;

const PCM: u16 = 1;
const FLOAT: u16 = 3;
const EXTENSIBLE: u16 = 0xfffe;

/// What follows the format tag in an extensible header's GUID.
const GUID_TAIL: [u8; 14] = [0, 0, 0, 0, 0x10, 0, 0x80, 0, 0, 0xaa, 0, 0x38, 0x9b, 0x71];

/// A 32-bit length that is unknown, or is given in the `ds64` chunk.
const NO_LENGTH: u32 = u32::MAX;

/// The little-endian number of `size` bytes at `at`.
fn field(bytes: &[u8], at: usize, size: usize) -> u64 {
    let digits = bytes[at..at + size].iter().rev();
    digits.fold(0, |number, byte| number << 8 | u64::from(*byte))
}

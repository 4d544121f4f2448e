//! Finds the samples in a WAV file, even where its lengths are wrong.

use std::fs::File;
use std::iter::successors;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, bail, ensure};
use cuflow_core::Problem;

use super::auxi::Auxi;
use super::{EXTENSIBLE, FLOAT, GUID_TAIL, NO_LENGTH, PCM, field};
use crate::files::format::Format;
use crate::files::name::NameHints;
use crate::files::recording::{Metadata, Recording, Storage, unreadable};
use crate::files::sample::{SampleFormat, Scalar};

/// Bounds the walk through a file that is not made of chunks at all.
const MAX_CHUNKS: usize = 4096;
const WRAP: u64 = 1 << 32;
/// The start of the GUID that opens a Wave64 file.
const WAVE64: &[u8] = b"riff\x2e\x91\xcf\x11\xa5\xd6\x28\xdb";
const CONVERT: &str = "convert it to PCM or float WAV, with sox or ffmpeg";

/// Whether a file that begins so is some kind of WAV, even one that we cannot read.
pub(in crate::files) fn is_signature(head: &[u8]) -> bool {
    let is_riff = matches!(head.get(..4), Some(b"RIFF" | b"RF64" | b"BW64" | b"RIFX"));
    is_riff && head.get(8..12) == Some(b"WAVE") || head.starts_with(WAVE64)
}

/// Describes every channel as real: whether two of them are IQ is for the caller to say.
pub(in crate::files) fn describe(
    path: &Path,
    file: &File,
    head: &[u8],
    size: u64,
    hints: &NameHints,
) -> Result<Recording, Problem> {
    if !is_signature(head) {
        return Err(unreadable(path, "it does not begin with a WAV header")
            .help("if it holds raw samples, set `format`"));
    }
    for (magic, kind) in [(&b"RIFX"[..], "big-endian WAV (RIFX)"), (WAVE64, "Wave64")] {
        if head.starts_with(magic) {
            return Err(unreadable(path, format!("{kind} is not supported")).help(CONVERT));
        }
    }
    let (mut metadata, data) = Riff { path, file, size }.parse().map_err(|error| {
        error.downcast().unwrap_or_else(|error| unreadable(path, error).help(CONVERT))
    })?;
    let named_frequency = hints.frequency.filter(|_| hints.frequency != metadata.rate);
    // The header has only 32 bits for it.
    let unwraps = |named: &f64| metadata.frequency == Some(named % WRAP as f64);
    metadata.frequency = named_frequency.filter(unwraps).or(metadata.frequency).or(named_frequency);
    // The header gives the time to a millisecond, which a name may refine.
    let refines = |named: &SystemTime| {
        let lead = |start| named.duration_since(start).ok();
        metadata.start.and_then(lead).is_some_and(|lead| lead < Duration::from_millis(1))
    };
    metadata.start = hints.start.filter(refines).or(metadata.start).or(hints.start);
    Ok(Recording {
        format: Format::Wav,
        metadata,
        notes: Default::default(),
        data_path: path.into(),
        storage: Storage::contiguous(data),
    })
}

struct Riff<'a> {
    path: &'a Path,
    file: &'a File,
    size: u64,
}

struct Chunk {
    id: [u8; 4],
    body: Range<u64>,
}

impl Riff<'_> {
    fn parse(&self) -> anyhow::Result<(Metadata, Range<u64>)> {
        let (mut metadata, mut data, mut long_length, mut auxi) = (None, None, None, None);
        let mut at = 12;
        for _ in 0..MAX_CHUNKS {
            let Some(Chunk { id, mut body }) = self.chunk_at(at) else {
                break;
            };
            match &id {
                b"fmt " => metadata = Some(parse_format(&self.head_of(&body)?)?),
                b"auxi" => auxi = Auxi::parse(&self.head_of(&body)?),
                b"ds64" => long_length = self.head_of(&body)?.get(..16).map(|b| field(b, 8, 8)),
                b"data" => {
                    ensure!(data.is_none() && !self.has_data_after(&body), self.in_pieces());
                    let declared = long_length.unwrap_or(body.end - body.start);
                    body.end = body.start + self.data_length(body.start, declared);
                    data = Some(body.clone());
                }
                b"RIFF" if data.is_some() => {
                    let (name, left) = (self.path.display(), self.size - at);
                    tracing::warn!("`{name}` has {left} bytes left over: a second file follows");
                    break;
                }
                _ => {}
            }
            at = body.end.next_multiple_of(2);
        }
        let mut metadata = metadata.context("its header is cut off or has no `fmt` chunk")?;
        let data = data.context("its header is cut off or has no `data` chunk")?;
        let auxi = auxi.unwrap_or_default();
        (metadata.start, metadata.frequency) = (auxi.start, auxi.frequency);
        Ok((metadata, data))
    }

    /// Looks ahead, since a long run of such chunks would pass for samples after a stale length.
    fn has_data_after(&self, body: &Range<u64>) -> bool {
        let after = |body: &Range<u64>| self.chunk_at(body.end.next_multiple_of(2));
        successors(after(body), |chunk| after(&chunk.body))
            .take(4)
            .any(|chunk| &chunk.id == b"data")
    }

    fn in_pieces(&self) -> Problem {
        let cause = "samples in several `data` chunks, as KiwiSDR writes them, are not supported";
        unreadable(self.path, cause)
            .help("join what the chunks hold into a raw file; a converter may keep only the first")
    }

    fn bytes_at<const N: usize>(&self, at: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.file.read_exact_at(&mut bytes, at).ok()?;
        Some(bytes)
    }

    fn chunk_at(&self, at: u64) -> Option<Chunk> {
        let header: [u8; 8] = self.bytes_at(at)?;
        let id = *header.first_chunk::<4>()?;
        let body = at + 8..at + 8 + field(&header, 4, 4);
        let is_text = id.iter().all(|byte| (b' '..=b'~').contains(byte));
        is_text.then_some(Chunk { id, body })
    }

    /// As much of a chunk as any that we understand needs.
    fn head_of(&self, body: &Range<u64>) -> std::io::Result<Vec<u8>> {
        let length = body.end.min(self.size).saturating_sub(body.start).min(64);
        let mut head = vec![0; length as usize];
        self.file.read_exact_at(&mut head, body.start)?;
        Ok(head)
    }

    /// Recorders that were killed, wrote to a pipe or passed 4 GiB leave a wrong length, so it is
    /// believed only where the rest of the file bears it out.
    fn data_length(&self, start: u64, declared: u64) -> u64 {
        let name = self.path.display();
        let present = self.size.saturating_sub(start);
        if declared > present {
            if declared != u64::from(NO_LENGTH) {
                tracing::warn!("`{name}` is cut off: it holds {present} of {declared} bytes");
            }
            return present;
        }
        if self.only_metadata_from(start + declared) {
            return declared;
        }
        let unwrapped = declared + (present - declared) / WRAP * WRAP;
        let length = if self.only_metadata_from(start + unwrapped) { unwrapped } else { present };
        tracing::warn!("`{name}` declares {declared} bytes of samples; reading all {length}");
        length
    }

    /// Whether whole chunks, an ID3 tag or nothing at all lie between `at` and the end.
    fn only_metadata_from(&self, at: u64) -> bool {
        // Not every writer pads a chunk of odd length.
        [at, at.next_multiple_of(2)].into_iter().any(|mut at| {
            for _ in 0..MAX_CHUNKS {
                if at >= self.size || self.is_id3_tag(at) {
                    return true;
                }
                match self.chunk_at(at) {
                    Some(Chunk { body, .. }) if body.end <= self.size => {
                        at = body.end + (body.end - body.start) % 2;
                    }
                    _ => break,
                }
            }
            false
        })
    }

    fn is_id3_tag(&self, at: u64) -> bool {
        match self.bytes_at(at) {
            Some([b'T', b'A', b'G', _, _]) => self.size - at == 128,
            Some([b'I', b'D', b'3', 2..=4, 0]) => true,
            _ => false,
        }
    }
}

fn parse_format(body: &[u8]) -> anyhow::Result<Metadata> {
    ensure!(body.len() >= 16, "its `fmt` chunk is cut off");
    let mut tag = field(body, 0, 2) as u16;
    if tag == EXTENSIBLE && body.get(26..40) == Some(&GUID_TAIL) {
        tag = field(body, 24, 2) as u16;
    }
    let (channels, rate) = (field(body, 2, 2), field(body, 4, 4));
    let (frame, bits) = (field(body, 12, 2), field(body, 14, 2));
    // Odd widths, such as 12 bits, sit at the top of whole bytes.
    let scalar = match (tag, bits.div_ceil(8)) {
        (PCM, 1) => Scalar::WavU8,
        (PCM, 2) => Scalar::I16,
        (PCM, 3) => Scalar::I24,
        (PCM, 4) => Scalar::I32,
        (FLOAT, 4) => Scalar::F32,
        (FLOAT, 8) => Scalar::F64,
        _ => bail!("its encoding ({tag:#06x}, {bits} bits) is not supported"),
    };
    ensure!(
        channels > 0 && frame == channels * scalar.size() as u64,
        "its header puts {channels} channels of {bits} bits in frames of {frame} bytes"
    );
    Ok(Metadata {
        sample: SampleFormat::new(scalar, false),
        channels: channels as usize,
        rate: (rate > 0).then_some(rate as f64),
        frequency: None,
        start: None,
    })
}

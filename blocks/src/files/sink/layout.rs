//! How a stream lies in its files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use cuflow_core::{Builder, Problem, Setup, Signal, Tally};

use super::body::Body;
use super::choice;
use super::clipping::ClipCounter;
use super::sidecar::Sidecar;
use super::writer::Writer;
use crate::files::codec::Codec;
use crate::files::format::Format;
use crate::files::framing::Framing;
use crate::files::npy::NpyFraming;
use crate::files::output::{Output, is_stream};
use crate::files::recording::Metadata;
use crate::files::sample::{SampleFormat, Scalar};
use crate::files::sigmf::{self, ArchiveFraming, Ledger};
use crate::files::wav::WavFraming;

#[derive(Clone)]
pub(super) struct Layout {
    pub format: Format,
    /// What the sink is given.
    pub signal: Signal,
    /// `None` for `.npy`, which holds any type as it is.
    sample: Option<SampleFormat>,
}

/// One recording, whose files are yet to be touched.
pub(super) struct Draft {
    data_path: PathBuf,
    meta_path: Option<PathBuf>,
    framing: Option<Box<dyn Framing>>,
    ledger: Option<Ledger>,
    codec: Codec,
    item_size: u64,
}

/// What a sink counts, over all its files.
#[derive(Clone)]
pub(super) struct Counts {
    clipped: Option<ClipCounter>,
    unrecorded_tags: Option<Tally>,
}

impl Layout {
    pub fn choose(builder: &Builder<'_>, path: &Path) -> Result<Self> {
        let signal = builder.input(0).clone();
        let asked: String = builder.get("format")?;
        let scalar = Scalar::from_name(&builder.get::<String>("sample_type")?);
        let named = Format::from_param(&asked)?.or(Format::from_extension(path));
        if builder.get("append")? && !matches!(named, None | Some(Format::Raw(_))) {
            let problem = Problem::new("only raw samples can be appended to").param("append");
            return Err(problem.help("remove `append`, and name a new file").into());
        }
        if named == Some(Format::Npy) {
            if scalar.is_some() {
                return Err(Problem::new("`.npy` holds the stream's own type")
                    .help("leave `sample_type` out, and convert before the sink")
                    .param("sample_type")
                    .into());
            }
            return Ok(Self { format: Format::Npy, signal, sample: None });
        }
        let own = SampleFormat::of(signal.dtype).ok_or_else(|| {
            Problem::new(format!("this format cannot hold {}", signal.dtype))
                .help("convert it to float32 or complex64, or write `.npy`")
                .input(0)
        })?;
        let format = choice::format(path, &asked, own)?;
        Ok(Self { format, signal, sample: Some(choice::sample_format(format, scalar, own)?) })
    }

    /// Stored bytes in one element of an item.
    pub fn sample_size(&self) -> u64 {
        self.sample.map_or(self.signal.dtype.size(), SampleFormat::size) as u64
    }

    /// Stored bytes in one item.
    pub fn item_size(&self) -> u64 {
        self.signal.item_len() as u64 * self.sample_size()
    }

    pub fn is_sigmf(&self) -> bool {
        matches!(self.format, Format::SigmfArchive | Format::SigmfPair)
    }

    /// The integers that floats are rounded to, if they are.
    fn quantised(&self) -> Option<SampleFormat> {
        let is_given_floats = SampleFormat::of(self.signal.dtype)?.scalar.is_float();
        self.sample.filter(|sample| is_given_floats && !sample.scalar.is_float())
    }

    /// Quantises on the device, where a stream can carry the result.
    pub fn push_quantiser(&self, builder: &mut Builder<'_>) -> Result<()> {
        let Some(sample) = self.quantised().filter(|sample| sample.is_stream_integer()) else {
            return Ok(());
        };
        sample.push_quantiser(builder)
    }

    pub fn counts(&self, setup: &Setup<'_>) -> Counts {
        Counts {
            clipped: self.quantised().map(|sample| ClipCounter::new(sample, setup)),
            unrecorded_tags: self.is_sigmf().then(|| setup.loss("unrecorded tags")),
        }
    }

    fn metadata(&self) -> Option<Metadata> {
        let Signal { rate, frequency, start, .. } = self.signal;
        Some(Metadata {
            sample: self.sample?,
            channels: self.signal.item_len(),
            rate,
            frequency,
            start,
        })
    }

    /// `ledger` is what a SigMF recording takes over from the one before it.
    pub fn draft(&self, path: &Path, ledger: Option<Ledger>) -> Result<Draft> {
        let metadata = self.metadata();
        let fresh = || metadata.as_ref().filter(|_| self.is_sigmf()).map(Ledger::new);
        let ledger = ledger.or_else(fresh);
        let is_pipe = is_stream(path) && !path.is_dir();
        let no_pipe = |what: &str| {
            Problem::new(format!("{what} cannot be written to a pipe or a device"))
                .help("name a file, or write raw samples")
                .param("path")
        };
        let framing: Option<Box<dyn Framing>> = match (self.format, &metadata, &ledger) {
            (Format::Npy, ..) if is_pipe => return Err(no_pipe("`.npy`").into()),
            (.., Some(_)) if is_pipe => return Err(no_pipe("SigMF").into()),
            (Format::Npy, ..) => Some(Box::new(NpyFraming::new(&self.signal)?)),
            (Format::Wav, Some(metadata), _) => Some(Box::new(WavFraming::new(metadata)?)),
            (Format::SigmfArchive, _, Some(ledger)) => {
                Some(Box::new(ArchiveFraming::new(path, &ledger.text(0))?))
            }
            _ => None,
        };
        let (meta_path, data_path) = match (self.format, sigmf::pair_paths(path)) {
            (Format::SigmfPair, [meta_path, data_path]) => (Some(meta_path), data_path),
            _ => (None, path.into()),
        };
        let codec = self.sample.map_or(Codec::Verbatim, Codec::new);
        Ok(Draft { data_path, meta_path, framing, ledger, codec, item_size: self.item_size() })
    }
}

impl Draft {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.meta_path.as_deref().into_iter().chain([&*self.data_path])
    }

    pub fn open(self, may_exist: bool, counts: Counts) -> Result<Writer> {
        let open = |path: &Path| if may_exist { Output::open(path) } else { Output::create(path) };
        let output = open(&self.data_path)?;
        let body = Body::new(output, self.framing, self.codec, self.item_size, counts.clipped);
        let sidecar = self.meta_path.as_deref().map(open).transpose()?.map(Sidecar::new);
        Ok(Writer::new(body, self.ledger.zip(counts.unrecorded_tags), sidecar))
    }
}

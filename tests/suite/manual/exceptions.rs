//! The listings that cannot simply be run as they stand, and what is done about each.

use super::page::Listing;
use Treatment::*;

#[derive(Clone, Copy)]
pub enum Treatment {
    Run,
    /// A command, with these options added.
    RunWith(&'static str),
    /// A part of a flowgraph, in place of the `...` of this one, and with these options.
    RunWithin(&'static str, &'static str),
    Plan,
    PlanWithin(&'static str),
    /// What the page's server gives on this route.
    ReplyTo(&'static str),
    /// The file that has it word for word, and is tested.
    QuotedFrom(&'static str),
    /// The file that tests it, and words of that file that show where.
    TestedIn(&'static str, &'static str),
    /// The reason why nothing tests it.
    Untried(&'static str),
}

impl Treatment {
    pub fn kind(self) -> &'static str {
        match self {
            Run | RunWith(_) | RunWithin(..) | ReplyTo(_) => "run",
            Plan | PlanWithin(_) => "planned",
            QuotedFrom(_) | TestedIn(..) => "tested elsewhere",
            Untried(_) => "not run",
        }
    }

    pub fn is_tried_here(self) -> bool {
        !matches!(self, TestedIn(..) | Untried(_))
    }
}

/// A page, and either a part of a listing, or a fence for all of the page's in that language.
type Exception = (&'static str, &'static str, Treatment);

pub fn applies((page, part, _): &Exception, listing: &Listing) -> bool {
    listing.page.rsplit('/').next() == Some(page)
        && match part.strip_prefix("```") {
            Some(language) => listing.language == language,
            None => listing.text.contains(part),
        }
}

pub fn treatment(listing: &Listing) -> Option<Treatment> {
    let runs_as_it_stands = match &*listing.language {
        "sh" => listing.text.starts_with("cuflow "),
        "toml" => {
            listing.text.lines().any(|line| line.starts_with("connect = "))
                && !OUTSIDE.iter().any(|family| listing.text.contains(family))
        }
        _ => false,
    };
    let exception = EXCEPTIONS.iter().find(|exception| applies(exception, listing));
    exception.map(|(.., treatment)| *treatment).or(runs_as_it_stands.then_some(Run))
}

/// Block types that would open a socket or a device.
const OUTSIDE: [&str; 6] = ["audio_sink", "audio_source", "rtl_tcp", "soapy_", "udp_", "zeromq_"];

const IN_A_CLONE: Treatment = TestedIn(".ci/install", "The README's two commands");
const NEW_CRATE: Treatment = TestedIn(".ci/new-crate", "cargo test");
const PIP: Treatment = TestedIn(".ci/install", "pip install");
const C_LIBRARY: Treatment = TestedIn(".ci/install", "The C library, and its example");
const PYTHON: Treatment =
    TestedIn("tests/python/test_examples.py", "test_the_page_prints_what_it_says");
const RAY: Treatment = TestedIn("tests/python/test_ray.py", "test_the_page_prints_what_it_says");
const EXCERPT: Treatment = TestedIn("tests/suite/app.rs", "the_page_shows_the_examples");
const INLINE: Treatment = TestedIn("tests/suite/inline/page.rs", "docs/inline-cuda.md");
const GUIDE: Treatment = TestedIn("tests/suite/guide/mod.rs", "the_page_shows_what_is_tested");

const SCALE: &str = "connect = ['in -> scale -> out']
    [blocks]
    in = { type = 'null_source' }
    out = { type = 'null_sink' }
    ...";
const VARIABLES: &str = "connect = ['iq -> out']
    blocks.iq = { type = 'file_source', path = '${input}' }
    blocks.out = { type = 'file_sink', path = '${output}' }
    ...";
const TWO_SINKS: &str = "connect = ['iq -> record', 'iq -> decode']
    [blocks]
    iq = { type = 'file_source', path = 'g001_433.92M_250k.cu8' }
    ...";
const PICTURE: &str = "connect = ['iq -> picture:0', 'iq -> picture:1']
    blocks.iq = { type = 'file_source', path = 'capture.sigmf' }
    ...";
const PIPE: &str = "connect = ['iq -> out']
    blocks.out = { type = 'null_sink' }
    ...";

/// The first row that applies is taken.
pub const EXCEPTIONS: &[Exception] = &[
    ("README.md", "cargo run --release", IN_A_CLONE),
    ("README.md", "cargo test", IN_A_CLONE),
    ("README.md", "cargo install", TestedIn(".ci/install", "cargo install")),
    ("README.md", "pip install", PIP),
    ("README.md", "\"pointwise\"", PlanWithin(SCALE)),
    ("clusters.md", "# narrow.toml", RAY),
    ("clusters.md", "run_sliced", RAY),
    ("clusters.md", "4 48000", RAY),
    ("command.md", "cd tilt", NEW_CRATE),
    ("command.md", "cargo test", NEW_CRATE),
    ("command.md", "flowgraphs/tilt.toml", NEW_CRATE),
    ("command.md", "[patch.crates-io]", TestedIn("tests/suite/new_crate.rs", "find_cuda_helper")),
    ("contributing.md", "gpu-pack/", Untried("it needs a GPU")),
    (
        "contributing.md",
        "[blocks_nlog10_ff]",
        QuotedFrom("crates/cuflow-file/src/grc/table/basic.toml"),
    ),
    ("embedding.md", "iq = { type", QuotedFrom("flowgraphs/embedded/receiver.toml")),
    ("embedding.md", "Flowfile::load", EXCERPT),
    ("embedding.md", "cuflow_start", EXCERPT),
    ("embedding.md", "cuflow.gnuradio.flowgraph", Untried("it is one line of a user's program")),
    ("embedding.md", "```python", PYTHON),
    ("embedding.md", "```text", PYTHON),
    ("embedding.md", "cuflow-c/install", C_LIBRARY),
    ("embedding.md", "PKG_CONFIG_PATH", C_LIBRARY),
    ("embedding.md", "receive.c -pthread", C_LIBRARY),
    ("embedding.md", "./receive ", C_LIBRARY),
    ("flowgraphs.md", "edges = [0,", RunWithin(VARIABLES, "--set input=capture.sigmf")),
    ("http-api.md", "curl ", Run),
    ("http-api.md", "{\"variables\":", ReplyTo("/api/variables")),
    ("inline-cuda.md", "```toml", INLINE),
    ("inline-cuda.md", "```cuda", INLINE),
    ("inline-cuda.md", "adsb.toml", Plan),
    ("io.md", "on_full = ", RunWithin(TWO_SINKS, "")),
    ("networks.md", "```toml", Plan),
    ("networks.md", "sysctl ", Untried("it changes the machine")),
    ("performance.md", "compare_with_cupy.py", Untried("it needs a GPU")),
    ("performance.md", "draw_chart.py", Untried("it needs a GPU's figures")),
    ("plots.md", "[blocks.picture]", RunWithin(PICTURE, "")),
    ("profiling.md", "overlap.toml", RunWith("--set samples=100k")),
    ("profiling.md", "bottleneck: ", Untried("it is the output of a run on a GPU")),
    ("profiling.md", "nsys ", Untried("it needs a GPU and Nsight")),
    ("profiling.md", "ncu ", Untried("it needs a GPU and Nsight")),
    ("python.md", "pip install", PIP),
    ("python.md", "```python", PYTHON),
    ("python.md", "```text", PYTHON),
    ("python.md", "```toml", PYTHON),
    ("radios.md", "fm_radio.toml", Plan),
    ("recordings.md", "path = \"-\"", RunWithin(PIPE, "")),
    ("writing-blocks.md", "```rust", GUIDE),
    ("writing-blocks.md", "```cuda", GUIDE),
];

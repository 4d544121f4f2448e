//! What every kind of output holds after a failed write, a signal, a kill or a failed start.

mod endings;
mod failed_writes;
mod misreading;
mod overwriting;
mod peers;

use std::io::{BufRead, BufReader};
use std::process::ChildStderr;

use cuflow::{Device, Options};

use crate::support::process::Running;
use crate::support::scratch::Scratch;
use crate::support::{Need, Suite};

/// One of each format that holds samples.
const RECORDINGS: [&str; 5] = ["x.ci16", "x.wav", "x.sigmf", "x.sigmf-meta", "x.npy"];
/// The same as sequences, as far as cuflow can read them back.
const SEQUENCES: [&str; 4] = ["p{part}.ci16", "p{part}.wav", "p{part}.sigmf", "p{part}.sigmf-meta"];

pub fn add(suite: &mut Suite) {
    endings::add(suite);
    failed_writes::add(suite);
    misreading::add(suite);
    overwriting::add(suite);
    peers::add(suite);
}

/// Who reads the outputs back.
#[derive(Clone, Copy, PartialEq)]
enum Reader {
    Cuflow,
    Peers,
}

fn with_each_reader(suite: &mut Suite, name: &str, body: fn(Reader)) {
    suite.test(&format!("cpu::lost_data::{name}"), &[], move || body(Reader::Cuflow));
    let needs = [Need::That(peers::are_installed)];
    suite.test(&format!("cpu::lost_data::peers::{name}"), &needs, move || body(Reader::Peers));
}

impl Reader {
    fn outputs(self) -> Vec<&'static str> {
        [&RECORDINGS[..], if self == Self::Cuflow { &SEQUENCES } else { &[] }].concat()
    }

    /// The 16-bit samples in each of these recordings, as bytes.
    fn read(self, scratch: &Scratch, names: &[String]) -> Vec<Vec<u8>> {
        match self {
            Self::Cuflow => names.iter().map(|name| read_back(scratch, name)).collect(),
            Self::Peers => peers::read(scratch, "int16", names),
        }
    }
}

fn read_back(scratch: &Scratch, name: &str) -> Vec<u8> {
    if name.ends_with(".npy") {
        let file = scratch.read::<u8>(name);
        let (header, data) = file.split_at(10 + usize::from(file[8]));
        let header = String::from_utf8_lossy(header);
        let count = header.split(['(', ',']).find_map(|word| word.trim().parse::<usize>().ok());
        return data[..4 * count.unwrap()].into();
    }
    let sketch = format!("<{name}(scale = false) | >read.ci16");
    scratch.run(&sketch, &Device::cpu(), &Options::default());
    scratch.read("read.ci16")
}

/// A sink of this name. A part holds 250 items.
fn sink(name: &str) -> String {
    format!(">{name}({})", if name.contains("{part}") { "part_size = 1000" } else { "" })
}

fn noise(bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    fastrand::Rng::with_seed(8).fill(&mut noise);
    noise
}

/// Runs the command on `sketch`, and returns once it has started, with the rest of its log.
fn start(scratch: &Scratch, sketch: &str, options: &str) -> (Running, BufReader<ChildStderr>) {
    scratch.sketch(sketch);
    let mut child = scratch.cuflow(&format!("run graph.toml --device cpu -v {options}")).spawn();
    let mut log = BufReader::new(child.0.stderr.take().unwrap());
    let mut text = String::new();
    while !text.ends_with(" started\n") {
        assert!(log.read_line(&mut text).unwrap() > 0, "{text}");
    }
    (child, log)
}

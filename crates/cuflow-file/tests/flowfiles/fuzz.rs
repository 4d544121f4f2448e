//! Random flowgraphs are planned or explained, and never panic. None is run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cuflow_core::{Device, Options, Plan};
use cuflow_file::Flowfile;
use fastrand::Rng;
use toml::de::DeTable;

use crate::support::Folder;

const TOML: &str = r#"version = 1
device = "auto"
connect = ["tone -> channel:0 -> rx -> ${last}", 'channel -> rx:b', "tick -> rx:tune"]
[vars]
last = "café"
taps = [1, "2 * offset", 0x10]
offset = { value = 3e3, min = -1e6, max = "1M", unit = "Hz", step = 1 }
mode = { value = "sin", choices = { A = "sin", B = "cos" } }
[blocks]
tone = { type = """sig_source""", rate = 48e3, frequency = "offset" }
channel = { type = "fir_filter", taps = "taps", decimation = 2 }
rx = { type = "part.toml", k = "input_rate / 8k", priority = 1 }
"café".type = "null_sink"
[blocks.tick]
type = "message_strobe"
period = 1
message = { k = 2, at = 2024-01-01T00:00:00Z, more = [{ a = "${mode}" }] }
"#;

const PART: &str = "inputs = ['a', 'b']
outputs = 'out'
message_inputs = 'tune'
connect = ['a -> sum -> amp -> out', 'b -> sum:1', 'tune -> amp:set']
vars.k = 1.0
blocks = { sum.type = 'add', amp = { type = 'multiply_const', k = 'k' } }
";

const GRC: &str = r#"options:
  parameters: {id: top, generate_options: qt_gui}
blocks:
- name: gain
  id: variable_qtgui_range
  parameters: {value: half * 4, start: '0', stop: '9'}
- name: half
  id: parameter
  parameters: &half {type: eng_float, value: '0.5'}
- {name: spare, id: parameter, parameters: *half}
- {name: modules, id: import, parameters: {imports: "import numpy as n\nfrom math import *"}}
- name: tone
  id: analog_sig_source_x
  parameters:
    type: float
    samp_rate: 48e3
    freq: |-
      n.sum([1, gain])
  states:
    state: enabled
- {name: é, id: stage, parameters: {k: gain}}
- {name: skipped, id: other, states: {state: bypassed}}
- {name: to, id: virtual_sink, parameters: {stream_id: s}}
- {name: from, id: virtual_source, parameters: {stream_id: s}}
- {name: drain, id: blocks_null_sink, parameters: {type: float}}
connections:
- [tone, '0', skipped, '0']
- [skipped, '0', to, '0']
- {src_blk_id: from, src_port_id: '0', snk_blk_id: é, snk_port_id: '0'}
- [é, '0', drain, '0']
metadata:
  file_format: 1
"#;

const STAGE: &str = "options: {parameters: {id: stage, generate_options: hb}}
blocks:
- {name: k, id: parameter, parameters: {value: '1'}}
- {name: a, id: pad_source, parameters: {num_streams: '1'}}
- {name: b, id: blocks_multiply_const_vxx, parameters: {type: float, const: k}}
- {name: c, id: pad_sink}
connections: [[a, '0', b, '0'], [b, '0', c, '0']]
";

/// The rows of GRC's blocks that do no input or output.
const TABLES: [&str; 7] = [
    include_str!("../../src/grc/table/analog.toml"),
    include_str!("../../src/grc/table/bits.toml"),
    include_str!("../../src/grc/table/digital.toml"),
    include_str!("../../src/grc/table/filters.toml"),
    include_str!("../../src/grc/table/math.toml"),
    include_str!("../../src/grc/table/plots.toml"),
    include_str!("../../src/grc/table/streams.toml"),
];

const SPLINTERS: &str = "\"'\\[]{}=.,#$&*|!?:\n\r\t é“日\u{feff}\u{301}\u{85}\0->0";
const VALUES: &str = "0 1 2 3 -1 0.5 1e18 1e308 -1e308 1e-300 9223372036854775807 1j None True [] \
                      [0] [1,2,3] [[1]] [-1,1e18] {} '' math.nan math.inf é";

/// Loads and plans the file whose name and text `make` gives. `CUFLOW_FUZZ` multiplies the rounds.
fn fuzz(rounds: u64, make: impl Fn(&mut Rng, &Folder) -> (&'static str, String)) {
    let rounds = rounds * std::env::var("CUFLOW_FUZZ").map_or(1, |times| times.parse().unwrap());
    let folder = Folder::new(&[("part.toml", PART), ("stage.grc", STAGE)]);
    let (device, mut rng, mut planned) = (Device::cpu(), Rng::with_seed(2), 0);
    let mut failures = Vec::new();
    for _ in 0..rounds {
        let (name, text) = make(&mut rng, &folder);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let file = Flowfile::parse(folder.path(name).to_str().unwrap(), &text, &[])?;
            let plan = Plan::new(file.graph(), &folder.registry, &device, &Options::default());
            plan.map(|plan| plan.stages()).map_err(|error| file.explain(&error))
        }));
        let is_explained = |report: &str| {
            report.starts_with("error: ")
                && report.contains("help:")
                && !report.contains("panicked")
        };
        match outcome.map(|plan| plan.map_err(|report| report.to_string())) {
            Ok(Ok(_)) => planned += 1,
            Ok(Err(report)) if is_explained(&report) => {}
            other => failures.push(format!("{text}\n{other:?}")),
        }
    }
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n\n"));
    assert!((rounds / 100..rounds).contains(&planned), "{planned} of {rounds} were planned");
}

fn pick<'a>(rng: &mut Rng, words: &'a str) -> &'a str {
    rng.choice(Vec::from_iter(words.split_whitespace())).unwrap()
}

/// Damages letters, or moves whole words and lines about, which more often still parses.
fn mutated(rng: &mut Rng, text: &str) -> String {
    let mut text = text.to_owned();
    for _ in 0..rng.usize(1..3) {
        let splinters = Vec::from_iter(SPLINTERS.chars());
        let splinter = rng.choice(splinters).unwrap().to_string();
        let ends: fn(char) -> bool = match rng.u8(..4) {
            0 => |_| true,
            1 => |letter| letter == '\n',
            _ => |letter| !letter.is_alphanumeric() && letter != '_',
        };
        let mut pieces = Vec::from_iter(text.split_inclusive(ends).map(String::from));
        let (at, other) = (rng.usize(..pieces.len()), rng.choice(&pieces).unwrap());
        let end = pieces[at].trim_start_matches(|letter| !ends(letter));
        let body = other.trim_end_matches(ends);
        pieces[at] = match rng.u8(..6) {
            0 => String::new(),
            1 => splinter.repeat(rng.choice([1, 1, 1, 200]).unwrap()),
            2 => format!("{}{end}", pick(rng, VALUES)),
            3 => format!("{other}{}", pieces[at]),
            _ => format!("{body}{end}"),
        };
        text = pieces.concat();
    }
    text
}

#[test]
fn mutated_toml_files() {
    fuzz(5000, |rng, _| ("main.toml", mutated(rng, TOML)));
}

#[test]
fn mutated_grc_files() {
    fuzz(2000, |rng, _| ("main.grc", mutated(rng, GRC)));
}

#[test]
fn mutated_subgraphs_and_hierarchical_blocks() {
    fuzz(1000, |rng, folder| {
        let (main, inner) = match rng.bool() {
            true => (("main.toml", TOML.into()), ("part.toml", PART)),
            false => (("main.grc", GRC.into()), ("stage.grc", STAGE)),
        };
        folder.write(inner.0, &mutated(rng, inner.1));
        main
    });
}

#[test]
fn generated_connections() {
    const PORTS: &str = "tone tone channel channel:1 channel:set rx rx:a rx:b rx:1 rx:out rx:tune \
                         rx/amp rx/sum:2 rx/sum:63 rx/amp:set rx/ tick tick:out café : rx:-1 tone:";
    let (_, blocks) = TOML.split_once("[vars]").unwrap();
    fuzz(2000, |rng, _| {
        let sound = "tone channel rx café";
        let mut chains = vec![Vec::from_iter(sound.split(' ')), vec!["channel", "rx:b"]];
        for _ in 0..rng.usize(1..3) {
            let (chain, port) = (rng.usize(..chains.len()), pick(rng, PORTS));
            let at = rng.usize(..chains[chain].len());
            match rng.u8(..3) {
                0 => chains[chain][at] = port,
                1 => chains[chain].insert(at, port),
                _ => chains.push(vec![port, pick(rng, PORTS)]),
            }
        }
        let chains = Vec::from_iter(chains.iter().map(|chain| chain.join(" -> ")));
        ("main.toml", format!("connect = {chains:?}\n[vars]{blocks}"))
    });
}

#[test]
fn generated_grc_blocks() {
    let mut rows: Vec<(String, Vec<String>)> = Vec::new();
    for table in TABLES.map(|text| DeTable::parse(text).unwrap().into_inner()) {
        for (id, row) in table {
            let values = row.get_ref().get("values").and_then(|values| values.get_ref().as_table());
            let params = values.into_iter().flat_map(|values| values.keys());
            rows.push((
                id.get_ref().to_string(),
                params.map(|p| p.get_ref().to_string()).collect(),
            ));
        }
    }
    fuzz(2000, |rng, _| {
        let (id, params) = rng.choice(&rows).unwrap();
        let mut given = String::new();
        for param in params {
            if rng.usize(..params.len()) < 2 {
                given += &format!("{param}: \"{}\", ", pick(rng, VALUES));
            }
        }
        let dtype = pick(rng, "complex complex float byte");
        let wires = ["[zeros, 0, it, 0]", "[it, 0, drain, 0]"];
        let ends = [
            format!("- {{name: zeros, id: blocks_null_source, parameters: {{type: {dtype}}}}}\n"),
            "- {name: drain, id: blocks_null_sink}\n".into(),
        ];
        let used = rng.choice([0..2, 0..2, 0..2, 0..1, 1..2]).unwrap();
        let text = format!(
            "options: {{}}\nconnections: [{}]\nblocks:\n{}\
             - {{name: samp_rate, id: variable, parameters: {{value: 32e3}}}}\n\
             - {{name: it, id: {id}, parameters: {{{given}}}}}",
            wires[used.clone()].join(", "),
            ends[used].concat(),
        );
        ("main.grc", text)
    });
}

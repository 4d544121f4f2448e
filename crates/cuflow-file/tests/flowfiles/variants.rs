//! Flowgraphs as editors and people write them give the plan that the plain ones do.

use std::fs;

use cuflow_core::{Device, Options, Plan};
use cuflow_file::Flowfile;

const TOML: &str = r#"# Récepteur 📻
device = "cpu"
connect = ["iq -> rx -> out"]
[blocks.iq]
    type = "file_source"
    path = 'HERE/café crème.bin'
    format = "ci16"
    rate = 48e3
[blocks.rx]
    type = "pièces détachées/étage 1.toml"
[blocks.out]
    type = "file_sink"
    path = 'HERE/sortie à part.bin'
    format = "f32"
"#;

const SUBGRAPH: &str = r#"inputs = "in"
outputs = "out"
connect = "in -> filter -> power -> wave -> view -> out"
[blocks]
    power = { type = "complex_to_mag" }
    wave = { type = "transcendental", function = "cos" }
    view = { type = "reinterpret", dtype = "float32", on_full = "wait" }
    filter = { type = "fir_filter", decimation = 3, taps = """
    firdes.low_pass(1, input_rate,
        2k, 1k)""" }
"#;

const GRC: &str = r#"# Récepteur 📻
options: {}
blocks:
- name: iq
  id: blocks_file_source
  parameters: {file: "HERE/café crème.bin", type: "short"}
- name: rx
  id: stage
- name: out
  id: blocks_wavfile_sink
  parameters: {file: "HERE/sortie à part.wav", samp_rate: 8000, format: "FORMAT_WAV"}
connections:
- [iq,    '0', rx, '0']
- [rx, '0', out, '0']
"#;

const HIERARCHICAL: &str = r#"options: {parameters: {id: stage, generate_options: hb}}
blocks:
- {name: a, id: pad_source}
- {name: b, id: blocks_short_to_float}
- name: c
  id: fir_filter_xxx
  parameters:
   type: "fff"
   decim: 3
   taps: |-
     [1,
      2]
- {name: d, id: pad_sink}
connections: [[a, 0, b, 0], [b, 0, c, 0], [c, 0, d, 0]]
"#;

type Save = fn(&str) -> Vec<u8>;

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(unit).collect()
}

/// Changes each quoted word: the types, formats and choices, but not the ports.
fn recased(text: &str, change: fn(&str) -> String) -> Vec<u8> {
    let is_word = |part: &str| part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_name = |part: &str| is_word(part) && !["in", "out"].contains(&part);
    let parts = text.split('"').map(|part| if is_name(part) { change(part) } else { part.into() });
    parts.collect::<Vec<_>>().join("\"").into()
}

const SAVES: [(&str, Save); 7] = [
    ("a byte-order mark", |text| format!("\u{feff}{text}").into()),
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    // YAML forbids them as indentation.
    ("tabs", |text| match text.contains("options") {
        true => text.replace(",    ", ",\t").into(),
        false => {
            text.replace("    ", "\t").replace(" = ", "\t=\t").replace(" -> ", "\t->\t").into()
        }
    }),
    ("UTF-16", |text| utf16(text, u16::to_le_bytes)),
    ("big-endian UTF-16", |text| utf16(text, u16::to_be_bytes)),
    ("upper case", |text| recased(text, str::to_uppercase)),
    ("lower case", |text| recased(text, str::to_lowercase)),
];

fn assert_alike(files: [(&str, &str); 2], expected: &str) {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path().join("Mes données");
    fs::create_dir_all(here.join("pièces détachées")).unwrap();
    fs::write(here.join("café crème.bin"), [0; 1200]).unwrap();
    let plan = |how: &str, save: Save| {
        for (name, text) in files {
            fs::write(here.join(name), save(&text.replace("HERE", here.to_str().unwrap())))
                .unwrap();
        }
        let file = Flowfile::load(&here.join(files[0].0), &[]);
        let file = file.unwrap_or_else(|report| panic!("{how}: {report}"));
        let registry = cuflow_blocks::registry();
        let plan = Plan::new(file.graph(), &registry, &Device::cpu(), &Options::default());
        format!("{:?}", plan.unwrap_or_else(|error| panic!("{how}: {error}")).stages())
    };
    let plain = plan("plain", |text| text.into());
    assert!(plain.contains(expected), "{plain}");
    for (how, save) in SAVES {
        assert_eq!(plan(how, save), plain, "{how}");
    }
}

#[test]
fn a_toml_file_and_its_subgraph() {
    let files = [("Récepteur FM.TOML", TOML), ("pièces détachées/étage 1.toml", SUBGRAPH)];
    assert_alike(files, "dtype: Float32, shape: [], rate: Some(16000.0)");
}

#[test]
fn a_grc_file_and_its_hierarchical_block() {
    let files = [("Récepteur FM.GRC", GRC), ("pièces détachées/étage 1.GRC", HIERARCHICAL)];
    assert_alike(files, "rx/c");
}

//! Other programs read what cuflow writes, and cuflow reads what they write.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use cuflow::{Device, Options};

use crate::support::scratch::Scratch;
use crate::support::{Need, Suite, folder};

const SCRIPT: &[u8] = include_bytes!("peers.py");
/// Names a folder with 5 GB to spare.
const LARGE_FILES: &str = "CUFLOW_LARGE_FILES";
/// Every format holds these exactly, as pairs of I and Q.
const VALUES: [f32; 8] = [-1.0, 0.5, 0.0, -0.25, 0.125, 0.75, -0.5, 0.25];

pub fn add(suite: &mut Suite) {
    let (peers, name) =
        (Need::That(are_installed), |name| format!("cpu::lost_data::peers::{name}"));
    suite.test(&name("they_read_and_validate_every_type"), &[peers], they_read_every_type);
    suite.test(&name("what_they_write_reads_right"), &[peers], what_they_write_reads_right);
    let needs = [peers, Need::Folder(LARGE_FILES)];
    suite.test(&name("a_wav_past_4_gib_is_written_as_rf64"), &needs, a_wav_past_4_gib);
}

fn python() -> PathBuf {
    std::env::var_os("CUFLOW_PYTHON").unwrap_or("python3".into()).into()
}

pub fn are_installed() -> bool {
    static FOUND: OnceLock<bool> = OnceLock::new();
    // Importing them would slow every start of the suite.
    let look = "from importlib.util import find_spec as f; assert f('sigmf') and f('soundfile')";
    let is_found =
        || Command::new(python()).args(["-c", look]).output().is_ok_and(|run| run.status.success());
    *FOUND.get_or_init(is_found)
}

fn run_script(scratch: &Scratch, arguments: &str) -> String {
    scratch.program(python(), &format!("- {arguments}")).input(SCRIPT).succeeds().text().into()
}

/// The samples of each recording, as NumPy's `dtype`.
pub fn read(scratch: &Scratch, dtype: &str, names: &[String]) -> Vec<Vec<u8>> {
    run_script(scratch, &format!("read {dtype} {}", names.join(" ")));
    names.iter().map(|name| scratch.read(&format!("{name}.read"))).collect()
}

fn run(scratch: &Scratch, sketch: &str) {
    scratch.run(sketch, &Device::cpu(), &Options::default());
}

fn they_read_every_type() {
    let (scratch, mut names) = (Scratch::new(), Vec::new());
    let meta = serde_json::json!({
        "global": {
            "core:datatype": "cf32_le", "core:sample_rate": 8000,
            "core:extensions": [{"name": "signal", "version": "1.0.0", "optional": true}],
        },
        "captures": [
            {"core:sample_start": 0, "core:frequency": 1e9, "core:datetime": "2026-01-02T03:04:05Z"},
            {"core:sample_start": 2, "core:frequency": 2e9, "core:global_index": 90},
        ],
        "annotations": [{"core:sample_start": 1, "core:sample_count": 9, "core:label": null,
                         "signal:detail": {"order": 2}}],
    });
    scratch.write("in.sigmf-meta", meta.to_string().as_bytes());
    scratch.write("in.sigmf-data", &VALUES);
    let sources = [
        "<in.sigmf-meta | stream_to_tagged_stream(packet_len = 3)",
        "<in.sigmf-data(format = 'f32', rate = 8000)",
        "<in.sigmf-data(format = 'cf32', rate = 8000, shape = 2)",
    ];
    let sigmf = &["i8", "i16", "i32", "f32", "f64"][..];
    let wav = &["u8", "i16", "i24", "i32", "f32", "f64"][..];
    for source in sources {
        let mut sketch = format!("{source} | x = copy()\n");
        for (extension, types) in
            [("sigmf-meta", sigmf), ("sigmf", sigmf), ("wav", wav), ("npy", &["auto"])]
        {
            for sample_type in types {
                let name = format!("{}_{sample_type}.{extension}", names.len());
                sketch += &format!("x | >{name}(sample_type = '{sample_type}')\n");
                names.push(name);
            }
        }
        run(&scratch, &sketch);
    }
    for (bytes, name) in read(&scratch, "float32", &names).iter().zip(&names) {
        assert_eq!(bytemuck::pod_collect_to_vec::<u8, f32>(bytes), VALUES, "{name}");
    }
}

fn what_they_write_reads_right() {
    let scratch = Scratch::new();
    scratch.write("values.f32", &VALUES);
    let names = run_script(&scratch, "write values.f32");
    assert_eq!(names.lines().count(), 3 * 6 + 2 * 2 * 13 + 1);
    for name in names.lines() {
        run(&scratch, &format!("<{name} | >out.bin"));
        assert_eq!(scratch.read::<f32>("out.bin"), VALUES, "{name}");
    }
}

fn a_wav_past_4_gib() {
    const ITEMS: u64 = (1 << 30) + 1000;
    let (scratch, large) = (Scratch::new(), tempfile::tempdir_in(folder(LARGE_FILES)).unwrap());
    let (wav, input) = (large.path().join("x.wav").display().to_string(), super::noise(4 * 1009));
    scratch.write("in.ci16", &input);
    let source = "<in.ci16(rate = 8000, scale = false, repeat = true)";
    run(&scratch, &format!("{source} | head(items = {ITEMS}) | >{wav}"));
    let last = &input[4 * ((ITEMS - 1) % 1009) as usize..][..4];
    let [i, q]: [i16; 2] = bytemuck::pod_read_unaligned(last);
    assert_eq!(run_script(&scratch, &format!("last {wav}")), format!("RF64 {ITEMS} {i} {q}\n"));
    run(&scratch, &format!("<{wav}(scale = false, offset = {}) | >last.ci16", ITEMS - 1));
    assert_eq!(scratch.read::<u8>("last.ci16"), last);
}

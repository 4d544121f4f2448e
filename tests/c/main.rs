//! Installs the C library that Cargo has just built, and builds programs against what was installed.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Trial};
use tempfile::TempDir;

const CRATE: &str = env!("CARGO_MANIFEST_DIR");
const RECORDINGS: &str = "CUFLOW_RECORDINGS";

const SCALE: &str = r#"
version = 1
connect = ["in -> scale -> out"]
vars = { gain = 1.0 }
[blocks]
in = { type = "app_source", dtype = "float32", shape = 2, rate = 100 }
scale = { type = "multiply_const", k = "gain" }
out = { type = "app_sink" }
"#;
const FULL: &str = r#"
version = 1
connect = ["in -> out"]
[blocks]
in = { type = "app_source" }
out = { type = "file_sink", path = "/dev/full", format = "cf32" }
"#;

fn in_checkout(path: &str) -> PathBuf {
    Path::new(CRATE).join("../..").join(path)
}

fn succeeds(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn installed() -> TempDir {
    let prefix = TempDir::new().unwrap();
    let library = std::env::current_exe().unwrap().with_file_name("libcuflow_c.so");
    succeeds(
        Command::new("bash").arg(Path::new(CRATE).join("install")).args([prefix.path(), &library]),
    );
    prefix
}

/// Builds `source` as the page says to, and gives the command that runs it.
fn build(prefix: &Path, compiler: &str, source: &str) -> Command {
    let line = format!(
        "{compiler} -Wall -Wextra -Werror -pedantic \"$0\" -pthread \
         $(pkg-config --cflags --libs cuflow) -o program"
    );
    let mut shell = Command::new("sh");
    shell.args(["-c", &line]).arg(in_checkout(source)).current_dir(prefix);
    succeeds(shell.env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig")));
    let mut program = Command::new(prefix.join("program"));
    program.current_dir(prefix);
    program
}

fn the_header_is_current() {
    let config = cbindgen::Config::from_root_or_default(CRATE);
    let builder = cbindgen::Builder::new().with_config(config);
    let mut header = Vec::new();
    builder.with_src(Path::new(CRATE).join("src/lib.rs")).generate().unwrap().write(&mut header);
    let path = Path::new(CRATE).join("include/cuflow.h");
    if std::env::var_os("CUFLOW_WRITE_HEADER").is_some() {
        fs::write(&path, &header).unwrap();
    }
    assert!(fs::read(path).unwrap() == header, "run this again with CUFLOW_WRITE_HEADER=1");
}

fn every_call(compiler: &str) {
    let prefix = installed();
    fs::write(prefix.path().join("scale.toml"), SCALE).unwrap();
    fs::write(prefix.path().join("full.toml"), FULL).unwrap();
    succeeds(build(prefix.path(), compiler, "tests/c/calls.c").arg(env!("CARGO_PKG_VERSION")));
}

fn it_exports_only_its_own_names_and_needs_no_driver() {
    let library = installed();
    let library = library.path().join("lib/libcuflow.so");
    let symbols = String::from_utf8(succeeds(Command::new("nm").arg("-D").arg(library))).unwrap();
    for line in symbols.lines() {
        let name = line.split_whitespace().last().unwrap();
        let is_ours = name.starts_with("cuflow_");
        assert_eq!(!line.starts_with(' '), is_ours, "{line}");
        assert!(is_ours || !name.starts_with("cu"), "{line}");
    }
}

/// The answers are those of the README beside the recordings.
fn the_example_receives_a_real_recording() {
    let prefix = installed();
    let folder = PathBuf::from(std::env::var_os(RECORDINGS).unwrap());
    let mut program = build(prefix.path(), "cc -std=c99", "flowgraphs/embedded/receive.c");
    program.arg(in_checkout("flowgraphs/embedded/receiver.toml"));
    program.stdin(File::open(folder.join("nbfm_voice_144470k_280k.cu8")).unwrap());
    let bytes = succeeds(&mut program);
    let hertz = |sample: &[u8; 4]| 2500.0 * f64::from(f32::from_le_bytes(*sample));
    let audio: Vec<f64> = bytes.as_chunks().0.iter().map(hertz).collect();
    assert_eq!(audio.len(), 345_600);
    let voice = &audio[56_000..246_400];
    let mean = voice.iter().sum::<f64>() / voice.len() as f64;
    let variance = voice.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / voice.len() as f64;
    assert!((mean - 271.07).abs() <= 0.005 && (variance.sqrt() - 476.0).abs() <= 0.05);
}

fn main() -> ExitCode {
    let has = |program| Command::new(program).arg("--version").output().is_ok();
    let has_c = has("cc") && has("pkg-config");
    let has_data = std::env::var_os(RECORDINGS).is_some();
    let tests: [(&str, bool, fn()); 5] = [
        ("the_header_is_current", true, the_header_is_current),
        ("every_call_from_c", has_c, || every_call("cc -std=c99")),
        ("every_call_from_cpp", has_c && has("c++"), || every_call("c++ -x c++")),
        (
            "it_exports_only_its_own_names",
            has("nm"),
            it_exports_only_its_own_names_and_needs_no_driver,
        ),
        (
            "the_example_receives_a_real_recording",
            has_c && has_data,
            the_example_receives_a_real_recording,
        ),
    ];
    let trial = |(name, can_run, body): (&str, bool, fn())| {
        let run = move || {
            body();
            Ok(())
        };
        Trial::test(name, run).with_ignored_flag(!can_run)
    };
    libtest_mimic::run(&Arguments::from_args(), tests.map(trial).into()).exit_code()
}

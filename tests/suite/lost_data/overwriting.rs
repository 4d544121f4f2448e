//! No file is harmed by a sink that names an input, or by a run that fails to start.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use cuflow::{Batch, Block, BlockType, Done, Options, Outbox, Stage};

use super::{RECORDINGS, Reader, noise, sink, start};
use crate::support::measure::assert_mentions;
use crate::support::process::executable;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    let cpu = &[Target::Cpu];
    crate::tests! { suite, "lost_data":
        no_alias_of_an_input_is_overwritten on cpu,
        a_flowgraph_file_is_not_overwritten on cpu,
        a_run_that_fails_to_start_at_any_stage_harms_nothing on &Target::PLAIN,
        a_run_with_no_samples_replaces_its_outputs on cpu,
        the_shells_append_is_honoured on cpu,
        a_python_blocks_file_is_not_overwritten on cpu,
        a_second_run_may_not_share_an_output on cpu,
        appending_to_half_a_sample_is_refused on cpu,
    }
}

fn contents(scratch: &Scratch) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let files = fs::read_dir(scratch.folder()).unwrap().map(|file| file.unwrap().path());
    files.map(|file| (file.clone(), fs::read(file).ok())).collect()
}

#[track_caller]
fn assert_refused(scratch: &Scratch, arguments: &str, why: &str) {
    let before = contents(scratch);
    let printed = scratch.cuflow(&format!("run {arguments} --device cpu")).exits(2);
    assert_mentions(&printed.stderr, &[why]);
    assert!(contents(scratch) == before, "{}", printed.stderr);
}

fn no_alias_of_an_input_is_overwritten(_: Target) {
    let scratch = Scratch::new();
    scratch.write("in.ci16", &noise(400));
    scratch.write("x.sigmf-data", &noise(400));
    scratch.write("x.sigmf-meta", br#"{"global": {"core:datatype": "ci16_le"}}"#);
    let foreign = br#"{"global": {"core:datatype": "ci16_le", "core:dataset": "in.ci16"}}"#;
    scratch.write("foreign.sigmf-meta", foreign);
    scratch.write("meta.dat", include_bytes!("../../oracles/file_meta/detached.dat"));
    scratch.write("meta.hdr", include_bytes!("../../oracles/file_meta/detached.dat.hdr"));
    fs::hard_link(scratch.path("in.ci16"), scratch.path("hard")).unwrap();
    for (link, target) in
        [("soft", "in.ci16"), ("y.sigmf-data", "in.ci16"), ("folder", "."), ("dangling", "new")]
    {
        symlink(target, scratch.path(link)).unwrap();
    }
    for sketch in [
        "<in.ci16 | >in.ci16(append = true)",
        "<in.ci16 | >hard",
        "<in.ci16 | >soft",
        "<soft(format = 'ci16') | >folder/./in.ci16",
        "<in.ci16 | >y.sigmf-meta",
        "<x.sigmf-data(format = 'ci16') | >x.sigmf-meta",
        "<x.sigmf-data | tag_debug(path = 'x.sigmf-meta')",
        "<x.sigmf-data(format = 'ci16') | tag_debug(path = 'x.sigmf-meta')",
        "<foreign.sigmf-meta | >hard",
        "<*.ci16 | >soft",
        "<in.ci16 | waterfall_sink(path = 'hard')",
        "file_meta_source(path = 'meta.dat', header = 'meta.hdr') | >meta.hdr",
        "x = <in.ci16 | >new\nx | >folder/new",
        "x = <in.ci16 | >new\nx | >dangling",
        "x = <in.ci16 | >new.sigmf-meta\nx | >new.sigmf-data",
    ] {
        scratch.sketch(sketch);
        assert_refused(&scratch, "graph.toml", "would overwrite");
    }
    for (sketch, redirection) in
        [("<-(format = 'ci16') | >hard", "<in.ci16"), ("<in.ci16 | >-", ">>hard")]
    {
        scratch.sketch(sketch);
        let script = format!(r#""$CUFLOW" run graph.toml --device cpu {redirection}"#);
        let shell = scratch.program("sh", "").env("CUFLOW", executable());
        assert_mentions(&shell.input(script.as_bytes()).exits(2).stderr, &["would overwrite"]);
        assert_eq!(scratch.read::<u8>("in.ci16"), noise(400));
    }
}

fn a_flowgraph_file_is_not_overwritten(_: Target) {
    let (scratch, why) = (Scratch::new(), "would overwrite the flowgraph file");
    scratch.sketch("null_source() | head(items = 1) | out = >graph.toml");
    assert_refused(&scratch, "graph.toml", why);

    let part = "inputs = ['a']\noutputs = ['b']\nconnect = ['a -> h -> b']
                [blocks]\nh = { type = 'head', items = 1 }";
    scratch.write("part.toml", part.as_bytes());
    scratch.sketch("null_source() | part.toml() | >part.toml");
    assert_refused(&scratch, "graph.toml", why);

    let grc = "options: {parameters: {id: x}}
blocks:
- {name: a, id: blocks_vector_source_x, parameters: {repeat: 'False'}}
- {name: b, id: blocks_file_sink, parameters: {file: x.grc}}
connections: [[a, '0', b, '0']]
metadata: {file_format: 1}";
    scratch.write("x.grc", grc.as_bytes());
    assert_refused(&scratch, "x.grc", why);
}

fn a_python_blocks_file_is_not_overwritten(target: Target) {
    let mut scratch = Scratch::new();
    // Any stage can stand for the class, since nothing runs.
    scratch.registry.add(cuflow_blocks::python::block_type(|builder, _, _| {
        builder.push(Stage::host(Vec::new(), |_| Ok(Failing("work"))))
    }));
    scratch.write("block.py", b"class Block: ...");
    let sketch = "x = null_source() | python(class = '${here}/block.py:Block')\nx | >block.py";
    let plan = scratch.try_plan(sketch, &target.device(0), &Options::default());
    assert_mentions(&plan.err().unwrap(), &["would overwrite", "block.py"]);
}

/// A block that fails at the stage of this name.
struct Failing(&'static str);

impl Failing {
    fn pass(&self, stage: &str) -> Result<()> {
        ensure!(self.0 != stage, "it fails at {stage}");
        Ok(())
    }

    fn block_type(stage: &'static str, outputs: &'static [&'static str]) -> BlockType {
        let block = BlockType::new("failing", "", move |builder| {
            let signals = vec![builder.input(0).clone(); outputs.len()];
            let make = move |_: &cuflow::Setup<'_>| Self(stage).pass("setup").map(|()| Self(stage));
            builder.push(Stage::host(signals, make))
        });
        block.outputs(outputs)
    }
}

impl Block for Failing {
    fn start(&mut self) -> Result<()> {
        self.pass("start")
    }

    fn begin(&mut self, _: &Outbox) -> Result<()> {
        // Time for the other branches to get going, if anything let them.
        std::thread::sleep(std::time::Duration::from_millis(100));
        self.pass("begin")
    }

    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        self.pass("work")?;
        batch.discard()
    }
}

/// A folder in which every kind of output exists, and a sketch that writes them all from `x`.
fn with_old_outputs() -> (Scratch, String) {
    let scratch = Scratch::new();
    for name in RECORDINGS.iter().chain(&["x.sigmf-data", "x.png", "tags", "messages", "more.ci16"])
    {
        scratch.write(name, b"precious");
    }
    let sinks = Reader::Cuflow.outputs().into_iter().map(|name| format!("x | {}\n", sink(name)));
    let others = "x | waterfall_sink(path = '${here}/x.png')
                  x | tag_debug(path = '${here}/tags')
                  x | >more.ci16(append = true)
                  x | pdus = tagged_stream_to_pdu()
                  lines = message_debug(path = '${here}/messages')
                  pdus:pdus | lines:in\n";
    (scratch, String::from_iter(sinks) + others)
}

fn a_run_that_fails_to_start_at_any_stage_harms_nothing(target: Target) {
    let source = "null_source(rate = 8000)";
    // It is the last to be made and started, or stands before all the sinks, or beside them.
    let last = format!("x = {source}\nSINKS x | >new.sigmf-meta\nx | copy() | copy() | failing()");
    let first = format!("{source} | x = failing()\nSINKS");
    let beside = format!("x = {source}\nSINKS {source} | failing()");
    for (stage, sketch, outputs) in [
        ("setup", &last, &[][..]),
        ("start", &last, &[]),
        ("begin", &first, &["out"]),
        ("begin", &beside, &[]),
        ("work", &first, &["out"]),
    ] {
        let (mut scratch, sinks) = with_old_outputs();
        scratch.registry.add(Failing::block_type(stage, outputs));
        let before = contents(&scratch);
        let sketch = sketch.replace("SINKS", &sinks);
        let plan = scratch.plan(&sketch, &target.device(0), &Options::default());
        let error = plan.start().and_then(|run| run.wait()).unwrap_err();
        assert_mentions(&format!("{error:#}"), &[&format!("it fails at {stage}")]);
        assert_eq!(contents(&scratch), before, "{stage}");
    }
}

fn a_run_with_no_samples_replaces_its_outputs(target: Target) {
    let (scratch, sinks) = with_old_outputs();
    let sketch = format!("null_source(rate = 8000) | x = head(items = 0)\n{sinks}");
    scratch.run(&sketch, &target.device(0), &Options::default());
    let is_old =
        |(_, content): &(PathBuf, Option<Vec<u8>>)| content.as_deref() == Some(b"precious");
    let old = Vec::from_iter(contents(&scratch).into_iter().filter(is_old).map(|(name, _)| name));
    assert_eq!(old, [scratch.path("more.ci16")]);
    let names = RECORDINGS.map(String::from);
    assert!(Reader::Cuflow.read(&scratch, &names[..4]).iter().all(Vec::is_empty));
}

fn the_shells_append_is_honoured(_: Target) {
    let scratch = Scratch::new();
    scratch.write("in.u8", b"new");
    symlink("/dev/stdout", scratch.path("link")).unwrap();
    for path in ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "/dev/fd/7", "link"] {
        scratch.write("log", b"old ");
        scratch.sketch(&format!("<in.u8(scale = false) | >{path}"));
        scratch.shell("cuflow run graph.toml --device cpu >>log 7>>log").succeeds();
        assert_eq!(scratch.read::<u8>("log"), b"old new", "{path}");
    }
}

fn appending_to_half_a_sample_is_refused(_: Target) {
    let scratch = Scratch::new();
    scratch.write("x.ci16", &noise(403));
    scratch.sketch("null_source() | head(items = 1) | >x.ci16(append = true)");
    assert_refused(&scratch, "graph.toml", "truncate -s -3");
}

fn a_second_run_may_not_share_an_output(_: Target) {
    let scratch = Scratch::new();
    let (mut first, _log) = start(&scratch, "<-(format = 'u8') | >x.u8", "");
    let second = || scratch.cuflow("run graph.toml --device cpu").input(b"the second");
    assert_mentions(&second().exits(1).stderr, &["x.u8", "has locked it"]);
    first.0.stdin.take().unwrap().write_all(b"first").unwrap();
    assert_eq!(first.finish().0, Some(0));
    assert_eq!(scratch.read::<u8>("x.u8"), b"first");
    second().succeeds();
}

//! Outputs are complete after a stop or a signal, and open after a kill.

use std::fs;
use std::io;
use std::thread::sleep;
use std::time::Duration;

use cuflow::Options;
use libc::{SIGHUP, SIGINT, SIGKILL, SIGTERM};

use super::{Reader, SEQUENCES, noise, read_back, sink, start, with_each_reader};
use crate::support::measure::assert_mentions;
use crate::support::patience::wait_until;
use crate::support::process::executable;
use crate::support::scratch::{Scratch, items};
use crate::support::{Suite, Target};

/// Of the recording that is repeated for ever.
const PERIOD: usize = 4 * 1009;
const KILLS: usize = 8;

pub fn add(suite: &mut Suite) {
    with_each_reader(suite, "a_signal_leaves_every_output_complete", signals);
    with_each_reader(suite, "a_kill_at_any_moment_leaves_outputs_that_open", kills);
    let cpu = &[Target::Cpu];
    crate::tests! { suite, "lost_data":
        outputs_are_complete_and_closed_while_the_graph_still_exists on &Target::PLAIN,
        nohup_keeps_the_run_going on cpu,
        a_part_that_was_killed_as_it_opened_is_ignored on cpu,
    }
}

/// A graph that writes `in.ci16`, with tags, to each of `names` and to a picture, in `folder`.
fn everything(source: &str, folder: &str, names: &[&str]) -> String {
    let sinks = names.iter().map(|name| format!("x | {}\n", sink(&format!("{folder}/{name}"))));
    format!(
        "<in.ci16(rate = 8000, scale = false, {source}) | x = stream_to_tagged_stream(packet_len = 50)
         <in.ci16({source}) | waterfall_sink(path = '${{here}}/{folder}/x.png')
         x | tags = tag_debug(path = '${{here}}/{folder}/tags')
         {}",
        String::from_iter(sinks)
    )
}

fn with_input() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in.ci16", &noise(PERIOD));
    scratch
}

/// Waits until each file has samples, and each sequence has a second part.
fn wait_for_samples(scratch: &Scratch, folder: &str, reader: Reader) {
    let has_samples = |name: &&str| {
        let name = name.replace("sigmf-meta", "sigmf-data");
        let mut files = fs::read_dir(scratch.path(folder)).unwrap().map(Result::unwrap);
        files.any(|file| {
            let found = file.file_name().into_string().unwrap();
            match name.split_once("{part}") {
                Some((_, end)) => found.ends_with(end) && found.contains("Z_0000000000001000"),
                None => found == name && file.metadata().unwrap().len() > 5000,
            }
        })
    };
    wait_until("samples are written", || reader.outputs().iter().all(has_samples));
}

fn is_the_input_repeated(bytes: &[u8]) -> bool {
    let input = noise(PERIOD);
    bytes.chunks(PERIOD).all(|chunk| input.starts_with(chunk))
}

fn assert_complete(reader: Reader, scratch: &Scratch, folder: &str, items: usize) {
    let names = Vec::from_iter(reader.outputs().iter().map(|name| format!("{folder}/{name}")));
    for (bytes, name) in reader.read(scratch, &names).iter().zip(&names) {
        assert_eq!(bytes.len(), 4 * items, "{name}");
        assert!(is_the_input_repeated(bytes), "{name}");
    }
    let tags = Vec::from_iter((0..items as u64).step_by(50));
    assert_eq!(scratch.tagged(&format!("{folder}/tags")), tags);
    for name in ["x.sigmf", "x.sigmf-meta"] {
        let sketch =
            format!("<{folder}/{name} | tag_debug(path = '${{here}}/tags', key = 'annotation')");
        scratch.run(&sketch, &Target::Cpu.device(0), &Options::default());
        assert_eq!(scratch.tagged("tags"), tags, "{name}");
    }
    assert!(scratch.read::<u8>(&format!("{folder}/x.png")).ends_with(b"IEND\xae\x42\x60\x82"));
}

fn signals(reader: Reader) {
    let scratch = with_input();
    for (folder, signal) in [("int", SIGINT), ("term", SIGTERM), ("hup", SIGHUP)] {
        fs::create_dir(scratch.path(folder)).unwrap();
        let sketch = everything("repeat = true", folder, &reader.outputs());
        let (child, log) = start(&scratch, &sketch, "--batch 61");
        wait_for_samples(&scratch, folder, reader);
        child.signal(signal);
        // A terminal that closes sends it more than once.
        if signal == SIGHUP {
            sleep(Duration::from_millis(1));
            child.signal(signal);
        }
        let log = io::read_to_string(log).unwrap();
        assert_eq!(child.finish().0, Some(0), "{log}");
        let (_, summary) = log.split_once("\n  tags: ").unwrap();
        let items = summary.split(' ').next().unwrap().parse().unwrap();
        assert_complete(reader, &scratch, folder, items);
    }
}

fn kills(reader: Reader) {
    let (scratch, mut random, mut names) = (with_input(), fastrand::Rng::with_seed(2), Vec::new());
    for round in 0..KILLS {
        let folder = format!("round{round}");
        fs::create_dir(scratch.path(&folder)).unwrap();
        scratch.write(&format!("{folder}/x.png"), b"old");
        let sketch = everything("repeat = true", &folder, &reader.outputs());
        // In small batches, most of the time goes in the calls that write.
        let (child, _log) = start(&scratch, &sketch, "--batch 61");
        wait_for_samples(&scratch, &folder, reader);
        sleep(Duration::from_micros(random.u64(..10_000)));
        child.signal(SIGKILL);
        assert_eq!(child.finish().0, None);
        assert_eq!(scratch.read::<u8>(&format!("{folder}/x.png")), b"old");
        names.extend(reader.outputs().iter().map(|name| format!("{folder}/{name}")));
    }
    for (bytes, name) in reader.read(&scratch, &names).iter().zip(&names) {
        assert!(!bytes.is_empty() && is_the_input_repeated(bytes), "{name}");
    }
}

fn outputs_are_complete_and_closed_while_the_graph_still_exists(target: Target) {
    let scratch = with_input();
    for ending in ["end", "stop", "drop"] {
        fs::create_dir(scratch.path(ending)).unwrap();
        let source = format!("repeat = {}", ending != "end");
        let sketch = everything(&source, ending, &Reader::Cuflow.outputs());
        let mut options = Options::default();
        options.batch = Some(61);
        let run = scratch.plan(&sketch, &target.device(0), &options).start().unwrap();
        // It keeps the graph, with every block's description.
        let handle = run.handle();
        if ending != "end" {
            wait_for_samples(&scratch, ending, Reader::Cuflow);
        }
        match ending {
            "end" => assert_eq!(items(&run.wait().unwrap(), "tags"), PERIOD as u64 / 4),
            "stop" => {
                handle.stop();
                run.wait().unwrap();
            }
            _ => drop(run),
        }
        let open = fs::read_dir("/proc/self/fd").unwrap().flatten();
        let mut open = open.filter_map(|descriptor| descriptor.path().read_link().ok());
        assert_eq!(open.find(|file| file.starts_with(scratch.path(ending))), None);
        let counts = handle.counts();
        let written = counts.iter().find(|count| count.stage.name == "tags").unwrap().items;
        assert_complete(Reader::Cuflow, &scratch, ending, written as usize);
    }
}

fn nohup_keeps_the_run_going(_: Target) {
    let scratch = Scratch::new();
    scratch.sketch("<-(format = 'ci16') | >x.ci16");
    scratch.write("run", br#"trap '' HUP; exec "$CUFLOW" run graph.toml --device cpu"#);
    let mut child = scratch.program("sh", "run").env("CUFLOW", executable()).spawn();
    let mut input = child.0.stdin.take().unwrap();
    for bytes in [400, 800, 1200] {
        io::Write::write_all(&mut input, &[0; 400]).unwrap();
        let size = || scratch.path("x.ci16").metadata().map_or(0, |file| file.len());
        wait_until("the samples are written", || size() == bytes);
        child.signal(SIGHUP);
    }
    drop(input);
    let (status, summary) = child.finish();
    assert!(status == Some(0) && summary.starts_with("done in"), "{summary}");
}

fn a_part_that_was_killed_as_it_opened_is_ignored(_: Target) {
    for name in &SEQUENCES[1..] {
        let scratch = with_input();
        let sketch = format!("<in.ci16(rate = 8000, scale = false) | {}", sink(name));
        scratch.run(&sketch, &Target::Cpu.device(0), &Options::default());
        let files = fs::read_dir(scratch.folder()).unwrap().map(|file| file.unwrap().path());
        // The last part has the bytes from 4000 on.
        let is_last =
            |file: &std::path::PathBuf| file.to_string_lossy().contains("Z_0000000000004000");
        files.filter(is_last).for_each(|file| fs::write(file, b"").unwrap());
        assert_eq!(read_back(&scratch, name), noise(PERIOD)[..4000], "{name}");
        scratch.sketch(&format!("<{name} | null_sink()"));
        let printed = scratch.cuflow("run graph.toml --device cpu").succeeds();
        assert_mentions(&printed.stderr, &["ignoring the last part", "0000000000004000"]);
    }
}

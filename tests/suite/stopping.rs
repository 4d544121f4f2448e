//! The ways to end a `cuflow run` that would go on for ever.

use std::io::{BufRead, BufReader, Read};
use std::thread;
use std::time::{Duration, Instant};

use libc::{SIGINT, SIGTERM};

use crate::support::measure::{Audio, Waterfall, assert_mentions, assert_near};
use crate::support::patience::wait_until;
use crate::support::process::{Running, flags};
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    let (plain, cpu) = (&Target::PLAIN, &[Target::Cpu]);
    crate::tests! { suite, "stopping":
        sigint_leaves_complete_files on plain,
        sigterm_leaves_complete_files on cpu,
        duration_leaves_complete_files on plain,
        a_second_sigint_quits_at_once on cpu,
        a_closed_pipe_ends_the_run_cleanly on cpu,
    }
}

const ENDLESS_TONE: &str = "
    sig_source(dtype = 'float32', rate = 48e3, frequency = 6e3, amplitude = 0.5) | paced
    paced = throttle() | audio = >tone.wav
    paced | waterfall_sink(path = 'tone.png')";

fn start(sketch: &str, options: &str) -> (Scratch, Running) {
    let scratch = Scratch::new();
    scratch.sketch(sketch);
    let child = scratch.cuflow(&format!("run graph.toml {options}")).spawn();
    (scratch, child)
}

/// Waits for the run of [`ENDLESS_TONE`], and gives the seconds of audio that it wrote.
fn assert_stops_cleanly(scratch: &Scratch, child: Running) -> f64 {
    let (status, summary) = child.finish();
    assert_eq!(status, Some(0), "{summary}");
    let audio = Audio::parse(&scratch.read("tone.wav"));
    assert_mentions(&summary, &["stopped after", &format!("audio: {} items", audio.samples.len())]);
    assert_near("the tone, up to the last sample", audio.tone(6e3).0, 0.5, 1e-4);
    // A real stream's picture spans half the rate, so its bins are two columns wide.
    assert_eq!(Waterfall::parse(&scratch.read("tone.png")).brightest_column() / 2, 128);
    audio.samples.len() as f64 / 48e3
}

fn signal_leaves_complete_files(signal: i32, target: Target) {
    let (scratch, child) = start(ENDLESS_TONE, flags(target));
    let written = || scratch.path("tone.wav").metadata().map_or(0, |file| file.len());
    wait_until("audio is written", || written() > 20_000);
    child.signal(signal);
    assert_stops_cleanly(&scratch, child);
}

fn sigint_leaves_complete_files(target: Target) {
    signal_leaves_complete_files(SIGINT, target);
}

fn sigterm_leaves_complete_files(target: Target) {
    signal_leaves_complete_files(SIGTERM, target);
}

fn duration_leaves_complete_files(target: Target) {
    let began = Instant::now();
    let (scratch, child) = start(ENDLESS_TONE, &format!("{} --duration 1", flags(target)));
    let seconds = assert_stops_cleanly(&scratch, child);
    assert!(began.elapsed() >= Duration::from_secs(1));
    assert!((0.5..2.0).contains(&seconds), "{seconds} s of audio");
}

fn a_second_sigint_quits_at_once(target: Target) {
    let (_scratch, mut child) = start("null_source() | >-", flags(target));
    let mut samples = child.0.stdout.take().unwrap();
    samples.read_exact(&mut [0]).unwrap();
    // At this pace the megabytes in flight would take many seconds to drain.
    thread::spawn(move || {
        while samples.read_exact(&mut [0; 4096]).is_ok() {
            thread::sleep(Duration::from_millis(50));
        }
    });
    child.signal(SIGINT);
    let mut notes = BufReader::new(child.0.stderr.take().unwrap()).lines();
    assert!(notes.any(|line| line.unwrap().contains("Ctrl-C again quits now")));
    // One that came sooner would pass for an echo of the first.
    thread::sleep(Duration::from_millis(150));
    assert!(child.0.try_wait().unwrap().is_none(), "it did not drain");
    child.signal(SIGINT);
    assert_eq!(child.finish().0, Some(128 + SIGINT));
}

fn a_closed_pipe_ends_the_run_cleanly(target: Target) {
    let (_scratch, mut child) = start("null_source() | >-", flags(target));
    child.0.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let (status, summary) = child.finish();
    assert_eq!(status, Some(0), "{summary}");
}

//! A write that fails is an error, and leaves what fitted.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::thread::sleep;
use std::time::Duration;

use super::{Reader, noise, read_back, sink, start, with_each_reader};
use crate::support::measure::assert_mentions;
use crate::support::patience::wait_until;
use crate::support::process::executable;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

const SOURCE: &str = "<-(format = 'ci16', rate = 8000, scale = false)";

pub fn add(suite: &mut Suite) {
    with_each_reader(suite, "a_full_file_keeps_the_items_that_fitted", keeps_what_fitted);
    with_each_reader(suite, "metadata_that_does_not_fit_costs_no_samples", metadata_does_not_fit);
    let cpu = &[Target::Cpu];
    crate::tests! { suite, "lost_data":
        a_header_that_does_not_fit_is_an_error on cpu,
        a_picture_that_does_not_fit_leaves_the_old_one on cpu,
        a_full_device_fails_every_kind_of_sink on cpu,
        a_sink_that_fails_costs_the_others_nothing on cpu,
        what_a_stalled_pipe_misses_is_a_loss on cpu,
        an_output_that_was_deleted_fails_the_run on cpu,
        a_closed_pipe_ends_every_kind_of_sink_quietly on cpu,
        a_warning_that_nobody_reads_does_not_end_the_run on cpu,
        a_picture_that_nothing_reads_is_an_error on cpu,
    }
}

/// Pipes `input` to a run in which no file may pass `limit` bytes, and which must therefore fail.
fn fail_at(scratch: &Scratch, sketch: &str, limit: u64, input: &[u8]) -> String {
    // Rings are files too, so the limit comes after them.
    let (mut child, log) = start(scratch, sketch, "");
    let (id, limit) = (child.0.id() as i32, libc::rlimit { rlim_cur: limit, rlim_max: limit });
    // SAFETY: it reads one `rlimit`, and the child has not been reaped, so the number is its own.
    assert_eq!(unsafe { libc::prlimit(id, libc::RLIMIT_FSIZE, &limit, std::ptr::null_mut()) }, 0);
    // It may fail before it has read all.
    let _ = child.0.stdin.take().unwrap().write_all(input);
    let log = io::read_to_string(log).unwrap();
    assert_eq!(child.finish().0, Some(1), "{sketch}\n{log}");
    assert_mentions(&log, &["cannot write", "File too large"]);
    log
}

fn keeps_what_fitted(reader: Reader) {
    // The second limit is met only by an archive's padding.
    let (scratch, input, limits) = (Scratch::new(), noise(40_000), [10_001, 42_300]);
    let cases = super::RECORDINGS.map(|name| (name, limits[0]));
    let cases = [&cases[..], &[("y.sigmf", limits[1])]].concat();
    for (name, limit) in &cases {
        let sketch = format!("{SOURCE} | stream_to_tagged_stream(packet_len = 900) | >{name}");
        assert_mentions(&fail_at(&scratch, &sketch, *limit, &input), &[&name[..2]]);
    }
    let names = Vec::from_iter(cases.iter().map(|(name, _)| name.to_string()));
    for (kept, (name, limit)) in reader.read(&scratch, &names).iter().zip(cases) {
        let framing = if name.ends_with(".sigmf") { 7 * 512 } else { 132 };
        assert!(input.starts_with(kept), "{name}");
        assert!(kept.len() as u64 >= limit - framing, "{name} has {} bytes", kept.len());
    }
    assert_eq!(scratch.read::<u8>("x.ci16"), input[..10_000]);
    let wav = scratch.read::<u8>("x.wav");
    assert_eq!(wav[4..8], (wav.len() as u32 - 8).to_le_bytes());
    assert!(scratch.read::<u8>("x.sigmf").ends_with(&[0; 1024]));
    let meta: serde_json::Value =
        serde_json::from_slice(&scratch.read::<u8>("x.sigmf-meta")).unwrap();
    assert_eq!(meta["annotations"].as_array().unwrap().len(), 2500usize.div_ceil(900));
}

fn metadata_does_not_fit(reader: Reader) {
    let (scratch, input) = (Scratch::new(), noise(4000));
    let names = ["x.sigmf", "x.sigmf-meta"].map(String::from);
    for name in &names {
        let sketch = format!("{SOURCE} | stream_to_tagged_stream(packet_len = 1) | >{name}");
        assert_mentions(&fail_at(&scratch, &sketch, 20_000, &input), &[name]);
    }
    assert!(reader.read(&scratch, &names).iter().all(|kept| *kept == input));
    assert!(scratch.read::<u8>("x.sigmf").ends_with(&[0; 1024]));
    let mut files = fs::read_dir(scratch.folder()).unwrap();
    assert!(!files.any(|file| file.unwrap().file_name().to_string_lossy().starts_with('.')));
}

fn a_header_that_does_not_fit_is_an_error(_: Target) {
    for name in Reader::Cuflow.outputs().into_iter().filter(|name| !name.ends_with(".ci16")) {
        for input in [noise(0), noise(400)] {
            let scratch = Scratch::new();
            // A new file would have had its header before the limit was set.
            let is_sequence = name.contains("{part}");
            if !is_sequence {
                scratch.write(name, b"old");
            }
            fail_at(&scratch, &format!("{SOURCE} | {}", sink(name)), 20, &input);
            // A part without its header would make the whole sequence unreadable.
            assert!(!is_sequence || fs::read_dir(scratch.folder()).unwrap().count() == 1, "{name}");
        }
    }
}

fn a_picture_that_does_not_fit_leaves_the_old_one(_: Target) {
    let scratch = Scratch::new();
    scratch.write("old.png", b"precious");
    for name in ["old.png", "new.png"] {
        let sketch = format!("<-(format = 'ci16') | waterfall_sink(path = '{name}')");
        assert_mentions(&fail_at(&scratch, &sketch, 100, &noise(40_000)), &[name]);
    }
    assert_eq!(scratch.read::<u8>("old.png"), b"precious");
    assert_eq!(fs::read_dir(scratch.folder()).unwrap().count(), 2);
}

/// Each kind of sink that can write to a pipe or a device, after a source of so many items.
fn streams_to(path: &str, items: u64) -> [String; 5] {
    let source = format!("null_source(rate = 8000) | head(items = {items})");
    [
        format!("{source} | >{path}"),
        format!("{source} | >{path}(format = 'wav')"),
        format!("{source} | stream_to_tagged_stream(packet_len = 9) | tag_debug(path = '{path}')"),
        format!(
            "s = message_strobe(message = 1, period = 1e-3, count = {items})
             d = message_debug(path = '{path}')
             s:out | d:in"
        ),
        format!("null_source() | head(items = 5000) | waterfall_sink(path = '{path}')"),
    ]
}

fn a_full_device_fails_every_kind_of_sink(_: Target) {
    let scratch = Scratch::new();
    for sketch in [streams_to("/dev/full", 10), streams_to("-", 10)].concat() {
        scratch.sketch(&sketch);
        let full = File::options().write(true).open("/dev/full").unwrap();
        let printed = scratch.cuflow("run graph.toml --device cpu").output_to(full).exits(1);
        assert_mentions(&printed.stderr, &["cannot write", "No space left"]);
    }
    scratch.sketch(&streams_to("-", 10)[2].replace("path = '-'", ""));
    let script = br#""$CUFLOW" run graph.toml --device cpu 2>$LOG"#;
    for (log, status) in [("/dev/null", 0), ("/dev/full", 1)] {
        let shell = scratch.program("sh", "").env("CUFLOW", executable()).env("LOG", log);
        shell.input(script).exits(status);
    }
}

fn a_closed_pipe_ends_every_kind_of_sink_quietly(_: Target) {
    let scratch = Scratch::new();
    for sketch in streams_to("-", 1 << 50) {
        scratch.sketch(&sketch);
        let pipe = File::from(std::os::fd::OwnedFd::from(io::pipe().unwrap().1));
        let printed = scratch.cuflow("run graph.toml --device cpu").output_to(pipe).succeeds();
        assert!(printed.stderr.starts_with("done in"), "{}", printed.stderr);
    }
}

fn a_warning_that_nobody_reads_does_not_end_the_run(_: Target) {
    let (scratch, input) = (Scratch::new(), noise(403));
    let (mut child, log) = start(&scratch, &format!("{SOURCE} | >x.wav"), "");
    drop(log);
    child.0.stdin.take().unwrap().write_all(&input).unwrap();
    assert_eq!(child.finish().0, Some(0));
    assert_eq!(read_back(&scratch, "x.wav"), input[..400]);
}

fn a_picture_that_nothing_reads_is_an_error(_: Target) {
    let scratch = Scratch::new();
    drop(scratch.fifo("pipe"));
    scratch.sketch(&streams_to("pipe", 0)[4]);
    let printed = scratch.cuflow("run graph.toml --device cpu").exits(1);
    assert_mentions(&printed.stderr, &["cannot write `pipe`", "nothing is reading it"]);
}

fn a_sink_that_fails_costs_the_others_nothing(_: Target) {
    let input = noise(40_000);
    for failing in [
        ">/dev/full",
        ">/dev/full(on_full = 'drop')",
        ">gone/p{part}.ci16",
        "tag_debug(path = '/dev/full')",
        "p = tagged_stream_to_pdu()\nd = message_debug(path = '/dev/full')\np:pdus | d:in",
    ] {
        let scratch = Scratch::new();
        fs::create_dir(scratch.path("gone")).unwrap();
        // The healthy sink is behind, since its pipe has no reader until the other has failed.
        drop(scratch.fifo("pipe"));
        let sketch = format!(
            "<-(format = 'ci16', rate = 1e6, scale = false) | x = stream_to_tagged_stream(packet_len = 9)
             x | >pipe
             x | {failing}"
        );
        let (mut child, log) = start(&scratch, &sketch, "--batch 100");
        fs::remove_dir(scratch.path("gone")).unwrap();
        let mut stdin = child.0.stdin.take().unwrap();
        stdin.write_all(&input).unwrap();
        sleep(Duration::from_millis(100));
        let mut options = File::options();
        let pipe = options.read(true).custom_flags(libc::O_NONBLOCK).open(scratch.path("pipe"));
        let log = io::read_to_string(log).unwrap();
        assert_eq!(child.finish().0, Some(1), "{log}");
        assert_mentions(&log, &["cannot write"]);
        let (mut kept, mut unread) = (Vec::new(), 0 as libc::c_int);
        pipe.unwrap().read_to_end(&mut kept).unwrap();
        // SAFETY: this request writes one `c_int`, and `stdin` is open.
        assert_eq!(unsafe { libc::ioctl(stdin.as_raw_fd(), libc::FIONREAD, &mut unread) }, 0);
        let read = &input[..input.len() - unread as usize];
        assert!(!kept.is_empty() && kept == read, "{} of {}: {log}", kept.len(), read.len());
    }
}

fn what_a_stalled_pipe_misses_is_a_loss(_: Target) {
    let scratch = Scratch::new();
    scratch.sketch("x = null_source() | >-\nx | >all");
    for (option, status) in [("", 0), ("--fail-on-loss", 1)] {
        let (mut reader, writer) = io::pipe().unwrap();
        let run = scratch.cuflow(&format!("run graph.toml --device cpu --duration 0.2 {option}"));
        let log = run.output_to(std::os::fd::OwnedFd::from(writer).into()).exits(status).stderr;
        let taken = io::copy(&mut reader, &mut io::sink()).unwrap();
        let lost = scratch.path("all").metadata().unwrap().len() - taken;
        let said =
            if status == 0 { format!("unwritten bytes: {lost}\n") } else { "fail on loss".into() };
        assert_mentions(&log, &["unwritten bytes", &said]);
    }
}

fn an_output_that_was_deleted_fails_the_run(_: Target) {
    let scratch = Scratch::new();
    for (is_renamed, status) in [(false, 1), (true, 0)] {
        let (mut child, log) = start(&scratch, &format!("{SOURCE} | >x.ci16"), "");
        let (mut stdin, path) = (child.0.stdin.take().unwrap(), scratch.path("x.ci16"));
        stdin.write_all(&noise(400)).unwrap();
        wait_until("the samples are written", || path.metadata().unwrap().len() == 400);
        if is_renamed { fs::rename(path, scratch.path("y")) } else { fs::remove_file(path) }
            .unwrap();
        drop(stdin);
        let log = io::read_to_string(log).unwrap();
        assert_eq!((child.finish().0, log.contains("was deleted")), (Some(status), !is_renamed));
    }
}

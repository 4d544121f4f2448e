//! `udp_source` and `udp_sink`, against packets that are made and read here.

use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

use cuflow::{Complex32, Device, Options, Tag};

use super::bench::*;
use crate::support::measure::assert_mentions;
use crate::support::patience::{wait_for, wait_until};
use crate::support::rig::options;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "networks::udp":
        bursts_lose_nothing_and_a_planted_gap_is_tagged on &Target::PLAIN,
        formats_cross_from_sink_to_source on &Target::PLAIN,
        streams_of_any_length_arrive_whole on CPU,
        shuffled_packets_come_out_in_order on CPU,
        a_missing_packet_is_given_up_after_the_latency on CPU,
        a_sequence_field_may_be_anywhere_and_wrap on CPU,
        bad_packets_are_counted_and_skipped on CPU,
        wild_numbers_cost_nothing on CPU,
        a_long_outage_is_filled_up_to_the_limit on CPU,
        a_sender_that_starts_again_is_followed on CPU,
        plain_packets_may_have_any_size on CPU,
        gaps_in_unsigned_samples_are_centred on CPU,
        a_loss_can_be_fatal on CPU,
        a_fatal_loss_leaves_all_that_came_before on &[Target::Cpu, Target::CheckedCpu],
        an_outage_that_is_not_filled_moves_the_clock on CPU,
        kernel_drops_are_counted_and_tagged on CPU,
        drops_behind_a_stalled_graph_are_counted_at_a_stop on CPU,
        a_slow_stream_is_prompt on CPU,
        random_packets_end_nothing on CPU,
        the_sink_numbers_its_packets on CPU,
        a_paced_sink_is_never_early on CPU,
        a_capped_buffer_names_its_setting on CPU,
        only_starting_opens_a_socket on CPU,
        mistakes_are_explained on CPU,
    }
}

const EACH: u64 = 10;
/// The long latency keeps a loaded machine from making a late packet of a reordered one.
const NUMBERED: &str = "header = 'gnuradio', format = 'i32', scale = false, latency = 600";

/// Samples that are never 0, and say which packet they are of.
fn payload(number: u64) -> Vec<i32> {
    (1..=EACH).map(|n| (number.wrapping_mul(EACH).wrapping_add(n)) as i32).collect()
}

fn numbered(number: u64) -> Vec<u8> {
    [&number.to_le_bytes(), bytemuck::cast_slice(&payload(number))].concat()
}

fn stream(numbers: impl IntoIterator<Item = u64>, lost: &[u64]) -> Vec<i32> {
    let samples = |n| if lost.contains(&n) { vec![0; EACH as usize] } else { payload(n) };
    numbers.into_iter().flat_map(samples).collect()
}

fn hear(params: &str, numbers: &[u64]) -> Heard<i32> {
    let listener = Listener::new(params);
    numbers.iter().for_each(|number| listener.send(&numbered(*number)));
    listener.finish()
}

/// The socket buffer that this process can get, of the 32 MiB that a source asks for.
fn granted_buffer() -> usize {
    let (socket, mut bytes, mut size) = (udp_socket().0, 32i32 << 20, 4);
    let (descriptor, value) = (socket.as_raw_fd(), (&raw mut bytes).cast::<libc::c_void>());
    // SAFETY: each option is one `int`.
    unsafe {
        libc::setsockopt(descriptor, libc::SOL_SOCKET, libc::SO_RCVBUF, value, size);
        libc::setsockopt(descriptor, libc::SOL_SOCKET, libc::SO_RCVBUFFORCE, value, size);
        libc::getsockopt(descriptor, libc::SOL_SOCKET, libc::SO_RCVBUF, value, &mut size);
    }
    bytes as usize / 2
}

/// GNU Radio 3990.
fn bursts_lose_nothing_and_a_planted_gap_is_tagged(target: Target) {
    const SAMPLES: usize = 366;
    let burst = (granted_buffer() / 4096).min(2000);
    let params = "header = 'gnuradio', format = 'ci16', packet_size = 1472";
    let listener = Listener::on(&target.device(1), &Options::default(), params);
    let (mut random, lost) = (fastrand::Rng::with_seed(1), burst + 5..burst + 8);
    let mut tags = Vec::new();
    for first in [0, burst, 2 * burst] {
        let mut expected = Vec::new();
        for number in first..first + burst {
            let mut parts: Vec<i16> = (0..2 * SAMPLES).map(|_| random.i16(..)).collect();
            match lost.contains(&number) {
                true => parts.fill(0),
                false => listener
                    .send(&[&(number as u64).to_le_bytes(), bytemuck::cast_slice(&parts)].concat()),
            }
            expected.extend(parts.iter().map(|part| f32::from(*part) / 32768.0));
        }
        let (samples, more) = read::<Complex32>(&listener.sink, burst * SAMPLES);
        assert!(bytemuck::cast_slice::<_, f32>(&samples) == expected);
        tags.extend(more);
    }
    assert_eq!(tags, [gap((lost.start * SAMPLES) as u64, 3 * SAMPLES as u64)]);
    assert_eq!(listener.finish::<Complex32>().tallies, [("lost packets", 3)]);
}

fn formats_cross_from_sink_to_source(target: Target) {
    let device = target.device(1);
    // Exact in 8 bits.
    let level = |n: usize| (n % 255) as f32 / 128.0 - 127.0 / 128.0;
    let sent: Vec<_> = (0..3000).map(|n| Complex32::new(level(n), level(7 * n))).collect();
    for wire in [
        "header = 'none'",
        "header = 'gnuradio', format = 'ci8'",
        "header = 'gnuradio_sized', format = 'ci16_be'",
        "header = 'sequence', sequence_size = 3, format = 'ci24'",
        "header = 'vita49'",
        "header = 'vita49', format = 'cf32'",
    ] {
        let port = free_udp_port();
        let wire = format!("port = {port}, eof = true, {wire}");
        let source = format!("udp_source({wire}, shape = 100, rate = 10)");
        let (receiving, out) = start_source(&source, &device, &Options::default());
        assert_eq!(out.signal().rate, Some(10.0));
        let (sending, feed) = start_sink("shape = 3", &format!("udp_sink({wire})"), &device);
        sent.chunks(51).for_each(|part| feed.write_all(part).unwrap());
        feed.finish();
        wait_for(sending).unwrap();
        assert!(read::<Complex32>(&out, usize::MAX).0 == sent, "{wire}");
        assert_eq!(tallies(&wait_for(receiving).unwrap().stages), []);
    }
}

fn streams_of_any_length_arrive_whole(_: Target) {
    for length in [0, 1, 9, 10, 11, 63, 64, 65] {
        let port = free_udp_port();
        let wire = format!("port = {port}, eof = true, header = 'gnuradio', format = 'i32'");
        let source = format!("udp_source({wire}, scale = false)");
        let (_receiving, out) = start_source(&source, &Device::cpu(), &options(Some(64), 3));
        let sink = format!("udp_sink({wire}, packet_size = 48)");
        let (_sending, feed) = start_sink("dtype = 'int32'", &sink, &Device::cpu());
        let sent = Vec::from_iter(0..length);
        feed.write_all(&sent).unwrap();
        feed.finish();
        assert_eq!(read::<i32>(&out, usize::MAX), (sent, vec![]));
    }
}

fn shuffled_packets_come_out_in_order(_: Target) {
    for (seed, batch) in [None, Some(1), Some(7), Some(25), Some(64)].into_iter().enumerate() {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let mut numbers: Vec<u64> = (0..120).collect();
        numbers[10..100].chunks_mut(15).for_each(|near| random.shuffle(near));
        let lost = [30, 77];
        numbers.retain(|number| !lost.contains(number));
        for at in [110, 60, 20, 5] {
            numbers.insert(at, numbers[at - 2]);
        }
        let listener = Listener::on(&Device::cpu(), &options(batch, 3), NUMBERED);
        numbers.iter().for_each(|number| listener.send(&numbered(*number)));
        let heard = listener.finish::<i32>();
        assert_eq!(heard.samples, stream(0..120, &lost));
        assert_eq!(heard.tags, lost.map(|number| gap(number * EACH, EACH)));
        assert_eq!(heard.tallies, [("duplicate packets", 4), ("lost packets", 2)]);
    }
    let heard = hear(&format!("{NUMBERED}, reorder = 2"), &[0, 2, 3, 1, 5, 6, 7, 4, 8]);
    assert_eq!(heard.samples, stream(0..9, &[4]));
    assert_eq!(heard.tallies, [("late packets", 1), ("lost packets", 1)]);
}

fn a_missing_packet_is_given_up_after_the_latency(_: Target) {
    let listener = Listener::new("header = 'gnuradio', format = 'i32', scale = false");
    [0, 3].into_iter().for_each(|number| listener.send(&numbered(number)));
    let expected = (stream(0..4, &[1, 2]), vec![gap(EACH, 2 * EACH)]);
    assert_eq!(read(&listener.sink, 4 * EACH as usize), expected);
}

fn a_sequence_field_may_be_anywhere_and_wrap(_: Target) {
    for (size, order, step) in [(1, "big", 1), (2, "big", 10), (3, "little", 1), (8, "big", 10)] {
        let listener = Listener::new(&format!(
            "header = 'sequence', header_size = 13, sequence_offset = 3, sequence_size = {size}, \
             sequence_order = '{order}', sequence_step = {step}, format = 'i32', scale = false, \
             latency = 600"
        ));
        for number in [0u64, 1, 2, 5, 3, 4, 7, 8] {
            let count = number.wrapping_sub(4).wrapping_mul(step);
            let mut header = [0xa5; 13];
            header[3..3 + size].copy_from_slice(&match order {
                "big" => count.to_be_bytes()[8 - size..].to_vec(),
                _ => count.to_le_bytes()[..size].to_vec(),
            });
            listener.send(&[&header, bytemuck::cast_slice(&payload(number))].concat());
        }
        let heard = listener.finish::<i32>();
        assert_eq!((heard.samples, heard.tags), (stream(0..9, &[6]), vec![gap(6 * EACH, EACH)]));
    }
}

fn bad_packets_are_counted_and_skipped(_: Target) {
    let mut strict = Options::default();
    strict.fail_on_loss = true;
    let params = "header = 'gnuradio_sized', format = 'i32', scale = false, packet_size = 56";
    let listener = Listener::on(&Device::cpu(), &strict, params);
    let sized = |number: u64, size: usize, stated: u16| {
        let mut packet = numbered(number);
        packet.splice(8..8, u64::from(stated).to_le_bytes());
        packet.resize(size, 0xff);
        packet
    };
    let bad = [(5, 5), (16, 16), (52, 52), (60, 60), (65_507, 65_507), (56, 60)];
    for (number, (size, stated)) in (0..).zip(bad) {
        listener.send(&sized(number, 56, 56));
        assert_eq!(read::<i32>(&listener.sink, EACH as usize).0, payload(number));
        listener.send(&sized(number + 1, size, stated));
    }
    let heard = listener.finish::<i32>();
    assert!(heard.samples.is_empty());
    let counts = [("malformed packets", 1), ("oversized packets", 2), ("short packets", 3)];
    assert_eq!(heard.tallies, counts);
}

fn wild_numbers_cost_nothing(_: Target) {
    let heard = hear(NUMBERED, &[0, 1, 5000, 2, 1 << 63, u64::MAX - 999, 3, 1 << 40, 4]);
    assert_eq!((heard.samples, heard.tags), (stream(0..5, &[]), vec![]));
    assert_eq!(heard.tallies, [("stray packets", 4)]);
}

fn a_long_outage_is_filled_up_to_the_limit(_: Target) {
    let far = 1 << 60;
    let numbers = [0, 1, 503, 502, 504, 1006, 1007, far, far + 1];
    let heard = hear(&format!("{NUMBERED}, max_gap = 5000"), &numbers);
    let lost: Vec<u64> = (2..502).collect();
    assert_eq!(heard.samples, stream((0..505).chain([1006, 1007, far, far + 1]), &lost));
    let overrun = |packet| Tag::new(packet * EACH, Tag::OVERRUN, 0);
    assert_eq!(heard.tags, [gap(2 * EACH, 500 * EACH), overrun(505), overrun(507)]);
    assert_eq!(heard.tallies, [("breaks in the sequence", 2), ("lost packets", 500)]);
}

fn a_sender_that_starts_again_is_followed(_: Target) {
    let mut listener = Listener::new(NUMBERED);
    let runs = [9000..9005, 1..6, 1..4];
    for (index, run) in runs.clone().into_iter().enumerate() {
        // Numbers so recent would be duplicates, if they came from the same socket.
        if index == 2 {
            listener.change_sender();
        }
        run.for_each(|number| listener.send(&numbered(number)));
    }
    let heard = listener.finish::<i32>();
    assert_eq!(heard.samples, stream(runs.into_iter().flatten(), &[]));
    assert_eq!(heard.tags, [5, 10].map(|packet| Tag::new(packet * EACH, Tag::OVERRUN, 0)));
    assert_eq!(heard.tallies, [("breaks in the sequence", 2)]);
}

fn plain_packets_may_have_any_size(_: Target) {
    let (listener, mut sent) = (Listener::new("format = 'i16_be', scale = false"), 0..0);
    for count in [4, 4, 4, 9, 1, 1, 30_000, 4, 4] {
        sent = sent.end..sent.end + count;
        listener.send(&sent.clone().flat_map(i16::to_be_bytes).collect::<Vec<_>>());
        listener.send(&[1, 2, 3]);
        assert!(read::<i16>(&listener.sink, sent.len()).0.into_iter().eq(sent.clone()));
    }
    assert_eq!(listener.finish::<i16>().tallies, [("malformed packets", 9)]);
}

fn gaps_in_unsigned_samples_are_centred(_: Target) {
    let listener = Listener::new("header = 'sequence', sequence_size = 1, format = 'u8'");
    listener.send(&[0, 255]);
    listener.send(&[2, 0]);
    let levels: Vec<f32> = listener.finish().samples;
    assert_eq!(
        levels.iter().map(|x| (x * 255.0).round()).collect::<Vec<_>>(),
        [255.0, 1.0, -255.0]
    );
}

fn a_loss_can_be_fatal(_: Target) {
    let mut strict = Options::default();
    strict.fail_on_loss = true;
    let listener = Listener::on(&Device::cpu(), &strict, "header = 'gnuradio'");
    [0, 3].into_iter().for_each(|number| listener.send(&numbered(number)));
    let error = format!("{:#}", wait_for(listener.run).unwrap_err());
    assert_mentions(&error, &["lost packets: 2", "fail on loss"]);
}

fn a_fatal_loss_leaves_all_that_came_before(target: Target) {
    // With small batches, what came before the loss takes several more.
    for batch in [None, Some(7), Some(64)] {
        let (scratch, mut strict) = (Scratch::new(), options(batch, 3));
        let (socket, port) = (udp_socket().0, free_udp_port());
        strict.fail_on_loss = true;
        let sketch = format!("udp_source(port = {port}, reorder = 2, {NUMBERED}) | >out.i32");
        let run = scratch.plan(&sketch, &target.device(1), &strict).start().unwrap();
        for number in (0..40).chain([41, 40, 42, 44, 45, 46]) {
            socket.send_to(&numbered(number), ("127.0.0.1", port)).unwrap();
        }
        assert_mentions(&format!("{:#}", wait_for(run).unwrap_err()), &["lost packets: 1"]);
        assert_eq!(scratch.read::<i32>("out.i32"), stream(0..43, &[]));
    }
}

fn an_outage_that_is_not_filled_moves_the_clock(_: Target) {
    let listener = Listener::new(&format!("{NUMBERED}, max_gap = 100, rate = 1e5"));
    // Only the last jump is longer than the source has listened.
    std::thread::sleep(Duration::from_millis(50));
    let numbers = [0, 1, 102, 103, 404, 405, 1 << 40, (1 << 40) + 1];
    numbers.iter().for_each(|number| listener.send(&numbered(*number)));
    let heard = listener.finish::<i32>();
    assert_eq!(heard.samples, stream(numbers, &[]));
    let expected = [
        Tag::new(20, Tag::OVERRUN, 1000),
        Tag::new(20, Tag::CLOCK_JUMP, 0.01),
        Tag::new(40, Tag::OVERRUN, 3000),
        Tag::new(40, Tag::CLOCK_JUMP, 0.04),
        Tag::new(60, Tag::OVERRUN, 0),
    ];
    assert_eq!(heard.tags, expected);
}

fn kernel_drops_are_counted_and_tagged(_: Target) {
    const SENT: u64 = 4000;
    let params = "format = 'i32', scale = false, socket_buffer = 8192";
    let listener = Listener::on(&Device::cpu(), &options(Some(256), 3), params);
    // Nothing reads yet, so the ring fills and then the socket does.
    (0..SENT as i32).for_each(|number| listener.send(bytemuck::cast_slice(&[number; 256])));
    let (mut heard, mut tags) = (Vec::<i32>::new(), Vec::new());
    let dropped = || tally(&listener.run.handle().counts(), "packets dropped by the kernel");
    wait_until("each packet has come or been counted", || {
        if let Ok(Some(lease)) = listener.sink.lease(Some(Duration::ZERO)) {
            heard.extend(lease.samples::<i32>().unwrap());
            tags.extend(lease.tags());
            let items = lease.items();
            lease.release(items).unwrap();
        }
        heard.len() as u64 + 256 * dropped() == 256 * SENT
    });
    assert!(dropped() > SENT / 2);
    listener.send(&(SENT as i32).to_ne_bytes());
    let last = listener.finish::<i32>();
    heard.extend(last.samples);
    tags.extend(last.tags);
    let jumps = (1..heard.len()).filter(|at| heard[*at] - heard[at - 1] > 1);
    assert_eq!(tags, jumps.map(|at| Tag::new(at as u64, Tag::OVERRUN, 0)).collect::<Vec<_>>());
}

fn drops_behind_a_stalled_graph_are_counted_at_a_stop(_: Target) {
    let listener = Listener::on(&Device::cpu(), &options(Some(128), 3), "socket_buffer = 8192");
    let dropped = |stages: &[_]| tally(stages, "packets dropped by the kernel");
    (0..4000).for_each(|_| listener.send(&[0; 1024]));
    assert!(dropped(&stop(listener.run).stages) > 3800);
}

/// GNU Radio 5670. The best of several tries counts, since the machine may be loaded.
fn a_slow_stream_is_prompt(_: Target) {
    let is_prompt = |_| {
        let listener = Listener::new("format = 'i32', scale = false, rate = 1000");
        let began = Instant::now();
        listener.send(&7i32.to_ne_bytes());
        assert_eq!(read::<i32>(&listener.sink, 1).0, [7]);
        let first_output = began.elapsed();
        stop(listener.run);
        first_output.max(began.elapsed() - first_output) < Duration::from_millis(200)
    };
    assert!((0..20).any(is_prompt));
}

fn random_packets_end_nothing(_: Target) {
    let mut random = fastrand::Rng::with_seed(3);
    for header in ["'vita49', rate = 1e6", "'sequence', sequence_size = 1", "'gnuradio'"].repeat(10)
    {
        let listener = Listener::new(&format!("header = {header}, format = 'i8', max_gap = 1000"));
        for _ in 0..100 {
            let words = random.u8(1..24);
            let mut packet: Vec<u8> = (0..4 * words).map(|_| random.u8(..)).collect();
            // Enough of VITA 49 to be looked into.
            (packet[0], packet[2], packet[3]) = (packet[0] & 0x5f, 0, words);
            packet.iter_mut().skip(4).take(4).for_each(|byte| *byte = 0);
            listener.send(&packet);
        }
        let heard = listener.finish::<f32>();
        assert!(!heard.tallies.is_empty() && heard.samples.len() < 100 * 1100);
    }
}

fn the_sink_numbers_its_packets(_: Target) {
    let (socket, port) = udp_socket();
    let sink = format!(
        "udp_sink(port = {port}, eof = true, format = 'i16_be', packet_size = 9, \
         header = 'sequence', header_size = 5, sequence_offset = 1, sequence_size = 2, \
         sequence_step = 200)"
    );
    let (run, feed) = start_sink("dtype = 'float32'", &sink, &Device::cpu());
    feed.write_all(&[0.5f32, -0.5, 2.0, -2.0, 1.0 / 32768.0]).unwrap();
    feed.finish();
    wait_for(run).unwrap();
    let expected: [&[u8]; 3] = [
        &[0, 0, 0, 0, 0, 0x40, 0, 0xc0, 0],
        &[0, 0, 200, 0, 0, 0x7f, 0xff, 0x80, 0],
        &[0, 1, 144, 0, 0, 0, 1],
    ];
    assert_eq!(packets(&socket), expected);
}

fn a_paced_sink_is_never_early(_: Target) {
    let (socket, port) = udp_socket();
    let sink = format!("udp_sink(port = {port}, eof = true, pace = 10e3)");
    let (began, (run, feed)) =
        (Instant::now(), start_sink("dtype = 'uint8'", &sink, &Device::cpu()));
    feed.write_all(&[9u8; 3010]).unwrap();
    feed.finish();
    assert_eq!(packets(&socket).concat(), [9; 3010]);
    assert!(began.elapsed() >= Duration::from_millis(300));
    wait_for(run).unwrap();
}

fn a_capped_buffer_names_its_setting(_: Target) {
    let scratch = Scratch::new();
    // Not even root gets more than 1 GiB.
    for (bytes, is_capped) in [(2_000_000_000, true), (65_536, false)] {
        let port = free_udp_port();
        scratch
            .sketch(&format!("udp_source(port = {port}, socket_buffer = {bytes}) | null_sink()"));
        let printed = scratch.cuflow("run graph.toml --device cpu --duration 0.01").succeeds();
        let advice = format!("sysctl -w net.core.rmem_max={bytes}");
        assert_eq!(printed.stderr.contains(&advice), is_capped, "{}", printed.stderr);
    }
}

fn only_starting_opens_a_socket(_: Target) {
    let (_taken, port) = udp_socket();
    let sketch = format!("udp_source(port = {port}) | null_sink()");
    let plan = Scratch::new().plan(&sketch, &Device::cpu(), &Options::default());
    let error = format!("{:#}", plan.start().err().unwrap());
    assert_mentions(&error, &[&format!("cannot listen on 127.0.0.1:{port}"), "use a free port"]);
}

fn mistakes_are_explained(_: Target) {
    let source = |params| format!("udp_source(port = 1, {params}) | null_sink()");
    let sink = |params| format!("app_source() | udp_sink(port = 1, {params})");
    for (sketch, parts) in [
        (source("format = 'ci12'"), ["not a sample format", "ci16_be"]),
        (source("sequence_size = 2"), ["does not apply", "header = \"sequence\""]),
        (source("header = 'sequence', header_size = 4"), ["within the header", "8 or more"]),
        (source("header = 'gnuradio', packet_size = 1500"), ["no whole number", "1496 would do"]),
        (source("format = 'i24', scale = false"), ["no stream type", "remove `scale`"]),
        (source("address = '239.1.2.3'"), ["multicast", "this machine"]),
        (sink("format = 'i16'"), ["complex64 cannot be sent as i16", "remove `format`"]),
        (sink("header = 'vita49', packet_size = 20"), ["context packet", "48 or more"]),
        (sink("header = 'gnuradio', packet_size = 8"), ["no whole number", "16 would do"]),
        ("zeromq_source(address = 'host:1') | null_sink()".into(), ["not a ZeroMQ", "tcp://"]),
        ("app_source() | zeromq_sink(socket = 'push', key = 'k')".into(), ["keys", "remove"]),
    ] {
        let planned = Scratch::new().try_plan(&sketch, &Device::cpu(), &Options::default());
        assert_mentions(&planned.err().unwrap(), &parts);
    }
}

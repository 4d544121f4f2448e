//! VITA 49, against packets that are written out here word by word.

use cuflow::{Device, Tag, Value};

use super::bench::*;
use crate::support::patience::wait_for;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "networks::vita49":
        every_layout_of_a_data_packet_is_read on CPU,
        timestamps_measure_gaps_that_the_count_cannot on CPU,
        a_time_that_skips_is_a_loss_though_the_count_does_not on CPU,
        contexts_become_tags on CPU,
        only_the_context_of_the_stream_that_is_taken_counts on CPU,
        other_and_damaged_packets_are_counted on CPU,
        the_sink_sends_context_and_data on CPU,
    }
}

const SOURCE: &str = "header = 'vita49', format = 'i32', scale = false, latency = 600";

/// `flags` is the first word without its count and size.
fn packet(flags: u32, count: u64, rest: &[u32]) -> Vec<u8> {
    let first = flags | (count as u32 % 16) << 16 | (1 + rest.len() as u32);
    [first].iter().chain(rest).flat_map(|word| word.to_be_bytes()).collect()
}

fn halves(value: u64) -> [u32; 2] {
    [(value >> 32) as u32, value as u32]
}

fn every_layout_of_a_data_packet_is_read(_: Target) {
    let layouts: [(u32, &[u32], &[u32]); 5] = [
        (0x0000_0000, &[], &[]),
        (0x1000_0000, &[7], &[]),
        (0x1800_0000, &[7, 0x00ff_fffa, 1], &[]),
        (0x1440_0000, &[7, 99], &[0x0000_1000]),
        (0x1c70_0000, &[7, 0x00ff_fffa, 1, 99, 0, 0], &[0x4004_0000]),
    ];
    for (flags, prologue, trailer) in layouts {
        let listener = Listener::new(SOURCE);
        for n in [0, 1, 3, 2].into_iter().chain(4..14).chain(17..40) {
            listener.send(&packet(flags, n.into(), &[prologue, &[n, n + 100], trailer].concat()));
        }
        let heard = listener.finish::<i32>();
        let samples = |n| if (14..17).contains(&n) { [0, 0] } else { [n, n + 100] };
        assert_eq!(heard.samples, (0..40).flat_map(samples).collect::<Vec<_>>(), "{flags:#x}");
        assert_eq!((heard.tags, heard.tallies), (vec![gap(28, 6)], vec![("lost packets", 3)]));
    }
}

fn timestamps_measure_gaps_that_the_count_cannot(_: Target) {
    // Two samples to a packet, at 100 a second, from 1000.5 s.
    type Fraction = fn(u64) -> u64;
    let kinds: [(u32, Fraction); 3] = [
        (0x1050_0000, |sample| sample % 100),
        (0x1060_0000, |sample| sample % 100 * 10_000_000_000),
        (0x1070_0000, |sample| sample),
    ];
    for (flags, fraction) in kinds {
        let listener = Listener::new(&format!("{SOURCE}, rate = 100"));
        for n in [0, 1, 18, 19, 180, 181] {
            let [high, low] = halves(fraction(50 + 2 * n));
            let seconds = 1000 + (50 + 2 * n as u32) / 100;
            listener.send(&packet(flags, n, &[7, seconds, high, low, 1, 1]));
        }
        let heard = listener.finish::<i32>();
        let time = Tag::new(0, "rx_time", vec![Value::Int(1000), 0.5.into()]);
        let time = (flags != 0x1070_0000).then_some(time);
        assert_eq!(heard.tags, Vec::from_iter(time.into_iter().chain([gap(4, 32), gap(40, 320)])));
        assert_eq!((heard.samples.len(), heard.tallies), (364, vec![("lost packets", 176)]));
    }
}

fn a_time_that_skips_is_a_loss_though_the_count_does_not(_: Target) {
    let listener = Listener::new(SOURCE);
    let times = [0, 2, 4, 12, 14];
    for (n, at) in (0..).zip(times) {
        listener.send(&packet(0x1030_0000, n, &[7, 0, at, at, at + 1]));
    }
    let heard = listener.finish::<i32>();
    assert_eq!(heard.samples, times.map(|at| [at as i32, at as i32 + 1]).as_flattened());
    assert_eq!(heard.tags, [Tag::new(6, Tag::OVERRUN, 0)]);
    assert_eq!(heard.tallies, [("losses at the sender", 1)]);
}

fn contexts_become_tags(_: Target) {
    let context = |megahertz: u64| {
        // Bandwidth, RF frequency, reference level, gain, sample rate and device, and a second
        // word of indicators.
        let indicators = [7, 0x29a2_0002, 0];
        let [bandwidth, frequency, rate] =
            [800_000, megahertz * 1_000_000, 1_000_000].map(|hertz| halves(hertz << 20));
        let levels = [0x0000_ff80, 0x0100_0540];
        packet(
            0x4000_0000,
            0,
            &[&indicators[..], &bandwidth, &frequency, &levels, &rate, &[1, 2]].concat(),
        )
    };
    let listener = Listener::new(&format!("{SOURCE}, frequency = 100e6"));
    for (n, megahertz) in (0..).zip([100, 100, 101]) {
        listener.send(&context(megahertz));
        listener.send(&packet(0x1000_0000, n, &[7, 1, 2]));
    }
    let heard = listener.finish::<i32>();
    let tag = |index, frequency| {
        let fields = [
            ("bandwidth", 800e3),
            ("rf_frequency", frequency),
            ("reference_level", -1.0),
            ("gain", 12.5),
            ("sample_rate", 1e6),
        ];
        Tag::new(index, "vita49_context", Value::map(fields.map(|(key, x)| (key, Value::Real(x)))))
    };
    assert_eq!(heard.tags, [tag(0, 100e6), tag(4, 101e6), Tag::new(4, Tag::RETUNE, 1e6)]);
    assert_eq!((heard.samples, heard.tallies), ([1, 2].repeat(3), vec![]));
}

fn only_the_context_of_the_stream_that_is_taken_counts(_: Target) {
    let listener = Listener::new(&format!("{SOURCE}, frequency = 100e6"));
    for (stream, hertz) in [(7, 100_000_000u64), (8, 433_000_000)] {
        let [high, low] = halves(hertz << 20);
        listener.send(&packet(0x4000_0000, 0, &[stream, 0x0800_0000, high, low]));
    }
    listener.send(&packet(0x1000_0000, 0, &[7, 1, 2]));
    let heard = listener.finish::<i32>();
    let context = Value::map([("rf_frequency", Value::Real(100e6))]);
    assert_eq!(heard.tags, [Tag::new(0, "vita49_context", context)]);
    assert_eq!(heard.tallies, [("packets of other streams or kinds", 1)]);
}

fn other_and_damaged_packets_are_counted(_: Target) {
    let listener = Listener::new(&format!("{SOURCE}, stream_id = 7"));
    let good = |n| packet(0x1400_0000, n, &[7, n as u32, 0]);
    for packet in [
        packet(0x1000_0000, 0, &[8, 9]),
        good(0),
        packet(0x1400_0000, 1, &[8, 9, 0]),
        packet(0x6000_0000, 1, &[7, 9]),
        good(1)[..12].to_vec(),
        [good(1), vec![0; 4]].concat(),
        packet(0x9000_0000, 1, &[7, 9]),
        packet(0x1870_0000, 1, &[7, 9]),
        packet(0x4000_0000, 1, &[7, 0x2000_0000, 9]),
        good(1),
        packet(0x1400_0000, 2, &[7, 2, 0x0100_1000]),
    ] {
        listener.send(&packet);
    }
    let heard = listener.finish::<i32>();
    assert_eq!((heard.samples, heard.tags), (vec![0, 1, 2], vec![Tag::new(2, Tag::OVERRUN, 0)]));
    let counts = [
        ("losses at the sender", 1),
        ("malformed packets", 3),
        ("oversized packets", 1),
        ("packets of other streams or kinds", 3),
        ("short packets", 1),
    ];
    assert_eq!(heard.tallies, counts);
}

fn the_sink_sends_context_and_data(_: Target) {
    let (socket, port) = udp_socket();
    let sink = format!(
        "udp_sink(port = {port}, eof = true, header = 'vita49', stream_id = 7, packet_size = 48)"
    );
    let (run, feed) = start_sink("rate = 2e6, frequency = 100e6", &sink, &Device::cpu());
    feed.add_tag(Tag::new(8, Tag::RETUNE, 1e6)).unwrap();
    feed.write_all(&[cuflow::Complex32::new(0.5, -0.25); 10]).unwrap();
    feed.finish();
    wait_for(run).unwrap();
    let context = |count, at, hertz: u64| {
        let (frequency, rate) = (halves(hertz << 20), halves(2_000_000 << 20));
        let format = [0x2000_03cf, 0];
        packet(
            0x4030_0000,
            count,
            &[&[7, 0, at, 0x8820_8000][..], &frequency, &rate, &format].concat(),
        )
    };
    let data = |count, at, samples| {
        packet(0x1030_0000, count, &[vec![7, 0, at], vec![0x4000_e000; samples]].concat())
    };
    let expected =
        [context(0, 0, 100_000_000), data(0, 0, 8), context(1, 8, 101_000_000), data(1, 8, 2)];
    assert_eq!(packets(&socket), expected);
}

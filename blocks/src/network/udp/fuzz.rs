//! Datagrams, written at random and then shuffled or damaged, through the assembler with no socket.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cuflow_core::{
    BlockType, Builder, Device, Graph, Options, Plan, Registry, Stage, Tag, Value, Work,
    each_batch, lock,
};
use fastrand::Rng;

use super::assembler::{Assembler, Expectation};
use super::header::Header;
use super::receiver::{Datagram, Origin};
use super::sequencer::Limits;
use super::vita49::ContextWriter;
use crate::mutation::{fuzz, mutated};
use crate::network::wire::Wire;

const PACKETS: u64 = 100;
const REORDER: usize = 8;
const MAX_GAP: u64 = 500;
/// Whatever comes: the packets that wait, a gap and a tag for each, and 64 early contexts.
const MOST_HELD: usize = 4 * (REORDER + 2) + 64;

type Params = Vec<(&'static str, Value)>;
/// Makes the datagrams, once the parameters have been read.
type Sender = Box<dyn FnOnce(Header, Wire) -> Vec<Vec<u8>> + Send>;

#[derive(Default)]
struct Heard {
    bytes: Vec<u8>,
    tags: Vec<Tag>,
}

fn random_header(random: &mut Rng) -> Params {
    let (size, offset) = (random.i64(1..=8), random.i64(0..4));
    match random.u8(..4) {
        0 => vec![("header", "gnuradio".into())],
        1 => vec![("header", "gnuradio_sized".into())],
        2 => vec![("header", "vita49".into()), ("rate", 1e6.into()), ("frequency", 1e8.into())],
        _ => vec![
            ("header", "sequence".into()),
            ("header_size", (offset + size + random.i64(0..3)).into()),
            ("sequence_offset", offset.into()),
            ("sequence_size", size.into()),
            ("sequence_order", ["big", "little"][random.usize(..2)].into()),
            ("sequence_step", (1 + random.i64(0..size * size)).into()),
        ],
    }
}

fn packet(header: Header, wire: Wire, number: u64, payload: &[u8]) -> Vec<u8> {
    let (mut packet, samples) = (Vec::new(), (payload.len() / wire.format.size()) as u64);
    header.write(&mut packet, number, number.wrapping_mul(samples), payload.len());
    [&packet, payload].concat()
}

/// Does as `udp_source` does with what a socket gives it.
fn push_source(builder: &mut Builder<'_>, sender: Sender) -> Result<()> {
    let header = Header::of(builder)?;
    let (wire, signal) = Wire::of_source(builder, header.convention())?;
    let (mut datagrams, size) = (sender(header, wire).into_iter(), wire.stream_size());
    let limits =
        Limits { reorder: REORDER, patience: Duration::ZERO, max_gap: MAX_GAP, rate: None };
    let origin = Origin { sender: [0; 7], time: Instant::now() };
    builder.push(Stage::host(vec![signal.clone()], move |setup| {
        let (block, packet_size, ends_on_empty) = (String::new(), None, false);
        let expected =
            Expectation { block, header, wire, packet_size, limits, ends_on_empty, signal };
        let mut assembler = Assembler::new(setup, expected);
        Ok(each_batch(move |work: &mut Work<'_>| {
            let mut filled = assembler.backlog.drain(work, 0)?;
            while filled < work.items() {
                let Some(bytes) = datagrams.next() else {
                    assembler.flush()?;
                    if assembler.backlog.is_empty() {
                        work.end_stream();
                    }
                    break;
                };
                let room = &mut work.output::<u8>(0)[filled * size..];
                let datagram = Datagram { bytes: &bytes, origin, drops: 0 };
                match assembler.landing().filter(|landing| landing.len() <= room.len()) {
                    Some(landing) if assembler.accept_landed(&datagram, &landing) => {
                        wire.decode(&bytes[landing.clone()], &mut room[..landing.len()]);
                        filled += landing.len() / size;
                    }
                    _ => assembler.accept(&datagram)?,
                }
                ensure!(assembler.held() <= MOST_HELD, "it holds {}", assembler.held());
                filled = assembler.backlog.drain(work, filled)?;
            }
            work.produce(0, filled);
            Ok(())
        }))
    }))
}

fn hear(params: Params, batch: usize, sender: Sender) -> Heard {
    let (sender, heard) = (Mutex::new(Some(sender)), Arc::new(Mutex::new(Heard::default())));
    let source = BlockType::new("source", "", move |builder| {
        push_source(builder, lock(&sender).take().expect("it is built once"))
    });
    let kept = heard.clone();
    let sink = BlockType::new("sink", "", move |builder| {
        let kept = kept.clone();
        builder.push(Stage::host(Vec::new(), move |_| {
            Ok(each_batch(move |work| {
                let Heard { bytes, tags } = &mut *lock(&kept);
                bytes.extend(work.input::<u8>(0));
                tags.extend_from_slice(work.tags(0));
                Ok(())
            }))
        }))
    });
    let (mut registry, mut graph, mut options) =
        (Registry::default(), Graph::new(), Options::default());
    let declared = Header::params("").into_iter().chain(Wire::source_params());
    registry.add(declared.fold(source.inputs(&[]), BlockType::param));
    registry.add(sink.outputs(&[]));
    let source = graph.add("source", "source");
    params.into_iter().fold(source, |source, (name, value)| source.set(name, value));
    graph.add("sink", "sink");
    graph.chain(&["source", "sink"]);
    options.batch = Some(batch);
    let plan = Plan::new(&graph, &registry, &Device::cpu(), &options).unwrap();
    plan.start().and_then(|run| run.wait()).unwrap_or_else(|error| panic!("{error:#}"));
    std::mem::take(&mut *lock(&heard))
}

#[test]
fn fuzzed_orders_and_losses_give_the_stream_that_was_sent() {
    fuzz(PACKETS, |random| {
        let params = [random_header(random), vec![("format", "i8".into())]].concat();
        let (size, first) = (4 * random.usize(1..5), random.u64(..) >> random.u8(8..64));
        let payload = move |n: u64| vec![1 + n as u8; size];
        // The ends are kept in place, since nothing tells of a loss there.
        let mut order = Vec::from_iter(0..PACKETS);
        order[1..99].chunks_mut(REORDER / 2).for_each(|near| random.shuffle(near));
        let lost = [20, 50, 80].map(|about| about + random.u64(..10));
        order.retain(|n| !lost.contains(n));
        for at in [70, 40, 10].map(|about| about + random.usize(..10)) {
            order.insert(at, order[at - random.usize(1..4)]);
        }
        let send = move |header, wire| {
            order.iter().map(|n| packet(header, wire, first + n, &payload(*n))).collect()
        };
        let heard = hear(params, random.usize(20..2000), Box::new(send));
        let sent = |n| if lost.contains(&n) { vec![0; size] } else { payload(n) };
        assert_eq!(heard.bytes, Vec::from_iter((0..PACKETS).flat_map(sent)));
        let size = size as u64;
        let gap = |n| Tag::new(n * size, Tag::GAP, size as i64).covering(size);
        assert_eq!(heard.tags, lost.map(gap));
    });
}

#[test]
fn fuzzed_datagrams_are_skipped_or_give_a_bounded_stream() {
    fuzz(PACKETS, |random| {
        let mut params = if random.u8(..8) == 0 { Vec::new() } else { random_header(random) };
        params.push(("format", ["cu8", "ci16_be", "i24", "cf32"][random.usize(..4)].into()));
        let (batch, mut random) = (random.usize(20..2000), random.fork());
        let send = move |header, wire: Wire| {
            let mut contexts = ContextWriter::new(0, wire.format, Some(1e6));
            let datagram = |number| {
                let good = match random.u8(..8) {
                    0 => contexts.packet(number, Some(random.f64() * 1e9)),
                    _ => packet(header, wire, number, &[1; 24]),
                };
                if random.bool() { mutated(&mut random, &good) } else { good }
            };
            (0..PACKETS).map(datagram).collect()
        };
        let heard = hear(params, batch, Box::new(send));
        // A mutated packet has at most 4 KiB, and a sample at most 8 bytes.
        assert!(heard.bytes.len() as u64 <= PACKETS * 8 * (4096 + MAX_GAP));
        let place = |tag: &Tag| (tag.index, tag.key.clone());
        let mut places = Vec::from_iter(heard.tags.iter().map(place));
        places.sort();
        assert!(places.is_sorted_by(|a, b| a < b), "a sample has a key twice: {places:?}");
    });
}

/// Each of these once added a tag for the next sample, and none came to take them.
#[test]
fn packets_without_new_samples_do_not_pile_up() {
    let params = vec![("header", "vita49".into()), ("format", "i8".into())];
    let send = |header, wire: Wire| {
        let context = |stream, hertz| {
            ContextWriter::new(stream, wire.format, None).packet(0, Some(f64::from(hertz)))
        };
        let data = |number| packet(header, wire, number, &[1; 4]);
        let mut after_loss = packet(header, wire, 0, &[1, 1, 1, 1, 0x01, 0, 0x10, 0]);
        after_loss[0] |= 0x04;
        let early = (0..1000).map(|stream| context(stream, 5));
        let later = (0..1000).flat_map(|hertz| [context(0, hertz), after_loss.clone()]);
        early.chain([data(0)]).chain(later).chain([data(1)]).collect()
    };
    let heard = hear(params, 100, Box::new(send));
    let context = |index, hertz: f64| {
        Tag::new(index, "vita49_context", Value::map([("rf_frequency", hertz.into())]))
    };
    assert_eq!(heard.tags, [context(0, 5.0), context(4, 999.0), Tag::new(4, Tag::OVERRUN, 0)]);
}

//! GNU Radio's own blocks as the peer, each way.

use std::io::{Read, Write};
use std::sync::mpsc::channel;

use cuflow::{
    BlockType, Complex32, Complex64, Device, Options, Pdu, Stage, Tag, Value, each_batch,
    each_message,
};

use super::bench::*;
use crate::support::Suite;
use crate::support::patience::wait_for;
use crate::support::process::Running;
use crate::support::scratch::Scratch;

const SAMPLES: usize = 1_000_000;
const TAG_SPACING: u64 = 66_666;
/// So many packets fit in the smallest usual socket buffer. Each such burst is awaited before the
/// next is sent, so a loaded machine loses none.
const BURST: usize = 40;

pub fn add(suite: &mut Suite) {
    let mut add = |name: String, body: Box<dyn FnOnce() + Send>| {
        suite.test(&format!("networks::gnuradio::{name}"), GNU_RADIO, body);
    };
    for (number, name) in ["none", "gnuradio", "gnuradio_sized"].into_iter().enumerate() {
        add(format!("udp_from_it_with_header_{name}"), Box::new(move || udp_in(number, name)));
        add(format!("udp_to_it_with_header_{name}"), Box::new(move || udp_out(number, name)));
    }
    for (sink, source) in [("pub", "sub"), ("push", "pull")] {
        add(format!("tagged_samples_from_its_{sink}"), Box::new(move || stream_in(sink, source)));
        add(format!("tagged_samples_to_its_{source}"), Box::new(move || stream_out(sink, source)));
        add(format!("messages_from_its_{sink}"), Box::new(move || messages_in(sink, source)));
        add(format!("messages_to_its_{source}"), Box::new(move || messages_out(sink, source)));
    }
}

/// Starts a function of `peer.py`, and waits until its flowgraph runs.
fn peer(scratch: &Scratch, arguments: &str) -> Running {
    scratch.write("peer.py", include_bytes!("peer.py"));
    let mut peer = scratch.program("/usr/bin/python3", &format!("peer.py {arguments}")).spawn();
    if peer.0.stdout.as_mut().unwrap().read_exact(&mut [0]).is_err() {
        panic!("GNU Radio did not start: {}", peer.finish().1);
    }
    peer
}

fn assert_succeeds(peer: Running) {
    let (status, printed) = peer.finish();
    assert_eq!(status, Some(0), "{printed}");
}

fn ramp(samples: usize) -> Vec<Complex32> {
    (0..samples).map(|n| Complex32::new(n as f32, -0.5 * n as f32)).collect()
}

/// At least a million samples, and how many are in a burst.
fn bursts(header_number: usize) -> (Vec<Complex32>, usize) {
    let burst = BURST * (1472 / 8 - header_number);
    (ramp(SAMPLES.next_multiple_of(burst)), burst)
}

fn udp_in(number: usize, header: &str) {
    let (scratch, port, (samples, burst)) = (Scratch::new(), free_udp_port(), bursts(number));
    let source = format!(
        "udp_source(port = {port}, header = '{header}', packet_size = 1472, latency = 2e-3)"
    );
    let (run, out) = start_source(&source, &Device::cpu(), &Options::default());
    let mut peer = peer(&scratch, &format!("send_udp {port} {number}"));
    // With this header, the sink of GNU Radio 3.10.5 crashes on its second batch.
    let samples = if header == "gnuradio_sized" { &samples[..2 * burst / BURST] } else { &samples };
    for part in samples.chunks(burst) {
        peer.0.stdin.as_mut().unwrap().write_all(bytemuck::cast_slice(part)).unwrap();
        assert!(read(&out, part.len()) == (part.to_vec(), vec![]));
    }
    assert_eq!(tallies(&stop(run).stages), []);
}

fn udp_out(number: usize, header: &str) {
    let (scratch, port, (samples, burst)) = (Scratch::new(), free_udp_port(), bursts(number));
    let mut peer = peer(&scratch, &format!("receive_udp {port} {number}"));
    let sink = format!("udp_sink(port = {port}, header = '{header}')");
    let (_run, feed) = start_sink("", &sink, &Device::cpu());
    let mut heard = vec![Complex32::ZERO; burst];
    for part in samples.chunks(burst) {
        feed.write_all(part).unwrap();
        peer.0.stdout.as_mut().unwrap().read_exact(bytemuck::cast_slice_mut(&mut heard)).unwrap();
        assert!(heard == part);
    }
    peer.signal(libc::SIGKILL);
    let printed = peer.finish().1;
    assert!(!printed.contains("missed"), "{printed}");
}

/// The peer's `VALUES` and `SHORTS`.
fn values() -> Vec<Value> {
    let meta = |count: i32| vec![("n".to_string(), count.into())];
    vec![
        Value::None,
        true.into(),
        (-7).into(),
        (1i64 << 40).into(),
        0.1.into(),
        Complex64::new(1.0, -2.0).into(),
        "héllo".into(),
        Value::List(vec![5.into(), 0.5.into()]),
        Value::map([("a", false.into()), ("b", Value::map([("c", "d".into())]))]),
        Pdu::new(meta(3), &[1u8, 2, 255]).into(),
        Pdu::new(meta(2), &[Complex32::I, Complex32::new(-2.0, 0.0)]).into(),
        Pdu::new(Vec::new(), &[-2i16, 300]).into(),
    ]
}

/// Those, and then its `ONE_WAY`.
fn values_that_it_sends() -> Vec<Value> {
    let one_way = [
        9.into(),
        Value::map([("freq", 1e6.into())]),
        Value::List(vec![1.into(), "x".into()]),
        vec![true, true].into(),
    ];
    values().into_iter().chain(one_way).collect()
}

fn tags(first: u64, values: Vec<Value>) -> Vec<Tag> {
    let tag = |(n, value): (u64, Value)| Tag::new(first + TAG_SPACING * n, format!("k{n}"), value);
    (0..).zip(values).map(tag).collect()
}

fn stream_in(sink: &str, source: &str) {
    let (scratch, address) = (Scratch::new(), free_tcp_address());
    let _peer = peer(&scratch, &format!("send_stream {sink} {address}"));
    let key = if sink == "pub" { "iq" } else { "" };
    let source = format!(
        "zeromq_source(address = '{address}', socket = '{source}', key = '{key}', pass_tags = true)"
    );
    let (run, out) = start_source(&source, &Device::cpu(), &Options::default());
    // The peer repeats itself, and a subscriber joins at any point.
    let mut joined_at = read::<Complex32>(&out, 1).0[0].re as usize;
    joined_at += read::<Complex32>(&out, SAMPLES - 1 - joined_at).0.len();
    assert_eq!(joined_at, SAMPLES - 1);
    let first = out.position();
    let (samples, heard_tags) = read::<Complex32>(&out, SAMPLES);
    assert!(samples == ramp(SAMPLES));
    assert_eq!(heard_tags, tags(first, values_that_it_sends()));
    assert_eq!(tallies(&stop(run).stages), []);
}

fn stream_out(sink: &str, source: &str) {
    let (scratch, address) = (Scratch::new(), free_tcp_address());
    let key = if sink == "pub" { "iq" } else { "" };
    let sink = format!(
        "zeromq_sink(address = '{address}', socket = '{sink}', key = '{key}', pass_tags = true, \
         await_subscriber = true, linger = 60)"
    );
    let (run, feed) = start_sink("", &sink, &Device::cpu());
    let peer = peer(&scratch, &format!("receive_stream {source} {address}"));
    tags(0, values()).into_iter().for_each(|tag| feed.add_tag(tag).unwrap());
    feed.write_all(&ramp(SAMPLES)).unwrap();
    feed.finish();
    assert_eq!(tallies(&wait_for(run).unwrap().stages), []);
    assert_succeeds(peer);
}

fn messages_in(sink: &str, source: &str) {
    let (mut scratch, address, (posted, heard)) = (Scratch::new(), free_tcp_address(), channel());
    let collect = BlockType::new("collect", "", move |builder| {
        let posted = posted.clone();
        let take = move |_, message, _: &_| Ok(posted.send(message)?);
        builder.push(Stage::host(Vec::new(), |_| Ok(each_message(take))))
    });
    scratch.registry.add(collect.inputs(&[]).outputs(&[]).message_inputs(&["in"]));
    let _peer = peer(&scratch, &format!("send_messages {sink} {address}"));
    let sketch =
        format!("zeromq_message_source(address = '{address}', socket = '{source}') | collect()");
    let run = scratch.plan(&sketch, &Device::cpu(), &Options::default()).start().unwrap();
    let expected = values_that_it_sends();
    let messages = std::iter::repeat_with(|| heard.recv_timeout(PATIENCE.unwrap()).unwrap());
    let messages = messages.filter(|message| *message != "idle".into());
    let round = messages.skip_while(|message| *message != expected[0]).take(expected.len());
    assert_eq!(round.collect::<Vec<_>>(), expected);
    assert_eq!(tallies(&stop(run).stages), []);
}

fn messages_out(sink: &str, source: &str) {
    let (mut scratch, address) = (Scratch::new(), free_tcp_address());
    let post = BlockType::new("post", "", |builder| {
        builder.push(Stage::host(Vec::new(), |_| {
            Ok(each_batch(|work| {
                work.end_stream();
                values().into_iter().try_for_each(|value| work.outbox().post(0, value))
            }))
        }))
    });
    scratch.registry.add(post.inputs(&[]).outputs(&[]).message_outputs(&["out"]));
    let sketch = format!(
        "post() | zeromq_message_sink(address = '{address}', socket = '{sink}', \
         await_subscriber = true, linger = 60)"
    );
    let run = scratch.plan(&sketch, &Device::cpu(), &Options::default()).start().unwrap();
    let peer = peer(&scratch, &format!("receive_messages {source} {address}"));
    assert_eq!(tallies(&wait_for(run).unwrap().stages), []);
    assert_succeeds(peer);
}

//! The network blocks in `.grc` files, and the examples of `docs/networks.md`.

use cuflow::{Complex32, Device, Options};

use super::bench::*;
use crate::grc::grc;
use crate::support::measure::assert_mentions;
use crate::support::patience::wait_until;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "networks::files":
        grc_udp_blocks_relay on CPU,
        grc_sockets_can_be_replaced on CPU,
        grc_options_that_would_differ_are_refused on CPU,
    }
    suite.test("networks::files::grc_zeromq_blocks_relay", GNU_RADIO, grc_zeromq_blocks_relay);
    suite.test("networks::files::grc_message_blocks_relay", GNU_RADIO, grc_message_blocks_relay);
}

fn with_graph(lines: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("graph.grc", grc("", lines).as_bytes());
    scratch
}

fn grc_udp_blocks_relay(_: Target) {
    let ((socket, to), from) = (udp_socket(), free_udp_port());
    let scratch = with_graph(&format!(
        "source network_udp_source type=short; vlen=2; port={from}; header=1; payloadsize=12; \
         notify_missed=True; src_zeros=False; ipv6=False
         sink network_udp_sink type=short; vlen=2; addr=127.0.0.1; port={to}; header=2; \
         payloadsize=20; send_eof=True
         head blocks_head type=short; vlen=2; num_items=1
         source > head > sink"
    ));
    let mut relay = scratch.cuflow("run graph.grc --device cpu").spawn();
    wait_until("the relay has heard", || {
        socket.send_to(&[9, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4], ("127.0.0.1", from)).unwrap();
        relay.0.try_wait().unwrap().is_some()
    });
    let (status, printed) = relay.finish();
    assert_eq!(status, Some(0), "{printed}");
    assert_eq!(packets(&socket), [[1, 0, 0, 0, 0, 0, 0, 0, 20, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4]]);
}

fn grc_zeromq_blocks_relay() {
    for (sink, source, key) in [("push", "pull", ""), ("pub", "sub", "iq")] {
        let (from, to) = (free_tcp_address(), free_tcp_address());
        let common = "type=complex; vlen=1; timeout=100; pass_tags=True; hwm=-1";
        let own = if key.is_empty() { "" } else { "; key=iq" };
        let scratch = with_graph(&format!(
            "source zeromq_{source}_source address={from}; {common}{own}
             sink zeromq_{sink}_sink address={to}; {common}{own}
             source > sink"
        ));
        let _relay = scratch.cuflow("run graph.grc --device cpu").spawn();
        let ends = format!("key = '{key}', pass_tags = true");
        let sink = format!("zeromq_sink(address = '{from}', socket = '{sink}', {ends})");
        let source = format!("zeromq_source(address = '{to}', socket = '{source}', {ends})");
        let (_sending, feed) = start_sink("", &sink, &Device::cpu());
        let (receiving, out) = start_source(&source, &Device::cpu(), &Options::default());
        wait_until("something has come through", || {
            feed.add_tag(cuflow::Tag::new(feed.position(), "mark", 5)).unwrap();
            feed.write_all(&[Complex32::I]).unwrap();
            receiving.handle().counts()[0].items > 0
        });
        assert_eq!(read(&out, 1), (vec![Complex32::I], vec![cuflow::Tag::new(0, "mark", 5)]));
    }
}

fn grc_message_blocks_relay() {
    let (first, second) = (free_tcp_address(), free_tcp_address());
    let scratch = with_graph(&format!(
        "strobe blocks_message_strobe msg='ping'; period=5
         push zeromq_push_msg_sink address={first}; timeout=100; bind=False
         pull zeromq_pull_msg_source address={first}; timeout=100; bind=True
         pub zeromq_pub_msg_sink address={second}; timeout=100; bind=True
         sub zeromq_sub_msg_source address={second}; timeout=100; bind=False
         log blocks_message_debug
         strobe:strobe > push:in
         pull:out > pub:in
         sub:out > log:print"
    ));
    let mut relay = scratch.cuflow("run graph.grc --device cpu --duration 60").spawn();
    let printed = std::io::BufReader::new(relay.0.stderr.take().unwrap());
    assert!(std::io::BufRead::lines(printed).any(|line| line.unwrap() == "\"ping\""));
}

fn grc_sockets_can_be_replaced(_: Target) {
    for (source, sink) in [
        ("network_udp_source", "zeromq_pub_sink"),
        ("zeromq_sub_source", "zeromq_push_sink"),
        ("zeromq_pull_source", "network_udp_sink"),
    ] {
        let scratch = with_graph(&format!(
            "source {source} type=float
             sink {sink} type=float
             source > sink"
        ));
        scratch.write("in.bin", &[1f32, 2.0, 3.0]);
        let replaced = "--replace source=in.bin --replace sink=out.bin";
        scratch.cuflow(&format!("run graph.grc --device cpu {replaced}")).succeeds();
        assert_eq!(scratch.read::<f32>("out.bin"), [1.0, 2.0, 3.0]);
    }
}

fn grc_options_that_would_differ_are_refused(_: Target) {
    let scratch = with_graph(
        "source network_udp_source header=5; src_zeros=True
         sink zeromq_push_sink address=tcp://127.0.0.1:5555; hwm=0
         source > sink",
    );
    let printed = scratch.cuflow("plan graph.grc --device cpu").exits(2);
    assert_mentions(&printed.stderr, &["header = 5", "src_zeros = True", "hwm = 0"]);
}

//! The ZeroMQ blocks against each other: slow peers, peers that come and go, and bad messages.

use std::time::Duration;

use cuflow::{AppError, AppSink, AppSource, Device, Options, Run, Tag};

use super::bench::*;
use crate::support::measure::assert_mentions;
use crate::support::patience::{wait_for, wait_until};
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    let tests: [(&str, fn()); 10] = [
        ("a_slow_peer_holds_back_a_sink_that_waits", a_slow_peer_holds_back_a_sink_that_waits),
        ("a_slow_subscriber_loses_what_is_counted", a_slow_subscriber_loses_what_is_counted),
        ("a_sender_that_returns_is_rejoined", a_sender_that_returns_is_rejoined),
        ("a_receiver_that_returns_is_rejoined", a_receiver_that_returns_is_rejoined),
        ("a_stop_does_not_wait_for_a_peer", a_stop_does_not_wait_for_a_peer),
        ("an_undelivered_queue_is_counted", an_undelivered_queue_is_counted),
        ("bad_messages_are_counted_and_skipped", bad_messages_are_counted_and_skipped),
        ("a_loss_moves_the_senders_clock", a_loss_moves_the_senders_clock),
        ("a_fatal_loss_leaves_all_that_came_before", a_fatal_loss_leaves_all_that_came_before),
        ("only_starting_opens_a_socket", only_starting_opens_a_socket),
    ];
    for (name, body) in tests {
        suite.test(&format!("networks::zeromq::{name}"), ZEROMQ, body);
    }
    let name = "networks::zeromq::vectors_cross_as_integers_with_their_tags";
    suite.on(&Target::PLAIN, name, ZEROMQ, vectors_cross_as_integers_with_their_tags);
}

/// Far more int32 than the rings, the queues of 4 messages and TCP's buffers hold.
const FLOOD: i32 = 48 << 20;
const CHUNK: i32 = 1 << 16;

fn sender(address: &str, params: &str) -> (Run, AppSource) {
    let sink = format!("zeromq_sink(address = '{address}', pass_tags = true, queue = 4, {params})");
    start_sink("dtype = 'int32'", &sink, &Device::cpu())
}

fn receiver(address: &str, socket: &str) -> (Run, AppSink) {
    let source = format!(
        "zeromq_source(address = '{address}', socket = '{socket}', pass_tags = true, queue = 4, \
         format = 'i32', scale = false, rate = 1e6)"
    );
    start_source(&source, &Device::cpu(), &Options::default())
}

/// Counts upwards from `next`, until `end` or until the flowgraph takes nothing for `timeout`.
fn count_up(feed: &AppSource, mut next: i32, end: i32, timeout: Option<Duration>) -> i32 {
    while next < end {
        match feed.write(&Vec::from_iter(next..end.min(next + CHUNK)), timeout) {
            Ok(written) => next += written as i32,
            Err(AppError::TimedOut) => break,
            Err(error) => panic!("{error}"),
        }
    }
    next
}

/// GNU Radio 6192.
fn a_slow_peer_holds_back_a_sink_that_waits() {
    for (params, socket) in
        [("socket = 'push'", "pull"), ("slow_peer = 'wait', await_subscriber = true", "sub")]
    {
        let address = free_tcp_address();
        let ((sending, feed), (receiving, out)) =
            (sender(&address, params), receiver(&address, socket));
        count_up(&feed, 0, 1, PATIENCE);
        assert_eq!(read::<i32>(&out, 1).0, [0]);
        let taken = count_up(&feed, 1, i32::MAX, Some(Duration::from_millis(500)));
        let queued = sending.handle().counts().last().unwrap().items;
        assert!(queued < FLOOD as u64 / 2, "{queued} items are queued");
        feed.finish();
        let (samples, tags) = read::<i32>(&out, taken as usize - 1);
        assert!(samples.into_iter().eq(1..taken) && tags.is_empty());
        assert_eq!(tallies(&wait_for(sending).unwrap().stages), []);
        assert_eq!(tallies(&stop(receiving).stages), []);
    }
}

/// GNU Radio 6192.
fn a_slow_subscriber_loses_what_is_counted() {
    let address = free_tcp_address();
    let (sending, feed) = sender(&address, "await_subscriber = true, key = 'iq'");
    let (receiving, out) = receiver(&address, "sub");
    let mut next = count_up(&feed, 0, FLOOD, PATIENCE);
    wait_until("all has been sent", || sending.handle().counts()[1].items == FLOOD as u64);
    let (mut expected, mut lost) = (0, 0);
    wait_until("the subscriber has caught up", || {
        next = count_up(&feed, next, next + 1, PATIENCE);
        while let Ok(Some(lease)) = out.lease(Some(Duration::ZERO)) {
            let mut tags = lease.tags().into_iter().peekable();
            for (index, sample) in (lease.index()..).zip(lease.samples::<i32>().unwrap()) {
                if let Some(tag) = tags.next_if(|tag| tag.index == index) {
                    assert_eq!(tag, Tag::new(index, Tag::OVERRUN, sample - expected));
                    (lost, expected) = (lost + sample - expected, *sample);
                    let jump = Tag::new(index, Tag::CLOCK_JUMP, f64::from(lost) / 1e6);
                    assert_eq!(tags.next(), Some(jump));
                }
                assert_eq!(*sample, expected);
                expected += 1;
            }
            let items = lease.items();
            lease.release(items).unwrap();
        }
        expected > FLOOD
    });
    assert!(lost > FLOOD / 2, "only {lost} were dropped");
    assert!(tally(&stop(sending).stages, "overruns of a subscriber") > 0);
    assert!(tally(&stop(receiving).stages, "lost items") >= lost as u64);
}

fn a_sender_that_returns_is_rejoined() {
    for (params, socket) in [("socket = 'push'", "pull"), ("await_subscriber = true", "sub")] {
        let address = free_tcp_address();
        let (receiving, out) = receiver(&address, socket);
        for first in [0, 100] {
            let (sending, feed) = sender(&address, &format!("{params}, linger = 60"));
            count_up(&feed, first, first + 100, PATIENCE);
            let overrun = (first > 0).then(|| Tag::new(100, Tag::OVERRUN, 0));
            let expected = (Vec::from_iter(first..first + 100), Vec::from_iter(overrun));
            assert_eq!(read(&out, 100), expected);
            feed.finish();
            wait_for(sending).unwrap();
        }
        assert_eq!(tallies(&stop(receiving).stages), [("breaks in the sequence", 1)]);
    }
}

fn a_receiver_that_returns_is_rejoined() {
    let address = free_tcp_address();
    let (sending, feed) = sender(&address, "socket = 'push'");
    let (mut next, mut last_heard) = (0, -1);
    for _ in 0..3 {
        let (receiving, out) = receiver(&address, "pull");
        // What was on its way to the last receiver went with it.
        wait_until("the new receiver hears", || {
            next = count_up(&feed, next, next + 1, PATIENCE);
            receiving.handle().counts()[0].items > 0
        });
        let heard = read::<i32>(&out, 1).0[0];
        assert!(heard > last_heard && heard < next);
        last_heard = heard;
        stop(receiving);
    }
    stop(sending);
}

fn a_stop_does_not_wait_for_a_peer() {
    for params in ["socket = 'push', linger = 600", "await_subscriber = true, linger = 600"] {
        let (sending, feed) = sender(&free_tcp_address(), params);
        count_up(&feed, 0, 100, PATIENCE);
        wait_until("the source has given them", || sending.handle().counts()[0].items == 100);
        assert_eq!(tallies(&stop(sending).stages), [("unsent messages", 1)]);
    }
    assert_eq!(stop(receiver(&free_tcp_address(), "sub").0).stages[0].items, 0);
}

fn an_undelivered_queue_is_counted() {
    let address = free_tcp_address();
    let (sending, feed) = sender(&address, "await_subscriber = true, linger = 0.1");
    let (_receiving, _unread) = receiver(&address, "sub");
    // Slowly enough that every buffer on the way fills.
    let mut next = 0;
    wait_until("a flood has been sent", || {
        next = count_up(&feed, next, next + CHUNK, PATIENCE);
        next >= FLOOD
    });
    feed.finish();
    assert_eq!(tally(&wait_for(sending).unwrap().stages, "queues left undelivered"), 1);
}

fn header(first: u64, tags: u64) -> Vec<u8> {
    [&[0xf0, 0x5f, 1][..], &first.to_le_bytes(), &tags.to_le_bytes()].concat()
}

/// Pushes each as one message, for as long as the run that this gives is kept.
fn push(address: &str, messages: &[Vec<u8>]) -> (Run, AppSource) {
    let sink = format!("zeromq_sink(address = '{address}', socket = 'push')");
    let (sending, feed) = start_sink("dtype = 'uint8'", &sink, &Device::cpu());
    for message in messages {
        feed.write_all(message).unwrap();
        wait_until("it has gone alone", || sending.handle().counts()[1].items == feed.position());
    }
    (sending, feed)
}

/// A message of one sample, which is its own place, and perhaps a `clock_jump`.
fn placed(first: u64, jump: Option<f64>) -> Vec<u8> {
    let tag = jump.map_or(Vec::new(), |seconds| {
        [&first.to_le_bytes(), &b"\x02\0\x0aclock_jump\x04"[..], &seconds.to_be_bytes(), &[1]]
            .concat()
    });
    [header(first, jump.is_some().into()), tag, (first as i32).to_ne_bytes().into()].concat()
}

fn a_loss_moves_the_senders_clock() {
    let address = free_tcp_address();
    let (_receiving, out) = receiver(&address, "pull");
    let messages = [(0, Some(8.0)), (500_001, None), (500_002, Some(16.0)), (750_003, None)];
    let _sending = push(&address, &messages.map(|(first, jump)| placed(first, jump)));
    let jump = |index, seconds| Tag::new(index, Tag::CLOCK_JUMP, seconds);
    let overrun = |index, count| Tag::new(index, Tag::OVERRUN, count);
    let expected = [
        jump(0, 8.0),
        overrun(1, 500_000),
        jump(1, 8.5),
        jump(2, 16.5),
        overrun(3, 250_000),
        jump(3, 16.75),
    ];
    assert_eq!(read::<i32>(&out, 4).1, expected);
}

fn a_fatal_loss_leaves_all_that_came_before() {
    let (scratch, address, mut strict) = (Scratch::new(), free_tcp_address(), Options::default());
    strict.fail_on_loss = true;
    let sketch = format!(
        "zeromq_source(address = '{address}', socket = 'pull', pass_tags = true, format = 'i32', \
         scale = false, latency = 600) | >out.i32"
    );
    let run = scratch.plan(&sketch, &Device::cpu(), &strict).start().unwrap();
    let _sending = push(&address, &[5, 6, 7, 10].map(|first| placed(first, None)));
    assert_mentions(&format!("{:#}", wait_for(run).unwrap_err()), &["lost items: 2"]);
    assert_eq!(scratch.read::<i32>("out.i32"), [5, 6, 7]);
}

fn bad_messages_are_counted_and_skipped() {
    let tag = |index: u64, value: &[u8]| {
        [&index.to_le_bytes(), &b"\x02\0\x01k"[..], value, &[1]].concat()
    };
    let sample = 7i32.to_ne_bytes().to_vec();
    let messages = [
        // These have no item, so their places mean nothing.
        header(9, 0),
        header(3, 0),
        sample.clone(),
        header(0, 0)[..10].to_vec(),
        [header(0, 0), vec![1, 2, 3]].concat(),
        [header(0, u64::MAX), sample.clone()].concat(),
        [header(5, 1), tag(4, &[0]), sample.clone()].concat(),
        [header(5, 1), tag(u64::MAX, &[0]), sample.clone()].concat(),
        [header(5, 1), tag(5, &[0x0c, 0, 0, 0, 1].repeat(1000)), sample.clone()].concat(),
        [header(5, 1), tag(5, &[0x0a, 8, 0xff, 0xff, 0xff, 0xff, 0]), sample.clone()].concat(),
        [header(5, 1), tag(5, &[0]), sample].concat(),
    ];
    let address = free_tcp_address();
    let (receiving, out) = receiver(&address, "pull");
    let _sending = push(&address, &messages);
    assert_eq!(read(&out, 1), (vec![7], vec![Tag::new(0, "k", true)]));
    assert_eq!(tallies(&stop(receiving).stages), [("malformed messages", 8)]);
}

fn only_starting_opens_a_socket() {
    let address = free_tcp_address();
    let _taken = sender(&address, "socket = 'pub'");
    let sketch = format!("app_source() | zeromq_sink(address = '{address}')");
    let plan = Scratch::new().plan(&sketch, &Device::cpu(), &Options::default());
    let error = format!("{:#}", plan.start().err().unwrap());
    assert_mentions(&error, &[&format!("cannot listen on {address}"), "use a free port"]);
}

fn vectors_cross_as_integers_with_their_tags(target: Target) {
    let (scratch, device) = (Scratch::new(), target.device(1));
    let wire = format!(
        "address = 'ipc://{}', pass_tags = true, format = 'i16_be'",
        scratch.path("socket").display()
    );
    let source =
        format!("zeromq_source({wire}, socket = 'pull', bind = true, shape = 5, rate = 1e4)");
    let (receiving, out) = start_source(&source, &device, &Options::default());
    let sink = format!("zeromq_sink({wire}, socket = 'push', bind = false)");
    let (_sending, feed) = start_sink("dtype = 'float32', shape = 5", &sink, &device);
    let sent: Vec<f32> = (-30_000..30_000).map(|n| n as f32 / 32768.0).collect();
    let tags = [0, 199, 200, 11_999].map(|index| Tag::new(index, "mark", index as i64));
    tags.iter().for_each(|tag| feed.add_tag(tag.clone()).unwrap());
    feed.write_all(&sent).unwrap();
    assert!(read(&out, sent.len()) == (sent, tags.to_vec()));
    assert_eq!(tallies(&stop(receiving).stages), []);
}

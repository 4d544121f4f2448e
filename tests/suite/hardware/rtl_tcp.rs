//! `rtl_tcp_source`, against a server that the test plays on loopback.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use cuflow::{Options, Run};

use super::{CPU, TAGS, USUAL, needing, noise, tags};
use crate::support::measure::{assert_mentions, assert_near};
use crate::support::patience::{wait_for, wait_until};
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

/// An R820T, which has 29 gains.
pub const GREETING: &[u8] = b"RTL0\0\0\0\x05\0\0\0\x1d";
const TUNED: &str = "rate = 2.048e6, frequency = 100e6";
/// For `TUNED`: the rate, no correction, the frequency, the tuner's own gain, and no digital AGC.
const TUNED_COMMANDS: &str = "02001f4000 0500000000 0105f5e100 0300000000 0800000000";

pub fn add(suite: &mut Suite) {
    needing! { suite, "rtl_tcp", &[];
        commands_and_samples_have_the_protocols_bytes on USUAL,
        a_server_that_comes_back_is_rejoined on USUAL,
        a_silent_server_is_left on CPU,
        mistakes_are_explained on CPU,
    }
}

pub struct Server(TcpListener);

impl Server {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    pub fn address(&self) -> String {
        self.0.local_addr().unwrap().to_string()
    }

    pub fn greet(&self, greeting: &[u8]) -> TcpStream {
        let mut client = None;
        wait_until("the client connects", || {
            client = self.0.accept().ok();
            client.is_some()
        });
        let (mut client, _) = client.unwrap();
        client.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        client.set_nodelay(true).unwrap();
        client.write_all(greeting).unwrap();
        client
    }

    fn start(&self, scratch: &Scratch, params: &str, target: Target) -> (Run, TcpStream) {
        let sketch = format!(
            "radio = rtl_tcp_source(address = '{}', {params}) | >out.cf32\nradio | {TAGS}",
            self.address()
        );
        let plan = scratch.plan(&sketch, &target.device(1), &Options::default());
        assert!(self.0.accept().is_err(), "planning has connected");
        thread::scope(|scope| {
            let client = scope.spawn(|| self.greet(GREETING));
            (plan.start().unwrap(), client.join().unwrap())
        })
    }
}

/// `expected` has five bytes in hexadecimal for each.
#[track_caller]
pub fn assert_commands(client: &mut TcpStream, expected: &str) {
    let next = |_| {
        let mut bytes = [0; 5];
        client.read_exact(&mut bytes).unwrap();
        bytes.map(|byte| format!("{byte:02x}")).concat()
    };
    assert_eq!(Vec::from_iter(expected.split(' ').map(next)).join(" "), expected);
}

fn await_items(scratch: &Scratch, items: u64) {
    let bytes = || scratch.path("out.cf32").metadata().unwrap().len();
    wait_until("the samples are written", || bytes() == 8 * items);
}

fn assert_samples(scratch: &Scratch, bytes: &[u8]) {
    let parts: Vec<f32> = scratch.read("out.cf32");
    assert_eq!(parts.len(), bytes.len());
    for (part, byte) in parts.iter().zip(bytes) {
        assert_near("a sample", f64::from(*part), f64::from(*byte) / 127.5 - 1.0, 2e-7);
    }
}

fn commands_and_samples_have_the_protocols_bytes(target: Target) {
    let (scratch, server) = (Scratch::new(), Server::new());
    let params = "rate = 2.4e6, frequency = 433.92e6, gain = 49.6, ppm = -3, bias_tee = true, \
                  direct_sampling = 'q', timeout = 600";
    let (run, mut client) = server.start(&scratch, params, target);
    let first = "0200249f00 0900000002 05fffffffd 0119dd1800 0300000001 04000001f0 0800000000";
    assert_commands(&mut client, &format!("{first} 0e00000001"));
    let mut bytes = Vec::from_iter(noise(200_000, 128).into_iter().map(|x| x as u8));
    // The first part ends between an I and its Q.
    client.write_all(&bytes[..1001]).unwrap();
    await_items(&scratch, 500);
    client.write_all(&bytes[1001..]).unwrap();
    await_items(&scratch, 100_000);

    let changes = [("frequency", 434e6, "0119de5080"), ("gain", -1.0, "04fffffff6")];
    for (before, (name, value, command)) in (100_000..).zip(changes) {
        run.handle().set(&format!("radio.{name}"), value).unwrap();
        // The batch that is waiting for a sample may have begun before the change.
        client.write_all(&[7, 9]).unwrap();
        bytes.extend([7, 9]);
        await_items(&scratch, before + 1);
        assert_commands(&mut client, command);
    }
    run.handle().stop();
    wait_for(run).unwrap();
    assert_eq!(client.read(&mut [0]).unwrap(), 0);
    assert_samples(&scratch, &bytes);
    let tags = tags(&scratch);
    assert!(tags == ["retune=80000.0@100000"] || tags == ["retune=80000.0@100001"], "{tags:?}");
}

fn breaks(run: &Run) -> u64 {
    let tallies = run.handle().counts().into_iter().flat_map(|count| count.tallies);
    tallies.filter(|tally| tally.name == "breaks" && tally.is_loss).map(|tally| tally.count).sum()
}

fn a_server_that_comes_back_is_rejoined(target: Target) {
    let (scratch, server) = (Scratch::new(), Server::new());
    let (run, mut client) = server.start(&scratch, &format!("{TUNED}, timeout = 600"), target);
    assert_commands(&mut client, TUNED_COMMANDS);
    run.handle().set("radio.frequency", 101e6).unwrap();
    // The half sample at the end must not swap I and Q from then on.
    client.write_all(&[1, 2, 3, 4, 5]).unwrap();
    assert_commands(&mut client, "0106052340");
    drop(client);
    // It first comes back only to hang up.
    drop(server.greet(b"RT"));

    let mut client = server.greet(GREETING);
    assert_commands(&mut client, &TUNED_COMMANDS.replace("05f5e100", "06052340"));
    client.write_all(&[250, 251, 252, 253]).unwrap();
    await_items(&scratch, 4);
    assert_eq!(breaks(&run), 1);
    drop(client);
    wait_until("the second break is seen", || breaks(&run) == 2);
    run.handle().stop();
    wait_for(run).unwrap();
    assert_samples(&scratch, &[1, 2, 3, 4, 250, 251, 252, 253]);
    let overruns = tags(&scratch).into_iter().filter(|tag| !tag.starts_with("retune"));
    assert_eq!(Vec::from_iter(overruns), ["overrun=0@2"]);
}

fn a_silent_server_is_left(target: Target) {
    let (scratch, server) = (Scratch::new(), Server::new());
    let (run, mut client) = server.start(&scratch, &format!("{TUNED}, timeout = 3"), target);
    assert_commands(&mut client, TUNED_COMMANDS);
    assert_eq!(client.read(&mut [0]).unwrap(), 0);
    assert_commands(&mut server.greet(GREETING), TUNED_COMMANDS);
    assert!(breaks(&run) >= 1);
}

fn mistakes_are_explained(target: Target) {
    let (scratch, server) = (Scratch::new(), Server::new());
    let sketch = |params: &str| scratch.sketch(&format!("rtl_tcp_source({params}) | null_sink()"));
    let cases = [
        (TUNED.replace("2.048e6", "500e3"), "cannot give 500000 samples a second"),
        (TUNED.replace("100e6", "5e9"), "cannot be tuned to 5000000000 Hz"),
        (format!("{TUNED}, address = 'pi:radio'"), "`pi:radio` is not a host and a port"),
        (format!("{TUNED}, address = '::1'"), "`[::1]:1234`"),
    ];
    for (params, expected) in cases {
        sketch(&params);
        let printed = scratch.cuflow("plan graph.toml --device cpu").exits(2);
        assert_mentions(&printed.stderr, &[expected]);
    }

    let fails = |timeout: f64, options: &str, serve: &dyn Fn() -> Option<TcpStream>| {
        sketch(&format!("{TUNED}, address = '{}', timeout = {timeout}", server.address()));
        let running = scratch.run_isolated(&format!("graph.toml {options}"), target).spawn();
        let _client = serve();
        let (status, message) = running.finish();
        assert_eq!(status, Some(1), "{message}");
        message
    };
    let stranger = fails(60.0, "", &|| Some(server.greet(b"HTTP/1.1 400")));
    assert_mentions(&stranger, &["cannot join an rtl_tcp server at 127.0.0.1:", "`HTTP/1.1 400`"]);
    assert_mentions(&fails(0.2, "", &|| Some(server.greet(b""))), &["serving another client"]);
    let hang_up = || {
        assert_commands(&mut server.greet(GREETING), TUNED_COMMANDS);
        None
    };
    assert_mentions(&fails(60.0, "--fail-on-loss", &hang_up), &["breaks: 1", "fail on loss"]);
}

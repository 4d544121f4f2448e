//! Running flowgraphs, and the sockets at their other ends.

use std::net::{TcpListener, UdpSocket};
use std::time::Duration;

use cuflow::{AppSink, AppSource, Device, Element, Options, Run, StageCount, Summary, Tag, Value};

use crate::support::patience::wait_for;
use crate::support::scratch::Scratch;
use crate::support::{Need, Target};

pub const CPU: &[Target] = &[Target::Cpu];
/// GNU Radio, which brings libzmq and PyZMQ with it.
pub const GNU_RADIO: &[Need] = &[Need::Program("gnuradio-companion")];
// SAFETY: the name is a C string, and libzmq's initialisers ask nothing of us.
pub const ZEROMQ: &[Need] =
    &[Need::That(|| unsafe { !libc::dlopen(c"libzmq.so.5".as_ptr(), libc::RTLD_LAZY).is_null() })];
pub const PATIENCE: Option<Duration> = Some(Duration::from_secs(60));

pub fn udp_socket() -> (UdpSocket, u16) {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(PATIENCE).unwrap();
    let port = socket.local_addr().unwrap().port();
    (socket, port)
}

pub fn free_udp_port() -> u16 {
    udp_socket().1
}

pub fn free_tcp_address() -> String {
    format!("tcp://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap())
}

pub fn start(sketch: &str, device: &Device, options: &Options) -> Run {
    let run = Scratch::new().plan(sketch, device, options).start();
    run.unwrap_or_else(|error| panic!("{error:#}\n{sketch}"))
}

/// Runs `source` into the program.
pub fn start_source(source: &str, device: &Device, options: &Options) -> (Run, AppSink) {
    let run = start(&format!("{source} | out = app_sink()"), device, options);
    let sink = run.handle().sink("out").unwrap();
    (run, sink)
}

/// Runs the program, as an `app_source` with these parameters, into `sink`.
pub fn start_sink(params: &str, sink: &str, device: &Device) -> (Run, AppSource) {
    let run = start(&format!("feed = app_source({params}) | {sink}"), device, &Options::default());
    let source = run.handle().source("feed").unwrap();
    (run, source)
}

pub fn stop(run: Run) -> Summary {
    run.handle().stop();
    wait_for(run).unwrap()
}

/// Reads `count` elements, or fewer if the stream ends, and their tags.
pub fn read<T: Element>(sink: &AppSink, count: usize) -> (Vec<T>, Vec<Tag>) {
    let (mut elements, mut tags, item_len) = (Vec::new(), Vec::new(), sink.signal().item_len());
    while elements.len() < count {
        let Some(lease) = sink.lease(PATIENCE).unwrap() else { break };
        let items = lease.items().min((count - elements.len()) / item_len);
        elements.extend(&lease.samples::<T>().unwrap()[..items * item_len]);
        tags.extend(
            lease.tags().into_iter().filter(|tag| tag.index < lease.index() + items as u64),
        );
        lease.release(items).unwrap();
    }
    (elements, tags)
}

/// The counts that are not 0, by name.
pub fn tallies(stages: &[StageCount]) -> Vec<(&'static str, u64)> {
    let all = stages.iter().flat_map(|stage| &stage.tallies).filter(|tally| tally.count > 0);
    let mut counts: Vec<_> = all.map(|tally| (tally.name, tally.count)).collect();
    counts.sort_unstable();
    counts
}

pub fn tally(stages: &[StageCount], name: &str) -> u64 {
    tallies(stages).iter().find(|tally| tally.0 == name).map_or(0, |tally| tally.1)
}

pub fn gap(index: u64, length: u64) -> Tag {
    Tag::new(index, Tag::GAP, Value::Int(length as i64)).covering(length)
}

/// A `udp_source` that ends at an empty packet, and a socket that sends to it.
pub struct Listener {
    pub run: Run,
    pub sink: AppSink,
    socket: UdpSocket,
    port: u16,
}

pub struct Heard<T> {
    pub samples: Vec<T>,
    pub tags: Vec<Tag>,
    pub tallies: Vec<(&'static str, u64)>,
}

impl Listener {
    pub fn new(params: &str) -> Self {
        Self::on(&Device::cpu(), &Options::default(), params)
    }

    pub fn on(device: &Device, options: &Options, params: &str) -> Self {
        let (socket, port) = (udp_socket().0, free_udp_port());
        let source = format!("udp_source(port = {port}, eof = true, {params})");
        let (run, sink) = start_source(&source, device, options);
        Self { run, sink, socket, port }
    }

    pub fn send(&self, packet: &[u8]) {
        self.socket.send_to(packet, ("127.0.0.1", self.port)).unwrap();
    }

    pub fn change_sender(&mut self) {
        self.socket = udp_socket().0;
    }

    /// Ends the stream, and reads the rest of it.
    pub fn finish<T: Element>(self) -> Heard<T> {
        self.send(&[]);
        let (samples, tags) = read(&self.sink, usize::MAX);
        Heard { samples, tags, tallies: tallies(&wait_for(self.run).unwrap().stages) }
    }
}

/// The packets that come before an empty one.
pub fn packets(socket: &UdpSocket) -> Vec<Vec<u8>> {
    let mut buffer = vec![0; 1 << 16];
    let next = || Some(socket.recv(&mut buffer).unwrap()).map(|size| buffer[..size].to_vec());
    std::iter::from_fn(next).take_while(|packet| !packet.is_empty()).collect()
}

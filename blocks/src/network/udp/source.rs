//! The `udp_source` block.

use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use cuflow_core::{
    Batch, Block, BlockType, Builder, Done, Kind, Outbox, Param, Setup, Stage, Work,
};

use super::assembler::{Assembler, Expectation};
use super::header::Header;
use super::receiver::Receiver;
use super::sequencer::Limits;
use super::{Endpoint, packet_size_param};
use crate::live_source::{Filling, Pacing};
use crate::network::wire::Wire;
use crate::refusal::refuse;

/// The socket buffer holds this much of a stream of known rate.
const BUFFERED_SECONDS: f64 = 0.25;
/// Even a slow stream may come in bursts. Memory is taken only as packets wait.
const USUAL_BUFFER: usize = 32 << 20;
const LARGEST_BUFFER: usize = 512 << 20;
/// By default a gap of up to a second is filled, or of this many samples if that is more.
const USUAL_MAX_GAP: u64 = 1 << 24;

/// Once the socket is empty, packets are left to gather for this long rather than waking the thread
/// one by one. The nap is cut to what the socket buffer holds at `FASTEST_LINK` bytes a second.
const LONGEST_NAP: Duration = Duration::from_millis(1);
const FASTEST_LINK: f64 = 12.5e9;

/// How long loopback may be silent before the user is told that only it is heard.
const SUSPICIOUS_SILENCE: Duration = Duration::from_secs(5);

pub fn block_type() -> BlockType {
    let doc = "Receives samples over UDP. Numbered packets are put in order, and lost ones become \
               zeros.";
    let address = "The address of this machine to listen on; \"0.0.0.0\" or \"::\" for all.";
    let size = "The size of every data packet, with its header. By default any is taken.";
    let stream = "The VITA 49 stream to take. By default it is the first whose data comes.";
    let reorder = "How many packets may overtake one. They wait for it for up to `latency`.";
    let max_gap = "The longest gap that is filled with zeros. By default it is a second, and at \
                   least 2^24.";
    let buffer =
        "The kernel's buffer. By default it is a quarter of a second, and at least 32 MiB.";
    let own = [
        packet_size_param(size),
        Param::new("reorder", Kind::Int(0, 4096), reorder).unit("packets").default(32),
        Param::new("max_gap", Kind::Int(0, 1 << 40), max_gap).unit("samples").optional(),
        Param::new("socket_buffer", Kind::Int(1, i32::MAX.into()), buffer).unit("bytes").optional(),
        Param::new("eof", Kind::Bool, "Whether an empty packet ends the stream.").default(false),
    ];
    let params = Endpoint::params(address).into_iter().chain(Header::params(stream));
    let source = BlockType::new("udp_source", doc, build).inputs(&[]);
    params.chain(own).chain(Wire::source_params()).fold(source, BlockType::param)
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let (endpoint, header) = (Endpoint::of(builder)?, Header::of(builder)?);
    if endpoint.host.parse().is_ok_and(|address: IpAddr| address.is_multicast()) {
        let help = "have the packets sent to an address of this machine";
        return Err(refuse("address", "multicast groups are not joined", help));
    }
    let (wire, mut signal) = Wire::of_source(builder, header.convention())?;
    let packet_size: Option<usize> = builder.get("packet_size")?;
    if let (Some(size), Header::None | Header::Sequence(_)) = (packet_size, header) {
        header.check_packet_size(size, wire.format.size())?;
    }
    // The stage gives single samples, so that an item may span packets.
    let shape = std::mem::take(&mut signal.shape);
    signal.rate = signal.rate.map(|rate| shape.iter().fold(rate, |rate, n| rate * *n as f64));
    let (pacing, rate) = (Pacing::of(builder)?, signal.rate);
    let usual_gap = USUAL_MAX_GAP.max(rate.unwrap_or(0.0) as u64);
    let limits = Limits {
        reorder: builder.get("reorder")?,
        patience: pacing.latency,
        max_gap: builder.get::<Option<u64>>("max_gap")?.unwrap_or(usual_gap),
        rate,
    };
    let buffer = SocketBuffer::of(builder, rate.map(|rate| rate * wire.format.size() as f64))?;
    let (block, ends_on_empty, dtype) = (builder.name().into(), builder.get("eof")?, signal.dtype);
    let outputs = vec![signal.clone()];
    let expected = Expectation { block, header, wire, packet_size, limits, ends_on_empty, signal };
    let make = move |setup: &Setup<'_>| Source::open(setup, endpoint.resolve()?, buffer, expected);
    builder.push(pacing.size(Stage::host(outputs, make), rate))?;
    if !shape.is_empty() {
        builder.reshape(dtype, shape)?;
    }
    wire.push_scaling(builder)
}

struct SocketBuffer {
    asked: usize,
    /// Less than this is worth a warning.
    needed: usize,
}

impl SocketBuffer {
    fn of(builder: &Builder<'_>, byte_rate: Option<f64>) -> Result<Self> {
        if let Some(asked) = builder.get("socket_buffer")? {
            return Ok(Self { asked, needed: asked });
        }
        let for_rate = |rate| LARGEST_BUFFER.min((rate * BUFFERED_SECONDS) as usize);
        let needed = byte_rate.map_or(USUAL_BUFFER, for_rate);
        Ok(Self { asked: needed.max(USUAL_BUFFER), needed })
    }
}

struct Source {
    block: String,
    address: SocketAddr,
    receiver: Receiver,
    assembler: Assembler,
    wire: Wire,
    latency: Duration,
    nap: Duration,
    /// Until the first packet, on loopback.
    silent_since: Option<Instant>,
    /// It ends the run once the backlog, which came before it, has been given.
    failure: Option<anyhow::Error>,
    /// Whether the socket is done with, so that what it drops is no loss.
    has_left: bool,
}

impl Source {
    fn open(
        setup: &Setup<'_>,
        address: SocketAddr,
        SocketBuffer { asked, needed }: SocketBuffer,
        expected: Expectation,
    ) -> Result<Self> {
        let receiver = Receiver::bind(address, asked)?;
        let (block, granted) = (expected.block.clone(), receiver.buffer_size()?);
        if granted < needed {
            tracing::warn!(
                "`{block}`: the system capped the socket buffer at {granted} bytes, so bursts may \
                 be lost; raise it with `sysctl -w net.core.rmem_max={asked}`"
            );
        }
        let latency = expected.limits.patience;
        let filling = Duration::from_secs_f64(granted as f64 / FASTEST_LINK);
        Ok(Self {
            block,
            address,
            receiver,
            wire: expected.wire,
            latency,
            nap: LONGEST_NAP.min(latency / 4).min(filling),
            silent_since: address.ip().is_loopback().then(Instant::now),
            failure: None,
            has_left: false,
            assembler: Assembler::new(setup, expected),
        })
    }

    /// Takes what is waiting. Counts the packets, and adds the samples in `room` to `filled`.
    fn receive(&mut self, room: &mut [u8], filled: &mut usize) -> Result<usize> {
        let landing = self.assembler.landing().filter(|landing| landing.len() <= room.len());
        let landing = landing.unwrap_or_default();
        let count = self.receiver.receive(room, landing.clone()).context("receiving")?;
        let has_landed = |index: &usize| {
            !landing.is_empty()
                && self.assembler.accept_landed(&self.receiver.datagram(*index), &landing)
        };
        let landed = (0..count).take_while(has_landed).count();
        self.wire.reorder(&mut room[..landed * landing.len()]);
        *filled += landed * landing.len() / self.wire.stream_size();
        for index in landed..count {
            self.receiver.gather(index, room, landing.clone());
            self.assembler.accept(&self.receiver.datagram(index))?;
        }
        Ok(count)
    }

    /// A missing packet is given up only here, with the socket empty, so a stall makes no gap.
    fn await_packets(&mut self, timeout: Duration) -> Result<()> {
        let deadline = self.assembler.deadline();
        let patience = deadline.map(|at| at.saturating_duration_since(Instant::now()));
        if self.receiver.wait(patience.map_or(timeout, |left| left.min(timeout)))? {
            return Ok(());
        }
        if patience.is_some_and(|left| left.is_zero()) {
            self.assembler.give_up()?;
        }
        if self.silent_since.take_if(|since| since.elapsed() > SUSPICIOUS_SILENCE).is_some() {
            let Self { block, address, .. } = self;
            tracing::warn!(
                "`{block}`: nothing has come to {address}, which only this machine can reach; to \
                 hear others, set its address to 0.0.0.0"
            );
        }
        self.count_drops()
    }

    /// Packets tell of the drops before them, but not of those after the last that is read.
    fn count_drops(&mut self) -> Result<()> {
        self.receiver.drops().map_or(Ok(()), |drops| self.assembler.note_drops(drops))
    }

    /// Counts in `filled` the samples that it puts in the window, even if it then fails.
    fn fill(&mut self, work: &mut Work<'_>, filled: &mut usize) -> Result<()> {
        let (size, mut filling) = (self.wire.stream_size(), Filling::new(self.latency));
        loop {
            *filled = self.assembler.backlog.drain(work, *filled)?;
            if self.assembler.has_ended() {
                return Ok(());
            }
            if work.stopping() {
                self.has_left = true;
                self.assembler.flush()?;
                return self.count_drops();
            }
            if *filled == work.items() {
                return Ok(());
            }
            let room = &mut work.output::<u8>(0)[*filled * size..];
            // The next window has room for a whole packet to land.
            let is_cramped =
                *filled > 0 && self.assembler.landing().is_some_and(|l| l.len() > room.len());
            let Some(timeout) = filling.patience(*filled).filter(|_| !is_cramped) else {
                return Ok(());
            };
            if self.receive(room, filled)? == 0 {
                self.await_packets(timeout)?;
                continue;
            }
            self.silent_since = None;
            if self.receiver.is_drained() {
                std::thread::sleep(self.nap);
            }
        }
    }
}

impl Block for Source {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let (mut work, mut filled) = (batch.wait_for_work()?, 0);
        if !self.has_left {
            self.failure = self.fill(&mut work, &mut filled).err();
            self.has_left |= self.failure.is_some() || self.assembler.has_ended();
        }
        filled = self.assembler.backlog.drain(&mut work, filled)?;
        work.produce(0, filled);
        if self.has_left && (self.assembler.backlog.is_empty() || work.stopping()) {
            match self.failure.take() {
                Some(error) => work.fail_once_drained(error),
                None => work.end_stream(),
            }
        }
        work.mark_work_done()
    }

    fn streams_ended(&mut self, _: &Outbox) -> Result<()> {
        if self.has_left { self.failure.take().map_or(Ok(()), Err) } else { self.count_drops() }
    }
}

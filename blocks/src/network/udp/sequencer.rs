//! Puts numbered packets in order, and accounts for those that never come.
//!
//! A number far from the one that is due is believed only once a second packet agrees with it. So
//! one wild packet costs nothing, and a sender that starts again is followed.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::Result;
use cuflow_core::{Setup, Tally};

use super::backlog::Backlog;
use super::header::Counter;
use super::receiver::Origin;

/// A number this many packets ahead is believed at once, however few may be held.
const NEAR: usize = 8;
/// After this long a silence, an old number is no echo: the sender has started again.
const LONGEST_ECHO: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Limits {
    /// How many packets may overtake one that is still to be used.
    pub reorder: usize,
    /// How long they wait for it.
    pub patience: Duration,
    /// The most samples that are filled in at once.
    pub max_gap: u64,
    /// Samples a second, by which a longer gap is told from a new start.
    pub rate: Option<f64>,
}

struct Held {
    payload: Vec<u8>,
    origin: Origin,
}

pub struct Sequencer {
    counter: Counter,
    limits: Limits,
    sample_size: usize,
    opened: Instant,
    /// The number that is due.
    next: u64,
    /// Where the last packet that was passed on came from, and its count of samples.
    last: Option<(Origin, usize)>,
    /// From the packet that is due on. Between calls the first is a hole, and the last is not.
    held: VecDeque<Option<Held>>,
    /// Bit `n` says whether the packet `n + 1` before `next` came.
    history: u128,
    doubted: Option<(u64, Held)>,
    lost: Tally,
    breaks: Tally,
    duplicate: Tally,
    late: Tally,
    stray: Tally,
}

impl Sequencer {
    pub fn new(setup: &Setup<'_>, counter: Counter, limits: Limits, sample_size: usize) -> Self {
        // Numbers that are held, or near those, must not wrap round to look old.
        let half_turn = (1u64 << (counter.bits - 1)) / counter.step;
        Self {
            counter,
            limits: Limits { reorder: limits.reorder.min(half_turn as usize / 2), ..limits },
            sample_size,
            opened: Instant::now(),
            next: 0,
            last: None,
            held: VecDeque::new(),
            history: 0,
            doubted: None,
            lost: setup.loss("lost packets"),
            breaks: setup.loss("breaks in the sequence"),
            duplicate: setup.tally("duplicate packets"),
            late: setup.tally("late packets"),
            stray: setup.tally("stray packets"),
        }
    }

    /// Whether no packet is waiting.
    pub fn is_settled(&self) -> bool {
        self.held.is_empty() && self.doubted.is_none()
    }

    #[cfg(test)]
    pub fn held(&self) -> usize {
        self.held.len() + usize::from(self.doubted.is_some())
    }

    /// For a packet that is in the ring already: takes it if it is the one that is due.
    pub fn accept_if_due(&mut self, number: u64, size: usize, origin: Origin) -> bool {
        let is_due = self.counter.distance(self.next, number) == Some(0);
        if is_due {
            self.pass(size, origin);
        }
        is_due
    }

    pub fn accept(
        &mut self,
        number: u64,
        payload: &[u8],
        origin: Origin,
        backlog: &mut Backlog,
    ) -> Result<()> {
        let is_echo = self.last.is_some_and(|(last, _)| {
            last.sender == origin.sender && origin.time.duration_since(last.time) < LONGEST_ECHO
        });
        if self.last.is_none() {
            self.next = number;
        }
        let reach = (self.held.len() + self.near()) as i64;
        let mut copy = || Held { payload: backlog.copy_of(payload), origin };
        match self.counter.distance(self.next, number) {
            Some(ahead) if (0..=reach).contains(&ahead) => {
                let packet = copy();
                self.dismiss_doubted(backlog)?;
                self.place(ahead as usize, packet, backlog)
            }
            Some(behind @ -128..0) if is_echo => match self.history >> (-behind - 1) & 1 {
                0 => self.late.add(1),
                _ => self.duplicate.add(1),
            },
            _ => self.doubt(number, copy(), backlog),
        }
    }

    /// When to stop waiting for the packet that is due, if others have overtaken it.
    pub fn deadline(&self) -> Option<Instant> {
        let first = self.held.iter().flatten().next()?;
        Some(first.origin.time + self.limits.patience)
    }

    /// Takes the packets that are being waited for as lost, up to the first that has come.
    pub fn give_up(&mut self, backlog: &mut Backlog) -> Result<()> {
        let missing = self.held.iter().take_while(|packet| packet.is_none()).count();
        self.held.drain(..missing);
        self.skip(missing as u64, backlog)?;
        self.release(backlog);
        Ok(())
    }

    /// Waits for nothing more.
    pub fn flush(&mut self, backlog: &mut Backlog) -> Result<()> {
        while !self.held.is_empty() {
            self.give_up(backlog)?;
        }
        self.dismiss_doubted(backlog)
    }

    fn near(&self) -> usize {
        self.limits.reorder.max(NEAR)
    }

    fn pass(&mut self, size: usize, origin: Origin) {
        self.next = self.next.wrapping_add(self.counter.step);
        self.history = self.history << 1 | 1;
        self.last = Some((origin, size / self.sample_size));
    }

    fn release(&mut self, backlog: &mut Backlog) {
        while let Some(Held { payload, origin }) = self.held.front_mut().and_then(Option::take) {
            self.held.pop_front();
            self.pass(payload.len(), origin);
            backlog.add_samples(payload);
        }
    }

    fn place(&mut self, ahead: usize, packet: Held, backlog: &mut Backlog) -> Result<()> {
        self.held.resize_with(self.held.len().max(ahead + 1), || None);
        if self.held[ahead].is_some() {
            backlog.recycle(packet.payload);
            return self.duplicate.add(1);
        }
        self.held[ahead] = Some(packet);
        self.release(backlog);
        while self.held.len() > self.limits.reorder + 1 {
            self.give_up(backlog)?;
        }
        Ok(())
    }

    /// Passes over lost packets, each taken to be as long as the last that came.
    fn skip(&mut self, packets: u64, backlog: &mut Backlog) -> Result<()> {
        let samples = packets.saturating_mul(self.last.map_or(0, |last| last.1 as u64));
        self.next = self.next.wrapping_add(packets.wrapping_mul(self.counter.step));
        self.history = self.history.unbounded_shl(packets.min(128) as u32);
        if samples > self.limits.max_gap {
            // No outage lasts longer than the source has listened.
            let listened = self.opened.elapsed().as_secs_f64();
            let is_outage = self.limits.rate.is_some_and(|rate| samples as f64 <= rate * listened);
            return self.mark_break(if is_outage { samples } else { 0 }, backlog);
        }
        self.lost.add(packets)?;
        if samples > 0 {
            backlog.add_gap(samples);
        }
        Ok(())
    }

    fn mark_break(&mut self, samples: u64, backlog: &mut Backlog) -> Result<()> {
        self.history = 0;
        self.breaks.add(1)?;
        backlog.add_overrun(samples);
        Ok(())
    }

    fn dismiss_doubted(&mut self, backlog: &mut Backlog) -> Result<()> {
        let Some((_, packet)) = self.doubted.take() else { return Ok(()) };
        backlog.recycle(packet.payload);
        self.stray.add(1)
    }

    fn doubt(&mut self, number: u64, packet: Held, backlog: &mut Backlog) -> Result<()> {
        let apart = self.doubted.as_ref().and_then(|other| self.counter.distance(other.0, number));
        let apart = apart.filter(|apart| (1..=self.near() as u64).contains(&apart.unsigned_abs()));
        let Some((apart, other)) = apart.and_then(|apart| Some((apart, self.doubted.take()?)))
        else {
            self.dismiss_doubted(backlog)?;
            self.doubted = Some((number, packet));
            return Ok(());
        };
        let ((first_number, first), second) =
            if apart > 0 { (other, packet) } else { ((number, packet), other.1) };
        self.flush(backlog)?;
        match self.counter.distance(self.next, first_number) {
            Some(ahead @ 0..) => self.skip(ahead as u64, backlog)?,
            _ => self.mark_break(0, backlog)?,
        }
        self.next = first_number;
        self.place(0, first, backlog)?;
        self.place(apart.unsigned_abs() as usize - 1, second, backlog)
    }
}

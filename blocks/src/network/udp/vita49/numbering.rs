//! Widens the four-bit packet count, by the timestamps where there are any.

use cuflow_core::Value;

use crate::network::udp::header::Data;

const SAMPLE_COUNT: u32 = 1;
const PICOSECONDS: u32 = 2;
pub const FREE_RUNNING: u32 = 3;

const COUNTS: i64 = 16;
/// With no timestamp, a count is from 4 before the last to 11 after it: loss is the likelier.
const BLIND_GUESS: i64 = 4;

#[derive(Clone, Copy)]
pub struct Timestamp {
    /// What `fraction` counts.
    kind: u32,
    seconds: Option<u64>,
    fraction: u64,
}

impl Timestamp {
    pub(super) fn new(kind: u32, seconds: Option<u64>, fraction: u64) -> Self {
        Self { kind, seconds, fraction }
    }

    fn samples_since(self, earlier: Self, rate: Option<f64>) -> Option<f64> {
        let seconds = self.seconds.unwrap_or(0) as f64 - earlier.seconds.unwrap_or(0) as f64;
        let fraction = self.fraction.wrapping_sub(earlier.fraction) as i64 as f64;
        match self.kind {
            PICOSECONDS => Some((seconds + fraction * 1e-12) * rate?),
            SAMPLE_COUNT if seconds != 0.0 => Some(seconds * rate? + fraction),
            _ => Some(fraction),
        }
    }

    /// Whole seconds and their fraction, as GNU Radio's `rx_time` has them.
    pub fn to_value(self, rate: Option<f64>) -> Option<Value> {
        let fraction = match self.kind {
            PICOSECONDS => self.fraction as f64 / 1e12,
            SAMPLE_COUNT => self.fraction as f64 / rate?,
            _ => return None,
        };
        Some(Value::List(vec![Value::Int(self.seconds? as i64), fraction.into()]))
    }
}

/// What is known of the last packet.
#[derive(Default)]
pub struct Numbering {
    number: Option<u64>,
    time: Option<Timestamp>,
    samples: usize,
    /// Set when a count follows on and its time does not: the sender left samples out.
    pub has_skipped: bool,
}

impl Numbering {
    /// The number that ends in the packet's count and is nearest to what its time implies. Asking
    /// twice for one packet gives the same.
    pub fn number(&mut self, data: &Data, samples: usize, rate: Option<f64>) -> u64 {
        let elapsed =
            data.time.zip(self.time).and_then(|(now, then)| now.samples_since(then, rate));
        let packets = elapsed.map(|elapsed| elapsed / samples.max(self.samples) as f64);
        let guess = packets.map_or(BLIND_GUESS, |packets| packets.round() as i64);
        let number = self.number.map_or(data.count, |last| {
            let lowest = last.wrapping_add_signed(guess).wrapping_add_signed(-COUNTS / 2);
            lowest.wrapping_add(data.count.wrapping_sub(lowest) % COUNTS as u64)
        });
        let is_next = self.number.is_some_and(|last| number == last.wrapping_add(1));
        let is_late = elapsed.is_some_and(|elapsed| elapsed > 1.5 * self.samples as f64);
        let has_skipped = self.has_skipped || is_next && is_late;
        *self = Self { number: Some(number), time: data.time, samples, has_skipped };
        number
    }
}

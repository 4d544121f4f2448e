//! The host's side of `kernels/weave.cu`: several streams, the lanes, take turns in a woven one.

use anyhow::Result;
use cuflow_core::{
    Batch, Block, DeviceBuffer, Done, Kernel, KernelArg, KernelCode, Setup, Signal, Stage, Work,
};

/// As many pointers as a kernel's arguments hold.
pub const MOST_LANES: usize = 500;

/// The turns of one period, counted in units that are the same for every lane.
#[derive(Clone)]
pub struct Weave {
    /// Where each lane's turn starts, and then where the period ends.
    starts: Vec<u64>,
    /// Bytes in a unit, and in one of its elements.
    unit: usize,
    word: usize,
    /// Whether the lanes are the inputs.
    joins: bool,
    /// If lane 0 has no port, what it gives in every period.
    filler: Option<Vec<u8>>,
    /// The place in its period of the woven stream's first unit.
    offset: u64,
}

impl Weave {
    /// Lanes of items like `lane`, which take turns of these lengths.
    pub fn new(lane: &Signal, turns: impl IntoIterator<Item = usize>, joins: bool) -> Self {
        let mut starts = vec![0];
        turns.into_iter().for_each(|turn| starts.push(starts[starts.len() - 1] + turn as u64));
        let word = lane.dtype.size().min(size_of::<u64>());
        Self { starts, unit: lane.item_size(), word, joins, filler: None, offset: 0 }
    }

    pub fn filled(self, filler: Vec<u8>, offset: u64) -> Self {
        Self { filler: Some(filler), offset, ..self }
    }

    /// A stage that does whole periods. Its caller gives it the fixed rate.
    pub fn in_periods(self, outputs: Vec<Signal>) -> Stage {
        Stage::device(outputs, |setup| Weaver::new(self, false, setup)).finite_memory()
    }

    /// A stage that goes on until the lane whose turn it is runs out, and keeps each tag with its
    /// item. Its caller gives it the variable rate.
    pub fn item_by_item(self, outputs: Vec<Signal>) -> Stage {
        Stage::device(outputs, |setup| Weaver::new(self, true, setup)).own_tags()
    }

    fn lanes(&self) -> usize {
        self.starts.len() - 1
    }

    fn period(&self) -> u64 {
        self.starts[self.lanes()]
    }

    fn turn(&self, lane: usize) -> u64 {
        self.starts[lane + 1] - self.starts[lane]
    }

    fn port(&self, lane: usize) -> Option<usize> {
        lane.checked_sub(self.filler.is_some().into())
    }

    /// The lanes that have ports, each with its port.
    fn ports(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.lanes()).filter_map(|lane| Some((lane, self.port(lane)?)))
    }

    fn lane_at(&self, place: u64) -> usize {
        self.starts.partition_point(|start| *start <= place % self.period()) - 1
    }

    /// How many of a lane's units come before this place in the woven stream.
    fn before(&self, lane: usize, place: u64) -> u64 {
        let within = (place % self.period()).saturating_sub(self.starts[lane]);
        place / self.period() * self.turn(lane) + within.min(self.turn(lane))
    }

    /// The place in the woven stream of one of a lane's units, if it has a turn.
    fn place_of(&self, lane: usize, unit: u64) -> Option<u64> {
        let period = unit.checked_div(self.turn(lane))?;
        Some(period * self.period() + self.starts[lane] + unit % self.turn(lane))
    }
}

struct Weaver {
    weave: Weave,
    is_variable: bool,
    /// The place in its period of this batch's first unit.
    phase: u64,
    gpu: Option<OnGpu>,
}

struct OnGpu {
    kernel: Kernel,
    starts: DeviceBuffer,
    filler: DeviceBuffer,
    /// `struct Lanes` in the kernel.
    lanes: Vec<u64>,
}

impl OnGpu {
    fn new(weave: &Weave, setup: &Setup<'_>) -> Result<Self> {
        let words = (weave.unit / weave.word) as u64;
        let starts: Vec<u64> = weave.starts.iter().map(|start| start * words).collect();
        let code = KernelCode::default()
            .line(format!("typedef int{} Word;", 8 * weave.word))
            .define("LANES", weave.lanes())
            .define("FIRST_STEP", weave.lanes().next_power_of_two() / 2)
            .define("PERIOD", weave.period() * words)
            .define("JOINS", weave.joins)
            .define("FILLED", weave.filler.is_some())
            .include(kernel_file!("weave.cu"));
        let filler = weave.filler.as_deref().filter(|filler| !filler.is_empty());
        Ok(Self {
            kernel: setup.compile("weave", &code)?,
            starts: setup.stream().upload(&starts)?,
            filler: setup.stream().upload(filler.unwrap_or(&[0]))?,
            lanes: vec![0; weave.lanes()],
        })
    }

    fn launch(&mut self, weave: &Weave, work: &Work<'_>, phase: u64, units: u64) -> Result<()> {
        self.lanes[0] = self.filler.slice().address();
        for (lane, port) in weave.ports() {
            let window =
                if weave.joins { work.device_input(port) } else { work.device_output(port) };
            self.lanes[lane] =
                window.address().wrapping_sub(weave.before(lane, phase) * weave.unit as u64);
        }
        let woven = if weave.joins { work.device_output(0) } else { work.device_input(0) };
        let words = (weave.unit / weave.word) as u64;
        let (phase, count) = (phase * words, units * words);
        let args: [&dyn KernelArg; 5] = [&self.lanes, &woven, &self.starts, &phase, &count];
        let shape = self.kernel.shape_for(count as usize);
        // SAFETY: these are its parameters, and every window holds its share of `units`.
        Ok(unsafe { work.stream().launch(&self.kernel, shape, &args) }?)
    }
}

impl Weaver {
    fn new(weave: Weave, is_variable: bool, setup: &Setup<'_>) -> Result<Self> {
        let gpu = setup.gpu().map(|_| OnGpu::new(&weave, setup)).transpose()?;
        Ok(Self { phase: weave.offset, weave, is_variable, gpu })
    }

    /// Where a batch ends at a variable rate, counted as `phase` is.
    fn reach(&self, work: &Work<'_>) -> u64 {
        let Self { weave, phase, .. } = self;
        let woven = if weave.joins { work.output_items(0) } else { work.input_items(0) };
        let limits = weave.ports().filter_map(|(lane, port)| {
            let window = if weave.joins { work.input_items(port) } else { work.output_items(port) };
            let lacking = weave.before(lane, *phase) + window as u64;
            match weave.filler {
                // A filler is given only if an item is known to follow it.
                Some(_) => weave.place_of(lane, lacking - 1).map(|last| last + 1),
                None => weave.place_of(lane, lacking),
            }
        });
        limits.fold(phase + woven as u64, u64::min)
    }

    fn on_host(&self, work: &mut Work<'_>, end: u64) {
        let Self { weave, phase, .. } = self;
        let (inputs, mut outputs) = work.split();
        let bytes = |units: u64| units as usize * weave.unit;
        for lane in (0..weave.lanes()).filter(|lane| weave.turn(*lane) > 0) {
            let (first, turn) = (weave.before(lane, *phase), weave.turn(lane));
            let strides = Strides {
                at: bytes(weave.place_of(lane, first).unwrap_or(end) - phase),
                head: bytes(turn - first % turn),
                turn: bytes(turn),
                gap: bytes(weave.period() - turn),
                total: bytes(weave.before(lane, end) - first),
            };
            match (weave.port(lane), weave.joins) {
                (Some(port), true) => strides.copy(outputs.get(0), inputs.get(port), |w, l| (w, l)),
                (Some(port), false) => {
                    strides.copy(outputs.get(port), inputs.get(0), |w, l| (l, w))
                }
                (None, _) => {
                    let filler = weave.filler.as_deref().unwrap_or_default();
                    let place = |w, l| (w, (l + bytes(first)) % filler.len());
                    strides.copy(outputs.get(0), filler, place);
                }
            }
        }
    }

    /// Says what a batch at a variable rate has moved, and moves its tags.
    fn account(&self, work: &mut Work<'_>, end: u64) -> Result<()> {
        let Self { weave, phase, .. } = self;
        let woven = (end - phase) as usize;
        for (lane, port) in weave.ports() {
            let first = weave.before(lane, *phase);
            let moved = (weave.before(lane, end) - first) as usize;
            let (input, output) = if weave.joins { (port, 0) } else { (0, port) };
            let (consumed, produced) = if weave.joins { (moved, woven) } else { (woven, moved) };
            work.consume(input, consumed);
            work.produce(output, produced);
            let image = |item: u64| match weave.joins {
                true => weave.place_of(lane, first + item).map(|place| place - phase),
                false => (weave.lane_at(phase + item) == lane)
                    .then(|| weave.before(lane, phase + item) - first),
            };
            super::pass_tags(work, (input, output), consumed, image)?;
        }
        Ok(())
    }
}

impl Block for Weaver {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let mut work = batch.wait_for_work()?;
        let woven = if self.weave.joins { work.device_output(0) } else { work.device_input(0) };
        let end = match self.is_variable {
            true => self.reach(&work),
            false => (woven.len() / self.weave.unit) as u64,
        };
        match &mut self.gpu {
            Some(gpu) => gpu.launch(&self.weave, &work, self.phase, end - self.phase)?,
            None => self.on_host(&mut work, end),
        }
        if self.is_variable {
            self.account(&mut work, end)?;
            let Self { weave, phase, .. } = &*self;
            let lane = weave.lane_at(end);
            let moved = (weave.before(lane, end) - weave.before(lane, *phase)) as usize;
            let is_spent = |port| work.input_ends(port) && work.input_items(port) == moved;
            if weave.joins && weave.port(lane).is_some_and(is_spent) {
                work.end_stream();
            }
        }
        self.phase = end % self.weave.period();
        work.mark_work_done()
    }
}

/// One lane's bytes in a woven window: `head` of them from `at`, and after each `gap` a `turn`.
struct Strides {
    at: usize,
    head: usize,
    turn: usize,
    gap: usize,
    total: usize,
}

impl Strides {
    /// `ends` turns a place in the woven window and one in the lane into those in `to` and `from`.
    fn copy(&self, to: &mut [u8], from: &[u8], ends: impl Fn(usize, usize) -> (usize, usize)) {
        let mut run = |woven, lane, len: usize| {
            let (target, source) = ends(woven, lane);
            // A copy of a small, constant size is one move.
            match len {
                1 => to[target] = from[source],
                4 => to[target..][..4].copy_from_slice(&from[source..][..4]),
                8 => to[target..][..8].copy_from_slice(&from[source..][..8]),
                _ => to[target..][..len].copy_from_slice(&from[source..][..len]),
            }
        };
        let (mut woven, mut lane, mut len) = (self.at, 0, self.head);
        while lane < self.total {
            run(woven, lane, len.min(self.total - lane));
            (woven, lane, len) = (woven + len + self.gap, lane + len, self.turn);
        }
    }
}

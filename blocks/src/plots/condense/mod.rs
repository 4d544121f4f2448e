//! Cuts down a stream whose speed is not known beforehand. Each run of frames becomes one item.
//! Runs may lengthen as the stream does, so that little of a fast one crosses to the host. For a
//! viewer the run so far is also given by the clock, so that a slow one is seen to move.

mod pieces;
mod reduce;
mod schedule;

use std::time::{Duration, Instant};

use anyhow::Result;
use cuflow_core::{Batch, Block, Builder, Done, Dtype, Rate, Signal, Stage, Tag, Work};

use pieces::Marks;
pub use pieces::Pieces;
use reduce::Reducer;
use schedule::Cuts;
pub use schedule::Schedule;

/// How long a viewer may be kept from an open run. It is well under the time between two shots.
const REFRESH: Duration = Duration::from_millis(10);
/// Small batches are left to gather up to this many bytes. A launch between two kernels that each
/// fill the card holds up the second.
const GATHERED_BYTES: usize = 8 << 20;
/// Each of them holds one of its writer's slots, and without those the writer would wait.
const MOST_GATHERED: u32 = 32;
/// Frames for each item, by which to size the rings and the copies that cross the bus.
const USUAL_RUN: usize = 4;

/// What a run of frames becomes. The kernel knows each by its number.
#[derive(Clone, Copy, PartialEq)]
pub enum Summary {
    /// The sum of the frames since the item before.
    Sum = 0,
    Last = 1,
    /// Three frames: the least finite value at each place, the greatest, and the last frame.
    Envelope = 2,
}

impl Summary {
    fn frames(self) -> usize {
        if self == Self::Envelope { 3 } else { 1 }
    }
}

/// Condenses the current signals, in frames of `frame` items, and adds another that describes the
/// new ones. Each item already stands for `stride` of the stream's.
pub fn push(
    builder: &mut Builder<'_>,
    summary: Summary,
    (frame, stride): (usize, usize),
    schedule: Schedule,
) -> Result<Pieces> {
    let inputs: Vec<Signal> =
        (0..builder.input_count()).map(|port| builder.input(port).clone()).collect();
    let floats: Vec<usize> = inputs.iter().map(|input| frame * input.item_size() / 4).collect();
    let usual_run = (schedule.first_run as usize).max(USUAL_RUN);
    let length = inputs.iter().filter_map(|input| input.length).min();
    let output = |dtype, shape| {
        let mut output = Signal::new(dtype);
        (output.shape, output.length) = (shape, length.map(|items| items / frame as u64));
        output
    };
    let shape = |input: &Signal| vec![summary.frames(), frame * input.item_len()];
    let outputs = inputs.iter().map(|input| output(input.dtype, shape(input)));
    let outputs = outputs.chain([output(Dtype::Int64, vec![2])]).collect();
    let gathered = gathered(builder, frame);
    let refresh = builder.is_viewed().then_some(REFRESH);
    let stage = Stage::beside_input(outputs, move |setup| {
        Ok(Condenser {
            reducer: Reducer::new(setup, summary, floats)?,
            summary,
            schedule,
            frame,
            gathered: gathered as u64,
            refresh,
            last_given: Instant::now(),
            taken: 0,
            pending: 0,
            declined: 0,
        })
    });
    let rate = Rate::variable(gathered * frame, gathered.div_ceil(USUAL_RUN));
    let rate = rate.roughly(1, usual_run * frame);
    let rate = if gathered * frame > 1 { rate.or_less() } else { rate };
    builder.push(stage.rate(rate).own_tags().label("condense"))?;
    let (port, capacity) = (inputs.len(), summary.frames() * frame);
    let marks = Marks { port, first_run: schedule.first_run, capacity };
    Ok(Pieces { stride: stride as u64, marks: Some(marks) })
}

/// The frames of the current signals that are worth a launch. If they are several, the stage is also
/// called once its input is spent, and then gives the last part of a sum.
pub fn gathered(builder: &Builder<'_>, frame: usize) -> usize {
    match builder.input_count() {
        1 => (GATHERED_BYTES / (frame * builder.input(0).item_size())).max(1),
        // They may close a diamond, all of whose rings would have to hold as much.
        _ => 1,
    }
}

struct Condenser {
    reducer: Reducer,
    summary: Summary,
    schedule: Schedule,
    /// The items in a frame.
    frame: usize,
    /// So many frames are worth a launch.
    gathered: u64,
    refresh: Option<Duration>,
    last_given: Instant,
    /// Frames in all, and since the last item.
    taken: u64,
    pending: u64,
    declined: u32,
}

/// Puts the first input's last retune on the item that its frame goes into. No other tag is needed.
fn pass_retune(work: &mut Work<'_>, cuts: &Cuts, frame: usize) -> Result<()> {
    let frame_of = |tag: &Tag| (tag.index - work.index()) / frame as u64;
    let is_wanted = |tag: &&Tag| tag.key == Tag::RETUNE && frame_of(tag) < cuts.frames;
    let Some(retune) = work.tags(0).iter().rfind(is_wanted) else {
        return Ok(());
    };
    let piece = (cuts.phase + frame_of(retune)) / cuts.run;
    work.add_tag(0, retune.repeated_at(work.output_index(0) + piece))
}

impl Condenser {
    /// For windows that hold only so many `items`, which are less than a frame.
    fn end_within_frame(&self, mut work: Work<'_>, items: usize, phase: u64) -> Result<Done> {
        let inputs = self.reducer.inputs();
        if (0..inputs).any(|port| work.input_ends(port) && work.input_items(port) == items) {
            // Where the plot would be thinned with no viewer too, it is left out as it is then.
            if items > 0 && phase == 0 && self.schedule.first_run == 1 {
                self.reducer.pass_part(&mut work, items)?;
                (0..inputs).for_each(|port| work.consume(port, items));
                (0..=inputs).for_each(|port| work.produce(port, 1));
            }
            work.end_stream();
        }
        work.mark_work_done()
    }
}

impl Block for Condenser {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let (run, changes_at) = self.schedule.at(self.taken);
        let (phase, offered) = (self.taken % run, (batch.items() / self.frame) as u64);
        let inputs = self.reducer.inputs();
        let is_due = self.refresh.is_some_and(|refresh| self.last_given.elapsed() >= refresh);
        // Until a stream has proved long, it may be one whose every run is awaited by a viewer.
        let is_urgent = offered >= run - phase && run == self.schedule.first_run;
        let has_gathered = offered >= self.gathered || self.declined == MOST_GATHERED;
        let can_wait = !(is_urgent || has_gathered || batch.input_ends(0));
        let is_last = offered == 0 && batch.input_ends(0) && self.summary == Summary::Sum;
        let is_due = if offered == 0 { is_last && self.pending > 0 } else { is_due };
        let may_end_in_part = self.frame > 1 && (0..inputs).any(|port| batch.input_ends(port));
        if !is_due && !may_end_in_part && (offered == 0 || can_wait) {
            self.declined += u32::from(offered > 0);
            return Ok(batch.decline());
        }

        let mut work = batch.wait_for_work()?;
        let items = (0..inputs).map(|port| work.input_items(port)).min().unwrap_or(0);
        if self.frame > 1 && items < self.frame {
            return self.end_within_frame(work, items, phase);
        }
        let room = (0..=inputs).map(|port| work.output_items(port)).min().unwrap_or(0) as u64;
        let most = (changes_at - self.taken).min(room.saturating_mul(run) - phase);
        let frames = most.min((items / self.frame) as u64);
        let ended = (phase + frames) / run;
        let given = ended.max(is_due.into());
        let resumed = if self.summary == Summary::Sum { self.pending > 0 } else { phase > 0 };
        let cuts = Cuts { run, phase, frames, given, pending: self.pending, resumed };
        self.reducer.reduce(&mut work, &cuts)?;
        pass_retune(&mut work, &cuts, self.frame)?;

        self.pending = match (ended, given) {
            (0, 0) => self.pending + frames,
            (0, _) => 0,
            _ => (phase + frames) % run,
        };
        (self.taken, self.declined) = (self.taken + frames, 0);
        if given > 0 {
            self.last_given = Instant::now();
        }
        (0..inputs).for_each(|port| work.consume(port, frames as usize * self.frame));
        (0..=inputs).for_each(|port| work.produce(port, given as usize));
        work.mark_work_done()
    }
}

//! Reads every stopwatch and ring of a run.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use cuflow_device::{Device, Result, Stream};

use super::gauge::{CardClock, Gauge};
use super::overlap::{Activity, Overlap};
use super::stopwatch::{Dial, Lap, Stopwatch, TIMED_BATCHES, Timing};
use super::trace::{Links, Room, Span, Trace};
use super::{EdgeUsage, StageUsage, Usage};
use crate::cuda_buffer::CudaBuffer;
use crate::plan::{Placement, PlannedStage};
use crate::run::task::Task;
use crate::sync::lock_plain;

pub struct Meter {
    started: Instant,
    clock: Option<CardClock>,
    /// Asks about the rings' events, so that the checker takes the answers for no block's.
    observer: Stream,
    stages: Vec<Watched>,
    overlap: Overlap,
    usage: Usage,
    room: Arc<Room>,
    traced: Option<Vec<(Span, Links)>>,
}

struct Watched {
    dial: Arc<Mutex<Dial>>,
    /// Laps that the card has yet to finish.
    awaited: VecDeque<Lap>,
    gauge: Option<Gauge>,
    /// Each with the size of its items.
    rings: Vec<(Arc<CudaBuffer>, u64)>,
}

impl Meter {
    /// Gives each task a stopwatch.
    pub fn new(
        device: &Device,
        tasks: &mut [Task],
        planned: &[PlannedStage],
        traces: bool,
    ) -> Result<Self> {
        let (has_card, room) = (device.info().gpu.is_some(), Arc::new(Room::new(traces)));
        let (mut stages, mut usage) = (Vec::new(), Usage::default());
        for (Task { node, ports, .. }, stage) in tasks.iter_mut().zip(planned) {
            // An app block's stream only waits for the program's.
            let gauge = match stage.placement {
                Placement::Device if has_card && !stage.is_app => Some(Activity::Kernel(*node)),
                Placement::Copy if has_card => Some(Activity::Copy),
                _ => None,
            };
            let (gauge, dial) = (gauge.map(Gauge::new), Arc::default());
            ports.stopwatch =
                Some(Stopwatch::new(Arc::clone(&dial), gauge.is_some(), room.clone()));
            usage.stages.push(StageUsage {
                device: gauge.as_ref().map(|_| 0.0),
                edges: vec![EdgeUsage::default(); ports.outputs.len()],
                ..StageUsage::default()
            });
            let rings = ports.outputs.iter().map(|out| (out.writer.buffer(), out.item_size));
            stages.push(Watched { dial, awaited: VecDeque::new(), gauge, rings: rings.collect() });
        }
        Ok(Self {
            observer: Stream::host(device, "meter")?,
            clock: has_card.then(|| CardClock::new(device)).transpose()?,
            started: Instant::now(),
            stages,
            overlap: Overlap::default(),
            usage,
            room,
            traced: traces.then(Vec::new),
        })
    }

    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    pub fn read(&mut self, is_last: bool) -> Result<()> {
        let card_time = self.clock.as_mut().map_or(Ok(0.0), CardClock::tick)?;
        let seconds = self.started.elapsed().as_secs_f64();
        let passed = seconds - std::mem::replace(&mut self.usage.seconds, seconds);
        for stage in 0..self.stages.len() {
            self.read_stopwatch(stage, if is_last { f64::MAX } else { card_time })?;
            let edges = self.usage.stages[stage].edges.iter_mut();
            for (edge, (ring, item_size)) in edges.zip(&self.stages[stage].rings) {
                edge.items = ring.written() / item_size;
                edge.fill += passed * ring.fill(&self.observer)?;
            }
        }
        let gauges = self.stages.iter().filter_map(|stage| stage.gauge.as_ref());
        let known_until = gauges.map(|gauge| gauge.known_until).fold(f64::MAX, f64::min);
        self.overlap.settle(known_until, &mut self.usage);
        self.clock.iter_mut().for_each(|clock| clock.forget_before(known_until));
        // All at once, so that the batches that are timed run side by side.
        self.stages.iter().for_each(|stage| lock_plain(&stage.dial).allowance = TIMED_BATCHES);
        Ok(())
    }

    fn read_stopwatch(&mut self, stage: usize, card_time: f64) -> Result<()> {
        let (Watched { dial, awaited, gauge, .. }, usage) =
            (&mut self.stages[stage], &mut self.usage.stages[stage]);
        let is_open = {
            let mut dial = lock_plain(dial);
            usage.host = dial.host_time().as_secs_f64();
            awaited.append(&mut dial.laps);
            dial.is_open
        };
        let mut under_way = 0.0;
        while let Some(lap) = awaited.front() {
            let time = match (&lap.timing, &self.clock) {
                (Timing::Device(bracket), Some(clock)) => {
                    let Some(end) = clock.when(&bracket.end)? else {
                        let began = clock.when(&bracket.start)?;
                        under_way = began.map_or(0.0, |began| card_time - began).max(0.0);
                        break;
                    };
                    clock.time(&bracket.start)?..end
                }
                (Timing::Host(time), _) => {
                    let seconds = |at: Instant| (at - self.started).as_secs_f64();
                    seconds(time.start)..seconds(time.end)
                }
                (Timing::Device(_), None) => unreachable!("only a card has timing events"),
            };
            let Some(Lap { timing, items, untimed, links }) = awaited.pop_front() else { break };
            if let (Some(gauge), Timing::Device(bracket)) = (&mut *gauge, timing) {
                untimed.into_iter().for_each(|items| gauge.estimate(items));
                gauge.add(time.clone(), items, &mut self.overlap);
                lock_plain(dial).spare.push(bracket);
            }
            if let Some((traced, links)) = self.traced.as_mut().zip(links) {
                traced.push((Span { stage, time, items }, links));
            }
        }
        let Some(gauge) = gauge else { return Ok(()) };
        if awaited.is_empty() && !is_open {
            let mut dial = lock_plain(dial);
            if dial.laps.is_empty() && !dial.is_open {
                dial.untimed.take().into_iter().for_each(|items| gauge.estimate(items));
                gauge.skip_to(card_time, &mut self.overlap);
            }
        }
        // A batch takes a little longer for being timed, so the estimate can outrun the clock.
        let busy = (gauge.busy + under_way).min(self.usage.seconds);
        usage.device = usage.device.map(|before| before.max(busy));
        Ok(())
    }

    pub fn into_trace(self) -> Option<Trace> {
        Some(Trace::new(self.traced?, self.room.is_spent()))
    }
}

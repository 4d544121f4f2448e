//! Rates and shares between two readings, and the stage that holds up the rest.

use cuflow_core::{Placement, StageCount, Usage};

/// A stage that is busy for this share of the time has none to spare.
const SATURATED: f64 = 0.9;
/// A kernel's time includes that spent queued behind another's, so loads this close are a tie.
const TIE: f64 = 0.85;
/// A run whose stages are together busy for less than this share is held up by none of them.
const IDLE: f64 = 0.1;
/// How far from its stream's rate a stage may be, and still keep to real time.
const DRIFT: f64 = 0.05;

/// The stage that sets a run's pace.
#[derive(Clone, Copy)]
pub struct Bottleneck {
    pub stage: usize,
    /// Whether it goes as fast as its clock, so that nothing is too slow.
    pub is_real_time: bool,
}

pub struct Period {
    seconds: f64,
    pub stages: Vec<Load>,
    /// The share of the copies' time during which a kernel ran.
    pub copy_overlap: Option<f64>,
}

/// Shares of the period.
pub struct Load {
    pub host: f64,
    pub device: Option<f64>,
    leading: f64,
    pub edges: Vec<Flow>,
}

pub struct Flow {
    /// Items a second.
    pub rate: f64,
    pub fill: f64,
}

impl Load {
    pub fn busy(&self) -> f64 {
        self.host.max(self.device.unwrap_or(0.0))
    }
}

impl Period {
    /// From `earlier`, or else from the start of the run.
    pub fn until(later: &Usage, earlier: Option<&Usage>) -> Self {
        let change = |of: &dyn Fn(&Usage) -> f64| of(later) - earlier.map_or(0.0, of);
        let seconds = change(&|usage| usage.seconds).max(f64::MIN_POSITIVE);
        let share = |of: &dyn Fn(&Usage) -> f64| (change(of) / seconds).clamp(0.0, 1.0);
        let load = |stage: usize| {
            let flow = |edge: usize| Flow {
                rate: change(&|usage| usage.stages[stage].edges[edge].items as f64) / seconds,
                fill: share(&|usage| usage.stages[stage].edges[edge].fill),
            };
            let device = share(&|usage| usage.stages[stage].device.unwrap_or(0.0));
            Load {
                host: share(&|usage| usage.stages[stage].host),
                device: later.stages[stage].device.map(|_| device),
                leading: share(&|usage| usage.stages[stage].leading),
                edges: (0..later.stages[stage].edges.len()).map(flow).collect(),
            }
        };
        let copying = change(&|usage| usage.copying);
        Self {
            seconds,
            stages: (0..later.stages.len()).map(load).collect(),
            copy_overlap: (copying > 0.0).then(|| change(&|usage| usage.overlapped) / copying),
        }
    }

    pub fn bottleneck(&self, counts: &[StageCount]) -> Option<Bottleneck> {
        let is_idle = self.stages.iter().map(Load::busy).sum::<f64>() < IDLE;
        let stage = self.busiest(counts).filter(|_| !is_idle)?;
        Some(Bottleneck { stage, is_real_time: self.keeps_time(counts, stage).unwrap_or(false) })
    }

    /// A pipe may run far ahead of the rate that it states, and a throttle fall behind.
    fn keeps_time(&self, counts: &[StageCount], stage: usize) -> Option<bool> {
        let stage = Some(&counts[stage].stage).filter(|stage| stage.is_real_time)?;
        let output = stage.outputs.first().map(|output| &output.edge);
        let edge = output.or(stage.inputs.first().map(|input| &input.edge))?;
        let edges = counts.iter().zip(&self.stages);
        let mut edges = edges.flat_map(|(count, load)| count.stage.outputs.iter().zip(&load.edges));
        let (output, flow) = edges.find(|(output, _)| output.edge == *edge)?;
        let (rate, batches) = (output.signal.rate?, 2.0 * stage.batch as f64 / self.seconds);
        Some((flow.rate - rate).abs() <= DRIFT * rate + batches)
    }

    /// A stage that keeps to a clock is busy waiting for it, so it yields to one that is saturated.
    fn busiest(&self, counts: &[StageCount]) -> Option<usize> {
        let (all, busy) = (0..self.stages.len(), |stage: usize| self.stages[stage].busy());
        let rank = |stage: usize| {
            (!counts[stage].stage.is_real_time && busy(stage) >= SATURATED, busy(stage))
        };
        let busiest = all.clone().reduce(|a, b| if rank(b) > rank(a) { b } else { a })?;
        let is_kernel = |stage: usize| {
            let Load { host, device, .. } = self.stages[stage];
            counts[stage].stage.placement == Placement::Device && device > Some(host)
        };
        if !is_kernel(busiest) {
            return Some(busiest);
        }
        let rank = |stage: usize| (self.stages[stage].leading, busy(stage));
        let tied = all.filter(|stage| is_kernel(*stage) && busy(*stage) >= TIE * busy(busiest));
        tied.reduce(|a, b| if rank(b) > rank(a) { b } else { a })
    }
}

//! The statistics of a run in progress.

use std::collections::VecDeque;
use std::sync::Mutex;

use cuflow_core::{Handle, StageCount, TallyCount, Usage, lock};
use serde_json::{Value, json};

use super::metrics;
use super::period::{Bottleneck, Period};

/// The least time that rates are taken over, in seconds.
const WINDOW: f64 = 1.0;

pub struct Watch {
    handle: Handle,
    /// The readings that were asked for, back to the newest that is a window old.
    readings: Mutex<VecDeque<Usage>>,
}

impl Watch {
    /// The run must be measured.
    pub fn new(handle: Handle) -> Self {
        Self { handle, readings: Mutex::default() }
    }

    fn read(&self) -> (Vec<StageCount>, Usage, Period) {
        let mut readings = lock(&self.readings);
        let usage = self.handle.usage().unwrap_or_default();
        let is_old = |earlier: &&Usage| earlier.seconds <= usage.seconds - WINDOW;
        while readings.get(1).filter(is_old).is_some() {
            readings.pop_front();
        }
        let period = Period::until(&usage, readings.front().filter(is_old));
        if readings.back().is_none_or(|last| last.seconds < usage.seconds) {
            readings.push_back(usage.clone());
        }
        (self.handle.counts(), usage, period)
    }

    pub fn json(&self) -> Value {
        let (counts, usage, period) = self.read();
        let stages = counts.iter().zip(&usage.stages).zip(&period.stages);
        let stages = stages.map(|((count, spent), load)| {
            let tally = |TallyCount { name, count, is_loss, .. }: &TallyCount| {
                json!({"name": name, "count": count, "is_loss": is_loss})
            };
            let edges = count.stage.outputs.iter().zip(&spent.edges).zip(&load.edges);
            let edges = edges.map(|((output, total), flow)| {
                let (edge, items) = (&output.edge, total.items);
                json!({"edge": edge, "items": items, "rate": flow.rate, "fill": flow.fill})
            });
            json!({
                "name": count.stage.name,
                "items": count.items,
                "batches": count.batches,
                "load": load.busy(),
                "gpu_seconds": spent.device,
                "gpu_share": load.device,
                "host_seconds": spent.host,
                "host_share": load.host,
                "tallies": Value::from_iter(count.tallies.iter().map(tally)),
                "edges": Value::from_iter(edges),
            })
        });
        let bottleneck = period.bottleneck(&counts).map(|Bottleneck { stage, is_real_time }| {
            json!({"stage": counts[stage].stage.name, "real_time": is_real_time})
        });
        json!({
            "seconds": usage.seconds,
            "bottleneck": bottleneck,
            "copy_overlap": period.copy_overlap,
            "stages": Value::from_iter(stages),
        })
    }

    pub fn prometheus(&self) -> String {
        let (counts, usage, period) = self.read();
        metrics::expose(&counts, &usage, &period)
    }
}

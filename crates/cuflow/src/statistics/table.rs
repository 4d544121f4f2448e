//! What `--stats` prints.

use cuflow_core::{StageCount, Usage};

use super::period::{Bottleneck, Period};
use crate::command::plan::placement;
use crate::command::text::{si, table};

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

pub fn tabulate(counts: &[StageCount], usage: &Usage) -> String {
    let period = Period::until(usage, None);
    let header = ["block", "runs on", "items", "batches", "GPU time", "host time", "gives", "fill"];
    let mut rows = vec![header.map(String::from).to_vec()];
    for ((count, spent), load) in counts.iter().zip(&usage.stages).zip(&period.stages) {
        let time = |(seconds, share)| format!("{seconds:.3} s {:>4}", percent(share));
        let edges = || load.edges.iter();
        rows.push(vec![
            count.stage.name.clone(),
            placement(&count.stage).into(),
            si(count.items as f64, ""),
            count.batches.to_string(),
            spent.device.zip(load.device).map_or("-".into(), time),
            time((spent.host, load.host)),
            Vec::from_iter(edges().map(|edge| si(edge.rate, "/s"))).join(", "),
            Vec::from_iter(edges().map(|edge| percent(edge.fill))).join(", "),
        ]);
    }
    let mut text = table(&rows);
    if let Some(share) = period.copy_overlap {
        text += &format!("\n{} of the copies' time overlapped with kernels", percent(share));
    }
    if let Some(Bottleneck { stage, is_real_time }) = period.bottleneck(counts) {
        let (name, busy) = (&counts[stage].stage.name, percent(period.stages[stage].busy()));
        text += &match is_real_time {
            true => format!("\nno bottleneck: `{name}` sets the pace, in real time"),
            false => format!("\nbottleneck: `{name}`, busy for {busy} of the run"),
        };
    }
    text
}

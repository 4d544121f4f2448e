//! Shows, by the card's own timing events, that copies and kernels run at the same time.

use std::ops::Range;

use anyhow::{Context, Result};
use cuflow_core::{Device, Measure, Memory, Placement};

use super::trial::{Chain, Expected};

/// The share of the kernels' time during which an upload and a download were both in flight.
pub fn measure(chain: &Chain, device: &Device, expected: &Expected) -> Result<f64> {
    let mut chain = chain.clone();
    chain.options.measure = Measure::Trace;
    let handle = chain.run(device, expected)?.0.handle;
    let (trace, counts) = (handle.take_trace().context("there is no trace")?, handle.counts());
    let times = |placement, memory| -> Vec<Range<f64>> {
        let spans = trace.spans.iter().filter(|span| {
            let stage = &counts[span.stage].stage;
            stage.placement == placement && stage.outputs.iter().any(|out| out.memory == memory)
        });
        spans.map(|span| span.time.clone()).collect()
    };
    let kernels = times(Placement::Device, Memory::Device);
    let during_uploads = during(&kernels, &times(Placement::Copy, Memory::Device));
    let during_both = during(&during_uploads, &times(Placement::Copy, Memory::Pinned));
    let seconds =
        |times: &[Range<f64>]| times.iter().map(|time| time.end - time.start).sum::<f64>();
    Ok(seconds(&during_both) / seconds(&kernels))
}

fn during(times: &[Range<f64>], copies: &[Range<f64>]) -> Vec<Range<f64>> {
    let pairs = times.iter().flat_map(|time| copies.iter().map(move |copy| (time, copy)));
    let shared = pairs.map(|(time, copy)| time.start.max(copy.start)..time.end.min(copy.end));
    shared.filter(|part| !part.is_empty()).collect()
}

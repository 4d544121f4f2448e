//! Prometheus's text format.

use cuflow_core::{StageCount, Usage};

use super::period::Period;

/// A metric's labels and value.
type Sample = (String, f64);

fn label(name: &str, value: &str) -> String {
    let value = value.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
    format!("{name}=\"{value}\"")
}

fn family(name: &str, help: &str, samples: impl IntoIterator<Item = Sample>) -> String {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    let line = |(labels, value): Sample| match &*labels {
        "" => format!("cuflow_{name} {value}\n"),
        _ => format!("cuflow_{name}{{{labels}}} {value}\n"),
    };
    let lines: String = samples.into_iter().map(line).collect();
    format!("# HELP cuflow_{name} {help}\n# TYPE cuflow_{name} {kind}\n{lines}")
}

pub fn expose(counts: &[StageCount], usage: &Usage, period: &Period) -> String {
    let stages = || (0..usage.stages.len()).map(|stage| (stage, &counts[stage]));
    let by_stage = |of: &dyn Fn(usize) -> Option<f64>| -> Vec<Sample> {
        let sample = |(stage, count): (usize, &StageCount)| {
            Some((label("block", &count.stage.name), of(stage)?))
        };
        stages().filter_map(sample).collect()
    };
    let by_edge = |of: &dyn Fn(usize, usize) -> f64| -> Vec<Sample> {
        let edges = stages().flat_map(|(stage, count)| {
            let outputs = count.stage.outputs.iter().enumerate();
            outputs.map(move |(port, output)| (label("edge", &output.edge), of(stage, port)))
        });
        edges.collect()
    };
    let tallies = |is_loss: bool| {
        stages().flat_map(move |(_, count)| {
            count.tallies.iter().filter(move |tally| tally.is_loss == is_loss).map(|tally| {
                let labels = [label("block", &count.stage.name), label("what", tally.name)];
                (labels.join(","), tally.count as f64)
            })
        })
    };
    let (lone, bottleneck) = (|value| [(String::new(), value)], period.bottleneck(counts));
    let holds_up = |stage| bottleneck.is_some_and(|it| it.stage == stage && !it.is_real_time);
    [
        family("run_seconds_total", "Time since the run began.", lone(usage.seconds)),
        family("items_total", "Items taken, or given by a source.", {
            by_stage(&|stage| Some(counts[stage].items as f64))
        }),
        family("batches_total", "Batches.", by_stage(&|stage| Some(counts[stage].batches as f64))),
        family("gpu_seconds_total", "Time on the GPU.", by_stage(&|s| usage.stages[s].device)),
        family(
            "host_seconds_total",
            "Time on the host.",
            by_stage(&|s| Some(usage.stages[s].host)),
        ),
        family("bottleneck", "1 for the block that holds up the rest.", {
            by_stage(&|stage| Some(f64::from(holds_up(stage))))
        }),
        family("losses_total", "Data that went missing.", tallies(true)),
        family("counted_total", "What else blocks count.", tallies(false)),
        family("edge_items_total", "Items given.", {
            by_edge(&|stage, port| usage.stages[stage].edges[port].items as f64)
        }),
        family("edge_fill_ratio", "The share of a ring that is written and not yet read.", {
            by_edge(&|stage, port| period.stages[stage].edges[port].fill)
        }),
        family("copy_overlap_ratio", "The share of the copies' time in which a kernel ran.", {
            period.copy_overlap.into_iter().flat_map(lone)
        }),
    ]
    .concat()
}

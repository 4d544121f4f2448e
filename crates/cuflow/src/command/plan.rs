//! `cuflow plan`.

use anyhow::Result;
use cuflow_core::{Device, Memory, Placement, Plan, PlannedStage, Registry, Signal};
use serde_json::{Value, json};

use super::flowgraph::FlowgraphArgs;
use super::print;
use super::text::{bytes, si_to, table};

const MEMORIES: [Memory; 3] = [Memory::Device, Memory::Pinned, Memory::Host];

pub fn show(arguments: &FlowgraphArgs, registry: &Registry, as_json: bool) -> Result<()> {
    let (plan, device, _) = arguments.plan(registry, true)?;
    match as_json {
        true => print(&format!("{:#}", to_json(&plan, &device))),
        false => print(&describe(&plan, &device)),
    }
}

pub fn placement(stage: &PlannedStage) -> &'static str {
    match stage.placement {
        Placement::Device => "device",
        Placement::Copy => "copy",
        _ => "host",
    }
}

fn memory_name(memory: Memory) -> &'static str {
    match memory {
        Memory::Device => "device",
        Memory::Pinned => "pinned",
        Memory::Host => "host",
    }
}

fn total(stages: &[PlannedStage], memory: Memory) -> usize {
    let outputs = stages.iter().flat_map(|stage| &stage.outputs);
    outputs.filter(|output| output.memory == memory).map(|output| output.ring_bytes).sum()
}

fn describe_signal(signal: &Signal) -> String {
    let unit = if signal.shape.is_empty() { "S/s" } else { "/s" };
    let rate = signal.rate.map(|rate| si_to(rate, unit, 7));
    let frequency = signal.frequency.map(|frequency| format!("at {}", si_to(frequency, "Hz", 10)));
    let length = signal.length.map(|length| format!("{length} items"));
    [Some(signal.to_string()), rate, frequency, length]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn describe(plan: &Plan, device: &Device) -> String {
    let stages = &plan.stages();
    let mut text = format!("device: {}\n", device.info().name);
    for stage in stages {
        let work = match stage.inputs.is_empty() && stage.outputs.is_empty() {
            true => "messages only".into(),
            false => format!("batches of {}", stage.batch),
        };
        text += &format!("\n{} ({}, {work})\n", stage.name, placement(stage));
        let mut rows = Vec::new();
        for input in &stage.inputs {
            let via: String = input.via.iter().map(|block| format!(" -> {block}")).collect();
            rows.push(vec!["  reads".into(), format!("{}{via}", input.edge)]);
        }
        for output in &stage.outputs {
            let ring =
                format!("{} of {} ring", bytes(output.ring_bytes), memory_name(output.memory));
            rows.push(vec![
                "  gives".into(),
                format!("{}; {ring}", describe_signal(&output.signal)),
            ]);
        }
        for (from, to) in &stage.posts {
            rows.push(vec!["  posts".into(), format!("{from} -> {to}")]);
        }
        rows.extend(
            stage
                .boundary
                .iter()
                .map(|cause| vec!["  fusion".into(), format!("stops here: {cause}")]),
        );
        text += &table(&rows);
    }
    let used = MEMORIES.map(|memory| (total(stages, memory), memory_name(memory)));
    let used = used
        .iter()
        .filter(|(size, _)| *size > 0)
        .map(|(size, name)| format!("{} {name}", bytes(*size)));
    let used = used.collect::<Vec<_>>().join(", ");
    text += &format!("\nrings: {}", if used.is_empty() { "none" } else { &used });
    plan.caveats().iter().fold(text, |text, caveat| text + "\nnote: " + caveat)
}

pub fn to_json(plan: &Plan, device: &Device) -> Value {
    let stages = &plan.stages();
    let stage = |stage: &PlannedStage| {
        let inputs = stage.inputs.iter().map(|input| json!({"edge": input.edge, "via": input.via}));
        let outputs = stage.outputs.iter().map(|output| {
            let signal = &output.signal;
            let start =
                signal.start.and_then(|start| start.duration_since(std::time::UNIX_EPOCH).ok());
            json!({
                "edge": output.edge,
                "dtype": signal.dtype.name(),
                "shape": signal.shape,
                "rate": signal.rate,
                "frequency": signal.frequency,
                "start": start.map(|since| since.as_secs_f64()),
                "length": signal.length,
                "memory": memory_name(output.memory),
                "ring_bytes": output.ring_bytes,
            })
        });
        json!({
            "name": stage.name,
            "placement": placement(stage),
            "batch": stage.batch,
            "inputs": Value::from_iter(inputs),
            "outputs": Value::from_iter(outputs),
            "posts": Value::from_iter(stage.posts.iter().map(|(from, to)| json!({"from": from, "to": to}))),
            "ends_because": stage.boundary,
        })
    };
    json!({
        "device": device.info().name,
        "stages": Value::from_iter(stages.iter().map(stage)),
        "notes": plan.caveats(),
        "ring_bytes": Value::from_iter(MEMORIES.map(|memory| (memory_name(memory), total(stages, memory)))),
    })
}

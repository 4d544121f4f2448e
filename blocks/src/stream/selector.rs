//! Switches that can be thrown while the flowgraph runs.

use anyhow::Result;
use cuflow_core::{
    BlockType, Builder, Interface, Kind, Param, Pointwise, Rate, Stage, Work, each_batch,
};

use super::{common_input, numbered, pass_tags};
use crate::refusal::refuse;

const MOST_PORTS: usize = 64;

pub fn types() -> [BlockType; 3] {
    let enabled = || {
        let doc = "Whether anything passes. If not, the input is dropped.";
        Param::new("enabled", Kind::Bool, doc).default(true).live()
    };
    let index = |name, doc| Param::new(name, Kind::Int(0, MOST_PORTS as i64 - 1), doc).default(0);
    let selects = "Passes one input to one output. The other inputs are read at the same pace and \
                   dropped, and the other outputs get nothing. It ends with the shortest.";
    let outputs = Kind::Int(1, MOST_PORTS as i64);
    [
        BlockType::new("copy", "Passes its input, or drops it.", |builder| switch(builder, 0, 0))
            .param(enabled()),
        BlockType::new("selector", selects, |builder| {
            switch(builder, builder.get("input_index")?, builder.get("output_index")?)
        })
        .inputs(&["0"])
        .most_inputs(MOST_PORTS)
        .outputs(&["0"])
        .interface_from(|inquiry| {
            let mut ports = Interface::new(numbered(1), numbered(inquiry.get("outputs")?));
            ports.most_inputs = MOST_PORTS;
            Ok(ports)
        })
        .param(Param::new("outputs", outputs, "How many outputs it has.").default(1))
        .param(index("input_index", "The input that passes.").live())
        .param(index("output_index", "The output that it goes to.").live())
        .param(enabled()),
        BlockType::new("mute", "Passes its input, or gives zeros in its place.", mute)
            .param(Param::new("mute", Kind::Bool, "Whether it gives zeros.").default(false).live()),
    ]
}

fn switch(builder: &mut Builder<'_>, from: usize, to: usize) -> Result<()> {
    let signal = common_input(builder)?;
    let (inputs, outputs) = (builder.input_count(), builder.interface().outputs.len());
    for (name, index, count) in [("input_index", from, inputs), ("output_index", to, outputs)] {
        if index >= count {
            let message = format!("`{name}` is {index}, and there are only {count}");
            return Err(refuse(name, message, "they are numbered from 0"));
        }
    }
    let route = builder.get::<bool>("enabled")?.then_some((from, to));
    let route = builder.live(route);
    let pass = move |work: &mut Work<'_>| {
        let mut items = (0..inputs).map(|port| work.input_items(port)).min().unwrap_or(0);
        if let Some((from, to)) = *route.get() {
            items = items.min(work.output_items(to));
            work.copy(from, to)?;
            work.produce(to, items);
            pass_tags(work, (from, to), items, Some)?;
        }
        (0..inputs).for_each(|port| work.consume(port, items));
        Ok(())
    };
    let stage = Stage::beside_input(vec![signal; outputs], |_| Ok(each_batch(pass)));
    builder.push(stage.rate(Rate::variable(1, 1).roughly(1, 1)).own_tags())
}

fn mute(builder: &mut Builder<'_>) -> Result<()> {
    let (muted, dtype) = (builder.get::<bool>("mute")?, builder.input(0).dtype);
    let code = format!("muted ? {dtype}{{}} : in0");
    let op = with_input_type!(builder, T in numbers => {
        Pointwise::map(&code, move |x: T| if muted { T::default() } else { x })
    });
    builder.pointwise(None, op.scalar("muted", u8::from(muted)))
}

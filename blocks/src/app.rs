//! The blocks by which a program feeds a flowgraph and drains it.

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Dtype, Kind, Param, Signal};

use crate::files::sample::SampleFormat;
use crate::number::dtype_param;
use crate::refusal::refuse;

pub fn types() -> Vec<BlockType> {
    let memory = Param::new(
        "memory",
        Kind::Choice(&["host", "device"]),
        "Where the program has the items. In a run with no GPU, that is always the host.",
    )
    .default("host");
    let source = BlockType::new(
        "app_source",
        "Gives what the program that runs the flowgraph writes to it.",
        build_source,
    )
    .inputs(&[])
    .param(dtype_param(Dtype::NAMES, "complex64"))
    .param(
        Param::new("scale", Kind::Bool, "Whether integers become floats at full scale 1.")
            .default(false),
    )
    .param(Param::new("shape", Kind::Shape, "The shape of an item.").optional())
    .param(Param::new("rate", Kind::Positive, "The sample rate.").unit("items/s").optional())
    .param(Param::new("frequency", Kind::Real, "The centre frequency.").unit("Hz").optional())
    .param(
        Param::new("buffer", Kind::Positive, "How much it takes while the graph stalls, at least.")
            .unit("s")
            .optional(),
    )
    .param(memory.clone());
    let sink = BlockType::new(
        "app_sink",
        "Hands its items to the program that runs the flowgraph.",
        |builder| builder.push(builder.app_stage(None, is_on_device(builder)?)),
    );
    vec![source, sink.outputs(&[]).param(memory)]
}

fn is_on_device(builder: &Builder<'_>) -> Result<bool> {
    Ok(builder.get::<String>("memory")? == "device")
}

fn build_source(builder: &mut Builder<'_>) -> Result<()> {
    let mut signal = Signal::new(builder.get("dtype")?);
    signal.shape = builder.get::<Option<Vec<usize>>>("shape")?.unwrap_or_default();
    (signal.rate, signal.frequency) = (builder.get("rate")?, builder.get("frequency")?);
    let held = match (builder.get::<Option<f64>>("buffer")?, signal.rate) {
        (None, _) => 0,
        (Some(seconds), Some(rate)) => (seconds * rate).ceil() as usize,
        (Some(_), None) => {
            let message = "`buffer` is in seconds, and the rate is not known";
            return Err(refuse("buffer", message, "set `rate`"));
        }
    };
    let dtype = signal.dtype;
    builder.push(builder.app_stage(Some(signal), is_on_device(builder)?).buffer_items(held))?;
    if !builder.get::<bool>("scale")? {
        return Ok(());
    }
    let Some(format) = SampleFormat::of(dtype).filter(|format| format.is_stream_integer()) else {
        let message = format!("{dtype} cannot be scaled");
        return Err(refuse("scale", message, "remove `scale`"));
    };
    format.push_scaling(builder)
}

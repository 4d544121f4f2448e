//! Decimation with no filter.

use anyhow::Result;
use cuflow_core::{
    BlockType, Builder, CpuBody, KernelCode, Kind, Launcher, Param, Rate, Setup, Stage, Template,
};

pub fn block_type() -> BlockType {
    let doc = "Keeps the last of every n items, of any type. N items give floor(N / n).";
    BlockType::new("keep_one_in_n", doc, |builder| push_keep(builder, None, builder.get("n")?))
        .param(Param::new("n", Kind::Int(1, 1 << 30), "Items in for each item out."))
}

pub(crate) fn push_keep(
    builder: &mut Builder<'_>,
    label: Option<&'static str>,
    n: usize,
) -> Result<()> {
    let signal = builder.input(0).clone();
    let keep = Keep { n, len: signal.item_len(), size: signal.item_size() };
    builder.push(Stage::template(signal, keep).rate(Rate::fixed(1, n)).finite_memory().label(label))
}

#[derive(Clone, Copy)]
struct Keep {
    n: usize,
    /// Elements and bytes in an item.
    len: usize,
    size: usize,
}

impl Template for Keep {
    fn cuda(&self, setup: &Setup<'_>, hooks: KernelCode) -> Result<Launcher> {
        let Self { n, len, .. } = *self;
        let code =
            hooks.define("N", n).define("LEN", len).include(kernel_file!("keep_one_in_n.cu"));
        let kernel = setup.compile("keep_one_in_n", &code)?;
        Ok(Box::new(move |launch| {
            let shape = kernel.shape_for(launch.outputs * len);
            // SAFETY: that is its parameter, and it keeps to the batch.
            Ok(unsafe { launch.stream.launch(&kernel, shape, &[launch.hooks]) }?)
        }))
    }

    fn cpu(&self) -> CpuBody {
        let Self { n, size, .. } = *self;
        Box::new(move |input, output| {
            for (kept, run) in output.chunks_exact_mut(size).zip(input.chunks_exact(n * size)) {
                kept.copy_from_slice(&run[(n - 1) * size..]);
            }
        })
    }
}

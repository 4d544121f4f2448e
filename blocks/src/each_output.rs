//! The host's side of `kernels/each_output.cu`: a template whose every output element is a short
//! function of the input. Those functions are in `kernels/outputs`.

use std::sync::Arc;

use anyhow::Result;
use cuflow_core::{
    Builder, CpuBody, Element, KernelCode, KernelFile, Launcher, Live, Setup, Signal, Stage,
    Template,
};

/// Turns a tile's input, history first, into its output, given the table.
type Body = Arc<dyn Fn(&[u8], &mut [u8], &[u32]) + Send + Sync>;

pub struct EachOutput {
    file: KernelFile,
    defines: Vec<(&'static str, String)>,
    table: Vec<u32>,
    body: Body,
}

impl EachOutput {
    pub fn new<I: Element, O: Element>(
        file: KernelFile,
        cpu: impl Fn(&[I], &mut [O], &[u32]) + Send + Sync + 'static,
    ) -> Self {
        let body: Body = Arc::new(move |input, output, table| {
            cpu(bytemuck::cast_slice(input), bytemuck::cast_slice_mut(output), table);
        });
        Self { file, defines: Vec::new(), table: vec![0], body }
    }

    pub fn define(mut self, name: &'static str, value: impl ToString) -> Self {
        self.defines.push((name, value.to_string()));
        self
    }

    /// Gives both bodies some numbers. A live change may replace them with as many others.
    pub fn table(self, table: Vec<u32>) -> Self {
        Self { table, ..self }
    }

    pub fn stage(mut self, builder: &mut Builder<'_>, output: Signal) -> Stage {
        let (table, len) = (builder.live(std::mem::take(&mut self.table)), output.item_len());
        Stage::template(output, Staged { function: self, table, len }).finite_memory()
    }
}

struct Staged {
    function: EachOutput,
    table: Live<Vec<u32>>,
    /// Elements in an output item.
    len: usize,
}

impl Template for Staged {
    fn cuda(&self, setup: &Setup<'_>, hooks: KernelCode) -> Result<Launcher> {
        let EachOutput { file, defines, .. } = &self.function;
        let code = defines.iter().fold(hooks, |code, (name, value)| code.define(name, value));
        let code = code.include(*file).include(kernel_file!("each_output.cu"));
        let kernel = setup.compile("each_output", &code)?;
        let (mut table, len) = (self.table.clone(), self.len);
        let uploaded = setup.stream().upload(&table.get())?;
        Ok(Box::new(move |launch| {
            if let Some(table) = table.changed() {
                launch.stream.overwrite(&uploaded, &table)?;
            }
            let shape = kernel.shape_for(launch.outputs * len);
            // SAFETY: these are its parameters, and each function keeps to the batch and its table.
            Ok(unsafe { launch.stream.launch(&kernel, shape, &[launch.hooks, &uploaded]) }?)
        }))
    }

    fn cpu(&self) -> CpuBody {
        let (body, table) = (self.function.body.clone(), self.table.clone());
        Box::new(move |input, output| body(input, output, &table.get()))
    }
}

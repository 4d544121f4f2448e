//! Launches a fused group on the GPU.

use anyhow::Result;
use cuflow_device::{DeviceBuffer, LaunchShape, Stream};

use super::Group;
use super::hooks::COMMON_FIELDS;
use crate::block::{KernelCode, KernelFile, Launch, Launcher, Setup, Work};

const MAP: KernelFile =
    KernelFile { name: "map.cu", text: include_str!("../../../../kernels/map.cu") };
const MAP_THREADS: usize = 256;

pub struct CudaGroup {
    group: Group,
    launcher: Launcher,
    /// The kernel's `Hooks`, a field to a word.
    fields: Vec<u64>,
    /// The loaded history before this batch, and after it. They swap each batch.
    history: [DeviceBuffer; 2],
    /// Each table on the device, and what it holds.
    tables: Vec<(DeviceBuffer, Vec<u8>)>,
}

impl CudaGroup {
    pub fn new(group: Group, setup: &Setup<'_>) -> Result<Self> {
        let launcher = match &group.core {
            Some(core) => core.template.cuda(setup, group.hooks())?,
            None => map(&group, setup, group.hooks())?,
        };
        let constants = group.ops().flat_map(|op| &op.function.constants);
        let tables = constants
            .filter(|constant| constant.is_table)
            .map(|table| Ok((setup.stream().upload(&table.bytes)?, table.bytes.clone())))
            .collect::<Result<_>>()?;
        let element = group.core.as_ref().map_or(0, |core| group.dtypes[core.input].size());
        let history = || setup.stream().zeroed(group.kept_history() * element);
        let history = [history()?, history()?];
        let mut this = Self { history, group, launcher, fields: Vec::new(), tables };
        this.fill_constants(setup.stream())?;
        Ok(this)
    }

    /// Scalars are arguments, so a new one costs nothing. A new table waits for the old one's work.
    fn fill_constants(&mut self, stream: &Stream) -> Result<()> {
        let Self { group, fields, .. } = self;
        fields.resize(COMMON_FIELDS.len() + group.inputs.len() + group.outputs.len(), 0);
        let mut tables = self.tables.iter_mut();
        for op in group.ops() {
            let first = fields.len();
            for constant in &op.function.constants {
                let mut field = [0; 8];
                if constant.is_table {
                    let (table, held) = tables.next().expect("a live change keeps the tables");
                    if *held != constant.bytes {
                        stream.overwrite(&*table, &constant.bytes)?;
                        held.clone_from(&constant.bytes);
                    }
                    field = table.slice().address().to_ne_bytes();
                } else {
                    field[..constant.bytes.len()].copy_from_slice(&constant.bytes);
                }
                fields.push(u64::from_ne_bytes(field));
            }
            if let Some((.., start)) = op.function.ramp {
                fields[first + start] = op.ramp_start;
            }
        }
        Ok(())
    }

    pub fn launch(&mut self, work: &Work<'_>) -> Result<()> {
        if work.is_updated() {
            self.group.update(work.index());
            self.fill_constants(work.stream())?;
        }
        let Self { group, fields, .. } = self;
        let (index, inputs) = (work.index(), work.items());
        let first_output = work.device_output(0);
        let stores = first_output.len() / group.dtypes[group.outputs[0]].size();
        let common: [u64; COMMON_FIELDS.len()] = [
            index * group.input_len as u64,
            group.rate().produced(index) * group.output_len as u64,
            (inputs * group.input_len) as u64,
            stores as u64,
            self.history[0].slice().address(),
            self.history[1].slice().address(),
        ];
        let (first_fields, windows) = fields.split_at_mut(common.len());
        first_fields.copy_from_slice(&common);
        let (input_fields, output_fields) = windows.split_at_mut(group.inputs.len());
        for (port, value) in group.inputs.iter().enumerate() {
            let history = group.ring_history() * group.input_len * group.dtypes[*value].size();
            input_fields[port] = work.device_input(port).address() + history as u64;
        }
        output_fields[0] = first_output.address();
        for (port, field) in output_fields.iter_mut().enumerate().take(group.outputs.len()).skip(1)
        {
            *field = work.device_output(port).address();
        }
        self.history.swap(0, 1);
        let unfused = group.loads.is_empty() && group.stores.is_empty();
        (self.launcher)(&Launch {
            stream: work.stream(),
            hooks: fields,
            inputs,
            outputs: stores / group.output_len,
            index,
            windows: unfused.then(|| (work.device_input(0), first_output)),
        })
    }
}

/// The kernel of a group with no template.
fn map(group: &Group, setup: &Setup<'_>, hooks: KernelCode) -> Result<Launcher> {
    // Enough bytes in flight from each thread to fill the memory bus.
    let widest = group.inputs.iter().chain(&group.outputs).map(|v| group.dtypes[*v].size()).max();
    let each = if widest >= Some(8) { 4 } else { 8 };
    let code = hooks.define("THREADS", MAP_THREADS).define("EACH", each).include(MAP);
    let (kernel, len) = (setup.compile("map", &code)?, group.input_len);
    Ok(Box::new(move |launch| {
        let blocks = (launch.inputs * len).div_ceil(MAP_THREADS * each);
        let shape = LaunchShape::new(blocks, MAP_THREADS);
        // SAFETY: the kernel stays within the counts in its hooks, which are those of the windows.
        Ok(unsafe { launch.stream.launch(&kernel, shape, &[launch.hooks]) }?)
    }))
}

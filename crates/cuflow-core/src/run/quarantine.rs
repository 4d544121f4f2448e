//! For testing a block: it works on copies of its windows, with poison in and around them.

use std::ops::Range;

use anyhow::{Result, ensure};
use cuflow_device::{DeviceSlice, Memory, Ring, Stream};

use super::ports::Ports;

/// The bytes on each side of a window: more than the last thread block of a launch can overrun.
const GUARD_BAND: usize = 16 << 10;
/// A copy is misaligned as its window is, up to this.
const ALIGNMENT: u64 = 256;

/// Stands in for one window.
pub struct Quarantine {
    memory: Ring,
    poison: u8,
    /// What the memory held when the batch began, and where in that the window is.
    before: Vec<u8>,
    window: Range<usize>,
}

fn read(stream: &Stream, from: DeviceSlice<'_>) -> Result<Vec<u8>> {
    match stream.is_host() {
        // SAFETY: it is the block's to read, and the block is not running.
        true => Ok(unsafe { from.as_host() }.to_vec()),
        false => Ok(stream.download(from)?),
    }
}

fn write(stream: &Stream, to: DeviceSlice<'_>, bytes: &[u8]) -> Result<()> {
    match stream.is_host() {
        // SAFETY: it is the block's to write, and the block is not running.
        true => unsafe { to.as_host_mut()[..bytes.len()].copy_from_slice(bytes) },
        false => stream.overwrite(to, bytes)?,
    }
    Ok(())
}

impl Quarantine {
    pub fn new(stream: &Stream, largest_window: usize, poison: u8) -> Result<Box<Self>> {
        let memory = if stream.is_host() { Memory::Host } else { Memory::Device };
        let bytes = largest_window + 2 * GUARD_BAND + ALIGNMENT as usize;
        let memory = Ring::new(stream.device(), "quarantine", memory, bytes)?;
        Ok(Box::new(Self { memory, poison, before: Vec::new(), window: 0..0 }))
    }

    fn whole(&self) -> DeviceSlice<'_> {
        self.memory.window(0..self.before.len() as u64)
    }

    pub fn window(&self) -> DeviceSlice<'_> {
        self.whole().part(self.window.clone())
    }

    fn fill(&mut self, stream: &Stream, real: DeviceSlice<'_>, is_input: bool) -> Result<()> {
        let start = GUARD_BAND + (real.address() % ALIGNMENT) as usize;
        self.window = start..start + real.len();
        // An output's bands differ from an input's, or a copy that overran both would not show.
        let band = if is_input { self.poison } else { !self.poison ^ 0x55 };
        self.before = vec![band; self.window.end + GUARD_BAND];
        match is_input {
            true => self.before[self.window.clone()].copy_from_slice(&read(stream, real)?),
            false => self.before[self.window.clone()].fill(self.poison),
        }
        write(stream, self.whole(), &self.before)
    }

    /// What the window holds, provided that nothing around it has changed.
    fn inspect(&self, stream: &Stream, port: &str) -> Result<Vec<u8>> {
        let (after, Range { start, end }) = (read(stream, self.whole())?, self.window.clone());
        let is_changed = |at: &usize| after[*at] != self.before[*at];
        if after[..start] != self.before[..start] || after[end..] != self.before[end..] {
            let before = (0..start).find(is_changed).map(|at| (start - at, "before the start"));
            let past =
                (end..after.len()).rfind(is_changed).map(|at| (at + 1 - end, "past the end"));
            let (bytes, side) = before.or(past).unwrap_or_default();
            anyhow::bail!("it wrote up to {bytes} bytes {side} of the window of {port}");
        }
        Ok(after[start..end].to_vec())
    }
}

/// After the waits: copies the inputs in, and poisons the outputs.
pub fn admit(Ports { stream, inputs, outputs, .. }: &mut Ports) -> Result<()> {
    for input in inputs {
        let Some(copy) = &mut input.quarantine else { continue };
        copy.fill(stream, input.reader.window(input.offered * input.item_size), true)?;
    }
    for output in outputs {
        let Some(copy) = &mut output.quarantine else { continue };
        copy.fill(stream, output.writer.window(output.offered * output.item_size), false)?;
    }
    Ok(())
}

/// Before the records: checks what the block wrote, and copies the outputs out.
pub fn release(Ports { stream, inputs, outputs, .. }: &Ports) -> Result<()> {
    for (port, input) in inputs.iter().enumerate() {
        let Some(copy) = &input.quarantine else { continue };
        let is_intact =
            copy.inspect(stream, &format!("input {port}"))? == copy.before[copy.window.clone()];
        ensure!(is_intact, "it wrote to input {port}, which other blocks may be reading");
    }
    for (port, output) in outputs.iter().enumerate() {
        let Some(copy) = &output.quarantine else { continue };
        let bytes = copy.inspect(stream, &format!("output {port}"))?;
        write(stream, output.writer.window(bytes.len() as u64), &bytes)?;
    }
    Ok(())
}

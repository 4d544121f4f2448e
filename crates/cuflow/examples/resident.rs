//! The command, plus a source that costs the card nothing, for `scripts/measure_view.py`.

use std::process::ExitCode;

use cuflow::anyhow::Result;
use cuflow::{Batch, Block, BlockType, DeviceBuffer, Done, Dtype, Signal, Stage};

/// 512 MiB, which is several times any card's L2 cache.
const RING_ITEMS: usize = 1 << 26;

/// Fills its ring with noise, and from then on gives that again without writing it.
struct Resident {
    noise: DeviceBuffer,
    /// Items still to write. The planner may make the ring larger than was asked.
    unwritten: usize,
}

impl Block for Resident {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        if self.unwritten == 0 {
            // SAFETY: the whole ring was filled, and that was waited for.
            return Ok(unsafe { batch.pass() });
        }
        let work = batch.wait_for_work()?;
        let window = work.device_output(0);
        // SAFETY: the window is ours, and the copy is over before the noise can go.
        unsafe { work.stream().copy(window, self.noise.slice().part(0..window.len())) }?;
        work.stream().synchronize()?;
        self.unwritten = self.unwritten.saturating_sub(work.items());
        work.mark_work_done()
    }
}

fn main() -> ExitCode {
    let source = BlockType::new("resident_noise", "Gives noise that is on the card.", |builder| {
        let stage = Stage::device(vec![Signal::new(Dtype::Complex64)], |setup| {
            let noise: Vec<f32> = (0..2 * setup.batch()).map(|_| fastrand::f32() - 0.5).collect();
            let unwritten = 2 * RING_ITEMS + 4 * setup.batch();
            Ok(Resident { noise: setup.stream().upload(&noise)?, unwritten })
        });
        builder.push(stage.buffer_items(RING_ITEMS))
    });
    let mut registry = cuflow::standard_blocks();
    registry.add(source.inputs(&[]));
    cuflow::run_command(&registry)
}

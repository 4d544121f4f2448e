//! What the scheduler owes any source that cannot be held up, or run again.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use cuflow::anyhow::{Result, bail};
use cuflow::{AppError, Batch, Block, BlockType, Done, Dtype, Options, Outbox, Signal, Stage};

use crate::support::measure::assert_mentions;
use crate::support::patience::{wait_for, wait_until};
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target, layers};

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "live_sources":
        the_buffer_fills_while_the_device_stalls on &[Target::CheckedCpu],
        a_last_error_comes_after_the_items on &[Target::Cpu, Target::CheckedCpu],
    }
}

fn the_buffer_fills_while_the_device_stalls(target: Target) {
    let stalled = Arc::new(AtomicBool::new(false));
    let device = layers::stalling(&target.device(0), stalled.clone());
    let sketch = "live = </dev/zero(format = 'f32', rate = 1e7, buffer = 1) | add_const(k = 1) | \
                  null_sink()";
    let run = Scratch::new().plan(sketch, &device, &Options::default());
    stalled.store(true, SeqCst);
    let run = run.start().unwrap();
    let handle = run.handle();
    let filled = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        // All but its last batch, which is of `latency` at most.
        wait_until("the buffer is full", || handle.counts()[0].items >= 9_800_000);
    }));
    stalled.store(false, SeqCst);
    handle.stop();
    wait_for(run).unwrap();
    assert!(filled.is_ok());
}

struct Parting;

impl Block for Parting {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let mut work = batch.wait_for_work()?;
        work.output(0)[..3].copy_from_slice(&[1f32, 2.0, 3.0]);
        work.produce(0, 3);
        work.end_stream();
        work.mark_work_done()
    }

    fn streams_ended(&mut self, _: &Outbox) -> Result<()> {
        bail!("it was unplugged")
    }
}

fn a_last_error_comes_after_the_items(target: Target) {
    let mut scratch = Scratch::new();
    let parting = BlockType::new("parting", "", |builder| {
        builder.push(Stage::host(vec![Signal::new(Dtype::Float32)], |_| Ok(Parting)))
    });
    scratch.registry.add(parting.inputs(&[]));
    let sketch = "parting() | add_const(k = 1) | y = app_sink()";
    let run = scratch.plan(sketch, &target.device(0), &Options::default()).start().unwrap();
    let sink = run.handle().sink("y").unwrap();
    assert_mentions(&format!("{:#}", wait_for(run).unwrap_err()), &["unplugged"]);
    let mut got = [0f32; 3];
    assert_eq!((sink.read(&mut got, None).unwrap(), got), (3, [2.0, 3.0, 4.0]));
    assert!(matches!(sink.lease(None), Err(AppError::Failed)));
}

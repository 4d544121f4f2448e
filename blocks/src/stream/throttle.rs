use std::time::{Duration, Instant};

use anyhow::Result;
use cuflow_core::{Batch, Block, BlockType, Builder, Done, Kind, Param, Stage};

use crate::rate::known_rate;

/// Seconds of signal in a batch.
const TICK: f64 = 0.01;
/// Seconds of signal in the largest batch, with which it catches up after a delay.
const LONGEST_BATCH: f64 = 0.1;

pub fn block_type() -> BlockType {
    let doc = "Passes items no faster than real time. When the run is stopped it ends at once, as \
               a source does.";
    let rate = "Items a second; by default, the input's rate.";
    BlockType::new("throttle", doc, build)
        .param(Param::new("rate", Kind::Positive, rate).unit("items/s").optional())
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let (signal, rate) = (builder.input(0).clone(), known_rate(builder)?);
    let stage =
        Stage::beside_input(vec![signal], move |_| Ok(Throttle { rate, began: None, passed: 0 }));
    let stage = stage.finite_memory();
    builder.push(stage.blocking().most_items((rate * LONGEST_BATCH).ceil() as usize))?;
    builder.annotate(|signal| signal.rate = signal.rate.or(Some(rate)));
    Ok(())
}

struct Throttle {
    rate: f64,
    began: Option<Instant>,
    passed: u64,
}

impl Block for Throttle {
    fn work(&mut self, mut batch: Batch<'_>) -> Result<Done> {
        let began = *self.began.get_or_insert_with(Instant::now);
        let tick = (self.rate * TICK).ceil().min(batch.items() as f64);
        let seconds = ((self.passed as f64 + tick) / self.rate).min(f64::from(u32::MAX));
        batch.sleep_until(began + Duration::from_secs_f64(seconds));
        if batch.stopping() {
            return Ok(batch.end_stream());
        }
        let due = began.elapsed().as_secs_f64() * self.rate - self.passed as f64;
        batch.limit(due.max(tick) as usize);
        let mut work = batch.wait_for_work()?;
        self.passed += work.items() as u64;
        work.copy(0, 0)?;
        work.mark_work_done()
    }
}

use anyhow::Result;
use cuflow_core::{Batch, Block, BlockType, Builder, Done, Kind, Live, Param, Rate, Stage};

use crate::refusal::refuse;

/// Unless `max_delay` is given, a delay may grow to hold this many bytes.
const SPARE_BYTES: usize = 1 << 20;

pub fn block_type() -> BlockType {
    let doc = "Gives zeros, and then its whole input. N items give N + delay. A live change puts \
               in more zeros, or drops items.";
    let items = || Kind::Int(0, 1 << 40);
    let most = "Room for `delay` to grow while it runs; by default, to 1 MiB of items.";
    BlockType::new("delay", doc, build)
        .param(Param::new("delay", items(), "How many zeros.").unit("items").live())
        .param(Param::new("max_delay", items(), most).unit("items").optional())
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let (mut signal, delay) = (builder.input(0).clone(), builder.get::<usize>("delay")?);
    let size = signal.item_size();
    let first = builder.initial(delay);
    let most = builder.get::<Option<usize>>("max_delay")?.unwrap_or(SPARE_BYTES / size).max(first);
    if delay > most {
        let message = format!("there is room for a delay of only {most} items");
        return Err(refuse("delay", message, "start with a larger `max_delay`"));
    }
    signal.length = signal.length.map(|length| length.saturating_add(first as u64));
    let wanted = builder.live(delay);
    let stage = Stage::beside_input(vec![signal], move |setup| {
        Ok(Delay { wanted, applied: 0, size, on_gpu: setup.gpu().is_some() })
    });
    let stage = stage.steady((1, 1), first as u64);
    // Its ring holds the zeros, or it would stop reading while a path that it rejoins went on.
    builder.push(stage.rate(Rate::variable(1, 1).roughly(1, 1).or_less()).buffer_items(2 * most))
}

struct Delay {
    wanted: Live<usize>,
    /// The zeros given so far, less the items dropped.
    applied: usize,
    size: usize,
    on_gpu: bool,
}

impl Block for Delay {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let mut work = batch.wait_for_work()?;
        let (wanted, items, room) = (*self.wanted.get(), work.input_items(0), work.output_items(0));
        let (consumed, produced) = if wanted > self.applied {
            let zeros = room.min(wanted - self.applied);
            let bytes = 0..zeros * self.size;
            match self.on_gpu {
                // SAFETY: the protocol keeps the window ours until this is complete.
                true => unsafe { work.stream().zero(work.device_output(0).part(bytes)) }?,
                false => work.output::<u8>(0)[bytes].fill(0),
            }
            (0, zeros)
        } else if wanted < self.applied {
            (items.min(self.applied - wanted), 0)
        } else {
            if items > 0 {
                work.copy(0, 0)?;
            }
            (items.min(room), items.min(room))
        };
        self.applied = self.applied + produced - consumed;
        work.consume(0, consumed);
        work.produce(0, produced);
        if work.input_ends(0) && consumed == items && self.applied >= wanted {
            work.end_stream();
        }
        work.mark_work_done()
    }
}

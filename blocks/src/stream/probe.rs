//! Sinks that report on a stream by message, and leave its samples where they are.

use std::time::Instant;

use anyhow::Result;
use cuflow_core::{
    Batch, Block, BlockType, Builder, Done, Kind, Live, Outbox, Param, Pdu, Readback, Stage, Value,
};

use crate::number::Number;
use crate::refusal::refuse;

pub fn types() -> [BlockType; 2] {
    let period = |seconds: f64| {
        let doc = "The least time between two messages.";
        Param::new("period", Kind::Real, doc).unit("s").default(seconds)
    };
    let rate = "Posts how many items arrive in a second, as a table: `rate_now` since the last \
                message, and the smoothed `rate_avg`. It posts once more when the stream ends.";
    let alpha = "The weight of each new measurement in the average, from 0 to 1.";
    let signal = "Posts the latest item, now and then and when the stream ends: a number, or a PDU \
                  if items have a shape. Only that item leaves the GPU.";
    [
        BlockType::new("probe_rate", rate, probe_rate)
            .outputs(&[])
            .message_outputs(&["rate"])
            .param(period(0.5))
            .param(Param::new("alpha", Kind::Real, alpha).default(0.15).live())
            .param(Param::new("name", Kind::Text, "An entry to add to each table.").default("")),
        BlockType::new("probe_signal", signal, probe_signal)
            .outputs(&[])
            .message_outputs(&["level"])
            .param(period(0.1)),
    ]
}

fn probe_rate(builder: &mut Builder<'_>) -> Result<()> {
    let alpha = builder.get("alpha")?;
    if !(0.0..=1.0).contains(&alpha) {
        let message = format!("`alpha` must be from 0 to 1, not {alpha}");
        return Err(refuse("alpha", message, "1 turns the smoothing off"));
    }
    let (period, name, alpha) = (builder.get("period")?, builder.get("name")?, builder.live(alpha));
    let probe = ProbeRate { period, alpha, name, since: None, items: 0, average: None };
    // On a thread of its own it can wait for each batch, and so counts work done, not work queued.
    builder.push(Stage::beside_input(Vec::new(), |_| Ok(probe)).blocking())
}

struct ProbeRate {
    period: f64,
    alpha: Live<f64>,
    name: String,
    since: Option<Instant>,
    items: u64,
    average: Option<f64>,
}

impl ProbeRate {
    fn post_after(&mut self, least_seconds: f64, outbox: &Outbox) -> Result<()> {
        let now = Instant::now();
        let seconds = (now - *self.since.get_or_insert(now)).as_secs_f64();
        if seconds <= least_seconds.max(0.0) || self.items == 0 {
            return Ok(());
        }
        let rate = std::mem::take(&mut self.items) as f64 / seconds;
        let average = self.average.map_or(rate, |old| old + *self.alpha.get() * (rate - old));
        (self.since, self.average) = (Some(now), Some(average));
        let name = (!self.name.is_empty()).then(|| ("name", self.name.clone().into()));
        let rates = [("rate_now", rate.into()), ("rate_avg", average.into())];
        outbox.post(0, Value::map(rates.into_iter().chain(name)))
    }
}

impl Block for ProbeRate {
    fn begin(&mut self, _: &Outbox) -> Result<()> {
        self.since = Some(Instant::now());
        Ok(())
    }

    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let work = batch.wait_for_work()?;
        if !work.stream().is_host() {
            work.stream().synchronize()?;
        }
        self.items += work.items() as u64;
        self.post_after(self.period, work.outbox())?;
        work.mark_work_done()
    }

    fn streams_ended(&mut self, outbox: &Outbox) -> Result<()> {
        self.post_after(0.0, outbox)
    }
}

type ToValue = Box<dyn Fn(&[u8]) -> Value + Send>;

fn probe_signal(builder: &mut Builder<'_>) -> Result<()> {
    let (signal, period) = (builder.input(0).clone(), builder.get("period")?);
    let (size, dtype) = (signal.item_size(), signal.dtype);
    let value: ToValue = match signal.shape.is_empty() {
        true => with_input_type!(builder, T in numbers => {
            Box::new(|bytes| bytemuck::pod_read_unaligned::<T>(bytes).value())
        }),
        false => Box::new(move |bytes| Pdu::from_bytes(Vec::new(), dtype, bytes).into()),
    };
    let stage = Stage::beside_input(Vec::new(), move |setup| {
        let readback = setup.gpu().map(|_| Readback::new(setup.stream(), size)).transpose()?;
        Ok(ProbeSignal { period, size, value, readback, latest: Vec::new(), posted: None })
    });
    builder.push(stage.blocking())
}

struct ProbeSignal {
    period: f64,
    size: usize,
    value: ToValue,
    readback: Option<Readback<u8>>,
    /// Empty once it has been posted.
    latest: Vec<u8>,
    posted: Option<Instant>,
}

impl ProbeSignal {
    fn post(&mut self, outbox: &Outbox) -> Result<()> {
        if !self.latest.is_empty() {
            outbox.post(0, (self.value)(&self.latest))?;
            self.latest.clear();
            self.posted = Some(Instant::now());
        }
        Ok(())
    }
}

impl Block for ProbeSignal {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let work = batch.wait_for_work()?;
        let last = (work.items() - 1) * self.size..work.items() * self.size;
        self.latest.clear();
        self.latest.extend_from_slice(match &mut self.readback {
            None => &work.input(0)[last],
            Some(readback) => {
                // SAFETY: both ends are ours, and `fetch` waits for the copy.
                unsafe { work.stream().copy(readback.slice(), work.device_input(0).part(last)) }?;
                readback.fetch(work.stream(), self.size)?
            }
        });
        let waited = self.posted.get_or_insert_with(Instant::now).elapsed();
        if waited.as_secs_f64() >= self.period {
            self.post(work.outbox())?;
        }
        work.mark_work_done()
    }

    fn streams_ended(&mut self, outbox: &Outbox) -> Result<()> {
        self.post(outbox)
    }
}

//! The `zeromq_message_source` and `zeromq_message_sink` blocks. Each message is one PMT.

use anyhow::{Result, ensure};
use cuflow_core::{Batch, Block, BlockType, Done, Outbox, Stage, Value};

use super::inlet::{Inlet, InletPlan};
use super::outlet::{Outlet, OutletPlan};
use crate::live_source::STOP_CHECK;
use crate::network::skipped::Skipped;
use crate::pmt::{Reader, Writer};

pub fn source() -> BlockType {
    let doc = "Posts the messages that come to a ZeroMQ socket, each a PMT of GNU Radio.";
    let source = BlockType::new("zeromq_message_source", doc, |builder| {
        let (inlet, block) = (InletPlan::of(builder)?, builder.name().to_string());
        builder.push(Stage::host(Vec::new(), move |setup| {
            let malformed = Skipped::new(setup, &block, "malformed messages");
            Ok(Source { inlet: inlet.open()?, malformed })
        }))
    });
    let source = source.inputs(&[]).outputs(&[]).message_outputs(&["out"]);
    InletPlan::params().into_iter().fold(source, BlockType::param)
}

pub fn sink() -> BlockType {
    let doc = "Sends messages through a ZeroMQ socket, each as a PMT of GNU Radio.";
    let sink = BlockType::new("zeromq_message_sink", doc, |builder| {
        let outlet = OutletPlan::of(builder)?;
        let stage = Stage::host(Vec::new(), |setup| {
            Ok(Sink { outlet: outlet.open(setup)?, unsent: Vec::new() })
        });
        builder.push(stage.driven_by_messages())
    });
    let sink = sink.inputs(&[]).outputs(&[]).message_inputs(&["in"]);
    OutletPlan::params().fold(sink, BlockType::param)
}

struct Source {
    inlet: Inlet,
    malformed: Skipped,
}

fn parse(frame: &[u8]) -> Result<Value> {
    let mut reader = Reader(frame);
    let message = reader.value()?;
    ensure!(reader.0.is_empty(), "it goes on after its value");
    Ok(message)
}

impl Block for Source {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        if self.inlet.receive(STOP_CHECK)? {
            match parse(self.inlet.frame()) {
                Ok(message) => batch.outbox().post(0, message)?,
                Err(why) => self.malformed.add(format_args!(
                    "a message that is not a PMT: {why}; for samples, use zeromq_source"
                ))?,
            }
        }
        batch.wait_for_work()?.mark_work_done()
    }
}

struct Sink {
    outlet: Outlet,
    /// It is sent in a batch, where a stop can be seen.
    unsent: Vec<u8>,
}

impl Block for Sink {
    fn message(&mut self, _: usize, message: Value, _: &Outbox) -> Result<()> {
        Writer(&mut self.unsent).message(&message)
    }

    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        if !self.unsent.is_empty() {
            self.outlet.send(&self.unsent, || batch.stopping())?;
            self.unsent.clear();
        }
        Ok(batch.await_message())
    }

    fn end(&mut self, _: &Outbox) -> Result<()> {
        self.outlet.close()
    }
}

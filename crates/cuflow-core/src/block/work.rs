use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use bytemuck::Pod;
use cuflow_device::{DeviceSlice, Event, Stream};

use crate::run::{Input, Outbox, Output, Ports, Seat, Stopwatch, quarantine};
use crate::tag::Tag;

/// Proof that a batch was completed by the rules. Only the methods that complete one make it.
#[must_use]
pub struct Done(());

/// Keeps a ring's memory mapped, for a pointer that may outlive its batch. What the memory holds
/// once the batch is done is not defined.
#[derive(Clone)]
pub struct KeepAlive(#[expect(dead_code, reason = "it is only held")] Arc<dyn Send + Sync>);

/// A batch on offer. Its samples cannot be reached until [`wait_for_work`](Self::wait_for_work).
pub struct Batch<'a> {
    pub(crate) ports: &'a mut Ports,
    pub(crate) seat: &'a Seat,
}

impl<'a> Batch<'a> {
    /// The items on offer at the first input, or for a source, the room at the first output.
    pub fn items(&self) -> usize {
        self.ports.items() as usize
    }

    /// Shrinks a fixed-rate batch to at most `items`, though not below the stage's multiple.
    pub fn limit(&mut self, items: usize) {
        self.ports.limit(items as u64);
    }

    /// Whether the run has been asked to stop, has failed, or has no sinks left. A block that waits for the outside
    /// world should look every 50 ms or so, and return if so.
    pub fn stopping(&self) -> bool {
        self.seat.stopping()
    }

    /// Sleeps until `deadline`, or until the run is stopping. Only for a stage with its own thread.
    pub fn sleep_until(&self, deadline: Instant) {
        self.seat.sleep_until(deadline);
    }

    /// Orders the block's work after `DEV_READY` of what it reads, and after `READ_DONE` of what it
    /// overwrites. A GPU block's stream does the waiting; a host block waits here.
    pub fn wait_for_work(self) -> Result<Work<'a>> {
        let items = self.ports.items();
        let Ports { stream, inputs, outputs, stopwatch, .. } = &mut *self.ports;
        let mut wait = |event: &Event, record| {
            stopwatch.iter_mut().for_each(|stopwatch| stopwatch.note_wait(record));
            if !stream.is_host() {
                return Ok(stream.wait(event)?);
            }
            stopwatch.iter().for_each(Stopwatch::pause);
            let awaited = self.seat.await_device(|| stream.sees_complete(event));
            stopwatch.iter().for_each(Stopwatch::resume);
            awaited
        };
        for input in inputs {
            input.reader.wait_for_work(stream, input.offered * input.item_size, &mut wait)?;
        }
        for output in outputs {
            output.writer.wait_for_work(stream, output.offered * output.item_size, &mut wait)?;
        }
        stopwatch.iter_mut().try_for_each(|stopwatch| stopwatch.open(stream, items))?;
        quarantine::admit(self.ports)?;
        Ok(Work(self))
    }

    /// Where the block posts its messages.
    pub fn outbox(&self) -> &Outbox {
        &self.ports.outbox
    }

    /// As [`Work::tags`].
    pub fn tags(&self, port: usize) -> &[Tag] {
        let input = &self.ports.inputs[port];
        input.tags.before(input.index + input.offered)
    }

    /// As [`Work::input_ends`].
    pub fn input_ends(&self, port: usize) -> bool {
        self.ports.inputs[port].ends
    }

    /// Completes a sink's batch without reading it, which needs no wait and no record.
    pub fn discard(self) -> Result<Done> {
        ensure!(self.ports.outputs.is_empty(), "only a sink can discard a batch");
        // SAFETY: it has no outputs.
        Ok(unsafe { self.pass() })
    }

    /// As [`discard`](Self::discard), and the outputs give again whatever their rings last held.
    /// That serves only a benchmark, and the checker reports it.
    ///
    /// # Safety
    /// The output rings were written whole, and that work is complete.
    #[doc(hidden)]
    pub unsafe fn pass(self) -> Done {
        for output in &mut self.ports.outputs {
            output.writer.produce(output.produced * output.item_size);
        }
        for input in &mut self.ports.inputs {
            input.reader.consume(input.consumed * input.item_size);
        }
        Done(())
    }

    /// Leaves a variable-rate batch undone, until one of its windows has grown.
    #[doc(hidden)]
    pub fn decline(self) -> Done {
        self.ports.decline();
        Done(())
    }

    /// Leaves this batch undone, and has no other offered until a message has come. The block's
    /// streams end once none can come.
    pub fn await_message(self) -> Done {
        self.ports.decline();
        self.ports.awaits_message = true;
        Done(())
    }

    /// Ends the block here, leaving this batch undone.
    pub fn end_stream(self) -> Done {
        self.ports.decline();
        self.ports.ended = true;
        Done(())
    }
}

/// A batch whose windows may be used, until [`mark_work_done`](Self::mark_work_done).
///
/// A fixed-rate stage consumes and produces all of them. A source produces all unless it says
/// otherwise, and a variable-rate stage only what it says.
pub struct Work<'a>(Batch<'a>);

impl Work<'_> {
    /// The block's own stream.
    pub fn stream(&self) -> &Stream {
        &self.0.ports.stream
    }

    /// As [`Batch::items`].
    pub fn items(&self) -> usize {
        self.0.items()
    }

    /// The place in the stream of the first of [`items`](Self::items).
    pub fn index(&self) -> u64 {
        self.0.ports.index
    }

    /// As [`Batch::stopping`].
    pub fn stopping(&self) -> bool {
        self.0.stopping()
    }

    /// Sleeps until `ready` gives something, looking again whenever the block's thread is woken.
    pub(crate) fn await_outside<T>(&self, ready: impl Fn() -> Option<T>) -> T {
        self.0.seat.await_outside(ready)
    }

    /// The new items in an input's window, which has its history before them.
    pub fn input_items(&self, port: usize) -> usize {
        self.0.ports.inputs[port].offered as usize
    }

    /// The items that an output's window holds.
    pub fn output_items(&self, port: usize) -> usize {
        self.0.ports.outputs[port].offered as usize
    }

    /// The place in its stream of an input window's first new item.
    pub fn input_index(&self, port: usize) -> u64 {
        self.0.ports.inputs[port].index
    }

    /// The place in its stream of an output window's first item.
    pub fn output_index(&self, port: usize) -> u64 {
        self.0.ports.outputs[port].index
    }

    /// Whether an input's window is known to reach the end of its stream. A fixed-rate block may
    /// have done its last batch before that is known.
    pub fn input_ends(&self, port: usize) -> bool {
        self.0.input_ends(port)
    }

    /// The tags on the new items of an input's window, in order.
    pub fn tags(&self, port: usize) -> &[Tag] {
        self.0.tags(port)
    }

    /// Puts a tag on an item of an output: one in this window, or a later one.
    pub fn add_tag(&mut self, port: usize, tag: Tag) -> Result<()> {
        let output = &mut self.0.ports.outputs[port];
        let (key, index, first) = (&tag.key, tag.index, output.index);
        ensure!(index >= first, "it put tag `{key}` on item {index}, but has given {first} items");
        output.tags.add(tag, output.item_size);
        Ok(())
    }

    /// Where the block posts its messages.
    pub fn outbox(&self) -> &Outbox {
        self.0.outbox()
    }

    /// Keeps the memory of an input's ring mapped.
    pub fn keep_input(&self, port: usize) -> KeepAlive {
        KeepAlive(self.0.ports.inputs[port].reader.buffer())
    }

    /// Keeps the memory of an output's ring mapped.
    pub fn keep_output(&self, port: usize) -> KeepAlive {
        KeepAlive(self.0.ports.outputs[port].writer.buffer())
    }

    /// Whether a live value of the stage has changed since its last batch.
    pub(crate) fn is_updated(&self) -> bool {
        self.0.ports.updated
    }

    /// An input's window, history first, for work on the stream.
    pub fn device_input(&self, port: usize) -> DeviceSlice<'_> {
        self.0.ports.inputs[port].window()
    }

    /// An output's window, for work on the stream.
    pub fn device_output(&self, port: usize) -> DeviceSlice<'_> {
        self.0.ports.outputs[port].window()
    }

    /// An input's window, history first, on the host. `u8` gives the bytes of any type.
    pub fn input<T: Pod>(&self, port: usize) -> &[T] {
        Inputs(&self.0.ports.inputs).get(port)
    }

    /// An output's window on the host. `u8` gives the bytes of any type.
    pub fn output<T: Pod>(&mut self, port: usize) -> &mut [T] {
        // SAFETY: `wait_for_work` made the window ours, and it is borrowed from the guard.
        bytemuck::cast_slice_mut(unsafe { self.0.ports.outputs[port].window().as_host_mut() })
    }

    /// The host windows of the inputs and of the outputs, for use together.
    pub fn split(&mut self) -> (Inputs<'_>, Outputs<'_>) {
        (Inputs(&self.0.ports.inputs), Outputs(&self.0.ports.outputs))
    }

    /// Copies as much of an input's window as fits to an output's, wherever the block runs.
    pub fn copy(&mut self, input: usize, output: usize) -> Result<()> {
        let bytes = 0..self.device_input(input).len().min(self.device_output(output).len());
        if self.stream().is_host() {
            let (inputs, mut outputs) = self.split();
            outputs.get::<u8>(output)[bytes.clone()].copy_from_slice(&inputs.get(input)[bytes]);
            return Ok(());
        }
        let (to, from) = (self.device_output(output), self.device_input(input).part(bytes));
        // SAFETY: the protocol keeps both windows ours until the copy is complete.
        Ok(unsafe { self.stream().copy(to, from) }?)
    }

    /// Notes how many items of an input were used up. Nothing moves until `mark_work_done`.
    pub fn consume(&mut self, port: usize, items: usize) {
        self.0.ports.inputs[port].consumed = items as u64;
    }

    /// Notes how many items of an output were written. Nothing moves until `mark_work_done`.
    pub fn produce(&mut self, port: usize, items: usize) {
        self.0.ports.outputs[port].produced = items as u64;
    }

    /// Notes that this is the block's last batch.
    pub fn end_stream(&mut self) {
        self.0.ports.ended = true;
    }

    /// As [`end_stream`](Self::end_stream), and stops the run, which fails with `error` once all
    /// that the sources have given has reached the sinks.
    pub fn fail_once_drained(&mut self, error: anyhow::Error) {
        self.end_stream();
        self.0.ports.parting_error = Some(error);
    }

    /// Records `DEV_READY` and then produces; records `READ_DONE` and then consumes.
    pub fn mark_work_done(self) -> Result<Done> {
        let Ports { inputs, outputs, rate, .. } = &*self.0.ports;
        let free = rate.variable || inputs.is_empty();
        let counts = inputs.iter().map(|input| ("consumed", input.consumed, input.offered));
        let counts =
            counts.chain(outputs.iter().map(|out| ("produced", out.produced, out.offered)));
        for (did, count, offered) in counts {
            ensure!(count <= offered, "it {did} {count} items of a window of {offered}");
            ensure!(free || count == offered, "it {did} {count} of {offered} at a fixed rate");
        }
        quarantine::release(self.0.ports)?;
        self.0.ports.send_tags()?;
        let Ports { stream, inputs, outputs, stopwatch, .. } = self.0.ports;
        stopwatch.iter_mut().try_for_each(|stopwatch| stopwatch.close(stream))?;
        stream.close()?;
        for output in outputs.iter_mut() {
            output.writer.mark_work_done(stream, output.produced * output.item_size)?;
        }
        for input in inputs.iter_mut() {
            let size = input.item_size;
            input.reader.mark_work_done(stream, input.offered * size, input.consumed * size)?;
        }
        if let Some(stopwatch) = stopwatch {
            let read_done = inputs.iter().map(|input| input.reader.last_record());
            stopwatch.hand_in(read_done.chain(outputs.iter().map(|out| out.writer.last_record())));
        }
        Ok(Done(()))
    }
}

/// The input windows of a [`Work`], on the host.
#[derive(Clone, Copy)]
pub struct Inputs<'a>(&'a [Input]);

impl<'a> Inputs<'a> {
    /// One input's window, history first.
    pub fn get<T: Pod>(self, port: usize) -> &'a [T] {
        // SAFETY: `wait_for_work` saw the window written, and our tail keeps the writer off it.
        bytemuck::cast_slice(unsafe { self.0[port].window().as_host() })
    }
}

/// The output windows of a [`Work`], on the host.
pub struct Outputs<'a>(&'a [Output]);

impl Outputs<'_> {
    /// One output's window.
    pub fn get<T: Pod>(&mut self, port: usize) -> &mut [T] {
        // SAFETY: `wait_for_work` made the window ours, and `self` holds the guard exclusively.
        bytemuck::cast_slice_mut(unsafe { self.0[port].window().as_host_mut() })
    }

    /// The outputs before this port, and the rest, numbered from 0, for use together.
    pub fn split_at(&mut self, port: usize) -> (Outputs<'_>, Outputs<'_>) {
        let (before, rest) = self.0.split_at(port);
        (Outputs(before), Outputs(rest))
    }
}

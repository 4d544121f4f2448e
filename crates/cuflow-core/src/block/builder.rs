use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::interface::read;
use super::{Body, Conditions, FileUse, Interface, Place, Pointwise, Stage, TagRule};
use crate::cuda_buffer::Cut;
use crate::live::{Cell, Live, Recall, Shared};
use crate::plan::{Link, Node, Port};
use crate::problem::Problem;
use crate::signal::{Dtype, Element, Signal};
use crate::value::{FromValue, Value};

/// The most bytes in one item.
const LARGEST_ITEM: usize = 1 << 30;

/// What a build leaves besides its outputs.
#[derive(Default)]
pub(crate) struct Effects {
    pub nodes: Vec<Node>,
    pub files: Vec<FileUse>,
    pub caveats: Vec<String>,
    pub unchecked: bool,
    pub recall: Recall,
    /// Whether a later build had anything to give the run.
    pub gives_live_values: bool,
    /// The live values that belong to the next stage.
    pub loose_cells: Vec<Arc<Cell>>,
}

/// Turns one block into stages during planning.
///
/// The *current* signals are at first the block's inputs. Each stage that is pushed reads them and
/// replaces them with its outputs, and those left at the end are the block's outputs.
pub struct Builder<'a> {
    pub(crate) block: &'a str,
    pub(crate) params: &'a [(&'static str, Value)],
    pub(crate) priority: i32,
    pub(crate) on_cpu: bool,
    pub(crate) current: Vec<Link>,
    pub(crate) interface: &'a Interface,
    pub(crate) code_folder: &'a Path,
    pub(crate) conditions: Conditions,
    /// The place in the graph of the first of its nodes.
    pub(crate) first_node: usize,
    pub(crate) is_lenient: bool,
    pub(crate) effects: Effects,
}

impl Builder<'_> {
    /// A parameter, which has been checked against its declaration.
    pub fn get<T: FromValue>(&self, name: &str) -> Result<T> {
        let value = self.params.iter().find(|(known, _)| *known == name).map(|(_, value)| value);
        read(name, value.ok_or_else(|| anyhow!("parameter `{name}` is not declared"))?)
    }

    /// The block's name in its graph.
    pub fn name(&self) -> &str {
        self.block
    }

    /// The block's ports.
    pub fn interface(&self) -> &Interface {
        self.interface
    }

    /// Where a file of code is, since those are named relative to the flowgraph file.
    pub fn code_path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.code_folder.join(path)
    }

    /// Whether this is a later build, for a change of live parameters. Its stages are only compared
    /// with those that run, so their constructors are never called.
    pub fn is_update(&self) -> bool {
        self.effects.recall.is_update()
    }

    /// Makes `value` replaceable, for the next stage that is pushed: what this same call is given
    /// in a later build takes its place. Calls are matched by their order.
    pub fn live<T: Send + Sync + 'static>(&mut self, value: T) -> Live<T> {
        let cell = self.effects.recall.live(Arc::new(value));
        self.effects.loose_cells.push(cell.clone());
        Live::new(cell)
    }

    /// What this same call was given in the first build, such as a size that cannot change.
    pub fn initial<T: Clone + Send + Sync + 'static>(&mut self, value: T) -> T {
        let cell = self.effects.recall.cell(&(Arc::new(value) as Shared));
        T::clone(&Live::new(cell).get())
    }

    /// How many current signals there are.
    pub fn input_count(&self) -> usize {
        self.current.len()
    }

    /// One of the current signals.
    pub fn input(&self, port: usize) -> &Signal {
        &self.current[port].signal
    }

    /// The type of a current signal, or an error that says how to get one of `accepted`.
    pub fn expect(&self, port: usize, accepted: &[Dtype]) -> Result<Dtype> {
        let dtype = self.input(port).dtype;
        if accepted.contains(&dtype) {
            return Ok(dtype);
        }
        let names: Vec<&str> = accepted.iter().map(|dtype| dtype.name()).collect();
        let message = format!("it takes {}, but is given {dtype}", names.join(" or "));
        let help = match (dtype, accepted[0]) {
            (Dtype::Complex64, _) => "put complex_to_real or complex_to_mag before it".into(),
            (Dtype::Float32, Dtype::Complex64) => "put float_to_complex before it".into(),
            (_, wanted) => format!("put a block that converts {dtype} to {wanted} before it"),
        };
        Err(Problem::new(message).help(help).input(port).into())
    }

    /// A current signal, or an error unless each of its items is one `T`.
    pub fn expect_plain<T: Element>(&self, port: usize) -> Result<Signal> {
        self.expect(port, &[T::DTYPE])?;
        let signal = self.input(port);
        if signal.item_len() > 1 {
            let problem = Problem::new(format!("it takes a plain stream, but is given {signal}"));
            return Err(problem.help("put vector_to_stream before it").input(port).into());
        }
        Ok(signal.clone())
    }

    /// Adds a stage.
    pub fn push(&mut self, mut stage: Stage) -> Result<()> {
        let cells = std::mem::take(&mut self.effects.loose_cells);
        // History is zero before item 0, but in the ring it would be the skipped items.
        if stage.history > 0 && self.current.iter().any(|link| link.view.skipped() > 0) {
            self.copy_inputs()?;
        }
        if let Some(input) = self.current.first().map(|link| &link.signal) {
            let fixed = Some(stage.rate).filter(|rate| !rate.variable);
            let length = self.current.iter().filter_map(|link| link.signal.length).min();
            let rate = self.current.iter().find_map(|link| link.signal.rate);
            for output in &mut stage.outputs {
                if !stage.rate.rough {
                    output.rate = fixed.and_then(|fixed| Some(rate? * fixed.ratio()));
                    output.length = fixed.and_then(|fixed| Some(fixed.output_length(length?)));
                }
                output.start = output.start.or(input.start);
            }
            if fixed.is_some() && !self.is_lenient {
                self.check_rates()?;
            }
        }
        stage.outputs.iter().try_for_each(check_item_size)?;
        if self.on_cpu {
            stage.place = Place::Host;
        }
        let node = self.first_node + self.effects.nodes.len();
        let link =
            |(port, signal): (usize, &Signal)| Link::new(Port { node, port }, signal.clone());
        let outputs = stage.outputs.iter().enumerate().map(link).collect();
        let inputs = std::mem::replace(&mut self.current, outputs);
        let node = Node::new(self.block, self.priority, inputs, stage);
        self.effects.nodes.push(Node { cells, ..node });
        Ok(())
    }

    /// Calls `build` with each of `ports` in turn as the one current signal, and its place in the
    /// list. All that the calls leave becomes current. A port may be listed twice, or not at all.
    pub fn branch(
        &mut self,
        ports: impl IntoIterator<Item = usize>,
        mut build: impl FnMut(&mut Self, usize) -> Result<()>,
    ) -> Result<()> {
        let (inputs, mut left) = (std::mem::take(&mut self.current), Vec::new());
        for (place, port) in ports.into_iter().enumerate() {
            self.current = vec![inputs[port].clone()];
            build(self, place)?;
            left.append(&mut self.current);
        }
        self.current = left;
        Ok(())
    }

    /// Adds a pointwise stage over the current signals, which must all have one shape.
    pub fn pointwise(&mut self, label: Option<&'static str>, op: Pointwise) -> Result<()> {
        anyhow::ensure!(op.inputs.len() == self.current.len(), "its inputs are miscounted");
        let first = self.input(0).clone();
        for (port, dtype) in op.inputs.iter().enumerate() {
            self.expect(port, &[*dtype])?;
            let signal = self.input(port);
            if signal.shape != first.shape {
                let message = format!("its inputs differ in shape: {first} and {signal}");
                let help = "match them with stream_to_vector or vector_to_stream";
                return Err(Problem::new(message).help(help).input(port).into());
            }
        }
        self.push_pointwise(label, &first, op)
    }

    /// Adds a pointwise stage with no inputs, whose outputs are like `signal`.
    pub fn generate(&mut self, signal: &Signal, op: Pointwise) -> Result<()> {
        self.push_pointwise(None, signal, op)
    }

    fn push_pointwise(
        &mut self,
        label: Option<&'static str>,
        like: &Signal,
        op: Pointwise,
    ) -> Result<()> {
        let outputs = op.outputs.iter().map(|(dtype, _)| like.with_dtype(*dtype)).collect();
        if op.cpu.is_none() {
            self.needs_gpu()?;
        }
        let stage = Stage::new(outputs, Place::Device, Body::Pointwise(self.live(op)));
        self.push(Stage { tags: TagRule::ByElement, ..stage }.label(label))
    }

    /// Reads the bytes of the one current signal as items of another type or shape, at no cost.
    /// Bytes at the end that make no whole item are dropped.
    pub fn reshape(&mut self, dtype: Dtype, shape: Vec<usize>) -> Result<()> {
        let old = self.input(0).clone();
        check_item_size(&Signal { dtype, shape: shape.clone(), ..old.clone() })?;
        let new = old.regrouped(dtype, shape);
        // A wider element could otherwise start at an address that it may not have.
        if !self.current[0].view.skipped().is_multiple_of(dtype.size() as u64) {
            self.copy_inputs()?;
        }
        let (from, to) = (old.item_size() as u64, new.item_size() as u64);
        let link = self.viewed();
        if !from.is_multiple_of(to) {
            link.view.0.push(Cut::Whole(to));
        }
        link.retyped |= dtype != old.dtype;
        link.signal = new;
        Ok(())
    }

    /// Ends the one current signal after `items`, at no cost.
    pub fn limit(&mut self, items: u64) {
        let link = self.viewed();
        link.view.0.push(Cut::Limit(items.saturating_mul(link.signal.item_size() as u64)));
        link.signal.length = Some(link.signal.length.map_or(items, |length| length.min(items)));
    }

    /// Drops the first `items` of the one current signal, at no cost.
    pub fn skip(&mut self, items: u64) -> Result<()> {
        let link = self.viewed();
        let bytes = items.saturating_mul(link.signal.item_size() as u64);
        if link.view.skipped().saturating_add(bytes) > 1 << 60 {
            return Err(Problem::new("it skips more than any stream holds")
                .help("skip less")
                .into());
        }
        if bytes > 0 {
            link.view.0.push(Cut::Skip(bytes));
        }
        link.signal.length = link.signal.length.map(|length| length.saturating_sub(items));
        Ok(())
    }

    /// Changes what is known of the one current signal: its rate, frequency or start time.
    pub fn annotate(&mut self, change: impl FnOnce(&mut Signal)) {
        let signal = &mut self.current[0].signal;
        let mut changed = signal.clone();
        change(&mut changed);
        (signal.rate, signal.frequency) = (changed.rate, changed.frequency);
        signal.start = changed.start;
    }

    fn viewed(&mut self) -> &mut Link {
        let link = &mut self.current[0];
        if link.via.last().is_none_or(|last| last != self.block) {
            link.via.push(self.block.into());
        }
        link
    }

    pub(crate) fn copy_inputs(&mut self) -> Result<()> {
        self.branch(0..self.current.len(), |builder, _| {
            let stage = crate::plan::copy_stage(builder.input(0).clone(), Place::BesideInput);
            builder.push(stage.label("copy"))
        })
    }

    fn check_rates(&self) -> Result<()> {
        let rates = self.current.iter().map(|link| link.signal.rate).enumerate();
        let mut known = rates.filter_map(|(port, rate)| Some((port, rate?)));
        let Some((_, first)) = known.next() else {
            return Ok(());
        };
        match known.find(|(_, rate)| (rate / first - 1.0).abs() > 1e-9) {
            None => Ok(()),
            Some((port, rate)) => {
                let message = format!("its inputs differ in rate: {first} and {rate} items/s");
                let help = "match them with a rational_resampler, or correct a source's `rate`";
                Err(Problem::new(message).help(help).input(port).into())
            }
        }
    }
}

fn check_item_size(signal: &Signal) -> Result<()> {
    let size = signal.shape.iter().try_fold(signal.dtype.size(), |size, n| size.checked_mul(*n));
    if size.is_some_and(|size| (1..=LARGEST_ITEM).contains(&size)) {
        return Ok(());
    }
    let message = format!("an item of {signal} is empty or larger than 1 GiB");
    Err(Problem::new(message).help("use a smaller shape").into())
}

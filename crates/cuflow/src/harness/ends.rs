//! The sources and sinks around a block under test.

use std::sync::{Arc, Mutex, MutexGuard};

use cuflow_core::{BlockType, Signal, Stage, Tag, Value, Work, each_batch, each_message, lock};

#[derive(Clone)]
pub struct Feed {
    pub signal: Signal,
    pub bytes: Arc<Vec<u8>>,
    pub tags: Vec<Tag>,
}

impl Feed {
    pub fn items(&self) -> usize {
        self.bytes.len() / self.signal.item_size().max(1)
    }

    /// Unless `seed` is 0, it gives pieces of random length, so that batches differ.
    pub fn source(&self, seed: u64) -> BlockType {
        let feed = self.clone();
        let build = move |builder: &mut cuflow_core::Builder<'_>| {
            let (feed, mut random) = (feed.clone(), fastrand::Rng::with_seed(seed));
            let (mut signal, length) = (feed.signal.clone(), feed.items());
            let (size, bytes) = (signal.item_size(), feed.bytes.len());
            anyhow::ensure!(length * size == bytes, "its samples are not whole items of {signal}");
            signal.length = Some(length as u64);
            let give = move |work: &mut Work<'_>| {
                let first = work.index() as usize;
                let room = if seed == 0 { work.items() } else { random.usize(1..=work.items()) };
                let items = room.min(length - first);
                let bytes = &feed.bytes[first * size..][..items * size];
                work.output(0)[..bytes.len()].copy_from_slice(bytes);
                let is_here = |tag: &&Tag| (first..first + items).contains(&(tag.index as usize));
                feed.tags
                    .iter()
                    .filter(is_here)
                    .try_for_each(|tag| work.add_tag(0, tag.clone()))?;
                work.produce(0, items);
                if first + items == length {
                    work.end_stream();
                }
                Ok(())
            };
            builder.push(Stage::host(vec![signal], |_| Ok(each_batch(give))))
        };
        BlockType::new("test_input", "", build).inputs(&[])
    }
}

/// What one output gave.
#[derive(Default)]
pub struct Got {
    pub signal: Option<Signal>,
    pub bytes: Vec<u8>,
    pub tags: Vec<Tag>,
    pub messages: Vec<Value>,
}

impl Got {
    pub fn truncate(&mut self, bytes: usize) {
        self.bytes.truncate(bytes);
        let size = self.signal.as_ref().map_or(1, Signal::item_size);
        self.tags.retain(|tag| (tag.index as usize) < bytes.div_ceil(size));
    }
}

#[derive(Clone, Default)]
pub struct Captured(Arc<Mutex<Got>>);

impl Captured {
    fn got(&self) -> MutexGuard<'_, Got> {
        lock(&self.0)
    }

    pub fn take(&self) -> Got {
        std::mem::take(&mut self.got())
    }

    /// It ends once it has at least `most` bytes.
    pub fn sink(&self, most: usize) -> BlockType {
        let captured = self.clone();
        let build = move |builder: &mut cuflow_core::Builder<'_>| {
            let captured = captured.clone();
            captured.got().signal = Some(builder.input(0).clone());
            let keep = move |work: &mut Work<'_>| {
                let mut got = captured.got();
                got.bytes.extend(work.input::<u8>(0));
                got.tags.extend_from_slice(work.tags(0));
                if got.bytes.len() >= most {
                    work.end_stream();
                }
                Ok(())
            };
            builder.push(Stage::host(Vec::new(), |_| Ok(each_batch(keep))))
        };
        BlockType::new("test_output", "", build).outputs(&[])
    }

    pub fn message_sink(&self) -> BlockType {
        let captured = self.clone();
        let build = move |builder: &mut cuflow_core::Builder<'_>| {
            let captured = captured.clone();
            let keep = move |_, message, _: &_| {
                captured.got().messages.push(message);
                Ok(())
            };
            builder.push(Stage::host(Vec::new(), |_| Ok(each_message(keep))))
        };
        BlockType::new("test_output", "", build).inputs(&[]).outputs(&[]).message_inputs(&["in"])
    }
}

//! Runs a fused group on the CPU: the team takes tiles of a batch, and each tile goes through the
//! whole group while it is in the cache.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::{Group, Op};
use crate::block::{CpuBody, Setup, Span, Tile, Work};
use crate::sync::lock_plain;
use crate::team::Team;

/// Elements on the wider side of a tile: a few values of it fit the first-level cache.
const TILE_ELEMENTS: usize = 2048;
/// A tile loads its history again, so it is made at least this many times as long.
const TILE_OVER_HISTORY: usize = 8;
/// Neighbouring tiles go to one thread, for the sake of the prefetcher.
const TILES_IN_A_PART: usize = 8;

pub struct CpuGroup {
    group: Group,
    team: Arc<Team>,
    /// One for each thread, or only one if the template is serial.
    lanes: Vec<Mutex<Lane>>,
    /// Input items in a tile.
    tile: usize,
    /// The loaded history before this batch.
    history: Vec<u8>,
    /// For each value that is in a ring, the address of this batch's first new element.
    windows: Vec<Option<usize>>,
}

struct Lane {
    body: Option<CpuBody>,
    /// For each value, room for a tile of it. Words keep it aligned.
    scratch: Vec<Vec<u64>>,
    spans: Vec<Span>,
}

// SAFETY: `spans` is rewritten before each use, and what it points to is then this lane's to use.
unsafe impl Send for Lane {}

impl CpuGroup {
    pub fn new(group: Group, setup: &Setup<'_>) -> anyhow::Result<Self> {
        let (team, rate) = (setup.team()?, group.rate());
        let history = group.core.as_ref().map_or(0, |core| core.history);
        let widest = (group.input_len as f64).max(group.output_len as f64 * rate.ratio());
        let tile = ((TILE_ELEMENTS as f64 / widest) as usize)
            .max(TILE_OVER_HISTORY * history)
            .clamp(1, setup.batch())
            .next_multiple_of(rate.multiple as usize);

        let results = (tile as f64 * rate.ratio()).ceil() as usize + 1;
        let scratch = |value: usize| {
            let elements = match &group.core {
                _ if group.inputs.contains(&value) || group.outputs.contains(&value) => 0,
                Some(core) if value >= core.output => results * group.output_len,
                _ => (tile + history) * group.input_len,
            };
            vec![0; (elements * group.dtypes[value].size()).div_ceil(8)]
        };
        let lane = |_| {
            Mutex::new(Lane {
                body: group.core.as_ref().map(|core| core.template.cpu()),
                scratch: (0..group.dtypes.len()).map(scratch).collect(),
                spans: group
                    .dtypes
                    .iter()
                    .map(|&dtype| Span { start: std::ptr::null_mut(), dtype })
                    .collect(),
            })
        };
        let serial = group.core.as_ref().is_some_and(|core| core.template.is_serial());
        let parts = setup.batch().div_ceil(tile * TILES_IN_A_PART);
        let element = group.core.as_ref().map_or(0, |core| group.dtypes[core.input].size());
        Ok(Self {
            lanes: (0..if serial || parts == 1 { 1 } else { team.size() }).map(lane).collect(),
            history: vec![0; group.kept_history() * element],
            windows: vec![None; group.dtypes.len()],
            group,
            team,
            tile,
        })
    }

    pub fn run(&mut self, work: &mut Work<'_>) {
        if work.is_updated() {
            self.group.update(work.index());
        }
        let group = &self.group;
        for (port, &value) in group.inputs.iter().enumerate() {
            let history = group.ring_history() * group.input_len * group.dtypes[value].size();
            self.windows[value] = Some(work.input::<u8>(port).as_ptr() as usize + history);
        }
        for (port, &value) in group.outputs.iter().enumerate() {
            self.windows[value] = Some(work.output::<u8>(port).as_mut_ptr() as usize);
        }
        let (index, items) = (work.index(), work.items());
        let part_len = if self.lanes.len() == 1 { items } else { self.tile * TILES_IN_A_PART };
        self.team.run(items.div_ceil(part_len), |member, part| {
            let mut lane = lock_plain(&self.lanes[member]);
            let end = items.min((part + 1) * part_len);
            for start in (part * part_len..end).step_by(self.tile) {
                // SAFETY: the windows are this batch's, and no other tile has these items.
                unsafe { self.run_tile(&mut lane, index, start..end.min(start + self.tile)) };
            }
        });

        if !self.history.is_empty() {
            let mut lane = lock_plain(&self.lanes[0]);
            // SAFETY: as above. No items are given, so this loads just the history that follows.
            let loaded = unsafe { self.load(&mut lane, index, items..items) };
            // SAFETY: it is in the lane's scratch space, which is locked.
            self.history.copy_from_slice(unsafe { &*loaded });
        }
    }

    /// Points each of `values` at element `offset` of its window, or else at the lane's scratch
    /// space, `lead` elements in.
    fn aim(&self, lane: &mut Lane, values: Range<usize>, offset: usize, lead: usize) {
        for value in values {
            let size = self.group.dtypes[value].size();
            lane.spans[value].start = match self.windows[value] {
                Some(address) => (address + offset * size) as *mut u8,
                None => lane.scratch[value].as_mut_ptr().cast::<u8>().wrapping_add(lead * size),
            };
        }
    }

    /// # Safety
    /// The windows are those of a batch in progress that holds `items`, whose outputs nothing else
    /// is writing.
    unsafe fn run_tile(&self, lane: &mut Lane, index: u64, items: Range<usize>) {
        let group = &self.group;
        let Some(core) = &group.core else {
            let (offset, len) = (items.start * group.input_len, items.len() * group.input_len);
            self.aim(lane, 0..group.dtypes.len(), offset, 0);
            // SAFETY: every value was just aimed at `len` elements of its own.
            return unsafe {
                apply(&group.loads, lane, index * group.input_len as u64 + offset as u64, len)
            };
        };
        let produced =
            |items: usize| core.rate.produced(index + items as u64) * group.output_len as u64;
        let (first, end) = (produced(items.start), produced(items.end));
        let (offset, len) = ((first - produced(0)) as usize, (end - first) as usize);
        // SAFETY: the caller vouches for the windows, and the scratch space was sized for a tile.
        unsafe {
            let input = &*self.load(lane, index, items);
            self.aim(lane, core.output..group.dtypes.len(), offset, 0);
            let Span { start, dtype } = lane.spans[core.output];
            let body = lane.body.as_mut().expect("a group with a template has its body");
            body(input, std::slice::from_raw_parts_mut(start, len * dtype.size()));
            apply(&group.stores, lane, first, len);
        }
    }

    /// The template's input for `items`, history first.
    ///
    /// # Safety
    /// As for [`run_tile`](Self::run_tile).
    unsafe fn load(&self, lane: &mut Lane, index: u64, items: Range<usize>) -> *const [u8] {
        let group = &self.group;
        let core = group.core.as_ref().expect("only a template loads");
        let (size, history) = (group.dtypes[core.input].size(), core.history * group.input_len);
        let (start, end) = (items.start * group.input_len, items.end * group.input_len);
        let bytes = (history + end - start) * size;
        if let Some(address) = self.windows[core.input] {
            let first = address + start * size - history * size;
            return std::ptr::slice_from_raw_parts(first as *const u8, bytes);
        }
        // What lies before the batch was kept; the rest of the history is computed again.
        let (kept, from) = (history.saturating_sub(start), start.saturating_sub(history));
        self.aim(lane, 0..core.output, from, kept);
        // SAFETY: every value was just aimed at `end - from` elements of its own.
        unsafe {
            apply(&group.loads, lane, index * group.input_len as u64 + from as u64, end - from)
        };
        let loaded: &mut [u8] = bytemuck::cast_slice_mut(&mut lane.scratch[core.input]);
        loaded[..kept * size].copy_from_slice(&self.history[self.history.len() - kept * size..]);
        &raw const loaded[..bytes]
    }
}

/// # Safety
/// Each value that `ops` use has `len` elements at its span, and those that they write are the
/// lane's alone.
unsafe fn apply(ops: &[Op], lane: &Lane, first: u64, len: usize) {
    for op in ops.iter().filter(|_| len > 0) {
        let cpu = op.function.cpu.as_ref().expect("planning refuses a function with no CPU body");
        // SAFETY: as the caller promised, and no value is both read and written by one function.
        cpu(&mut unsafe {
            Tile::new(first, len, &lane.spans, &op.arguments, &op.results, op.ramp_start)
        });
    }
}

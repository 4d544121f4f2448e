//! Values that are replaced between batches while a flowgraph runs.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use crate::sync::lock_plain as lock;

pub type Shared = Arc<dyn Any + Send + Sync>;

/// A value from [`Builder::live`](crate::Builder::live). It changes only between its stage's
/// batches, and together with every other value of the same change.
pub struct Live<T> {
    cell: Arc<Cell>,
    seen: u64,
    value: PhantomData<Arc<T>>,
}

impl<T: Send + Sync + 'static> Live<T> {
    pub(crate) fn new(cell: Arc<Cell>) -> Self {
        Self { cell, seen: 0, value: PhantomData }
    }

    /// The value in force.
    pub fn get(&self) -> Arc<T> {
        self.cell.current().downcast().expect("a cell keeps its type")
    }

    /// The value in force, if it has been replaced since this last gave one.
    pub fn changed(&mut self) -> Option<Arc<T>> {
        let version = self.cell.version.load(Ordering::Acquire);
        (std::mem::replace(&mut self.seen, version) != version).then(|| self.get())
    }
}

impl<T> Clone for Live<T> {
    fn clone(&self) -> Self {
        Self { cell: self.cell.clone(), ..*self }
    }
}

pub struct Cell {
    version: AtomicU64,
    current: Mutex<Shared>,
    staged: Mutex<Option<Shared>>,
}

impl Cell {
    pub fn new(value: Shared) -> Arc<Self> {
        Arc::new(Self { version: 0.into(), current: value.into(), staged: None.into() })
    }

    pub fn current(&self) -> Shared {
        lock(&self.current).clone()
    }
}

/// Carries changes from whoever makes them to the stages, each change whole.
#[derive(Default)]
pub struct Changes {
    count: AtomicU64,
    whole: Mutex<()>,
}

impl Changes {
    pub fn stage(&self, values: Vec<(Arc<Cell>, Shared)>) {
        let whole = lock(&self.whole);
        // What a value holds may take a lock of its own to drop, such as Python's.
        let _replaced: Vec<_> =
            values.into_iter().map(|(cell, value)| lock(&cell.staged).replace(value)).collect();
        self.count.fetch_add(1, Ordering::Release);
        drop(whole);
    }

    /// Puts in force what was staged for `cells`, and says whether there was any. `seen` spares a
    /// stage the lock when nothing has changed.
    pub fn commit(&self, cells: &[Arc<Cell>], seen: &mut u64) -> bool {
        if self.count.load(Ordering::Acquire) == *seen {
            return false;
        }
        let whole = lock(&self.whole);
        *seen = self.count.load(Ordering::Acquire);
        let commit = |cell: &Arc<Cell>| {
            let staged = lock(&cell.staged).take()?;
            let replaced = std::mem::replace(&mut *lock(&cell.current), staged);
            cell.version.fetch_add(1, Ordering::Release);
            Some(replaced)
        };
        let replaced: Vec<_> = cells.iter().filter_map(commit).collect();
        drop(whole);
        !replaced.is_empty()
    }
}

/// What one block's first build left for its later ones, in the order in which it asked.
#[derive(Default)]
pub struct Recall {
    cells: Vec<Arc<Cell>>,
    /// In a later build: how many cells it has met, or `None` once it has asked in another order.
    met: Option<usize>,
    is_update: bool,
    staged: Vec<(Arc<Cell>, Shared)>,
}

impl Recall {
    pub fn for_update(&self) -> Self {
        Self { cells: self.cells.clone(), met: Some(0), is_update: true, staged: Vec::new() }
    }

    pub fn is_update(&self) -> bool {
        self.is_update
    }

    /// The cell that this call made in the first build.
    pub fn cell(&mut self, value: &Shared) -> Arc<Cell> {
        if !self.is_update {
            self.cells.push(Cell::new(value.clone()));
            return self.cells[self.cells.len() - 1].clone();
        }
        let same_type = |cell: &&Arc<Cell>| (*cell.current()).type_id() == (**value).type_id();
        let cell = self.met.and_then(|met| self.cells.get(met)).filter(same_type).cloned();
        self.met = cell.as_ref().and(self.met.map(|met| met + 1));
        cell.unwrap_or_else(|| Cell::new(value.clone()))
    }

    /// As [`cell`](Self::cell), and in a later build `value` is to replace what that holds.
    pub fn live(&mut self, value: Shared) -> Arc<Cell> {
        let cell = self.cell(&value);
        if self.is_update {
            self.staged.push((cell.clone(), value));
        }
        cell
    }

    pub fn has_staged(&self) -> bool {
        !self.staged.is_empty()
    }

    /// What a later build gives the run, unless it took another course than the first.
    pub fn into_staged(self) -> Option<Vec<(Arc<Cell>, Shared)>> {
        (self.met == Some(self.cells.len())).then_some(self.staged)
    }
}

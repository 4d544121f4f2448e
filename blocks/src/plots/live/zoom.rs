//! Fits a row of evenly spaced values to a viewer's columns.

use std::ops::Range;

use cuflow_core::Viewport;

use crate::plots::figure::{Steps, cells_under};

/// No screen is wider.
const MOST_COLUMNS: usize = 8192;

pub struct Zoom {
    cells: Range<usize>,
    pub columns: usize,
    /// The middle of each column.
    pub steps: Steps,
}

impl Zoom {
    /// For `count` cells at `steps`. It takes a cell beyond each edge, for a line to run to.
    pub fn new(steps: Steps, count: usize, viewport: &Viewport) -> Self {
        let cell = |x: f64| (x - steps.first) / steps.step;
        let ends = viewport.x.as_ref().map(|x| (cell(x.start), cell(x.end)));
        let cells = match ends {
            Some((a, b)) if count > 0 && !a.is_nan() && !b.is_nan() => {
                let within = |cell: f64| (cell as usize).min(count - 1);
                within(a.min(b))..within(a.max(b).ceil()) + 1
            }
            _ => 0..count,
        };
        let columns = viewport.columns.clamp(1, MOST_COLUMNS).min(cells.len());
        let span = cells.len() as f64 / columns.max(1) as f64;
        let first = steps.at(cells.start as f64 + (span - 1.0) / 2.0);
        Self { cells, columns, steps: Steps { first, step: steps.step * span } }
    }

    /// Whether any column covers several cells.
    pub fn merges(&self) -> bool {
        self.columns < self.cells.len()
    }

    /// What each column covers of `row`.
    pub fn groups<'a>(&'a self, row: &'a [f32]) -> impl Iterator<Item = &'a [f32]> {
        self.shifted_groups(row, 0)
    }

    /// The greatest value in each column, once `row` has moved `shift` cells to the right.
    pub fn peaks<'a>(&'a self, row: &'a [f32], shift: isize) -> impl Iterator<Item = f32> {
        self.shifted_groups(row, shift).map(|cells| cells.iter().copied().fold(f32::NAN, f32::max))
    }

    fn shifted_groups<'a>(
        &'a self,
        row: &'a [f32],
        shift: isize,
    ) -> impl Iterator<Item = &'a [f32]> {
        let place = move |cell: usize| {
            (self.cells.start + cell).saturating_add_signed(shift.saturating_neg()).min(row.len())
        };
        (0..self.columns).map(move |column| {
            let cells = cells_under(column, self.columns, self.cells.len());
            &row[place(cells.start)..place(cells.end)]
        })
    }
}

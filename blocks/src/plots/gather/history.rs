//! The spectra of a stream of any length, in bounded memory.

use crate::plots::figure::cells_under;

/// Rows of power. When it is full, neighbouring rows merge, and each then spans twice the time.
pub struct History {
    columns: usize,
    max_rows: usize,
    /// Row after row, each the sum of `span` spectra. The last may have fewer.
    sums: Vec<f64>,
    span: u64,
    spectra: u64,
}

impl History {
    /// Keeps at least `rows` rows, once it has been given as many, and at most twice that.
    pub fn new(columns: usize, rows: usize) -> Self {
        Self {
            columns,
            max_rows: 2 * rows,
            sums: Vec::with_capacity(2 * rows * columns),
            span: 1,
            spectra: 0,
        }
    }

    /// How many spectra it has been given.
    pub fn spectra(&self) -> u64 {
        self.spectra
    }

    /// Takes the sum of `count` spectra. A column that covers several bins takes the strongest, so
    /// a narrow carrier keeps its level.
    pub fn push(&mut self, sum: &[f32], count: u64) {
        let end = self.spectra + count;
        while end > self.span * self.max_rows as u64 || count >= 2 * self.span {
            self.merge_pairs();
        }
        while self.spectra < end {
            if self.spectra.is_multiple_of(self.span) {
                self.sums.resize(self.sums.len() + self.columns, 0.0);
            }
            let taken = (end - self.spectra).min(self.span - self.spectra % self.span);
            let (share, last_row) = (taken as f64 / count as f64, self.sums.len() - self.columns);
            for (column, total) in self.sums[last_row..].iter_mut().enumerate() {
                let bins = &sum[cells_under(column, self.columns, sum.len())];
                *total += share * f64::from(bins.iter().copied().fold(f32::NAN, f32::max));
            }
            self.spectra += taken;
        }
    }

    fn merge_pairs(&mut self) {
        let (columns, rows) = (self.columns, (self.sums.len() / self.columns).div_ceil(2));
        self.sums.resize(2 * rows * columns, 0.0);
        for row in 0..rows {
            for column in 0..columns {
                let upper = 2 * row * columns + column;
                self.sums[row * columns + column] = self.sums[upper] + self.sums[upper + columns];
            }
        }
        self.sums.truncate(rows * columns);
        self.span *= 2;
    }

    /// The mean power in dB over each of `lines` equal stretches of time, line after line.
    pub fn levels(&self, lines: usize) -> Vec<f32> {
        if self.spectra == 0 {
            return Vec::new();
        }
        // Time is counted in 1 / `lines` of a spectrum, which makes every boundary whole.
        let (line_time, row_time) = (self.spectra, self.span * lines as u64);
        let end = self.spectra * lines as u64;
        let mut levels = Vec::with_capacity(lines * self.columns);
        let mut means = vec![0.0; self.columns];
        for line in 0..lines as u64 {
            let (from, to) = (line * line_time, (line + 1) * line_time);
            means.fill(0.0);
            for row in from / row_time..to.div_ceil(row_time) {
                let (first, last) = (row * row_time, end.min((row + 1) * row_time));
                let share = (to.min(last) - from.max(first)) as f64 / line_time as f64;
                let summed = ((last - first) / lines as u64) as f64;
                let sums = &self.sums[row as usize * self.columns..];
                for (mean, sum) in means.iter_mut().zip(sums) {
                    *mean += sum / summed * share;
                }
            }
            levels.extend(means.iter().map(|mean| 10.0 * mean.log10() as f32));
        }
        levels
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_powers(history: &History, lines: usize, expected: &[f32]) {
        let levels = history.levels(lines);
        assert_eq!(levels.len(), expected.len());
        for (level, power) in levels.iter().zip(expected) {
            assert!((level - 10.0 * power.log10()).abs() < 1e-4, "{levels:?}");
        }
    }

    #[test]
    fn a_long_stream_merges_by_mean_power_without_growing() {
        let mut history = History::new(1, 4);
        let capacity = history.sums.capacity();
        for n in 0..4096 {
            history.push(&[if n % 2 == 0 { 0.0 } else { (n / 1024 + 1) as f32 }], 1);
        }
        assert_eq!(history.sums.capacity(), capacity);
        assert_powers(&history, 4, &[0.5, 1.0, 1.5, 2.0]);
    }

    #[test]
    fn sums_of_any_count_fill_their_share_of_the_time() {
        let mut history = History::new(1, 4);
        for (power, count) in [(1.0, 1), (1.0, 2), (1.0, 13), (2.0, 7), (2.0, 9), (3.0, 32)] {
            history.push(&[power * count as f32], count);
        }
        assert_powers(&history, 2, &[1.5, 3.0]);
    }

    #[test]
    fn a_part_filled_last_row_is_not_dimmed() {
        for count in 1..70 {
            let mut history = History::new(1, 3);
            (0..count).for_each(|_| history.push(&[5.0], 1));
            assert_powers(&history, 3, &[5.0; 3]);
        }
    }

    #[test]
    fn bins_are_stretched_or_reduced_to_their_peak() {
        let mut history = History::new(4, 1);
        history.push(&[1.0, 2.0], 1);
        history.push(&[1.0, 9.0, 2.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 7.0], 1);
        assert_powers(&history, 2, &[1.0, 1.0, 2.0, 2.0, 9.0, 2.0, 1.0, 7.0]);
    }
}

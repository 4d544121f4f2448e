/// How many items a stage gives for the items that it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    pub(crate) interpolation: u64,
    pub(crate) decimation: u64,
    /// The fewest input items in a batch, of which a fixed-rate batch is also a multiple.
    pub(crate) multiple: u64,
    /// The least room that a batch needs, in output items.
    pub(crate) min_output: u64,
    /// Whether the block says what it consumed and produced.
    pub(crate) variable: bool,
    /// Whether the ratio and the minimums of a variable rate are only estimates.
    pub(crate) rough: bool,
    /// Whether a variable-rate block is offered less input than its minimum too.
    pub(crate) takes_less: bool,
    /// Whether the last batch may be less than a multiple.
    pub(crate) flushes: bool,
    /// `n` items in give `(n * interpolation + bias) / decimation` out.
    bias: u64,
}

impl Rate {
    /// One item out for each item in.
    pub const ONE: Self = Self::fixed(1, 1);

    /// For a block that is called even when it has no room, and then drops what it is given.
    pub(crate) const LOSSY: Self = Self { min_output: 0, ..Self::variable(1, 1).roughly(1, 1) };

    /// `interpolation` items out for each `decimation` in. Fewer than that at the end are dropped.
    pub const fn fixed(interpolation: usize, decimation: usize) -> Self {
        assert!(interpolation > 0 && decimation > 0);
        Self {
            interpolation: interpolation as u64,
            decimation: decimation as u64,
            multiple: decimation as u64,
            min_output: interpolation as u64,
            variable: false,
            rough: false,
            takes_less: false,
            flushes: false,
            bias: 0,
        }
    }

    /// As [`fixed`](Self::fixed), but the items at the end make a last, short batch. Output `m`
    /// falls at input `(m * decimation + phase) / interpolation`, and is given if that exists.
    pub const fn resampling(interpolation: usize, decimation: usize, phase: usize) -> Self {
        assert!(phase < decimation);
        Self {
            flushes: true,
            bias: (decimation - 1 - phase) as u64,
            ..Self::fixed(interpolation, decimation)
        }
    }

    /// One item out after each `decimation` in, from a block that takes any number at a time and
    /// keeps its own running state. So no ring has to hold `decimation` items.
    pub const fn accumulating(decimation: usize) -> Self {
        Self { multiple: 1, ..Self::fixed(1, decimation) }
    }

    /// Whatever the block says with [`consume`](crate::Work::consume) and
    /// [`produce`](crate::Work::produce). It is called with at least `min_input` items on every
    /// input, which may be 0, and room for `min_output` on every output.
    pub const fn variable(min_input: usize, min_output: usize) -> Self {
        assert!(min_output > 0);
        Self {
            multiple: min_input as u64,
            min_output: min_output as u64,
            variable: true,
            ..Self::ONE
        }
    }

    /// Gives a [`variable`](Self::variable) rate a usual ratio, by which batches are sized. The
    /// stage's outputs keep the rate and length that it gives them. And if it makes nothing of its
    /// windows, it is offered more room, as well as more input, before it counts as done.
    #[must_use]
    pub const fn roughly(self, interpolation: usize, decimation: usize) -> Self {
        assert!(self.variable && interpolation > 0 && decimation > 0);
        let (interpolation, decimation) = (interpolation as u64, decimation as u64);
        Self { interpolation, decimation, rough: true, ..self }
    }

    /// Has a [`variable`](Self::variable) block called with any input or none. Its batches are
    /// still large enough for its minimum.
    #[must_use]
    pub const fn or_less(self) -> Self {
        assert!(self.variable);
        Self { takes_less: true, ..self }
    }

    pub(crate) fn ratio(&self) -> f64 {
        self.interpolation as f64 / self.decimation as f64
    }

    /// The items given in all, once `consumed` have been taken.
    pub(crate) fn produced(&self, consumed: u64) -> u64 {
        scale(consumed, self.interpolation, self.bias.into(), self.decimation)
    }

    /// The items given for a whole stream of `length`.
    pub(crate) fn output_length(&self, length: u64) -> u64 {
        self.produced(if self.flushes { length } else { length - length % self.multiple })
    }

    /// The most items that can be taken after `consumed` without giving more than `room`.
    pub(crate) fn fitting(&self, consumed: u64, room: u64) -> u64 {
        let too_many = self.produced(consumed).saturating_add(room).saturating_add(1);
        scale(too_many, self.decimation, -i128::from(self.bias) - 1, self.interpolation) - consumed
    }
}

/// `(count * up + offset) / down`, which is not negative, or else the largest count.
pub(crate) fn scale(count: u64, up: u64, offset: i128, down: u64) -> u64 {
    let scaled = (u128::from(count) * u128::from(up)).wrapping_add_signed(offset);
    // This runs several times a batch. A division is slow, and one of 128 bits is a call.
    match u64::try_from(scaled) {
        Ok(scaled) if down <= 1 => scaled,
        Ok(scaled) => scaled / down,
        Err(_) => (scaled / u128::from(down)).try_into().unwrap_or(u64::MAX),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resampling_gives_the_outputs_that_fall_on_an_input() {
        for (up, down, phase) in [(1, 1, 0), (3, 7, 0), (3, 7, 6), (5, 2, 1), (4, 2, 0)] {
            let rate = Rate::resampling(up, down, phase);
            for length in 0..40 {
                let falling = (0..1000).filter(|m| (m * down + phase) / up < length).count();
                assert_eq!(rate.output_length(length as u64), falling as u64);
            }
        }
    }

    #[test]
    fn fitting_is_the_largest_count_whose_output_has_room() {
        for rate in [Rate::fixed(3, 2), Rate::resampling(3, 7, 2), Rate::accumulating(5)] {
            for (consumed, room) in (0..30).flat_map(|c| (0..9).map(move |r| (c, r))) {
                let gives = |n| rate.produced(consumed + n) - rate.produced(consumed);
                let fitting = rate.fitting(consumed, room);
                assert!(gives(fitting) <= room && gives(fitting + 1) > room);
            }
        }
    }
}

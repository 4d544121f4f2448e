//! Axes with round numbers on them.

pub type Units = [(f64, &'static str)];

pub const HERTZ: &Units = &[(1.0, "Hz"), (1e3, "kHz"), (1e6, "MHz")];
pub const RATES: &Units = &[(1.0, "S/s"), (1e3, "kS/s"), (1e6, "MS/s")];
const SECONDS: &Units = &[(1e-9, "ns"), (1e-6, "µs"), (1e-3, "ms"), (1.0, "s")];
const SAMPLES: &Units = &[
    (1.0, "samples"),
    (1e3, "thousands of samples"),
    (1e6, "millions of samples"),
    (1e9, "billions of samples"),
];

/// A named range of values.
pub struct Axis {
    pub label: String,
    from: f64,
    to: f64,
    /// The size of the unit in which it is labelled.
    unit: f64,
    /// Its label in base units, such as "Frequency (Hz)", and how many of its values make one.
    base_label: String,
    pub per_unit: f64,
    /// Whether the user chose both its ends.
    pub is_chosen: bool,
}

pub struct Tick {
    /// From 0 at the axis's start to 1 at its end.
    pub position: f64,
    pub text: String,
}

impl Axis {
    /// Very large and very small numbers are labelled in a power of a thousand.
    pub fn new(label: &str, from: f64, to: f64) -> Self {
        let (label, base_label) = (label.to_owned(), label.to_owned());
        let axis = Self { label, from, to, unit: 1.0, base_label, per_unit: 1.0, is_chosen: false };
        let magnitude = from.abs().max(to.abs());
        if !magnitude.is_normal() || (1e-3..1e6).contains(&magnitude) {
            return axis;
        }
        let power = 3 * (magnitude.log10() / 3.0).floor() as i32;
        Self { label: format!("{} ×1e{power}", axis.label), unit: 10f64.powi(power), ..axis }
    }

    /// Labelled in the largest of `units`, given smallest first, that the range reaches.
    pub fn in_units(name: &str, from: f64, to: f64, units: &Units) -> Self {
        let (unit, symbol) = unit_for(from.abs().max(to.abs()), units);
        let base = Self::new(&format!("{name} ({})", unit_for(1.0, units).1), from, to);
        Self { label: format!("{name} ({symbol})"), unit, ..base }
    }

    /// Over these samples, in seconds if their rate is known.
    pub fn time(name: &str, from: f64, to: f64, rate: Option<f64>) -> Self {
        let scale = rate.unwrap_or(1.0);
        let units = if rate.is_some() { SECONDS } else { SAMPLES };
        let axis = Self::in_units(name, from / scale, to / scale, units);
        Self { from, to, unit: axis.unit * scale, per_unit: scale, ..axis }
    }

    pub fn chosen_by(self, limits: Limits) -> Self {
        Self { is_chosen: limits.min.and(limits.max).is_some(), ..self }
    }

    /// What it measures, and its base unit if it has one.
    pub fn name_and_unit(&self) -> (&str, &str) {
        let parts = self.base_label.strip_suffix(')').and_then(|label| label.rsplit_once(" ("));
        parts.unwrap_or((&self.base_label, ""))
    }

    /// In base units.
    pub fn ends(&self) -> (f64, f64) {
        (self.from / self.per_unit, self.to / self.per_unit)
    }

    /// From 0 at its start to 1 at its end.
    pub fn position(&self, value: f64) -> f64 {
        (value - self.from) / (self.to - self.from)
    }

    /// About `most` ticks at most, at multiples of 1, 2 or 5 times a power of ten.
    pub fn ticks(&self, most: usize) -> Vec<Tick> {
        let (low, high) = (self.from.min(self.to) / self.unit, self.from.max(self.to) / self.unit);
        let least_step = (high - low) / most as f64;
        let decade = 10f64.powf(least_step.log10().floor());
        let steps = [1.0, 2.0, 5.0, 10.0].map(|factor| factor * decade);
        let Some(step) = steps.into_iter().find(|s| *s >= least_step && s.is_normal()) else {
            return Vec::new();
        };
        let decimals = (-(step.log10() + 1e-9).floor()).max(0.0) as usize;
        ((low / step - 1e-9).ceil() as i64..=(high / step + 1e-9).floor() as i64)
            .take(most + 1)
            .map(|index| index as f64 * step)
            .map(|value| Tick {
                position: self.position(value * self.unit),
                text: format!("{value:.decimals$}"),
            })
            .collect()
    }
}

/// The least and the greatest of the finite values, if there are any.
pub fn extremes(values: impl IntoIterator<Item = f32>) -> Option<(f64, f64)> {
    let finite = values.into_iter().filter(|value| value.is_finite()).map(f64::from);
    finite.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// The ends of a range, as far as the user has chosen them.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub min: Option<f64>,
    pub max: Option<f64>,
}

impl Limits {
    /// A range that is never empty, with `margin` of itself to spare beyond the data.
    pub fn around(self, data: Option<(f64, f64)>, margin: f64) -> (f64, f64) {
        let (low, high) = data.unwrap_or((0.0, 0.0));
        let (low, high) = (self.min.unwrap_or(low), self.max.unwrap_or(high));
        let spare = match self.min.or(self.max).unwrap_or(low).abs() {
            _ if low < high => margin * (high - low),
            0.0 => 1.0,
            size => size / 2.0,
        };
        let start = self.min.unwrap_or(low.min(high) - spare);
        (start, self.max.unwrap_or(high.max(low) + spare))
    }

    /// A range of at least `least`, unless both its ends are chosen.
    pub fn at_least(self, least: f64, (low, high): (f64, f64)) -> (f64, f64) {
        match (self.min, self.max) {
            (Some(min), Some(max)) => (min, max),
            (None, Some(max)) => (low.min(max - least), max),
            (min, None) => (min.unwrap_or(low), high.max(min.unwrap_or(low) + least)),
        }
    }
}

/// A value with the largest of `units` that it reaches, such as "144.47 MHz".
pub fn quantity(value: f64, decimals: usize, units: &Units) -> String {
    let (size, unit) = unit_for(value.abs(), units);
    let number = format!("{:.decimals$}", value / size);
    let number = number.trim_end_matches('0').trim_end_matches('.');
    format!("{number} {unit}")
}

fn unit_for(magnitude: f64, units: &Units) -> (f64, &'static str) {
    let reached = units.iter().rev().find(|(size, _)| magnitude >= *size);
    *reached.unwrap_or(&units[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_fall_on_round_values_at_their_true_positions() {
        let units = [(1.0, "Hz"), (1e6, "MHz"), (1e9, "GHz")];
        let axis = Axis::in_units("Frequency", 144.33e6, 144.61e6, &units);
        assert_eq!(axis.label, "Frequency (MHz)");
        let ticks = axis.ticks(4);
        let texts: Vec<&str> = ticks.iter().map(|tick| &*tick.text).collect();
        assert_eq!(texts, ["144.4", "144.5", "144.6"]);
        assert!((ticks[1].position - 17.0 / 28.0).abs() < 1e-9);
    }

    #[test]
    fn time_is_placed_by_sample_and_labelled_in_seconds() {
        let axis = Axis::time("Time", 100.0, 500.0, Some(2e4));
        let tick = &axis.ticks(2)[0];
        assert_eq!((&*axis.label, &*tick.text), ("Time (ms)", "10"));
        assert!((tick.position - 0.25).abs() < 1e-9);
    }

    #[test]
    fn extreme_numbers_get_short_labels() {
        let axis = Axis::new("Level", 0.0, 3e-20);
        assert_eq!((&*axis.label, &*axis.ticks(4)[1].text), ("Level ×1e-21", "10"));
    }

    #[test]
    fn a_range_is_never_empty_and_keeps_what_was_chosen() {
        let ends = [None, Some(-5.0), Some(0.0), Some(5.0)];
        for data in [None, Some((0.0, 0.0)), Some((3e38, 3e38)), Some((-1.0, 1.0))] {
            for (min, max) in ends.into_iter().flat_map(|end| [(end, None), (None, end)]) {
                let (low, high) = Limits { min, max }.around(data, 0.0);
                assert!(low < high && min.unwrap_or(low) == low && max.unwrap_or(high) == high);
            }
        }
    }

    #[test]
    fn an_empty_range_has_no_ticks() {
        assert!(Axis::new("", 3.0, 3.0).ticks(8).is_empty());
    }
}

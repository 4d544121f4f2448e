//! What a recording's name says about it.

use std::path::Path;
use std::time::SystemTime;

use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::sample::{SampleFormat, Scalar};
use super::stamp::Stamp;

/// A larger unlabelled figure is not believed to be a sample rate.
const HIGHEST_LIKELY_RATE: f64 = 500e6;

#[derive(Debug, Default, PartialEq)]
pub(super) struct NameHints {
    pub format: Option<SampleFormat>,
    pub rate: Option<f64>,
    pub frequency: Option<f64>,
    pub start: Option<SystemTime>,
    /// The name holds a figure that may be the rate, but could be read in two ways.
    pub doubtful_rate: bool,
    /// Likewise for the frequency.
    pub doubtful_frequency: bool,
    /// It has a centre and a rate, as names for IQ do, and no sign of being demodulated.
    pub suggests_iq: bool,
    /// It is a receiver's name for what it has demodulated, so two channels are not I and Q.
    pub is_audio: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    /// Only a multiplier, as in `250k`.
    Bare,
    Hertz,
    SamplesPerSecond,
}

impl NameHints {
    pub fn of(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some((stamp, rest)) = Stamp::find(&name) {
            let other = Self::of(rest.as_ref());
            return Self {
                rate: stamp.rate.or(other.rate),
                frequency: stamp.frequency.or(other.frequency),
                start: stamp.time.try_into().ok(),
                ..other
            };
        }
        let words = words(&name);
        let hints = Self::from_gqrx(&words).unwrap_or_else(|| Self::from_figures(&name, &words));
        let is_audio = is_audio(&words);
        // rtl_433 marks what it has demodulated.
        let is_demodulated = is_audio || name.contains(".am.") || name.contains(".fm.");
        let suggests_iq = hints.rate.is_some() && hints.frequency.is_some() && !is_demodulated;
        Self { is_audio, suggests_iq, ..hints }
    }

    /// `gqrx_DATE_TIME_FREQUENCY_RATE_fc`, in UTC. People replace the first word.
    fn from_gqrx(words: &[&str]) -> Option<Self> {
        words.windows(5).find_map(|words| {
            let [date, time, frequency, rate, kind] = words else { return None };
            let is_timed = is_digits(date, 8) && is_digits(time, 6);
            (is_timed && kind.eq_ignore_ascii_case("fc")).then_some(Self {
                format: Some(SampleFormat::new(Scalar::F32, true)),
                rate: Some(rate.parse::<u64>().ok().filter(|rate| *rate > 0)? as f64),
                frequency: Some(frequency.parse::<u64>().ok()? as f64),
                start: utc(date, time),
                ..Self::default()
            })
        })
    }

    fn from_figures(name: &str, words: &[&str]) -> Self {
        let read = |(at, word): (usize, &&str)| {
            let figure = Figure::parse(word)?;
            Some(Figure { is_doubtful: figure.may_be_fraction(name, &words[..=at]), ..figure })
        };
        let figures = words.iter().enumerate().filter_map(read);
        let (rates, others): (Vec<_>, Vec<_>) =
            figures.partition(|figure| figure.unit == Unit::SamplesPerSecond);
        let (frequency, rate) = match (&others[..], &rates[..]) {
            ([frequency], [rate]) => (Some(frequency), Some(rate)),
            (_, [rate]) => (None, Some(rate)),
            ([frequency], []) if frequency.unit == Unit::Hertz => (Some(frequency), None),
            ([frequency, rate], []) if rate.value < frequency.value.min(HIGHEST_LIKELY_RATE) => {
                (Some(frequency), Some(rate))
            }
            _ => (None, None),
        };
        let is_unplaced = frequency.is_none() && rate.is_none() && !others.is_empty();
        let certain = |figure: &Figure| (!figure.is_doubtful).then_some(figure.value);
        // A time with no `Z` is local to a place that we do not know.
        let stamp = |pair: &[&str]| utc(pair[0], pair[1].strip_suffix(['Z', 'z'])?);
        Self {
            rate: rate.and_then(certain),
            frequency: frequency.and_then(certain),
            start: words.windows(2).find_map(stamp),
            doubtful_rate: is_unplaced || rate.is_some_and(|rate| rate.is_doubtful),
            doubtful_frequency: frequency.is_some_and(|frequency| frequency.is_doubtful),
            ..Self::default()
        }
    }
}

/// A dot parts words too, as in rtl_433's `250k.am.s16`, unless it is a decimal point.
fn words(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for field in name.split(['_', '-', ' ']) {
        let mut start = 0;
        for (at, _) in field.match_indices('.') {
            let is_point =
                field[start..at].bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
                    && field[at + 1..].starts_with(|c: char| c.is_ascii_digit());
            if !is_point {
                words.push(&field[start..at]);
                start = at + 1;
            }
        }
        words.push(&field[start..]);
    }
    words
}

fn is_digits(word: &str, count: usize) -> bool {
    word.len() == count && word.bytes().all(|byte| byte.is_ascii_digit())
}

/// What a browser or a file manager adds to a name, as in `x (1)` or `x - Copy 2`.
fn marks_copy(word: &str) -> bool {
    let word = word.trim_matches(['(', ')']);
    word.is_empty() || word.eq_ignore_ascii_case("copy") || word.parse::<u8>().is_ok()
}

/// As SDR++, SDR# and HDSDR, and gqrx name theirs.
fn is_audio(words: &[&str]) -> bool {
    let is = |word: &str, wanted| word.eq_ignore_ascii_case(wanted);
    let is_hertz = |word| Figure::parse(word).is_some_and(|figure| figure.unit == Unit::Hertz);
    let is_gqrx = match words {
        [first, date, time, frequency, rest @ .., _extension] => {
            is(first, "gqrx")
                && is_digits(date, 8)
                && is_digits(time, 6)
                && frequency.parse::<u64>().is_ok()
                && rest.iter().all(|word| marks_copy(word))
        }
        _ => false,
    };
    is_gqrx
        || words.windows(2).any(|pair| {
            is(pair[0], "audio") && is_hertz(pair[1]) || is_hertz(pair[0]) && is(pair[1], "af")
        })
}

/// A word such as `433.92M`, `7100kHz` or `2.4Msps`.
struct Figure {
    value: f64,
    unit: Unit,
    /// Whether its digits could follow a decimal point, and leave whole hertz.
    fits_after_point: bool,
    is_doubtful: bool,
}

impl Figure {
    fn parse(word: &str) -> Option<Self> {
        let (digits, suffix) = word.split_at(word.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let lower = suffix.to_ascii_lowercase();
        let (multiplier, unit) = if let Some(multiplier) = lower.strip_suffix("hz") {
            (multiplier, Unit::Hertz)
        } else if let Some(multiplier) = lower.strip_suffix("sps") {
            (multiplier, Unit::SamplesPerSecond)
        } else if matches!(suffix, "k" | "K" | "M" | "G") {
            // Not `m`, since `40m` is a band.
            (&*lower, Unit::Bare)
        } else {
            return None;
        };
        let exponent = 3 * ["", "k", "m", "g"].iter().position(|m| *m == multiplier)?;
        // Parsed whole, because multiplying would round twice.
        let value: f64 = format!("{digits}e{exponent}").parse().ok()?;
        let fits_after_point = !digits.contains('.') && digits.len() <= exponent;
        let figure = Self { value, unit, fits_after_point, is_doubtful: false };
        (value > 0.0 && value.is_finite()).then_some(figure)
    }

    /// Whether a `_` before it, the last of `words`, may be a decimal point, as in `433_92M`.
    fn may_be_fraction(&self, name: &str, words: &[&str]) -> bool {
        let [earlier @ .., whole, word] = words else { return false };
        // Six digits are a time, and zeros pad a counter.
        let is_number = (1..=5).any(|count| is_digits(whole, count))
            && (*whole == "0" || !whole.starts_with('0'));
        // As in `2020-12-25`, `14_30_15` and `25-12-2020`.
        let ends_date =
            matches!(whole.len(), 2 | 4) && earlier.last().is_some_and(|word| is_digits(word, 2));
        self.fits_after_point
            && is_number
            && !ends_date
            && name.contains(&format!("{whole}_{word}"))
    }
}

fn utc(date: &str, time: &str) -> Option<SystemTime> {
    if (date.len(), time.len()) != (8, 6) {
        return None;
    }
    let civil: DateTime = format!("{date}T{time}").parse().ok()?;
    Offset::UTC.to_timestamp(civil).ok()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    fn hints(name: &str) -> NameHints {
        NameHints::of(Path::new(name))
    }

    #[test]
    fn frequency_and_rate_come_from_the_usual_names() {
        for (name, frequency, rate) in [
            ("9M_1M/x_144470k_280k.cu8", Some(144.47e6), Some(280e3)),
            ("g001_433.92M_250k.cu8", Some(433.92e6), Some(250e3)),
            ("fsk9600_433.92M_250kHz.cu8", Some(433.92e6), Some(250e3)),
            ("x-2.4MSps-1.42GHz.cs8", Some(1.42e9), Some(2.4e6)),
            ("40m_7100k_192k.cs16", Some(7.1e6), Some(192e3)),
            ("x_48ksps.f32", None, Some(48e3)),
            ("HDSDR_20200102_030405Z_7100kHz_RF.wav", Some(7.1e6), None),
            ("baseband_1000Hz_03-04-05_02-01-2020.wav", Some(1e3), None),
            ("g003_868.3M_1024k.am.s16", Some(868.3e6), Some(1024e3)),
            ("capture_433.92M_250k", Some(433.92e6), Some(250e3)),
            ("pass.137.5MHz.2.4Msps.cs16", Some(137.5e6), Some(2.4e6)),
            ("x_.25Msps.cs16", None, Some(250e3)),
            ("iss_20200102_030405_145800000_960000_fc (1).raw", Some(145.8e6), Some(960e3)),
            ("14-30-05_7100000Hz.wav", Some(7.1e6), None),
            ("capture.cu8", None, None),
            ("capture_1_433.92M_250k.cu8", Some(433.92e6), Some(250e3)),
            ("capture_1_144470k_280k.cu8", Some(144.47e6), Some(280e3)),
            ("capture_001_433M_250k.cu8", Some(433e6), Some(250e3)),
            ("capture-1-433M-250k.cu8", Some(433e6), Some(250e3)),
            ("20201225_433M_250k.cu8", Some(433e6), Some(250e3)),
            ("20201225_143015_433M_250k.cu8", Some(433e6), Some(250e3)),
            ("2020_12_25_433M_250k.cu8", Some(433e6), Some(250e3)),
            ("25-12-2020_433M_250k.cu8", Some(433e6), Some(250e3)),
            (
                "p_1_20260102_030505.000000000Z_0000000000000000_74Hz_80sps.cu8",
                Some(74.0),
                Some(80.0),
            ),
        ] {
            let hints = hints(name);
            assert_eq!((hints.frequency, hints.rate), (frequency, rate), "{name}");
            assert!(!hints.doubtful_rate && !hints.doubtful_frequency, "{name}");
        }
    }

    #[test]
    fn figures_that_could_mean_two_things_are_not_used() {
        for name in [
            "x_48k.cu8",
            "x_250k_433M.cu8",
            "x_100M_2M_200k.cu8",
            "5G_3500M.cs16",
            "RTL-SDR-433_920MHz-2_4MSps-1MHz.complex16s",
        ] {
            let expected = NameHints { doubtful_rate: true, ..NameHints::default() };
            assert_eq!(hints(name), expected, "{name}");
        }
    }

    #[test]
    fn only_utc_times_are_used() {
        let start = Some(UNIX_EPOCH + Duration::from_secs(1_577_934_245));
        assert_eq!(hints("gqrx_20200102_030405_5_1_fc.raw").start, start);
        assert_eq!(hints("SDRSharp_20200102_030405Z_5Hz_IQ.wav").start, start);
        assert_eq!(hints("x_20200102_030405.wav").start, None);
        assert_eq!(hints("x_20201302_030405Z.wav").start, None);
    }
}

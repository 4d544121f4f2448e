//! The settings of a channel that can change while it runs.

use anyhow::{Context, Result, ensure};
use cuflow_core::{Builder, FromValue, Kind, Param, Value};

use super::api::Direction;
use super::device::Channel;
use super::pairs;
use crate::refusal::refuse;

/// Amplifiers have steps, so a smaller miss than this, in dB, is to be expected.
const GAIN_TOLERANCE: f64 = 3.0;

/// What is `None` or empty is left as the radio has it.
#[derive(Clone, Default, PartialEq)]
pub struct Tuning {
    pub frequency: Option<f64>,
    tune_args: String,
    gain: Option<f64>,
    gains: Vec<(String, f64)>,
    antenna: String,
    bandwidth: Option<f64>,
    ppm: Option<f64>,
    agc: Option<bool>,
    dc_removal: Option<bool>,
    settings: String,
}

/// One channel's value, of a parameter that has one for all or one for each.
fn pick<T: FromValue + Clone>(
    name: &str,
    value: &Value,
    (place, channels): (usize, usize),
) -> Result<Option<T>> {
    match Option::<Vec<T>>::from_value(value).flatten().as_deref() {
        None => Ok(None),
        Some([only]) => Ok(Some(only.clone())),
        Some(each) if each.len() == channels => Ok(Some(each[place].clone())),
        Some(each) => {
            let message = format!("`{name}` has {} values, for {channels} channels", each.len());
            Err(refuse(name, message, "give one, or one for each"))
        }
    }
}

impl Tuning {
    pub fn params(direction: Direction) -> Vec<Param> {
        let reals = |name, unit, doc| Param::new(name, Kind::Reals, doc).unit(unit);
        let texts = |name, doc| Param::new(name, Kind::Texts, doc).optional();
        let switch = |name, doc| Param::new(name, Kind::Bool, doc).optional();
        let gains = "The gains of single amplifiers, by name. They are set after `gain`.";
        let mut params = vec![
            reals("frequency", "Hz", "The centre frequency."),
            reals("gain", "dB", "The gain, which the driver shares among its amplifiers.")
                .optional(),
            Param::new("gains", Kind::Table(&Kind::Reals), gains).unit("dB").optional(),
            texts("antenna", "The antenna port."),
            reals("bandwidth", "Hz", "The analogue filter's width. 0 leaves it.").optional(),
            reals("ppm", "parts per million", "The correction of its oscillator.").optional(),
            texts("tune_args", "The driver's options for tuning, as `key=value,key=value`."),
            texts("settings", "The driver's own settings, as in `biastee=true`."),
        ];
        if direction == Direction::Receive {
            params.push(switch("agc", "Whether the radio sets its own gain."));
            params.push(switch("dc_removal", "Whether the radio removes its DC offset."));
        }
        params.into_iter().map(Param::live).collect()
    }

    pub fn of(builder: &Builder<'_>, direction: Direction, channels: usize) -> Result<Vec<Self>> {
        let switch = |name| match direction {
            Direction::Receive => builder.get(name),
            Direction::Transmit => Ok(None),
        };
        let gains = match builder.get("gains")? {
            Value::Map(gains) => gains,
            _ => Vec::new(),
        };
        let of_channel = |place| {
            let which = (place, channels);
            let real = |name| pick::<f64>(name, &builder.get(name)?, which);
            let text = |name| pick(name, &builder.get(name)?, which).map(Option::unwrap_or_default);
            let gain = |(name, value): &(String, Value)| {
                Ok((name.clone(), pick("gains", value, which)?.unwrap_or_default()))
            };
            Ok(Self {
                frequency: real("frequency")?,
                tune_args: text("tune_args")?,
                gain: real("gain")?,
                gains: gains.iter().map(gain).collect::<Result<_>>()?,
                antenna: text("antenna")?,
                bandwidth: real("bandwidth")?.filter(|hertz| *hertz != 0.0),
                ppm: real("ppm")?,
                agc: switch("agc")?,
                dc_removal: switch("dc_removal")?,
                settings: text("settings")?,
            })
        };
        (0..channels).map(of_channel).collect()
    }

    /// Sets what differs from `old`, and gives the frequency that the radio took, if it was tuned.
    pub fn apply(&self, old: &Self, block: &str, channel: Channel<'_>) -> Result<Option<f64>> {
        // Settings come first, since one such as direct sampling decides what can be tuned to.
        for (key, value) in pairs(&self.settings) {
            if !pairs(&old.settings).any(|known| known == (key, value)) {
                write_setting(block, channel, key, value)
                    .with_context(|| format!("the radio refuses the setting `{key}={value}`"))?;
            }
        }
        if !self.antenna.is_empty() && self.antenna != old.antenna {
            expect_among("antenna", &self.antenna, &channel.antennas()?)?;
            channel.set_antenna(&self.antenna).context("the radio refuses `antenna`")?;
        }
        if let Some(hertz) = changed(self.bandwidth, old.bandwidth) {
            channel.set_bandwidth(hertz).context("the radio refuses `bandwidth`")?;
        }
        if let Some(ppm) = changed(self.ppm, old.ppm) {
            let is_taken = channel.set_correction(ppm).context("the radio refuses `ppm`")?;
            ensure!(
                is_taken || ppm == 0.0,
                "the radio takes no `ppm`; correct `frequency` instead"
            );
        }
        if let Some(on) = changed(self.dc_removal, old.dc_removal)
            && !channel.set_dc_removal(on).context("the radio refuses `dc_removal`")?
            && on
        {
            tracing::warn!("`{block}`: the radio cannot remove its DC offset; a dc_blocker can");
        }
        let is_same = (self.frequency, &self.tune_args) == (old.frequency, &old.tune_args);
        let tune = |hertz| {
            let tuned = channel.set_frequency(hertz, &self.tune_args);
            tuned.with_context(|| format!("the radio cannot tune to {hertz} Hz"))
        };
        let tuned = self.frequency.filter(|_| !is_same).map(tune).transpose()?;
        self.apply_gains(old, block, channel)?;
        Ok(tuned)
    }

    fn apply_gains(&self, old: &Self, block: &str, channel: Channel<'_>) -> Result<()> {
        if (self.agc, self.gain, &self.gains) == (old.agc, old.gain, &old.gains) {
            return Ok(());
        }
        if let Some(on) = changed(self.agc, old.agc) {
            let has_agc = channel.set_agc(on).context("the radio refuses `agc`")?;
            ensure!(has_agc || !on, "the radio has no `agc`; set `gain`, or add an agc block");
        }
        // On some radios, setting a gain turns the AGC off.
        if self.agc == Some(true) {
            return Ok(());
        }
        let compare = |what: &str, wanted: f64, taken: f64| {
            if (taken - wanted).abs() > GAIN_TOLERANCE {
                tracing::warn!("`{block}`: the radio's {what} is {taken} dB, not {wanted}");
            }
        };
        if let Some(gain) = self.gain {
            compare("gain", gain, channel.set_gain(gain).context("the radio refuses `gain`")?);
        }
        for (name, gain) in &self.gains {
            expect_among("amplifier", name, &channel.amplifiers()?)?;
            let taken = channel.set_amplifier(name, *gain).context("the radio refuses `gains`")?;
            compare(name, *gain, taken);
        }
        Ok(())
    }
}

fn changed<T: PartialEq>(new: Option<T>, old: Option<T>) -> Option<T> {
    if new == old { None } else { new }
}

/// Drivers pass over a name that they do not know.
pub fn expect_among(what: &str, name: &str, known: &[String]) -> Result<()> {
    let is_known = known.iter().any(|known| known == name);
    ensure!(is_known, "the radio has no {what} `{name}`; it has {known:?}");
    Ok(())
}

fn write_setting(block: &str, channel: Channel<'_>, key: &str, value: &str) -> Result<()> {
    let (own, shared) = (channel.setting_keys()?, channel.device.setting_keys()?);
    if own.iter().any(|known| known == key) {
        return channel.write_setting(key, value);
    }
    // Only a warning, since drivers have settings that they do not list.
    if !shared.iter().any(|known| known == key) {
        let listed = [own, shared].concat();
        tracing::warn!("`{block}`: the radio may ignore `{key}`; its settings are {listed:?}");
    }
    channel.device.write_setting(key, value)
}

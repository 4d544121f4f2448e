//! What an `rtl_tcp` server is told. It never answers, so all that can be is checked here.

use anyhow::Result;
use cuflow_core::{Builder, Kind, Param};

use crate::refusal::refuse;

/// A code and its argument.
pub type Command = (u8, u32);

const FREQUENCY: u8 = 0x01;
const RATE: u8 = 0x02;
const MANUAL_GAIN: u8 = 0x03;
const GAIN: u8 = 0x04;
const CORRECTION: u8 = 0x05;
const DIGITAL_AGC: u8 = 0x08;
const DIRECT_SAMPLING: u8 = 0x09;
const BIAS_TEE: u8 = 0x0e;

const BRANCHES: &[&str] = &["off", "i", "q"];

#[derive(Clone, Copy)]
pub struct Settings {
    pub rate: u32,
    pub frequency: u32,
    /// In tenths of a dB. `None` leaves it to the tuner.
    gain: Option<i32>,
    agc: bool,
    ppm: i32,
    direct_sampling: Option<u32>,
    bias_tee: Option<bool>,
}

impl Settings {
    pub fn params() -> [Param; 7] {
        let rate = "The sample rate: over 225k and up to 300k, or over 900k and up to 3.2M.";
        let gain = "The tuner's gain, which takes its nearest step. By default it sets its own.";
        let agc = "Whether the tuner and the RTL2832 both set their own gain, whatever `gain` is.";
        let ppm = "The correction of its oscillator.";
        let direct = "The branch that is sampled without the tuner, for short waves.";
        [
            Param::new("rate", Kind::Positive, rate).unit("S/s"),
            Param::new("frequency", Kind::Real, "The centre frequency.").unit("Hz").live(),
            Param::new("gain", Kind::Real, gain).unit("dB").optional().live(),
            Param::new("agc", Kind::Bool, agc).default(false).live(),
            Param::new("ppm", Kind::Int(-1000, 1000), ppm).default(0).live(),
            Param::new("direct_sampling", Kind::Choice(BRANCHES), direct).optional(),
            Param::new("bias_tee", Kind::Bool, "Whether it powers the antenna.").optional().live(),
        ]
    }

    pub fn of(builder: &Builder<'_>) -> Result<Self> {
        let (rate, frequency): (f64, f64) = (builder.get("rate")?, builder.get("frequency")?);
        if rate.fract() != 0.0 || !matches!(rate as u32, 225_001..=300_000 | 900_001..=3_200_000) {
            let message = format!("an RTL-SDR cannot give {rate} samples a second");
            let help = "use a whole number from 225001 to 300000, or from 900001 to 3200000";
            return Err(refuse("rate", message, help));
        }
        if !(0.0..=u32::MAX.into()).contains(&frequency) {
            let message = format!("rtl_tcp cannot be tuned to {frequency} Hz");
            return Err(refuse("frequency", message, "use one from 0 to 4.29 GHz"));
        }
        let agc: bool = builder.get("agc")?;
        let gain = builder.get::<Option<f64>>("gain")?.filter(|_| !agc);
        let branch: Option<String> = builder.get("direct_sampling")?;
        Ok(Self {
            rate: rate as u32,
            frequency: frequency.round() as u32,
            gain: gain.map(|gain| (10.0 * gain).round() as i32),
            agc,
            ppm: builder.get::<i64>("ppm")? as i32,
            direct_sampling: (0..)
                .zip(BRANCHES)
                .find_map(|(code, name)| (branch.as_deref() == Some(name)).then_some(code)),
            bias_tee: builder.get("bias_tee")?,
        })
    }

    /// In the order in which they are sent. A negative number goes in two's complement.
    pub fn commands(self) -> impl Iterator<Item = Command> {
        let arguments = [
            (RATE, Some(self.rate)),
            (DIRECT_SAMPLING, self.direct_sampling),
            (CORRECTION, Some(self.ppm as u32)),
            (FREQUENCY, Some(self.frequency)),
            (MANUAL_GAIN, Some(self.gain.is_some().into())),
            (GAIN, self.gain.map(|tenths| tenths as u32)),
            (DIGITAL_AGC, Some(self.agc.into())),
            (BIAS_TEE, self.bias_tee.map(u32::from)),
        ];
        arguments.into_iter().filter_map(|(code, argument)| Some((code, argument?)))
    }
}

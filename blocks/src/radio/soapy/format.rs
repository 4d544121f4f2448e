//! The format in which samples travel. It is settled at planning, and checked at the start.

use anyhow::{Result, bail, ensure};
use cuflow_core::{Builder, Dtype, Kind, Param};

use super::api::Direction;
use super::device::Channel;
use super::pairs;
use crate::refusal::refuse;

/// Drivers differ on whether 16 bits reach 32767 or 32768.
const SCALE_TOLERANCE: f64 = 1e-3;

#[derive(Clone, Copy)]
pub struct Format {
    name: &'static str,
    pub soapy_name: &'static str,
    pub dtype: Dtype,
    pub zero: u8,
    pub full_scale: f64,
    /// Whether `full_scale` is a guess, which the radio must bear out.
    is_guess: bool,
}

const fn format(name: &'static str, soapy: &'static str, dtype: Dtype, full_scale: f64) -> Format {
    Format { name, soapy_name: soapy, dtype, zero: 0, full_scale, is_guess: true }
}

const CU8: Format = Format { zero: 128, ..format("cu8", "CU8", Dtype::ComplexUint8, 128.0) };
const CI8: Format = format("ci8", "CS8", Dtype::ComplexInt8, 128.0);
const CI16: Format = format("ci16", "CS16", Dtype::ComplexInt16, 32768.0);
const CF32: Format = format("cf32", "CF32", Dtype::Complex64, 1.0);
const ALL: [Format; 4] = [CU8, CI8, CI16, CF32];

/// Every driver has cf32.
fn usual(driver: &str, direction: Direction) -> Format {
    match (driver, direction) {
        ("rtlsdr" | "hackrf", _) => CI8,
        ("bladerf", _) | ("plutosdr", Direction::Receive) => Format { full_scale: 2048.0, ..CI16 },
        ("airspy" | "lime" | "plutosdr" | "sdrplay" | "uhd", _) => CI16,
        _ => CF32,
    }
}

impl Format {
    pub fn params() -> [Param; 2] {
        let format = "How samples travel to or from the radio. By default it is the native format \
                      of the `driver` in `args`, or cf32 for one that is not known.";
        let full_scale = "The integer that stands for 1, if not the usual one for the driver.";
        let names = Kind::Choice(&["auto", "cu8", "ci8", "ci16", "cf32"]);
        [
            Param::new("format", names, format).default("auto"),
            Param::new("full_scale", Kind::Positive, full_scale).optional(),
        ]
    }

    /// `unscaled` is the type of integers that pass as they are.
    pub fn of(
        builder: &Builder<'_>,
        direction: Direction,
        unscaled: Option<Dtype>,
    ) -> Result<Self> {
        let (args, name): (String, String) = (builder.get("args")?, builder.get("format")?);
        let driver = pairs(&args).find(|(key, _)| *key == "driver").map_or("", |(_, name)| name);
        let usual = usual(driver, direction);
        let is_wanted =
            |format: &Self| format.name == name || name == "auto" && Some(format.dtype) == unscaled;
        let format = [usual].into_iter().chain(ALL).find(is_wanted).unwrap_or(usual);
        match builder.get("full_scale")? {
            None => Ok(format),
            Some(_) if !format.is_integer() => {
                let message = "`full_scale` is for integers, and the format is cf32";
                Err(refuse("full_scale", message, "set `format` too"))
            }
            Some(full_scale) => Ok(Self { full_scale, is_guess: false, ..format }),
        }
    }

    /// For integers that pass as they are, whose full scale does not matter.
    pub fn unscaled(self) -> Self {
        Self { is_guess: false, ..self }
    }

    pub fn is_integer(self) -> bool {
        self.dtype != Dtype::Complex64
    }

    /// Whether the radio's converter has fewer bits than the integers.
    pub fn has_headroom(self) -> bool {
        let widest = ALL.iter().find(|format| format.dtype == self.dtype);
        widest.is_some_and(|widest| self.full_scale < widest.full_scale)
    }

    pub fn check(self, block: &str, channel: Channel<'_>) -> Result<()> {
        let ours = |name: &str| ALL.iter().find(|format| format.soapy_name == name);
        let (offered, (native, full_scale)) = (channel.formats()?, channel.native_format()?);
        if native != self.soapy_name && !offered.iter().any(|name| name == self.soapy_name) {
            let names = Vec::from_iter(offered.iter().filter_map(|name| Some(ours(name)?.name)));
            bail!("the radio has no {} format; set `format` to one of {names:?}", self.name);
        }
        if native == self.soapy_name {
            let agrees = (full_scale / self.full_scale - 1.0).abs() < SCALE_TOLERANCE;
            // An unsigned format's may be stated as 127.5, or as the whole range.
            ensure!(
                agrees || !self.is_guess || !self.is_integer() || self.zero != 0,
                "the radio's {} has a full scale of {full_scale}, and {} was planned for; set \
                 `full_scale = {full_scale}`",
                self.name,
                self.full_scale
            );
        } else if let Some(native) = ours(&native).filter(|native| native.is_integer()) {
            tracing::info!(
                "`{block}`: the driver converts each sample; `format = \"{}\"` and `full_scale = \
                 {full_scale}` would spare it that",
                native.name
            );
        }
        Ok(())
    }
}

//! Safe calls on an open SoapySDR device, and on its channels.

use std::ffi::{CStr, CString};

use anyhow::{Context, Result, ensure};

use super::api::{Api, ArgInfo, Direction, Handle, Kwargs, Text};

/// Calls a function of a device, and gives its result unless the driver threw.
macro_rules! call {
    ($device:expr, $function:ident($($argument:expr),*)) => {{
        let device: &Device = $device;
        // SAFETY: the device is open, and each argument is a value or outlives this statement.
        let result = unsafe { (device.api.$function)(device.handle, $($argument),*) };
        check(device.api).map(|()| result)
    }};
}

/// As `call`, for a function of one channel.
macro_rules! on_channel {
    ($channel:expr, $function:ident($($argument:expr),*)) => {
        call!($channel.device, $function($channel.direction, $channel.number $(, $argument)*))
    };
}

/// Gives what the driver threw in this thread's last call, if anything.
pub fn check(api: &Api) -> Result<()> {
    // SAFETY: both read this thread's own state, and the message is a C string.
    unsafe {
        let threw = (api.SoapySDRDevice_lastStatus)() != 0;
        ensure!(!threw, "{}", copy_text((api.SoapySDRDevice_lastError)()));
    }
    Ok(())
}

/// # Safety
/// `text` is null or a C string.
pub unsafe fn copy_text(text: Text) -> String {
    match text.is_null() {
        true => String::new(),
        // SAFETY: the caller's promise.
        false => unsafe { CStr::from_ptr(text) }.to_string_lossy().into(),
    }
}

pub fn c_text(text: &str) -> Result<CString> {
    CString::new(text).with_context(|| format!("{text:?} has a NUL in it"))
}

/// `key=value` pairs, as SoapySDR takes them.
pub struct Arguments(&'static Api, pub Kwargs);

impl Arguments {
    pub fn parse(api: &'static Api, text: &str) -> Result<Self> {
        // SAFETY: it is given a C string, and copies from it.
        Ok(Self(api, unsafe { (api.SoapySDRKwargs_fromString)(c_text(text)?.as_ptr()) }))
    }
}

impl Drop for Arguments {
    fn drop(&mut self) {
        // SAFETY: the library made them, and nothing uses them after this.
        unsafe { (self.0.SoapySDRKwargs_clear)(&mut self.1) }
    }
}

pub struct Device {
    pub api: &'static Api,
    pub handle: Handle,
}

// SAFETY: a SoapySDR device is not bound to the thread that made it.
unsafe impl Send for Device {}

impl Device {
    pub fn open(args: &str) -> Result<Self> {
        let api = Api::get()?;
        let which =
            if args.is_empty() { "any radio".into() } else { format!("the radio `{args}`") };
        // SAFETY: it is given a C string.
        let handle = unsafe { (api.SoapySDRDevice_makeStrArgs)(c_text(args)?.as_ptr()) };
        check(api).with_context(|| {
            format!(
                "cannot open {which}; `SoapySDRUtil --find` lists those that are there, \
                 and --replace puts a recording in place of one"
            )
        })?;
        ensure!(!handle.is_null(), "SoapySDR gave no radio for `{args}`");
        Ok(Self { api, handle })
    }

    pub fn channel_count(&self, direction: Direction) -> Result<usize> {
        call!(self, SoapySDRDevice_getNumChannels(direction))
    }

    pub fn set_clock_rate(&self, rate: f64) -> Result<()> {
        call!(self, SoapySDRDevice_setMasterClockRate(rate)).map(drop)
    }

    pub fn clock_sources(&self) -> Result<Vec<String>> {
        self.names(|length| call!(self, SoapySDRDevice_listClockSources(length)))
    }

    pub fn set_clock_source(&self, name: &str) -> Result<()> {
        call!(self, SoapySDRDevice_setClockSource(c_text(name)?.as_ptr())).map(drop)
    }

    /// In nanoseconds, or 0 if it keeps none.
    pub fn time(&self) -> Result<i64> {
        call!(self, SoapySDRDevice_getHardwareTime(c"".as_ptr()))
    }

    pub fn setting_keys(&self) -> Result<Vec<String>> {
        self.keys(|length| call!(self, SoapySDRDevice_getSettingInfo(length)))
    }

    pub fn write_setting(&self, key: &str, value: &str) -> Result<()> {
        let (key, value) = (c_text(key)?, c_text(value)?);
        call!(self, SoapySDRDevice_writeSetting(key.as_ptr(), value.as_ptr())).map(drop)
    }

    /// Takes the list of names that a call of the library gives.
    fn names(&self, list: impl FnOnce(*mut usize) -> Result<*mut Text>) -> Result<Vec<String>> {
        let mut length = 0;
        let mut list = list(&mut length)?;
        // SAFETY: it holds `length` C strings, and is ours to free.
        unsafe {
            let names = (0..length).map(|at| copy_text(*list.add(at))).collect();
            (self.api.SoapySDRStrings_clear)(&mut list, length);
            Ok(names)
        }
    }

    /// As [`names`](Self::names), for a list of settings.
    fn keys(&self, list: impl FnOnce(*mut usize) -> Result<*mut ArgInfo>) -> Result<Vec<String>> {
        let mut length = 0;
        let list = list(&mut length)?;
        // SAFETY: it holds `length` entries, and is ours to free.
        unsafe {
            let keys = (0..length).map(|at| copy_text((*list.add(at)).key)).collect();
            (self.api.SoapySDRArgInfoList_clear)(list, length);
            Ok(keys)
        }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: it is open, and its stream has been closed.
        unsafe { (self.api.SoapySDRDevice_unmake)(self.handle) };
    }
}

/// A setter that has a getter gives the value that the radio took.
#[derive(Clone, Copy)]
pub struct Channel<'a> {
    pub device: &'a Device,
    pub direction: Direction,
    pub number: usize,
}

impl Channel<'_> {
    pub fn formats(self) -> Result<Vec<String>> {
        self.device.names(|length| on_channel!(self, SoapySDRDevice_getStreamFormats(length)))
    }

    /// With its full scale.
    pub fn native_format(self) -> Result<(String, f64)> {
        let mut full_scale = 0.0;
        let text = on_channel!(self, SoapySDRDevice_getNativeStreamFormat(&mut full_scale))?;
        // SAFETY: it is a C string, and ours to free.
        unsafe {
            let name = copy_text(text);
            (self.device.api.SoapySDR_free)(text.cast_mut().cast());
            Ok((name, full_scale))
        }
    }

    pub fn set_rate(self, rate: f64) -> Result<f64> {
        on_channel!(self, SoapySDRDevice_setSampleRate(rate))?;
        on_channel!(self, SoapySDRDevice_getSampleRate())
    }

    pub fn set_frequency(self, hertz: f64, args: &str) -> Result<f64> {
        let args = Arguments::parse(self.device.api, args)?;
        on_channel!(self, SoapySDRDevice_setFrequency(hertz, &args.1))?;
        on_channel!(self, SoapySDRDevice_getFrequency())
    }

    pub fn set_bandwidth(self, hertz: f64) -> Result<()> {
        on_channel!(self, SoapySDRDevice_setBandwidth(hertz)).map(drop)
    }

    pub fn antennas(self) -> Result<Vec<String>> {
        self.device.names(|length| on_channel!(self, SoapySDRDevice_listAntennas(length)))
    }

    pub fn set_antenna(self, name: &str) -> Result<()> {
        on_channel!(self, SoapySDRDevice_setAntenna(c_text(name)?.as_ptr())).map(drop)
    }

    pub fn set_gain(self, gain: f64) -> Result<f64> {
        on_channel!(self, SoapySDRDevice_setGain(gain))?;
        on_channel!(self, SoapySDRDevice_getGain())
    }

    pub fn amplifiers(self) -> Result<Vec<String>> {
        self.device.names(|length| on_channel!(self, SoapySDRDevice_listGains(length)))
    }

    pub fn set_amplifier(self, name: &str, gain: f64) -> Result<f64> {
        let name = c_text(name)?;
        on_channel!(self, SoapySDRDevice_setGainElement(name.as_ptr(), gain))?;
        on_channel!(self, SoapySDRDevice_getGainElement(name.as_ptr()))
    }

    /// Says whether the radio has one.
    pub fn set_agc(self, on: bool) -> Result<bool> {
        Ok(on_channel!(self, SoapySDRDevice_hasGainMode())?
            && on_channel!(self, SoapySDRDevice_setGainMode(on)).map(|_| true)?)
    }

    /// Says whether the radio has it.
    pub fn set_dc_removal(self, on: bool) -> Result<bool> {
        Ok(on_channel!(self, SoapySDRDevice_hasDCOffsetMode())?
            && on_channel!(self, SoapySDRDevice_setDCOffsetMode(on)).map(|_| true)?)
    }

    /// Says whether the radio takes one.
    pub fn set_correction(self, ppm: f64) -> Result<bool> {
        Ok(on_channel!(self, SoapySDRDevice_hasFrequencyCorrection())?
            && on_channel!(self, SoapySDRDevice_setFrequencyCorrection(ppm)).map(|_| true)?)
    }

    pub fn setting_keys(self) -> Result<Vec<String>> {
        self.device.keys(|length| on_channel!(self, SoapySDRDevice_getChannelSettingInfo(length)))
    }

    pub fn write_setting(self, key: &str, value: &str) -> Result<()> {
        let (key, value) = (c_text(key)?, c_text(value)?);
        on_channel!(self, SoapySDRDevice_writeChannelSetting(key.as_ptr(), value.as_ptr()))
            .map(drop)
    }
}

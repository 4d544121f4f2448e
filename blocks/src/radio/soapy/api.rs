//! The part of SoapySDR 0.8's C API that is used.

use std::ffi::{c_char, c_int, c_long, c_longlong, c_void};

pub const TIMEOUT: c_int = -1;
pub const CORRUPTION: c_int = -3;
pub const OVERFLOW: c_int = -4;
pub const NOT_SUPPORTED: c_int = -5;
pub const UNDERFLOW: c_int = -7;

pub const END_BURST: c_int = 1 << 1;
pub const HAS_TIME: c_int = 1 << 2;
pub const END_ABRUPT: c_int = 1 << 3;

#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub enum Direction {
    Transmit = 0,
    Receive = 1,
}

#[repr(C)]
pub struct Kwargs {
    size: usize,
    keys: *mut *mut c_char,
    values: *mut *mut c_char,
}

#[repr(C)]
pub struct ArgInfo {
    pub key: Text,
    value_name_description_units: [Text; 4],
    kind: c_int,
    range: [f64; 3],
    option_count: usize,
    options_and_their_names: [*mut Text; 2],
}

pub type Handle = *mut c_void;
pub type Text = *const c_char;

c_library! {
    pub struct Api from "SoapySDR 0.8", &["libSoapySDR.so.0.8"],
        "install it and the radio's module, as with `apt install soapysdr0.8-module-all`";
    fn SoapySDR_errToStr(code: c_int) -> Text;
    fn SoapySDR_free(memory: *mut c_void);
    fn SoapySDRStrings_clear(list: *mut *mut Text, length: usize);
    fn SoapySDRArgInfoList_clear(list: *mut ArgInfo, length: usize);
    fn SoapySDRKwargs_fromString(markup: Text) -> Kwargs;
    fn SoapySDRKwargs_clear(args: *mut Kwargs);

    fn SoapySDRDevice_lastStatus() -> c_int;
    fn SoapySDRDevice_lastError() -> Text;
    fn SoapySDRDevice_makeStrArgs(args: Text) -> Handle;
    fn SoapySDRDevice_unmake(device: Handle) -> c_int;
    fn SoapySDRDevice_getNumChannels(device: Handle, way: Direction) -> usize;
    fn SoapySDRDevice_setMasterClockRate(device: Handle, rate: f64) -> c_int;
    fn SoapySDRDevice_listClockSources(device: Handle, length: *mut usize) -> *mut Text;
    fn SoapySDRDevice_setClockSource(device: Handle, source: Text) -> c_int;
    fn SoapySDRDevice_getSettingInfo(device: Handle, length: *mut usize) -> *mut ArgInfo;
    fn SoapySDRDevice_writeSetting(device: Handle, key: Text, value: Text) -> c_int;

    fn SoapySDRDevice_getChannelSettingInfo(
        device: Handle, way: Direction, channel: usize, length: *mut usize,
    ) -> *mut ArgInfo;
    fn SoapySDRDevice_writeChannelSetting(
        device: Handle, way: Direction, channel: usize, key: Text, value: Text,
    ) -> c_int;
    fn SoapySDRDevice_getStreamFormats(
        device: Handle, way: Direction, channel: usize, length: *mut usize,
    ) -> *mut Text;
    fn SoapySDRDevice_getNativeStreamFormat(
        device: Handle, way: Direction, channel: usize, full_scale: *mut f64,
    ) -> Text;
    fn SoapySDRDevice_listAntennas(
        device: Handle, way: Direction, channel: usize, length: *mut usize,
    ) -> *mut Text;
    fn SoapySDRDevice_setAntenna(device: Handle, way: Direction, channel: usize, name: Text) -> c_int;
    fn SoapySDRDevice_hasDCOffsetMode(device: Handle, way: Direction, channel: usize) -> bool;
    fn SoapySDRDevice_setDCOffsetMode(device: Handle, way: Direction, channel: usize, on: bool) -> c_int;
    fn SoapySDRDevice_hasFrequencyCorrection(device: Handle, way: Direction, channel: usize) -> bool;
    fn SoapySDRDevice_setFrequencyCorrection(
        device: Handle, way: Direction, channel: usize, ppm: f64,
    ) -> c_int;
    fn SoapySDRDevice_hasGainMode(device: Handle, way: Direction, channel: usize) -> bool;
    fn SoapySDRDevice_setGainMode(device: Handle, way: Direction, channel: usize, on: bool) -> c_int;
    fn SoapySDRDevice_listGains(
        device: Handle, way: Direction, channel: usize, length: *mut usize,
    ) -> *mut Text;
    fn SoapySDRDevice_setGain(device: Handle, way: Direction, channel: usize, gain: f64) -> c_int;
    fn SoapySDRDevice_getGain(device: Handle, way: Direction, channel: usize) -> f64;
    fn SoapySDRDevice_setGainElement(
        device: Handle, way: Direction, channel: usize, name: Text, gain: f64,
    ) -> c_int;
    fn SoapySDRDevice_getGainElement(device: Handle, way: Direction, channel: usize, name: Text) -> f64;
    fn SoapySDRDevice_setFrequency(
        device: Handle, way: Direction, channel: usize, hertz: f64, args: *const Kwargs,
    ) -> c_int;
    fn SoapySDRDevice_getFrequency(device: Handle, way: Direction, channel: usize) -> f64;
    fn SoapySDRDevice_setSampleRate(device: Handle, way: Direction, channel: usize, rate: f64) -> c_int;
    fn SoapySDRDevice_getSampleRate(device: Handle, way: Direction, channel: usize) -> f64;
    fn SoapySDRDevice_setBandwidth(device: Handle, way: Direction, channel: usize, hertz: f64) -> c_int;

    fn SoapySDRDevice_setupStream(
        device: Handle, way: Direction, format: Text, channels: *const usize, count: usize,
        args: *const Kwargs,
    ) -> Handle;
    fn SoapySDRDevice_closeStream(device: Handle, stream: Handle) -> c_int;
    fn SoapySDRDevice_activateStream(
        device: Handle, stream: Handle, flags: c_int, time: c_longlong, items: usize,
    ) -> c_int;
    fn SoapySDRDevice_deactivateStream(
        device: Handle, stream: Handle, flags: c_int, time: c_longlong,
    ) -> c_int;
    fn SoapySDRDevice_getHardwareTime(device: Handle, what: Text) -> c_longlong;
    fn SoapySDRDevice_readStream(
        device: Handle, stream: Handle, buffers: *const *mut u8, items: usize, flags: *mut c_int,
        time: *mut c_longlong, microseconds: c_long,
    ) -> c_int;
    fn SoapySDRDevice_writeStream(
        device: Handle, stream: Handle, buffers: *const *const u8, items: usize, flags: *mut c_int,
        time: c_longlong, microseconds: c_long,
    ) -> c_int;
    fn SoapySDRDevice_readStreamStatus(
        device: Handle, stream: Handle, channels: *mut usize, flags: *mut c_int,
        time: *mut c_longlong, microseconds: c_long,
    ) -> c_int;
}

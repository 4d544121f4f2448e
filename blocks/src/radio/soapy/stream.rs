//! Safe calls on a SoapySDR stream.

use std::ffi::{c_int, c_long};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};

use super::api::{self, Direction, Handle};
use super::device::{Arguments, Device, c_text, check, copy_text};
use super::format::Format;

pub const MOST_CHANNELS: usize = 16;
/// Some drivers return at once when they have nothing, whatever the timeout.
const REST: Duration = Duration::from_millis(1);
/// How far ahead several channels are told to start, so that they can do so together.
const COMMON_START_NANOSECONDS: i64 = 100_000_000;

pub enum Received {
    /// `time` is the first one's, in nanoseconds. `is_cut` says that some after them were lost.
    Items {
        count: usize,
        time: Option<i64>,
        is_cut: bool,
    },
    Nothing,
    Overflow,
}

pub enum Status {
    Quiet,
    Underflow,
    NotReported,
}

pub struct Stream {
    pub device: Device,
    handle: Handle,
    direction: Direction,
    channels: usize,
    item_size: usize,
    is_active: bool,
}

// SAFETY: as for its device.
unsafe impl Send for Stream {}

impl Stream {
    pub fn new(
        device: Device,
        direction: Direction,
        format: Format,
        channels: &[usize],
        args: &str,
    ) -> Result<Self> {
        let (name, args) = (c_text(format.soapy_name)?, Arguments::parse(device.api, args)?);
        let (numbers, channels) = (channels.as_ptr(), channels.len());
        let set_up = device.api.SoapySDRDevice_setupStream;
        // SAFETY: the device is open, and all that is pointed to outlives the call.
        let handle =
            unsafe { set_up(device.handle, direction, name.as_ptr(), numbers, channels, &args.1) };
        check(device.api)?;
        let item_size = format.dtype.size();
        Ok(Self { device, handle, direction, channels, item_size, is_active: false })
    }

    pub fn activate(&mut self) -> Result<()> {
        let Device { api, handle } = self.device;
        let activate = |flags, time| {
            // SAFETY: the stream is open.
            unsafe { (api.SoapySDRDevice_activateStream)(handle, self.handle, flags, time, 0) }
        };
        // A USRP refuses to start several channels "now".
        let is_aligned = self.direction == Direction::Receive && self.channels > 1;
        let now = if is_aligned { self.device.time().unwrap_or(0) } else { 0 };
        let is_timed =
            now > 0 && activate(api::HAS_TIME, now.saturating_add(COMMON_START_NANOSECONDS)) == 0;
        match if is_timed { 0 } else { activate(0, 0) } {
            0 => self.is_active = true,
            code => return Err(self.error(code).context("the radio does not start")),
        }
        Ok(())
    }

    /// Reads up to `items` for each channel.
    ///
    /// # Safety
    /// `buffer` gives each channel room of its own for that many.
    pub unsafe fn read(
        &mut self,
        mut buffer: impl FnMut(usize) -> *mut u8,
        items: usize,
        timeout: Duration,
    ) -> Result<Received> {
        let mut buffers = [std::ptr::null_mut(); MOST_CHANNELS];
        (0..self.channels).for_each(|channel| buffers[channel] = buffer(channel));
        let Device { api, handle } = self.device;
        let (read, wait) = (api.SoapySDRDevice_readStream, microseconds(timeout));
        let (mut flags, mut time) = (0, 0);
        // SAFETY: the stream is open, and the caller vouches for the buffers.
        match unsafe {
            read(handle, self.handle, buffers.as_ptr(), items, &mut flags, &mut time, wait)
        } {
            api::OVERFLOW | api::CORRUPTION => Ok(Received::Overflow),
            code => Ok(match self.moved(code, items)? {
                0 => Received::Nothing,
                count => Received::Items {
                    count,
                    time: (flags & api::HAS_TIME != 0).then_some(time),
                    is_cut: flags & api::END_ABRUPT != 0,
                },
            }),
        }
    }

    /// Gives how many items of each channel the radio took, or `None` for an underflow.
    pub fn write<'a>(
        &mut self,
        buffer: impl Fn(usize) -> &'a [u8],
        ends_burst: bool,
        timeout: Duration,
    ) -> Result<Option<usize>> {
        let (mut buffers, mut items) = ([std::ptr::null(); MOST_CHANNELS], usize::MAX);
        for (pointer, bytes) in buffers.iter_mut().zip((0..self.channels).map(buffer)) {
            (*pointer, items) = (bytes.as_ptr(), items.min(bytes.len() / self.item_size));
        }
        let Device { api, handle } = self.device;
        let (write, wait) = (api.SoapySDRDevice_writeStream, microseconds(timeout));
        let mut flags = if ends_burst { api::END_BURST } else { 0 };
        // SAFETY: the stream is open, and each buffer holds `items`.
        match unsafe { write(handle, self.handle, buffers.as_ptr(), items, &mut flags, 0, wait) } {
            api::UNDERFLOW => Ok(None),
            code => self.moved(code, items).map(Some),
        }
    }

    /// The next thing that a transmitter has to report.
    pub fn status(&mut self, timeout: Duration) -> Status {
        let Device { api, handle } = self.device;
        let (status, wait) = (api.SoapySDRDevice_readStreamStatus, microseconds(timeout));
        let (mut channels, mut flags, mut time) = (0, 0, 0);
        // SAFETY: the stream is open, and the rest are locals.
        match unsafe { status(handle, self.handle, &mut channels, &mut flags, &mut time, wait) } {
            api::UNDERFLOW => Status::Underflow,
            api::NOT_SUPPORTED => Status::NotReported,
            _ => Status::Quiet,
        }
    }

    /// The count of items that a read or a write of up to `most` has given as `code`.
    fn moved(&self, code: c_int, most: usize) -> Result<usize> {
        // The library gives a driver's exception a code of its own.
        check(self.device.api)?;
        if code == api::TIMEOUT || code == 0 {
            std::thread::sleep(REST);
            return Ok(0);
        }
        let count = usize::try_from(code).map_err(|_| self.error(code))?;
        ensure!(count <= most, "its driver claims {count} items of a buffer of {most}");
        Ok(count)
    }

    fn error(&self, code: c_int) -> anyhow::Error {
        check(self.device.api).err().unwrap_or_else(|| {
            // SAFETY: it gives a constant C string for any code.
            anyhow!("{}", unsafe { copy_text((self.device.api.SoapySDR_errToStr)(code)) })
        })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let Device { api, handle } = self.device;
        // SAFETY: the stream is open until here, and its device for longer.
        unsafe {
            if self.is_active {
                (api.SoapySDRDevice_deactivateStream)(handle, self.handle, 0, 0);
            }
            (api.SoapySDRDevice_closeStream)(handle, self.handle);
        }
    }
}

fn microseconds(time: Duration) -> c_long {
    time.as_micros() as c_long
}

//! Safe calls on one of ALSA's PCM devices, in interleaved int16.

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_uint, c_ulong, c_void};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

type Handle = *mut c_void;

const NON_BLOCKING: c_int = 1;
const INT16: c_int = if cfg!(target_endian = "little") { 2 } else { 3 };
const INTERLEAVED: c_int = 3;
const MAY_RESAMPLE: c_int = 1;

c_library! {
    struct Alsa from "ALSA", &["libasound.so.2"], "install it, as with `apt install libasound2`";
    fn snd_strerror(code: c_int) -> *const c_char;
    fn snd_pcm_open(pcm: *mut Handle, name: *const c_char, way: Direction, mode: c_int) -> c_int;
    fn snd_pcm_set_params(
        pcm: Handle, format: c_int, access: c_int, channels: c_uint, rate: c_uint, resample: c_int,
        microseconds: c_uint,
    ) -> c_int;
    fn snd_pcm_nonblock(pcm: Handle, on: c_int) -> c_int;
    fn snd_pcm_prepare(pcm: Handle) -> c_int;
    fn snd_pcm_start(pcm: Handle) -> c_int;
    fn snd_pcm_wait(pcm: Handle, milliseconds: c_int) -> c_int;
    fn snd_pcm_writei(pcm: Handle, samples: *const i16, frames: c_ulong) -> c_long;
    fn snd_pcm_readi(pcm: Handle, samples: *mut i16, frames: c_ulong) -> c_long;
    fn snd_pcm_drain(pcm: Handle) -> c_int;
    fn snd_pcm_close(pcm: Handle) -> c_int;
}

#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub enum Direction {
    Playback = 0,
    Capture = 1,
}

pub struct Pcm {
    alsa: &'static Alsa,
    handle: Handle,
    name: String,
    direction: Direction,
    channels: usize,
}

// SAFETY: a PCM may be used from any thread, by one at a time.
unsafe impl Send for Pcm {}

impl Alsa {
    fn check(&self, code: c_int) -> Result<()> {
        if code >= 0 {
            return Ok(());
        }
        // SAFETY: it gives a constant C string for any code.
        Err(anyhow!("{}", unsafe { CStr::from_ptr((self.snd_strerror)(code)) }.to_string_lossy()))
    }
}

impl Pcm {
    /// `seconds` is the length of the card's buffer.
    pub fn open(
        name: &str,
        direction: Direction,
        channels: usize,
        rate: u32,
        seconds: f64,
    ) -> Result<Self> {
        let (alsa, c_name, mut handle) = (Alsa::get()?, CString::new(name)?, std::ptr::null_mut());
        // SAFETY: it is given a place for the handle, and a C string.
        let code =
            unsafe { (alsa.snd_pcm_open)(&mut handle, c_name.as_ptr(), direction, NON_BLOCKING) };
        alsa.check(code).with_context(|| {
            format!(
                "cannot open the sound card `{name}`; `aplay -L` lists the names for `pcm`, and \
                 --replace puts a recording in place of one"
            )
        })?;
        let pcm = Self { alsa, handle, name: name.into(), direction, channels };
        let (set, count, length) = (alsa.snd_pcm_set_params, channels as _, (seconds * 1e6) as _);
        // SAFETY: it is open.
        let code = unsafe { set(handle, INT16, INTERLEAVED, count, rate, MAY_RESAMPLE, length) };
        alsa.check(code).with_context(|| {
            format!(
                "the sound card `{name}` refuses {channels} channels of int16 at {rate} samples a \
                 second; a `plughw:` name converts them"
            )
        })?;
        Ok(pcm)
    }

    /// Playback starts by itself, once the buffer is full.
    pub fn start_capture(&mut self) -> Result<()> {
        // SAFETY: it is open.
        self.alsa.check(unsafe { (self.alsa.snd_pcm_start)(self.handle) }).context(self.lost())
    }

    /// Gives the frames that the card took, or `None` if it had run dry.
    pub fn write(&mut self, samples: &[i16], timeout: Duration) -> Result<Option<usize>> {
        let frames = (samples.len() / self.channels) as _;
        // SAFETY: it is open, and `samples` holds that many frames.
        let code = unsafe { (self.alsa.snd_pcm_writei)(self.handle, samples.as_ptr(), frames) };
        self.moved(code, timeout)
    }

    /// Gives the frames that the card gave, or `None` if it has lost some.
    pub fn read(&mut self, room: &mut [i16], timeout: Duration) -> Result<Option<usize>> {
        let frames = (room.len() / self.channels) as _;
        // SAFETY: it is open, and `room` holds that many frames.
        let code = unsafe { (self.alsa.snd_pcm_readi)(self.handle, room.as_mut_ptr(), frames) };
        self.moved(code, timeout)
    }

    /// Waits until all that was written has been played.
    pub fn drain(&mut self) -> Result<()> {
        // SAFETY: it is open.
        let code = unsafe {
            (self.alsa.snd_pcm_nonblock)(self.handle, 0);
            (self.alsa.snd_pcm_drain)(self.handle)
        };
        // Running dry is what is wanted here.
        self.alsa.check(if code == -libc::EPIPE { 0 } else { code }).context(self.lost())
    }

    pub fn lost(&self) -> String {
        format!("the sound card `{}` has gone", self.name)
    }

    fn moved(&mut self, code: c_long, timeout: Duration) -> Result<Option<usize>> {
        if code > 0 {
            return Ok(Some(code as usize));
        }
        match -code as c_int {
            0 | libc::EAGAIN | libc::EINTR => {
                let milliseconds = timeout.as_micros().div_ceil(1000) as c_int;
                // SAFETY: it is open. Any error is met again by the next read or write.
                unsafe { (self.alsa.snd_pcm_wait)(self.handle, milliseconds) };
                Ok(Some(0))
            }
            // The second is for a machine that was suspended.
            libc::EPIPE | libc::ESTRPIPE => {
                // SAFETY: it is open.
                let code = unsafe { (self.alsa.snd_pcm_prepare)(self.handle) };
                self.alsa.check(code).context(self.lost())?;
                if self.direction == Direction::Capture {
                    self.start_capture()?;
                }
                Ok(None)
            }
            _ => self.alsa.check(code as c_int).map(|()| Some(0)).context(self.lost()),
        }
    }
}

impl Drop for Pcm {
    fn drop(&mut self) {
        // SAFETY: it is open until here.
        unsafe { (self.alsa.snd_pcm_close)(self.handle) };
    }
}

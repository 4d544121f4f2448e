//! A socket of libzmq, which is loaded when the first is opened.

use std::ffi::{CStr, CString, c_char, c_int, c_long, c_short, c_void};
use std::ptr::null_mut;
use std::time::Duration;

use anyhow::{Result, anyhow};

c_library! {
    struct Zmq from "ZeroMQ", &["libzmq.so.5", "libzmq.so"],
        "install it, as with `apt install libzmq5`";
    fn zmq_errno() -> c_int;
    fn zmq_strerror(code: c_int) -> *const c_char;
    fn zmq_ctx_new() -> *mut c_void;
    fn zmq_ctx_term(context: *mut c_void) -> c_int;
    fn zmq_socket(context: *mut c_void, kind: c_int) -> *mut c_void;
    fn zmq_close(socket: *mut c_void) -> c_int;
    fn zmq_setsockopt(socket: *mut c_void, name: c_int, value: *const c_void, size: usize) -> c_int;
    fn zmq_bind(socket: *mut c_void, address: *const c_char) -> c_int;
    fn zmq_connect(socket: *mut c_void, address: *const c_char) -> c_int;
    fn zmq_send(socket: *mut c_void, bytes: *const c_void, size: usize, flags: c_int) -> c_int;
    fn zmq_poll(items: *mut PollItem, count: c_int, milliseconds: c_long) -> c_int;
    fn zmq_msg_init(frame: *mut RawFrame) -> c_int;
    fn zmq_msg_recv(frame: *mut RawFrame, socket: *mut c_void, flags: c_int) -> c_int;
    fn zmq_msg_data(frame: *mut RawFrame) -> *mut c_void;
    fn zmq_msg_size(frame: *const RawFrame) -> usize;
    fn zmq_msg_more(frame: *const RawFrame) -> c_int;
    fn zmq_msg_close(frame: *mut RawFrame) -> c_int;
}

const SUBSCRIBE: c_int = 6;
const DONT_WAIT: c_int = 1;
const SEND_MORE: c_int = 2;
const POLL_IN: c_short = 1;

#[repr(C)]
struct PollItem {
    socket: *mut c_void,
    descriptor: c_int,
    events: c_short,
    returned_events: c_short,
}

#[repr(C)]
struct RawFrame([u64; 8]);

#[derive(Clone, Copy)]
pub enum Role {
    Pub = 1,
    Sub = 2,
    Pull = 7,
    Push = 8,
    /// A publisher that can read its subscriptions.
    XPub = 9,
}

#[derive(Clone, Copy)]
pub enum Setting {
    LingerMilliseconds = 17,
    SendQueue = 23,
    ReceiveQueue = 24,
    SendTimeoutMilliseconds = 28,
    Keepalive = 34,
    KeepaliveIdle = 36,
    KeepaliveInterval = 37,
    /// Queues nothing for a peer that is not connected.
    Immediate = 39,
    Ipv6 = 42,
    /// A publisher refuses a message for which a subscriber has no room.
    NoDrop = 69,
}

/// Each has a context of its own, so that dropping it waits for what it has queued.
pub struct Socket {
    zmq: &'static Zmq,
    context: *mut c_void,
    socket: *mut c_void,
    /// The last that was received.
    frame: Box<RawFrame>,
}

// SAFETY: libzmq lets a socket move between threads, and this is not `Sync`.
unsafe impl Send for Socket {}

impl Socket {
    pub fn open(role: Role) -> Result<Self> {
        let (zmq, frame) = (Zmq::get()?, Box::new(RawFrame([0; 8])));
        let mut this = Self { zmq, context: null_mut(), socket: null_mut(), frame };
        // SAFETY: the frame has the size and alignment of a `zmq_msg_t`. A null context is refused.
        unsafe {
            (zmq.zmq_msg_init)(&mut *this.frame);
            this.context = (zmq.zmq_ctx_new)();
            this.socket = (zmq.zmq_socket)(this.context, role as c_int);
        }
        if this.socket.is_null() {
            return Err(this.error());
        }
        this.set(Setting::LingerMilliseconds, 0)?;
        Ok(this)
    }

    fn error_code(&self) -> c_int {
        // SAFETY: it only reads this thread's `errno`.
        unsafe { (self.zmq.zmq_errno)() }
    }

    fn error(&self) -> anyhow::Error {
        // SAFETY: it gives a C string for any code.
        let text = unsafe { CStr::from_ptr((self.zmq.zmq_strerror)(self.error_code())) };
        anyhow!("ZeroMQ: {}", text.to_string_lossy())
    }

    fn check(&self, status: c_int) -> Result<()> {
        if status < 0 { Err(self.error()) } else { Ok(()) }
    }

    /// False for a call that may be made again.
    fn has_succeeded(&self, status: c_int) -> Result<bool> {
        if status < 0 && matches!(self.error_code(), libc::EAGAIN | libc::EINTR) {
            return Ok(false);
        }
        self.check(status).map(|()| true)
    }

    fn set_bytes(&self, name: c_int, value: &[u8]) -> Result<()> {
        let (bytes, size) = (value.as_ptr().cast(), value.len());
        // SAFETY: the socket is open, and the pointer is to `size` bytes.
        self.check(unsafe { (self.zmq.zmq_setsockopt)(self.socket, name, bytes, size) })
    }

    pub fn set(&self, setting: Setting, value: c_int) -> Result<()> {
        self.set_bytes(setting as c_int, &value.to_ne_bytes())
    }

    pub fn subscribe(&self, key: &str) -> Result<()> {
        self.set_bytes(SUBSCRIBE, key.as_bytes())
    }

    pub fn bind(&self, address: &str) -> Result<()> {
        let address = CString::new(address)?;
        // SAFETY: the socket is open, and the address is a C string.
        self.check(unsafe { (self.zmq.zmq_bind)(self.socket, address.as_ptr()) })
    }

    pub fn connect(&self, address: &str) -> Result<()> {
        let address = CString::new(address)?;
        // SAFETY: the socket is open, and the address is a C string.
        self.check(unsafe { (self.zmq.zmq_connect)(self.socket, address.as_ptr()) })
    }

    /// Whether the frame was queued within the send timeout.
    pub fn send(&self, frame: &[u8], has_more: bool) -> Result<bool> {
        let (bytes, flags) = (frame.as_ptr().cast(), if has_more { SEND_MORE } else { 0 });
        // SAFETY: the socket is open, and the frame is copied.
        self.has_succeeded(unsafe { (self.zmq.zmq_send)(self.socket, bytes, frame.len(), flags) })
    }

    /// Whether a new [`frame`](Self::frame) came within `timeout`.
    pub fn receive(&mut self, timeout: Duration) -> Result<bool> {
        let Self { zmq, socket, .. } = *self;
        let mut item = PollItem { socket, descriptor: 0, events: POLL_IN, returned_events: 0 };
        let milliseconds = timeout.as_nanos().div_ceil(1_000_000) as c_long;
        // SAFETY: there is one item, whose socket is open.
        self.has_succeeded(unsafe { (zmq.zmq_poll)(&mut item, 1, milliseconds) })?;
        if item.returned_events == 0 {
            return Ok(false);
        }
        // SAFETY: the frame is initialised, and no borrow of its last contents remains.
        let status = unsafe { (zmq.zmq_msg_recv)(&mut *self.frame, socket, DONT_WAIT) };
        self.has_succeeded(status)
    }

    pub fn frame(&self) -> &[u8] {
        let frame = (&raw const *self.frame).cast_mut();
        // SAFETY: neither call changes the frame, whose bytes last until the next `receive`.
        unsafe {
            match (self.zmq.zmq_msg_size)(frame) {
                0 => &[],
                size => std::slice::from_raw_parts((self.zmq.zmq_msg_data)(frame).cast(), size),
            }
        }
    }

    /// Whether the frame's message has another.
    pub fn has_more(&self) -> bool {
        // SAFETY: the frame is initialised.
        unsafe { (self.zmq.zmq_msg_more)(&*self.frame) != 0 }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let zmq = self.zmq;
        // SAFETY: each is released once, and a null socket or context is refused.
        unsafe {
            (zmq.zmq_msg_close)(&mut *self.frame);
            (zmq.zmq_close)(self.socket);
            while (zmq.zmq_ctx_term)(self.context) < 0 && self.error_code() == libc::EINTR {}
        }
    }
}

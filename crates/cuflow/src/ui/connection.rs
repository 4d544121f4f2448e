//! One client's requests, each bounded in size and in time.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use super::message::{Rejection, Request, Response, Status};

const MOST_HEAD_BYTES: usize = 32 << 10;
const MOST_BODY_BYTES: u64 = 1 << 20;
/// How long a connection may stay silent between requests.
const IDLE: Duration = Duration::from_secs(60);
/// How long a request may take to arrive once it has begun, and a response to leave.
const TRANSFER: Duration = Duration::from_secs(20);
const LINGER: Duration = Duration::from_secs(2);

/// Answers requests until the client leaves, stalls or sends what is not one.
pub fn converse(stream: &TcpStream, answer: impl Fn(&Request) -> Response) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut connection = Connection { stream, unread: Vec::new(), deadline: Instant::now() };
    loop {
        if connection.unread.is_empty() {
            connection.allow(IDLE).receive()?;
        }
        let (response, wants_body, is_last) = match connection.allow(TRANSFER).read_request() {
            Ok(request) => (answer(&request), request.method != "HEAD", request.is_last()),
            // There is no telling where the next request would begin.
            Err(rejection) => (rejection.into(), true, true),
        };
        let body = if wants_body { &*response.body } else { "" };
        connection.allow(TRANSFER).send((response.head(is_last) + body).as_bytes())?;
        if is_last {
            return connection.allow(LINGER).close();
        }
    }
}

struct Connection<'a> {
    stream: &'a TcpStream,
    unread: Vec<u8>,
    deadline: Instant,
}

impl Connection<'_> {
    fn allow(&mut self, time: Duration) -> &mut Self {
        self.deadline = Instant::now() + time;
        self
    }

    fn read_request(&mut self) -> Result<Request, Rejection> {
        let (mut request, head_length) = loop {
            let allowed = &self.unread[..self.unread.len().min(MOST_HEAD_BYTES)];
            match Request::parse_head(allowed)? {
                Some(head) => break head,
                None if allowed.len() < MOST_HEAD_BYTES => self.receive().map_err(cut_short)?,
                None => {
                    let message = format!("the headers are over {MOST_HEAD_BYTES} bytes");
                    return Err(Rejection::new(Status::HeadTooLarge, message));
                }
            }
        };
        let body_length = request.body_length()?;
        if body_length > MOST_BODY_BYTES {
            let message = format!("the body is over {MOST_BODY_BYTES} bytes");
            return Err(Rejection::new(Status::BodyTooLarge, message));
        }
        if request.header("expect").is_some_and(|wish| wish.eq_ignore_ascii_case("100-continue")) {
            self.send(b"HTTP/1.1 100 Continue\r\n\r\n").map_err(cut_short)?;
        }
        let length = head_length + body_length as usize;
        while self.unread.len() < length {
            self.receive().map_err(cut_short)?;
        }
        request.body = self.unread.drain(..length).skip(head_length).collect();
        Ok(request)
    }

    fn receive(&mut self) -> io::Result<()> {
        let mut bytes = [0; 8192];
        let count = self.before_deadline(|mut stream, left| {
            stream.set_read_timeout(Some(left))?;
            stream.read(&mut bytes)
        })?;
        self.unread.extend(&bytes[..count]);
        Ok(())
    }

    fn send(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let count = self.before_deadline(|mut stream, left| {
                stream.set_write_timeout(Some(left))?;
                stream.write(bytes)
            })?;
            bytes = &bytes[count..];
        }
        Ok(())
    }

    /// A socket's timeout starts afresh with each byte, so it is given only the time that is left.
    fn before_deadline(
        &self,
        mut transfer: impl FnMut(&TcpStream, Duration) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            let left = self.deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return Err(ErrorKind::TimedOut.into());
            }
            match transfer(self.stream, left) {
                Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
                Err(error)
                    if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {}
                outcome => return outcome,
            }
        }
    }

    /// Closing with bytes unread would reset the connection, and the client might lose its answer.
    fn close(&mut self) -> io::Result<()> {
        self.stream.shutdown(Shutdown::Write)?;
        while self.receive().is_ok() {
            self.unread.clear();
        }
        Ok(())
    }
}

fn cut_short(error: io::Error) -> Rejection {
    match error.kind() {
        ErrorKind::TimedOut => {
            Rejection::new(Status::Timeout, "the request took too long to arrive")
        }
        _ => Rejection::new(Status::BadRequest, "the request ends too soon"),
    }
}

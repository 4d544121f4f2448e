//! One client's requests, each bounded in size and in time.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use super::message::{Rejection, Request, Response, Status};

const MOST_HEAD_BYTES: usize = 32 << 10;
const MOST_BODY_BYTES: u64 = 1 << 20;
const LINGER: Duration = Duration::from_secs(2);

pub struct Patience {
    /// How long a connection may stay silent between requests.
    pub idle: Duration,
    /// How long a request may take to arrive once it has begun, and a response to leave.
    pub transfer: Duration,
}

/// Answers requests until the client leaves, stalls or sends what is not one.
pub fn converse(
    stream: &TcpStream,
    patience: &Patience,
    answer: impl Fn(&Request) -> Response,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut connection = Connection { stream, unread: Vec::new(), deadline: Instant::now() };
    loop {
        if connection.unread.is_empty() {
            connection.allow(patience.idle).receive()?;
        }
        let (response, wants_body, is_last) =
            match connection.allow(patience.transfer).read_request() {
                Ok(request) => (answer(&request), request.method != "HEAD", request.is_last()),
                // There is no telling where the next request would begin.
                Err(rejection) => (rejection.into(), true, true),
            };
        let body = if wants_body { &*response.body } else { "" };
        connection.allow(patience.transfer).send((response.head(is_last) + body).as_bytes())?;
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

#[cfg(test)]
mod tests {
    use std::net::TcpListener;
    use std::thread::{self, JoinHandle};

    use super::*;

    const SHORT: Duration = Duration::from_millis(150);
    const LONG: Duration = Duration::from_secs(600);
    const REQUEST: &[u8] = b"GET / HTTP/1.1\r\n\r\n";

    /// A client's end, and the thread that answers it with `size` bytes.
    fn serve(patience: Patience, size: usize) -> (TcpStream, JoinHandle<io::Result<()>>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        client.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let (stream, _) = listener.accept().unwrap();
        let answer = move |_: &Request| Response::new("text/plain", "x".repeat(size));
        (client, thread::spawn(move || converse(&stream, &patience, answer)))
    }

    fn assert_times_out(server: JoinHandle<io::Result<()>>) {
        assert_eq!(server.join().unwrap().unwrap_err().kind(), ErrorKind::TimedOut);
    }

    #[test]
    fn a_silent_connection_is_closed() {
        let began = Instant::now();
        let (mut client, server) = serve(Patience { idle: SHORT, transfer: LONG }, 1);
        assert_eq!(io::read_to_string(&mut client).unwrap(), "");
        assert!(began.elapsed() >= SHORT);
        assert_times_out(server);
    }

    #[test]
    fn a_request_that_trickles_is_cut_off() {
        for start in ["GET / HTTP/1.1\r\nA: ", "PUT / HTTP/1.1\r\nContent-Length: 99999\r\n\r\n"] {
            let began = Instant::now();
            let (mut client, _server) = serve(Patience { idle: LONG, transfer: SHORT }, 1);
            client.write_all(start.as_bytes()).unwrap();
            let mut trickle = client.try_clone().unwrap();
            thread::spawn(move || {
                while trickle.write_all(b"a").is_ok() {
                    thread::sleep(SHORT / 10);
                }
            });
            let reply = io::read_to_string(&mut client).unwrap();
            assert!(reply.starts_with("HTTP/1.1 408 ") && began.elapsed() >= SHORT, "{reply}");
            let _ = client.shutdown(Shutdown::Both);
        }
    }

    #[test]
    fn a_reply_that_is_not_read_is_given_up() {
        // More than the sockets' buffers hold.
        let (mut client, server) = serve(Patience { idle: LONG, transfer: SHORT }, 64 << 20);
        client.write_all(REQUEST).unwrap();
        assert_times_out(server);
    }
}

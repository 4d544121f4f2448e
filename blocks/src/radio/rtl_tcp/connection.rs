//! One connection to an `rtl_tcp` server: its greeting, and then commands out and samples in.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};

use super::settings::Command;
use crate::files::pipe::{should_retry, wait_readable};
use crate::live_source::STOP_CHECK;

/// The longest that connecting or sending may keep a stop waiting.
const LONGEST_CALL: Duration = Duration::from_secs(2);
/// "RTL0", the kind of tuner, and the count of its gains.
const GREETING_BYTES: usize = 12;

pub struct Connection<S = TcpStream> {
    socket: S,
    /// An I whose Q is yet to come.
    half: Option<u8>,
}

impl Connection {
    pub fn open(
        servers: &[SocketAddr],
        patience: Duration,
        stopping: &dyn Fn() -> bool,
    ) -> Result<Self> {
        let mut socket = Err(anyhow!("the host has no address"));
        for server in servers {
            socket = socket.or_else(|_| Ok(TcpStream::connect_timeout(server, LONGEST_CALL)?));
        }
        let socket = socket?;
        socket.set_nodelay(true)?;
        socket.set_write_timeout(Some(LONGEST_CALL))?;
        Self::greeted(socket, patience, stopping)
    }
}

impl<S: Read + Write + AsRawFd> Connection<S> {
    fn greeted(socket: S, patience: Duration, stopping: &dyn Fn() -> bool) -> Result<Self> {
        let mut connection = Self { socket, half: None };

        let (began, mut greeting, mut count) = (Instant::now(), [0; GREETING_BYTES], 0);
        while count < GREETING_BYTES {
            let goes_on = began.elapsed() < patience && !stopping();
            ensure!(goes_on, "it sent no greeting, as when it is serving another client");
            count += connection.receive(&mut greeting[count..], STOP_CHECK)?;
        }
        ensure!(greeting.starts_with(b"RTL0"), "its greeting is `{}`", greeting.escape_ascii());
        Ok(connection)
    }

    pub fn send(&mut self, commands: impl Iterator<Item = Command>) -> Result<()> {
        for (code, argument) in commands {
            let [a, b, c, d] = argument.to_be_bytes();
            self.socket.write_all(&[code, a, b, c, d])?;
        }
        Ok(())
    }

    /// Gives the count of whole samples that it put in `room`, which holds at least one.
    pub fn read(&mut self, room: &mut [u8], timeout: Duration) -> Result<usize> {
        let held = usize::from(self.half.is_some());
        room[..held].copy_from_slice(self.half.as_slice());
        let bytes = held + self.receive(&mut room[held..], timeout)?;
        self.half = (bytes % 2 == 1).then(|| room[bytes - 1]);
        Ok(bytes / 2)
    }

    fn receive(&mut self, room: &mut [u8], timeout: Duration) -> Result<usize> {
        if !wait_readable(&self.socket, timeout)? {
            return Ok(0);
        }
        match self.socket.read(room) {
            Ok(0) => bail!("it closed the connection"),
            Err(error) if should_retry(&error) => Ok(0),
            outcome => Ok(outcome?),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixStream;

    use super::*;
    use crate::mutation::{fuzz, mutated};

    #[test]
    fn fuzzed_greetings_are_refused_or_followed_by_whole_samples() {
        fuzz(10, |random| {
            let good = [&b"RTL0\0\0\0\x05\0\0\0\x1d"[..], &Vec::from_iter(0..random.u8(..40))];
            let sent = if random.bool() { good.concat() } else { mutated(random, &good.concat()) };
            let (mut server, client) = UnixStream::pair().unwrap();
            // The samples come a few bytes at a time, so that some are cut in half.
            let (greeting, mut rest) = sent.split_at(sent.len().min(GREETING_BYTES));
            server.write_all(greeting).unwrap();
            let server = (greeting.len() == GREETING_BYTES).then_some(server);
            let connection = Connection::greeted(client, Duration::MAX, &|| false);
            assert_eq!(connection.is_ok(), server.is_some() && sent.starts_with(b"RTL0"));
            let (Ok(mut connection), Some(mut server)) = (connection, server) else { return };
            let (samples, mut heard) = (&rest[..rest.len() / 2 * 2], Vec::<u8>::new());
            for _ in 0..2 * rest.len() {
                let next = rest.split_off(..random.usize(1..6).min(rest.len())).unwrap();
                server.write_all(next).unwrap();
                let mut room = vec![0; 2 * random.usize(1..4)];
                let count = connection.read(&mut room, Duration::ZERO).unwrap();
                heard.extend(&room[..2 * count]);
            }
            assert!(heard.iter().eq(samples));
        });
    }
}

//! Where the view listens.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::str::FromStr;

use crate::command::Usage;

const DEFAULT_PORT: u16 = 8642;
const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

/// What `--ui` takes.
#[derive(Clone, Copy)]
pub struct Address {
    ip: IpAddr,
    /// Without one, it is the default port, or any other if that is taken.
    port: Option<u16>,
}

impl Address {
    pub fn bind(self) -> Result<TcpListener, Usage> {
        let address = SocketAddr::new(self.ip, self.port.unwrap_or(DEFAULT_PORT));
        let listener = TcpListener::bind(address).or_else(|error| match error.kind() {
            ErrorKind::AddrInUse if self.port.is_none() => TcpListener::bind((self.ip, 0)),
            _ => Err(error),
        });
        listener.map_err(|error| {
            let help = match error.kind() {
                ErrorKind::AddrNotAvailable => {
                    "give an address of this machine, or 0.0.0.0 for all"
                }
                _ => "choose another port, or 0 for any that is free",
            };
            Usage(format!("--ui cannot listen on {address}: {error}; {help}"))
        })
    }
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.replace("localhost", &LOOPBACK.to_string());
        let whole = text.parse().map(|whole: SocketAddr| (whole.ip(), Some(whole.port())));
        let (ip, port) = whole
            .or_else(|_| text.parse().map(|ip| (ip, None)))
            .or_else(|_| text.parse().map(|port| (LOOPBACK, Some(port))))
            .map_err(|_| "give a port, an IP address or both, as in 8642 or 0.0.0.0:8642")?;
        Ok(Self { ip, port })
    }
}

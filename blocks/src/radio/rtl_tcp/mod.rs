//! `rtl_tcp_source`.

mod connection;
mod settings;

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use cuflow_core::{BlockType, Builder, Dtype, Kind, Live, Param, Signal, Stage, Tally, Work};

use super::feed::{Fed, Feed, overrun, tag_all};
use super::silence::Silence;
use crate::convert::push_to_float;
use crate::files::sample::Scalar;
use crate::live_source::Pacing;
use crate::refusal::refuse;
use connection::Connection;
use settings::Settings;

const DEFAULT_PORT: u16 = 1234;
const RETRY: Duration = Duration::from_millis(250);

pub fn source() -> BlockType {
    let doc = "Receives from an RTL-SDR that `rtl_tcp` serves. Gives complex64 at full scale 1. It \
               rejoins a server that goes away, and counts and tags the break.";
    let address = "The server, as `host` or `host:port`.";
    let timeout = "How long the server may send nothing before it counts as gone.";
    [Param::new("address", Kind::Text, address).default("127.0.0.1:1234")]
        .into_iter()
        .chain(Settings::params())
        .chain([Silence::param(timeout)])
        .chain(Pacing::params())
        .fold(BlockType::new("rtl_tcp_source", doc, build).inputs(&[]), BlockType::param)
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let (block, address) = (builder.name().to_owned(), builder.get::<String>("address")?);
    let (host, port) = host_and_port(&address)?;
    let (pacing, silence) = (Pacing::of(builder)?, Silence::of(builder)?);
    let settings = Settings::of(builder)?;
    let live = builder.live(settings);
    let mut signal = Signal::new(Dtype::ComplexUint8);
    (signal.rate, signal.frequency) = (Some(settings.rate.into()), Some(settings.frequency.into()));
    let stage = Stage::host(vec![signal], move |setup| {
        let servers = (&*host, port).to_socket_addrs();
        let feed = Client {
            block,
            servers: servers.with_context(|| format!("cannot find the host `{host}`"))?.collect(),
            address,
            connection: None,
            next_try: Instant::now(),
            silence,
            breaks: setup.loss("breaks"),
            is_broken: false,
            settings,
            live,
        };
        Ok(Fed { feed, ports: 1, latency: pacing.latency })
    });
    builder.push(pacing.size(stage, Some(settings.rate.into())))?;
    push_to_float(builder, Some("scale"), Scalar::U8.zero() as f32, Scalar::U8.full_scale())
}

fn host_and_port(address: &str) -> Result<(String, u16)> {
    let (host, port) = match address.rsplit_once(':').filter(|_| !address.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok()),
        None => (address, Some(DEFAULT_PORT)),
    };
    let is_clear = !host.is_empty() && (host.starts_with('[') || !host.contains(':'));
    let port = port.filter(|port| is_clear && *port > 0).ok_or_else(|| {
        let help = "write it as `192.168.1.5:1234`, or `[::1]:1234`";
        refuse("address", format!("`{address}` is not a host and a port"), help)
    })?;
    Ok((host.trim_matches(['[', ']']).into(), port))
}

struct Client {
    block: String,
    address: String,
    servers: Vec<SocketAddr>,
    connection: Option<Connection>,
    next_try: Instant,
    silence: Silence,
    breaks: Tally,
    /// Whether the next item is the first after a break.
    is_broken: bool,
    settings: Settings,
    live: Live<Settings>,
}

impl Client {
    fn join(&mut self, stopping: &dyn Fn() -> bool) -> Result<()> {
        let mut connection = Connection::open(&self.servers, self.silence.limit, stopping)?;
        connection.send(self.settings.commands())?;
        self.connection = Some(connection);
        self.silence.end();
        Ok(())
    }

    fn leave(&mut self, cause: &anyhow::Error) -> Result<()> {
        (self.connection, self.is_broken) = (None, true);
        self.next_try = Instant::now() + RETRY;
        tracing::warn!("`{}` lost the server at {}: {cause:#}", self.block, self.address);
        self.breaks.add(1)
    }

    fn rejoin(&mut self, work: &Work<'_>) {
        match self.join(&|| work.stopping()) {
            Ok(()) => tracing::warn!("`{}` rejoined the server at {}", self.block, self.address),
            Err(error) => tracing::debug!("`{}` cannot rejoin yet: {error:#}", self.block),
        }
        self.next_try = Instant::now() + RETRY;
    }
}

impl Feed for Client {
    fn start(&mut self) -> Result<()> {
        self.join(&|| false).with_context(|| {
            let address = &self.address;
            format!("cannot join an rtl_tcp server at {address}; start one, or correct `address`")
        })
    }

    fn update(&mut self, _: &mut Work<'_>) -> Result<()> {
        let Some(new) = self.live.changed() else { return Ok(()) };
        let old = std::mem::replace(&mut self.settings, *new);
        let changes = new.commands().filter(|command| old.commands().all(|sent| sent != *command));
        match self.connection.as_mut().map(|connection| connection.send(changes)) {
            Some(Err(cause)) => self.leave(&cause),
            _ => Ok(()),
        }
    }

    fn read(&mut self, work: &mut Work<'_>, at: usize, timeout: Duration) -> Result<usize> {
        let Some(connection) = &mut self.connection else {
            // Joining may take long, so what has come is passed on first.
            match at == 0 && Instant::now() >= self.next_try {
                true => self.rejoin(work),
                false => std::thread::sleep(timeout),
            }
            return Ok(0);
        };
        match connection.read(&mut work.output(0)[2 * at..], timeout) {
            Ok(0) if self.silence.is_too_long() => {
                self.leave(&anyhow::anyhow!("nothing came for {:?}", self.silence.limit))?;
            }
            Ok(0) => {}
            Ok(items) => {
                self.silence.end();
                if std::mem::take(&mut self.is_broken) {
                    tag_all(work, 1, overrun(at))?;
                }
                return Ok(items);
            }
            Err(cause) => self.leave(&cause)?,
        }
        Ok(0)
    }
}

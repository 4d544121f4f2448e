//! The sending socket that both sinks have, and what it does about a peer that is slow or away.

use std::time::{Duration, Instant};

use anyhow::Result;
use cuflow_core::{Builder, Kind, Param, Setup, Tally};

use super::Endpoint;
use super::socket::{Role, Setting, Socket};
use crate::live_source::STOP_CHECK;
use crate::refusal::refuse;

/// How long a run that is stopping waits for a peer that takes nothing.
const GRACE: Duration = Duration::from_millis(500);
const LONGEST_LINGER: f64 = 86_400.0;

pub struct OutletPlan {
    endpoint: Endpoint,
    role: Role,
    drops: bool,
    linger: Duration,
}

impl OutletPlan {
    pub fn params() -> impl Iterator<Item = Param> {
        let slow = "Whether a publisher drops messages for a subscriber whose queue is full, or \
                    waits. By default it drops. `push` always waits.";
        let first = "Whether a publisher waits for its first subscriber. What it sends while it has \
                     none goes nowhere.";
        let linger = "How long the peers have, at the end, to take what is queued.";
        let own = [
            Param::new("slow_peer", Kind::Choice(&["drop", "wait"]), slow).optional(),
            Param::new("await_subscriber", Kind::Bool, first).default(false),
            Param::new("linger", Kind::Positive, linger).unit("s").default(10.0),
        ];
        let key = "Goes before each message, for subscribers to choose by.";
        Endpoint::params(&["pub", "push"], true, key).into_iter().chain(own)
    }

    pub fn of(builder: &Builder<'_>) -> Result<Self> {
        let publishes = builder.get::<String>("socket")? == "pub";
        let slow_peer: Option<String> = builder.get("slow_peer")?;
        let drops = slow_peer.map_or(publishes, |policy| policy == "drop");
        if drops && !publishes {
            let help = "to keep it from holding up the graph, set `on_full = \"drop\"`";
            return Err(refuse("slow_peer", "a `push` socket always waits", help));
        }
        let role = match (publishes, builder.get("await_subscriber")?) {
            (false, _) => Role::Push,
            (true, false) => Role::Pub,
            (true, true) => Role::XPub,
        };
        let linger = Duration::from_secs_f64(builder.get::<f64>("linger")?.min(LONGEST_LINGER));
        Ok(Self { endpoint: Endpoint::of(builder, publishes)?, role, drops, linger })
    }

    pub fn open(self, setup: &Setup<'_>) -> Result<Outlet> {
        let Self { endpoint, role, drops, linger } = self;
        let socket = Socket::open(role)?;
        let timeout = if drops { 0 } else { STOP_CHECK.as_millis() as i32 };
        socket.set(Setting::SendTimeoutMilliseconds, timeout)?;
        match role {
            Role::Push => socket.set(Setting::Immediate, 1)?,
            // Even one that drops is refused first, since its drops could not be seen otherwise.
            _ => socket.set(Setting::NoDrop, 1)?,
        }
        endpoint.attach(&socket)?;
        let hears_subscribers = matches!(role, Role::XPub);
        Ok(Outlet {
            socket: Some(socket),
            key: endpoint.key,
            drops,
            hears_subscribers,
            awaits_subscriber: hears_subscribers,
            linger,
            has_given_up: false,
            overruns: setup.loss("overruns of a subscriber"),
            unsent: setup.loss("unsent messages"),
            abandoned: setup.loss("queues left undelivered"),
        })
    }
}

pub struct Outlet {
    /// Until it is closed.
    socket: Option<Socket>,
    key: String,
    drops: bool,
    hears_subscribers: bool,
    awaits_subscriber: bool,
    linger: Duration,
    has_given_up: bool,
    overruns: Tally,
    unsent: Tally,
    abandoned: Tally,
}

impl Outlet {
    /// Waits for as long as the peer holds it back, unless the run is stopping.
    pub fn send(&mut self, message: &[u8], stopping: impl Fn() -> bool) -> Result<()> {
        let mut stopped_at = None;
        while !self.has_given_up {
            if stopping() {
                self.linger = self.linger.min(GRACE);
                self.has_given_up = stopped_at.get_or_insert_with(Instant::now).elapsed() > GRACE;
            }
            if self.try_send(message)? {
                return Ok(());
            }
        }
        self.unsent.add(1)
    }

    fn try_send(&mut self, message: &[u8]) -> Result<bool> {
        let Some(socket) = &mut self.socket else { return Ok(false) };
        if self.awaits_subscriber && !socket.receive(STOP_CHECK)? {
            return Ok(false);
        }
        self.awaits_subscriber = false;
        // Later subscriptions would pile up.
        while self.hears_subscribers && socket.receive(Duration::ZERO)? {}

        let has_key = !self.key.is_empty();
        let first = if has_key { self.key.as_bytes() } else { message };
        let is_refused = !socket.send(first, has_key)?;
        if is_refused && !self.drops {
            return Ok(false);
        }
        // Once a message has begun only a signal can hold up a frame, so these loops end.
        if is_refused {
            self.overruns.add(1)?;
            socket.set(Setting::NoDrop, 0)?;
            while !socket.send(first, has_key)? {}
        }
        while has_key && !socket.send(message, false)? {}
        if is_refused {
            socket.set(Setting::NoDrop, 1)?;
        }
        Ok(true)
    }

    /// Gives the peers time to take what is queued.
    pub fn close(&mut self) -> Result<()> {
        let Some(socket) = self.socket.take() else { return Ok(()) };
        // ZeroMQ does not say whether the time ran out, and its clock is coarse.
        socket.set(Setting::LingerMilliseconds, (self.linger + STOP_CHECK).as_millis() as i32)?;
        let began = Instant::now();
        drop(socket);
        self.abandoned.add((began.elapsed() >= self.linger + STOP_CHECK / 2).into())
    }
}

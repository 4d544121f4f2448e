//! The receiving socket that both sources have.

use std::time::Duration;

use anyhow::Result;
use cuflow_core::{Builder, Param};

use super::Endpoint;
use super::socket::{Role, Socket};

pub struct InletPlan {
    endpoint: Endpoint,
    subscribes: bool,
}

impl InletPlan {
    pub fn params() -> [Param; 5] {
        Endpoint::params(&["sub", "pull"], false, "Takes only messages whose key starts with this.")
    }

    pub fn of(builder: &Builder<'_>) -> Result<Self> {
        let subscribes = builder.get::<String>("socket")? == "sub";
        Ok(Self { endpoint: Endpoint::of(builder, subscribes)?, subscribes })
    }

    pub fn open(self) -> Result<Inlet> {
        let socket = Socket::open(if self.subscribes { Role::Sub } else { Role::Pull })?;
        if self.subscribes {
            socket.subscribe(&self.endpoint.key)?;
        }
        self.endpoint.attach(&socket)?;
        Ok(Inlet { socket, subscribes: self.subscribes, is_within_message: false })
    }
}

pub struct Inlet {
    socket: Socket,
    subscribes: bool,
    is_within_message: bool,
}

impl Inlet {
    /// Whether a new [`frame`](Self::frame) came within `timeout`. A subscriber takes the first of
    /// several frames for a key, and passes over it.
    pub fn receive(&mut self, timeout: Duration) -> Result<bool> {
        while self.socket.receive(timeout)? {
            let has_more = self.socket.has_more();
            let is_first = !std::mem::replace(&mut self.is_within_message, has_more);
            if !(self.subscribes && is_first && has_more) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn frame(&self) -> &[u8] {
        self.socket.frame()
    }
}

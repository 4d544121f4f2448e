//! The live view: a page and an HTTP API, served for as long as a run lasts.

mod access;
mod address;
mod connection;
#[cfg(test)]
mod fuzz;
mod message;
mod page;
mod routes;
mod server;
mod variables;

use std::net::TcpListener;

use anyhow::{Context, Result};
use cuflow_core::Handle;
use cuflow_file::{Controls, Flowfile};

use crate::command::note;
use crate::statistics::Watch;
use access::Access;
pub use address::Address;
use routes::Site;
use server::Server;

/// A port that is held for a run that has yet to start.
pub struct View {
    listener: TcpListener,
    access: Access,
    file: Flowfile,
    graph: serde_json::Value,
}

impl View {
    /// `graph` is what `/api/graph` gives.
    pub fn bind(address: Address, file: Flowfile, graph: serde_json::Value) -> Result<Self> {
        let listener = address.bind()?;
        let access = Access::new(listener.local_addr()?.ip())?;
        Ok(Self { listener, access, file, graph })
    }

    /// Starts to answer, and says where.
    pub fn serve(self, handle: Handle) -> Result<Server> {
        let Self { listener, access, file, graph } = self;
        let fragment = access.token().map_or(String::new(), |token| format!("#token={token}"));
        let url = format!("http://{}/{fragment}", listener.local_addr()?);
        let (watch, controls) = (Watch::new(handle.clone()), Controls::new(file, handle.clone()));
        let site = Site { access, graph, handle, watch, controls };
        let server = Server::start(listener, site).context("starting the live view")?;
        note(&format!("view: {url}"));
        Ok(server)
    }
}

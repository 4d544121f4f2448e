//! Gives each client a thread, up to a limit. None of them is one of the run's.

use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use socket2::SockRef;

use super::connection::{Patience, converse};
use super::routes::Site;

const MOST_CLIENTS: usize = 64;
const PATIENCE: Patience =
    Patience { idle: Duration::from_secs(60), transfer: Duration::from_secs(20) };
/// The deepest expression that is allowed needs 8 MiB in a build that is not optimised.
const STACK_BYTES: usize = 16 << 20;
/// The pause after a failure to accept, as when the process is out of files.
const RESPITE: Duration = Duration::from_millis(20);

/// Dropping it closes the port and every connection.
pub struct Server {
    shared: Arc<Shared>,
    acceptor: Option<JoinHandle<()>>,
}

struct Shared {
    listener: TcpListener,
    site: Site,
    is_closing: AtomicBool,
    /// Counts connections and requests, which puts them in order.
    events: AtomicU64,
}

impl Server {
    pub(super) fn start(listener: TcpListener, site: Site) -> io::Result<Self> {
        let shared =
            Arc::new(Shared { listener, site, is_closing: false.into(), events: 0.into() });
        let accepting = shared.clone();
        let acceptor =
            thread::Builder::new().name("view".into()).spawn(move || accept(&accepting))?;
        Ok(Self { shared, acceptor: Some(acceptor) })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.is_closing.store(true, Relaxed);
        // This ends the wait in `accept`. If it could not, the thread must not be waited for.
        if SockRef::from(&self.shared.listener).shutdown(Shutdown::Both).is_ok() {
            let _ = self.acceptor.take().map(JoinHandle::join);
        }
    }
}

fn accept(shared: &Arc<Shared>) {
    let mut clients: Vec<Client> = Vec::new();
    while !shared.is_closing.load(Relaxed) {
        let Ok((stream, _)) = shared.listener.accept() else {
            thread::sleep(RESPITE);
            continue;
        };
        clients.retain(|client| !client.thread.is_finished());
        // Stalled clients must not lock others out, so the one silent for longest makes way.
        if clients.len() == MOST_CLIENTS {
            clients.sort_by_cached_key(|client| client.last_event.load(Relaxed));
            dismiss(clients.drain(..1).collect());
        }
        clients.extend(Client::start(stream, shared));
    }
    dismiss(clients);
}

fn dismiss(clients: Vec<Client>) {
    for stream in clients.iter().filter_map(|client| client.stream.upgrade()) {
        let _ = stream.shutdown(Shutdown::Both);
    }
    for client in clients {
        let _ = client.thread.join();
    }
}

struct Client {
    /// Its thread owns it, so that it closes however that ends.
    stream: Weak<TcpStream>,
    last_event: Arc<AtomicU64>,
    thread: JoinHandle<io::Result<()>>,
}

impl Client {
    fn start(stream: TcpStream, shared: &Arc<Shared>) -> io::Result<Self> {
        let owned = Arc::new(stream);
        let last_event = Arc::new(AtomicU64::new(shared.events.fetch_add(1, Relaxed)));
        let (stream, latest, shared) = (Arc::downgrade(&owned), last_event.clone(), shared.clone());
        let builder = thread::Builder::new().name("viewer".into()).stack_size(STACK_BYTES);
        let thread = builder.spawn(move || {
            converse(&owned, &PATIENCE, |request| {
                latest.store(shared.events.fetch_add(1, Relaxed), Relaxed);
                shared.site.answer(request).unwrap_or_else(Into::into)
            })
        })?;
        Ok(Self { stream, last_event, thread })
    }
}

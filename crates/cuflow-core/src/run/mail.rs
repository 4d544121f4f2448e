//! Carries messages between blocks.
//!
//! A full inbox holds back those who post to it. In a loop that could deadlock, so there it
//! holds back only batches, and not even those if it waits for a stream to drain. A backlog in a
//! loop that keeps growing is an error.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock, Weak};

use anyhow::{Result, ensure};
use crossbeam_channel::{Receiver, Sender, TryRecvError, unbounded};

use super::control::Control;
use crate::plan::Plan;
use crate::value::Value;

/// A block is given no batch while an inbox that it posts to holds this many messages.
const FULL: usize = if cfg!(test) { 2 } else { 256 };
const MOST_IN_A_LOOP: usize = 1 << 20;
/// A batch or a thread is not held back while it posts. This is more than a PDU for each tag.
const MOST_WAITING: usize = 1 << 23;

type Letter = (usize, Value);

struct Address {
    from_port: usize,
    to_port: usize,
    name: String,
    inbox: Sender<Letter>,
    /// Gone once the receiver is.
    listening: Weak<()>,
    thread: usize,
    in_loop: bool,
    /// Whether the receiver takes a message only when its stream has room for the last.
    awaits_room: bool,
}

struct Addresses {
    list: RwLock<Vec<Address>>,
    ports: usize,
    control: Arc<Control>,
}

/// Where a block posts its messages. It may be cloned, and used from any thread. Once the block has
/// ended, posting does nothing.
#[derive(Clone, Default)]
pub struct Outbox(Option<Arc<Addresses>>);

impl Outbox {
    /// Sends `message` to every port that is connected to this message output. It never waits, and
    /// fails if an inbox is past its limit.
    pub fn post(&self, port: usize, message: impl Into<Value>) -> Result<()> {
        let ports = self.0.as_ref().map_or(0, |addresses| addresses.ports);
        ensure!(port < ports, "it posted on message output {port}, and declares {ports}");
        let Some(Addresses { list, control, .. }) = self.0.as_deref() else {
            return Ok(());
        };
        let (list, message) = (list.read().unwrap_or_else(PoisonError::into_inner), message.into());
        for to in list.iter().filter(|to| to.from_port == port) {
            // Otherwise a loop could keep a stopped run going for ever.
            if to.in_loop && control.was_stopped() {
                continue;
            }
            let (most, cause) = match to.in_loop {
                true => (MOST_IN_A_LOOP, "the loop makes more than it takes"),
                false => (MOST_WAITING, "post fewer at a time"),
            };
            ensure!(
                to.inbox.len() < most,
                "over {most} messages are waiting for `{}`: {cause}",
                to.name
            );
            if to.inbox.send((to.to_port, message.clone())).is_ok() {
                control.wake(to.thread);
            }
        }
        Ok(())
    }

    /// A port whose inbox is full, which holds back a batch, or else a message.
    pub(super) fn full(&self, for_batch: bool) -> Option<String> {
        let addresses = self.0.as_ref().filter(|addresses| addresses.ports > 0)?;
        let list = addresses.list.read().unwrap_or_else(PoisonError::into_inner);
        let is_full = |to: &&Address| {
            (!to.in_loop || for_batch && !to.awaits_room)
                && to.inbox.len() >= FULL
                && to.listening.strong_count() > 0
        };
        list.iter().find(is_full).map(|to| to.name.clone())
    }

    pub(super) fn close(&self) {
        if let Some(addresses) = &self.0 {
            addresses.list.write().unwrap_or_else(PoisonError::into_inner).clear();
        }
    }
}

pub enum Delivery {
    Letter(usize, Value),
    NotYet,
    NoMore,
}

pub struct Inbox {
    letters: Receiver<Letter>,
    _listening: Arc<()>,
    /// The threads that post to it.
    senders: Vec<usize>,
    pub in_loop: bool,
}

impl Inbox {
    pub fn take(&self, control: &Control) -> Delivery {
        match self.letters.try_recv() {
            Ok((port, message)) => {
                // Whoever found it full is woken on the way down.
                if (FULL / 2..FULL).contains(&self.letters.len()) {
                    self.senders.iter().for_each(|thread| control.wake(*thread));
                }
                Delivery::Letter(port, message)
            }
            Err(TryRecvError::Empty) => Delivery::NotYet,
            Err(TryRecvError::Disconnected) => Delivery::NoMore,
        }
    }
}

/// A node's part in the messages.
#[derive(Default)]
pub struct Mail {
    pub inbox: Option<Inbox>,
    pub outbox: Outbox,
    /// Whether its streams are open, or if it has none, whether it takes messages.
    pub working: Arc<AtomicBool>,
    /// For a source of messages alone, the `working` of those that they are for.
    pub audience: Vec<Arc<AtomicBool>>,
}

pub fn is_heard(audience: &[Arc<AtomicBool>]) -> bool {
    audience.is_empty() || audience.iter().any(|working| working.load(Ordering::SeqCst))
}

/// Which nodes can be reached from `first`, by way of those that `next` gives.
fn reach(first: usize, count: usize, next: impl Fn(usize) -> Vec<usize>) -> Vec<bool> {
    let (mut reached, mut open) = (vec![false; count], vec![first]);
    while let Some(node) = open.pop() {
        if !std::mem::replace(&mut reached[node], true) {
            open.extend(next(node));
        }
    }
    reached
}

/// The mail of each node.
pub fn connect(plan: &Plan, threads: &[usize], control: &Arc<Control>) -> Vec<Mail> {
    let nodes = &plan.nodes;
    let mailboxes = nodes.iter().zip(0..).filter_map(|(node, index)| Some((node.mailbox?, index)));
    let node_of: HashMap<usize, usize> = mailboxes.collect();
    // For each node, the nodes that it posts to, and the senders and routes that reach it.
    let (mut posts_to, mut arriving) = (vec![vec![]; nodes.len()], vec![vec![]; nodes.len()]);
    for route in &plan.routes {
        let (from, to) = (node_of[&route.from.0], node_of[&route.to.0]);
        posts_to[from].push(to);
        arriving[to].push((from, route));
    }
    let follows = |node: usize| {
        let readers = plan.sizes.rings[node].iter().flat_map(|ring| &ring.readers);
        posts_to[node].iter().copied().chain(readers.map(|reader| reader.node)).collect()
    };

    let working = |_| Mail { working: Arc::new(true.into()), ..Mail::default() };
    let mut mail: Vec<Mail> = nodes.iter().map(working).collect();
    let mut addresses: Vec<Vec<Address>> = nodes.iter().map(|_| Vec::new()).collect();
    for to in (0..nodes.len()).filter(|node| !arriving[*node].is_empty()) {
        let ((inbox, letters), listening) = (unbounded(), Arc::new(()));
        let after = reach(to, nodes.len(), follows);
        for &(from, route) in &arriving[to] {
            addresses[from].push(Address {
                from_port: route.from.1,
                to_port: route.to.1,
                name: route.names.1.clone(),
                inbox: inbox.clone(),
                listening: Arc::downgrade(&listening),
                thread: threads[to],
                in_loop: after[from],
                awaits_room: nodes[to].has_streams() && nodes[to].stage.hints.driven_by_messages,
            });
        }
        mail[to].inbox = Some(Inbox {
            letters,
            _listening: listening,
            senders: arriving[to].iter().map(|(from, _)| threads[*from]).collect(),
            in_loop: arriving[to].iter().any(|(from, _)| after[*from]),
        });
    }
    let interfaces = &plan.tuner.blueprint.wiring.interfaces;
    for (node, list) in addresses.into_iter().enumerate() {
        let Some(interface) = nodes[node].mailbox.and_then(|mailbox| interfaces.get(mailbox))
        else {
            continue;
        };
        let (list, ports) = (list.into(), interface.message_outputs.len());
        mail[node].outbox =
            Outbox(Some(Arc::new(Addresses { list, ports, control: control.clone() })));
        if nodes[node].has_streams() || nodes[node].stage.hints.driven_by_messages {
            continue;
        }
        // Its messages end at a block with streams, or at one that passes them no further. What
        // only sets parameters matters while any stream flows.
        let passes_on = |node: usize| match nodes[node].has_streams() {
            true => Vec::new(),
            false => posts_to[node].clone(),
        };
        let reached = reach(node, nodes.len(), passes_on);
        let sets = |to: usize| arriving[to].first().is_some_and(|(_, route)| route.sets);
        let sets_any = (0..nodes.len()).any(|other| reached[other] && sets(other));
        let is_audience = |other: &usize| match nodes[*other].has_streams() {
            true => reached[*other] || sets_any,
            false => reached[*other] && passes_on(*other).is_empty() && !sets(*other),
        };
        let audience = (0..nodes.len()).filter(is_audience);
        mail[node].audience = audience.map(|other| mail[other].working.clone()).collect();
    }
    mail
}

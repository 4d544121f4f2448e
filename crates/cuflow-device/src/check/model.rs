//! Who is known to come after whom. Clocks belong to blocks, never to threads.

use std::collections::{BTreeMap, HashMap};

use super::clock::Clock;
use super::shadow::{Shadow, Touch, wrap};
use crate::backend::{Access, EventRole, Handle};

/// A broken rule, in words.
type Verdict = Result<(), String>;

/// A block. Its batches are numbered by ticks, and the open one is `closed + 1`.
struct Actor {
    name: String,
    on_host: bool,
    closed: u64,
    is_open: bool,
    /// What its host side has seen complete.
    seen: Clock,
    /// What the next work on its stream comes after.
    queued: Clock,
    /// The events of unfreed slots that it has waited on for its next batch.
    waits: Vec<Handle>,
}

impl Actor {
    fn follow(&mut self, event: Handle, record: &Clock) {
        self.queued.join(record);
        if !self.waits.contains(&event) {
            self.waits.push(event);
        }
    }
}

fn ring_of(role: EventRole) -> Option<Handle> {
    match role {
        EventRole::DevReady(ring) | EventRole::ReadDone(ring) => Some(ring),
        EventRole::Bridge | EventRole::Timing => None,
    }
}

struct Event {
    role: EventRole,
    /// The actor that records it, and what the latest record comes after.
    record: Option<(usize, Clock)>,
}

struct Ring {
    edge: String,
    capacity: u64,
    /// By actor, and whether they are writes.
    shadows: BTreeMap<(usize, bool), Shadow>,
    /// For each actor, the last batch that one of its records on this ring covers.
    covered: Clock,
}

#[derive(Default)]
pub struct Model {
    actors: Vec<Actor>,
    streams: HashMap<Handle, usize>,
    events: HashMap<Handle, Event>,
    rings: HashMap<Handle, Ring>,
}

impl Model {
    pub fn add_actor(&mut self, stream: Handle, name: &str, on_host: bool) {
        self.streams.insert(stream, self.actors.len());
        self.actors.push(Actor {
            name: name.into(),
            on_host,
            closed: 0,
            is_open: false,
            seen: Clock::default(),
            queued: Clock::default(),
            waits: Vec::new(),
        });
    }

    pub fn add_event(&mut self, event: Handle, role: EventRole) {
        self.events.insert(event, Event { role, record: None });
    }

    pub fn add_ring(&mut self, ring: Handle, edge: &str, capacity: u64) {
        let state = Ring {
            edge: edge.into(),
            capacity,
            shadows: BTreeMap::new(),
            covered: Clock::default(),
        };
        self.rings.insert(ring, state);
    }

    pub fn remove(&mut self, handle: Handle) {
        self.streams.remove(&handle);
        self.events.remove(&handle);
        self.rings.remove(&handle);
    }

    pub fn owner(&self, stream: Handle) -> &str {
        &self.actors[self.streams[&stream]].name
    }

    fn describe(&self, event: Handle) -> String {
        let (name, ring) = match self.events[&event].role {
            EventRole::DevReady(ring) => ("DEV_READY", ring),
            EventRole::ReadDone(ring) => ("READ_DONE", ring),
            EventRole::Bridge | EventRole::Timing => return "an event of no ring".into(),
        };
        let edge = self.rings.get(&ring).map_or("?", |ring| &ring.edge);
        format!("{name} of edge `{edge}`")
    }

    /// Who should have recorded an event that has no record to tell by: of the streams on that
    /// side of its ring, any that has recorded nothing there, or else all.
    fn suspects(&self, event: Handle) -> Vec<&str> {
        let role = self.events[&event].role;
        let Some(ring) = ring_of(role).and_then(|ring| self.rings.get(&ring)) else {
            return Vec::new();
        };
        let writes = matches!(role, EventRole::DevReady(_));
        let mut suspects: Vec<usize> = ring
            .shadows
            .keys()
            .filter(|(actor, wrote)| *wrote == writes && !self.actors[*actor].on_host)
            .map(|(actor, _)| *actor)
            .collect();
        let is_silent = |actor: &usize| ring.covered.get(*actor) == 0;
        if suspects.iter().any(is_silent) {
            suspects.retain(is_silent);
        }
        let name = |actor: usize| &*self.actors[actor].name;
        suspects.into_iter().map(name).collect()
    }

    fn latest_record(&self, stream: Handle, event: Handle) -> Result<Clock, String> {
        if let Some((_, clock)) = &self.events[&event].record {
            return Ok(clock.clone());
        }
        let neglect = match &self.suspects(event)[..] {
            [] => "was never recorded".into(),
            names => format!("`{}` never recorded", names.join("` or `")),
        };
        Err(format!(
            "`{}` waits on {}, which {neglect}, so it orders nothing",
            self.owner(stream),
            self.describe(event)
        ))
    }

    pub fn wait(&mut self, stream: Handle, event: Handle) -> Verdict {
        let record = self.latest_record(stream, event)?;
        self.actors[self.streams[&stream]].follow(event, &record);
        Ok(())
    }

    /// The host side of a block has seen an event complete, so its later work comes after it.
    pub fn observe(&mut self, stream: Handle, event: Handle) -> Verdict {
        let record = self.latest_record(stream, event)?;
        let actor = &mut self.actors[self.streams[&stream]];
        actor.seen.join(&record);
        actor.follow(event, &record);
        Ok(())
    }

    pub fn record(&mut self, stream: Handle, event: Handle) -> Verdict {
        let index = self.streams[&stream];
        let Event { role, record } = &self.events[&event];
        if let Some((other, _)) = record.as_ref().filter(|(other, _)| *other != index) {
            return Err(format!(
                "`{}` records {}, which belongs to `{}`",
                self.owner(stream),
                self.describe(event),
                self.actors[*other].name
            ));
        }
        let (role, actor) = (*role, &self.actors[index]);
        if actor.is_open && role != EventRole::Timing {
            return Err(format!(
                "`{}` records {} too early, before its work is all queued",
                actor.name,
                self.describe(event)
            ));
        }
        if let Some(ring) = ring_of(role).and_then(|ring| self.rings.get_mut(&ring)) {
            ring.covered.set(index, actor.closed);
        }
        let record = Some((index, actor.queued.clone()));
        self.events.insert(event, Event { role, record });
        Ok(())
    }

    pub fn recycle(&mut self, stream: Handle, event: Handle) -> Verdict {
        let index = self.streams[&stream];
        self.actors[index].waits.retain(|waited| *waited != event);
        let actor = &self.actors[index];
        match &self.events[&event].record {
            Some((recorder, clock)) if actor.seen.get(*recorder) < clock.get(*recorder) => {
                Err(format!(
                    "`{}` reuses a slot too soon: it has not seen {} from `{}` complete",
                    actor.name,
                    self.describe(event),
                    self.actors[*recorder].name
                ))
            }
            _ => Ok(()),
        }
    }

    pub fn open(&mut self, stream: Handle, access: &Access) -> Verdict {
        let index = self.streams[&stream];
        self.check_order(index, access)?;
        if !access.write {
            self.check_contents(index, access)?;
        }
        let actor = &mut self.actors[index];
        actor.is_open = true;
        let tick = actor.closed + 1;
        let ring = self.rings.get_mut(&access.ring).expect("an open ring is alive");
        let shadow = ring.shadows.entry((index, access.write)).or_default();
        for (stretch, lap) in wrap(&access.range, ring.capacity) {
            shadow.assign(stretch, Touch { tick, lap });
        }
        Ok(())
    }

    pub fn close(&mut self, stream: Handle) -> Verdict {
        let index = self.streams[&stream];
        let actor = &mut self.actors[index];
        actor.is_open = false;
        actor.waits.clear();
        actor.closed += 1;
        actor.queued.set(index, actor.closed);
        Ok(())
    }

    /// Every earlier access that conflicts with this one must be known to be over.
    fn check_order(&self, index: usize, access: &Access) -> Verdict {
        let ring = &self.rings[&access.ring];
        for (&(other, wrote), shadow) in &ring.shadows {
            if other == index || !(wrote || access.write) {
                continue;
            }
            // A host block's work is over when it closes the batch.
            let known = match &self.actors[other] {
                host if host.on_host => host.closed,
                _ => self.actors[index].queued.get(other),
            };
            let touches = wrap(&access.range, ring.capacity)
                .flat_map(|(stretch, _)| shadow.overlapping(stretch));
            if let Some(tick) = touches.map(|(_, touch)| touch.tick).max().filter(|t| *t > known) {
                return Err(self.race(access.ring, index, other, wrote, tick));
            }
        }
        Ok(())
    }

    fn race(&self, handle: Handle, index: usize, other: usize, wrote: bool, tick: u64) -> String {
        let ring = &self.rings[&handle];
        let (actor, earlier) = (&self.actors[index], &self.actors[other]);
        let (name, theirs) = (&actor.name, &earlier.name);
        let (does, doing, event, moved) = match wrote {
            true => ("reads", "writing", "DEV_READY", "produced"),
            false => ("refills", "reading", "READ_DONE", "consumed"),
        };
        let is_theirs = |event: &Event| {
            let recorder = event.record.as_ref().map(|(recorder, _)| *recorder);
            ring_of(event.role) == Some(handle) && recorder == Some(other)
        };
        let mut waits = actor.waits.iter().filter_map(|e| self.events.get(e));
        let cause = if earlier.on_host {
            format!("`{theirs}` {moved} them before its work was done")
        } else if ring.covered.get(other) < tick {
            format!("`{theirs}` {moved} them before recording {event}")
        } else if waits.any(is_theirs) {
            format!("`{name}` waited on a {event} that `{theirs}` recorded before that work")
        } else if actor.on_host {
            format!("`{name}` made no host wait for {event}")
        } else {
            format!("`{name}` made no wait on {event}")
        };
        let edge = &ring.edge;
        format!(
            "on edge `{edge}`, `{name}` {does} items that `{theirs}` may still be {doing}: {cause}"
        )
    }

    /// Order is not enough: the bytes must also be of the lap that the reader is on.
    fn check_contents(&self, index: usize, access: &Access) -> Verdict {
        let ring = &self.rings[&access.ring];
        let writes = ring.shadows.iter().filter(|((_, wrote), _)| *wrote);
        let mut present = 0;
        for (_, shadow) in writes {
            for (wanted, lap) in wrap(&access.range, ring.capacity) {
                present += shadow
                    .overlapping(wanted.clone())
                    .filter(|(_, touch)| touch.lap == lap)
                    .map(|(held, _)| held.end.min(wanted.end) - held.start.max(wanted.start))
                    .sum::<u64>();
            }
        }
        if present == access.range.end - access.range.start {
            return Ok(());
        }
        Err(format!(
            "on edge `{}`, `{}` reads items that were overwritten or never written",
            ring.edge, self.actors[index].name
        ))
    }
}

use std::sync::Arc;

use super::{Batch, Block, Done, Pointwise, Rate, Setup, Template};
use crate::app::Exchange;
use crate::live::Live;
use crate::signal::Signal;

pub(crate) type Factory = Box<dyn FnOnce(&Setup<'_>) -> anyhow::Result<Box<dyn Block>> + Send>;

pub(crate) enum Body {
    Opaque(Factory),
    Pointwise(Live<Pointwise>),
    Template(Arc<dyn Template>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Host,
    Device,
    BesideInput,
}

/// How tags pass through a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TagRule {
    /// Each stays on its element, for a stage that does not mix the elements of an item.
    ByElement,
    /// Each goes to the item that its own went into, and to none before this one.
    ByItem { first: u64 },
    /// The block places them.
    Own,
}

/// What is known of how far back a stage's outputs depend on its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    Unknown,
    /// No further than its history.
    History,
    /// No further than its history and `held` items more, at a variable rate that gives exactly
    /// `given` items for each `taken`.
    Steady {
        given: u64,
        taken: u64,
        held: u64,
    },
    /// It has no outputs and no effect.
    Discards,
}

/// What a stage asks of the planner.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Hints {
    pub own_thread: bool,
    pub driven_by_messages: bool,
    pub most_items: Option<usize>,
    pub buffer_items: usize,
    /// Output items for each tag that it adds.
    pub tag_spacing: Option<f64>,
}

/// One step of a block, which the planner places, connects and may fuse. Most blocks are one stage.
///
/// Unless it is a source, the rate and length of its outputs are worked out from its [`Rate`].
pub struct Stage {
    pub(crate) label: Option<&'static str>,
    pub(crate) outputs: Vec<Signal>,
    pub(crate) rate: Rate,
    pub(crate) history: usize,
    pub(crate) reach: Reach,
    pub(crate) tags: TagRule,
    pub(crate) place: Place,
    pub(crate) hints: Hints,
    pub(crate) body: Body,
    /// For an app block, what it shares with the program.
    pub(crate) exchange: Option<Arc<Exchange>>,
}

impl Stage {
    pub(crate) fn new(outputs: Vec<Signal>, place: Place, body: Body) -> Self {
        Self {
            label: None,
            outputs,
            rate: Rate::ONE,
            history: 0,
            reach: Reach::Unknown,
            tags: TagRule::ByItem { first: 0 },
            place,
            hints: Hints::default(),
            body,
            exchange: None,
        }
    }

    fn opaque<B: Block + 'static>(
        outputs: Vec<Signal>,
        place: Place,
        make: impl FnOnce(&Setup<'_>) -> anyhow::Result<B> + Send + 'static,
    ) -> Self {
        let factory: Factory = Box::new(|setup| Ok(Box::new(make(setup)?)));
        Self::new(outputs, place, Body::Opaque(factory))
    }

    /// A stage that works on host slices, on a thread of its own. `make` runs when the run starts.
    pub fn host<B: Block + 'static>(
        outputs: Vec<Signal>,
        make: impl FnOnce(&Setup<'_>) -> anyhow::Result<B> + Send + 'static,
    ) -> Self {
        Self::opaque(outputs, Place::Host, make).blocking()
    }

    /// A stage that queues work on its stream where [`Setup::gpu`] gives a card, and works on host
    /// slices where it does not.
    pub fn device<B: Block + 'static>(
        outputs: Vec<Signal>,
        make: impl FnOnce(&Setup<'_>) -> anyhow::Result<B> + Send + 'static,
    ) -> Self {
        Self::opaque(outputs, Place::Device, make)
    }

    /// As [`device`](Self::device), but placed wherever its input is, so that it causes no copy.
    pub fn beside_input<B: Block + 'static>(
        outputs: Vec<Signal>,
        make: impl FnOnce(&Setup<'_>) -> anyhow::Result<B> + Send + 'static,
    ) -> Self {
        Self::opaque(outputs, Place::BesideInput, make)
    }

    /// A sink that drops its input where it is, unread.
    pub fn discard() -> Self {
        struct Discard;

        impl Block for Discard {
            fn work(&mut self, batch: Batch<'_>) -> anyhow::Result<Done> {
                batch.discard()
            }
        }

        Self { reach: Reach::Discards, ..Self::beside_input(Vec::new(), |_| Ok(Discard)) }
    }

    /// A stage with one input and one output, whose kernel its pointwise neighbours fuse into.
    pub fn template(output: Signal, template: impl Template + 'static) -> Self {
        Self::new(vec![output], Place::Device, Body::Template(Arc::new(template)))
    }

    /// Names it `block/label` in plans and errors.
    #[must_use]
    pub fn label(mut self, label: impl Into<Option<&'static str>>) -> Self {
        self.label = label.into();
        self
    }

    /// Sets its rate, which is otherwise [`Rate::ONE`].
    #[must_use]
    pub fn rate(mut self, rate: Rate) -> Self {
        self.rate = rate;
        self
    }

    /// Puts this many earlier items before each input window. Before item 0 they are zero.
    #[must_use]
    pub fn history(mut self, items: usize) -> Self {
        self.history = items;
        self
    }

    /// Lets it run in time slices. At a fixed rate, its outputs must depend only on their own
    /// inputs, its [`history`](Self::history) and [`index`](crate::Work::index), which in a slice
    /// does not start at 0. A source must give the items from that index on.
    #[must_use]
    pub fn finite_memory(mut self) -> Self {
        self.reach = Reach::History;
        self
    }

    /// As [`finite_memory`](Self::finite_memory), for a variable rate that gives exactly `given`
    /// more items for each `taken` more, and reaches `held` items further back than its history.
    #[doc(hidden)]
    #[must_use]
    pub fn steady(mut self, (given, taken): (u64, u64), held: u64) -> Self {
        assert!(given > 0 && taken > 0);
        self.reach = Reach::Steady { given, taken, held };
        self
    }

    /// Items out for items in, exactly, unless its rate is variable and not steady.
    pub(crate) fn cycle(&self) -> (u64, u64) {
        match self.reach {
            Reach::Steady { given, taken, .. } => (given, taken),
            _ => (self.rate.interpolation, self.rate.decimation),
        }
    }

    /// Stops tags from passing through it by its rate. The block adds those that it wants: for a
    /// source, those of a retune too.
    #[must_use]
    pub fn own_tags(mut self) -> Self {
        self.tags = TagRule::Own;
        self
    }

    /// Moves tags that would fall before this output item on to it, for a stage whose first
    /// outputs are to be skipped.
    #[must_use]
    pub fn tags_from(mut self, item: u64) -> Self {
        self.tags = TagRule::ByItem { first: item };
        self
    }

    /// Says that it adds a tag for about every so many output items. Batches are then kept small
    /// enough for the tags in flight to stay within their limit.
    #[must_use]
    pub fn tag_spacing(mut self, items: f64) -> Self {
        self.hints.tag_spacing = Some(items);
        self
    }

    /// Says that it has no stream inputs, and only passes on what messages bring. It is given each
    /// message only once it has called [`await_message`](crate::Batch::await_message), which holds
    /// back the senders, and a stop lets it drain.
    #[must_use]
    pub fn driven_by_messages(mut self) -> Self {
        self.hints.driven_by_messages = true;
        self
    }

    /// Gives it a thread of its own, because it may sleep or wait.
    #[must_use]
    pub fn blocking(mut self) -> Self {
        self.hints.own_thread = true;
        self
    }

    /// Says that it runs in real time, so that batches of more than `items` would be wasted on it
    /// and on all that it is connected to.
    #[must_use]
    pub fn most_items(mut self, items: usize) -> Self {
        self.hints.most_items = Some(items);
        self
    }

    /// Makes its output rings hold at least this many items, against stalls downstream.
    #[must_use]
    pub fn buffer_items(mut self, items: usize) -> Self {
        self.hints.buffer_items = items;
        self
    }
}

//! The host end of every plot: stages that gather, and the picture that they make between them.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use cuflow_core::{Batch, Block, Builder, Done, Live, Outbox, Stage, Work, lock};

use super::draw;
use super::figure::Chart;
use super::live::{Feed, Screen};
use crate::files::{Output, declare_output, is_stream};

/// One picture, which is written once all its parts have finished.
pub struct Sheet {
    path: PathBuf,
    title: String,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Default)]
struct Shared {
    /// A pipe or a device, which stays open. A file is left alone until there is a picture.
    stream: Option<Output>,
    parts: Vec<Option<Vec<Chart>>>,
    /// Whether any part that has finished was reached.
    has_picture: bool,
}

/// All that may change during a run.
struct Look<G> {
    title: String,
    describe: Box<Describe<G>>,
}

type Describe<G> = dyn Fn(&G) -> Vec<Chart> + Send + Sync;

impl Sheet {
    pub fn new(builder: &mut Builder<'_>) -> Result<Self> {
        let path: PathBuf = builder.get("path")?;
        declare_output(builder, &path)?;
        let stem = path.file_stem().filter(|stem| *stem != "-");
        let name = stem.map_or(builder.name().into(), |stem| stem.to_string_lossy().into());
        let title = builder.get::<Option<String>>("title")?.filter(|title| !title.is_empty());
        Ok(Self { path, title: title.unwrap_or(name), shared: Arc::default() })
    }

    /// Ends the current signals in a part of the picture. `take` adds each batch to what `start`
    /// gives, and `describe` says what that shows, at any time. A viewer is shown `screen`.
    pub fn gather<G: Send + 'static>(
        &self,
        builder: &mut Builder<'_>,
        start: impl FnOnce() -> G + Send + 'static,
        take: impl FnMut(&mut G, &Work<'_>) + Send + 'static,
        describe: impl Fn(&G) -> Vec<Chart> + Send + Sync + 'static,
        screen: Screen<G>,
    ) -> Result<()> {
        let (path, shared) = (self.path.clone(), self.shared.clone());
        let place = lock(&shared).parts.len();
        lock(&shared).parts.push(None);
        let look = builder.live(Look { title: self.title.clone(), describe: Box::new(describe) });
        let show = builder.is_viewed().then(|| screen.plan(builder, &self.title));
        builder.push(Stage::host(Vec::new(), move |setup| {
            if place == 0 {
                lock(&shared).stream = Some(Output::open(&path)?).filter(|_| is_stream(&path));
            }
            let feed = show.map(|show| show(setup));
            Ok(Part { gathered: start(), take, feed, look, path, shared, place, is_reached: false })
        }))
    }
}

struct Part<G, T> {
    gathered: G,
    take: T,
    feed: Option<Feed<G>>,
    look: Live<Look<G>>,
    path: PathBuf,
    shared: Arc<Mutex<Shared>>,
    place: usize,
    /// Whether the run got as far as giving it a batch, or the end of its streams.
    is_reached: bool,
}

impl<G: Send + 'static, T: FnMut(&mut G, &Work<'_>) + Send> Block for Part<G, T> {
    fn work(&mut self, batch: Batch<'_>) -> Result<Done> {
        let work = batch.wait_for_work()?;
        self.is_reached = true;
        (self.take)(&mut self.gathered, &work);
        if let Some(feed) = &mut self.feed {
            feed.take(&self.gathered, &work);
        }
        work.mark_work_done()
    }

    fn streams_ended(&mut self, _: &Outbox) -> Result<()> {
        self.is_reached = true;
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        if let Some(feed) = &mut self.feed {
            feed.shoot(&self.gathered);
        }
        let look = self.look.get();
        let Shared { stream, parts, has_picture } = &mut *lock(&self.shared);
        parts[self.place] = Some((look.describe)(&self.gathered));
        *has_picture |= self.is_reached;
        if !*has_picture || parts.iter().any(Option::is_none) {
            return Ok(());
        }
        let charts: Vec<Chart> = parts.drain(..).flatten().flatten().collect();
        let picture = draw::png(&look.title, &charts)?;
        let mut output = stream.take().map_or_else(|| Output::open(&self.path), Ok)?;
        output.replace(&picture)?;
        output.keep();
        Ok(())
    }
}

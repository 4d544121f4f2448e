//! Shows a plot while it runs. The stream's thread has a camera take shots, and puts them on a
//! shelf. A viewer's thread describes the latest as a chart, and encodes that as a frame.

mod cameras;
mod frame;
mod shelf;
mod zoom;

use std::sync::Arc;
use std::time::{Duration, Instant};

use cuflow_core::{Builder, Display, Live, Setup, Viewport, Work};
use serde_json::json;

pub use cameras::{Camera, Exposure, Recent, Sweep};
pub use frame::{Kind, View};
pub use shelf::Shot;
use shelf::{Shelf, Stock};
pub use zoom::Zoom;

const SHOTS_A_SECOND: f64 = 30.0;
/// Larger shots than this allows are taken less often, lest copying them slow the stream.
const FLOATS_A_SECOND: f64 = 32e6;
/// After a pause so many may come at once, so that the last of a few values is not left unshown.
const BURST: u32 = 3;
/// A plot keeps fewer shots than it would like, if they would hold more than this.
const MOST_FLOATS: usize = 1 << 24;

/// How a plot that gathers `G` is shown while it runs.
pub struct Screen<G> {
    /// How many to keep, and the floats in each of a shot's values.
    shots: usize,
    floats: Vec<usize>,
    camera: Box<MakeCamera<G>>,
    describe: Box<Describe>,
}

type MakeCamera<G> = dyn FnOnce(&[usize]) -> Box<dyn Camera<G>> + Send;
type Describe = dyn Fn(&[Arc<Shot>], &Viewport) -> View + Send + Sync;

impl<G: 'static> Screen<G> {
    /// `describe` is given up to so many of the latest shots, oldest first.
    pub fn of_shots<C: Camera<G> + 'static>(
        shots: usize,
        floats: Vec<usize>,
        camera: impl FnOnce(&[usize]) -> C + Send + 'static,
        describe: impl Fn(&[Arc<Shot>], &Viewport) -> View + Send + Sync + 'static,
    ) -> Self {
        Self {
            shots: (MOST_FLOATS / floats.iter().sum::<usize>()).clamp(1, shots),
            floats,
            camera: Box::new(|floats| Box::new(camera(floats))),
            describe: Box::new(describe),
        }
    }

    /// `describe` is given the latest shot, whose values are empty until one has been taken.
    pub fn of_latest<C: Camera<G> + 'static>(
        floats: Vec<usize>,
        camera: impl FnOnce(&[usize]) -> C + Send + 'static,
        describe: impl Fn(&Shot) -> View + Send + Sync + 'static,
    ) -> Self {
        let blank = Shot { values: vec![Vec::new(); floats.len()], ..Shot::default() };
        Self::of_shots(1, floats, camera, move |shots, _| {
            describe(shots.last().map_or(&blank, |shot| shot))
        })
    }

    /// Gives what starts it, with the next stage that is pushed.
    pub fn plan(
        self,
        builder: &mut Builder<'_>,
        title: &str,
    ) -> impl FnOnce(&Setup<'_>) -> Feed<G> + Send + use<G> {
        let Self { shots, floats, camera, describe } = self;
        let look = builder.live(Look { title: title.into(), describe });
        let block = builder.name().to_owned();
        move |setup| {
            let stock = Stock::new(shots, &floats);
            setup.show(Arc::new(LiveChart { block, look, shelf: stock.shelf.clone() }));
            let seconds = floats.iter().sum::<usize>() as f64 / FLOATS_A_SECOND;
            let period = Duration::from_secs_f64(seconds.max(1.0 / SHOTS_A_SECOND));
            Feed { camera: camera(&floats), stock, period, due: Instant::now(), has_news: false }
        }
    }
}

/// The stream's side of a [`Screen`].
pub struct Feed<G> {
    camera: Box<dyn Camera<G>>,
    stock: Stock,
    period: Duration,
    due: Instant,
    has_news: bool,
}

impl<G> Feed<G> {
    /// Takes a batch that has been added to `gathered`.
    pub fn take(&mut self, gathered: &G, work: &Work<'_>) {
        self.has_news = self.camera.take(work);
        if let Some(late) = Instant::now().checked_duration_since(self.due) {
            self.due += self.period + late.saturating_sub(BURST * self.period);
            self.shoot(gathered);
        }
    }

    /// Shows what has come since the last shot, if anything has.
    pub fn shoot(&mut self, gathered: &G) {
        if self.has_news {
            self.stock.publish(|shot| {
                self.camera.shoot(gathered, shot);
                self.has_news = false;
            });
        }
    }
}

/// All that may change during a run.
struct Look {
    title: String,
    describe: Box<Describe>,
}

struct LiveChart {
    block: String,
    look: Live<Look>,
    shelf: Arc<Shelf>,
}

impl Display for LiveChart {
    fn block(&self) -> &str {
        &self.block
    }

    fn frame(&self, viewport: &Viewport) -> String {
        let shots = self.shelf.shots();
        let sequence = shots.last().map_or(0, |shot| shot.sequence);
        if viewport.since >= sequence.max(1) {
            return json!({"sequence": sequence}).to_string();
        }
        let look = self.look.get();
        let mut view = (look.describe)(&shots, viewport);
        drop(shots);
        if sequence == 0 {
            view.chart.excuse = Some("Waiting for samples");
        }
        frame::encode(&look.title, sequence, view, viewport).to_string()
    }
}

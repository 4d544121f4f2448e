//! What a stage shows to a viewer while it runs.

use std::ops::Range;

/// One live chart. Its methods are called from a viewer's thread, and must not hold up the stream.
pub trait Display: Send + Sync {
    /// The block that it belongs to.
    fn block(&self) -> &str;

    /// What it shows now, as the JSON that `docs/frames.md` describes.
    fn frame(&self, viewport: &Viewport) -> String;
}

/// What a viewer wants of a [`Display`].
#[derive(Clone, Debug)]
pub struct Viewport {
    /// The `sequence` of the last frame that it has, or 0.
    pub since: u64,
    /// The stretch of the x axis that it shows, if not all.
    pub x: Option<Range<f64>>,
    /// The most values that it can show across.
    pub columns: usize,
}

//! The live view's files, compiled into the command.

macro_rules! named_texts {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("page/", $name)))),*]
    };
}

/// Each file's name and text.
pub const FILES: &[(&str, &str)] = named_texts![
    "api.js",
    "chart.js",
    "colours.js",
    "controls.js",
    "diagram.js",
    "dom.js",
    "gestures.js",
    "index.html",
    "layers.js",
    "level-image.js",
    "lines.js",
    "main.js",
    "marks.js",
    "plot.js",
    "raster.js",
    "spectrum-trace.js",
    "spectrum.js",
    "stage-box.js",
    "stage-table.js",
    "stages.js",
    "steady-range.js",
    "style.css",
    "units.js",
    "verdict.js",
    "waterfall.js",
    "widgets.js",
    "zoom.js",
];

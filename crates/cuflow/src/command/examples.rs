//! `cuflow examples`: the folder `flowgraphs`, for a command that is installed without it.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::text::table;
use super::{note, print};

macro_rules! embed {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../../../../flowgraphs/", $name)))),*]
    };
}

/// Each file's name and text. A test compares them with the folder.
const FILES: &[(&str, &str)] = embed![
    "adsb/adsb.toml",
    "adsb/preamble.cu",
    "channelizer.toml",
    "correlator.toml",
    "embedded/receive.c",
    "embedded/receive.rs",
    "embedded/receiver.toml",
    "fm_radio.toml",
    "live.toml",
    "nbfm.toml",
    "overlap.toml",
    "parts/nbfm_channel.toml",
    "parts/nbfm_stations.toml",
    "parts/radar_echoes.toml",
    "parts/radar_target.toml",
    "parts/recording.toml",
    "parts/stereo_station.toml",
    "parts/two_antennas.toml",
    "python/bursts.py",
    "python/gps.py",
    "python/gps.toml",
    "python/scale.py",
    "python/scale.toml",
    "quickstart.toml",
    "radar.toml",
    "spectrometer.toml",
    "stereo.toml",
    "two_channels.toml",
];

pub fn list() -> Result<()> {
    let whole =
        FILES.iter().filter(|(name, _)| name.ends_with(".toml") && !name.starts_with("parts/"));
    let rows: Vec<_> = whole.map(|(name, text)| vec![name.to_string(), purpose(text)]).collect();
    print(&format!("{}\n`cuflow examples DIR` writes them, with all that they need.", table(&rows)))
}

/// The first clause of the comment that a flowgraph starts with.
fn purpose(text: &str) -> String {
    let comment: Vec<_> = text.lines().map_while(|line| line.strip_prefix("# ")).collect();
    comment.join(" ").split(['.', ':']).next().unwrap_or_default().into()
}

pub fn write(folder: &Path) -> Result<()> {
    let mut written = 0;
    for (name, text) in FILES {
        let path = folder.join(name);
        let is_new =
            write_new(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        if is_new {
            written += 1;
        } else if !path.is_file() || fs::read(&path).ok().as_deref() != Some(text.as_bytes()) {
            note(&format!("kept {}, which differs from the example", path.display()));
        }
    }
    note(&format!(
        "wrote {written} of {} files; start with\n  cuflow run {}",
        FILES.len(),
        folder.join("quickstart.toml").display()
    ));
    Ok(())
}

/// Writes the file unless something has its name, and says whether it did.
fn write_new(path: &Path, text: &str) -> io::Result<bool> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
        created => created?,
    };
    // A part of a file would be kept next time, as if the user had changed it.
    file.write_all(text.as_bytes()).inspect_err(|_| _ = fs::remove_file(path))?;
    Ok(true)
}

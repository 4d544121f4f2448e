//! The names of a sequence's parts: a pattern, with a stamp in place of its `{part}`.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use cuflow_core::Problem;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

pub(super) const PLACEHOLDER: &str = "{part}";
const TIME_FORMAT: &str = "%Y%m%d_%H%M%S%.9fZ";
const TIME_WIDTH: usize = "20260102_030405.000000000Z".len();
const POSITION_WIDTH: usize = 16;

/// Its first two fields have fixed widths, so that names sort in order.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Stamp {
    pub time: Timestamp,
    /// The bytes of samples in all the parts before it. Unlike a count of parts, it tells how much
    /// is missing, and unlike one of items, it means the same for any `shape`.
    pub position: u64,
    pub frequency: Option<f64>,
    pub rate: Option<f64>,
}

impl Stamp {
    /// The stamp in a name, and the rest of the name.
    pub fn find(name: &str) -> Option<(Self, String)> {
        name.char_indices().find_map(|(at, _)| {
            let (stamp, after) = Self::parse(&name[at..])?;
            Some((stamp, [&name[..at], after].concat()))
        })
    }

    /// The stamp that `text` opens with, and what follows it.
    fn parse(text: &str) -> Option<(Self, &str)> {
        let (time, rest) = text.split_at_checked(TIME_WIDTH)?;
        let (position, mut rest) = rest.strip_prefix('_')?.split_at_checked(POSITION_WIDTH)?;
        let position = position.parse().ok()?;
        let time = Offset::UTC.to_timestamp(DateTime::strptime(TIME_FORMAT, time).ok()?).ok()?;
        let mut figure = |unit| {
            let (digits, after) = rest.strip_prefix('_')?.split_once(unit)?;
            let value = digits.parse::<f64>().ok().filter(|value| value.is_finite())?;
            rest = after;
            Some(value)
        };
        let (frequency, rate) = (figure("Hz"), figure("sps").filter(|rate| *rate > 0.0));
        Some((Self { time, position, frequency, rate }, rest))
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{:0POSITION_WIDTH$}", self.time.strftime(TIME_FORMAT), self.position)?;
        self.frequency.iter().try_for_each(|frequency| write!(f, "_{frequency}Hz"))?;
        self.rate.iter().try_for_each(|rate| write!(f, "_{rate}sps"))
    }
}

pub(super) struct Pattern {
    path: PathBuf,
    before: String,
    after: String,
}

impl Pattern {
    /// `None` for a path with no `{part}`.
    pub fn of(path: &Path) -> Result<Option<Self>, Problem> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match (path.to_string_lossy().matches(PLACEHOLDER).count(), name.split_once(PLACEHOLDER)) {
            (0, _) => Ok(None),
            (1, Some((before, after))) => {
                Ok(Some(Self { path: path.into(), before: before.into(), after: after.into() }))
            }
            _ => Err(Problem::new(format!("`{PLACEHOLDER}` may stand once, in the file's name"))
                .help(format!("write it as in `night/pass_{PLACEHOLDER}.ci16`"))
                .param("path")),
        }
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref())
    }

    pub fn path(&self, stamp: &Stamp) -> PathBuf {
        self.path.with_file_name(format!("{}{stamp}{}", self.before, self.after))
    }

    /// The parts that there are, in no order.
    pub fn existing(&self) -> io::Result<Vec<(PathBuf, Stamp)>> {
        let stamp_of = |name: &str| {
            let middle = name.strip_prefix(&self.before)?.strip_suffix(&self.after)?;
            Stamp::parse(middle).filter(|(_, rest)| rest.is_empty()).map(|(stamp, _)| stamp)
        };
        let mut parts = Vec::new();
        for entry in fs::read_dir(self.folder())? {
            let name = entry?.file_name();
            let stamp = name.to_str().and_then(stamp_of);
            parts.extend(stamp.map(|stamp| (self.path.with_file_name(name), stamp)));
        }
        Ok(parts)
    }
}

//! The stretch of a recording that is asked for: in items, in seconds or by the clock.

use anyhow::Result;
use cuflow_core::{Builder, Kind, Param, Problem};
use jiff::Timestamp;

use super::item_size;
use crate::files::recording::{Recording, Storage};

pub(super) fn params() -> [Param; 4] {
    let time = |name, doc| Param::new(name, Kind::Text, doc).optional();
    [
        Param::new("skip", Kind::Real, "`offset`, in seconds.").unit("s").optional(),
        Param::new("duration", Kind::Positive, "`length`, in seconds.").unit("s").optional(),
        time("from", "The time to start at, such as \"2026-01-02T03:04:05Z\"."),
        time("until", "The time to stop before."),
    ]
}

/// The first item, and the most items.
pub(super) fn choose(builder: &Builder<'_>, recording: &Recording) -> Result<(u64, Option<u64>)> {
    let rate = builder.get::<Option<f64>>("rate")?.or(recording.metadata.rate);
    let clock = Clock { builder, recording, rate };
    let offset = only_one([
        ("offset", Some(builder.get("offset")?).filter(|offset| *offset > 0)),
        ("skip", clock.items_in("skip")?),
        ("from", clock.item_at("from")?),
    ])?;
    let (param, offset) = offset.unwrap_or(("offset", 0));
    if let (Storage::Extents(extents), true) = (&recording.storage, param != "offset") {
        let bytes: u64 = extents.iter().map(|extent| extent.end - extent.start).sum();
        let items = bytes / item_size(builder, recording)?;
        if offset > items {
            let seconds = items as f64 / clock.rate(param)?;
            let cause = format!("is past the end of the recording, which lasts {seconds} s");
            return Err(refusal(param, &cause, "start sooner").into());
        }
    }
    let until = clock.item_at("until")?.map(|end| {
        end.checked_sub(offset).ok_or_else(|| refusal("until", "is before the start", "stop later"))
    });
    let length = only_one([
        ("length", builder.get("length")?),
        ("duration", clock.items_in("duration")?),
        ("until", until.transpose()?),
    ])?;
    Ok((offset, length.map(|(_, length)| length)))
}

fn only_one(
    ways: [(&'static str, Option<u64>); 3],
) -> Result<Option<(&'static str, u64)>, Problem> {
    let mut given = ways.into_iter().filter_map(|(param, items)| Some((param, items?)));
    match (given.next(), given.next()) {
        (Some((first, _)), Some((second, _))) => {
            Err(refusal(second, &format!("cannot be set with `{first}`"), "remove one of them"))
        }
        (only, _) => Ok(only),
    }
}

fn refusal(param: &str, cause: &str, help: &str) -> Problem {
    Problem::new(format!("`{param}` {cause}")).help(help).param(param)
}

/// Turns parameters that are times into items.
struct Clock<'a> {
    builder: &'a Builder<'a>,
    recording: &'a Recording,
    rate: Option<f64>,
}

impl Clock<'_> {
    fn rate(&self, param: &str) -> Result<f64, Problem> {
        self.rate.ok_or_else(|| refusal(param, "needs the rate, which is unknown", "set `rate`"))
    }

    fn items_in(&self, param: &str) -> Result<Option<u64>> {
        match self.builder.get::<Option<f64>>(param)? {
            None => Ok(None),
            Some(..0.0) => Err(refusal(param, "is negative", "it counts from the start").into()),
            Some(seconds) => Ok(Some((seconds * self.rate(param)?).round() as u64)),
        }
    }

    /// The nearest item, or where the clock jumps over the time, the first after the jump.
    fn item_at(&self, param: &str) -> Result<Option<u64>> {
        let Some(text) = self.builder.get::<Option<String>>(param)? else {
            return Ok(None);
        };
        let time: Timestamp = text.parse().map_err(|_| {
            refusal(param, "is not a time with a zone", "write it as in \"2026-01-02T03:04:05Z\"")
        })?;
        let start = self.recording.metadata.start.and_then(|start| Timestamp::try_from(start).ok());
        let start = start.ok_or_else(|| {
            refusal(
                param,
                "needs the recording's time, which is unknown",
                "use `skip` and `duration`",
            )
        })?;
        if time < start {
            let cause = format!("is before the recording, which starts at {start}");
            return Err(refusal(param, &cause, "give a later time").into());
        }
        let rate = self.rate(param)?;
        let (mut item, mut at) = (0, start);
        let mut end = u64::MAX;
        for (next_item, next_time) in self.recording.notes.times() {
            if next_time > time {
                end = next_item;
                break;
            }
            (item, at) = (next_item, next_time);
        }
        let since = (time.duration_since(at).as_secs_f64() * rate).round() as u64;
        Ok(Some(item.saturating_add(since).min(end)))
    }
}

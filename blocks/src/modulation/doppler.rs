//! Doppler correction. The phase is a function of the item's index, so it is pointwise.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Dtype, Kind, Param, Pointwise};
use num_complex::Complex32;

use super::FUNCTIONS;
use crate::elementary::phasor;
use crate::phase::{PHASE, phase_of};
use crate::rate::{input_rate, rate_param};
use crate::refusal::refuse;

/// Times from here on, which is in 1973, are taken to be Unix times.
const EARLIEST_DATE: f64 = 1e8;
const LARGEST_FILE: u64 = 64 << 20;

pub fn block_type() -> BlockType {
    let doc = "Takes a changing frequency offset out of complex64, with no jump in phase. The \
               offset runs straight from each row of a table to the next, and stays level before \
               the first and after the last.";
    let times = "The time of each row, rising.";
    let frequencies = "The signal's offset at each of those times.";
    let path = "In place of those, a text file with a time and a frequency on each line. A # \
                starts a comment.";
    let start = "The table's time at item 0. By default it is 0, or for a table of Unix times, \
                 the recording's start.";
    BlockType::new("doppler_correction", doc, build)
        .param(Param::new("times", Kind::Reals, times).unit("s").default(Vec::<f64>::new()))
        .param(
            Param::new("frequencies", Kind::Reals, frequencies)
                .unit("Hz")
                .default(Vec::<f64>::new()),
        )
        .param(Param::new("path", Kind::Text, path).optional())
        .param(Param::new("start", Kind::Real, start).unit("s").optional())
        .param(rate_param())
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let (rate, rows) = (input_rate(builder)?, rows(builder)?);
    let start = match (builder.get("start")?, builder.input(0).start) {
        (Some(start), _) => start,
        _ if rows[0][0] < EARLIEST_DATE => 0.0,
        (None, Some(time)) => time.duration_since(UNIX_EPOCH)?.as_secs_f64(),
        (None, None) => {
            let message = "the table has Unix times, and the input has no start time";
            return Err(refuse("start", message, "set `start` to that of item 0"));
        }
    };
    let knots: Vec<_> =
        rows.iter().map(|[time, hertz]| [(time - start) * rate, -hertz / rate]).collect();
    builder.pointwise(None, correction(sweeps(&knots), builder.input(0).item_len()))
}

/// Times and frequencies: at least one, in order.
fn rows(builder: &mut Builder<'_>) -> Result<Vec<[f64; 2]>> {
    let (times, hertz): (Vec<f64>, Vec<f64>) = (builder.get("times")?, builder.get("frequencies")?);
    let (param, rows) = match builder.get::<Option<PathBuf>>("path")? {
        Some(path) if times.is_empty() && hertz.is_empty() => {
            builder.reads_file(&path);
            let text = read_table(&path).map_err(|error| error.to_string());
            let problem = |why| {
                let help = "give a text file with a time and a frequency on each line";
                refuse("path", format!("{}: {why}", path.display()), help)
            };
            ("path", text.and_then(|text| parse(&text)).map_err(problem)?)
        }
        None if times.len() == hertz.len() => {
            ("times", times.into_iter().zip(hertz).map(Into::into).collect())
        }
        _ => {
            let message = format!("it has {} times and {} frequencies", times.len(), hertz.len());
            return Err(refuse("times", message, "give as many of each, or only `path`"));
        }
    };
    if rows.is_empty() || !rows.is_sorted_by(|a, b| a[0] < b[0]) {
        let message = "the table is empty, or its times do not rise";
        return Err(refuse(param, message, "give `times` and `frequencies`, or `path`"));
    }
    Ok(rows)
}

fn read_table(path: &Path) -> io::Result<String> {
    let text = io::read_to_string(File::open(path)?.take(LARGEST_FILE + 1))?;
    if text.len() as u64 > LARGEST_FILE {
        return Err(io::Error::other(format!("it is over {} MiB", LARGEST_FILE >> 20)));
    }
    Ok(text)
}

fn parse(text: &str) -> Result<Vec<[f64; 2]>, String> {
    let mut rows = Vec::new();
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let words = line.split('#').next().unwrap_or_default().split([' ', '\t', ',']);
        let finite = |word: &str| word.parse().ok().filter(|x: &f64| x.is_finite());
        match words.filter(|word| !word.is_empty()).map(finite).collect::<Vec<_>>()[..] {
            [] => {}
            [Some(time), Some(hertz)] => rows.push([time, hertz]),
            _ => return Err(format!("line {number} is not two numbers")),
        }
    }
    Ok(rows)
}

/// The sweeps of `swept_phase` from item 0 on, given places and their turns a sample.
fn sweeps(knots: &[[f64; 2]]) -> Vec<[f64; 4]> {
    let (past, future) = knots.split_at(knots.partition_point(|[place, _]| *place <= 0.0));
    let mut speed = match (past.last(), future.first()) {
        (Some([from, a]), Some([to, b])) => a + (b - a) * from / (from - to),
        _ => past.last().unwrap_or(&knots[0])[1],
    };
    let (mut sweeps, mut place, mut turns) = (Vec::new(), 0.0, 0.0);
    for &[next_place, next_speed] in future {
        let span = next_place - place;
        sweeps.push([place, turns, speed, (next_speed - speed) / (2.0 * span)]);
        turns = (turns + span * (speed + next_speed) / 2.0).fract();
        (place, speed) = (next_place, next_speed);
    }
    sweeps.push([place, turns, speed, 0.0]);
    sweeps
}

fn correction(sweeps: Vec<[f64; 4]>, channels: usize) -> Pointwise {
    let table: Vec<u64> = sweeps.as_flattened().iter().map(|x| x.to_bits()).collect();
    let count = sweeps.len() as i32;
    let code = "in0 * phasor(swept_phase(sweeps, count, index))";
    let op = Pointwise::new(&[Dtype::Complex64], &[(Dtype::Complex64, code)], move |tile| {
        let (first, input) = (tile.first(), tile.input::<Complex32>(0));
        let place = |element: u64| (element / channels as u64) as f64;
        let mut current = sweeps.partition_point(|sweep| sweep[0] <= place(first)) - 1;
        for ((y, x), element) in tile.output::<Complex32>(0).iter_mut().zip(input).zip(first..) {
            while sweeps.get(current + 1).is_some_and(|next| next[0] <= place(element)) {
                current += 1;
            }
            let [origin, turns, speed, curve] = sweeps[current];
            let since = place(element) - origin;
            *y = x * phasor((phase_of(turns + since * (speed + since * curve)) >> 32) as u32);
        }
    });
    op.include(PHASE).include(FUNCTIONS).table("sweeps", &table).scalar("count", count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_may_come_from_a_spreadsheet() {
        assert_eq!(parse("\u{feff}0,5\r\n1,\t-5\r\n").unwrap(), [[0.0, 5.0], [1.0, -5.0]]);
    }

    #[test]
    fn an_endless_file_is_refused() {
        let error = read_table(Path::new("/dev/zero")).unwrap_err();
        assert_eq!(error.to_string(), "it is over 64 MiB");
    }
}

//! Blocks that repeat, pick or reorder the samples of one stream, by a table of where each is from.

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Kind, Param, Problem, Rate, Signal, Stage, Value};

use crate::each_output::EachOutput;
use crate::number::whole_numbers;
use crate::refusal::refuse;

const LONGEST_TABLE: usize = 1 << 26;

pub fn types() -> [BlockType; 5] {
    let count = || Kind::Int(1, LONGEST_TABLE as i64);
    let axis = || {
        let doc = "The axis of an item: 0 is the slowest, and -1 the fastest.";
        Param::new("axis", Kind::Int(-64, 63), doc).default(-1)
    };
    let keep = "Keeps m of every n items, in their order. N items give m * floor(N / n).";
    let offset =
        "The first that is kept. Those that would lie past the n wrap round to their start.";
    let select = "Picks elements of each item, such as some of its channels.";
    let indices = "Their places along the axis, in any order; -1 is the last. One alone, rather \
                   than in a list, removes the axis.";
    let shift = "Swaps the halves of each item, which moves 0 Hz to the middle of a spectrum.";
    let inverse = "Whether to move it back, which differs only for an odd length.";
    let axes = "The input's axis for each of the output's; by default, their reverse.";
    [
        BlockType::new("repeat", "Gives each item several times.", repeat).param(Param::new(
            "interpolation",
            count(),
            "How many times.",
        )),
        BlockType::new("keep_m_in_n", keep, keep_m_in_n)
            .param(Param::new("m", count(), "How many are kept."))
            .param(Param::new("n", Kind::Int(1, 1 << 30), "Out of how many."))
            .param(Param::new("offset", Kind::Int(0, 1 << 30), offset).default(0).live()),
        BlockType::new("vector_select", select, vector_select)
            .param(Param::new("indices", Kind::Reals, indices).live())
            .param(axis()),
        BlockType::new("fft_shift", shift, fft_shift)
            .param(Param::new("inverse", Kind::Bool, inverse).default(false))
            .param(axis()),
        BlockType::new("transpose", "Reorders the axes of each item.", transpose)
            .param(Param::new("axes", Kind::Reals, axes).optional()),
    ]
}

/// Each frame of `runs` runs, of `run` elements, gives those that `table` names.
struct Gather {
    run: usize,
    runs: usize,
    table: Vec<u32>,
}

impl Gather {
    fn push(self, builder: &mut Builder<'_>, output: Signal, rate: Rate) -> Result<()> {
        let stage = self.stage(builder, output);
        builder.push(stage.rate(rate))
    }

    fn stage(self, builder: &mut Builder<'_>, output: Signal) -> Stage {
        let Self { run, runs, table } = self;
        let size = run * output.dtype.size();
        let cpu = move |input: &[u8], output: &mut [u8], table: &[u32]| match size {
            1 => gather(input, output, table, 1, runs),
            2 => gather(input, output, table, 2, runs),
            4 => gather(input, output, table, 4, runs),
            8 => gather(input, output, table, 8, runs),
            _ => gather(input, output, table, size, runs),
        };
        let function = EachOutput::new(kernel_file!("outputs/gather.cuh"), cpu)
            .define("RUN", run)
            .define("IN_RUNS", runs)
            .define("OUT_RUNS", table.len());
        function.table(table).stage(builder, output)
    }
}

/// Inlined, so that a copy of a small, constant size is one move.
#[inline(always)]
fn gather(input: &[u8], output: &mut [u8], table: &[u32], size: usize, runs: usize) {
    for (from, to) in
        input.chunks_exact(runs * size).zip(output.chunks_exact_mut(table.len() * size))
    {
        for (to, run) in to.chunks_exact_mut(size).zip(table) {
            to.copy_from_slice(&from[*run as usize * size..][..size]);
        }
    }
}

fn repeat(builder: &mut Builder<'_>) -> Result<()> {
    push_repeat(builder, None, builder.get("interpolation")?)
}

pub(crate) fn push_repeat(
    builder: &mut Builder<'_>,
    label: Option<&'static str>,
    times: usize,
) -> Result<()> {
    let signal = builder.input(0).clone();
    let gather = Gather { run: signal.item_len(), runs: 1, table: vec![0; times] };
    let stage = gather.stage(builder, signal);
    builder.push(stage.rate(Rate::fixed(times, 1)).label(label))
}

fn keep_m_in_n(builder: &mut Builder<'_>) -> Result<()> {
    let (m, n, offset): (usize, usize, usize) =
        (builder.get("m")?, builder.get("n")?, builder.get("offset")?);
    for (name, value, most) in [("m", m, n), ("offset", offset, n - 1)] {
        if value > most {
            let message = format!("`{name}` is {value}, and `n` is only {n}");
            return Err(refuse(name, message, format!("make it at most {most}")));
        }
    }
    let kept = (0..(offset + m).saturating_sub(n)).chain(offset..n.min(offset + m));
    let signal = builder.input(0).clone();
    let gather =
        Gather { run: signal.item_len(), runs: n, table: kept.map(|k| k as u32).collect() };
    gather.push(builder, signal, Rate::fixed(m, n))
}

fn shaped_input(builder: &Builder<'_>) -> Signal {
    let mut signal = builder.input(0).clone();
    if signal.shape.is_empty() {
        signal.shape.push(1);
    }
    signal
}

fn chosen_axis(builder: &Builder<'_>, signal: &Signal) -> Result<usize> {
    let (axis, axes) = (builder.get::<i64>("axis")?, signal.shape.len() as i64);
    if !(-axes..axes).contains(&axis) {
        let message = format!("an item of {signal} has no axis {axis}");
        return Err(refuse("axis", message, "the first is 0, and the last -1"));
    }
    Ok(axis.rem_euclid(axes) as usize)
}

fn check_table(len: usize) -> Result<()> {
    if len > LONGEST_TABLE {
        let problem = Problem::new(format!("it reorders at most {LONGEST_TABLE} parts of an item"));
        return Err(problem.help("use smaller items").into());
    }
    Ok(())
}

fn along_axis(input: &Signal, axis: usize, table: Vec<u32>) -> Gather {
    Gather { run: input.shape[axis + 1..].iter().product(), runs: input.shape[axis], table }
}

fn vector_select(builder: &mut Builder<'_>) -> Result<()> {
    let input = shaped_input(builder);
    let axis = chosen_axis(builder, &input)?;
    let len = input.shape[axis] as i64;
    let indices = whole_numbers(builder, "indices", -len..=len - 1)?;
    if indices.len() != builder.initial(indices.len()) {
        let message = "the number of `indices` cannot change";
        return Err(refuse("indices", message, "give as many as at the start"));
    }
    let mut output = input.clone();
    match builder.get("indices")? {
        Value::List(_) => output.shape[axis] = indices.len(),
        _ => _ = output.shape.remove(axis),
    }
    let table = indices.iter().map(|index| index.rem_euclid(len) as u32).collect();
    along_axis(&input, axis, table).push(builder, output, Rate::ONE)
}

fn fft_shift(builder: &mut Builder<'_>) -> Result<()> {
    let input = shaped_input(builder);
    let axis = chosen_axis(builder, &input)?;
    let len = input.shape[axis];
    check_table(len)?;
    let first = if builder.get("inverse")? { len / 2 } else { len.div_ceil(2) } as u32;
    let table = (first..len as u32).chain(0..first).collect();
    along_axis(&input, axis, table).push(builder, builder.input(0).clone(), Rate::ONE)
}

fn transpose(builder: &mut Builder<'_>) -> Result<()> {
    let input = builder.input(0).clone();
    let count = input.shape.len();
    let axes = match builder.get("axes")? {
        Value::None => Some((0..count).rev().collect()),
        _ => builder.get::<Vec<usize>>("axes").ok(),
    };
    let is_complete =
        |axes: &Vec<usize>| axes.len() == count && (0..count).all(|a| axes.contains(&a));
    let Some(axes) = axes.filter(is_complete) else {
        let message = format!("`axes` does not name each axis of {input} once");
        return Err(refuse("axes", message, "they are numbered from 0, the slowest"));
    };
    // The fastest axes that stay where they are move as one run.
    let moved = (0..count).rfind(|place| axes[*place] != *place).map_or(0, |place| place + 1);
    let (outer, inner) = input.shape.split_at(moved);
    let runs = outer.iter().product();
    check_table(runs)?;
    let mut table = vec![0];
    for &axis in &axes[..moved] {
        let stride: usize = outer[axis + 1..].iter().product();
        let steps = |start: u32| (0..outer[axis]).map(move |step| start + (step * stride) as u32);
        table = table.into_iter().flat_map(steps).collect();
    }
    let mut output = input.clone();
    output.shape = axes.iter().map(|axis| input.shape[*axis]).collect();
    Gather { run: inner.iter().product(), runs, table }.push(builder, output, Rate::ONE)
}

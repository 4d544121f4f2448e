//! The arithmetic of one batch, on the card or on the host.

use anyhow::Result;
use cuflow_core::{DeviceBuffer, Kernel, KernelArg, KernelCode, LaunchShape, Setup, Work};

use super::Summary;
use super::schedule::Cuts;

const MOST_THREADS: usize = 1024;
/// Fewer frames than this do not repay a thread's share of the final reduction.
const FEWEST_FRAMES: usize = 8;

pub struct Reducer {
    summary: Summary,
    /// In a frame of each input.
    floats: Vec<usize>,
    place: Place,
}

/// With what each input carries over of a run that a batch left open.
enum Place {
    Card { kernel: Kernel, carried: Vec<[DeviceBuffer; 2]>, fields: Vec<u64> },
    Host { carried: Vec<Vec<f64>> },
}

impl Reducer {
    pub fn new(setup: &Setup<'_>, summary: Summary, floats: Vec<usize>) -> Result<Self> {
        let doubles = |floats: &usize| if summary == Summary::Last { 2 } else { 2 * floats };
        let place = if setup.gpu().is_some() {
            let code = KernelCode::default().define("SUMMARY", summary as u8);
            let kernel = setup.compile("condense", &code.include(kernel_file!("condense.cu")))?;
            let buffer = |floats| setup.stream().zeroed(doubles(floats) * size_of::<f64>());
            let carried = floats.iter().map(|floats| Ok([buffer(floats)?, buffer(floats)?]));
            Place::Card { kernel, carried: carried.collect::<Result<_>>()?, fields: vec![0; 6] }
        } else {
            Place::Host { carried: floats.iter().map(|n| vec![0.0; doubles(n)]).collect() }
        };
        Ok(Self { summary, floats, place })
    }

    pub fn inputs(&self) -> usize {
        self.floats.len()
    }

    /// Makes an item that starts with the windows' first `items`, which are less than a frame.
    pub fn pass_part(&self, work: &mut Work<'_>, items: usize) -> Result<()> {
        let (port, marks) = (self.inputs(), [0, items as u64]);
        (0..port).try_for_each(|input| work.copy(input, input))?;
        match self.place {
            Place::Card { .. } => work.stream().overwrite(work.device_output(port), &marks)?,
            Place::Host { .. } => work.output(port)[0] = marks,
        }
        Ok(())
    }

    pub fn reduce(&mut self, work: &mut Work<'_>, cuts: &Cuts) -> Result<()> {
        let (summary, marks) = (self.summary, self.inputs());
        let (pieces, longest) = match summary {
            Summary::Last if cuts.given == 0 => return Ok(()),
            Summary::Last => (cuts.given, 1),
            _ => (cuts.pieces(), cuts.run.min(cuts.frames) as usize),
        };
        match &mut self.place {
            Place::Card { kernel, carried, fields } => {
                fields.copy_from_slice(&cuts.fields());
                for (port, (&floats, carried)) in self.floats.iter().zip(carried).enumerate() {
                    let ways = 1 << (longest / FEWEST_FRAMES).max(1).ilog2();
                    let width = floats.next_power_of_two().min((256 / ways).max(32usize));
                    let threads = (ways * width).min(MOST_THREADS);
                    let shape = LaunchShape::new(pieces as usize * floats.div_ceil(width), threads);
                    let args: [&dyn KernelArg; 8] = [
                        &work.device_input(port),
                        &work.device_output(port),
                        &work.device_output(marks),
                        &carried[0],
                        &carried[1],
                        &*fields,
                        &(floats as i32),
                        &(width as i32),
                    ];
                    // SAFETY: these are its parameters, and `cuts` keeps it within the windows.
                    unsafe { work.stream().launch(kernel, shape, &args) }?;
                    carried.swap(0, 1);
                }
            }
            Place::Host { carried } => {
                let (inputs, mut outputs) = work.split();
                for piece in 0..pieces {
                    let (frames, piece_marks) = cuts.piece(piece);
                    let (item, is_fresh) = (piece as usize, piece > 0 || !cuts.resumed);
                    for (port, (&floats, carried)) in
                        self.floats.iter().zip(&mut *carried).enumerate()
                    {
                        let input = &inputs.get(port)[frames.start * floats..frames.end * floats];
                        add(summary, carried, input, is_fresh);
                        if piece < cuts.given {
                            let len = summary.frames() * floats;
                            let output = &mut outputs.get(port)[item * len..][..len];
                            give(
                                summary,
                                carried,
                                &input[input.len().saturating_sub(floats)..],
                                output,
                            );
                        }
                    }
                    if piece < cuts.given {
                        outputs.get::<[u64; 2]>(marks)[item] = piece_marks;
                    }
                }
            }
        }
        Ok(())
    }
}

/// `carried` is the sums, or the least values and then the greatest.
fn add(summary: Summary, carried: &mut [f64], input: &[f32], is_fresh: bool) {
    let (first, second) = carried.split_at_mut(carried.len() / 2);
    match summary {
        Summary::Last => {}
        Summary::Sum => {
            if is_fresh {
                first.fill(0.0);
            }
            for frame in input.chunks_exact(first.len()) {
                first.iter_mut().zip(frame).for_each(|(sum, x)| *sum += f64::from(*x));
            }
        }
        Summary::Envelope => {
            if is_fresh {
                first.fill(f64::INFINITY);
                second.fill(f64::NEG_INFINITY);
            }
            for frame in input.chunks_exact(first.len()) {
                for ((low, high), x) in first.iter_mut().zip(&mut *second).zip(frame) {
                    let x = if x.is_finite() { f64::from(*x) } else { f64::NAN };
                    (*low, *high) = (low.min(x), high.max(x));
                }
            }
        }
    }
}

fn give(summary: Summary, carried: &[f64], last: &[f32], output: &mut [f32]) {
    let computed = output.len() - if summary == Summary::Sum { 0 } else { last.len() };
    let (computed, copied) = output.split_at_mut(computed);
    computed.iter_mut().zip(carried).for_each(|(y, x)| *y = *x as f32);
    copied.copy_from_slice(&last[..copied.len()]);
}

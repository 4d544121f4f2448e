//! Operations on two samples, of streams or of a stream and constants. Integers wrap.

use anyhow::Result;
use cuflow_core::{BlockType, Builder, KernelFile, Kind, Param, Pointwise};
use num_complex::Complex64;

use crate::each_output::EachOutput;
use crate::elementary::vectorised;
use crate::number::{Integer, Number};
use crate::refusal::refuse;

const MOST_INPUTS: usize = 64;
const ARITHMETIC: KernelFile = kernel_file!("pointwise/arithmetic.cuh");

/// How an operation is written in CUDA.
enum Code {
    Infix(&'static str),
    /// A function in `ARITHMETIC`.
    Call(&'static str),
}

trait Operation<T>: 'static {
    const CODE: Code;
    fn apply(a: T, b: T) -> T;
}

macro_rules! operations {
    ($($name:ident<$($bound:path),+>: $code:expr, |$a:ident, $b:ident| $result:expr;)+) => {$(
        struct $name;

        impl<T: $($bound +)+> Operation<T> for $name {
            const CODE: Code = $code;

            #[inline(always)]
            fn apply($a: T, $b: T) -> T {
                $result
            }
        }
    )+};
}

operations! {
    Add<Number>: Code::Infix(" + "), |a, b| a.add(b);
    Subtract<Number>: Code::Infix(" - "), |a, b| a.subtract(b);
    Multiply<Number>: Code::Infix(" * "), |a, b| a.multiply(b);
    Divide<Number>: Code::Call("quotient"), |a, b| a.divide(b);
    And<Integer>: Code::Infix(" & "), |a, b| T::wrap(a.widen() & b.widen());
    Or<Integer>: Code::Infix(" | "), |a, b| T::wrap(a.widen() | b.widen());
    Xor<Integer>: Code::Infix(" ^ "), |a, b| T::wrap(a.widen() ^ b.widen());
    Max<PartialOrd>: Code::Call("greater"), |a, b| if b > a { b } else { a };
    Min<PartialOrd>: Code::Call("lesser"), |a, b| if b < a { b } else { a };
}

fn expression<O: Operation<T>, T: Number>(operands: impl IntoIterator<Item = String>) -> String {
    let (operands, dtype) = (operands.into_iter(), T::DTYPE);
    match O::CODE {
        Code::Infix(symbol) => {
            let operands = operands.map(|operand| format!("({}){operand}", T::WORKING));
            format!("({dtype})({})", operands.collect::<Vec<_>>().join(symbol))
        }
        Code::Call(name) => {
            operands.reduce(|a, b| format!("({dtype}){name}({a}, {b})")).unwrap_or_default()
        }
    }
}

fn of_streams<O: Operation<T>, T: Number>(builder: &mut Builder<'_>) -> Result<()> {
    let count = builder.input_count();
    let code = expression::<O, T>((0..count).map(|port| format!("in{port}")));
    let op = Pointwise::new(&vec![T::DTYPE; count], &[(T::DTYPE, &code)], move |tile| {
        let first = tile.input::<T>(0);
        tile.output(0).copy_from_slice(first);
        for port in 1..count {
            let (input, output) = (tile.input::<T>(port), tile.output::<T>(0));
            vectorised(
                #[inline(always)]
                || combine::<O, T>(output, input),
            );
        }
    });
    builder.pointwise(None, if let Code::Call(_) = O::CODE { op.include(ARITHMETIC) } else { op })
}

/// Of the streams, and then if `reduce` is set, of the elements of each item.
fn extreme<O: Operation<T>, T: Number>(builder: &mut Builder<'_>) -> Result<()> {
    of_streams::<O, T>(builder)?;
    let mut signal = builder.input(0).clone();
    let len = signal.item_len();
    if !builder.get::<bool>("reduce")? || std::mem::take(&mut signal.shape).is_empty() {
        return Ok(());
    }
    let cpu = move |input: &[T], output: &mut [T], _: &[u32]| {
        for (y, item) in output.iter_mut().zip(input.chunks_exact(len)) {
            *y = item.iter().copied().fold(item[0], O::apply);
        }
    };
    let (Code::Call(name) | Code::Infix(name)) = O::CODE;
    let function = EachOutput::new(kernel_file!("outputs/reduce.cuh"), cpu)
        .define("LEN", len)
        .define("COMBINE", name);
    let stage = function.stage(builder, signal);
    builder.push(stage.label("reduce"))
}

#[inline(always)]
fn combine<O: Operation<T>, T: Number>(output: &mut [T], input: &[T]) {
    for (y, x) in output.iter_mut().zip(input) {
        *y = O::apply(*y, *x);
    }
}

/// One constant, or a list that repeats along each item.
fn with_constants<O: Operation<T>, T: Number>(
    builder: &mut Builder<'_>,
    label: Option<&'static str>,
    values: &[Complex64],
) -> Result<()> {
    let signal = builder.input(0);
    let (len, last_axis) = (values.len(), signal.shape.last().copied().unwrap_or(1));
    if ![1, last_axis, signal.item_len()].contains(&len) {
        let message = format!("`k` has {len} values, but the input is {signal}");
        let help = "give one value, or one for each element of an item or of its last axis";
        return Err(refuse("k", message, help));
    }
    let values: Option<Vec<T>> = values.iter().map(|value| T::exactly(*value)).collect();
    let Some(values) = values else {
        let message = format!("`k` is not of the input's type, {}", T::DTYPE);
        return Err(refuse("k", message, "convert the input first"));
    };
    let code = |k: String| expression::<O, T>(["in0".into(), k]);
    if let [k] = values[..] {
        let op = Pointwise::map(&code("k".into()), move |x| O::apply(x, k));
        return builder.pointwise(label, op.scalar("k", k));
    }
    let (code, table) = (code(format!("k[element % {len}]")), values.clone());
    let op = Pointwise::new(&[T::DTYPE], &[(T::DTYPE, &code)], move |tile| {
        let (start, input) = ((tile.first() % len as u64) as usize, tile.input::<T>(0));
        let output = tile.output::<T>(0);
        output.copy_from_slice(input);
        let (head, rest) = output.split_at_mut((len - start).min(input.len()));
        vectorised(
            #[inline(always)]
            || {
                combine::<O, T>(head, &values[start..]);
                for item in rest.chunks_mut(len) {
                    combine::<O, T>(item, &values);
                }
            },
        );
    });
    builder.pointwise(label, op.table("k", &table))
}

/// Multiplies the last axis of the current signal by `values`.
pub(crate) fn push_multiply(
    builder: &mut Builder<'_>,
    label: Option<&'static str>,
    values: &[Complex64],
) -> Result<()> {
    with_input_type!(builder, T in numbers => with_constants::<Multiply, T>(builder, label, values))
}

pub fn types() -> Vec<BlockType> {
    let k = || {
        let doc = "The constant, or one for each element of an item or of its last axis.";
        Param::new("k", Kind::Numbers, doc).live()
    };
    macro_rules! of_streams {
        ($name:literal, $doc:literal, $function:ident::<$operation:ty>, $types:tt) => {
            BlockType::new($name, concat!($doc, " It ends with the shortest."), |builder| {
                with_input_type!(builder, T in $types => $function::<$operation, T>(builder))
            })
        };
    }
    let of_two_or_more = [
        of_streams!("add", "Adds its inputs.", of_streams::<Add>, numbers),
        of_streams!(
            "sub",
            "Takes its other inputs from the first.",
            of_streams::<Subtract>,
            numbers
        ),
        of_streams!("multiply", "Multiplies its inputs.", of_streams::<Multiply>, numbers),
        of_streams!(
            "divide",
            "Divides its first input by the others. Integers round towards zero, and give 0 for a \
             division by zero.",
            of_streams::<Divide>,
            numbers
        ),
        of_streams!("and", "Gives the bitwise and of integers.", of_streams::<And>, integers),
        of_streams!("or", "Gives the bitwise or of integers.", of_streams::<Or>, integers),
        of_streams!("xor", "Gives the bitwise xor of integers.", of_streams::<Xor>, integers),
    ];
    let extremes = [
        of_streams!("max", "Gives the greatest of its real inputs.", extreme::<Max>, reals),
        of_streams!("min", "Gives the least of its real inputs.", extreme::<Min>, reals),
    ];
    let reduce = || {
        let doc = "Whether the elements of an item are compared too, which leaves a plain stream.";
        Param::new("reduce", Kind::Bool, doc).default(false)
    };
    let mut types = vec![
        BlockType::new("add_const", "Adds a constant.", |builder| {
            let k: Vec<Complex64> = builder.get("k")?;
            with_input_type!(builder, T in numbers => with_constants::<Add, T>(builder, None, &k))
        })
        .param(k()),
        BlockType::new("multiply_const", "Multiplies by a constant.", |builder| {
            push_multiply(builder, None, &builder.get::<Vec<_>>("k")?)
        })
        .param(k()),
        BlockType::new("and_const", "Keeps the bits of an integer that a constant has.", |builder| {
            let k: Vec<Complex64> = builder.get("k")?;
            with_input_type!(builder, T in integers => with_constants::<And, T>(builder, None, &k))
        })
        .param(k()),
    ];
    types.extend(of_two_or_more.map(|block| block.inputs(&["a", "b"]).most_inputs(MOST_INPUTS)));
    types.extend(extremes.map(|block| block.most_inputs(MOST_INPUTS).param(reduce())));
    types
}

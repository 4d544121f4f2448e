//! Functions of one sample.

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Dtype, KernelFile, Kind, Param, Pointwise};
use num_complex::{Complex32, Complex64};

use crate::number::Integer;
use crate::refusal::refuse;
use crate::serial::push_serial;

pub(crate) const FUNCTIONS: KernelFile = kernel_file!("pointwise/functions.cuh");

const NAMES: &[&str] = &[
    "cos", "sin", "tan", "acos", "asin", "atan", "cosh", "sinh", "tanh", "exp", "log", "log10",
    "sqrt",
];

pub fn types() -> [BlockType; 8] {
    let function = "The function. acos, asin and atan take only float32.";
    let thresholds = "Gives float32: 1 once the input has gone above `high`, and 0 once it has gone \
                      below `low`. It runs on the host.";
    let level = |name, doc| Param::new(name, Kind::Real, doc);
    let exponent = Kind::Int(1, i32::MAX.into());
    [
        BlockType::new("conjugate", "Gives the complex conjugate.", |builder| {
            builder.pointwise(None, Pointwise::map("conj(in0)", |x: Complex32| x.conj()))
        }),
        BlockType::new("multiply_conjugate", "Gives a times the conjugate of b.", |builder| {
            let product = |a: Complex32, b: Complex32| a * b.conj();
            builder.pointwise(None, Pointwise::zip("in0 * conj(in1)", product))
        })
        .inputs(&["a", "b"]),
        BlockType::new("phase_shift", "Turns complex64 through an angle.", |builder| {
            builder.expect(0, &[Dtype::Complex64])?;
            super::push_multiply(builder, None, &[Complex64::cis(builder.get("shift")?)])
        })
        .param(Param::new("shift", Kind::Real, "The angle.").unit("rad").live()),
        BlockType::new("abs", "Drops the sign of a real sample. The lowest integer stays.", abs),
        BlockType::new("not", "Inverts every bit of an integer.", |builder| {
            let op = with_input_type!(builder, T in integers => Pointwise::map("~in0", |x: T| !x));
            builder.pointwise(None, op)
        }),
        BlockType::new("transcendental", "Applies a function to float32 or complex64.", apply)
            .param(Param::new("function", Kind::Choice(NAMES), function)),
        BlockType::new("exponentiate_const", "Raises complex64 to a whole power.", exponentiate)
            .param(Param::new("exponent", exponent, "The power.").live()),
        BlockType::new("threshold", thresholds, threshold)
            .param(level("low", "The lower level.").live())
            .param(level("high", "The upper level.").live())
            .param(level("initial", "What it gives until either is passed.").default(0.0)),
    ]
}

fn abs(builder: &mut Builder<'_>) -> Result<()> {
    let op = match builder.expect(0, &[Dtype::Float32, Dtype::Int32, Dtype::Int16, Dtype::Int8])? {
        Dtype::Float32 => Pointwise::map("fabsf(in0)", f32::abs),
        dtype => with_type!(dtype, T in [i32, i16, i8] => {
            let magnitude = |x: T| T::wrap((x.widen() as i32).unsigned_abs());
            Pointwise::map("in0 < 0 ? 0u - (uint32)in0 : (uint32)in0", magnitude)
        }),
    };
    builder.pointwise(None, op)
}

fn apply(builder: &mut Builder<'_>) -> Result<()> {
    type Complex = fn(Complex64) -> Complex64;
    // As in the kernel, this keeps the terms of the quotient finite.
    fn tanh(z: Complex64) -> Complex64 {
        Complex64::new(z.re.clamp(-20.0, 20.0), z.im).tanh()
    }
    let name: String = builder.get("function")?;
    let (real, complex): (fn(f32) -> f32, Option<Complex>) = match &*name {
        "cos" => (f32::cos, Some(Complex64::cos)),
        "sin" => (f32::sin, Some(Complex64::sin)),
        "tan" => (f32::tan, Some(|z| -Complex64::I * tanh(Complex64::I * z))),
        "acos" => (f32::acos, None),
        "asin" => (f32::asin, None),
        "atan" => (f32::atan, None),
        "cosh" => (f32::cosh, Some(Complex64::cosh)),
        "sinh" => (f32::sinh, Some(Complex64::sinh)),
        "tanh" => (f32::tanh, Some(tanh)),
        "exp" => (f32::exp, Some(Complex64::exp)),
        "log" => (f32::ln, Some(Complex64::ln)),
        "log10" => (f32::log10, Some(Complex64::log10)),
        _ => (f32::sqrt, Some(Complex64::sqrt)),
    };
    if builder.expect(0, &[Dtype::Float32, Dtype::Complex64])? == Dtype::Float32 {
        return builder.pointwise(None, Pointwise::map(&format!("{name}f(in0)"), real));
    }
    let Some(complex) = complex else {
        let message = format!("there is no {name} of complex64");
        return Err(refuse("function", message, "put complex_to_real before it"));
    };
    let op = Pointwise::map(&format!("complex_{name}(in0)"), move |z: Complex32| {
        let result = complex(Complex64::new(z.re.into(), z.im.into()));
        Complex32::new(result.re as f32, result.im as f32)
    });
    builder.pointwise(None, op.include(FUNCTIONS))
}

fn exponentiate(builder: &mut Builder<'_>) -> Result<()> {
    let exponent = builder.get::<i64>("exponent")? as i32;
    let op = Pointwise::map("whole_power(in0, exponent)", move |z: Complex32| z.powi(exponent));
    builder.pointwise(None, op.include(FUNCTIONS).scalar("exponent", exponent))
}

fn threshold(builder: &mut Builder<'_>) -> Result<()> {
    let levels: (f32, f32) = (builder.get("low")?, builder.get("high")?);
    let initial: f32 = builder.get("initial")?;
    push_serial(builder, levels, initial, |&(low, high), state, x: f32| {
        if x > high || x < low {
            *state = f32::from(x > high);
        }
        *state
    })
}

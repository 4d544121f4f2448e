//! Differential coding of uint8 symbols, with 0 before the first.

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Dtype, Kind, Param};

use crate::each_output::EachOutput;
use crate::refusal::refuse;
use crate::serial::push_serial;

pub fn types() -> [BlockType; 2] {
    let encodes = "Gives the running sum of uint8 symbols, by the modulus. It runs on the host.";
    let decodes = "Gives the step from each uint8 symbol to the next, by the modulus. As in GNU \
                   Radio a step down wraps at 2^32, so this undoes diff_encoder only if the modulus \
                   is a power of two.";
    let coding = "With nrzi, which needs a modulus of 2, a change stands for 0 rather than 1.";
    let modulus = Kind::Int(1, u32::MAX.into());
    [
        BlockType::new("diff_encoder", encodes, encoder),
        BlockType::new("diff_decoder", decodes, decoder),
    ]
    .map(|block| {
        let codings = Kind::Choice(&["differential", "nrzi"]);
        block
            .param(Param::new("modulus", modulus.clone(), "How many symbols.").default(2))
            .param(Param::new("coding", codings, coding).default("differential"))
    })
}

/// The modulus, and what is added to each step.
fn coding(builder: &Builder<'_>) -> Result<(u32, u32)> {
    builder.expect(0, &[Dtype::Uint8])?;
    let modulus = builder.get::<u64>("modulus")? as u32;
    let is_nrzi = builder.get::<String>("coding")? == "nrzi";
    if is_nrzi && modulus != 2 {
        let message = format!("NRZI codes bits, not {modulus} symbols");
        return Err(refuse("modulus", message, "set modulus = 2"));
    }
    Ok((modulus, is_nrzi.into()))
}

fn encoder(builder: &mut Builder<'_>) -> Result<()> {
    let coding = coding(builder)?;
    push_serial(builder, coding, 0u8, |(modulus, bias), sum, x: u8| {
        *sum = ((u32::from(x) + u32::from(*sum) + bias) % modulus) as u8;
        *sum
    })
}

fn decoder(builder: &mut Builder<'_>) -> Result<()> {
    let ((modulus, bias), signal) = (coding(builder)?, builder.input(0).clone());
    let channels = signal.item_len();
    let cpu = move |input: &[u8], output: &mut [u8], _: &[u32]| {
        for ((y, x), last) in output.iter_mut().zip(&input[channels..]).zip(input) {
            *y = ((u32::from(*x) + bias).wrapping_sub((*last).into()) % modulus) as u8;
        }
    };
    let function = EachOutput::new(kernel_file!("outputs/difference.cuh"), cpu)
        .define("CHANNELS", channels)
        .define("BIAS", bias)
        .define("MODULUS", format!("{modulus}u"));
    let stage = function.stage(builder, signal);
    builder.push(stage.history(1))
}

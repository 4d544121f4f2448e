//! The `pointwise` block: an expression, which fuses with its neighbours.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use anyhow::Result;
use cuflow_core::{BlockType, Builder, Dtype, KernelFile, Kind, Param, Pointwise, Signal};

use super::HEADER;
use super::constants::{self, Constant};
use super::diagnose::{AFTER_EXPR, Context, EXPR};
use super::names::Names;
use super::ports::{Convention, Ports, Shape};
use super::source::Source;
use crate::refusal::refuse;

const GLUE: KernelFile = kernel_file!("custom/pointwise.cuh");
const CONVENTION: Convention = Convention { input: "x", unstated: Shape::Any };

pub fn block_type() -> BlockType {
    let doc = "Applies a CUDA C++ expression to each element. It fuses with its neighbours, and \
               needs a GPU. See docs/inline-cuda.md.";
    let expr = "An expression for each output, in the inputs, `params`, `index` and `element`.";
    let inputs = "Each input, as NAME, TYPE or NAME: TYPE. A generator has [].";
    let outputs = "Each output, likewise. By default its type is the first input's.";
    BlockType::new("pointwise", doc, build)
        .inputs(&["x"])
        .interface_from(|inquiry| CONVENTION.interface(inquiry))
        .param(Param::new("expr", Kind::Texts, expr))
        .param(Param::new("inputs", Kind::Texts, inputs).default("x"))
        .param(Param::new("outputs", Kind::Texts, outputs).default("out"))
}

/// A name in the expression: its type, and how it is got from what the fused kernel has.
struct Operand {
    name: String,
    cuda_type: String,
    argument: String,
}

fn build(builder: &mut Builder<'_>) -> Result<()> {
    let ports = CONVENTION.ports(builder)?;
    let outputs = ports.signals(builder)?;
    check_shapes(builder, &outputs)?;
    let inputs: Vec<Dtype> = (0..ports.inputs.len()).map(|n| builder.input(n).dtype).collect();
    let constants = constants::read(builder)?;
    let operands = operands(&ports, &inputs, &constants)?;
    let list =
        |part: fn(&Operand) -> String| operands.iter().map(part).collect::<Vec<_>>().join(", ");

    let parameters = list(|operand| format!("{} {}", operand.cuda_type, operand.name));
    let mut functions = String::new();
    for (number, expression) in expressions(builder, outputs.len())?.iter().enumerate() {
        let (dtype, stated) = (outputs[number].dtype, ports.outputs[number].dtype.is_some());
        let last = expression.lines().count();
        functions += &format!(
            "#line 1 \"<generated>\"\nINLINE {dtype} cuflow_output{number}({parameters}) {{\n\
             return custom::result<{dtype}, {stated}>(\n\
             #line 1 \"{EXPR}\"\n{expression}\n#line {last} \"{EXPR}\"\n{AFTER_EXPR}\n"
        );
    }
    // Fused blocks are compiled together. Those with the same code share a namespace.
    let source = Source::read(builder)?;
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(source.enclosed("", &functions));
    let namespace = format!("custom::block_{hash:016x}");

    let arguments = list(|operand| operand.argument.clone());
    let call = |number| format!("{namespace}::cuflow_output{number}({arguments})");
    let calls: Vec<String> = (0..outputs.len()).map(call).collect();
    let typed: Vec<_> =
        outputs.iter().zip(&calls).map(|(out, call)| (out.dtype, &**call)).collect();
    let op = Pointwise::on_gpu(&inputs, &typed)
        .include(HEADER)
        .include(GLUE)
        .include_text(format!("block_{hash:016x}.cuh"), source.enclosed(&namespace, &functions));
    let op = constants.iter().enumerate().fold(op, |op, (number, constant)| {
        match constant.form.is_in_memory() {
            true => op.table(format!("param{number}"), &constant.bytes),
            false => op.scalar(format!("param{number}"), constant.word()),
        }
    });

    builder.needs_gpu()?;
    let names = format!(
        "`expr` is one C++ expression in {}\nvariables of the flowgraph reach it through `params`, \
         and functions through `code`",
        parameters.replace("custom::", "")
    );
    let context = Context { param: "expr", entry: "", names: &names };
    builder.check_pointwise(&op).map_err(|error| context.explain(error))?;
    match inputs.is_empty() {
        true => builder.generate(&outputs[0], op),
        false => builder.pointwise(None, op),
    }
}

fn check_shapes(builder: &Builder<'_>, outputs: &[Signal]) -> Result<()> {
    let first = if builder.input_count() > 0 { builder.input(0) } else { &outputs[0] };
    match outputs.iter().find(|output| output.shape != first.shape) {
        None => Ok(()),
        Some(other) => {
            let message = format!("its ports differ in shape: {first} and {other}");
            Err(refuse("outputs", message, "to change the shape, use a `kernel` block"))
        }
    }
}

fn expressions(builder: &Builder<'_>, outputs: usize) -> Result<Vec<String>> {
    let written: Vec<String> = builder.get("expr")?;
    if written.len() != outputs {
        let message = format!("`expr` has {} and `outputs` has {outputs}", written.len());
        let help = "give an expression for each output, as in expr = [\"x.re\", \"x.im\"] with \
                    outputs = [\"i: float32\", \"q: float32\"]";
        return Err(refuse("expr", message, help));
    }
    let tidy = |text: &String| match text.trim_end().trim_end_matches(';') {
        "" => Err(refuse("expr", "the expression is empty", "write one, such as \"2 * x\"")),
        text => Ok(text.to_owned()),
    };
    written.iter().map(tidy).collect()
}

fn operands(ports: &Ports, inputs: &[Dtype], constants: &[Constant]) -> Result<Vec<Operand>> {
    let mut names = Names::new(&["index", "element"]);
    let mut operands = Vec::new();
    let mut add = |name: &str, cuda_type: String, argument: String| {
        operands.push(Operand { name: name.into(), cuda_type, argument });
    };
    for (number, (port, dtype)) in ports.inputs.iter().zip(inputs).enumerate() {
        names.claim(&port.name, "inputs")?;
        add(&port.name, dtype.to_string(), format!("in{number}"));
    }
    for (number, Constant { form, .. }) in constants.iter().enumerate() {
        names.claim(&form.name, "params")?;
        let dtype = form.dtype;
        let argument = match form.len {
            Some(_) => format!("{{(const {dtype}*)param{number}}}"),
            None if form.is_in_memory() => format!("*(const {dtype}*)param{number}"),
            None => format!("custom::unpack<{dtype}>(param{number})"),
        };
        add(&form.name, form.cuda_type(), argument);
    }
    // Signed, so that `element - 512` is what it looks like.
    add("index", "int64".into(), "index".into());
    add("element", "int32".into(), "element".into());
    Ok(operands)
}

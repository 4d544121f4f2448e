//! The `cuflow` command: its arguments, and what each subcommand is.

mod blocks;
mod doctor;
mod examples;
mod flowgraph;
mod new;
pub(crate) mod plan;
mod progress;
mod run;
pub(crate) mod text;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::{Parser, Subcommand};
use cuflow_core::Registry;
use cuflow_file::Diagnostic;

pub use flowgraph::DeviceChoice;
use flowgraph::FlowgraphArgs;

use crate::logging::log_to_stderr;

const AFTER_HELP: &str = "\
Examples:
  cuflow examples flowgraphs
  cuflow run flowgraphs/quickstart.toml
  cuflow run flowgraphs/nbfm.toml --set input=capture.sigmf --set offset=30k
  cuflow blocks fir_filter

Exit status: 0 done, or stopped by Ctrl-C; 1 the run failed; 2 bad usage or a bad flowgraph.";

/// Runs flowgraphs for software-defined radio on a GPU, or on the CPU where there is none.
#[derive(Parser)]
#[command(name = "cuflow", version, after_help = AFTER_HELP)]
struct Arguments {
    /// Log what happens; give it twice for more
    #[arg(short, long, global = true, display_order = 100, action = clap::ArgAction::Count)]
    verbose: u8,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a flowgraph
    Run(FlowgraphArgs),
    /// Check a flowgraph and show how it would run, without touching any output
    Plan {
        #[command(flatten)]
        flowgraph: FlowgraphArgs,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the block types, or describe one
    Blocks {
        /// The type to describe
        #[arg(value_name = "TYPE")]
        name: Option<String>,
        /// Print the whole reference as Markdown
        #[arg(long, conflicts_with = "name")]
        markdown: bool,
        /// List the ids of GNU Radio Companion's blocks that can run
        #[arg(long, conflicts_with_all = ["name", "markdown"])]
        grc: bool,
    },
    /// List the example flowgraphs, or write them into a folder
    Examples {
        /// Where to write them. A file that is there already is left as it is
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
    },
    /// Make a Rust crate with a block of your own, whose binary is this command plus that block
    New(new::NewArgs),
    /// Show what was found of CUDA, test it, and say how to mend what is missing
    Doctor,
    /// Measure workloads beside the bare-CUDA ceiling of each
    Bench(crate::bench::BenchArgs),
}

/// A mistake in what the user asked for, as opposed to a failure in doing it.
#[derive(Debug)]
pub(crate) struct Usage(pub String);

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// Runs the `cuflow` command on this process's arguments, with these block types.
///
/// The status is 0 when done or stopped by a signal, 1 when the run failed, and 2 for bad usage or
/// a bad flowgraph.
pub fn run_command(registry: &Registry) -> ExitCode {
    run_command_with(registry, std::env::args_os()).into()
}

/// As [`run_command`], on these arguments, of which the first is the program's name.
pub fn run_command_with(registry: &Registry, arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => dispatch(arguments, registry),
        Err(mistake) if mistake.use_stderr() => {
            let _ = mistake.print();
            return 2;
        }
        Err(help_or_version) => check_printed(help_or_version.print()),
    };
    let Err(error) = outcome else {
        return 0;
    };
    if error.is::<Diagnostic>() {
        note(&error.to_string());
    } else {
        note(&format!("error: {error:#}"));
    }
    if error.is::<Diagnostic>() || error.is::<Usage>() { 2 } else { 1 }
}

fn dispatch(arguments: Arguments, registry: &Registry) -> anyhow::Result<()> {
    log_to_stderr(arguments.verbose);
    match arguments.command {
        Command::Run(flowgraph) => run::run(&flowgraph, registry),
        Command::Plan { flowgraph, json } => plan::show(&flowgraph, registry, json),
        Command::Blocks { grc: true, .. } => print(&cuflow_file::grc_ids().join("\n")),
        Command::Blocks { name, markdown, .. } => blocks::show(registry, name.as_deref(), markdown),
        Command::Examples { folder: None } => examples::list(),
        Command::Examples { folder: Some(folder) } => examples::write(&folder),
        Command::New(arguments) => new::create(&arguments, registry),
        Command::Doctor => doctor::examine(),
        Command::Bench(arguments) => crate::bench::bench(&arguments),
    }
}

/// Prints a line on standard error, if that is still open.
pub(crate) fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Prints a command's result.
pub(crate) fn print(text: &str) -> anyhow::Result<()> {
    check_printed(writeln!(io::stdout(), "{}", text.trim_end()))
}

/// A reader that has had enough, as `head` does, is no error.
fn check_printed(outcome: io::Result<()>) -> anyhow::Result<()> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

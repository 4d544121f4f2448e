//! `cuflow bench`: each workload as a flowgraph, beside what the card does with no framework.

mod app;
mod bare;
mod endpoints;
mod noise;
mod overlap;
mod trial;
mod workloads;

use std::time::Duration;

use anyhow::{Context, Result};
use cuflow_core::{Device, Dtype, Options, suggest};
use cuflow_reference::Step;
use serde_json::{Map, Value, json};

use crate::command::text::table;
use crate::command::{DeviceChoice, Usage, note, print};
use bare::Bare;
use workloads::{Ceiling, Workload, family};

#[derive(clap::Args)]
pub struct BenchArgs {
    /// The workloads to run, each with its neighbours [default: all]
    #[arg(value_name = "WORKLOAD")]
    names: Vec<String>,
    /// The card: cuda or cuda:N
    #[arg(long, default_value = "cuda")]
    device: DeviceChoice,
    /// Report the median of this many runs
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn bench(arguments: &BenchArgs) -> Result<()> {
    let mut workloads = workloads::all();
    let is_named = |workload: &Workload, name: &String| {
        workload.name == *name || family(&workload.name) == name
    };
    if let Some(name) =
        arguments.names.iter().find(|name| !workloads.iter().any(|w| is_named(w, name)))
    {
        let mut families: Vec<&str> =
            workloads.iter().map(|workload| family(&workload.name)).collect();
        families.dedup();
        return Err(
            Usage(format!("there is no workload `{name}`; {}", suggest(name, families))).into()
        );
    }
    workloads.retain(|w| {
        arguments.names.is_empty() || arguments.names.iter().any(|name| is_named(w, name))
    });

    let (device, _) = arguments.device.open()?;
    let bare = Bare::new(&device).context("the benchmarks compare with bare CUDA")?;
    let mut results = Map::new();
    for workload in &workloads {
        let name = &workload.name;
        note(&format!("measuring {name}"));
        let result = measure(workload, &device, &bare, arguments.runs)
            .with_context(|| format!("workload `{name}`"))?;
        results.insert(name.clone(), result);
    }
    let name = &device.info().name;
    match arguments.json {
        true => print(&format!("{:#}", json!({"device": name, "workloads": results}))),
        false => print(&format!("{name}, median of {}\n\n{}", arguments.runs, tabulate(&results))),
    }
}

fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get((values.len() as f64 * share) as usize).copied().unwrap_or(f64::NAN)
}

fn microseconds(times: &[Duration], share: f64) -> f64 {
    quantile(times.iter().map(|time| time.as_secs_f64() * 1e6).collect(), share)
}

/// Runs the workload and its ceiling by turns, so that both meet the same conditions.
fn measure(workload: &Workload, device: &Device, bare: &Bare, runs: u32) -> Result<Value> {
    let Workload { chain, ceiling, .. } = workload;
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("noise.ci16");
    let expected = match ceiling {
        Ceiling::Read => {
            chain.expected_of(trial::write_noise(&file, chain.source.dtype, chain.source.items)?)
        }
        _ => chain.expected(device)?,
    };
    let item_size = chain.source.dtype.size() as f64;
    let (mut timings, mut ceilings, mut bare_trips, mut worst) =
        (Vec::new(), Vec::new(), Vec::new(), 0f64);
    for _ in 0..runs {
        let (timing, error) = match ceiling {
            Ceiling::Read => chain.run_on_files(device, &expected, &file)?,
            _ => chain.run(device, &expected)?,
        };
        timings.push(timing);
        worst = worst.max(error);
        ceilings.push(match *ceiling {
            Ceiling::Memory(bytes) => bare.memory()? / bytes,
            Ceiling::OneKernel { items, times, rounds } => bare.one_kernel(items, times, rounds)?,
            Ceiling::Chain { items, stages, rounds } => bare.chain(items, stages, rounds)?,
            Ceiling::Cufft(size) => bare.cufft(size)?,
            Ceiling::Upload => bare.bus(false)? / item_size,
            Ceiling::BothWays => bare.bus(true)? / item_size,
            Ceiling::Read => bare.read(&file)? / item_size,
            Ceiling::RoundTrip(items) => {
                bare_trips.extend(bare.round_trips(items, 3000)?);
                continue;
            }
        });
    }
    let median = |of: fn(&trial::Timing) -> f64| quantile(timings.iter().map(of).collect(), 0.5);
    let trips: Vec<Duration> =
        timings.iter().flat_map(|timing| timing.round_trips.clone()).collect();
    let (rate, limit) = match *ceiling {
        Ceiling::RoundTrip(items) => {
            let rate = |trips| items as f64 * 1e6 / microseconds(trips, 0.5);
            (rate(&trips), rate(&bare_trips))
        }
        _ => (median(|timing| timing.rate), quantile(ceilings, 0.5)),
    };
    let mut result = json!({
        "gsps": rate / 1e9,
        "ceiling": ceiling.name(),
        "ceiling_gsps": limit / 1e9,
        "ratio": rate / limit,
        "error": worst,
        "cores": median(|timing| timing.cores),
    });
    match ceiling {
        Ceiling::RoundTrip(_) => {
            result["median_us"] = microseconds(&trips, 0.5).into();
            result["p99_us"] = microseconds(&trips, 0.99).into();
            result["ceiling_median_us"] = microseconds(&bare_trips, 0.5).into();
        }
        Ceiling::BothWays if !chain.options.fuse => {
            result["overlap"] = overlap::measure(chain, device, &expected)?.into()
        }
        _ => {}
    }
    Ok(result)
}

fn tabulate(results: &Map<String, Value>) -> String {
    let header = ["workload", "GS/s", "ceiling", "GS/s", "ratio", "error", "cores", ""];
    let mut rows = vec![header.map(String::from).to_vec()];
    for (name, result) in results {
        let number = |key: &str| result[key].as_f64().unwrap_or(f64::NAN);
        let remark = if result.get("median_us").is_some() {
            let (median, p99, bare) =
                (number("median_us"), number("p99_us"), number("ceiling_median_us"));
            format!("median {median:.1} us, p99 {p99:.1} us; bare {bare:.1} us")
        } else if result.get("overlap").is_some() {
            format!(
                "H2D and D2H both in flight for {:.0}% of kernel time",
                100.0 * number("overlap")
            )
        } else {
            String::new()
        };
        rows.push(vec![
            name.clone(),
            format!("{:7.2}", number("gsps")),
            result["ceiling"].as_str().unwrap_or_default().into(),
            format!("{:7.2}", number("ceiling_gsps")),
            format!("{:.2}", number("ratio")),
            format!("{:.0e}", number("error")),
            format!("{:4.1}", number("cores")),
            remark,
        ]);
    }
    table(&rows)
}

/// Runs `steps` from the host and back, and returns their error against the reference.
pub(crate) fn self_test(device: &Device, steps: Vec<Step>, options: Options) -> Result<f64> {
    let chain = trial::Chain {
        options,
        ..workloads::through_host(steps, Dtype::Complex64, 12_800, 1 << 21)
    };
    Ok(chain.run(device, &chain.expected(device)?)?.1)
}

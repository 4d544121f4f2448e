//! Each number in `docs/limits.md` is the real one, and what is past it is refused in little memory.

use std::sync::{Arc, OnceLock};

use cuflow::{
    BlockType, Builder, Device, Flowfile, Kind, Options, Plan, Stage, Tag, Value, each_batch,
    each_message,
};

use crate::grc::grc;
use crate::item_counts::{ROWS, Row};
use crate::support::measure::assert_mentions;
use crate::support::patience::wait_for;
use crate::support::scratch::Scratch;
use crate::support::sketch::to_toml;
use crate::support::{Suite, Target};

const PAGE: &str = include_str!("../../docs/limits.md");

type Outcome = Result<(), String>;
/// Tries so many of something.
type Attempt = fn(usize) -> Outcome;

/// A row of the page, how far below its number an attempt must stay, and the attempts.
const LIMITS: &[(&str, usize, &[Attempt])] = &[
    ("A file", 0, &[|n| toml(&padded(&idle(), n)), |n| companion(&padded(&idle_grc(""), n))]),
    ("All parts together", 0, &[bytes_of_subgraphs, bytes_of_hierarchical_blocks]),
    ("Blocks", 0, &[blocks, grc_blocks]),
    ("Connections", 0, &[connections, grc_connections]),
    ("Nesting of parts", 0, &[nested_subgraphs, nested_hierarchical_blocks]),
    ("Nesting of lists and tables", 0, &[nested_toml, nested_yaml, nested_aliases]),
    (
        "A name",
        0,
        &[
            |n| sketch(&format!("null_source() | {} = null_sink()", "a".repeat(n))),
            |n| companion(&idle_grc(&format!("{} variable value=1", "a".repeat(n)))),
        ],
    ),
    ("Ports of a subgraph", 0, &[ports_of_a_subgraph]),
    (
        "Ports of a `.grc` block",
        0,
        &[|n| {
            let text = idle_grc(&format!("wide blocks_null_sink num_inputs={n}"));
            Flowfile::parse("main.grc", &text, &[]).map(drop).map_err(|report| report.to_string())
        }],
    ),
    ("A list or a string", 0, &[|n| expression(&costing(n))]),
    (
        "Nesting of an expression",
        1,
        &[|n| expression(&format!("{}1{}", "(".repeat(n), ")".repeat(n)))],
    ),
    ("Steps of one evaluation", 1000, &[|n| expression(&[&*costing(n / 4 + 1); 4].join(" + "))]),
    (
        "Steps of a flowgraph",
        1000,
        &[|n| through(&[&*format!("add_const(k = '{}')", costing(n / 8 + 1)); 8].join(" | "))],
    ),
    ("Taps of a filter", 0, &[|n| through(&format!("fir_filter(taps = 1, max_taps = {n})"))]),
    (
        "Taps of an equiripple design",
        8000,
        &[|n| expression(&format!("len(optfir.low_pass(1, 1, 0.1, 0.101, 3, 3, {}))", n))],
    ),
    ("A Kaiser window's beta", 0, &[|n| expression(&format!("window.kaiser(3, {n})[1]"))]),
    ("Points of an FFT", 0, &[|n| through(&format!("fft(fft_size = {n})"))]),
    (
        "Channels of a channelizer",
        0,
        &[|n| through(&format!("pfb_channelizer(channels = {n}, taps = 1)"))],
    ),
    ("An item", 0, &[|n| through(&format!("reinterpret(dtype = 'uint8', shape = {n})"))]),
    (
        "Streams split from a vector",
        0,
        &[|n| {
            let sinks = String::from_iter((0..n).map(|port| format!("\nit:{port} | null_sink()")));
            sketch(&format!(
                "null_source(shape = {n}) | it = vector_to_streams(streams = {n}){sinks}"
            ))
        }],
    ),
    ("Tags waiting on an edge", 0, &[tags]),
    ("Messages waiting for a block", 0, &[|n| messages(n, false)]),
    ("Messages waiting in a loop", 0, &[|n| messages(n, true)]),
];

pub fn add(suite: &mut Suite) {
    suite.test("limits::every_row_of_the_page_is_tried", &[], || {
        let tried = Vec::from_iter(LIMITS.iter().map(|(name, ..)| *name));
        assert_eq!(Vec::from_iter(stated().map(|(name, ..)| name)), tried);
    });
    for ((name, most, words), (_, slack, attempts)) in stated().zip(LIMITS) {
        let title = name.to_lowercase().replace(['`', '.', '\''], "").replace(' ', "_");
        suite.test(&format!("limits::{title}"), &[], move || {
            for attempt in *attempts {
                attempt(most - slack).unwrap_or_else(|error| panic!("{error}"));
                assert_mentions(&attempt(most + 1).unwrap_err(), &[&words]);
            }
        });
    }
    let cpu = &[Target::Cpu];
    suite.alone(cpu, "limits::small_files_that_ask_for_much", small_files_that_ask_for_much);
    suite.alone(cpu, "limits::every_parameter_takes_extremes", every_parameter_takes_extremes);
}

/// Each row of the page that has a number: its name, the number, and how an error words that.
fn stated() -> impl Iterator<Item = (&'static str, usize, String)> {
    PAGE.lines().filter_map(|line| {
        let mut cells = line.split('|').skip(1).map(str::trim);
        let (name, words) = (cells.next()?, cells.next()?.replace(',', ""));
        let (digits, unit) = words.split_once(' ').unwrap_or((&words, ""));
        let number: usize = match digits.strip_prefix("2^") {
            Some(power) => 1 << power.parse::<u32>().ok()?,
            None => digits.parse().ok()?,
        };
        Some(match unit {
            "MiB" => (name, number << 20, words),
            "GiB" => (name, number << 30, words),
            _ => (name, number, number.to_string()),
        })
    })
}

/// Plans the first of these files.
fn plan(files: &[(&str, &str)]) -> Outcome {
    let scratch = Scratch::new();
    files.iter().for_each(|(name, text)| scratch.write(name, text.as_bytes()));
    let mut options = Options::default();
    (options.batch, options.ring_batches) = (Some(1), Some(0));
    let planned = Flowfile::load(&scratch.path(files[0].0), &[]).and_then(|file| {
        let plan = Plan::new(file.graph(), &scratch.registry, &Device::cpu(), &options);
        plan.map(drop).map_err(|error| file.explain(&error))
    });
    // The lines that it quotes may have any number.
    let is_its_own = |line: &&str| line.starts_with("error") || line.contains("= help");
    planned.map_err(|report| report.to_string().lines().filter(is_its_own).collect())
}

fn toml(text: &str) -> Outcome {
    plan(&[("main.toml", text)])
}

fn companion(text: &str) -> Outcome {
    plan(&[("main.grc", text)])
}

fn sketch(sketch: &str) -> Outcome {
    toml(&to_toml(sketch))
}

fn through(links: &str) -> Outcome {
    sketch(&format!("null_source() | {links} | null_sink()"))
}

fn expression(text: &str) -> Outcome {
    toml(&format!(
        "{}k = {{ type = 'add_const', k = '{text}' }}",
        idle().replace("b0 ->", "b0 -> k ->")
    ))
}

/// An expression that makes a string of this length, which takes as many steps and a few more.
fn costing(steps: usize) -> String {
    format!("(str(1) * {steps} and 1)")
}

fn idle() -> String {
    to_toml("null_source() | null_sink()")
}

fn idle_grc(more: &str) -> String {
    grc("", &format!("a blocks_null_source\nb blocks_null_sink\na > b\n{more}"))
}

fn hierarchical(id: &str, lines: &str) -> String {
    grc(&format!("id: {id}, generate_options: hb"), lines)
}

fn padded(text: &str, bytes: usize) -> String {
    format!("{text}#{}", " ".repeat(bytes - text.len() - 1))
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

fn bytes_of_subgraphs(bytes: usize) -> Outcome {
    let main = lines(64, |n| format!("blocks.b{n}.type = 'part.toml'"));
    plan(&[("main.toml", &main), ("part.toml", &padded(&idle(), bytes.div_ceil(64)))])
}

fn bytes_of_hierarchical_blocks(bytes: usize) -> Outcome {
    let part = padded(&hierarchical("part", ""), bytes.div_ceil(64));
    plan(&[("main.grc", &idle_grc(&lines(64, |n| format!("p{n} part")))), ("part.grc", &part)])
}

fn blocks(count: usize) -> Outcome {
    through(&vec!["conjugate()"; count - 2].join(" | "))
}

fn grc_blocks(count: usize) -> Outcome {
    companion(&idle_grc(&lines(count - 2, |n| format!("s{n} blocks_null_sink\na > s{n}"))))
}

/// Each of `count` connections, among few blocks.
fn crossed(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).map(|n| (n / 500, n % 500))
}

fn connections(count: usize) -> Outcome {
    let chains = Vec::from_iter(crossed(count).map(|(from, to)| format!("a{from} -> b{to}")));
    let blocks = lines(500, |n| {
        format!(
            "a{n} = {{ type = 'message_strobe', message = 1, period = 1 }}\nb{n}.type = 'message_debug'"
        )
    });
    let text = format!("connect = {chains:?}\n[blocks]\n{blocks}");
    Flowfile::parse("main.toml", &text, &[]).map(drop).map_err(|report| report.to_string())
}

fn grc_connections(count: usize) -> Outcome {
    let wires =
        String::from_iter(crossed(count - 1).map(|(from, to)| format!("off:{from} > b:{to}\n")));
    companion(&idle_grc(&format!("off blocks_null_source@disabled\n{wires}")))
}

/// Plans files that each use the next, and then `last`.
fn nested(depth: usize, extension: &str, user: impl Fn(usize) -> String, last: String) -> Outcome {
    let texts = (0..depth).map(user).chain([last]);
    let files =
        Vec::from_iter(texts.enumerate().map(|(n, text)| (format!("{n}.{extension}"), text)));
    plan(&Vec::from_iter(files.iter().map(|(name, text)| (&**name, &**text))))
}

fn nested_subgraphs(depth: usize) -> Outcome {
    nested(depth, "toml", |level| format!("blocks.b.type = '{}.toml'", level + 1), idle())
}

fn nested_hierarchical_blocks(depth: usize) -> Outcome {
    let user = |level: usize| match level {
        0 => idle_grc("p part1"),
        _ => hierarchical(&format!("part{level}"), &format!("p part{}", level + 1)),
    };
    nested(depth, "grc", user, hierarchical(&format!("part{depth}"), ""))
}

fn brackets(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

fn nested_toml(depth: usize) -> Outcome {
    toml(&idle().replace("here = '.'", &format!("x = {}", brackets(depth - 2))))
}

fn nested_yaml(depth: usize) -> Outcome {
    companion(&format!("{}x: {}", idle_grc(""), brackets(depth - 1)))
}

fn nested_aliases(depth: usize) -> Outcome {
    let aliases = lines(depth - 1, |n| format!("a{0}: &a{0} [*a{n}]", n + 1));
    companion(&format!("{}a0: &a0 x\n{aliases}", idle_grc("")))
}

fn ports_of_a_subgraph(count: usize) -> Outcome {
    let ports = Vec::from_iter((0..count).map(|n| format!("p{n}")));
    let chains = Vec::from_iter(ports.iter().map(|port| format!("{port} -> log")));
    let part = format!(
        "message_inputs = {ports:?}\nconnect = {chains:?}\nblocks.log.type = 'message_debug'"
    );
    plan(&[("main.toml", "blocks.it.type = 'part.toml'"), ("part.toml", &part)])
}

fn run(block_type: BlockType, sketch: &str) -> Outcome {
    let mut scratch = Scratch::new();
    scratch.registry.add(block_type);
    let run = scratch.plan(sketch, &Device::cpu(), &Options::default()).start().unwrap();
    wait_for(run).map(drop).map_err(|error| format!("{error:#}"))
}

fn tags(count: usize) -> Outcome {
    let litter = BlockType::new("litter", "", move |builder| {
        let work = each_batch(move |work| {
            (0..count).try_for_each(|_| work.add_tag(0, Tag::new(0, "", true)))
        });
        builder.push(Stage::host(vec![builder.input(0).clone()], |_| Ok(work)))
    });
    run(litter, "null_source() | head(items = 1) | litter() | tag_gate() | null_sink()")
}

/// The block's first message has it post these, which nothing takes meanwhile, and end the run.
fn messages(count: usize, in_loop: bool) -> Outcome {
    let (taken, posted) = (Arc::new(OnceLock::new()), Arc::new(OnceLock::new()));
    let build = move |builder: &mut Builder<'_>| {
        let (taken, posted) = (taken.clone(), posted.clone());
        let block = each_message(move |_, message, outbox| {
            if message == Value::Int(1) {
                // Another block takes one, and holds it until all are posted.
                if !in_loop {
                    outbox.post(0, 0)?;
                    taken.wait();
                }
                let all = (0..count).try_for_each(|_| outbox.post(0, 0));
                posted.set(all.map_err(|error| error.to_string())).unwrap();
            }
            taken.get_or_init(|| ());
            Err(cuflow::anyhow::anyhow!("{:?}", posted.wait()))
        });
        builder.push(Stage::host(Vec::new(), |_| Ok(block)))
    };
    let ports = BlockType::new("flood", "", build).inputs(&[]).outputs(&[]);
    let flood = ports.message_inputs(&["in"]).message_outputs(&["out"]);
    let receiver = if in_loop { "first" } else { "flood()" };
    let strobe = "message_strobe(message = 1, period = 1e-6, count = 1)";
    let error = run(flood, &format!("{strobe} | first = flood() | {receiver}")).unwrap_err();
    if error.contains("Ok(())") { Ok(()) } else { Err(error) }
}

fn assert_peak_below(mebibytes: usize, after: &str) {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let peak = peak.trim_end_matches("kB").trim().parse::<usize>().unwrap() >> 10;
    assert!(peak < mebibytes, "{peak} MiB were in use after {after}");
}

fn small_files_that_ask_for_much(_: Target) {
    let refuses = |what: &str, outcome: Outcome, words: &str| {
        assert_mentions(&outcome.unwrap_err(), &[words]);
        assert_peak_below(256, what);
    };
    let tenfold = |level: usize| lines(10, |n| format!("blocks.b{n}.type = '{}.toml'", level + 1));
    refuses("a trillion subgraphs", nested(12, "toml", tenfold, idle()), "10000 blocks");
    let tenfold = |level: usize| match (level, lines(10, |n| format!("p{n} part{}", level + 1))) {
        (0, uses) => idle_grc(&uses),
        (_, uses) => hierarchical(&format!("part{level}"), &uses),
    };
    let last = hierarchical("part12", "");
    refuses("a trillion hierarchical blocks", nested(12, "grc", tenfold, last), "10000 blocks");
    let lanes = lines(1000, |n| format!("s{n} blocks_null_sink num_inputs=4096"));
    refuses("wide blocks", companion(&idle_grc(&lanes)), "10000 blocks");

    let chain = idle().replace("b0 -> b1", "${'b0 -> ' * 500k} b1");
    refuses("a computed chain", toml(&chain), "100000 connections");
    let crossing = lines(1000, |n| {
        format!("a{n} blocks_null_source\nb{n} blocks_null_sink\na{n} > to\nfrom > b{n}")
    }) + "to virtual_sink stream_id=s\nfrom virtual_source stream_id=s";
    refuses("a virtual crossing", companion(&idle_grc(&crossing)), "100000 connections");

    let block = format!("{{name: v, id: x, parameters: {{x: {}}}}}", "a".repeat(100_000));
    let aliases = format!("options: {{}}\nblocks: [&b {block}{}]", ", *b".repeat(100_000));
    refuses("aliases of a block", companion(&aliases), "16 MiB");
    refuses("deep TOML lists", nested_toml(100_000), "32 levels");
    refuses("a deep TOML key", toml(&format!("{}a = 1", "a.".repeat(100_000))), "32 levels");
    refuses("deep YAML", nested_yaml(100_000), "32 levels");

    let strobes = lines(1000, |n| {
        format!("blocks.b{n} = {{ type = 'message_strobe', period = 1, message = '${{big}}' }}")
    });
    let copies = format!("vars.big = '${{str(1) * 1M}}'\n{strobes}");
    refuses("copies of a variable", toml(&copies), "steps in all");
    let part = "inputs = 'in'\nconnect = 'in -> a -> b'\nvars.x = '${len(str(1) * input_len * 1M)}'
        blocks = { a = { type = 'add_const', k = 'x' }, b.type = 'null_sink' }";
    let uses = to_toml(&("x = null_source()\n".to_owned() + &"x | part.toml()\n".repeat(1000)));
    let files = [("main.toml", &*uses), ("part.toml", part)];
    refuses("costly variables of subgraphs", plan(&files), "steps in all");
    let costly = lines(1000, |n| format!("h{n} blocks_head num_items={}", costing(1 << 20)));
    refuses("costly GRC parameters", companion(&idle_grc(&costly)), "steps in all");
    let keys = lines(100_000, |n| format!("blocks.b.k{n} = 1")) + "blocks.b.type = 'message_debug'";
    refuses("many parameters", toml(&keys), "no parameter `k0`");
    let name = "a".repeat(1 << 20);
    refuses("a long unknown name", expression(&name), "unknown name");
}

/// The blocks that `ROWS` lacks. Planning opens none of their sockets or devices.
const MORE_ROWS: &[(&str, &str)] = &[
    ("app_sink()", "f32"),
    ("app_source()", ""),
    ("audio_sink()", "f32"),
    ("audio_source(rate = 48e3)", ""),
    ("rtl_tcp_source(rate = 1e6, frequency = 1e8)", ""),
    ("soapy_sink(frequency = 1e8)", "cf32"),
    ("soapy_source(rate = 1e6, frequency = 1e8)", ""),
    ("udp_sink(port = 9)", "cf32"),
    ("udp_source(port = 9)", ""),
    ("zeromq_message_sink()", ""),
    ("zeromq_message_source()", ""),
    ("zeromq_sink()", "cf32"),
    ("zeromq_source()", ""),
];

fn extremes(kind: &Kind) -> Vec<Value> {
    let whole = [i64::MIN, -1, 0, 1, 1 << 40, i64::MAX].map(Value::Int);
    let real = [-f64::MAX, -3e38, 5e-324, 1e-9, 1e12, 3e38, f64::MAX, f64::NAN].map(Value::Real);
    let lists = [vec![], vec![1i64 << 20; 4], vec![i64::MAX; 2], vec![0, 0]].map(Value::from);
    match kind {
        Kind::Int(least, _) => [&whole[..], &[*least, 1 << 31].map(Value::Int)].concat(),
        Kind::Real | Kind::Positive | Kind::Number => [&whole[..], &real].concat(),
        Kind::Shape | Kind::Reals | Kind::Numbers => [&whole[..], &real, &lists].concat(),
        _ => Vec::new(),
    }
}

fn every_parameter_takes_extremes(_: Target) {
    let (scratch, mut tried, mut panics) = (Scratch::new(), 0, Vec::new());
    scratch.write("zeros.bin", &[0u8; 4096]);
    scratch.write("meta.dat", include_bytes!("../oracles/file_meta/inline.dat"));
    let here = [("here".into(), scratch.folder().to_str().unwrap().into())];
    let rows = ROWS.iter().map(|(block, input, _): &Row| (*block, *input));
    for (block, input) in rows.chain(MORE_ROWS.iter().copied()) {
        let known = scratch.registry.get(block.split_once('(').unwrap().0).unwrap();
        let source = match input.split_once('[') {
            Some((format, axes)) => format!("format = '{format}', shape = [{axes}"),
            None => format!("format = '{input}'"),
        };
        let sketch = format!("it = {block}\n")
            + &lines(known.interface.inputs.len(), |port| {
                format!("<zeros.bin({source}, scale = false, rate = 1e6) | it:{port}")
            })
            + &lines(known.interface.outputs.len(), |port| format!("it:{port} | null_sink()"));
        let file = Flowfile::parse("main.toml", &to_toml(&sketch), &here).unwrap();
        let plan = |graph: &cuflow::Graph| {
            Plan::new(graph, &scratch.registry, &Device::cpu(), &Options::default())
        };
        plan(file.graph()).unwrap_or_else(|error| panic!("{block}: {error}"));
        for param in &known.params {
            for value in extremes(&param.kind) {
                let case = format!("{} with {} = {value}", known.name, param.name);
                let mut graph = file.graph().clone();
                graph.set("it", param.name, value).unwrap();
                let error =
                    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| plan(&graph).err()));
                if error.map_or(true, |error| error.is_some_and(|e| e.message.contains("panicked")))
                {
                    panics.push(case.clone());
                }
                assert_peak_below(256, &case);
                tried += 1;
            }
        }
    }
    assert!(panics.is_empty(), "{panics:#?}");
    assert!(tried > 3000, "only {tried} were tried");
}

//! Mistakes in subgraphs and in their use, and the limits on them.

use crate::support::{Folder, around, assert_blames};

const SUB: &str = "inputs = ['in']
outputs = ['out']
connect = ['in -> p -> out']
[vars]
k = { value = 1.0, max = 10 }
[blocks.p]
type = 'probe'
x = 'k'
";
const USED: &str = "used here, as `it`";

fn main_file() -> String {
    around("gain = 2", "type = 'sub.toml'\nk = 'gain'")
}

#[test]
fn a_report_shows_the_inner_line_and_each_use() {
    let outer = SUB.replace("'probe'\nx =", "'inner.toml'\nk =");
    let inner = SUB.replace("x = 'k'", "x = '1 / (k - 2)'");
    let files = [("main.toml", &*main_file()), ("sub.toml", &outer), ("inner.toml", &inner)];
    let expected = "error: block `it/p/p`: division by zero
 --> inner.toml:8:6
  |
8 | x = '1 / (k - 2)'
  |      ^^^^^^^^^^^
  |
 ::: sub.toml:7:8
  |
7 | type = 'inner.toml'
  |        ------------ used here, as `it/p`
  |
 ::: main.toml:9:8
  |
9 | type = 'sub.toml'
  |        ---------- used here, as `it`
  |
  = help: ";
    let report = Folder::new(&files).refusal();
    assert!(report.starts_with(expected), "{report}");
}

#[test]
fn mistakes_within_a_subgraph_point_into_it() {
    // An edit to the file; then the line, the text underlined and a part of the report.
    let cases = [
        ("x = 'k'", "x = 'gain'", 8, "gain", "unknown name"),
        ("x = 'k'", "y = 1", 8, "y = 1", "no parameter `y`"),
        ("x = 'k'", "x = k", 8, "k", "not valid TOML"),
        ("'probe'", "'prob'", 7, "'prob'", "`probe`?"),
        ("'probe'", "'${input_rate}'", 7, "input_rate", "not known yet"),
        ("'probe'", "'sub.toml'", 7, "'sub.toml'", "sub.toml uses itself"),
        ("'probe'", "'./main.toml'", 7, "'./main.toml'", "main.toml uses itself"),
        ("[vars]", "[vars]\nn = { unit = 'Hz' }", 5, "n", "as n = VALUE, in Hz"),
        ("[vars]", "[vars]\npriority = 1", 5, "priority", "rename it"),
        ("[vars]", "device = 'cpu'\n[vars]", 4, "device", "cannot choose the run's device"),
        ("max = 10", "max = '1 / (input_len - 1)'", 5, "1 / (input_len - 1)", "by zero"),
        ("in -> p", "inn -> p", 3, "inn -> p", "`in`?"),
        ("in -> p", "zeros -> p", 3, "zeros -> p", "no block named `zeros`"),
        ("in -> p", "in -> p:3', 'p", 3, "in -> p:3", "main.toml:1:"),
        ("in -> p", "out -> p", 3, "out -> p", "can only end a chain"),
        ("-> out'", "-> in'", 3, "p -> in", "can only start a chain"),
        ("in -> p", "p", 1, "'in'", "input `in` is not connected within"),
        ("p -> out'", "p'", 2, "'out'", "output `out` is not connected within"),
        ("-> out'", "-> out', 'in -> out'", 3, "in -> out", "fed twice"),
        ("['in']", "['in', 'in']", 1, "'in'", "two inputs"),
        ("['in']", "['p']", 1, "'p'", "a port and a block"),
        ("['in']", "['0']", 1, "'0'", "its number"),
        ("['in']", "['a b']", 1, "'a b'", "spaces"),
        ("['in']", "2", 1, "2", "name each port"),
        ("inputs = ['in']\noutputs = ['out']", "\n", 3, "in -> p", "declares its ports"),
    ];
    for (old, new, line, culprit, part) in cases {
        let files = [("main.toml", &*main_file()), ("sub.toml", &SUB.replace(old, new))];
        let report = Folder::new(&files).refusal();
        assert_blames(&report, culprit, &[&format!("--> sub.toml:{line}:"), part, USED]);
    }
}

#[test]
fn mistakes_in_its_use_point_there() {
    let cases = [
        ("'sub.toml'", "'sbu.toml'", 9, "'sbu.toml'", "`sub.toml`?"),
        ("'sub.toml'", "'no/sub.toml'", 9, "'no/sub.toml'", "from this file's folder"),
        ("'sub.toml'", "'subgraph'", 9, "'subgraph'", "file as the type"),
        ("k = 'gain'", "kk = 1", 10, "kk = 1", "sub.toml has no parameter `kk`"),
        ("k = 'gain'", "k = '2 * gian'", 10, "gian", "`gain`?"),
        ("k = 'gain'", "k = '2 +* 1'", 10, "*", "a value"),
        ("k = 'gain'", "k = 11", 10, "k = 11", "at most 10, not 11"),
        ("k = 'gain'", "k = 'input_rate'", 10, "k = 'input_rate'", "at most 10, not 48000"),
        ("k = 'gain'", "k = 'input_freq'", 10, "input_freq", "set `frequency` on the source"),
        ("k = 'gain'", "k = true", 10, "k = true", "`k`: expected a number"),
        ("k = 'gain'", "k = { a = 1 }", 10, "{ a = 1 }", "not a table"),
        ("k = 'gain'", "device = 'gpu'", 10, "device = 'gpu'", "cuda"),
        ("> it -> drain", "> it:1', 'it -> drain", 1, "pace -> it:1", "choose from `it:in`"),
        ("> it -> drain", "> itt -> drain", 1, "pace -> itt", "`it`?"),
        ("> it -> drain", "> it', 'pace -> drain", 8, "it", "null_sink"),
        ("> it -> drain", "> drain', 'it -> drain", 8, "it", "\"... -> it:in\""),
        ("> it -> drain", "> it -> drain', 'zeros -> it", 1, "zeros -> it", "fed twice"),
    ];
    for (old, new, line, culprit, part) in cases {
        let files = [("main.toml", &*main_file().replace(old, new)), ("sub.toml", SUB)];
        let report = Folder::new(&files).refusal();
        assert_blames(&report, culprit, &[&format!("--> main.toml:{line}:"), part]);
    }
}

#[test]
fn a_file_with_ports_does_not_run_by_itself() {
    let report = Folder::new(&[("main.toml", &SUB.replace("value = 1.0, ", ""))]).refusal();
    assert_blames(&report, "'in'", &["cannot run by itself", "type = \"main.toml\""]);
}

#[test]
fn a_cycle_through_a_subgraph_is_refused() {
    let main = "connect = 'it -> it'\nblocks.it = { type = 'sub.toml' }";
    let wire = SUB.replace("in -> p", "in");
    // Its source's rate depends on its input, which is that source.
    let source = "inputs = 'in'\noutputs = 'out'\nconnect = ['in -> a', 'b -> out']
        vars.rate = '${input_rate}'
        blocks = { a.type = 'null_sink', b = { type = 'null_source', rate = 'rate' } }";
    for sub in [SUB, &wire, source] {
        let report = Folder::new(&[("main.toml", main), ("sub.toml", sub)]).refusal();
        assert!(report.lines().next().unwrap().contains("cycle"), "{report}");
    }
}

/// Files that each use the next so many times, and then `last`.
fn nested(depth: usize, uses: usize, last: &str) -> Folder {
    let name = |level: usize| if level == 0 { "main.toml".into() } else { format!("{level}.toml") };
    let folder = Folder::new(&[(&name(depth), last)]);
    for level in 0..depth {
        let block = |n| format!("blocks.b{n}.type = '{}'\n", name(level + 1));
        folder.write(&name(level), &(0..uses).map(block).collect::<String>());
    }
    folder
}

#[test]
fn nesting_has_limits() {
    let last = around("", "type = 'probe'");
    nested(16, 1, &last).plan();
    assert!(nested(17, 1, &last).refusal().contains("limit of 16 levels"));
    assert!(nested(12, 10, &last).refusal().contains("limit of 10000 blocks"));
    let padded = format!("{last}\n#{}", " ".repeat(1 << 20));
    assert!(nested(2, 5, &padded).refusal().contains("limit of 16 MiB"));
}

#[test]
fn message_ports_cannot_multiply_without_limit() {
    let chains = |chain: &str| format!("connect = {:?}\n", [chain; 1100]);
    let main = chains("a -> s:m") + "blocks = { a.type = 'probe', s.type = 'sub.toml' }";
    let sub = chains("m -> p:set") + "message_inputs = 'm'\nblocks.p.type = 'probe'";
    let report = Folder::new(&[("main.toml", &main), ("sub.toml", &sub)]).refusal();
    assert!(report.contains("limit of 100000 connections"), "{report}");
}

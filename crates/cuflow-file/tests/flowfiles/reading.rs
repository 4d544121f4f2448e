//! Mistakes that are found while a file is read, before it is planned.

use std::fs;

use cuflow_file::Flowfile;

const BLOCK: &str = "[blocks.a]\ntype = \"null_sink\"\n";

fn refusal(text: &str, overrides: &[(&str, &str)]) -> String {
    let overrides: Vec<_> =
        overrides.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Flowfile::parse("radio.toml", text, &overrides).unwrap_err().to_string()
}

#[track_caller]
fn assert_says(report: &str, place: &str, cause: &str, help: &str) {
    let (first, last) = (report.lines().next().unwrap(), report.lines().last().unwrap());
    assert!(first.starts_with("error: ") && first.contains(cause), "{report}");
    assert!(report.contains(place), "{report}");
    assert!(last.contains("help: ") && last.contains(help), "{report}");
}

/// Each case is a file's start, then the line and column, the cause and the help.
#[track_caller]
fn assert_refused(cases: &[(&str, &str, &str, &str)]) {
    for (start, place, cause, help) in cases {
        for line_end in ["\n", "\r\n"] {
            let text = format!("\u{feff}{start}\n{BLOCK}").replace('\n', line_end);
            assert_says(&refusal(&text, &[]), &format!("radio.toml:{place}\n"), cause, help);
        }
    }
}

#[test]
fn a_report_shows_the_line_and_underlines_the_cause() {
    let expected = r#"error: unknown name `rat`
 --> radio.toml:3:15
  |
3 | cutoff = "${2*rat}"
  |               ^^^
  |
  = help: did you mean `rate`?"#;
    assert_eq!(refusal("[vars]\nrate = 1\ncutoff = \"${2*rat}\"\n", &[]), expected);
}

#[test]
fn syntax_errors_come_with_a_cure() {
    assert_refused(&[
        ("device = “cpu”", "1:10", "curly quote", "straight"),
        ("device =\u{a0}\"cpu\"", "1:9", "no-break space", "ordinary"),
        ("device = \"cpu”", "1:14", "curly quote", "straight"),
        ("device = \"it’s\" 1 # it’s", "1:17", "not valid TOML", "key = value"),
        ("device = cpu", "1:10", "not valid TOML", "in quotes"),
        ("device = \"cpu", "1:14", "not valid TOML", "close them"),
        ("[vars]\nrate = 2.4M", "2:11", "not valid TOML", "rate = \"${2.4M}\""),
        ("[vars]\nx = { value = 2M }", "2:15", "not valid TOML", "\"${2.4M}\""),
        ("[vars]\nloud = True", "2:8", "not valid TOML", "lower case"),
        ("[vars]\npath = \"C:\\data\"", "2:12", "not valid TOML", "single quotes"),
        ("[vars]\nx = 1\nx = 2", "3:1", "duplicate", "rename or remove"),
        ("connect = [\"a -> b\" \"b -> c\"]", "1:21", "not valid TOML", "commas"),
        ("// a radio", "1:4", "not valid TOML", "starts with #"),
        ("```toml", "1:8", "not valid TOML", "Markdown"),
        ("device: cpu", "1:9", "not valid TOML", "key = value"),
    ]);
}

#[test]
fn the_top_level_is_checked() {
    assert_refused(&[
        ("version = 2\nnovelty = 1", "1:11", "is version 2", "upgrade"),
        ("version = 0", "1:11", "no such version", "version = 1"),
        ("version = \"1\"", "1:11", "must be an integer", "version = 1"),
        ("conect = []", "1:1", "unknown key `conect`", "`connect`?"),
        ("[block.b]", "1:2", "unknown key `block`", "`blocks`?"),
        ("vars = 3", "1:8", "must be a table", "[vars]"),
        ("device = \"gpu\"", "1:10", "unknown device `gpu`", "cuda:N"),
        ("device = \"cuda:-1\"", "1:10", "unknown device", "cuda:N"),
        ("device = 0", "1:10", "must be text", "cuda:0"),
    ]);
    assert_says(&refusal("", &[]), "radio.toml", "no blocks", "[blocks.name]");
}

#[test]
fn keys_that_landed_in_a_table_are_noticed() {
    assert_refused(&[
        ("[vars]\nconnect = [\"a -> b\"]", "2:1", "below [vars]", "top of the file"),
        ("[vars]\nversion = 1", "2:1", "`version` is below", "top of the file"),
        ("[vars]\ndevice = \"cpu\"", "2:1", "`device` is below", "top of the file"),
        ("[blocks]\nconnect = \"a -> b\"", "2:1", "below [blocks]", "top of the file"),
        ("[blocks.b.args]\nconnect = 'a -> b'", "2:1", "below [blocks.b.args]", "top of the file"),
        ("[blocks.b]\nconnect = []", "2:1", "below [blocks.b]", "top of the file"),
    ]);
    let namesakes = format!("[vars]\ndevice = 'rtlsdr'\n{BLOCK}device = 'cpu'\nconnect = 'host'");
    assert_eq!(Flowfile::parse("radio.toml", &namesakes, &[]).unwrap().device(), None);
}

#[test]
fn blocks_and_chains_are_checked() {
    assert_refused(&[
        ("[blocks.b]\ngain = 1", "1:9", "has no `type`", "cuflow blocks"),
        ("[blocks.b]\ntype = 3", "2:8", "must be text", "fir_filter"),
        ("[blocks.\"b c\"]", "1:9", "cannot be the name", "spaces"),
        ("[[blocks.b]]", "1:1", "must be a table", "[blocks.name]"),
        ("[blocks.\"b/c\"]", "1:9", "cannot be the name", "`/`"),
        ("[blocks.b]\ntype = { a = 1 }", "2:8", "not a table", "a list"),
        ("[blocks.b]\ntype = 'x'\nk = 9223372036854775808", "3:5", "out of range", "64 bits"),
        ("connect = [\"a → b\"]", "1:13", "has no `->`", "source -> filter"),
        ("connect = [\"a -> -> b\"]", "1:18", "on each side", "source -> filter"),
        ("connect = [\"a -> b, c\"]", "1:18", "not one block", "source -> filter"),
        ("connect = [[\"a\", \"b\"]]", "1:12", "must be text", "source -> filter"),
    ]);
}

#[test]
fn variables_are_checked() {
    assert_refused(&[
        ("[vars]\nx = '${y}'\ny = '${x}'", "3:8", "x -> y -> x", "a value"),
        ("[vars]\nx = \"\\t${y}\"", "2:5", "unknown name `y`", "[vars]"),
        ("[vars]\nx = '''\n\n${1 / 0}'''", "4:3", "by zero", "divisor"),
        ("[vars]\nx = '${input_rate}'", "2:8", "cannot use `input_rate`", "parameter"),
        ("[vars]\nx = '2M'\ny = '${x / 2}'", "3:8", "the text '2M'", "${2.4M}"),
        ("[vars]\nsample-rate = 1", "2:1", "cannot be the name", "letters"),
        ("[vars]\ninput_rate = 1", "2:1", "cannot be the name", "reserve"),
        ("[vars]\nx = { valu = 1 }", "2:7", "unknown key `valu`", "`value`?"),
        ("[vars]\nx = { value = 1, unit = 2 }", "2:25", "must be text", "quotes"),
        ("[vars]\nx = { value = 3, max = '2k / 1k' }", "2:15", "at most 2, not 3", "range"),
        ("[vars]\nx = { value = nan, min = 0 }", "2:15", "at least 0", "range"),
        (
            "[vars]\nx = { unit = 'Hz', doc = 'Station' }",
            "2:1",
            "has no value",
            "--set x=VALUE, in Hz: Station",
        ),
    ]);
}

#[test]
fn bad_overrides_name_the_option() {
    let text = "[vars]\noffset = { value = 30e3, min = -1e6, max = 1e6, unit = 'Hz' }\nloud = true";
    let cases = [
        ("ofset", "1", "1:2", "--set ofset: there is no such", "`offset`?"),
        (
            "offset",
            "2M",
            "2:1",
            "--set offset=2M: `offset` must be from -1000000 to 1000000 Hz",
            "range",
        ),
        ("offset", "30kHz", "2:1", "--set offset=30kHz: ", "no unit"),
        ("offset", "2,4", "2:1", "expected a number", "2.4M"),
        ("offset", "high", "2:1", "expected a number", "2.4M"),
        ("loud", "maybe", "3:1", "--set loud=maybe", "`true`"),
    ];
    for (name, value, place, cause, help) in cases {
        assert_says(
            &refusal(text, &[(name, value)]),
            &format!("radio.toml:{place}\n"),
            cause,
            help,
        );
    }
}

#[test]
fn a_long_chain_of_variables_resolves_in_any_order() {
    const LINKS: usize = 50_000;
    let chain: String = (0..LINKS).map(|n| format!("v{n} = '${{v{} + 1}}'\n", n + 1)).collect();
    let text = format!("device = 'CUDA:${{v0}}'\n[vars]\n{chain}v{LINKS} = 0\n{BLOCK}");
    assert_eq!(Flowfile::parse("radio.toml", &text, &[]).unwrap().device(), Some("cuda:50000"));
}

#[test]
fn files_that_cannot_be_read_say_why() {
    let folder = tempfile::tempdir().unwrap();
    let utf16 = |start: &str| format!("{start}{BLOCK}").encode_utf16().collect::<Vec<_>>();
    let files = [
        ("odd.toml", vec![0xff, 0xfe, b'a', 0, b'b']),
        ("unmarked.toml", utf16("").iter().flat_map(|unit| unit.to_be_bytes()).collect()),
        ("latin.toml", b"version = 1\n# caf\xe9\n".to_vec()),
        ("radio.GRC", b"<?xml version='1.0'?>\n".to_vec()),
        ("iq.cu8", vec![127, 128, 0, 255]),
        ("huge.toml", vec![b'\n'; (16 << 20) + 1]),
    ];
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let load = |name: &str| Flowfile::load(&folder.path().join(name), &[]);
    let cases = [
        ("odd.toml", "", "not a text file", "file_source"),
        ("unmarked.toml", "", "UTF-16", "UTF-8"),
        ("latin.toml", ":2:6", "not UTF-8", "save"),
        ("radio.GRC", "", "XML format", "save it"),
        ("iq.cu8", "", "not a text file", "file_source"),
        ("huge.toml", "", "16 MiB", "file_source"),
        ("latn.toml", "", "does not exist", "`latin.toml`?"),
        ("", "", "is a directory", "within it"),
    ];
    for (name, place, cause, help) in cases {
        assert_says(&load(name).unwrap_err().to_string(), &format!("{name}{place}"), cause, help);
    }
}

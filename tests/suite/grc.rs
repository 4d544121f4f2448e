//! What a `.grc` file can hold besides blocks, and what is said of one that cannot run.

use std::io::Write;

use cuflow::{Flowfile, Options, Plan};

use crate::support::measure::assert_mentions;
use crate::support::patience::{wait_for, wait_until};
use crate::support::picture::charts;
use crate::support::scratch::Scratch;
use crate::support::{Need, Suite, Target, folder, layers};

const WORKLOADS: &str = "CUFLOW_CPU_BENCH";
const CPU: &[Target] = &[Target::Cpu];

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "grc":
        both_formats_and_every_state_are_read on CPU,
        hierarchical_blocks_nest_and_take_parameters on CPU,
        a_widget_is_a_live_variable on CPU,
        a_recording_replaces_a_radio_and_a_sound_card on CPU,
        a_wav_source_gives_the_first_channels on CPU,
        a_recording_replaces_a_block_of_a_toml_file on CPU,
        displays_become_pictures_whatever_their_options on CPU,
        one_message_lists_all_that_is_unsupported on CPU,
        no_code_is_run on CPU,
        damaged_files_are_explained on CPU,
    }
    suite.test(
        "grc::the_workloads_fuse_as_their_twins_do",
        &[Need::Folder(WORKLOADS)],
        workloads_fuse,
    );
}

/// A line is `name id key=value; key=value`, perhaps with `@state` after the id, or a
/// chain of `name:port`s joined by ` > `.
pub fn grc(options: &str, lines: &str) -> String {
    let (mut blocks, mut connections) = (String::new(), String::new());
    for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if line.contains(" > ") {
            let ends: Vec<_> =
                line.split(" > ").map(|end| end.split_once(':').unwrap_or((end, "0"))).collect();
            for pair in ends.windows(2) {
                connections += &format!(
                    "- [{}, '{}', {}, '{}']\n",
                    pair[0].0, pair[0].1, pair[1].0, pair[1].1
                );
            }
            continue;
        }
        let mut parts = line.splitn(3, ' ');
        let (name, id, params) = (parts.next().unwrap(), parts.next().unwrap(), parts.next());
        let (id, state) = id.split_once('@').unwrap_or((id, "enabled"));
        blocks += &format!("- name: {name}\n  id: {id}\n  parameters:\n    comment: ''\n");
        for (key, value) in
            params.into_iter().flat_map(|all| all.split("; ")).flat_map(|p| p.split_once('='))
        {
            blocks += &format!("    {key}: '{}'\n", value.replace('\'', "''"));
        }
        blocks += &format!("  states:\n    state: {state}\n");
    }
    format!(
        "options:\n  parameters: {{{options}}}\nblocks:\n{blocks}connections:\n{connections}metadata:\n  file_format: 1\n"
    )
}

const ENDS: &str = "source blocks_file_source file=in.bin; type=float; repeat=False
                    sink blocks_file_sink file=out.bin; type=float\n";

fn with_input() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in.bin", &[1f32, 2.0, 3.0]);
    scratch
}

fn output(scratch: &Scratch, text: &str, options: &str) -> Vec<f32> {
    scratch.write("graph.grc", text.as_bytes());
    scratch.cuflow(&format!("run graph.grc --device cpu {options}")).succeeds();
    scratch.read("out.bin")
}

fn refusal(scratch: &Scratch, text: &str, options: &str) -> String {
    scratch.write("graph.grc", text.as_bytes());
    let printed = scratch.cuflow(&format!("run graph.grc --device cpu {options}")).exits(2);
    assert!(!scratch.path("out.bin").exists());
    printed.stderr
}

fn wires() -> String {
    let lines = "gain variable value=half * 4
                 half parameter type=eng_float; value=0.5
                 gain variable@disabled value=100
                 stem parameter type=str; value=out
                 shown variable value=unknown.call()
                 source blocks_file_source file='in.bin'; type=float; repeat=False
                 sink blocks_file_sink file=stem + '.bin'; type=float
                 é blocks_multiply_const_vxx type=float; const=gain
                 skipped out_of_tree@bypassed
                 absent out_of_tree@disabled
                 scope qtgui_time_sink_x type=float; label1=Abs(x)
                 source > scope
                 to virtual_sink stream_id=s
                 from virtual_source stream_id=s
                 source > skipped > to
                 from > é > sink
                 source > absent > sink";
    grc("", lines)
}

fn both_formats_and_every_state_are_read(_: Target) {
    let (scratch, first) = (with_input(), wires());
    let as_map = |line: &str| match line.strip_prefix("- [").and_then(|line| line.strip_suffix(']'))
    {
        Some(parts) => {
            let keys = ["src_blk_id", "src_port_id", "snk_blk_id", "snk_port_id"];
            let entries =
                keys.iter().zip(parts.split(", ")).map(|(key, part)| format!("{key}: {part}"));
            format!("- {}\n  params: {{}}\n", entries.collect::<Vec<_>>().join("\n  "))
        }
        None => line.replace("file_format: 1", "file_format: 2") + "\n",
    };
    let windows = format!("\u{feff}{}", first.replace('\n', "\r\n"));
    for text in [&first, &first.lines().map(as_map).collect(), &windows] {
        assert_eq!(output(&scratch, text, ""), [2.0, 4.0, 6.0]);
    }
    assert_eq!(output(&scratch, &first, "--set half=1k"), [4000.0, 8000.0, 12000.0]);
    assert_eq!(output(&scratch, &first, "--set gain=-1"), [-1.0, -2.0, -3.0]);
    let appending = grc("", &format!("{}; append=True\nsource > sink", ENDS.trim_end()));
    assert_eq!(output(&scratch, &appending, ""), [-1.0, -2.0, -3.0, 1.0, 2.0, 3.0]);
}

fn displays_become_pictures_whatever_their_options(_: Target) {
    let displays = [
        ("qtgui_freq_sink_x", "name=\"Title\"; fftsize=1; bw=0; wintype=firdes.WIN_HANN", 1),
        ("qtgui_waterfall_sink_x", "nconnections=2; fftsize=100.0; bw=-1; fc=1e9", 1),
        ("qtgui_time_sink_x", "size=-5; srate=0; tr_mode=qtgui.TRIG_MODE_NORM; tr_chan=9", 2),
        ("qtgui_histogram_sink_x", "bins=-3; xmin=1; xmax=1; label1=Bob's", 1),
        ("qtgui_eye_sink_x", "samp_per_symbol=2.5; yunit=V", 1),
        ("qtgui_vector_sink_f", "vlen=1; x_step=0; average=0.1", 1),
        ("qtgui_number_sink", "factor1=0; unit1=dB", 1),
        ("qtgui_time_raster_sink_x", "nrows=0; ncols=1e9", 1),
        ("qtgui_sink_x", "fftsize=16", 4),
    ];
    let mut lines = format!(
        "{ENDS}source > sink
         both blocks_float_to_complex
         points qtgui_const_sink_x
         source > both > points
         source > qtgui_waterfall_sink_x:1
         qtgui_freq_sink_x:freq > qtgui_waterfall_sink_x:freq\n"
    );
    for (id, params, _) in displays {
        lines += &format!("{id} {id} type=float; {params}\nsource > {id}\n");
    }
    let scratch = with_input();
    let text = grc("", &lines);
    scratch.write("in.bin", &[1f32; 40]);
    assert_eq!(output(&scratch, &text, ""), [1.0; 40]);
    let others = [("points", "", 1), ("qtgui_waterfall_sink_x_1", "", 1)];
    for (name, _, count) in displays.into_iter().chain(others) {
        assert_eq!(charts(&scratch.read(&format!("{name}.png"))).len(), count, "{name}");
    }
    let by_message = grc("", &format!("{ENDS}source > sink\nt qtgui_time_sink_x type=msg_float"));
    assert_mentions(&refusal(&with_input(), &by_message, ""), &["type = msg_float"]);
}

fn hierarchical_blocks_nest_and_take_parameters(_: Target) {
    let scratch = with_input();
    // GRC orders pads by their names, as text.
    let affine = "k parameter value=1
                  pad_2 pad_source type=float
                  pad_10 pad_source type=float
                  result pad_sink type=float
                  times blocks_multiply_const_vxx type=float; const=k
                  sum blocks_add_xx type=float
                  pad_10 > times > sum > result
                  pad_2 > sum:1";
    let twice = "k parameter value=0
                 x pad_source type=float
                 y pad_sink type=float
                 first affine k=k + 1
                 second affine
                 x > first > second > y
                 x > first:1
                 x > second:1";
    std::fs::create_dir(scratch.path("parts")).unwrap();
    scratch.write("parts/any name.grc", grc("id: affine, generate_options: hb", affine).as_bytes());
    let twice = grc("id: twice, generate_options: hb_qt_gui", twice);
    scratch.write("twice.grc", twice.as_bytes());
    let top = grc("", &format!("{ENDS}k variable value=9\nuse twice k=k\nsource > use > sink"));
    assert_eq!(output(&scratch, &top, ""), [12.0, 24.0, 36.0]);
    assert_eq!(output(&scratch, &top, "--set k=0 --no-fuse"), [3.0, 6.0, 9.0]);

    std::fs::remove_file(scratch.path("out.bin")).unwrap();
    assert_mentions(&refusal(&scratch, &twice, ""), &["defines a hierarchical block"]);
    assert_mentions(
        &refusal(&scratch, &top.replace("    k: 'k'", "    q: 'k'"), ""),
        &["no parameter `q`"],
    );
    scratch.write("twice.grc", twice.replace("id: affine", "id: twice").as_bytes());
    assert_mentions(&refusal(&scratch, &top, ""), &["twice.grc:", "within itself"]);
}

fn a_widget_is_a_live_variable(target: Target) {
    let scratch = Scratch::new();
    let mut pipe = scratch.fifo("in.bin");
    let here = scratch.folder().display();
    let lines = format!(
        "level variable_qtgui_range value=0; start=-20; stop=20; widget=slider
         n variable_qtgui_chooser type=int; value=1
         source blocks_file_source file={here}/in.bin; type=float; repeat=False
         amp blocks_multiply_const_vxx type=float; const=10 ** (level / 20)
         keep blocks_keep_one_in_n type=float; n=n
         sink blocks_file_sink file={here}/out.bin; type=float
         source > amp > keep > sink"
    );
    let file = Flowfile::parse("live.grc", &grc("", &lines), &[]).unwrap();
    let plan = Plan::new(file.graph(), &scratch.registry, &target.device(0), &Options::default());
    let run = plan.unwrap().start().unwrap();
    for (count, level) in [(1, 20), (2, 0), (3, -20)] {
        run.handle().set("level", level).unwrap();
        pipe.write_all(&10f32.to_ne_bytes()).unwrap();
        wait_until("it is written", || scratch.read::<f32>("out.bin").len() == count);
    }
    let refused = |name, value: &str| run.handle().set(name, value).unwrap_err().to_string();
    assert_mentions(&refused("n", "2"), &["`n` cannot change"]);
    assert_mentions(&refused("level", "loud"), &["expected a number"]);
    assert_mentions(&refused("levl", "1"), &["did you mean `level`?"]);
    drop(pipe);
    wait_for(run).unwrap();
    assert_eq!(scratch.read::<f32>("out.bin"), [100.0, 10.0, 1.0]);
}

fn a_recording_replaces_a_radio_and_a_sound_card(_: Target) {
    let scratch = Scratch::new();
    scratch.write("air_100M_8k.ci16", &[16384i16, -8192, 0, 4096]);
    scratch.write("real.f32", &[0f32]);
    let lines = "samp_rate variable value=8e3
                 radio rtlsdr_source sample_rate=samp_rate; freq0=100e6; gain0=20
                 parts blocks_complex_to_float
                 card audio_sink samp_rate=samp_rate; num_inputs=2
                 log blocks_file_sink file=/nowhere/log.bin
                 radio > parts > card
                 parts:1 > card:1
                 radio > log";
    let text = grc("", lines);
    scratch.write("graph.grc", text.as_bytes());
    let plan = scratch.cuflow("plan graph.grc --device cpu").succeeds();
    assert_mentions(plan.text(), &["note: `log` cannot run here: there is no folder"]);
    assert!(!plan.text().contains("note: `radio`") && !plan.text().contains("note: `card`"));
    let devices = "--replace radio=air_100M_8k.ci16 --replace card=out.wav";
    assert_mentions(&refusal(&scratch, &text, devices), &["no folder", "use --replace log=FILE"]);

    let sinks = "--replace card=out.wav --replace log=/dev/null";
    let run =
        |options: &str| scratch.cuflow(&format!("run graph.grc --device cpu {sinks} {options}"));
    run("--replace radio=air_100M_8k.ci16").succeeds();
    // Two channels at 8000 a second, and the samples as they were recorded.
    let wav: Vec<i16> = scratch.read("out.wav");
    assert!(wav.windows(4).any(|format| format == [1, 2, 8000, 0]), "{wav:?}");
    assert!(wav.ends_with(&[16384, -8192, 0, 4096]));
    let fast = run("--replace radio=air_100M_8k.ci16 --set samp_rate=16k").succeeds();
    assert_mentions(&fast.stderr, &["has 8000 samples a second, and the flowgraph expects 16000"]);
    let cases = [
        (
            "--replace radio=real.f32",
            "the recording is float32, and the block that it replaces gives complex64",
        ),
        ("--replace radio=real.f32 --replace parts=x", "only a source or a sink"),
        ("--replace radoi=real.f32", "did you mean `radio`?"),
        ("--replace radio", "BLOCK=FILE"),
    ];
    for (options, expected) in cases {
        assert_mentions(&run(options).exits(2).stderr, &[expected]);
    }
}

fn a_wav_source_gives_the_first_channels(_: Target) {
    let scratch = Scratch::new();
    scratch.write("in.f32", &[0.5f32, -0.5, 0.25, -0.25]);
    scratch
        .sketch("<in.f32(rate = 8000, shape = 2) | >stereo.wav\n<in.f32(rate = 8000) | >mono.wav");
    scratch.cuflow("run graph.toml --device cpu").succeeds();
    let text = |name: &str, channels: usize| {
        let source =
            format!("wav blocks_wavfile_source file={name}; repeat=False; nchan={channels}");
        grc(
            "",
            &format!(
                "{source}\nsink blocks_file_sink file=out.bin; type=float\nwav:{} > sink",
                channels - 1
            ),
        )
    };
    refusal(&scratch, &text("mono.wav", 2), "");
    assert_eq!(output(&scratch, &text("stereo.wav", 1), ""), [0.5, 0.25]);
    assert_eq!(output(&scratch, &text("stereo.wav", 2), ""), [-0.5, -0.25]);
    assert_eq!(output(&scratch, &text("mono.wav", 1), ""), [0.5, -0.5, 0.25, -0.25]);
}

fn a_recording_replaces_a_block_of_a_toml_file(_: Target) {
    let scratch = Scratch::new();
    scratch.write("in.f32", &[1f32, 2.0]);
    scratch
        .sketch("tone = sig_source(rate = 1) | amp = multiply_const(k = 3) | drain = null_sink()");
    let run = |options: &str| scratch.cuflow(&format!("run graph.toml --device cpu {options}"));
    run("--replace tone=in.f32 --replace drain=out.f32").succeeds();
    assert_eq!(scratch.read::<f32>("out.f32"), [3.0, 6.0]);
    assert_mentions(&run("--replace amp=in.f32").exits(2).stderr, &["only a source or a sink"]);
}

fn one_message_lists_all_that_is_unsupported(_: Target) {
    let lines = "a variable value=b + 1
                 b variable value=a
                 taps variable value=scipy.signal.firwin(9, 0.1)
                 probe variable_function_probe function_name=level
                 source blocks_file_source file=in.bin; type=float; repeat=False; offset=a; length=nowhere
                 magic satellites_decoder
                 filter fir_filter_xxx type=fff; taps=taps; sharpness=3
                 amp blocks_multiply_const_vxx const=probe
                 tone analog_sig_source_x samp_rate=1
                 sink blocks_wavfile_sink file=out.bin; samp_rate=1; append=True
                 lost blocks_file_sink file=os.path.join('a', 'b')
                 source > magic > filter > amp > sink
                 magic:frames > tone:cmd
                 ghost > sink";
    let text = grc("", lines);
    let message = refusal(&with_input(), &text, "");
    let line = |part: &str| {
        format!("graph.grc:{}: ", 1 + text.lines().position(|l| l.contains(part)).unwrap())
    };
    let expected = [
        "for 10 reasons".into(),
        "depend on each other".into(),
        line("firwin") + "`taps`: in `value`, ",
        line("nowhere") + "`source`: in `length`, unknown name `nowhere`",
        line("name: magic") + "`magic`: satellites_decoder is not supported",
        line("sharpness") + "`filter`: the option `sharpness` of fir_filter_xxx is not supported",
        "function_name = level is not supported".into(),
        line("append") + "`sink`: append = True is not supported",
        line("os.path") + "`lost`: in `file`, ",
        "the port `cmd` of analog_sig_source_x".into(),
        line("ghost") + "there is no block named `ghost`",
    ];
    assert_mentions(&message, &expected.each_ref().map(String::as_str));
}

fn no_code_is_run(_: Target) {
    let scratch = with_input();
    let code = "open('ran', 'w')";
    let blocks = [
        format!("i import imports={code}"),
        format!("amp blocks_multiply_const_vxx const={code}"),
        format!("s snippet code={code}"),
        format!("e epy_block _source_code={code}"),
    ];
    for block in blocks {
        refusal(&scratch, &grc("", &format!("{ENDS}{block}\nsource > sink")), "");
        assert!(!scratch.path("ran").exists());
    }
}

fn damaged_files_are_explained(_: Target) {
    let (scratch, good) = (with_input(), grc("", &format!("{ENDS}source > sink")));
    let bomb: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let cases = [
        (
            "<?xml version='1.0'?>\n<flow_graph/>".into(),
            "GNU Radio Companion 3.8 or later and save it",
        ),
        (String::new(), "it is empty"),
        ("version = 1".into(), "it has no `options`"),
        (good.replace("  id: blocks_file_sink", "\tid: [x"), "not a YAML flowgraph"),
        (good.replace("name: sink", "name:\u{a0}sink"), "no-break space"),
        (good.replace("file_format: 1", "file_format: 3"), "upgrade cuflow"),
        (good.replace("name: sink", "name: source"), "two enabled blocks are named `source`"),
        (good.replace("'0', sink", "sink"), "must name two blocks and their ports"),
        (good.replace("state: enabled", "state: perhaps"), "enabled, disabled or bypassed"),
        (good.replace("'0']", "'5']"), "has no input `5`"),
        ("- ".repeat(10_000), "limit of 32 levels"),
        (format!("a0: &a0 x\n{bomb}"), "aliases written out, it is over the limit"),
    ];
    for (text, expected) in cases {
        assert_mentions(&refusal(&scratch, &text, ""), &[expected]);
    }
    assert_mentions(&refusal(&scratch, &good, "--set k=1"), &["no variable `k`"]);
}

/// Planning needs only a card's properties.
fn workloads_fuse() {
    let twins = [
        ("decimate", include_str!("../cpu-bench/decimate.toml")),
        ("fm", include_str!("../cpu-bench/fm.toml")),
        ("spectrometer", include_str!("../cpu-bench/spectrometer.toml")),
    ];
    let (scratch, card) = (Scratch::new(), layers::compiling(90, 227 << 10, Default::default()));
    scratch.write("in0.bin", &[0f32; 16]);
    let outline = |name: &str, text: &str| {
        let text = text.replace("in0.bin", scratch.path("in0.bin").to_str().unwrap());
        let file = Flowfile::parse(name, &text, &[]).unwrap();
        let plan = Plan::new(file.graph(), &scratch.registry, &card, &Options::default()).unwrap();
        let outline = |stage: cuflow::PlannedStage| {
            let outputs =
                Vec::from_iter(stage.outputs.iter().map(|output| output.signal.to_string()));
            (stage.placement, stage.name.split('+').count(), stage.batch, outputs)
        };
        Vec::from_iter(plan.stages().into_iter().map(outline))
    };
    for (name, twin) in twins {
        let text = std::fs::read_to_string(folder(WORKLOADS).join(format!("{name}.grc"))).unwrap();
        assert_eq!(outline("graph.grc", &text), outline("twin.toml", twin), "{name}");
    }
}

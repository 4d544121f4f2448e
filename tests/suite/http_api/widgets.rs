//! The Qt widgets of a `.grc` file, as controls.

use serde_json::{Value, json};

use super::client::Served;
use super::{CPU, column};
use crate::grc::grc;
use crate::support::scratch::Scratch;
use crate::support::{Suite, Target};

pub fn add(suite: &mut Suite) {
    crate::tests! { suite, "http_api":
        each_widget_is_described on CPU,
        a_widget_keeps_its_limits on CPU,
        a_file_with_no_widgets_offers_its_variables on CPU,
    }
}

const WIDGETS: &str = "
    gain variable_qtgui_range label=Gain(dB); rangeType=int; value=2; start=top // 10; stop=top; step=3; gui_hint=10,0,1,1
    top variable value=10
    band variable_qtgui_chooser type=string; num_opts=2; value=low; option0=low; option1='high'; option2=('; label1=Treble; gui_hint=2,1
    pair variable_qtgui_chooser type=raw; num_opts=0; value=(0, 1); options=[(0, 1), (2j, 3)]; labels=['Real']; gui_hint=2,0
    on variable_qtgui_check_box type=int; value=True; true=1; false=0
    flip variable_qtgui_toggle_switch type=int; value=0; pressed=5; released=0
    push variable_qtgui_push_button type=real; value=0
    typed variable_qtgui_entry type=real; value=0.0
    dial variable_qtgui_dial_control type=real; value=0; minimum=-4; maximum=4; scaleFactor=0.25
    tuned qtgui_msgdigitalnumbercontrol lbl=Tuning; value=0; minFreqHz=0; maxFreqHz=1e9
    broken variable_qtgui_range value=0; start=radio.lowest(); stop=1
    shown variable_qtgui_label type=real; value=factor * 100
    unshown variable_qtgui_label type=real; value=radio.level()
    idle variable_qtgui_range value=1
    skip variable_qtgui_range rangeType=int; value=0
    factor variable value=gain * on * len(band) + flip + push + typed + dial + tuned + broken + abs(pair[0]) + skip";

fn serve(variables: &str) -> (Scratch, Served) {
    let blocks = "source blocks_file_source file=/dev/stdin; type=float; repeat=False
                  late blocks_skiphead type=float; num_items=skip
                  scale blocks_multiply_const_vxx type=float; const=factor
                  sink blocks_file_sink file=out.bin; type=float
                  source > late > scale > sink";
    let scratch = Scratch::new();
    scratch.write("graph.grc", grc("", &format!("{variables}\n{blocks}")).as_bytes());
    let command = scratch.cuflow("run graph.grc --device cpu --ui=0");
    (scratch, Served::start(command))
}

fn each_widget_is_described(_: Target) {
    let (_scratch, served) = serve(WIDGETS);
    let listed = served.get("/api/variables")["variables"].take();
    let row = |it: &Value| {
        let fields = ["name", "label", "control", "value", "min", "max", "step", "is_integer"];
        let choices = ["label", "value"].map(|field| column(&it["choices"], field));
        fields.iter().map(|field| it[field].clone()).chain(choices).collect()
    };
    let expected = json!([
        [
            "pair",
            "pair",
            "choice",
            [0, 1],
            null,
            null,
            null,
            false,
            ["Real", "[0+2j, 3]"],
            [[0, 1], "[0+2j, 3]"]
        ],
        [
            "band",
            "band",
            "choice",
            "low",
            null,
            null,
            null,
            false,
            ["low", "Treble"],
            ["low", "high"]
        ],
        ["gain", "Gain(dB)", "slider", 2, 1.0, 10.0, 3.0, true, [], []],
        ["on", "on", "switch", true, null, null, null, false, ["false", "true"], [false, true]],
        ["flip", "flip", "switch", 0, null, null, null, false, ["0", "5"], [0, 5]],
        ["push", "push", "button", 0, null, null, null, false, ["0", "1"], [0, 1]],
        ["typed", "typed", "number", 0.0, null, null, null, false, [], []],
        ["dial", "dial", "slider", 0, -1.0, 1.0, 0.25, false, [], []],
        ["tuned", "Tuning", "number", 0, 0.0, 1e9, 1.0, false, [], []],
        ["broken", "broken", "number", 0, null, 1.0, 1.0, false, [], []],
        ["shown", "shown", "label", 600.0, null, null, null, false, [], []],
    ]);
    assert_eq!(
        listed.as_array().unwrap().iter().map(row).collect::<Vec<Value>>(),
        *expected.as_array().unwrap()
    );
}

fn a_widget_keeps_its_limits(_: Target) {
    let (scratch, served) = serve(WIDGETS);
    for (name, value) in
        [("band", r#""high""#), ("pair", r#""[0+2j, 3]""#), ("on", "1"), ("gain", "3")]
    {
        served.put(name, value).expect(200);
    }
    let listed = served.put("flip", "5").expect(200).json();
    assert_eq!(listed["variables"][10]["value"], 1900.0);
    for (name, value, cause) in [
        ("gain", "11", "from 1 to 10"),
        ("gain", r#""1k""#, "from 1 to 10"),
        ("gain", "2.5", "whole number"),
        ("band", r#""middle""#, r#"one of "low", "high""#),
        ("flip", "1", "one of 0, 5"),
        ("shown", "1", "can only be read"),
        ("skip", "1", "cannot"),
    ] {
        served.put(name, value).refuses(422, cause);
    }
    assert_eq!(served.get("/api/variables"), listed);
    assert_eq!(served.finish(&scratch), [19.0, 38.0, 57.0]);
}

fn a_file_with_no_widgets_offers_its_variables(_: Target) {
    let (scratch, served) = serve(
        "half parameter type=eng_float; value=0.5
         factor variable value=2 * half
         skip variable value=0",
    );
    let listed = served.put("half", "2").expect(200).json();
    assert_eq!(column(&listed["variables"], "name"), json!(["half"]));
    assert_eq!(served.finish(&scratch), [4.0, 8.0, 12.0]);
}

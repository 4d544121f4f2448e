//! The variables that a viewer is offered, and their steps and choices.

use cuflow_core::{Device, Options, Plan, Run, Value};
use cuflow_file::{Controls, Flowfile, Widget};

use crate::support::{Folder, around, assert_blames};

fn start(folder: &Folder) -> (Controls, Run) {
    let file = Flowfile::load(&folder.path("main.toml"), &[]).unwrap();
    let plan = Plan::new(file.graph(), &folder.registry, &Device::cpu(), &Options::default());
    let run = plan.unwrap().start().unwrap();
    (Controls::new(file, run.handle()), run)
}

fn values(controls: &Controls) -> String {
    let shown = controls.list().into_iter().map(|it| format!("{} = {}", it.name, it.value));
    shown.collect::<Vec<_>>().join("; ")
}

#[test]
fn only_live_variables_are_listed_and_asking_builds_nothing() {
    let vars = "twice = { value = '${2 * gain}', unit = 'V' }
        gain = { value = 1.0, min = 0, max = '4 * slot + 4' }
        thrice = '${3 * gain}'
        slot = 1
        even = { value = 2, step = 2 }
        loud = false
        label = 'a'
        taps = [1.0, 2.0]
        mode = { value = 'am', choices = ['am', 'fm'] }
        unused = 5
        both = { value = 100e6, min = 88e6, max = 108e6 }
        kind = 'probe'";
    let keys = "type = '${kind}'
        x = 'twice + thrice + [1, 2, 3][slot] + even + loud + sum(taps) + both'
        text = '${label}${mode}${kind}'
        fixed = 'both // 1M'";
    let folder = Folder::new(&[("main.toml", &around(vars, keys))]);
    let (controls, _run) = start(&folder);
    let built = folder.seen("it.x");
    let listed = controls.list();
    assert_eq!(folder.seen("it.x"), built);
    assert_eq!(
        Vec::from_iter(listed.iter().map(|it| (&*it.name, it.widget, it.is_integer))),
        [
            ("twice", Widget::Number, false),
            ("gain", Widget::Slider, false),
            ("slot", Widget::Number, true),
            ("even", Widget::Number, true),
            ("loud", Widget::Switch, false),
            ("label", Widget::Text, false),
            ("taps", Widget::Text, false),
            ("mode", Widget::Choice, false),
        ]
    );
    controls.set("slot", 2.into()).unwrap();
    // A client's arithmetic may overshoot the end of a slider.
    controls.set("gain", 12f64.next_up().into()).unwrap();
    let listed = controls.list();
    assert_eq!((&listed[0].value, listed[1].max), (&Value::Real(24.0), Some(12.0)));
}

#[test]
fn a_subgraph_offers_what_does_not_follow_its_user() {
    let part = "inputs = ['in_']
        outputs = ['out']
        connect = ['in_ -> inner -> out']
        vars = { offset = { unit = 'Hz' }, width = '${input_rate / 10}', depth = 1 }
        blocks.inner = { type = 'probe', x = 'offset + width + depth' }";
    let main = around("station = 30e3", "type = 'part.toml'\noffset = 'station'\ndepth = 2");
    let folder = Folder::new(&[("main.toml", &main), ("part.toml", part)]);
    let (controls, _run) = start(&folder);
    assert_eq!(values(&controls), "station = 30000.0; it.width = 4800.0; it.depth = 2");
    controls.set("it.width", "1k".into()).unwrap();
    assert!(values(&controls).contains("it.width = 1000"));
    assert_eq!(folder.seen("it/inner.x"), 31_002.0.into());
}

#[test]
fn text_reaches_a_block_only_through_a_variable() {
    let keys = "type = 'probe'\ntext = '${label}'\nnumbers = { k = 1 }";
    let folder = Folder::new(&[("main.toml", &around("label = 'a'", keys))]);
    let (controls, _run) = start(&folder);
    for value in [Value::from("b"), vec!["b"].into(), Value::map([("path", "b".into())])] {
        let refusal = controls.set("it.any", value).unwrap_err();
        assert!(refusal.message.contains("takes only numbers"), "{refusal:?}");
    }
    controls.set("label", "math.inf".into()).unwrap();
    controls.set("it.k", "2k".into()).unwrap();
    assert_eq!(folder.seen("it.text"), "math.inf".into());
    assert_eq!(folder.seen("it.numbers").get("k"), Some(2000.0));
}

#[test]
fn a_dict_is_replaced_by_another_whose_numbers_are_finite() {
    let text = around("gains = \"${ {'k': 1} }\"", "type = 'probe'\nx = \"gains['k']\"");
    let folder = Folder::new(&[("main.toml", &text)]);
    let (controls, _run) = start(&folder);
    let refusal = controls.set("gains", "{'k': -inf}".into()).unwrap_err();
    assert!(refusal.message.contains("must be finite"), "{refusal:?}");
    controls.set("gains", Value::map([("k", 2.5.into())])).unwrap();
    assert_eq!(folder.seen("it.x"), 2.5.into());
}

#[test]
fn steps_and_choices_bind_an_override() {
    let cases = [
        ("value = 0, step = 0.1", "0.3", "0.35", "must be a multiple of 0.1, not 0.35"),
        (
            "value = 88.1e6, min = 88.1e6, step = '200k'",
            "100.1M",
            "100M",
            "88100000 plus a multiple",
        ),
        ("value = [2], step = 2", "4, 6", "4, 5", "a multiple of 2, not 5"),
        ("value = 1.0, choices = [1, '2k']", "2000", "3", "must be one of 1, 2000, not 3"),
        ("value = 'am', choices = { AM = 'am', FM = 'fm' }", "fm", "FM", r#"one of "am", "fm""#),
        ("value = 'auto', choices = '${[\"auto\", 5]}'", "5", "6", "not 6"),
    ];
    for (fields, good, bad, cause) in cases {
        let text = around(&format!("v = {{ {fields} }}"), "type = 'probe'");
        let set = |value: &str| Flowfile::parse("main.toml", &text, &[("v".into(), value.into())]);
        set(good).unwrap();
        let report = set(bad).unwrap_err().to_string();
        assert!(report.contains(cause), "{report}");
    }
}

#[test]
fn a_bad_step_or_list_of_choices_is_pointed_out() {
    let cases = [
        ("value = 1, step = 0", "0", "`step` must be a finite number above 0"),
        ("value = 1, step = nan", "nan", "`step` must be a finite number above 0"),
        ("value = 1, step = [1]", "[1]", "`step` must be a real number"),
        ("value = 1, step = 2", "1", "a multiple of 2"),
        ("value = 1, choices = []", "[]", "`choices` is empty"),
        ("value = 1, choices = '1, 2'", "'1, 2'", "`choices` must be a list"),
        ("value = 1, choices = [2, 3]", "1", "must be one of 2, 3"),
    ];
    for (fields, culprit, cause) in cases {
        let text = around(&format!("v = {{ {fields} }}"), "type = 'probe'");
        assert_blames(&Folder::new(&[("main.toml", &text)]).refusal(), culprit, &[cause]);
    }
}

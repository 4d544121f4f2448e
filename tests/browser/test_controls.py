"""Controls change the run, and always come back to what is true of it."""

import json

from viewing import MARKUP, TONE, eventually, near

WIDGETS = {
    "freq": (
        "variable_qtgui_range",
        {"label": "Frequency", "value": "1000", "start": "-4000", "stop": "6000", "step": "250"},
    ),
    "level": (
        "variable_qtgui_chooser",
        {
            "label": "Level",
            "type": "real",
            "num_opts": "0",
            "options": "[0.01, 0.1, 1.0]",
            "labels": "['Quiet', 'Fair', 'Loud']",
            "value": "0.1",
        },
    ),
    "flip": ("variable_qtgui_check_box", {"type": "int", "value": "1", "true": "-1", "false": "1"}),
    "boost": (
        "variable_qtgui_push_button",
        {"type": "int", "value": "1", "pressed": "2", "released": "1"},
    ),
    "source": (
        "analog_sig_source_x",
        {"type": "complex", "samp_rate": "32000", "freq": "freq * flip * boost", "amp": "level"},
    ),
    "air": ("blocks_throttle", {"type": "complex", "samples_per_second": "32000"}),
    "plot": ("qtgui_freq_sink_x", {"type": "complex", "bw": "32000", "fftsize": "1024"}),
}


def grc(blocks):
    lines = ["options:", "  parameters:", "    id: widgets", "blocks:"]
    for name, (kind, parameters) in blocks.items():
        lines += [f"- name: {name}", f"  id: {kind}", "  parameters:"]
        lines += [f"    '{key}': {json.dumps(value)}" for key, value in parameters.items()]
    lines += ["connections:", "- [source, '0', air, '0']", "- [air, '0', plot, '0']"]
    return "\n".join([*lines, "metadata:", "  file_format: 1", ""])


def test_qt_widgets_keep_their_ranges_and_choices(start, look):
    view = look(start(grc(WIDGETS), "widgets.grc").url)
    spectrum = view.chart("spectrum")

    slider = view.page.get_by_role("slider", name="Frequency")
    assert slider.evaluate("s => [s.min, s.max, s.step, s.value].join()") == "-4000,6000,250,1000"
    slider.press("ArrowRight")
    eventually(spectrum.peak, near(1250, 20))

    chooser = view.page.get_by_role("combobox", name="Level")
    assert chooser.locator("option").all_text_contents() == ["Quiet", "Fair", "Loud"]
    assert chooser.input_value() == "Fair"
    chooser.select_option("Loud")
    eventually(lambda: spectrum.peak("dBFS"), near(0, 1))

    view.page.get_by_role("switch").check()
    eventually(spectrum.peak, near(-1250, 20))

    view.control("boost").get_by_role("button").hover()
    view.page.mouse.down()
    eventually(spectrum.peak, near(-2500, 20))
    view.page.mouse.up()
    eventually(spectrum.peak, near(-1250, 20))


def test_a_widgets_labels_stay_text(start, look):
    kind, chooser = WIDGETS["level"]
    hostile = WIDGETS | {"level": (kind, chooser | {"label": MARKUP, "labels": str([MARKUP] * 3)})}
    view = look(start(grc(hostile), "widgets.grc").url)
    assert view.control("level").locator("label").text_content() == MARKUP
    assert view.control("level").locator("option").all_text_contents() == [MARKUP] * 3
    assert view.page.locator("img, b").count() == 0


def test_a_bad_value_shows_the_error_and_gives_way_to_the_true_one(start, look):
    view = look(start(TONE).url)
    view.expected_failure = "422"
    error, box = (
        view.control("tone").get_by_role("alert"),
        view.control("tone").locator(".field input"),
    )
    view.enter("tone", "90k")
    assert "40000" in error.text_content()
    eventually(box.input_value, "20k".__eq__)
    assert view.variable("tone") == 20e3

    view.enter("tone", "10k / 4")
    eventually(box.input_value, "2500".__eq__)
    assert error.count() == 0


def test_a_change_by_another_is_followed_but_spares_what_is_being_typed(start, look):
    view = look(start(TONE).url)
    box, slider = (view.control("tone").get_by_role(role) for role in ["textbox", "slider"])
    box.fill("12")
    assert view.page.request.put(f"{view.origin}/api/variables/tone", data={"value": -30e3}).ok
    eventually(slider.input_value, "-30000".__eq__)
    assert box.input_value() == "12"
    box.press("Escape")
    assert box.input_value() == "-30k"


def test_only_the_latest_value_waits_behind_a_slow_request(start, look):
    view = look(start(TONE).url)
    slider = view.control("tone").get_by_role("slider")
    delayed = []
    view.page.route("**/api/variables/tone", lambda route: delayed.append(route), times=1)
    for _ in range(10):
        slider.press("ArrowRight")
    view.let_time_pass()
    assert slider.input_value() == "21000"
    delayed[0].continue_()
    eventually(lambda: view.variable("tone"), near(21e3, 0))
    assert view.count_requests("api/variables/tone") == 2

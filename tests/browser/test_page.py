"""The page as a whole: its safety, its layout, and the coming and going of runs."""

import json
import re
from urllib.parse import urlsplit

from viewing import BIN, CENTRE, MARKUP, ROOT, TONE, eventually, near

BLOCK = "<b>" + "bold&amp;" * 12
HOSTILE = f"""
connect = ["carrier -> {BLOCK} -> plot:0", "{BLOCK} -> plot:1"]
[vars]
tone = {{ value = 1e3, doc = "{MARKUP}", unit = "{MARKUP}" }}
[blocks]
carrier = {{ type = "sig_source", rate = 32e3, frequency = "tone" }}
"{BLOCK}" = {{ type = "throttle" }}
[blocks.plot]
type = "freq_sink"
path = "plot.png"
title = "{MARKUP}"
labels = {json.dumps([MARKUP, MARKUP])}
"""


def overflows(view):
    return view.page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_names_stay_text(start, look):
    view = look(start(HOSTILE, f"{MARKUP}.toml").url, width=380)
    view.expected_failure = "422"
    view.enter("tone", MARKUP)
    assert view.control("tone").get_by_role("alert").text_content()
    view.chart("spectrum").canvas.scroll_into_view_if_needed()
    places = ["h1", ".doc", ".field", ".chart h2", ".chart .legend", ".peak"]
    for selector in places:
        eventually(lambda at=selector: view.text(at), lambda text: MARKUP in text)
    for selector in ["#verdict", "#diagram", "#stages"]:
        eventually(lambda at=selector: view.text(at), lambda text: BLOCK in text)
    assert view.page.locator("img, b").count() == 0
    assert not overflows(view)


def test_a_narrow_window_holds_everything_in_either_scheme(start, look):
    view = look(start((ROOT / "flowgraphs/live.toml").read_text()).url, width=380, height=740)
    spectrum = view.chart("spectrum")
    spectrum.button("Peak hold").click()
    eventually(spectrum.peak, near(CENTRE + 20e3, BIN))
    assert not overflows(view)

    def brightness():
        page = view.page.evaluate("getComputedStyle(document.body).backgroundColor")
        screen = "c => c.getContext('2d').getImageData(70, 12, 1, 1).data[0]"
        return [int(re.search(r"\d+", page)[0]), spectrum.canvas.evaluate(screen)]

    assert min(brightness()) > 200
    view.page.emulate_media(color_scheme="dark")
    eventually(brightness, lambda levels: max(levels) < 60)


def test_the_end_of_a_run_is_told_and_the_next_is_picked_up(start, look):
    first = start(TONE)
    view = look(first.url)
    view.expected_failure = "ERR_"
    eventually(view.chart("spectrum").peak, near(CENTRE + 20e3, BIN))
    first.kill()
    eventually(lambda: view.text("#trouble"), lambda text: "has ended" in text)
    assert view.control("tone").get_by_role("slider").is_disabled()

    start(TONE.replace("20e3", "-5e3"), "second.toml", urlsplit(view.origin).port)
    eventually(view.chart("spectrum").peak, near(CENTRE - 5e3, BIN))
    assert view.text("h1") == "second.toml"
    assert view.page.locator("#trouble").is_hidden()


def test_a_wrong_token_is_told_and_the_right_one_works(start, look):
    run = start(TONE, CUFLOW_UI_TOKEN="open-sesame")
    view = look(run.url.replace("sesame", "barley"))
    view.expected_failure = "401"
    eventually(lambda: view.text("#trouble"), lambda text: "token" in text)
    view.page.goto(run.url)
    view.enter("tone", "-5k")
    eventually(view.chart("spectrum").peak, near(CENTRE - 5e3, BIN))

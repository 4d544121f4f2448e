"""The plots show the truth, and can be explored."""

import pytest

from viewing import BIN, CENTRE, RATE, ROOT, TONE, eventually, near, quantity


def across(offset):
    return 0.5 + offset / RATE


def offset_at(chart, share):
    frequency = quantity(chart.read_at(share), "Hz")
    return frequency and frequency - CENTRE


def spectrum_of(view):
    spectrum = view.chart("spectrum")
    eventually(spectrum.peak, near(CENTRE + 20e3, BIN))
    return spectrum


@pytest.mark.parametrize("density", [1, 2])
def test_a_tone_peaks_at_its_frequency_and_follows_the_slider(start, look, density):
    view = look(start(TONE).url, device_scale_factor=density)
    spectrum, waterfall = view.chart("spectrum"), view.chart("waterfall")
    assert spectrum.canvas.evaluate("c => Math.round(c.width / c.clientWidth)") == density

    def is_drawn_at(offset):
        eventually(spectrum.peak, near(CENTRE + offset, BIN / 2))
        eventually(lambda: spectrum.peak("dBFS"), near(-20, 1))
        eventually(lambda: spectrum.summit("blue"), near(across(offset), 0.003))
        eventually(lambda: waterfall.summit("bright"), near(across(offset), 0.003))

    is_drawn_at(20e3)
    slider = view.control("tone").get_by_role("slider").bounding_box()
    middle = slider["y"] + slider["height"] / 2
    view.page.mouse.move(slider["x"] + 0.74 * slider["width"], middle)
    view.page.mouse.down()
    view.page.mouse.move(slider["x"] - 5, middle, steps=20)
    view.page.mouse.up()
    is_drawn_at(-40e3)


def test_dragging_zooms_and_pans_and_the_cursor_reads_true(start, look):
    view = look(start(TONE).url)
    spectrum = spectrum_of(view)
    eventually(lambda: offset_at(spectrum, 0.25), near(-25e3, 250))
    assert quantity(spectrum.read_at(0.25), "dBFS") < -50

    spectrum.drag(across(18e3), across(28e3))
    eventually(lambda: offset_at(spectrum, 0.5), near(23e3, 250))
    eventually(lambda: spectrum.summit("blue"), near(0.2, 0.03))
    tone = spectrum.summit("blue")
    eventually(lambda: quantity(spectrum.read_at(tone), "dBFS"), near(-20, 1))
    eventually(lambda: spectrum.peak() and view.count_requests("&from=1444"))

    view.page.keyboard.down("Shift")
    spectrum.drag(0.2, 0.7)
    view.page.keyboard.up("Shift")
    eventually(lambda: offset_at(spectrum, 0.5), near(18e3, 250))

    view.page.mouse.dblclick(*spectrum.place(0.5))
    eventually(lambda: offset_at(spectrum, 0.25), near(-25e3, 250))


def test_the_wheel_and_the_keys_zoom_about_the_cursor(start, look):
    view = look(start(TONE).url)
    spectrum = spectrum_of(view)
    spectrum.read_at(across(20e3))
    view.page.mouse.wheel(0, -300)
    eventually(lambda: offset_at(spectrum, 0.1), lambda offset: offset > -15e3)
    assert offset_at(spectrum, across(20e3)) == pytest.approx(20e3, abs=250)
    spectrum.button("Reset zoom").click()
    eventually(lambda: offset_at(spectrum, 0.1), near(-40e3, 250))

    spectrum.read_at(0.5)
    spectrum.canvas.press("+")
    eventually(lambda: offset_at(spectrum, 0.2), near(-20e3, 250))
    spectrum.canvas.press("0")
    eventually(lambda: offset_at(spectrum, 0.2), near(-30e3, 250))


def test_two_fingers_zoom(start, look):
    view = look(start(TONE).url, has_touch=True)
    spectrum = spectrum_of(view)
    devtools = view.page.context.new_cdp_session(view.page)
    for phase, shares in [("Start", [0.5, 0.6]), ("Move", [0.5, 0.7]), ("End", [])]:
        fingers = [dict(zip("xy", spectrum.place(share), strict=True)) for share in shares]
        devtools.send("Input.dispatchTouchEvent", {"type": f"touch{phase}", "touchPoints": fingers})
    eventually(lambda: spectrum.summit("blue"), near(0.9, 0.02))


def test_peak_hold_keeps_the_old_peak_through_a_zoom_until_cleared(start, look):
    view = look(start(TONE).url)
    spectrum = spectrum_of(view)
    spectrum.button("Peak hold").click()
    view.enter("tone", "-10k")
    eventually(spectrum.peak, near(CENTRE - 10e3, BIN))

    def held_around(share):
        return [x for x, y in spectrum.pixels("orange") if y < 0.4 and abs(x - share) < 0.03]

    def old_peak_has_gone():
        return quantity(spectrum.read_at(across(20e3)), "dBFS") < -55

    eventually(old_peak_has_gone)
    assert held_around(across(20e3))
    spectrum.drag(across(-20e3), across(30e3))
    view.let_time_pass()
    assert held_around(0.8)
    spectrum.button("Clear hold").click()
    eventually(lambda: not held_around(0.8))


def test_averaging_steadies_the_noise(start, look):
    spectrum = spectrum_of(look(start(TONE).url))

    def noise_thickness():
        depths = sorted(y for x, y in spectrum.pixels("blue") if x < 0.5)
        return depths[len(depths) * 9 // 10] - depths[len(depths) // 10]

    spectrum.element.get_by_label("Average").select_option("off")
    rough = eventually(noise_thickness, lambda thickness: thickness > 0.05)
    spectrum.element.get_by_label("Average").select_option("256")
    eventually(noise_thickness, lambda thickness: thickness < rough / 4)


def test_nothing_is_fetched_while_paused_or_out_of_view(start, look):
    view = look(start(TONE).url, height=300)
    spectrum = spectrum_of(view)

    def is_fetched(plot):
        view.let_time_pass()
        before = view.count_requests(f"api/plots/{plot}")
        view.let_time_pass()
        return view.count_requests(f"api/plots/{plot}") > before

    assert is_fetched(0) and not is_fetched(1)
    view.page.get_by_role("button", name="Pause").click()
    view.enter("tone", "-10k")
    assert not is_fetched(0)
    assert spectrum.peak() == pytest.approx(CENTRE + 20e3, abs=BIN)
    view.page.get_by_role("button", name="Pause").click()
    eventually(spectrum.peak, near(CENTRE - 10e3, BIN))


def test_the_example_shows_four_clusters(start, look):
    view = look(start((ROOT / "flowgraphs/live.toml").read_text()).url)
    spectrum_of(view)
    constellation = view.chart("constellation")

    def cells_with_points():
        return {(int(x * 5), int(y * 5)) for x, y in constellation.pixels("blue")}

    def is_qpsk(cells):
        quadrants = {(x > 2, y > 2) for x, y in cells}
        return len(quadrants) == 4 and all(2 not in cell for cell in cells)

    eventually(cells_with_points, is_qpsk)


RAMP = """
connect = [
    "ramp -> air -> time", "air -> histogram", "air -> eye", "air -> raster",
    "air -> items -> vector", "level -> slow -> number",
]
[blocks]
ramp = { type = "vector_source", vector = "range(100)", dtype = "float32", repeat = true }
air = { type = "throttle", rate = 20e3 }
items = { type = "stream_to_vector", items = 100 }
level = { type = "const_source", dtype = "float32", value = 7.25, rate = 20e3 }
slow = { type = "throttle" }
time = { type = "time_sink", path = "time.png" }
histogram = { type = "histogram_sink", path = "histogram.png" }
eye = { type = "eye_sink", path = "eye.png", samples_per_symbol = 10 }
raster = { type = "raster_sink", path = "raster.png", columns = 100, rows = 20 }
vector = { type = "vector_plot_sink", path = "vector.png", x_start = 1000 }
number = { type = "number_sink", path = "number.png" }
"""


def test_the_other_kinds_of_plot_are_drawn(start, look):
    view = look(start(RAMP).url)
    for title in ["time", "histogram", "eye", "vector", "number"]:
        chart = view.chart_named(title)
        eventually(lambda chart=chart: len(chart.pixels("blue")) > 100)
    assert "7.25" in view.chart_named("number").element.locator(".readings").text_content()
    element, value = map(float, view.chart_named("vector").read_at(0.3).split())
    assert value == element - 1000 == pytest.approx(30, abs=1)
    eventually(lambda: view.chart("map").summit("bright"), near(0.9, 0.1))


def test_a_retune_keeps_the_waterfall(start, look):
    tuned = """
        connect = ["carrier -> band:0", "hiss -> band:1", "band -> air -> pace -> mix -> waterfall"]
        vars.shift = { value = 0.0, min = -40e3, max = 40e3 }
        [blocks]
        carrier = { type = "sig_source", rate = 100e3, frequency = 20e3, amplitude = 0.1 }
        hiss = { type = "noise_source", rate = 100e3, amplitude = 0.01 }
        band = { type = "add" }
        air = { type = "reinterpret", frequency = 1e6 }
        mix = { type = "freq_xlating_fir_filter", center_freq = "shift", taps = [1] }
        pace = { type = "throttle" }
        waterfall = { type = "waterfall_sink", path = "waterfall.png" }
    """
    view = look(start(tuned).url)
    waterfall = view.chart("waterfall")
    eventually(lambda: view.text("#elapsed"), lambda clock: clock >= "0:05")
    before = len(waterfall.pixels("bright"))
    view.enter("shift", "30k")
    eventually(lambda: waterfall.summit("bright"), near(across(-10e3), 0.003))
    assert len(waterfall.pixels("bright")) > before / 2 > 0

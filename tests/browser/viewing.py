"""What a user can do with the page, and see on it."""

import json
import re
import time
from pathlib import Path
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parents[2]
DEADLINE_SECONDS = 60
MARKUP = "<img src=x onerror=alert(1)><b>"

CENTRE, RATE = 144.47e6, 100e3
BIN = RATE / 1024
TONE = """
connect = ["carrier -> band:0", "hiss -> band:1", "band -> air -> spectrum", "air -> waterfall"]
[vars]
tone = { value = 20e3, min = -40e3, max = 40e3, unit = "Hz" }
[blocks]
carrier = { type = "sig_source", rate = 100e3, frequency = "tone", amplitude = 0.1 }
hiss = { type = "noise_source", rate = 100e3, amplitude = 0.01 }
band = { type = "add" }
air = { type = "throttle" }
spectrum = { type = "freq_sink", path = "spectrum.png", frequency = 144.47e6 }
waterfall = { type = "waterfall_sink", path = "waterfall.png", frequency = 144.47e6 }
"""


def eventually(look, holds=bool):
    """Gives what `look` sees, once that is as it should be."""
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not holds(seen := look()):
        assert time.monotonic() < deadline, f"still {seen!r}"
        time.sleep(0.05)
    return seen


def near(wanted, tolerance):
    return lambda seen: seen is not None and abs(seen - wanted) <= tolerance


def quantity(text, unit):
    """The first number in `text` that has this unit."""
    found = re.search(rf"(-?[\d.]+) ([kM]?){unit}", text.replace("−", "-"))
    return found and float(found[1]) * {"": 1, "k": 1e3, "M": 1e6}[found[2]]


class View:
    def __init__(self, page, url):
        self.page = page
        self.origin = "http://" + urlsplit(url).netloc
        self.requests = []
        # The browser itself logs each request that fails, so a test says which it provokes.
        self.expected_failure = None
        self._errors = []
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("pageerror", lambda error: self._errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self._errors.append(line.text))
        page.goto(url)

    def errors(self):
        expected = f"Failed to load resource.*{self.expected_failure}"
        return [error for error in self._errors if not re.match(expected, error)]

    def text(self, selector):
        return self.page.locator(selector).text_content()

    def control(self, name):
        return self.page.locator(f".control[data-name='{name}']")

    def enter(self, name, text):
        box = self.control(name).get_by_role("textbox")
        box.fill(text)
        box.press("Enter")

    def chart(self, kind):
        return Chart(self.page, self.page.locator(f".chart[data-kind={kind}]"))

    def chart_named(self, title):
        heading = self.page.get_by_role("heading", name=title, exact=True)
        return Chart(self.page, self.page.locator(".chart[data-kind]", has=heading))

    def variable(self, name):
        """Its value in the run, whatever the page shows."""
        variables = self.page.request.get(f"{self.origin}/api/variables").json()["variables"]
        return next(variable["value"] for variable in variables if variable["name"] == name)

    def count_requests(self, path):
        return sum(path in url for url in self.requests)

    def let_time_pass(self):
        """Waits for the page to read the statistics three more times."""
        for _ in range(3):
            self.page.wait_for_event("request", lambda request: "api/stats" in request.url)


# The area within the axes is the longest opaque run of pixels each way, less its border.
READ_CANVAS = """(canvas, wanted) => {
    const { width, height } = canvas;
    const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
    const pixel = (x, y) => data.subarray(4 * (y * width + x), 4 * (y * width + x + 1));
    const opaqueRun = (length, at) => {
        let [best, start] = [[0, 0], 0];
        for (let i = 0; i <= length; i++) {
            if (i < length && at(i)[3] === 255) continue;
            if (i - start > best[1]) best = [start, i - start];
            start = i + 1;
        }
        return [best[0] + devicePixelRatio, best[1] - 2 * devicePixelRatio];
    };
    const [top, high] = opaqueRun(height, (y) => pixel(width >> 1, y));
    const [left, wide] = opaqueRun(width, (x) => pixel(x, top - 1));
    const matches = {
        blue: ([r, g, b]) => b - r > 90,
        orange: ([r, g, b]) => r - b > 70,
        bright: ([r, g, b]) => r > 200 && g > 200 && b < 240,
    }[wanted] ?? (() => false);
    const found = [];
    for (let y = 0; y < high; y++) {
        for (let x = 0; x < wide; x++) {
            if (matches(pixel(left + x, top + y))) found.push([(x + 0.5) / wide, (y + 0.5) / high]);
        }
    }
    const area = [left, top, wide, high].map((length) => length / devicePixelRatio);
    return JSON.stringify({ area, found });
}"""


class Chart:
    """Places on it are shares of the area within its axes, from the top left."""

    def __init__(self, page, element):
        self.page = page
        self.element = element
        self.canvas = element.locator("canvas")

    def _read(self, colour):
        self.canvas.scroll_into_view_if_needed()
        return json.loads(self.canvas.evaluate(READ_CANVAS, colour))

    def pixels(self, colour):
        return self._read(colour)["found"]

    def summit(self, colour):
        """How far across the highest pixels of a colour are."""
        pixels = self.pixels(colour)
        highest = [x for x, y in pixels if y == pixels[0][1]]
        return sum(highest) / len(highest) if highest else None

    def place(self, across, down=0.5):
        left, top, width, height = self._read(None)["area"]
        box = self.canvas.bounding_box()
        return box["x"] + left + across * width, box["y"] + top + down * height

    def drag(self, start, end):
        start, end = self.place(start), self.place(end)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def read_at(self, across, down=0.5):
        self.page.mouse.move(*self.place(across, down))
        self.page.evaluate("new Promise(requestAnimationFrame)")
        return self.element.locator(".cursor").text_content()

    def peak(self, unit="Hz"):
        return quantity(self.element.locator(".peak").text_content(), unit)

    def button(self, name):
        return self.element.get_by_role("button", name=name)

"""Times a spectrometer in batches of 4 Mi: alone, with statistics, and with an open view.

    cargo build --release --example resident
    python3 scripts/measure_view.py [--cuflow PATH] [--seconds 2] [--rounds 5]

The target is that each costs under 3%. The viewer asks for frames and statistics more often than
the page does. The first source is that of `cuflow bench`. The others are its neighbours: zeros
made in the spectrometer's own kernel, and noise from a kernel that competes with it.
"""

import argparse
import contextlib
import http.client
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

TARGET = 0.03
FRAMES_A_SECOND = 30
FRAMES_FOR_EACH_STATISTICS = 6

SPECTROMETER = """
version = 1
connect = ["source -> fft -> power -> sum -> out"]
[blocks]
source = {{ {source} }}
fft = {{ type = "fft", fft_size = 4096, window = "window.hann(4096)" }}
power = {{ type = "complex_to_mag_squared" }}
sum = {{ type = "integrate", decimation = 64 }}
out = {{ {sink} }}
"""
BATCH = 1 << 22
# Each with the samples in one of its items, which in the kernel of the FFT is a frame.
SOURCES = {
    "resident": ('type = "resident_noise"', 1),
    "zeros": ('type = "null_source"', 4096),
    "noise": ('type = "noise_source", distribution = "uniform", priority = 1', 1),
}
NO_PLOT = 'type = "null_sink"'
PLOT = 'type = "vector_plot_sink", path = "spectrum.png"'
WAYS = {
    "alone": (NO_PLOT, []),
    "--stats": (NO_PLOT, ["--stats"]),
    "a plot": (PLOT, []),
    "an open view": (PLOT, ["--ui=0"]),
}
# What each is compared with. A view needs a plot to show.
BASES = {"alone": "alone", "--stats": "alone", "a plot": "alone", "an open view": "a plot"}


def watch(address: str) -> int:
    """Asks for frames until the run ends, and returns how many of them were new."""
    connection = http.client.HTTPConnection(address, timeout=10)

    def get(path: str) -> Any:
        connection.request("GET", path)
        return json.load(connection.getresponse())

    sequence, fresh = 0, 0
    with contextlib.suppress(OSError, http.client.HTTPException):
        for turn in range(sys.maxsize):
            latest = get(f"/api/plots/0?columns=1920&since={sequence}")["sequence"]
            sequence, fresh = latest, fresh + (latest > sequence)
            if turn % FRAMES_FOR_EACH_STATISTICS == 0:
                get("/api/stats")
                get("/api/variables")
            time.sleep(1 / FRAMES_A_SECOND)
    return fresh


def run(arguments: argparse.Namespace, source: str, way: str) -> tuple[float, float]:
    """Samples a second, and new frames a second."""
    (block, item), (sink, flags) = SOURCES[source], WAYS[way]
    command = [
        str(arguments.cuflow.resolve()),
        "-v",
        "run",
        "graph.toml",
        f"--batch={BATCH // item}",
    ]
    command += ["--device", "cuda", "--duration", str(arguments.seconds), *flags]
    said, frames = "", 0
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "graph.toml").write_text(SPECTROMETER.format(source=block, sink=sink))
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
            for line in process.stderr or ():
                said += line
                if view := re.match(r"view: http://([^/]+)/", line):
                    frames = watch(view[1])
    items = re.search(r"`source[^`]*`: (\d+) items in (\d+) batches", said)
    seconds = re.search(r"stopped after ([\d.]+) s", said)
    if process.returncode or not items or not seconds:
        sys.exit(said)
    samples = item * int(items[1])
    if abs(samples / int(items[2]) / BATCH - 1) > 0.05:
        print(f"{source}, {way}: batches were of {samples / int(items[2]):.0f}", file=sys.stderr)
    return samples / float(seconds[1]), frames / float(seconds[1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuflow", type=Path, default=Path("target/release/examples/resident"))
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    missed = []
    for source in SOURCES:
        rounds = [
            {way: run(arguments, source, way) for way in WAYS} for _ in range(arguments.rounds)
        ]
        rates = {way: statistics.median(turn[way][0] for turn in rounds) for way in WAYS}
        for way, rate in rates.items():
            cost, frames = 1 - rate / rates[BASES[way]], min(turn[way][1] for turn in rounds)
            each = [turn[way][0] for turn in rounds]
            shown = f", {frames:.0f} frames a second" if "view" in way else ""
            print(f"{source:8} {way:12} {rate / 1e9:8.2f} Gsamples/s, costs {cost:5.1%}", end="")
            print(f", with a spread of {max(each) / min(each) - 1:.1%}{shown}")
            if cost >= TARGET and WAYS[way][1]:
                missed.append(f"{way} with {source}")
    verdict = f"missed by {', '.join(missed)}" if missed else "met"
    print(f"the target of {TARGET:.0%} is {verdict}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())

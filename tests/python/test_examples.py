"""The examples in flowgraphs/python, and those on the Python page, give the right answers."""

import json
import os
import re
import wave
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support import EXAMPLES, ROOT, command, conclude, example, noise, spawn, write

# PRN: Doppler in Hz, code lag in samples, and peak over mean, by NumPy in double precision.
SATELLITES = {
    16: (-2500, 3958, 24.2),
    26: (-750, 3599, 51.9),
    29: (2250, 1653, 29.8),
    31: (250, 1159, 51.5),
    32: (3500, 2766, 14.2),
}


def test_scale_is_ten_lines_and_scales(target):
    assert len((EXAMPLES / "scale.py").read_text().splitlines()) <= 10
    command("run", EXAMPLES / "scale.toml", "--set", "gain=0.25", *target.flags)
    with wave.open("scaled.wav") as audio:
        got = np.frombuffer(audio.readframes(48_001), np.int16).reshape(-1, 2) @ [1, 1j] / 32768
    assert_allclose(got, 0.25 * np.exp(2j * np.pi * np.arange(48_000) / 48), atol=1 / 32768)


def test_scale_is_the_same_in_toml_rust_and_python(target):
    data, k = noise(100_000), 0.3
    ways = [("multiply_const", {"k": k}), example("scale").Scale(k)]
    if target.is_gpu:
        ways.append(("pointwise", {"expr": "k * x", "params": {"k": k}}))
    for way in ways:
        got = target.through(data, way, batch=4096).data()
        assert_array_equal(got.view(np.float32), data.view(np.float32) * np.float32(k))


def acquire(target, recording):
    _, errors = command("run", EXAMPLES / "gps.toml", "--set", f"input={recording}", *target.flags)
    return [json.loads(line) for line in errors.splitlines() if line.startswith("{")]


def test_gps_finds_the_five_satellites_in_a_recording(target):
    if "CUFLOW_RECORDINGS" not in os.environ:
        pytest.skip("CUFLOW_RECORDINGS is not set")
    found = acquire(target, ROOT / os.environ["CUFLOW_RECORDINGS"] / "gps_l1_4M.sigmf-meta")
    assert [satellite["prn"] for satellite in found] == list(SATELLITES)
    for satellite in found:
        assert (satellite["doppler"], satellite["lag"], satellite["ratio"]) == SATELLITES[
            satellite["prn"]
        ]


def test_gps_codes_start_as_specified():
    """The first ten chips of PRN 1, 2, 10 and 32 in octal, from the code phase assignments."""
    codes = example("gps").ca_codes()
    starts = ["".join("01"[int(chip < 0)] for chip in codes[n - 1, :10]) for n in (1, 2, 10, 32)]
    assert [int(start, 2) for start in starts] == [0o1440, 0o1620, 0o1504, 0o1712]


def test_gps_finds_a_synthetic_satellite_at_another_rate(plain):
    n = np.arange(20_460)
    chips = example("gps").ca_codes()[6][(n - 100) // 2 % 1023]
    samples = 0.2 * chips * np.exp(2j * np.pi * -1500 * n / 2.046e6) + noise(len(n))
    samples.astype(np.complex64).tofile("sky_1575420k_2046k.cf32")
    (found,) = acquire(plain, "sky_1575420k_2046k.cf32")
    assert (found["prn"], found["doppler"], found["lag"]) == (7, -1500, 100)


@pytest.mark.parametrize("batch", [600, None])
def test_bursts_are_cut_with_their_lead_in_and_named(target, torch, batch):
    bursts, random = example("bursts"), np.random.default_rng(5)
    samples, sent = bursts.synthesise(random, 60)
    model, seen = bursts.train(random), []
    model.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[0].clone()))
    got = bursts.classify(samples, model, batch=batch, **target.options)

    assert [kind for _, kind in got] == [kind for _, kind in sent]
    assert {cuts.device.type for cuts in seen} == {target.device}
    for (start, _), (place, _), cut in zip(got, sent, torch.cat(seen).cpu().numpy(), strict=True):
        # The power is averaged over 16 samples, so it rises within that many.
        assert bursts.LEAD_IN - 16 < place - start <= bursts.LEAD_IN
        assert_array_equal(cut, samples[start : start + bursts.CUT])


def test_bursts_runs_as_a_script(torch):
    lines = conclude(spawn(EXAMPLES / "bursts.py"))[0].splitlines()
    assert len(lines) == 12 and all(line.split()[0] == line.split()[-1] for line in lines)


def page_examples(page):
    """Each program on the page with what it is said to print, and the files that it names."""
    fences = re.findall(r"```(\w*)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    files = {m[1]: text for _, text in fences if (m := re.match(r"# (\w+\.\w+)\n", text))}
    programs = [
        pytest.param(text, printed, id=f"{page}-{number}")
        for number, ((kind, text), (then, printed)) in enumerate(pairs(fences))
        if kind == "python" and then == "text"
    ]
    unnamed = [text for kind, text in fences if kind in ("python", "toml") and text not in RECEIVER]
    assert len(unnamed) == len(files) + len(programs), "an example is neither a file nor checked"
    return files, programs


def pairs(fences):
    return zip(fences, [*fences[1:], ("", "")], strict=True)


RECEIVER = (ROOT / "flowgraphs/embedded/receiver.toml").read_text()
FILES, PROGRAMS = page_examples("python.md")
FILES["receiver.toml"] = RECEIVER
PROGRAMS += page_examples("embedding.md")[1]


@pytest.mark.parametrize(("program", "printed"), PROGRAMS)
def test_the_page_prints_what_it_says(plain, request, program, printed):
    if "import torch" in program:
        request.getfixturevalue("torch")
    for name, text in FILES.items():
        write(name, text)
    env = os.environ if plain.is_gpu else {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    output, errors = conclude(spawn(write("program.py", program), env=env))
    assert output == printed
    assert ("using the CPU" in errors) != plain.is_gpu


def test_the_page_shows_the_scale_example():
    assert FILES["scale.py"] == "# scale.py\n" + Path(EXAMPLES / "scale.py").read_text()

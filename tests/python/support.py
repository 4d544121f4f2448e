"""What the tests share."""

import functools
import importlib.util
import os
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import cuflow

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "flowgraphs" / "python"
SYSTEM_PYTHON = "/usr/bin/python3"
# Only a hang takes this long.
PATIENCE = 60


@dataclass
class Target:
    device: str
    check: bool

    @property
    def is_gpu(self):
        return self.device == "cuda"

    @property
    def options(self):
        return {"device": self.device, "check": self.check}

    @property
    def flags(self):
        return ["--device", self.device, *["--check"] * self.check]

    def flowgraph(self, **options):
        return cuflow.Flowgraph(**self.options, **options)

    def chain(self, *blocks, **options):
        """Blocks in a row, named b0 and up. A standard one is its type, with any parameters."""
        fg = self.flowgraph(**options)
        names = []
        for block in blocks:
            block, params = block if isinstance(block, tuple) else (block, {})
            names.append(fg.add(f"b{len(names)}", block, **params))
        fg.connect(*names)
        return fg

    def through(self, data, *blocks, item=None, tags=(), **options):
        """The sink at the end of a finished run of `data` through the blocks."""
        sink = cuflow.vector_sink(item or data.dtype)
        finish(self.chain(cuflow.vector_source(data, tags=tags), *blocks, sink, **options))
        return sink


def finish(fg):
    fg.start()
    return fg.wait(PATIENCE)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never came"
        time.sleep(0.002)


@functools.cache
def gpu_lack():
    fg = Target("cuda", check=False).chain("null_source", ("head", {"items": 1}), "null_sink")
    try:
        fg.run()
    except cuflow.RunError as error:
        if "cannot use the GPU" not in str(error):
            raise
        return "there is no GPU"
    return None if importlib.util.find_spec("cupy") else "CuPy is not installed"


def lacking_gpu(reason):
    (pytest.fail if os.environ.get("CUFLOW_TEST_GPU") == "1" else pytest.skip)(reason)


@functools.cache
def spin_kernel(cupy):
    source = """
        extern "C" __global__ void spin(long long cycles) {
            for (long long start = clock64(); clock64() - start < cycles;) {}
        }
    """
    return cupy.RawKernel(source, "spin")


def dawdle(xp, cycles):
    """On a GPU, holds up the current stream."""
    if xp is not np:
        spin_kernel(xp)((1,), (1,), (np.int64(cycles),))


def ramp(count, dtype=np.float32):
    return np.arange(1, count + 1).astype(dtype)


def noise(count):
    return np.random.default_rng(1).normal(size=2 * count).astype(np.float32).view(np.complex64)


def sync(work, in_sig=(np.float32,), out_sig=(np.float32,), base=cuflow.sync_block, **options):
    """A block whose work method is `work(self, input_items, output_items)`."""
    methods = {"work": work, "general_work": work}
    return type("Block", (base,), methods)("block", in_sig, out_sig, **options)


def basic(work, in_sig=(np.float32,), out_sig=(np.float32,)):
    return sync(work, in_sig, out_sig, base=cuflow.basic_block)


def copy(self, input_items, output_items):
    for items, out in zip(input_items, output_items, strict=True):
        out[:] = items
    return len(output_items[0])


def example(name):
    spec = importlib.util.spec_from_file_location(name, EXAMPLES / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(textwrap.dedent(text))
    return name


def spawn(*arguments, **options):
    pipe = subprocess.PIPE
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, **options)


def conclude(process, status=0):
    """What a process prints on its two outputs, once it has ended with this status."""
    try:
        printed = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    assert process.returncode == status, printed
    return printed


def command(*arguments, status=0):
    return conclude(spawn("-m", "cuflow", *arguments), status)

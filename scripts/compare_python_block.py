"""Times one kernel as a CuPy block and as a block with no Python, on one card.

    python3 scripts/compare_python_block.py [--batch ITEMS] [--batches COUNT]

The target is 95% at batches of 4 Mi. The source fills its ring with random samples for its first
laps and then leaves it unwritten, so that it takes nothing from the block that is timed.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy as cp
import numpy as np

import cuflow

TARGET = 0.95
GAIN = 0.75
THREADS = 256
ROUNDS = 9
# The source's items, for each of which it has this many threads.
WIDTH = 4096
# More batches than any ring holds.
FILLED_BATCHES = 132

SOURCE = """
void source(const Args& a, int64 channel) {
  if (a.index >= a.filled) return;
  for (int64 j = channel; j < a.out.size; j += a.out.len) {
    unsigned bits = (unsigned)(a.index * INTERPOLATION * a.out.len + j) * 2654435761u;
    bits = (bits ^ (bits >> 15)) * 2246822519u;
    a.out[j] = complex64{(bits >> 16) / 65536.0f - 0.5f, (bits & 65535) / 65536.0f - 0.5f};
  }
}
"""
SCALE = "void scale(const Args& a, int64 i) { a.out[i] = a.k * a.in[i]; }"
RAW_SCALE = """
extern "C" __global__ void scale(const float2* in, float2* out, float k, long long count) {
  long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (i >= count) return;
  float2 x = in[i];
  out[i] = make_float2(k * x.x, k * x.y);
}
"""

Adder = Callable[[cuflow.Flowgraph], object]


class RawScale(cuflow.sync_block):
    def __init__(self) -> None:
        super().__init__("scale", [np.complex64], [np.complex64])
        self.kernel, self.k = cp.RawKernel(RAW_SCALE, "scale"), np.float32(GAIN)

    def work(self, input_items: list[Any], output_items: list[Any]) -> int:
        count = len(output_items[0])
        arguments = (input_items[0], output_items[0], self.k, count)
        self.kernel((-(-count // THREADS),), (THREADS,), arguments)
        return count


class UfuncScale(cuflow.sync_block):
    def __init__(self) -> None:
        super().__init__("scale", [np.complex64], [np.complex64])

    def work(self, input_items: list[Any], output_items: list[Any]) -> int:
        return len(cp.multiply(input_items[0], GAIN, out=output_items[0]))


def flowgraph(folder: Path, add: Adder, batch: int, batches: int) -> cuflow.Flowgraph:
    """Each item of `ticks` becomes one batch at `samples`. The output of `scale` is loose."""
    fg = cuflow.Flowgraph(device="cuda", batch=batch)
    fg.add("zeros", "null_source")
    fg.add("rows", "stream_to_vector", items=WIDTH)
    fg.add("ticks", "head", items=batches)
    fg.add(
        "source",
        "kernel",
        file=folder / "source.cu",
        inputs="complex64[*]",
        grid="channels",
        interpolation=batch // WIDTH,
        params={"filled": FILLED_BATCHES},
        param_types={"filled": "int32"},
    )
    fg.add("samples", "vector_to_stream")
    add(fg)
    fg.connect("zeros -> rows -> ticks -> source -> samples -> scale")
    return fg


def verify(fg: cuflow.Flowgraph) -> None:
    for name in ("samples", "scale"):
        fg.connect(name, fg.add(f"{name}_kept", cuflow.vector_sink(np.complex64)))
    fg.run()
    given, got = fg["samples_kept"].data(), fg["scale_kept"].data()
    if not given.std() > 0.3:
        sys.exit("the source did not give random samples")
    np.testing.assert_allclose(got, GAIN * given.astype(np.complex128), rtol=1e-6)


def seconds(fg: cuflow.Flowgraph) -> float:
    fg.connect("scale", fg.add("sink", "null_sink"))
    return fg.run().seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=1 << 22)
    parser.add_argument("--batches", type=int, default=15_000)
    arguments = parser.parse_args()
    batch, batches = arguments.batch, arguments.batches
    if batch < WIDTH or batch % WIDTH or batches < 1:
        parser.error(f"--batch must be a multiple of {WIDTH}, and --batches at least 1")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "source.cu").write_text(SOURCE)
        (folder / "scale.cu").write_text(SCALE)
        kernel = {"file": folder / "scale.cu", "threads": THREADS, "params": {"k": GAIN}}
        ways: dict[str, Adder] = {
            "kernel block": lambda fg: fg.add("scale", "kernel", inputs="complex64", **kernel),
            "CuPy RawKernel": lambda fg: fg.add("scale", RawScale()),
            "cupy.multiply": lambda fg: fg.add("scale", UfuncScale()),
        }
        for add in ways.values():
            verify(flowgraph(folder, add, batch, 2))
        times: dict[str, list[float]] = {way: [] for way in ways}
        # By turns, since a card slows by a few percent as it warms.
        for _ in range(ROUNDS):
            for way, add in ways.items():
                # The difference of two runs leaves out the filling of the ring.
                short, long = (
                    seconds(flowgraph(folder, add, batch, FILLED_BATCHES + more))
                    for more in (0, batches)
                )
                times[way].append(long - short)
    rates = {way: batch * batches / statistics.median(times[way]) for way in ways}
    for way, rate in rates.items():
        spread = max(times[way]) / min(times[way]) - 1
        share = rate / rates["kernel block"]
        print(f"{way:16} {rate / 1e9:8.2f} Gsamples/s {share:7.1%}, with a spread of {spread:.1%}")
    is_met = rates["CuPy RawKernel"] >= TARGET * rates["kernel block"]
    print(f"the RawKernel block {'meets' if is_met else 'misses'} the target of {TARGET:.0%}")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())

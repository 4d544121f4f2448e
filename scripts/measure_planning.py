"""Measures how the time and the memory of `cuflow plan` grow with a flowgraph.

python3 scripts/measure_planning.py target/release/cuflow

Each shape is planned at three sizes, ten times apart. The time is the processor's, so that a busy
machine does not count. It fails if a tenfold size takes over twenty times as long, or if a thousand
blocks take a second. It needs GNU `time`.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

BLOCKS = (100, 1000, 10_000)
TAPS = (10_000, 100_000, 1_000_000)
TRIES = 3
MOST_GROWTH = 20
# Less than this is mostly the start of the process.
SHORTEST = 0.01

SOURCE = "type = 'null_source', rate = 1e6"
SINK = "type = 'null_sink'"
GAIN = "type = 'multiply_const', k = 2"
FILTER = "type = 'fir_filter', taps = 'firdes.low_pass(1, input_rate, 1e5, 5e4)'"
PART = f"inputs = 'in'\noutputs = 'out'\nconnect = 'in -> a -> out'\nblocks.a = {{ {GAIN} }}"


def toml(blocks: dict[str, str], chains: list[str], variables: str = "") -> str:
    tables = "".join(f"{name} = {{ {keys} }}\n" for name, keys in blocks.items())
    return f"connect = {chains}\n[vars]\n{variables}\n[blocks]\n{tables}"


def chain(count: int, link: str, variables: str = "") -> str:
    blocks = {"source": SOURCE} | {f"b{n}": link for n in range(count - 2)} | {"sink": SINK}
    return toml(blocks, [" -> ".join(blocks)], variables)


def fan_out(count: int, link: str) -> str:
    arms = range(count // 2 - 1)
    blocks = {"source": SOURCE} | {f"b{n}": link for n in arms} | {f"s{n}": SINK for n in arms}
    return toml(blocks, [f"source -> b{n} -> s{n}" for n in arms])


def recordings(count: int) -> str:
    sinks = {f"s{n}": f"type = 'file_sink', path = 'out{n}.cf32'" for n in range(count - 1)}
    return toml({"source": SOURCE} | sinks, [f"source -> {name}" for name in sinks])


def diamonds(count: int) -> str:
    blocks, chains, last = {"source": SOURCE, "sink": SINK}, [], "source"
    for n in range(count // 3 - 1):
        blocks |= {f"a{n}": GAIN, f"b{n}": FILTER, f"sum{n}": "type = 'add'"}
        chains += [f"{last} -> a{n} -> sum{n}", f"{last} -> b{n} -> sum{n}:1"]
        last = f"sum{n}"
    return toml(blocks, [*chains, f"{last} -> sink"])


def messages(count: int) -> str:
    strobes = {
        f"b{n}": "type = 'message_strobe', message = 1, period = 1" for n in range(count - 1)
    }
    return toml(strobes | {"log": "type = 'message_debug'"}, [f"{name} -> log" for name in strobes])


def variables(count: int) -> str:
    lines = "".join(f"v{n} = '${{v{n + 1} + 1}}'\n" for n in range(count))
    return chain(3, "type = 'multiply_const', k = 'v0'", f"{lines}v{count} = 0")


def taps(count: int) -> str:
    return chain(
        3, f"type = 'fir_filter', taps = {[round(n % 997 / 997, 6) for n in range(count)]}"
    )


def grc(links: int, variables: int) -> str:
    blocks = {"source": "blocks_null_source, parameters: {}"}
    blocks |= {f"b{n}": "blocks_multiply_const_vxx, parameters: {const: v0}" for n in range(links)}
    blocks |= {"sink": "blocks_null_sink, parameters: {}"}
    wires = "".join(f"- [{a}, '0', {b}, '0']\n" for a, b in pairwise(blocks))
    blocks |= {f"v{n}": f"variable, parameters: {{value: v{n + 1} + 1}}" for n in range(variables)}
    blocks |= {f"v{variables}": "variable, parameters: {value: '1'}"}
    listed = "".join(f"- {{name: {name}, id: {rest}}}\n" for name, rest in blocks.items())
    return f"options: {{}}\nblocks:\n{listed}connections:\n{wires}"


SHAPES: dict[str, tuple[tuple[int, ...], Callable[[int], str]]] = {
    "chain of gains": (BLOCKS, lambda count: chain(count, GAIN)),
    "chain of filters": (BLOCKS, lambda count: chain(count, FILTER)),
    "chain of heads": (BLOCKS, lambda count: chain(count, "type = 'head', items = 1e6")),
    "chain of subgraphs": (BLOCKS, lambda count: chain(count // 2, "type = 'part.toml'")),
    "fan-out of gains": (BLOCKS, lambda count: fan_out(count, GAIN)),
    "fan-out of filters": (BLOCKS, lambda count: fan_out(count, FILTER)),
    "recordings": (BLOCKS, recordings),
    "diamonds": (BLOCKS, diamonds),
    "messages": (BLOCKS, messages),
    "variables": (BLOCKS, variables),
    "taps": (TAPS, taps),
    ".grc chain": (BLOCKS, lambda count: grc(count - 3, 0)),
    ".grc variables": (BLOCKS, lambda count: grc(1, count - 4)),
}


def measure(command: str, file: Path) -> tuple[float, float]:
    """The seconds and the peak MiB of one plan."""
    # A child's peak counts what it was forked from, so it is forked from something small.
    timed = ["time", "--format=%M", command, "plan", str(file), "--device=cpu", "--batch=1024"]
    with subprocess.Popen(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr is not None
        log = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(log)
    return usage.ru_utime + usage.ru_stime, int(log.split()[-1]) / 1024


def main() -> None:
    failures = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "part.toml").write_text(PART)
        for name, (sizes, make) in SHAPES.items():
            file = Path(folder, "graph.grc" if ".grc" in name else "graph.toml")
            cells, before = [], float("inf")
            for size in sizes:
                file.write_text(make(size))
                seconds, mebibytes = min(measure(sys.argv[1], file) for _ in range(TRIES))
                cells.append(f"{size:>9,}: {seconds * 1e3:5.0f} ms {mebibytes:4.0f} MiB")
                if seconds > MOST_GROWTH * max(before, SHORTEST) or (size == 1000 and seconds > 1):
                    failures.append(f"{name} at {size:,}")
                before = seconds
            print(f"{name:20}", *cells, flush=True)
    if failures:
        sys.exit(f"too slow: {', '.join(failures)}")


if __name__ == "__main__":
    main()

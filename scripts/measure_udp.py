"""Measures udp_source over loopback. The sender is always cuflow's paced udp_sink.

compare   the highest rate that cuflow and GNU Radio each take without loss
sustain   ci16 in 8 KiB numbered packets through a spectrometer
idle-cpu  the cores that a live source through an FM receiver uses

The exit status is 1 if the target is missed.
"""

import argparse
import math
import os
import random
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HEADER = 8
LARGE_PACKET = HEADER + 8192
SAMPLE_SIZES = {"ci16": 4, "cf32": 8}
# Time for a receiver to empty its buffers once the sender has gone.
SETTLING = 1.0
# A sender that falls further short of its rate has not tested that rate.
KEPT_PACE = 0.98
TARGET_RATIO = 2.0
TARGET_CORES = 0.25

DISCARD = {"out": 'type = "null_sink"'}
SPECTROMETER = {
    "fft": 'type = "fft", fft_size = 4096, window = "window.hann(4096)"',
    "power": 'type = "complex_to_mag_squared"',
    "sum": 'type = "integrate", decimation = 64',
    "out": 'type = "file_sink", path = "/dev/null", format = "f32"',
}
FM = {
    "channel": 'type = "freq_xlating_fir_filter", center_freq = "0.03 * input_rate", '
    'decimation = 8, taps = "firdes.low_pass(1, 1, 0.05, 0.0187)"',
    "demod": 'type = "quadrature_demod"',
    "audio": 'type = "fir_filter", decimation = 5, taps = "firdes.low_pass(1, 1, 0.08, 0.037)"',
    "out": 'type = "file_sink", path = "/dev/null", format = "f32"',
}

GNU_RADIO_RECEIVER = """
import os, signal, socket, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
from gnuradio import blocks, gr, network
graph = gr.top_block()
source = network.udp_source(8, 1, int(sys.argv[1]), 1, int(sys.argv[2]), False, False, False)
graph.connect(source, blocks.null_sink(8))
graph.start()
# It has no setting for its socket buffer, so its socket is found and given the same as cuflow's.
port, size, SO_RCVBUFFORCE = int(sys.argv[1]), int(sys.argv[3]), 33
found = None
while found is None:
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        try:
            candidate = socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_DGRAM)
            if candidate.getsockname()[1] == port:
                found = candidate
        except OSError:
            pass
if size:
    try:
        found.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, size)
    except PermissionError:
        found.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, size)
print("started", flush=True)
signal.sigwait([signal.SIGINT])
print(f"`in`: {source.nitems_written(0)} items", flush=True)
graph.stop()
graph.wait()
"""


@dataclass
class Stream:
    format: str
    packet_size: int
    rate: float
    seconds: float

    @property
    def items(self) -> int:
        each = (self.packet_size - HEADER) // SAMPLE_SIZES[self.format]
        return math.ceil(self.rate * self.seconds / each) * each

    def wire(self, port: int) -> str:
        return f'port = {port}, header = "gnuradio", packet_size = {self.packet_size}'


@dataclass
class Outcome:
    stream: Stream
    sent_rate: float
    received: int
    faults: list[str]
    cores: float

    @property
    def is_whole(self) -> bool:
        return self.received == self.stream.items and not self.faults

    @property
    def kept_pace(self) -> bool:
        return self.sent_rate >= KEPT_PACE * self.stream.rate

    def __str__(self) -> str:
        speed = self.sent_rate * SAMPLE_SIZES[self.stream.format] / 1e9
        return (
            f"{self.sent_rate / 1e6:.2f} MS/s ({speed:.3f} GB/s) of {self.stream.rate / 1e6:.2f} "
            f"asked; {self.received} of {self.stream.items} items; "
            f"losses: {', '.join(self.faults) or 'none counted'}; {self.cores:.3f} cores"
        )


# Gives the command of a receiver.
Receiver = Callable[[Stream, int], list[str]]


def find(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    if match is None:
        sys.exit(f"a process did not finish as it should:\n{text}")
    return match[1]


def free_port() -> int:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def cpu_seconds(process: subprocess.Popen[str]) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def running(command: list[str], log: Path) -> Iterator[subprocess.Popen[str]]:
    """Gives the process once it says that it has started."""
    with log.open("w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file, text=True)
    try:
        while not re.search(r"\bstarted$", log.read_text(), re.MULTILINE):
            if process.poll() is not None:
                sys.exit(f"{command[0]} did not start:\n{log.read_text()}")
            time.sleep(0.005)
        yield process
    finally:
        process.kill()
        process.wait()


@dataclass
class Bench:
    cuflow: str
    folder: Path

    def command(self, name: str, blocks: dict[str, str], device: str) -> list[str]:
        lines = [f'connect = ["{" -> ".join(blocks)}"]', "[blocks]"]
        lines += [f"{block} = {{ {params} }}" for block, params in blocks.items()]
        path = self.folder / f"{name}.toml"
        path.write_text("\n".join(lines))
        return [self.cuflow, "run", str(path), "--device", device, "-v"]

    def sender(self, stream: Stream, port: int) -> list[str]:
        noise = self.folder / "noise"
        if not noise.exists():
            noise.write_bytes(random.randbytes(16 << 20))
        blocks = {
            "noise": f'type = "file_source", path = "{noise}", format = "{stream.format}", '
            "scale = false, repeat = true",
            "head": f'type = "head", items = {stream.items}',
            "out": f'type = "udp_sink", {stream.wire(port)}, pace = {stream.rate}',
        }
        return self.command("sender", blocks, "cpu")

    def receiver(self, chain: dict[str, str], options: argparse.Namespace) -> Receiver:
        def command(stream: Stream, port: int) -> list[str]:
            source = f'{stream.wire(port)}, format = "{stream.format}", rate = {stream.rate}'
            source += f", socket_buffer = {options.socket_buffer}" if options.socket_buffer else ""
            source += f", buffer = {options.buffer}" if options.buffer else ""
            blocks = {"in": f'type = "udp_source", {source}', **chain}
            return self.command("receiver", blocks, options.device)

        return command

    def measure(self, receiver: Receiver, stream: Stream) -> Outcome:
        port, heard, sent = free_port(), self.folder / "heard.log", self.folder / "sent.log"
        with running(receiver(stream, port), heard) as receiving:
            with running(self.sender(stream, port), sent) as sending:
                began, used = time.monotonic(), cpu_seconds(receiving)
                sending.wait()
                cores = (cpu_seconds(receiving) - used) / (time.monotonic() - began)
            time.sleep(SETTLING)
            receiving.send_signal(signal.SIGINT)
            receiving.wait(60)
        log = heard.read_text()
        for line in log.splitlines():
            if "rmem_max" in line:
                print(line, file=sys.stderr)
        seconds = float(find(r"done in ([\d.]+) s", sent.read_text()))
        # The host stage comes first, and may have a label.
        received = int(find(r"`in(?:/\w+)?`: (\d+) items", log))
        faults = re.findall(r"^  in(?:/\w+)?: (.*: \d+)$", log, re.MULTILINE)
        return Outcome(stream, stream.items / seconds, received, faults, cores)


def highest_rate(name: str, trial: Callable[[float], Outcome], start: float, most: float) -> float:
    """Doubles the rate until something is lost, and then bisects. A rate gets three tries, since
    one stall of the machine can spoil a try."""
    passed, failed, rate = 0.0, math.inf, start
    while failed > 1.1 * passed and rate >= start / 64:
        for _ in range(3):
            outcome = trial(rate)
            print(f"  {name}: {outcome}", flush=True)
            if outcome.is_whole and outcome.kept_pace:
                break
        if not outcome.is_whole:
            failed = rate
        elif not outcome.kept_pace or rate >= most:
            print(f"  {name} was not offered more, so its rate is a lower bound")
            return max(passed, outcome.sent_rate)
        else:
            passed = rate
        rate = min(2 * rate, most) if failed == math.inf else (passed + failed) / 2
    return passed


def compare(bench: Bench, options: argparse.Namespace) -> bool:
    def gnu_radio(stream: Stream, port: int) -> list[str]:
        arguments = [port, stream.packet_size, options.socket_buffer]
        return [options.python, "-c", GNU_RADIO_RECEIVER, *map(str, arguments)]

    def search(name: str, receiver: Receiver) -> float:
        def trial(rate: float) -> Outcome:
            stream = Stream("cf32", options.packet_size, rate, options.seconds)
            return bench.measure(receiver, stream)

        return highest_rate(name, trial, options.start, options.most)

    buffers = options.socket_buffer or "each one's default"
    print(f"cf32 in packets of {options.packet_size} bytes; socket buffers: {buffers}")
    theirs = search("GNU Radio", gnu_radio)
    ours = search("cuflow", bench.receiver(DISCARD, options))
    print(f"without loss: cuflow {ours / 1e6:.2f} MS/s, GNU Radio {theirs / 1e6:.2f} MS/s")
    if theirs == 0:
        print("GNU Radio lost packets at every rate, so there is no ratio")
        return False
    print(f"ratio {ours / theirs:.2f}; the target is {TARGET_RATIO}")
    return ours >= TARGET_RATIO * theirs


def through(bench: Bench, chain: dict[str, str], options: argparse.Namespace) -> Outcome:
    stream = Stream("ci16", LARGE_PACKET, options.rate, options.seconds)
    outcome = bench.measure(bench.receiver(chain, options), stream)
    print(outcome)
    if not outcome.kept_pace:
        print("the sender did not keep up")
    if not outcome.is_whole:
        print(f"the receiver's log:\n{(bench.folder / 'heard.log').read_text()}")
    return outcome


def sustain(bench: Bench, options: argparse.Namespace) -> bool:
    outcome = through(bench, SPECTROMETER, options)
    return outcome.is_whole and outcome.kept_pace


def idle_cpu(bench: Bench, options: argparse.Namespace) -> bool:
    outcome = through(bench, FM, options)
    print(f"the receiver used {outcome.cores:.3f} cores; the target is under {TARGET_CORES}")
    return outcome.is_whole and outcome.kept_pace and outcome.cores < TARGET_CORES


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", choices=["compare", "sustain", "idle-cpu"])
    parser.add_argument("--cuflow", default="cuflow", help="the command, built for release")
    parser.add_argument("--device", help="the receiver's; cpu for compare, and otherwise cuda")
    parser.add_argument(
        "--seconds", type=float, help="of each stream; 60 for sustain, and otherwise 5"
    )
    parser.add_argument("--rate", type=float, help="400e6 for sustain, and 20e6 for idle-cpu")
    parser.add_argument(
        "--buffer", type=float, metavar="SECONDS", help="the source's `buffer`, if not its own"
    )
    parser.add_argument(
        "--socket-buffer",
        type=int,
        metavar="BYTES",
        help="0 leaves each receiver its own; 32 MiB for compare, and otherwise 0",
    )
    only = parser.add_argument_group("compare")
    only.add_argument("--packet-size", type=int, default=1472, help="with its 8-byte header")
    only.add_argument("--start", type=float, default=4e6, help="the first rate to try")
    only.add_argument("--most", type=float, default=math.inf, help="the highest rate to try")
    only.add_argument("--python", default="/usr/bin/python3", help="one that has GNU Radio")
    modes = {
        "compare": (compare, {"device": "cpu", "seconds": 5, "socket_buffer": 32 << 20}),
        "sustain": (sustain, {"device": "cuda", "seconds": 60, "rate": 400e6}),
        "idle-cpu": (idle_cpu, {"device": "cuda", "seconds": 5, "rate": 20e6}),
    }
    run, defaults = modes[parser.parse_args().mode]
    parser.set_defaults(**defaults)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        is_met = run(Bench(options.cuflow, Path(folder)), options)
    print("the target is met" if is_met else "the target is missed")
    sys.exit(not is_met)


if __name__ == "__main__":
    main()

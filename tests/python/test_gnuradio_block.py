"""A cuflow flowgraph inside Debian's GNU Radio, which runs in the system's Python."""

import functools
import os
import shutil
import subprocess
import textwrap
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cuflow
from support import PATIENCE, SYSTEM_PYTHON, noise, write

PRELUDE = """
import numpy as np, pmt, time
from gnuradio import blocks, gr
import cuflow, cuflow.gnuradio
top = gr.top_block()
"""
SCALE = """
    version = 1
    connect = ["iq -> scale -> out"]
    [vars]
    gain = 1.0
    [blocks]
    iq = { type = "app_source" }
    scale = { type = "multiply_const", k = "gain" }
    out = { type = "app_sink" }
"""


@functools.cache
def has_gnu_radio():
    probe = [SYSTEM_PYTHON, "-I", "-c", "from gnuradio import gr"]
    return os.path.exists(SYSTEM_PYTHON) and not subprocess.run(probe, check=False).returncode


@pytest.fixture(autouse=True)
def only_cuflow_on_the_path(in_scratch_folder, monkeypatch):
    if not has_gnu_radio():
        pytest.skip("GNU Radio is not installed")
    Path("site").mkdir()
    Path("site/cuflow").symlink_to(Path(cuflow.__file__).parent)
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("site"))
    write("scale.toml", SCALE)


def run(*command, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def in_gnu_radio(program):
    return run(SYSTEM_PYTHON, write("program.py", PRELUDE + textwrap.dedent(program)))


def test_a_million_samples_and_their_tags_come_back_unchanged(plain):
    noise(1_000_000).tofile("in.cf32")
    in_gnu_radio(f"""
        values = [
            pmt.PMT_NIL, pmt.PMT_T, pmt.from_long(-3), pmt.from_uint64(2**64 - 1),
            pmt.from_double(0.1), pmt.from_complex(1 - 2j), pmt.intern("word"),
            pmt.make_tuple(pmt.from_uint64(1_700_000_000), pmt.from_double(0.25)),
            pmt.to_pmt(dict(a=1)), pmt.to_pmt(dict(a=1, b=[2.0, "c"])),
            pmt.init_f32vector(2, [1.5, 2.5]),
        ]
        offsets = [0, 0, *range(1, 999_999, 4999), 999_999]
        tags = [
            gr.python_to_tag([offset, pmt.intern(f"k{{n}}"), values[n % len(values)], pmt.PMT_F])
            for n, offset in enumerate(offsets)
        ]
        source = blocks.vector_source_c(np.fromfile("in.cf32", np.complex64), False, 1, tags)
        block = cuflow.gnuradio.flowgraph("scale.toml", ["iq"], ["out"], device={plain.device!r})
        sink = blocks.vector_sink_c()
        top.connect(source, block, sink)
        top.run()
        np.array(sink.data(), np.complex64).tofile("out.cf32")
        assert len(sink.tags()) == len(tags) and block.error is None
        for got, sent in zip(sink.tags(), tags):
            assert got.offset == sent.offset and pmt.equal(got.key, sent.key), got.offset
            assert pmt.serialize_str(got.value) == pmt.serialize_str(sent.value), sent.value
    """)
    assert Path("out.cf32").read_bytes() == Path("in.cf32").read_bytes()


def test_a_batch_that_takes_many_calls_gives_each_tag_once():
    write(
        "packets.toml",
        """
        version = 1
        connect = ["zeros -> head -> packets -> out"]
        [blocks]
        zeros = { type = "null_source" }
        head = { type = "head", items = 600_000 }
        packets = { type = "stream_to_tagged_stream", packet_len = 100 }
        out = { type = "app_sink" }
        """,
    )
    in_gnu_radio("""
        block = cuflow.gnuradio.flowgraph("packets.toml", [], ["out"])
        sink = blocks.vector_sink_c()
        top.connect(block, sink)
        top.run()
        assert [tag.offset for tag in sink.tags()] == list(range(0, 600_000, 100))
    """)


@pytest.mark.parametrize("count", [0, 1, 100_003])
def test_several_ports_of_other_rates_and_shapes_lose_nothing(count):
    write(
        "ports.toml",
        """
        version = 1
        connect = ["a -> sum:0", "b -> sum:1", "sum -> all", "sum -> rows -> thirds", "a -> file"]
        [blocks]
        a = { type = "app_source", dtype = "float32" }
        b = { type = "app_source", dtype = "float32" }
        sum = { type = "add" }
        rows = { type = "stream_to_vector", items = 3 }
        all = { type = "app_sink" }
        thirds = { type = "app_sink" }
        file = { type = "file_sink", path = "a.f32" }
        """,
    )
    in_gnu_radio(f"""
        x = np.arange({count}, dtype=np.float32)
        block = cuflow.gnuradio.flowgraph("ports.toml", ["a", "b"], ["thirds", "all"])
        thirds, whole = blocks.vector_sink_f(3), blocks.vector_sink_f()
        top.connect(blocks.vector_source_f(x), (block, 0), thirds)
        top.connect(blocks.vector_source_f(2 * x), (block, 1), whole)
        top.run()
        assert whole.data() == list(3 * x)
        assert thirds.data() == list(3 * x[: len(x) // 3 * 3])
        assert np.array_equal(np.fromfile("a.f32", np.float32), x)
    """)


def test_it_stops_takes_a_variable_and_starts_again():
    in_gnu_radio("""
        block = cuflow.gnuradio.flowgraph("scale.toml", ["iq"], ["out"], {"gain": 2})
        probe = blocks.probe_signal_c()
        top.connect(blocks.vector_source_c([1j], True), block, probe)
        for gains in ([2, 3], [3, 4]):
            top.start()
            for gain in gains:
                if gain == gains[1]:
                    block.set_variables({"gain": gain})
                while probe.level() != gain * 1j:
                    time.sleep(0.005)
            top.stop()
            top.wait()
    """)


def test_it_ends_when_what_follows_it_has_had_enough():
    in_gnu_radio("""
        block = cuflow.gnuradio.flowgraph("scale.toml", ["iq"], ["out"])
        sink = blocks.vector_sink_c()
        top.connect(blocks.vector_source_c([1j], True), block, blocks.head(8, 1000), sink)
        top.run()
        assert sink.data() == [1j] * 1000
    """)


def test_a_failure_ends_it_and_is_logged():
    write(
        "full.toml", SCALE.replace('"app_sink"', '"file_sink", path = "/dev/full", format = "cf32"')
    )
    done = in_gnu_radio("""
        block = cuflow.gnuradio.flowgraph("full.toml", ["iq"])
        top.connect(blocks.vector_source_c([1j], True), block)
        top.run()
        print(block.error)
    """)
    assert "No space left" in done.stdout and "No space left" in done.stderr


def test_wrong_names_are_refused_by_the_constructor():
    done = in_gnu_radio("""
        for names in [(["qi"], ["out"]), (["iq"], []), ([], []), (["iq", "iq"], ["out"])]:
            try:
                cuflow.gnuradio.flowgraph("scale.toml", *names)
            except cuflow.FlowgraphError as error:
                print(error)
    """)
    lines = done.stdout.splitlines()
    for line, words in zip(lines, ["choose from iq", "`out`", "name an", "twice"], strict=True):
        assert words in line


COMPANION = """
options:
  parameters: {id: outer, generate_options: no_gui, run_options: run, output_language: python}
  states: {state: enabled}
blocks:
- name: gain
  id: variable
  parameters: {value: '2'}
  states: {state: enabled}
- name: source
  id: blocks_file_source
  parameters: {file: in.cf32, repeat: 'False'}
  states: {state: enabled}
- name: inner
  id: cuflow_flowgraph
  parameters: {path: scale.toml, variables: "{'gain': gain}"}
  states: {state: enabled}
- name: sink
  id: blocks_file_sink
  parameters: {file: out.cf32}
  states: {state: enabled}
connections:
- [source, '0', inner, '0']
- [inner, '0', sink, '0']
metadata: {file_format: 1}
"""


def test_companion_compiles_its_definition():
    if not shutil.which("grcc"):
        pytest.skip("grcc is not installed")
    noise(50_000).tofile("in.cf32")
    folder = run(SYSTEM_PYTHON, "-m", "cuflow.gnuradio").stdout.strip()
    env = {**os.environ, "GRC_BLOCKS_PATH": folder, "HOME": os.getcwd()}
    run("grcc", "-o", ".", write("outer.grc", COMPANION), env=env)
    assert "self.inner.set_variables({'gain': self.gain})" in Path("outer.py").read_text()
    run(SYSTEM_PYTHON, "outer.py")
    assert_array_equal(np.fromfile("out.cf32", np.complex64), 2 * noise(50_000))

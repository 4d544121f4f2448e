"""Blocks that were written for GNU Radio give the same items here, once their import is changed."""

import json
import subprocess

import numpy as np
import pytest

from support import PATIENCE, SYSTEM_PYTHON, write

BLOCKS = """
import numpy as np
from gnuradio import gr

F = [np.float32]

class difference(gr.sync_block):
    def __init__(self):
        gr.sync_block.__init__(self, name="difference", in_sig=F, out_sig=F)
        self.set_history(4)
        self.set_output_multiple(8)

    def work(self, input_items, output_items):
        n = min(len(output_items[0]), 24)
        output_items[0][:n] = input_items[0][3:3 + n] - 2 * input_items[0][:n]
        return n

class thin(gr.decim_block):
    def __init__(self):
        gr.decim_block.__init__(self, name="thin", in_sig=F, out_sig=F, decim=7)
        self.set_history(3)

    def work(self, input_items, output_items):
        output_items[0][:] = input_items[0][:-2:7]
        return len(output_items[0])

class hold(gr.interp_block):
    def __init__(self):
        gr.interp_block.__init__(self, name="hold", in_sig=F, out_sig=F, interp=3)
        self.set_history(2)

    def work(self, input_items, output_items):
        output_items[0][:] = input_items[0][:-1].repeat(3)
        return len(output_items[0])

class pairs(gr.basic_block):
    def __init__(self):
        gr.basic_block.__init__(self, name="pairs", in_sig=F, out_sig=F)
        self.set_history(2)

    def forecast(self, noutput_items, ninputs):
        return [2 * noutput_items + self.history() - 1] * ninputs

    def general_work(self, input_items, output_items):
        n = len(output_items[0])
        output_items[0][:] = input_items[0][:2 * n:2] + self.nitems_read(0) + 2 * np.arange(n)
        self.produce(0, n)
        self.consume(0, 2 * n)
        return gr.WORK_CALLED_PRODUCE
"""
NAMES = ["difference", "thin", "hold", "pairs"]
ITEMS = 20_003
RUN_ALL = f"""
import json
from gnuradio import blocks

outputs = dict()
for name in {NAMES}:
    top, block, sink = gr.top_block(), globals()[name](), blocks.vector_sink_f()
    top.connect(blocks.vector_source_f(range({ITEMS})), block, sink)
    top.run()
    outputs[name] = sink.data()
print(json.dumps(outputs))
"""


def test_ported_blocks_agree_with_gnu_radio(cpu):
    def system_python(*arguments):
        command = [SYSTEM_PYTHON, "-I", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=PATIENCE)

    try:
        system_python("-c", "from gnuradio import gr")
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("GNU Radio is not installed")
    expected = json.loads(system_python(write("original.py", BLOCKS + RUN_ALL)).stdout)

    ported = {}
    exec(BLOCKS.replace("from gnuradio import gr", "import cuflow as gr"), ported)  # noqa: S102
    for name in NAMES:
        got = cpu.through(np.arange(ITEMS, dtype=np.float32), ported[name](), batch=999).data()
        assert len(got) > ITEMS // 8 and got.tolist() == expected[name], name

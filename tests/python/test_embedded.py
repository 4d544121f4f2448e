"""Python blocks that are embedded in a .grc file, written as they are for GNU Radio."""

import json
import subprocess
import sys

import numpy as np

NEGATE = """
import numpy as np
import pmt
from gnuradio import gr
from gnuradio.gr import sync_block

open("imported", "w").close()

class blk(gr.sync_block):
    def __init__(self, factor=1):
        gr.sync_block.__init__(self, name="negate", in_sig=[np.byte], out_sig=[np.byte])
        self.factor = factor
        self.message_port_register_out(pmt.intern("found"))

    def work(self, input_items, output_items):
        for at in np.flatnonzero(input_items[0] < 0):
            place = pmt.from_long(self.nitems_read(0) + at)
            meta = pmt.dict_add(pmt.make_dict(), pmt.intern("at"), place)
            pdu = pmt.cons(meta, pmt.init_u8vector(2, [1, 255]))
            self.message_port_pub(pmt.intern("found"), pdu)
        output_items[0][:] = self.factor * input_items[0]
        return len(output_items[0])
"""


def run(folder, code, *arguments):
    def block(name, kind, **parameters):
        return {"name": name, "id": kind, "parameters": parameters}

    flowgraph = {
        "options": {"parameters": {}},
        "blocks": [
            block("k", "variable", value="-1"),
            block("source", "blocks_file_source", file="in.bin", type="byte", repeat="False"),
            block("own", "epy_block", _source_code=code, factor="2 * k"),
            block("sink", "blocks_file_sink", file="out.bin", type="byte"),
            block("log", "blocks_message_debug"),
        ],
        "connections": [
            ["source", "0", "own", "0"],
            ["own", "0", "sink", "0"],
            ["own", "found", "log", "print"],
        ],
    }
    # JSON is YAML too.
    (folder / "graph.grc").write_text(json.dumps(flowgraph))
    np.int8([1, -2, 3]).tofile(folder / "in.bin")
    command = [sys.executable, "-m", "cuflow", *arguments, "graph.grc", "--device", "cpu"]
    return subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=60, check=False
    )


def test_it_runs_only_when_allowed(tmp_path):
    refused = run(tmp_path, NEGATE, "run")
    assert refused.returncode == 2 and "--allow-python" in refused.stderr
    planned = run(tmp_path, NEGATE, "plan", "--allow-python")
    assert planned.returncode == 0 and "unchecked" in planned.stdout
    assert not (tmp_path / "imported").exists()

    done = run(tmp_path, NEGATE, "run", "--allow-python")
    assert done.returncode == 0, done.stderr
    assert np.fromfile(tmp_path / "out.bin", np.int8).tolist() == [-2, 4, -6]
    assert '{"meta":{"at":1},"dtype":"uint8","data":"01ff"}' in done.stderr


def test_pmts_are_equal_where_gnu_radio_finds_them_so(tmp_path):
    # GNU Radio 3.10 passes these too.
    checks = """
ones = pmt.init_u8vector(2, [1, 1])
assert pmt.equal(ones, pmt.make_u8vector(2, 1)) and pmt.eq(pmt.intern("a"), pmt.intern("a"))
assert not pmt.equal(ones, pmt.make_u8vector(3, 1)) and not pmt.equal(ones, pmt.from_long(1))
assert not pmt.eq(pmt.from_long(0), pmt.PMT_F) and pmt.eq(pmt.from_bool(False), pmt.PMT_F)
assert not pmt.equal(pmt.make_u8vector(0, 1), pmt.PMT_NIL)
meta = pmt.car(pmt.cons(pmt.PMT_NIL, ones))
assert pmt.is_null(meta) and pmt.eq(meta, pmt.PMT_NIL)
"""
    done = run(tmp_path, NEGATE + checks, "run", "--allow-python")
    assert done.returncode == 0, done.stderr


def test_what_is_lacking_is_named(tmp_path):
    for code, expected in [
        ("from gnuradio import fec\n" + NEGATE, "no `gnuradio.fec` for embedded blocks"),
        ("import gnuradio.digital\n" + NEGATE, "no `gnuradio.digital` for embedded blocks"),
        (NEGATE.replace("make_dict", "make_tuple"), "no `pmt.make_tuple` for embedded blocks"),
        ("x = 1", "defines no block"),
    ]:
        failed = run(tmp_path, code, "run", "--allow-python")
        assert failed.returncode in (1, 2) and expected in failed.stderr, failed.stderr

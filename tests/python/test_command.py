"""The package's `cuflow` command, and Python blocks in flowgraph files."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cuflow
from support import command, conclude, spawn, write

BLOCKS = """
    import pathlib
    import cuflow
    from neighbour import STEP

    pathlib.Path("imported").touch()

    class Offset(cuflow.sync_block):
        def __init__(self, by, label="", fail=False):
            super().__init__("offset", ["float32"], ["float32"])
            self.by, self.fail = by, fail
            self.message_port_register_out("notes")
            print(f"made {label!r}")

        def work(self, input_items, output_items):
            if self.fail:
                raise OSError("the cause")
            self.message_port_pub("notes", "loose")
            output_items[0][:] = input_items[0] + self.by * STEP
            return len(output_items[0])
"""


def flowgraph(
    block='class = "blocks.py:Offset", args = { by = "${input_rate}" }', more="", dtype="float32"
):
    write("graphs/blocks.py", BLOCKS)
    write("graphs/neighbour.py", "STEP = 2")
    text = f"""
        version = 1
        connect = ["zeros -> head -> mine -> out", {more}]
        [blocks]
        zeros = {{ type = "null_source", dtype = "{dtype}", rate = 8 }}
        head = {{ type = "head", items = 3 }}
        mine = {{ type = "python", {block} }}
        out = {{ type = "file_sink", path = "out.f32" }}
        log = {{ type = "message_debug" }}
    """
    return write("graphs/graph.toml", text)


def test_a_closed_standard_error_is_not_taken_by_an_output():
    line = '"$0" -m cuflow run "$1" --device cpu -v <&- >&- 2>&-'
    subprocess.run(["sh", "-c", line, sys.executable, flowgraph()], check=True)
    assert np.fromfile("out.f32", np.float32).tolist() == [16] * 3


def test_a_class_beside_the_file_runs(target):
    printed, _ = command("run", flowgraph(), *target.flags)
    assert np.fromfile("out.f32", np.float32).tolist() == [16] * 3
    assert printed == "made ''\n"


def test_a_class_in_a_module_runs_with_text_args(cpu):
    graph = flowgraph('class = "blocks:Offset", args = { by = 1, label = "2 * 3" }')
    paths = os.pathsep.join(["graphs", *sys.path])
    run = spawn("-m", "cuflow", "run", graph, *cpu.flags, env={**os.environ, "PYTHONPATH": paths})
    assert conclude(run)[0] == "made '2 * 3'\n"


def test_plan_runs_no_python():
    printed, errors = command("plan", flowgraph(), "--device=cpu")
    assert "the ports of `mine` are unchecked" in printed + errors
    assert not Path("imported").exists() and not Path("out.f32").exists()


def test_an_exception_is_printed_with_its_traceback(cpu):
    graph = flowgraph('class = "blocks.py:Offset", args = { by = 1, fail = true }')
    _, errors = command("run", graph, *cpu.flags, status=1)
    assert "block `mine` failed: OSError: the cause\nTraceback" in errors
    assert 'blocks.py", line 17, in work\n    raise OSError("the cause")' in errors


MISTAKES = {
    "does not name a class": {"block": 'class = "blocks.py"'},
    "there is no file graphs/block.py": {"block": 'class = "block.py:Offset"'},
    "has no `Ofset`; its blocks include Offset": {"block": 'class = "blocks.py:Ofset"'},
    "No module named 'absent'": {"block": 'class = "absent:Offset"'},
    "dict is not a block": {"block": 'class = "builtins:dict"'},
    "unexpected keyword argument 'k'": {"block": 'class = "blocks.py:Offset", args = { k = 1 }'},
    "takes float32, but is given complex64": {"dtype": "complex64"},
    "it has no input 1": {"more": '"head -> mine:1"'},
    "did you mean `notes`": {"more": '"mine:note -> log"'},
}


@pytest.mark.parametrize("message", MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_shown_in_the_file_and_touches_no_output(cpu, message):
    _, errors = command("run", flowgraph(**MISTAKES[message]), *cpu.flags, status=2)
    assert message in errors and "graph.toml:" in errors
    assert not Path("out.f32").exists()


def test_a_syntax_error_is_shown_in_its_own_file(cpu):
    graph = flowgraph()
    write("graphs/blocks.py", "\nclass Offset(:\n")
    with pytest.raises(cuflow.FlowgraphError, match=r'(?s)blocks.py", line 2.*class Offset\(:'):
        cuflow.Flowgraph.load(graph, **cpu.options).run()


def test_it_is_the_whole_command():
    assert command("--version")[0] == f"cuflow {cuflow.__version__}\n"
    assert {"python", "fir_filter"} <= set(command("blocks")[0].split())
    assert "Usage: cuflow" in command("frobnicate", status=2)[1]


def test_nvidia_wheels_beside_the_package_are_found():
    library = write("site/nvidia/cuda_nvrtc/lib/libnvrtc.so.12", "")
    env = {"PYTHONPATH": os.pathsep.join([str(Path("site").resolve()), *sys.path])}
    script = "import cuflow.__main__ as m, sys; sys.argv[1:] = ['doctor']; m.main()"
    # A copy for CUDA 13 would be preferred, so the test's own has both names.
    write(library.replace(".12", ".13"), "")
    report = conclude(spawn("-c", script, env={**env, "CUDA_VISIBLE_DEVICES": ""}))[0]
    assert str(Path(library).resolve().parent) in report


def test_the_extension_has_no_driver_symbol_and_needs_no_libpython():
    path = cuflow._native.__file__
    try:
        symbols = subprocess.run(["nm", "-D", path], capture_output=True, text=True, check=True)
    except FileNotFoundError:
        pytest.skip("there is no nm")
    names = [line.split()[-1] for line in symbols.stdout.splitlines()]
    assert "PyInit__native" in names
    assert [name for name in names if name[:2] == "cu" and name[2].isupper()] == []
    assert b"libpython3" not in Path(path).read_bytes()

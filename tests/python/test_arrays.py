"""The arrays that a block is given: their kind, their stream and their life."""

import gc
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cuflow
from support import conclude, copy, finish, ramp, spawn, sync, write


def test_arrays_are_of_the_module_in_xp(target):
    def work(self, input_items, output_items):
        assert {type(items) for items in input_items + output_items} == {self.xp.ndarray}
        return copy(self, input_items, output_items)

    placed, asking, told = sync(work), sync(work, device="cpu"), sync(work)
    got = target.through(ramp(99), placed, asking, (told, {"device": "cpu"})).data()
    assert_array_equal(got, ramp(99))
    assert placed.xp.__name__ == ("cupy" if target.is_gpu else "numpy")
    assert asking.xp is np and told.xp is np


def test_neighbours_share_memory(target):
    windows = {}

    def work(self, input_items, output_items):
        windows[self] = input_items[0], output_items[0]
        return copy(self, input_items, output_items)

    first, second = sync(work), sync(work)
    target.through(ramp(1), first, second)
    windows[first][1][0] = 42
    assert float(windows[second][0][0]) == 42


@pytest.mark.parametrize(
    "dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f4", "f8", "c8", "c16"]
)
def test_every_type_passes(plain, dtype):
    got = plain.through(ramp(100, dtype), sync(copy, [dtype], [dtype])).data()
    assert_array_equal(got, ramp(100, dtype), strict=True)


def test_complex_integers_are_pairs(plain):
    data = ramp(20, np.int16).reshape(10, 2)
    data.tofile("in.ci16")
    sink, pair = cuflow.vector_sink((np.int16, 2)), [(np.int16, 2)]
    source = ("file_source", {"path": "in.ci16", "scale": False})
    finish(plain.chain(source, sync(copy, pair, pair), sink))
    assert_array_equal(sink.data(), data)


def test_a_host_input_cannot_be_written(cpu):
    def work(self, input_items, output_items):
        with pytest.raises(ValueError, match="read-only"):
            input_items[0][0] = 0
        with pytest.raises(ValueError, match="WRITEABLE"):
            input_items[0].flags.writeable = True
        return copy(self, input_items, output_items)

    assert_array_equal(cpu.through(ramp(9), sync(work)).data(), ramp(9))


def test_freezing_an_array_does_not_reach_the_next_call(cpu):
    def work(self, input_items, output_items):
        count = copy(self, input_items, output_items)
        output_items.pop().flags.writeable = False
        return count

    assert_array_equal(cpu.through(ramp(50_000), sync(work), batch=256).data(), ramp(50_000))


def test_reshaping_an_array_in_place_does_not_reach_the_next_call(gpu):
    def work(self, input_items, output_items):
        assert input_items[0].ndim == output_items[0].ndim == 1
        count = copy(self, input_items, output_items)
        input_items[0].shape = output_items[0].shape = (1, -1)
        return count

    data = ramp(40 << 18)
    assert_array_equal(gpu.through(data, sync(work), batch=1 << 18).data(), data)


def test_an_output_may_be_replaced_by_a_view_of_it(plain):
    def work(self, input_items, output_items):
        output_items[0] = output_items[0][:1]
        output_items[0][:] = input_items[0][:1]
        return 1

    assert_array_equal(plain.through(ramp(9), sync(work)).data(), ramp(9))


def test_a_kept_array_outlives_its_flowgraph(target):
    kept = []

    def work(self, input_items, output_items):
        kept.extend([input_items[0][1:], output_items[0][1:]])
        return copy(self, input_items, output_items)

    target.through(ramp(100), sync(work))
    gc.collect()
    # Had the rings been unmapped, these would take their addresses.
    target.through(-ramp(100), sync(copy))
    assert [items.tolist() for items in kept] == [ramp(100)[1:].tolist()] * 2


def test_rings_are_freed_with_their_last_array(cpu):
    def rings():
        gc.collect()
        with open("/proc/self/maps") as maps:
            return sum("memfd:" in line for line in maps)

    def work(self, input_items, output_items):
        self.kept = output_items[0]
        return copy(self, input_items, output_items)

    before, block = rings(), sync(work)
    cpu.through(ramp(9), block)
    assert rings() > before
    del block.kept
    assert rings() == before


def test_a_block_keeps_one_thread_and_its_locals(target):
    local = threading.local()

    class Block(cuflow.sync_block):
        def start(self):
            local.owner, self.thread = self, threading.get_ident()

        def work(self, input_items, output_items):
            assert local.owner is self
            return copy(self, input_items, output_items)

        def stop(self):
            self.last_owner = local.owner

    blocks = [Block("block", [np.float32], [np.float32]) for _ in range(2)]
    target.through(ramp(999), *blocks, batch=10)
    assert [block.last_owner for block in blocks] == blocks
    assert len({threading.get_ident(), *(block.thread for block in blocks)}) == 3


def test_a_constructor_may_enter_the_stream_but_not_name_it():
    block = sync(copy)
    with block.stream as stream, pytest.raises(RuntimeError, match="from start"):
        stream.ptr  # noqa: B018
    with pytest.raises(RuntimeError, match="make arrays in start"):
        block.xp  # noqa: B018
    with pytest.raises(AttributeError, match="gives each block its stream"):
        block.stream = None


def test_each_block_has_its_stream_current_and_it_outlives_the_run(gpu):
    import cupy

    def work(self, input_items, output_items):
        assert cupy.cuda.get_current_stream().ptr == self.stream.ptr != 0
        with cupy.cuda.Stream():
            pass
        return copy(self, input_items, output_items)

    blocks = [sync(work), sync(work)]
    gpu.through(ramp(999), *blocks, batch=100)
    streams = [block.stream for block in blocks]
    del blocks
    gc.collect()
    assert streams[0].ptr != streams[1].ptr
    with streams[0]:
        assert int(cupy.arange(5).sum()) == 10


def test_a_gpu_run_without_cupy_says_what_to_install(gpu):
    script = """
        import sys, cuflow
        sys.modules["cupy"] = None
        fg = cuflow.Flowgraph(device="cuda")
        sink = cuflow.sync_block("sink", ["complex64"], None)
        fg.connect(fg.add("zeros", "null_source"), fg.add("sink", sink))
        fg.run()
    """
    _, errors = conclude(spawn(write("script.py", script)), 1)
    assert 'pip install "cupy-cuda1' in errors and 'device = "cpu"' in errors

"""The four kinds of block see the windows, and give the counts, that GNU Radio's do."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cuflow
from support import basic, copy, finish, ramp, sync

cuts = pytest.mark.parametrize("batch", [7, None])


@cuts
def test_history_comes_first_and_starts_as_zeros(target, batch):
    def work(self, input_items, output_items):
        (x,), (y,) = input_items, output_items
        assert len(x) == len(y) + 2
        y[:] = x[2:] + 10 * x[1:-1] + 100 * x[:-2]
        return len(y)

    block, data = sync(work), ramp(3000)
    block.set_history(3)
    got = target.through(data, block, batch=batch).data()
    assert_array_equal(got, np.convolve(data, [1, 10, 100])[:3000])


@cuts
def test_what_a_sync_block_does_not_return_is_offered_again(target, batch):
    def work(self, input_items, output_items):
        assert self.nitems_read(0) == self.nitems_written(0)
        return min(copy(self, input_items, output_items), 3)

    assert_array_equal(target.through(ramp(500), sync(work), batch=batch).data(), ramp(500))


def test_a_sync_block_may_wait_for_more_than_it_declared(target):
    def work(self, input_items, output_items):
        return copy(self, input_items, output_items) // 100 * 100

    def slow(self, input_items, output_items):
        return min(copy(self, input_items, output_items), 9)

    got = target.through(ramp(5050), sync(work), sync(slow), batch=128).data()
    assert_array_equal(got, ramp(5000))


def test_the_end_of_a_stream_is_as_in_gnu_radio(cpu):
    """The counts are those that GNU Radio 3.10.5 gave for the same blocks and ten items."""
    multiple = sync(lambda *_: 2)
    multiple.set_output_multiple(4)
    decim = sync(lambda *_: 1, base=cuflow.decim_block, decim=3)
    interp = sync(lambda self, i, o: len(o[0]), base=cuflow.interp_block, interp=3)
    for block, count in [(multiple, 8), (decim, 3), (interp, 30)]:
        block.set_history(3)
        assert len(cpu.through(ramp(10), block).data()) == count


@cuts
def test_decimation(target, batch):
    def work(self, input_items, output_items):
        assert len(output_items[0]) % 4 == 0
        output_items[0][:] = input_items[0].reshape(-1, 5).sum(axis=1)
        return len(output_items[0])

    block = sync(work, base=cuflow.decim_block, decim=5)
    block.set_output_multiple(4)
    got = target.through(ramp(1019), block, batch=batch).data()
    assert_array_equal(got, ramp(1000).reshape(-1, 5).sum(axis=1))


@cuts
def test_interpolation(target, batch):
    def work(self, input_items, output_items):
        output_items[0].reshape(-1, 10)[:] = input_items[0][:, None]
        return len(output_items[0])

    block = sync(work, base=cuflow.interp_block, interp=10)
    assert_array_equal(target.through(ramp(301), block, batch=batch).data(), ramp(301).repeat(10))


def test_rates_are_known_downstream(cpu):
    def work(self, input_items, output_items):
        output_items[0][:] = 0
        return len(output_items[0])

    def take(self, input_items, output_items):
        self.consume_each(len(input_items[0]))
        return 0

    guessing, sink = basic(take), cuflow.vector_sink(np.float32)
    guessing.set_relative_rate(0.25)
    down = sync(work, base=cuflow.decim_block, decim=4)
    up = sync(work, base=cuflow.interp_block, interp=6)
    finish(cpu.chain(cuflow.vector_source(ramp(8), rate=8000), down, up, guessing, sink))
    assert [b.input_rate(0) for b in (down, up, guessing, sink)] == [8000, 2000, 12000, 3000]


@cuts
def test_a_basic_block_gives_each_output_its_own_count(target, batch):
    def split(self, input_items, output_items):
        x = input_items[0][: len(output_items[0])]
        for port, chosen in enumerate([x[x % 7 == 0], x[x % 7 != 0]]):
            output_items[port][: len(chosen)] = chosen
            self.produce(port, len(chosen))
        self.consume(0, len(x))
        return cuflow.WORK_CALLED_PRODUCE

    data, sinks = ramp(2000), [cuflow.vector_sink(np.float32) for _ in range(2)]
    block = basic(split, out_sig=[np.float32] * 2)
    fg = target.chain(cuflow.vector_source(data), block, sinks[0], batch=batch)
    fg.connect("b1:1", fg.add("others", sinks[1]))
    finish(fg)
    assert_array_equal(sinks[0].data(), data[data % 7 == 0])
    assert_array_equal(sinks[1].data(), data[data % 7 != 0])


def test_counts_add_up_and_hold_with_work_done(cpu):
    """GNU Radio 3.10.5 gave these positions, and six items."""
    seen = []

    def work(self, input_items, output_items):
        seen.append((self.nitems_read(0), self.nitems_written(0)))
        for count in (1, np.int64(2)):
            self.produce(0, 1)
            self.consume(0, count)
        return cuflow.WORK_CALLED_PRODUCE if len(seen) < 3 else cuflow.WORK_DONE

    assert len(cpu.through(ramp(10), sync(work)).data()) == 6
    assert seen == [(0, 0), (3, 2), (6, 4)]


@cuts
def test_a_forecast_is_met_before_each_call(target, batch):
    class Sum(cuflow.basic_block):
        def forecast(self, noutput_items, ninputs):
            return [50 * noutput_items] * ninputs

        def general_work(self, input_items, output_items):
            count = len(output_items[0])
            output_items[0][:] = input_items[0][: 50 * count].reshape(count, 50).sum(axis=1)
            self.consume_each(50 * count)
            return count

    got = target.through(ramp(2049), Sum("sum", [np.float32], [np.float32]), batch=batch).data()
    assert_array_equal(got, ramp(2000).reshape(-1, 50).sum(axis=1))


@cuts
def test_a_forecast_of_nothing_lets_a_block_drain_after_its_input(target, batch):
    class RunLengths(cuflow.basic_block):
        left = 0

        def forecast(self, noutput_items, ninputs):
            return [0 if self.left else 1]

        def general_work(self, input_items, output_items):
            if not self.left:
                self.left = self.value = int(input_items[0][0])
                self.consume(0, 1)
            count = min(self.left, len(output_items[0]), 5)
            output_items[0][:count] = self.value
            self.left -= count
            return count

    data = np.array([3, 40, 1, 99], np.int32)
    got = target.through(data, RunLengths("runs", [np.int32], [np.int32]), batch=batch).data()
    assert_array_equal(got, data.repeat(data))


def test_a_call_that_only_changes_state_is_followed_by_another(cpu):
    def work(self, input_items, output_items):
        self.armed = not self.armed
        return 0 if self.armed else min(copy(self, input_items, output_items), 4)

    block = sync(work)
    block.armed = False
    assert_array_equal(cpu.through(ramp(30), block).data(), ramp(30))


@cuts
def test_several_ports_of_vectors(target, batch):
    def work(self, input_items, output_items):
        (frames, gains), (scaled, sums) = input_items, output_items
        scaled[:] = frames * gains[:, None, None]
        sums[:] = frames.sum(axis=2)
        return len(gains)

    frames, gains = ramp(600).reshape(100, 2, 3), ramp(90, np.int16)
    items = [(np.float32, (2, 3)), (np.float64, 2)]
    sinks = [cuflow.vector_sink(item) for item in items]
    block = sync(work, [(np.float32, (2, 3)), (np.int16, 1)], items)
    fg = target.chain(cuflow.vector_source(frames), block, sinks[0], batch=batch)
    fg.connect(fg.add("gains", cuflow.vector_source(gains)), "b1:1")
    fg.connect("b1:1", fg.add("sums", sinks[1]))
    finish(fg)
    assert_array_equal(sinks[0].data(), frames[:90] * gains[:, None, None])
    assert_array_equal(sinks[1].data(), frames[:90].sum(axis=2))


def test_a_source_may_idle_and_then_end(target):
    calls = []

    def work(self, input_items, output_items):
        calls.append(len(output_items[0]))
        first = self.nitems_written(0)
        if first == 120:
            return cuflow.WORK_DONE
        output_items[0][:6] = self.xp.arange(first + 1, first + 7)
        return 0 if len(calls) % 10 else 6

    source, sink = sync(work, None), cuflow.vector_sink(np.float32)
    source.set_output_multiple(6)
    source.set_max_noutput_items(20)
    finish(target.chain(source, sink))
    assert_array_equal(sink.data(), ramp(120))
    assert max(calls) == 18


def test_a_sink_that_is_done_ends_an_endless_source(target):
    def work(self, input_items, output_items):
        assert output_items == [] and len(input_items[0]) % 10 == 0
        return 10 if self.nitems_read(0) < 50 else cuflow.WORK_DONE

    sink = sync(work, [np.complex64], None)
    sink.set_output_multiple(10)
    summary = finish(target.chain("null_source", sink, batch=1000))
    assert (summary.items["b1"], summary.stopped, sink.nitems_read(0)) == (50, False, 50)


def test_an_empty_stream_starts_and_stops_a_block(target):
    class Block(cuflow.sync_block):
        def start(self):
            self.calls = ["start"]

        def stop(self):
            self.calls.append("stop")

    block = Block("block", [np.float32], [np.float32])
    assert len(target.through(ramp(0), block).data()) == 0
    assert block.calls == ["start", "stop"]


@pytest.mark.parametrize("batch", [2, 7, 50])
def test_a_repeating_source_repeats(cpu, batch):
    sink, tags = cuflow.vector_sink(np.float32), [cuflow.Tag(1, "two")]
    source = cuflow.vector_source(ramp(3), repeat=True, tags=tags)
    finish(cpu.chain(source, ("head", {"items": 100}), sink, batch=batch))
    assert_array_equal(sink.data(), np.resize(ramp(3), 100))
    assert [tag.offset for tag in sink.tags()] == list(range(1, 100, 3))


def test_a_short_repeating_source_does_not_tag_a_whole_batch_at_once(cpu):
    class OneCall(cuflow.vector_source):
        def work(self, input_items, output_items):
            return cuflow.WORK_DONE if self.nitems_written(0) else super().work([], output_items)

    # Five tags on each item of a batch would be over the limit for an edge.
    tags, sink = [cuflow.Tag(0, key) for key in "abcde"], cuflow.vector_sink(np.uint8)
    finish(cpu.chain(OneCall(np.uint8([7]), repeat=True, tags=tags), sink))
    count = len(sink.data())
    assert 0 < count < 1 << 16 and set(sink.data()) == {7}
    assert [tag[:2] for tag in sink.tags()] == [(n, key) for n in range(count) for key in "abcde"]

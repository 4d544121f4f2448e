"""Work that is queued behind a slow kernel is ordered with its neighbours, lap after lap.

The samples are made and checked where the blocks run, and no block waits for its stream.
"""

import random

import numpy as np
import pytest

import cuflow
from support import dawdle, finish

LAPS = 2000


def address(items):
    return items.ctypes.data if isinstance(items, np.ndarray) else items.data.ptr


class Count(cuflow.sync_block):
    def __init__(self):
        super().__init__("count", None, [np.int64])
        self.random = random.Random(1)

    def work(self, input_items, output_items):
        first, count = self.nitems_written(0), len(output_items[0])
        dawdle(self.xp, self.random.randrange(400_000))
        output_items[0][:] = self.xp.arange(first, first + count)
        return count


class Verify(cuflow.sync_block):
    """Counts the items that are not `expected(index)`, until its ring has wrapped `laps` times."""

    def __init__(self, expected, laps=LAPS):
        super().__init__("verify", [np.int64], None)
        self.expected, self.laps_left, self.last_address = expected, laps, 0
        self.random = random.Random(2)

    def start(self):
        self.wrong = self.xp.zeros(1, np.int64)

    def work(self, input_items, output_items):
        first, (items,) = self.nitems_read(0), input_items
        self.laps_left -= address(items) < self.last_address
        self.last_address = address(items)
        # Now and then it is the slowest, so that the writer has to await its reads.
        dawdle(self.xp, 4_000_000 if self.random.random() < 0.02 else 0)
        self.wrong += (items != self.expected(self.xp.arange(first, first + len(items)))).sum()
        return len(items) if self.laps_left else cuflow.WORK_DONE


def count_wrong(target, block, verify):
    # A device ring of small batches holds over a hundred, which would make each lap long.
    batch = 1 << 16 if target.is_gpu else 1 << 15 if target.check else 500
    finish(target.chain(Count(), block, verify, batch=batch))
    assert verify.laps_left == 0
    return int(verify.wrong[0])


class DropEachThird(cuflow.basic_block):
    def __init__(self, spoiled_call=None):
        super().__init__("drop", [np.int64], [np.int64])
        self.set_output_multiple(2)
        self.random, self.calls, self.spoiled_call = random.Random(3), 0, spoiled_call

    def forecast(self, noutput_items, ninputs):
        return [noutput_items // 2 * 3]

    def general_work(self, input_items, output_items):
        most = len(output_items[0]) // 2
        threes = self.random.randint((most + 1) // 2, most)
        # The counts come first, and the work that they speak for long after.
        self.produce(0, 2 * threes)
        self.consume(0, 3 * threes)
        dawdle(self.xp, 200_000)
        kept = input_items[0][: 3 * threes].reshape(-1, 3)[:, 1:]
        output_items[0][: 2 * threes].reshape(-1, 2)[:] = kept
        self.calls += 1
        if self.calls == self.spoiled_call:
            output_items[0][0] = -1
        return cuflow.WORK_CALLED_PRODUCE


def no_multiple_of_three(index):
    return index + index // 2 + 1


def test_produce_before_a_slow_kernel(target):
    assert count_wrong(target, DropEachThird(), Verify(no_multiple_of_three)) == 0


def test_one_wrong_item_is_seen(plain):
    verify = Verify(no_multiple_of_three, laps=20)
    assert count_wrong(plain, DropEachThird(spoiled_call=9), verify) == 1


def test_pytorch_behind_a_slow_kernel(target, torch):
    class Triple(cuflow.sync_block):
        def work(self, input_items, output_items):
            if self.xp is not np:
                assert torch.cuda.current_stream().cuda_stream == self.stream.ptr
            x, y = torch.from_dlpack(input_items[0]), torch.from_dlpack(output_items[0])
            assert (x.data_ptr(), y.data_ptr()) == tuple(map(address, input_items + output_items))
            dawdle(self.xp, 200_000)
            y.copy_(3 * x + 1)
            return len(y)

    block = Triple("triple", [np.int64], [np.int64])
    assert count_wrong(target, block, Verify(lambda index: 3 * index + 1)) == 0


@pytest.mark.parametrize("attempt", range(2))
def test_what_a_constructor_queues_is_complete_before_work(gpu, attempt):
    import cupy

    class Offset(cuflow.sync_block):
        def __init__(self):
            super().__init__("offset", [np.int64], [np.int64])
            with self.stream:
                self.offset = cupy.zeros(1, np.int64)
                dawdle(cupy, 2_000_000_000)
                self.offset.fill(7)

        def work(self, input_items, output_items):
            return len(cupy.add(input_items[0], self.offset, out=output_items[0]))

    # The second attempt has its kernels loaded, so that no loading can hide a missing wait.
    assert count_wrong(gpu, Offset(), Verify(lambda index: index + 7, laps=2)) == 0

"""Blocks that take samples from an array and put them in one."""

import bisect
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._block import WORK_DONE
from ._fixed_rate import sync_block
from ._values import Tag, item_type, to_host

# What Python's own numbers become, since few blocks take 64-bit ones.
_STREAM_TYPES = {"i": np.int32, "f": np.float32, "c": np.complex64}
# The laps of one batch could otherwise bring more tags than may wait on an edge.
_MOST_TAGS_A_CALL = 1 << 12


class vector_source(sync_block):
    """Gives a copy of an array, an item for each row, and then ends or repeats."""

    def __init__(
        self,
        data: Any,
        repeat: bool = False,
        *,
        rate: float | None = None,
        tags: Iterable[Tag] = (),
    ) -> None:
        self._data, self._repeat = np.atleast_1d(to_host(data)), repeat
        if isinstance(data, list | tuple | range):
            kind = self._data.dtype.kind
            self._data = np.array(data, _STREAM_TYPES.get(kind, self._data.dtype))
        self._tags = sorted(tags, key=_offset)
        if any(not 0 <= tag.offset < len(self._data) for tag in self._tags):
            raise ValueError(f"each tag must be on one of the {len(self._data)} items")
        item = (self._data.dtype, self._data.shape[1:])
        super().__init__("vector_source", None, [np.dtype(item)], device="cpu")
        if rate is not None:
            self.set_output_rate(rate)
        if repeat and self._tags:
            laps = max(_MOST_TAGS_A_CALL // len(self._tags), 1)
            self.set_max_noutput_items(min(laps * len(self._data), 1 << 32))

    def work(self, input_items: list[Any], output_items: list[Any]) -> int:
        out, written, length = output_items[0], self.nitems_written(0), len(self._data)
        if length == 0 or (written == length and not self._repeat):
            return WORK_DONE
        first = written % length
        count = len(out) if self._repeat else min(len(out), length - first)
        _fill(out[:count], self._data, first)
        for lap in range(written - first, written + count, length) if self._tags else ():
            start = bisect.bisect_left(self._tags, written - lap, key=_offset)
            end = bisect.bisect_left(self._tags, written + count - lap, key=_offset)
            for tag in self._tags[start:end]:
                self.add_item_tag(0, tag._replace(offset=lap + tag.offset))
        return count


def _fill(out: NDArray[Any], data: NDArray[Any], first: int) -> None:
    """Fills `out` with `data`, from item `first` and round again."""
    done = 0
    for part in (data[first:], data[:first]):
        count = min(len(part), len(out) - done)
        out[done : done + count] = part[:count]
        done += count
    while done < len(out):
        count = min(done, len(out) - done)
        out[done : done + count] = out[:count]
        done += count


def _offset(tag: Tag) -> int:
    return tag.offset


class vector_sink(sync_block):
    """Keeps the items and tags of the latest run. `item` is as an entry of `in_sig`."""

    def __init__(self, item: Any) -> None:
        super().__init__("vector_sink", [item], None, device="cpu")
        dtype, shape = item_type(item)
        self._empty = np.empty((0, *shape), dtype)
        self._batches: list[NDArray[Any]] = []
        self._tags: list[Tag] = []

    def start(self) -> None:
        self._batches, self._tags = [], []

    def work(self, input_items: list[Any], output_items: list[Any]) -> int:
        count = len(input_items[0])
        self._tags += self.get_tags_in_window(0, 0, count)
        self._batches.append(input_items[0].copy())
        return count

    def data(self) -> NDArray[Any]:
        """The items so far."""
        return np.concatenate([self._empty, *self._batches])

    def tags(self) -> list[Tag]:
        """The tags so far."""
        return list(self._tags)

"""A block for GNU Radio 3.10 that runs a cuflow flowgraph file.

`python3 -m cuflow.gnuradio` prints the folder of its definition for GNU Radio Companion.
"""

import contextlib
import logging
import math
import os
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ._app import AppSink, AppSource
from ._flowgraph import Flowgraph
from ._native import FlowgraphError, RunError
from ._values import Pdu, Tag

__all__ = ["flowgraph"]

# GNU Radio can stop a block only between calls, so none waits longer than this.
_PATIENCE = 0.05
# The key of a dict that holds the bytes of a PMT which no plain value stands for exactly.
_SERIALISED = "serialised_pmt"


class flowgraph(gr.hier_block2):  # type: ignore[misc]
    """Feeds its inputs to the `app_source` blocks that `inputs` names, and gives on its outputs
    what reaches the `app_sink` blocks that `outputs` names.

    If the cuflow flowgraph fails, the block logs that, keeps it in `error`, and ends.

    Keep it in a variable for as long as it is connected. GNU Radio does not keep a block that is
    written in Python alive, and crashes if one is dropped.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        inputs: Sequence[str] = (),
        outputs: Sequence[str] = (),
        variables: Mapping[str, Any] | None = None,
        device: str | None = None,
    ) -> None:
        # It starts here, so that kernels are compiled and mistakes raised before samples flow.
        self._runner = _Runner(Flowgraph.load(path, variables, device=device), inputs, outputs)
        # A block for each port: one with both would be ended with items still in flight.
        self._feeders = [_Feeder(self._runner, name) for name in inputs]
        self._drainers = [_Drainer(self._runner, name) for name in outputs]
        sides = (_io_signature(self._feeders), _io_signature(self._drainers))
        gr.hier_block2.__init__(self, "cuflow", *sides)
        for port, feeder in enumerate(self._feeders):
            self.connect((self, port), feeder)
        for port, drainer in enumerate(self._drainers):
            self.connect(drainer, (self, port))

    @property
    def error(self) -> RunError | None:
        """Why the cuflow flowgraph failed, once this block has ended."""
        return self._runner.error

    def set_variables(self, values: Mapping[str, Any]) -> None:
        """Sets variables, or parameters named as "block.param", of the cuflow flowgraph."""
        for name, value in values.items():
            self._runner.graph.set(name, value)


class _Runner:
    """Keeps the flowgraph running until the block of every port has stopped."""

    def __init__(self, graph: Flowgraph, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        self.graph, self._lock, self._users = graph, threading.Lock(), 0
        self.error: RunError | None = None
        if not inputs and not outputs:
            raise FlowgraphError("name an app_source in `inputs`, or an app_sink in `outputs`")
        self._names = {*inputs, *outputs}
        if len(self._names) < len(inputs) + len(outputs):
            raise FlowgraphError("a block is named twice in `inputs` and `outputs`")
        self.enter()
        try:
            ports = [*map(graph.source, inputs), *map(graph.sink, outputs)]
            if unnamed := sorted(graph._ports.keys() - self._names):
                raise FlowgraphError(f"`{unnamed[0]}` is in neither `inputs` nor `outputs`")
            if any(port.xp is not np for port in ports):
                raise FlowgraphError('GNU Radio works in host memory; remove memory = "device"')
        except FlowgraphError:
            graph.stop()
            raise

    def enter(self) -> None:
        with self._lock:
            if not self._users:
                self.graph.start()
                self._users, self.error = len(self._names), None

    def leave(self) -> None:
        with self._lock:
            self._users -= 1
            if self._users:
                return
            self.graph.stop()
            try:
                self.graph.wait()
            except RunError as error:
                self.error = error
                logging.getLogger("cuflow").error("the cuflow flowgraph failed: %s", error)


class _Feeder(gr.sync_block):  # type: ignore[misc]
    def __init__(self, runner: _Runner, name: str) -> None:
        self._runner, self._name, self._source = runner, name, runner.graph.source(name)
        self.item = _signature(self._source)
        gr.sync_block.__init__(self, f"cuflow {name}", [self.item], None)

    def start(self) -> bool:
        self._runner.enter()
        self._source = self._runner.graph.source(self._name)
        return True

    def stop(self) -> bool:
        self._source.finish()
        self._runner.leave()
        return True

    def work(self, input_items: list[Any], output_items: list[Any]) -> int:
        (items,), source, first = input_items, self._source, self.nitems_read(0)
        try:
            with source.lease(_PATIENCE) as lease:
                count = min(len(items), len(lease.array))
                for tag in self.get_tags_in_range(0, first, first + count):
                    offset, key = tag.offset - first + lease.offset, pmt.write_string(tag.key)
                    source.add_tag(Tag(offset, key, _from_pmt(tag.value)))
                lease.array[:count] = items[:count].reshape(count, *source.shape)
                lease.commit(count)
        except TimeoutError:
            return 0
        except (EOFError, RunError):
            return int(gr.WORK_DONE)
        return count


class _Drainer(gr.sync_block):  # type: ignore[misc]
    def __init__(self, runner: _Runner, name: str) -> None:
        self._runner, self._name, self._sink = runner, name, runner.graph.sink(name)
        self.item = _signature(self._sink)
        gr.sync_block.__init__(self, f"cuflow {name}", None, [self.item])

    def start(self) -> bool:
        self._runner.enter()
        self._sink = self._runner.graph.sink(self._name)
        # The tags still to be given, of the items before `_tags_end`.
        self._tags: deque[Tag] = deque()
        self._tags_end = 0
        return True

    def stop(self) -> bool:
        self._sink.close()
        self._runner.leave()
        return True

    def work(self, input_items: list[Any], output_items: list[Any]) -> int:
        (room,) = output_items
        try:
            lease = self._sink.lease(_PATIENCE)
        except TimeoutError:
            return 0
        except (EOFError, RunError):
            return int(gr.WORK_DONE)
        with lease:
            count = min(len(room), len(lease.array))
            room[:count] = lease.array[:count].reshape(room[:count].shape)
            end = lease.offset + count
            # A batch can take a thousand calls to give, so its tags are fetched once.
            if end > self._tags_end:
                self._tags, self._tags_end = deque(lease.tags), lease.offset + len(lease.array)
            while self._tags and self._tags[0].offset < end:
                tag = self._tags.popleft()
                offset = tag.offset - lease.offset + self.nitems_written(0)
                self.add_item_tag(0, offset, pmt.intern(tag.key), _to_pmt(tag.value))
            lease.release(count)
        return count


def _io_signature(blocks: Sequence[_Feeder | _Drainer]) -> Any:
    sizes = [np.dtype(block.item).itemsize for block in blocks]
    return gr.io_signature.makev(len(sizes), len(sizes), sizes or [0])


def _signature(port: AppSource | AppSink) -> Any:
    """GNU Radio's items have one axis at most."""
    length = math.prod(port.shape)
    return (port.dtype.type, length) if length > 1 else port.dtype.type


def _to_pmt(value: Any) -> Any:
    if isinstance(value, dict) and value.keys() == {_SERIALISED}:
        return pmt.deserialize_str(value[_SERIALISED].data.tobytes())
    if isinstance(value, Pdu):
        return pmt.cons(_to_pmt(value.meta), pmt.to_pmt(value.data))
    return pmt.to_pmt(value)


def _from_pmt(value: Any) -> Any:
    with contextlib.suppress(Exception):
        plain = pmt.to_python(value)
        if _is_plain(plain) and pmt.equal(_to_pmt(plain), value):
            return plain
    return {_SERIALISED: pmt.serialize_str(value)}


def _is_plain(value: Any) -> bool:
    """Whether cuflow gives it back as it was given."""
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_plain(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(_is_plain, value))
    if isinstance(value, int):
        return -(2**63) <= value < 2**63
    return value is None or isinstance(value, float | complex | str)


if __name__ == "__main__":
    print(Path(__file__).parent)

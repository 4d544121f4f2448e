"""One block's part in one run: the calls that the extension makes, other than the work itself."""

import math
import threading
from typing import Any

from ._arrays import DeviceArrays, HostArrays
from ._block import basic_block
from ._fixed_rate import sync_block
from ._native import FlowgraphError, Hold, Link
from ._state import State, setter, state_of

_claiming = threading.Lock()


def describe(block: basic_block) -> tuple[State, list[str], int, Any, Any]:
    """A block's settings, message inputs and output multiple, and its work method and forecast.

    The work method is None if it has neither streams nor that method, and so is the usual forecast.
    """
    state = state_of(block)
    for port, handler in state.handlers.items():
        if handler is None:
            raise FlowgraphError(
                f"message port `{port}` of {type(block).__name__} has no handler; "
                "call set_msg_handler in the constructor"
            )
    work = getattr(block, "general_work" if state.fixed_rate is None else "work")
    if not state.inputs and not state.outputs and _is_inherited(work):
        work = None
    has_forecast = state.fixed_rate is None and not _is_inherited(block.forecast)
    multiple = math.lcm(state.output_multiple, (state.fixed_rate or (1, 1))[0])
    return state, list(state.handlers), multiple, work, block.forecast if has_forecast else None


def _is_inherited(method: object) -> bool:
    defaults = (basic_block.forecast, basic_block.general_work, sync_block.work)
    return getattr(method, "__func__", None) in defaults


class Session:
    def __init__(self, block: basic_block, link: Link, gpu: tuple[int, int, Hold] | None) -> None:
        self.block, self.state = block, state_of(block)
        self.arrays = HostArrays() if gpu is None else DeviceArrays(*gpu)
        with _claiming:
            if self.state.running:
                raise RuntimeError("this instance is running already; make one for each use")
            self.state.link, self.state.running = link, True
        self.adopt_torch = self.arrays.adopt_torch
        self.enter_thread = self.arrays.enter_thread
        self.lease = self.arrays.lease
        self.state.xp, self.state.stream = self.arrays.xp, self.arrays.stream

    def wrap(self, lease: Any, address: int, items: int, port: int, is_output: bool) -> Any:
        item = (self.state.outputs if is_output else self.state.inputs)[port]
        return self.arrays.wrap(lease, address, items, item, is_output)

    def check_replaced(self, port: int, given: Any, found: Any) -> None:
        """An entry of `output_items` is another object now, which is right only for a view."""
        xp: Any = self.arrays.xp
        if isinstance(found, xp.ndarray) and found.size and not xp.may_share_memory(given, found):
            raise ValueError(
                f"output_items[{port}] was replaced, and not written; "
                f"assign to output_items[{port}][:]"
            )

    def start(self) -> None:
        if self.block.start() is False:
            raise RuntimeError("start() returned False")

    def handle(self, port: str, message: Any) -> None:
        handler = self.state.handlers[port]
        assert handler is not None
        handler(message)

    def set(self, name: str, value: Any) -> None:
        self.apply(setter(self.block, name), value)

    def apply(self, change: Any, value: Any) -> None:
        # The array that a setter replaces may be from another stream's pool, and still in use.
        self.arrays.stream.synchronize()
        change(value)

    def stop(self) -> None:
        # A block is stopped even if its stream has failed, so that it can close its files.
        try:
            self.arrays.stream.synchronize()
        finally:
            self.block.stop()
        self.arrays.stream.synchronize()

    def close(self) -> None:
        self.state.running = False
        self.arrays.close()

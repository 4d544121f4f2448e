"""Building, loading and running flowgraphs."""

import contextlib
import functools
import logging
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from . import _native
from ._app import AppSink, AppSource
from ._block import basic_block, counting_number
from ._native import FlowgraphError
from ._state import setter, state_of

_COMMON_PARAMS = ("device", "priority", "on_full")
_End = TypeVar("_End", AppSource, AppSink)

Port = str | basic_block | tuple[str | basic_block, int | str]


@dataclass(frozen=True)
class Summary:
    """What a run did. `items` is what each stage took, or a source gave.

    `tallies` has the other counts of the stages that keep any, such as those of lost items.
    """

    device: str
    seconds: float
    stopped: bool
    items: dict[str, int]
    tallies: dict[str, dict[str, int]]


class Flowgraph:
    """Blocks and their connections, which are checked when it starts. It can be run again.

    The options are those of `cuflow run`. `device` is "auto", "cpu", "cuda" or "cuda:N".
    """

    def __init__(
        self,
        *,
        device: str | None = None,
        batch: int | None = None,
        fuse: bool = True,
        check: bool = False,
        fail_on_loss: bool = False,
    ) -> None:
        batch = None if batch is None else counting_number("batch", batch)
        self._options = (device, batch, fuse, check, fail_on_loss)
        self._path: Path | None = None
        self._variables: dict[str, Any] = {}
        self._blocks: dict[str, str | basic_block] = {}
        self._params: dict[str, dict[str, Any]] = {}
        self._changes: dict[tuple[str, str], Any] = {}
        self._connections: list[tuple[str, str]] = []
        self._run: _native.Run | None = None
        self._ports: dict[str, _native.Port] = {}
        self._ends: dict[str, Any] = {}

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        variables: Mapping[str, Any] | None = None,
        *,
        device: str | None = None,
        batch: int | None = None,
        fuse: bool = True,
        check: bool = False,
        fail_on_loss: bool = False,
    ) -> "Flowgraph":
        """A flowgraph file, with these of its variables set. More blocks may be added to it."""
        flowgraph = cls(
            device=device, batch=batch, fuse=fuse, check=check, fail_on_loss=fail_on_loss
        )
        flowgraph._path = Path(path).absolute()
        flowgraph._variables = _plain(dict(variables or {}))
        flowgraph._graph()
        return flowgraph

    def add(self, name: str, block: str | basic_block, /, **params: Any) -> str:
        """Adds a standard block, by its type, or a Python block. Returns `name`.

        A parameter that is a string is read as in a flowgraph file, so it may be an expression.
        """
        self._require_idle("add a block")
        if name in self._blocks:
            raise FlowgraphError(f"two blocks are named `{name}`; rename one")
        if isinstance(block, type):
            raise TypeError(f"add an instance, as in {block.__name__}(), and not the class")
        if not isinstance(block, str):
            state_of(block)
            if unknown := [param for param in params if param not in _COMMON_PARAMS]:
                raise TypeError(f"give `{unknown[0]}` to the constructor of `{name}`, not to add")
        self._blocks[name] = block
        self._params[name] = {param: _plain(value) for param, value in params.items()}
        return name

    def connect(self, *ports: Port) -> None:
        """Connects each port to the next: "block", "block:port", `(block, port)` or "a -> b"."""
        self._require_idle("connect blocks")
        chain = [part.strip() for port in ports for part in self._label(port).split("->")]
        if len(chain) < 2:
            raise FlowgraphError('connect needs two ports or more, as in connect("a", "b:1")')
        self._connections += pairwise(chain)

    def __getitem__(self, name: str) -> Any:
        """The Python block of this name. One from a file exists once the flowgraph has started."""
        block = self._python_block(name)
        if block is None:
            raise KeyError(f"no Python block named `{name}` has been made")
        return block

    def set(self, name: str, value: Any) -> None:
        """Sets a variable or a "block.param", between batches if it is running, and for later runs.

        A value that is refused changes nothing.
        """
        block_name, dot, param = name.rpartition(".")
        block = self._blocks.get(block_name)
        if isinstance(block, basic_block) and param not in _COMMON_PARAMS:
            _set_on_instance(block, param, value)
            return
        value = _plain(value)
        taken = self._run is not None and self._run.set(name, value)
        if dot:
            if not taken:
                self._graph().try_set(block_name, param, value)
            self._changes[block_name, param] = value
            return
        if not taken and self._path is None:
            raise FlowgraphError(f"there is no variable `{name}`; a parameter is `block.{name}`")
        if not taken:
            _native.Graph(self._path, _as_options({**self._variables, name: value}))
        self._variables[name] = value

    @property
    def running(self) -> bool:
        """Whether it has started and not yet ended."""
        return self._run is not None and self._run.running

    def start(self) -> None:
        """Checks the flowgraph and sets it going, and returns once its blocks have started.

        Dropping it, or exiting, then stops it.
        """
        with self._draining_on_interrupt():
            self._start()

    def source(self, name: str) -> AppSource:
        """The program's end of the `app_source` of this name, in the latest run."""
        return self._end(name, AppSource, "app_source")

    def sink(self, name: str) -> AppSink:
        """The program's end of the `app_sink` of this name, in the latest run."""
        return self._end(name, AppSink, "app_sink")

    def _end(self, name: str, kind: type[_End], block_type: str) -> _End:
        run = self._latest_run()
        alike = [key for key, port in self._ports.items() if port.is_source == (kind is AppSource)]
        if name not in alike:
            known = f"choose from {', '.join(alike)}" if alike else "there are none"
            raise FlowgraphError(f"there is no {block_type} named `{name}`; {known}")
        if name not in self._ends:
            self._ends[name] = kind(name, self._ports[name], run)
        end: _End = self._ends[name]
        return end

    def statistics(self) -> Summary:
        """What the latest run has done so far."""
        run = self._latest_run()
        progress = run.progress()
        if progress is None:
            run.wait(None)
        return _summary(progress or run.outcome())

    def stop(self) -> None:
        """Ends the sources, and returns at once. What they have given still reaches the sinks."""
        if self._run is not None:
            self._run.stop()

    def wait(self, timeout: float | None = None) -> Summary:
        """Waits until every output is complete, and raises `RunError` if the run failed.

        Ctrl-C stops the run, lets it drain, and then raises `KeyboardInterrupt`.
        """
        with self._draining_on_interrupt():
            run = self._latest_run()
            if not run.wait(timeout):
                raise TimeoutError(f"the flowgraph is still running after {timeout} s")
        return _summary(run.outcome())

    def run(self, duration: float | None = None) -> Summary:
        """Starts it and waits for it, stopping it after `duration` seconds if it has not ended."""
        with self._draining_on_interrupt():
            run = self._start()
            if not run.wait(duration):
                run.stop()
                run.wait(None)
        return _summary(run.outcome())

    def _start(self) -> _native.Run:
        self._require_idle("start it")
        run = self._run = self._graph().start(*self._options)
        self._ports, self._ends = dict(run.take_ports()), {}
        if run.fallback is not None:
            _warn_once(run.fallback)
        run.await_start()
        return run

    @contextlib.contextmanager
    def _draining_on_interrupt(self) -> Iterator[None]:
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            if self._run is not None:
                self._run.stop()
                self._run.wait(None)
            raise

    def _graph(self) -> _native.Graph:
        graph = _native.Graph(self._path, _as_options(self._variables))
        for name, block in self._blocks.items():
            graph.add(name, block, self._params[name])
        for (name, param), value in self._changes.items():
            # A subgraph is no block, and what is set on one lasts only for its run.
            with contextlib.suppress(FlowgraphError):
                graph.set(name, param, value)
        for source, target in self._connections:
            graph.connect(source, target)
        return graph

    def _python_block(self, name: str) -> basic_block | None:
        block = self._blocks.get(name)
        if isinstance(block, basic_block):
            return block
        return None if self._run is None else self._run.block(name)

    def _label(self, port: Port) -> str:
        if isinstance(port, tuple):
            owner, number = port
            return f"{self._label(owner)}:{number}"
        if isinstance(port, str):
            return port
        for name, block in self._blocks.items():
            if block is port:
                return name
        raise TypeError(f'{port!r} is neither a "block:port" nor a block that has been added')

    def _require_idle(self, action: str) -> None:
        if self.running:
            raise RuntimeError(f"cannot {action} while the flowgraph runs; stop and wait first")

    def _latest_run(self) -> _native.Run:
        if self._run is None:
            raise RuntimeError("the flowgraph has not been started")
        return self._run


@functools.cache
def _warn_once(line: str) -> None:
    logging.getLogger("cuflow").warning(line)


def _summary(outcome: "_native._Outcome") -> Summary:
    device, seconds, stopped, stages = outcome
    items = {name: items for name, items, _ in stages}
    tallies = {name: dict(tallies) for name, _, tallies in stages if tallies}
    return Summary(device, seconds, stopped, items, tallies)


def _set_on_instance(block: basic_block, name: str, value: Any) -> None:
    try:
        apply = setter(block, name)
    except AttributeError as error:
        raise FlowgraphError(str(error)) from None
    link = state_of(block).link
    if link is None or not link.defer(apply, value):
        apply(value)


def _as_options(variables: dict[str, Any]) -> list[tuple[str, str]]:
    """Each as `--set` would be given it."""
    return [(name, v if isinstance(v, str) else repr(v)) for name, v in variables.items()]


def _plain(value: Any) -> Any:
    """A copy in Python's own types, with a NumPy type as its name."""
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return np.dtype(value).name
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value

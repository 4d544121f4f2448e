"""The ends by which a program feeds a running flowgraph and drains it."""

import contextlib
import math
import sys
import time
import weakref
from collections.abc import Iterator
from types import TracebackType
from typing import Any, final

import numpy as np

from . import _native
from ._arrays import DeviceMemory, HostArrays, import_cupy
from ._values import ItemType, Tag

# DLPack's numbers for plain and for pinned host memory.
_DLPACK_HOST = (1, 3)

_open_leases: "weakref.WeakSet[_Lease]" = weakref.WeakSet()


def abandon_leases() -> None:
    """A run cannot end while a sink's lease is held, and at exit nobody else will end it."""
    for lease in list(_open_leases):
        lease._lease.abandon()


class _Port:
    def __init__(self, name: str, port: _native.Port, run: _native.Run) -> None:
        self._name, self._port, self._run = name, port, run
        dtype, shape, self.rate, self.frequency = port.describe()
        self.dtype, self.shape = np.dtype(dtype), tuple(shape)
        self._item = ItemType(dtype, self.shape)
        self._arrays: HostArrays | DeviceMemory = HostArrays()
        if port.gpu is not None:
            cupy = import_cupy(f"block `{name}`", 'memory = "host"')
            self._arrays = DeviceMemory(cupy, port.gpu)
        self._owner = self._arrays.lease(port)
        self.xp: Any = self._arrays.xp

    @property
    def position(self) -> int:
        """The items that the program has given or taken so far."""
        return self._port.position

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        """If the run has failed, raises its own error."""
        try:
            yield
        except _native.RunError:
            self._run.stop()
            self._run.wait(None)
            self._run.outcome()
            raise

    def _on_its_card(self) -> Any:
        """CuPy queues work on the current card, whose streams a lease on another does not order."""
        gpu = self._port.gpu
        return contextlib.nullcontext() if gpu is None else self.xp.cuda.Device(gpu)

    def _borrow(self, timeout: float | None, stream: Any) -> _native.Lease:
        on = None
        if self._port.gpu is not None:
            stream = self.xp.cuda.get_current_stream(self._port.gpu) if stream is None else stream
            on = (_stream_pointer(stream), stream)
        with self._explaining():
            return self._port.lease(on, timeout)


class _Lease:
    def __init__(self, port: _Port, lease: _native.Lease) -> None:
        self._port, self._lease = port, lease
        address, items, self.offset = lease.extent
        is_writable = port._port.is_source
        self.array: Any = port._arrays.wrap(port._owner, address, items, port._item, is_writable)
        _open_leases.add(self)

    def _end(self, items: int) -> None:
        if not 0 <= items <= len(self.array):
            raise ValueError(f"the lease holds {len(self.array)} items, not {items}")
        with self._port._explaining():
            self._lease.end(items)


@final
class SourceLease(_Lease):
    """`array` is room in the ring, and `offset` the place of its first item in the stream."""

    def commit(self, items: int) -> None:
        """Gives the first `items` to the flowgraph, and ends the lease."""
        self._end(items)

    def __enter__(self) -> "SourceLease":
        return self

    def __exit__(self, *_: object) -> None:
        self._lease.abandon()


@final
class SinkLease(_Lease):
    """`array` is items in the ring, and `offset` the place of the first in the stream."""

    @property
    def tags(self) -> list[Tag]:
        """Those on the items, until the lease ends."""
        return [Tag(*tag) for tag in self._lease.tags()]

    def release(self, items: int | None = None) -> None:
        """Ends the lease. All after the first `items` come again."""
        self._end(len(self.array) if items is None else items)

    def __enter__(self) -> "SinkLease":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        if kind is None and self._lease.is_open:
            self.release()
        self._lease.abandon()


class AppSource(_Port):
    """The program's end of an `app_source`, from `Flowgraph.source`.

    A call raises `TimeoutError` if its time runs out with nothing done, and `EOFError` once the
    source takes no more.
    """

    def lease(self, timeout: float | None = None, stream: Any = None) -> SourceLease:
        """Room to fill. On a GPU, fill it on `stream`, by default CuPy's current one."""
        return SourceLease(self, self._borrow(timeout, stream))

    def write(self, items: Any, timeout: float | None = None) -> int:
        """Copies in an array or a tensor, and returns how many of its items there was time for."""
        torch: Any = sys.modules.get("torch")
        stream = None
        if torch is not None and isinstance(items, torch.Tensor):
            items = items.detach().resolve_conj()
            # Its memory may be reused as soon as its own stream allows, so the copy goes there.
            if items.is_cuda and self._port.gpu is not None:
                stream = torch.cuda.current_stream(self._port.gpu)
        with self._on_its_card():
            items = self._fitted(items if stream is not None else self._local(items))
        deadline = None if timeout is None else time.monotonic() + timeout
        done = 0
        while done < len(items):
            try:
                lease = self.lease(deadline and deadline - time.monotonic(), stream)
            except TimeoutError:
                if done:
                    break
                raise
            with lease, self._on_its_card():
                room = lease.array if stream is None else torch.from_dlpack(lease.array)
                count = min(len(room), len(items) - done)
                room[:count] = items[done : done + count]
                lease.commit(count)
            done += count
        return done

    def add_tag(self, tag: Tag) -> None:
        """Puts a tag on an item that has not yet been committed."""
        with self._explaining():
            self._port.add_tag(*tag)

    def finish(self) -> None:
        """Ends the stream after what has been committed."""
        self._port.close()

    def _local(self, items: Any) -> Any:
        """As an array in the kind of memory that the ring is in."""
        if not hasattr(items, "__dlpack_device__") or items.__dlpack_device__()[0] in _DLPACK_HOST:
            if self._port.gpu is None:
                return np.asarray(items)
            # Otherwise pinned memory is read later, when the caller may have filled it again.
            return self.xp.asarray(np.asarray(items), blocking=True)
        if self._port.gpu is None:
            raise TypeError(
                f"`{self._name}` is in host memory, and is given a device array; "
                'give the block memory = "device", and run on a GPU'
            )
        return items if isinstance(items, self.xp.ndarray) else self.xp.from_dlpack(items)

    def _fitted(self, items: Any) -> Any:
        """Floats may be rounded, but no other type is changed."""
        given = np.dtype(str(items.dtype).removeprefix("torch."))
        if given != self.dtype and not (given.kind == self.dtype.kind and given.kind in "fc"):
            raise TypeError(f"`{self._name}` carries {self.dtype}, not {given}")
        elements = math.prod(self.shape)
        if items.ndim == 1 and len(items) % elements == 0:
            return items.reshape(len(items) // elements, *self.shape)
        if items.ndim == 0 or tuple(items.shape[1:]) != self.shape:
            raise ValueError(
                f"`{self._name}` takes items of shape {self.shape}, "
                f"and is given an array of shape {tuple(items.shape)}"
            )
        return items


class AppSink(_Port):
    """The program's end of an `app_sink`, from `Flowgraph.sink`. Iterating over it reads it all.

    A call raises `TimeoutError` if its time runs out.
    """

    def lease(self, timeout: float | None = None, stream: Any = None) -> SinkLease:
        """The next items, where they lie, or `EOFError` at the end.

        On a GPU, read them on `stream`, by default CuPy's current one.
        """
        return SinkLease(self, self._borrow(timeout, stream))

    def read(self, most: int | None = None, timeout: float | None = None) -> Any:
        """A copy of the next items, in the same kind of memory. It is empty only at the end."""
        if most is not None and most < 1:
            raise ValueError(f"`most` must be 1 or more, not {most}")
        try:
            lease = self.lease(timeout)
        except EOFError:
            return self.xp.empty((0, *self.shape), self.dtype)
        with lease, self._on_its_card():
            items = lease.array[:most].copy()
            lease.release(len(items))
        return items

    def __iter__(self) -> Iterator[Any]:
        while len(items := self.read()):
            yield items

    def close(self) -> None:
        """Says that no more will be read, which ends the block as `head` would."""
        self._port.close()


def _stream_pointer(stream: Any) -> int:
    for name in ("ptr", "cuda_stream"):
        if hasattr(stream, name):
            return int(getattr(stream, name))
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    raise TypeError(f"{stream!r} is not a CUDA stream of CuPy's or PyTorch's")

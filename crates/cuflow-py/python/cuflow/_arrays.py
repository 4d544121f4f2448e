"""Arrays over a ring's memory, and the stream that they are used on: NumPy's, or CuPy's."""

import contextlib
import importlib
import sys
from typing import Any

import numpy as np

from ._native import Hold, cuda_release
from ._values import ItemType


class UnplacedStream:
    """Stands for a block's stream where it has none, so that `with self.stream:` always works."""

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def synchronize(self) -> None:
        """There is nothing to wait for: what a constructor queues is awaited before streaming."""

    @property
    def ptr(self) -> int:
        raise RuntimeError("the block has a CUDA stream only on a GPU, from start() on")


class _HostWindow:
    """The base of a NumPy array, which keeps its ring mapped."""

    def __init__(self, ring: object, interface: dict[str, Any]) -> None:
        self.ring = ring
        self.__array_interface__ = interface


class HostArrays:
    xp = np
    stream = UnplacedStream()

    def lease(self, ring: object) -> Any:
        return ring

    def wrap(self, lease: Any, address: int, items: int, item: ItemType, writable: bool) -> Any:
        interface = {
            "version": 3,
            "data": (address, not writable),
            "shape": (items, *item.shape),
            "typestr": np.dtype(item.dtype).str,
        }
        return np.asarray(_HostWindow(lease, interface))

    def enter_thread(self) -> None:
        pass

    def adopt_torch(self) -> None:
        pass

    def close(self) -> None:
        pass


class _DeviceLease:
    """The owner of CuPy arrays over one ring, which keeps it mapped."""

    def __init__(self, ring: object, device: Any) -> None:
        self.ring, self.device = ring, device

    def __del__(self) -> None:
        # Work on an array that was kept may still be queued, and unmapping does not wait for it.
        # After a fault, or at exit, nothing is left that could be spoiled.
        with contextlib.suppress(Exception):
            if not sys.is_finalizing():
                self.device.synchronize()


class _ForeignStream:
    """A stream of cuflow's in the CUDA stream protocol, which keeps it from being destroyed."""

    def __init__(self, pointer: int, stream: Hold) -> None:
        self.pointer, self.stream = pointer, stream

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.pointer


# PyTorch's allocator remembers a stream for as long as the process lives, and may use it.
_known_to_torch: list[_ForeignStream] = []


def import_cupy(user: str, otherwise: str) -> Any:
    try:
        return importlib.import_module("cupy")
    except ImportError as error:
        raise ImportError(
            f"{user} on a GPU needs CuPy ({error}); install it with "
            f'`pip install "cupy-cuda{cuda_release()}x[ctk]"`, or give the block {otherwise}'
        ) from None


class DeviceMemory:
    def __init__(self, cupy: Any, ordinal: int) -> None:
        self.xp, self._ordinal, self._device = cupy, ordinal, cupy.cuda.Device(ordinal)

    def lease(self, ring: object) -> Any:
        return _DeviceLease(ring, self._device)

    def wrap(self, lease: Any, address: int, items: int, item: ItemType, writable: bool) -> Any:
        """CuPy has no read-only arrays."""
        size = items * np.dtype((item.dtype, item.shape)).itemsize
        memory = self.xp.cuda.UnownedMemory(address, size, lease, self._ordinal)
        pointer = self.xp.cuda.MemoryPointer(memory, 0)
        return self.xp.ndarray((items, *item.shape), item.dtype, pointer)


class DeviceArrays(DeviceMemory):
    def __init__(self, ordinal: int, pointer: int, stream: Hold) -> None:
        super().__init__(import_cupy("a Python block", 'device = "cpu"'), ordinal)
        self._foreign = _ForeignStream(pointer, stream)
        if hasattr(self.xp.cuda.Stream, "from_external"):
            self.stream = self.xp.cuda.Stream.from_external(self._foreign)
        else:  # CuPy 13
            self.stream = self.xp.cuda.ExternalStream(pointer, ordinal)
            self.stream.cuflow_owner = self._foreign
        # A constructor's uploads went to the default stream, with which ours is not ordered.
        self._device.synchronize()

    def enter_thread(self) -> None:
        """Makes the stream current for the life of the block's thread, which is its alone."""
        self._device.use()
        # Not `use()`, which a `with` on any stream would undo at its end.
        self.stream.__enter__()

    def adopt_torch(self) -> None:
        """Makes the stream current for PyTorch too, once that has been imported."""
        torch = importlib.import_module("torch")
        if not torch.cuda.is_available():
            return
        torch.cuda.set_device(self._ordinal)
        torch.cuda.set_stream(torch.cuda.ExternalStream(self._foreign.pointer, self._ordinal))
        _known_to_torch.append(self._foreign)
        # If the block imported it itself, its work so far went to the default stream.
        self._device.synchronize()

    def close(self) -> None:
        """CuPy's pool keeps freed memory for the stream that it was taken on, which is now idle."""
        with self._device:
            self.xp.get_default_memory_pool().free_all_blocks(self.stream)

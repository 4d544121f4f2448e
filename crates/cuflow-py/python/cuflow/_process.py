"""What importing the package arranges for the whole process."""

import atexit
import os
import sys
from pathlib import Path

from . import _native
from ._app import abandon_leases


def prepare() -> None:
    # NVIDIA's wheels are wherever this interpreter's packages are, activated or not.
    folders = [Path(folder) for folder in sys.path if os.path.isabs(folder)]
    with_wheels = [folder for folder in folders if os.path.isdir(folder / "nvidia")]
    _native.search_first([*with_wheels, Path(sys.prefix)])
    atexit.register(_end_runs, os.getpid())


def _end_runs(owner: int) -> None:
    # A forked child has none of the runs' threads to wait for.
    if os.getpid() == owner:
        abandon_leases()
        _native.end_runs()

"""The `cuflow` command, with Python blocks."""

import os
import signal
import sys

from . import _native


def main() -> int:
    # An output file must not take the number of a closed standard stream, and so its messages.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(spare)
    # Python's handler only sets a flag, which nothing would read until the command returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["cuflow", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())

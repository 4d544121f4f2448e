"""The `cuflow` command, with Python blocks."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's handler only sets a flag, which nothing would read until the command returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["cuflow", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())

"""The `isaform` command, which is compiled into the module."""

import signal
import sys

from ._native import _run_command


def main() -> int:
    """Runs the command line, and returns the exit status."""
    # Python's own handler would put off Ctrl-C until the command is done.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _run_command(["isaform", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())

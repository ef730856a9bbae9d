"""Starts the native command, which lies beside its library."""

import os
import signal
import sys
from pathlib import Path

from cranecl import COMMAND


def main() -> None:
    # Python ignores these signals and may set LC_CTYPE, and the program of `cranecl run` would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    variables = (entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
    os.execve(COMMAND, ["cranecl", *sys.argv[1:]], {name: value for name, _, value in variables if name})


if __name__ == "__main__":
    main()

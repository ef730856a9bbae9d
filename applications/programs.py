"""Runs the applications that are programs."""

import subprocess
from pathlib import Path


def run(*command: str | Path, stdin: bytes = b"", with_errors: bool = False) -> bytes:
    """Gives the standard output of a command that must succeed, and its standard error after that if asked."""
    done = subprocess.run(command, input=stdin, capture_output=True, check=False)
    said = (done.stdout[-2000:] + done.stderr[-2000:]).decode(errors="replace")
    assert done.returncode == 0, f"{command[0]} ended with status {done.returncode}:\n{said}"
    return done.stdout + done.stderr * with_errors

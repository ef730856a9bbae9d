#!/usr/bin/env python3
"""Times hashcat and CLBlast on several drivers, which take turns, and prints a table. Run it on an idle machine."""

import argparse
import math
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from run import APPLICATIONS, HERE, PYTHON, environment, install, vendors_folder

Variables = dict[str, str]
ROUNDS = 3
# The seconds for a first result. Drivers that inline everything can take many minutes.
PATIENCE = 60


def output(variables: Variables, *command: str | Path) -> str:
    return subprocess.check_output(command, cwd=HERE, env=variables, stdin=subprocess.DEVNULL, text=True)


def first_result(mode: int, variables: Variables) -> float:
    """The seconds that a crack takes with empty caches, or infinity if it is given up."""
    with tempfile.TemporaryDirectory() as cache:
        command = ["timeout", "--signal=KILL", str(PATIENCE), str(PYTHON), "test_hashcat.py", str(mode)]
        start = time.monotonic()
        done = subprocess.run(command, cwd=HERE, env=variables | {"XDG_CACHE_HOME": cache}, check=False)
        seconds = time.monotonic() - start
    if seconds >= PATIENCE:
        return math.inf
    done.check_returncode()
    return seconds


def hash_rate(mode: int, unit: float, variables: Variables) -> float:
    options = ["--benchmark", f"--hash-type={mode}", "--opencl-device-types=1", "--machine-readable"]
    said = output(variables, "hashcat", *options)
    found = re.search(rf"^\d+:{mode}:.*:(\d+)$", said, re.MULTILINE)
    if not found or "self-test failed" in said:
        sys.exit(f"hashcat has failed in mode {mode}:\n{said}")
    return int(found[1]) / unit


def gemm_rate(size: int, variables: Variables) -> float:
    return float(output(variables, PYTHON, "gemm.py", str(size)))


# Each is taken so many times, and the highest figure stands.
FIGURES: dict[str, tuple[Callable[[Variables], float], int]] = {
    "hashcat 0, first result, s": (partial(first_result, 0), 1),
    "hashcat 22000, first result, s": (partial(first_result, 22000), 1),
    "hashcat 0, MH/s": (partial(hash_rate, 0, 1e6), ROUNDS),
    "hashcat 1400, MH/s": (partial(hash_rate, 1400, 1e6), ROUNDS),
    "hashcat 22000, kH/s": (partial(hash_rate, 22000, 1e3), ROUNDS),
    "SGEMM 256, GFLOP/s": (partial(gemm_rate, 256), ROUNDS),
    "SGEMM 1024, GFLOP/s": (partial(gemm_rate, 1024), ROUNDS),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vendors", nargs="+", type=vendors_folder, help="a folder with one .icd file")
    parser.add_argument("--only", default="", metavar="TEXT", help="take only the figures whose name has this text")
    options = parser.parse_args()
    install([APPLICATIONS["hashcat"], APPLICATIONS["clblast"]])

    print(" " * 32, *(f"{vendors.name:>10}" for vendors in options.vendors), flush=True)
    with tempfile.TemporaryDirectory() as home:
        drivers = [environment(vendors, Path(home)) for vendors in options.vendors]
        for name, (measure, rounds) in FIGURES.items():
            if options.only in name:
                taken = [[measure(driver) for driver in drivers] for _ in range(rounds)]
                print(f"{name:<32}", *(f"{max(column):>10.1f}" for column in zip(*taken, strict=True)), flush=True)


if __name__ == "__main__":
    main()

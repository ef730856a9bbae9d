"""The MPI example: each process uses the CPUs that it was bound to, and no others."""

import json
import math
import os
import re
import sys
from pathlib import Path

from programs import run


def test_processes_keep_to_their_cpus() -> None:
    example = Path(__file__).parents[1] / "examples/mpi_pi.py"
    ranks = min(2, len(os.sched_getaffinity(0)))
    placing = ["--use-hwthread-cpus", "--bind-to", "hwthread", "-n", str(ranks)]
    transport = ["--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
    as_root = ["--allow-run-as-root"] * (os.geteuid() == 0)
    said = run("mpirun", *as_root, *placing, *transport, sys.executable, example).decode()
    places = [(int(units), json.loads(cpus)) for units, cpus in re.findall(r"(\d+) units on CPUs (.*)", said)]
    assert [(units, len(cpus)) for units, cpus in places] == [(1, 1)] * ranks
    assert len({cpus[0] for _, cpus in places}) == ranks
    assert f"pi = {math.pi:.12f}" in said

"""Integrates 4 / (1 + x²) from 0 to 1, with a share of the range for each MPI process.

cranecl run -- mpirun -n 2 --bind-to core python examples/mpi_pi.py
"""

import os

import numpy as np
import pyopencl as cl
from mpi4py import MPI
from pyopencl.reduction import ReductionKernel

STEPS = 1 << 26

world = MPI.COMM_WORLD
context = cl.create_some_context(interactive=False)
area = ReductionKernel(
    context,
    np.float64,
    arguments="double width",
    map_expr="4 * width / (1 + pown((i + 0.5) * width, 2))",
    reduce_expr="a + b",
    neutral="0",
)
share = slice(STEPS * world.rank // world.size, STEPS * (world.rank + 1) // world.size)
part = area(1 / STEPS, range=share, queue=cl.CommandQueue(context)).get()

report = f"rank {world.rank}: {context.devices[0].max_compute_units} units on CPUs {sorted(os.sched_getaffinity(0))}"
reports, total = world.gather(report), world.reduce(part)
if reports:
    print(*reports, f"pi = {total:.12f}", sep="\n")

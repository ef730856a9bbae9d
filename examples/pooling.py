"""Runs the wrong kernel and the slow one of pooling.cl, which docs/debugging.md mends."""

from pathlib import Path

import numpy as np
import pyopencl as cl
from pyopencl import array

N = 256

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
program = cl.Program(queue.context, Path(__file__).with_suffix(".cl").read_text()).build()
data = np.arange(N * N, dtype=np.float32).reshape(N, N)
given, out = array.to_device(queue, data), array.empty(queue, (N, N), np.float32)

program.transpose(queue, (N, N), (32, 32), out.data, given.data, np.int32(N))
print("transpose:", "right" if (out.get() == data.T).all() else "wrong")

program.pool(queue, (N * N,), (32,), out.data, given.data)
wrong = np.flatnonzero(out.get().ravel() != data.reshape(-1, 4).mean(axis=1).repeat(4))
print("pool:", f"wrong from element {wrong[0]} on" if wrong.size else "right")

"""Counts bytes in 4 bins. The kernel has the two bugs that docs/testing.md finds and fixes."""

import numpy as np
import pyopencl as cl
from pyopencl import array

SOURCE = """\
kernel void histogram(global uint *total, global const uchar *bytes, uint n) {
    local uint bins[4];
    uint own = get_local_id(0);
    if (own < 4) bins[own] = 0;
    uint bin = bytes[get_global_id(0)] / 64;
    if (get_global_id(0) < n) atomic_inc(&bins[bin]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own < 4) atomic_add(&total[own], bins[own]);
}
"""

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
data = np.random.default_rng(1).integers(0, 256, 1000, dtype=np.uint8)
total = array.zeros(queue, 4, np.uint32)
program = cl.Program(queue.context, SOURCE).build()
program.histogram(queue, (1024,), (64,), total.data, array.to_device(queue, data).data, np.uint32(len(data)))
assert (total.get() == np.bincount(data // 64)).all()
print("right")

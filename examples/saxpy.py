"""Computes y = 2 x + y on the first OpenCL device.

python examples/saxpy.py
"""

import numpy as np
import pyopencl as cl
from pyopencl import array

SOURCE = """\
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}
"""

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
x = array.to_device(queue, np.arange(1000, dtype=np.float32))
y = array.to_device(queue, np.ones(1000, np.float32))
cl.Program(queue.context, SOURCE).build().saxpy(queue, x.shape, None, np.float32(2), x.data, y.data)
assert (y.get() == 2 * x.get() + 1).all()
print("right on", queue.device.name)

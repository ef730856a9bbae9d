"""Prints the GFLOP/s of CLBlast's SGEMM on the first device, after checking the product against numpy's.

It calls the system's loader, as CLBlast does. Intel's driver refuses a process in which pyopencl has brought a second.
"""

import sys
import time
from ctypes import CDLL, byref, c_float, c_size_t, c_uint64, c_void_p

import numpy as np
from numpy.testing import assert_allclose

ANY_DEVICE, COPY_HOST_PTR = c_uint64(0xFFFFFFFF), c_uint64(1 << 5)
ROW_MAJOR, AS_IT_IS = 101, 111
LAUNCHES = 5


def rate(size: int) -> float:
    cl, blas = CDLL("libOpenCL.so.1"), CDLL("libclblast.so.1")
    cl.clCreateContext.restype = cl.clCreateCommandQueue.restype = cl.clCreateBuffer.restype = c_void_p
    platform, device = c_void_p(), c_void_p()
    assert cl.clGetPlatformIDs(1, byref(platform), None) == 0
    assert cl.clGetDeviceIDs(platform, ANY_DEVICE, 1, byref(device), None) == 0
    context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
    queue = c_void_p(cl.clCreateCommandQueue(context, device, c_uint64(0), None))

    matrices = np.random.default_rng(1).random((3, size, size), dtype=np.float32)
    start, side, length = c_size_t(0), c_size_t(size), c_size_t(matrices[0].nbytes)
    a, b, c = (c_void_p(cl.clCreateBuffer(context, COPY_HOST_PTR, length, each.ctypes, None)) for each in matrices)
    shape = (ROW_MAJOR, AS_IT_IS, AS_IT_IS, side, side, side)
    operands = (c_float(1), a, start, side, b, start, side, c_float(0), c, start, side)

    def seconds() -> float:
        began = time.perf_counter()
        assert blas.CLBlastSgemm(*shape, *operands, byref(queue), None) == 0
        assert cl.clFinish(queue) == 0
        return time.perf_counter() - began

    fastest = min(seconds() for _ in range(LAUNCHES))
    assert cl.clEnqueueReadBuffer(queue, c, 1, start, length, matrices[2].ctypes, 0, None, None) == 0
    assert_allclose(matrices[2], matrices[0] @ matrices[1], rtol=1e-4)
    return 2 * size**3 / fastest / 1e9


if __name__ == "__main__":
    print(rate(int(sys.argv[1])))

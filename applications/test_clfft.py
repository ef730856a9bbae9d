"""clFFT's generated kernels, against numpy."""

from ctypes import CDLL, byref, c_size_t, c_void_p

import numpy as np
import pyopencl as cl
import pytest
from pyopencl import array

FORWARD = -1
PRECISIONS = {"complex64": 1, "complex128": 2}


@pytest.fixture(scope="module")
def queue() -> cl.CommandQueue:
    return cl.CommandQueue(cl.create_some_context(interactive=False))


@pytest.mark.parametrize("kind", PRECISIONS)
@pytest.mark.parametrize("shape", [(1024,), (1001,), (262144,), (98, 120), (25, 27, 16)], ids=str)
def test_transform(queue: cl.CommandQueue, shape: tuple[int, ...], kind: str) -> None:
    real, imaginary = np.random.default_rng(1).standard_normal((2, *shape))
    x = (real + 1j * imaginary).astype(kind)
    data, library, plan = array.to_device(queue, x), CDLL("libclFFT.so.2"), c_size_t()
    context, queues, buffers = (c_void_p(each.int_ptr) for each in (queue.context, queue, data.data))
    lengths = (c_size_t * len(shape))(*reversed(shape))
    assert library.clfftSetup(None) == 0
    assert library.clfftCreateDefaultPlan(byref(plan), context, len(shape), lengths) == 0
    assert library.clfftSetPlanPrecision(plan, PRECISIONS[kind]) == 0
    assert (
        library.clfftEnqueueTransform(plan, FORWARD, 1, byref(queues), 0, None, None, byref(buffers), None, None) == 0
    )
    found, expected = data.get(), np.fft.fftn(x.astype("complex128"))
    assert library.clfftDestroyPlan(byref(plan)) == 0
    assert library.clfftTeardown() == 0
    assert np.linalg.norm(found - expected) / np.linalg.norm(expected) < 20 * np.finfo(x.dtype).eps

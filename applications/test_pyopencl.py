"""pyopencl's arrays and algorithms, against numpy."""

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyopencl import algorithm, array, clmath, scan

pytestmark = pytest.mark.quick
SIZES = [1, 1000, 1_000_003]


@pytest.fixture(scope="module")
def queue() -> cl.CommandQueue:
    return cl.CommandQueue(cl.create_some_context(interactive=False))


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("kind", ["float32", "float64", "complex64"])
def test_arithmetic(queue: cl.CommandQueue, kind: str, size: int) -> None:
    x, y = np.random.default_rng(1).uniform(1, 2, (2, size)).astype(kind)
    a, b = array.to_device(queue, x), array.to_device(queue, y)
    assert_allclose((3 * a + a / b * clmath.exp(b)).get(), 3 * x + x / y * np.exp(y), rtol=1e-5)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("kind", ["int64", "float64"])
def test_reductions(queue: cl.CommandQueue, kind: str, size: int) -> None:
    x = np.random.default_rng(2).integers(-1000, 1000, size).astype(kind)
    a = array.to_device(queue, x)
    assert (array.sum(a).get(), array.max(a).get(), array.dot(a, a).get()) == (x.sum(), x.max(), x @ x)


@pytest.mark.parametrize("size", SIZES)
def test_scan(queue: cl.CommandQueue, size: int) -> None:
    x = np.random.default_rng(3).integers(0, 100, size, dtype=np.int32)
    kernel = scan.InclusiveScanKernel(queue.context, np.int32, "a + b", neutral="0")
    assert_array_equal(kernel(array.to_device(queue, x)).get(), x.cumsum())


def test_radix_sort(queue: cl.CommandQueue) -> None:
    x = np.random.default_rng(4).integers(0, 1 << 16, 100_001, dtype=np.int32)
    sort = algorithm.RadixSort(queue.context, "int *x", key_expr="x[i]", sort_arg_names=["x"])
    (ordered,), _ = sort(array.to_device(queue, x), key_bits=16)
    assert_array_equal(ordered.get(), np.sort(x))

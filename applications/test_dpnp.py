"""dpnp, whose kernels are SYCL from DPC++, against numpy."""

from typing import Any

import dpctl
import dpnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray

INTEGERS = ["int8", "uint16", "int32", "int64"]
REALS = ["float32", "float64"]
COMPLEXES = ["complex64", "complex128"]
# Sizes that take one work-item, one work-group, and several of them with a remainder.
SIZES = [5, 300, 70_001]


def sample(kind: str, *shape: int, seed: int = 1) -> NDArray[Any]:
    """Integers from 1 to 99, or numbers with parts from 0.5 to 1.5."""
    random = np.random.default_rng(seed)
    if kind in INTEGERS:
        return random.integers(1, 100, shape).astype(kind)
    real, imaginary = random.random((2, *shape)) + 0.5
    return np.asarray(real + 1j * imaginary if kind in COMPLEXES else real, dtype=kind)


def assert_agrees(found: Any, wanted: NDArray[Any]) -> None:
    if wanted.dtype.kind in "fc":
        tolerance = float(np.finfo(wanted.dtype).eps) ** 0.6
        assert_allclose(dpnp.asnumpy(found), wanted, rtol=tolerance, atol=tolerance)
    else:
        assert_array_equal(dpnp.asnumpy(found), wanted)


def compare(name: str, *arrays: NDArray[Any], **options: Any) -> None:
    found = getattr(dpnp, name)(*map(dpnp.asarray, arrays), **options)
    assert_agrees(found, np.asarray(getattr(np, name)(*arrays, **options)))


def test_the_device_is_the_only_one() -> None:
    assert [device.backend.name for device in dpctl.get_devices()] == ["opencl"]


@pytest.mark.parametrize("kind", [*INTEGERS, "float16", *REALS, *COMPLEXES])
def test_arithmetic(kind: str) -> None:
    a, b = sample(kind, 37, 300), sample(kind, 37, 300, seed=2)
    for name in ["add", "subtract", "multiply", "equal"]:
        compare(name, a, b)
        compare(name, a, b[0])
    x, y = dpnp.asarray(a), dpnp.asarray(b)
    assert_agrees(x[::2, ::-3].T * y[::2, ::3].T, a[::2, ::-3].T * b[::2, ::3].T)
    for name in ["floor_divide", "remainder", "bitwise_xor", "maximum"] if kind in INTEGERS else ["divide", "power"]:
        compare(name, a, b)


@pytest.mark.parametrize("kind", [*REALS, *COMPLEXES])
def test_functions(kind: str) -> None:
    for name in ["exp", "log", "sqrt", "sin", "tanh", "arcsinh", "abs"]:
        # A strided array goes to a kernel, where a whole one may go to oneMKL on the host.
        a = sample(kind, 2001)
        assert_agrees(getattr(dpnp, name)(dpnp.asarray(a)[::2]), getattr(np, name)(a[::2]))


@pytest.mark.parametrize("kind", ["int32", *REALS])
@pytest.mark.parametrize("size", SIZES)
def test_reductions(kind: str, size: int) -> None:
    for name in ["sum", "min", "max", "argmax", "mean", "any", "all"]:
        compare(name, sample(kind, size))
    compare("prod", sample(kind, size) | 1 if kind in INTEGERS else sample(kind, size) ** 0.001)


@pytest.mark.parametrize("kind", ["int64", "float32", "complex128"])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_reductions_along_an_axis(kind: str, axis: int) -> None:
    for name in ["sum", "var", "count_nonzero"]:
        compare(name, sample(kind, 3, 700, 41), axis=axis)


@pytest.mark.parametrize("kind", ["int32", "int64", *REALS])
@pytest.mark.parametrize("size", SIZES)
def test_scans(kind: str, size: int) -> None:
    a = sample(kind, size)
    compare("cumsum", a)
    compare("cumprod", a | 1 if kind in INTEGERS else a**0.001)
    compare("cumsum", sample(kind, 3, size), axis=1)
    x = dpnp.asarray(a)
    assert_agrees(x[x > 1], a[a > 1])


@pytest.mark.parametrize("kind", ["int8", "int64", *REALS])
@pytest.mark.parametrize("size", SIZES)
def test_sorting(kind: str, size: int) -> None:
    a = sample(kind, size)
    for method in ["mergesort", "radixsort"]:
        assert_agrees(dpnp.sort(dpnp.asarray(a), kind=method), np.sort(a))
        assert_agrees(dpnp.argsort(dpnp.asarray(a), kind=method), np.argsort(a, kind="stable"))
    compare("unique", a)
    compare("searchsorted", np.sort(a), a[:100])


@pytest.mark.parametrize("kind", ["int32", "int64", *REALS, *COMPLEXES])
@pytest.mark.parametrize("shape", [(3, 5, 2), (67, 130, 45), (2, 3000, 3)])
def test_matrix_product(kind: str, shape: tuple[int, int, int]) -> None:
    rows, inner, columns = shape
    a, b = sample(kind, rows, inner), sample(kind, inner, columns, seed=2)
    compare("matmul", a, b)
    # This one never goes to oneMKL.
    assert_agrees(dpnp.asarray(dpnp.tensor.matmul(dpnp.tensor.asarray(a), dpnp.tensor.asarray(b))), a @ b)

"""Reikna's generated kernels, against numpy."""

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reikna import algorithms, cluda, fft, linalg


@pytest.fixture(scope="module")
def thread() -> Any:
    return cluda.ocl_api().Thread.create(device_filters={"include_pure_only": False})


def apply(thread: Any, computation: Any, *inputs: Any) -> Any:
    output = thread.empty_like(computation.parameter.output)
    computation.compile(thread)(output, *map(thread.to_device, inputs))
    return output.get()


@pytest.mark.parametrize("shape", [(1024,), (1000,), (65536,), (32, 64, 8)], ids=str)
def test_fourier_transform(thread: Any, shape: tuple[int, ...]) -> None:
    real, imaginary = np.random.default_rng(1).standard_normal((2, *shape))
    x = real + 1j * imaginary
    assert_allclose(apply(thread, fft.FFT(x), x), np.fft.fftn(x), atol=1e-8)


def test_matrix_product(thread: Any) -> None:
    a, b = np.random.default_rng(2).random((2, 3, 130, 130), np.float32)
    assert_allclose(apply(thread, linalg.MatrixMul(a, b), a, b), a @ b, rtol=1e-5)


def test_transposition_sum_and_scan(thread: Any) -> None:
    x = np.random.default_rng(3).integers(0, 100, (301, 517))
    add = algorithms.predicate_sum(x.dtype)
    assert np.array_equal(apply(thread, algorithms.Transpose(x), x), x.T)
    assert np.array_equal(apply(thread, algorithms.Reduce(x, add, axes=(0,)), x), x.sum(axis=0))
    assert np.array_equal(apply(thread, algorithms.Scan(x, add), x).ravel(), x.cumsum())

"""Kernels that loopy generates, against numpy."""

import loopy as lp
import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_allclose

VERSION = (2018, 2)


@pytest.fixture(scope="module")
def queue() -> cl.CommandQueue:
    return cl.CommandQueue(cl.create_some_context(interactive=False))


def tiled(kernel: lp.TranslationUnit) -> lp.TranslationUnit:
    kernel = lp.split_iname(kernel, "i", 16, outer_tag="g.1", inner_tag="l.1")
    return lp.split_iname(kernel, "j", 16, outer_tag="g.0", inner_tag="l.0")


@pytest.mark.parametrize("kind", ["float32", "float64", "complex128"])
def test_matrix_product_through_local_memory(queue: cl.CommandQueue, kind: str) -> None:
    kernel = lp.make_kernel("{[i,j,k]: 0<=i,j,k<n}", "c[i,j] = sum(k, a[i,k] * b[k,j])", lang_version=VERSION)
    kernel = lp.split_iname(tiled(kernel), "k", 16)
    for name, sweep in [("a", ["i_inner", "k_inner"]), ("b", ["k_inner", "j_inner"])]:
        kernel = lp.add_prefetch(
            kernel, name, sweep, fetch_outer_inames="i_outer,j_outer,k_outer", default_tag="l.auto"
        )
    a, b = np.random.default_rng(1).random((2, 75, 75)).astype(kind)
    _, (c,) = kernel.executor(queue.context)(queue, a=a, b=b)
    assert_allclose(c, a @ b, rtol=1e-5)


def test_stencil(queue: cl.CommandQueue) -> None:
    rule = "v[i,j] = u[i,j+1] + u[i+2,j+1] + u[i+1,j] + u[i+1,j+2] - 4 * u[i+1,j+1]"
    kernel = tiled(lp.make_kernel("{[i,j]: 0<=i,j<n}", rule, lang_version=VERSION))
    u = np.random.default_rng(2).random((102, 102))
    _, (v,) = kernel.executor(queue.context)(queue, u=u)
    assert_allclose(v, u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1], atol=1e-12)


def test_reduction_across_a_group(queue: cl.CommandQueue) -> None:
    kernel = lp.make_kernel("{[i,j]: 0<=i<n and 0<=j<100}", "s[i] = sum(j, sin(a[i,j]))", lang_version=VERSION)
    kernel = lp.tag_inames(kernel, {"i": "g.0", "j": "l.0"})
    a = np.random.default_rng(3).random((33, 100))
    _, (s,) = kernel.executor(queue.context)(queue, a=a)
    assert_allclose(s, np.sin(a).sum(axis=1))


def test_atomic_histogram(queue: cl.CommandQueue) -> None:
    arguments = [lp.GlobalArg("bins", np.float32, shape=(16,), for_atomic=True), ...]
    rule = "bins[a[i]] = bins[a[i]] + 1 {atomic}"
    kernel = lp.make_kernel("{[i]: 0<=i<n}", rule, arguments, lang_version=VERSION)
    kernel = lp.split_iname(kernel, "i", 64, outer_tag="g.0", inner_tag="l.0")
    a = np.random.default_rng(4).integers(0, 16, 10_001, dtype=np.int32)
    _, (bins,) = kernel.executor(queue.context)(queue, a=a, bins=np.zeros(16, np.float32))
    assert_allclose(bins, np.bincount(a))

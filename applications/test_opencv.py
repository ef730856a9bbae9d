"""OpenCV's operations on a `UMat`, against its host code.

OpenCV falls back to the host in silence, so each operation must also be seen to launch a kernel.
"""

import ctypes
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose
from programs import run

pytestmark = pytest.mark.quick

# It takes two images of one kind, either arrays or UMats.
Operation = Callable[[Any, Any], Any]
SIZE = (331, 203)
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (5, 5))
TAPS = np.array([[1, 2, 0], [0, 3, 1], [2, 0, 1]], np.float32) / 10
SHIFT = np.array([[1, 0, 3.5], [0, 1, -2.25]])

ON_ALL: dict[str, Operation] = {
    "add": cv2.add,
    "subtract": cv2.subtract,
    "absdiff": cv2.absdiff,
    "multiply": lambda a, b: cv2.multiply(a, b, scale=1 / 255),
    "addWeighted": lambda a, b: cv2.addWeighted(a, 0.3, b, 0.6, 5),
    "min": cv2.min,
    "compare": lambda a, b: cv2.compare(a, b, cv2.CMP_GT),
    "convertScaleAbs": lambda a, _: cv2.convertScaleAbs(a, alpha=0.7, beta=-40),
    "threshold": lambda a, _: cv2.threshold(a, 120, 255, cv2.THRESH_TRUNC)[1],
    "flip": lambda a, _: cv2.flip(a, -1),
    "transpose": lambda a, _: cv2.transpose(a),
    "sum": lambda a, _: np.array(cv2.sumElems(a)) / 1000,
    "norm": lambda a, b: cv2.norm(a, b, cv2.NORM_INF),
    "reduce": lambda a, _: cv2.reduce(a, 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F),
    "blur": lambda a, _: cv2.blur(a, (7, 7)),
    "GaussianBlur": lambda a, _: cv2.GaussianBlur(a, (7, 7), 1.5),
    "medianBlur": lambda a, _: cv2.medianBlur(a, 5),
    "filter2D": lambda a, _: cv2.filter2D(a, -1, TAPS),
    "Sobel": lambda a, _: cv2.Sobel(a, cv2.CV_32F, 1, 0),
    "Laplacian": lambda a, _: cv2.Laplacian(a, cv2.CV_32F, ksize=5),
    "erode": lambda a, _: cv2.erode(a, CROSS),
    "dilate": lambda a, _: cv2.dilate(a, CROSS),
    "resize": lambda a, _: cv2.resize(a, (500, 300)),
    "pyrDown": lambda a, _: cv2.pyrDown(a),
    "pyrUp": lambda a, _: cv2.pyrUp(a),
    "warpAffine": lambda a, _: cv2.warpAffine(a, SHIFT, SIZE),
}
ON_GREY: dict[str, Operation] = {
    "bitwise_xor": cv2.bitwise_xor,
    "countNonZero": lambda a, b: cv2.countNonZero(cv2.subtract(a, b)) * 10,
    "minMaxLoc": lambda a, _: cv2.minMaxLoc(a)[:2],
    "equalizeHist": lambda a, _: cv2.equalizeHist(a),
    "CLAHE": lambda a, _: cv2.createCLAHE().apply(a),
    "integral": lambda a, _: cv2.integral(a),
    "bilateralFilter": lambda a, _: cv2.bilateralFilter(a, 5, 30, 3),
    "fastNlMeansDenoising": lambda a, _: cv2.fastNlMeansDenoising(a, h=10, searchWindowSize=7),
}
ON_COLOUR: dict[str, Operation] = {
    "cvtColor-grey": lambda a, _: cv2.cvtColor(a, cv2.COLOR_BGR2GRAY),
    "cvtColor-HSV": lambda a, _: cv2.cvtColor(a, cv2.COLOR_BGR2HSV),
    "cvtColor-Lab": lambda a, _: cv2.cvtColor(a, cv2.COLOR_BGR2Lab),
    "extractChannel": lambda a, _: cv2.extractChannel(a, 1),
}
ON_REAL: dict[str, Operation] = {
    "log": lambda a, _: cv2.log(a),
    "exp": lambda a, b: cv2.exp(cv2.divide(a, cv2.add(a, b))),
    "pow": lambda a, _: cv2.pow(a, 0.7),
    "magnitude": cv2.magnitude,
    "cornerMinEigenVal": lambda a, _: cv2.cornerMinEigenVal(a, 3),
}
KINDS = {"grey": ON_ALL | ON_GREY, "colour": ON_ALL | ON_COLOUR, "real": ON_ALL | ON_REAL}


@pytest.fixture(scope="module")
def launches(tmp_path_factory: pytest.TempPathFactory) -> ctypes.c_long:
    library, source = tmp_path_factory.mktemp("opencv") / "launches.so", Path(__file__).with_name("launches.c")
    run("cc", "-shared", "-fPIC", source, "-Wl,--no-as-needed", "-lOpenCL", "-o", library)
    os.environ.update(
        OPENCV_OPENCL_RUNTIME=str(library), OPENCV_OPENCL_DEVICE=":CPU:", OPENCV_OPENCL_ABORT_ON_BUILD_ERROR="1"
    )
    assert cv2.ocl.useOpenCL()
    return ctypes.c_long.in_dll(ctypes.CDLL(str(library)), "launches")


@pytest.mark.parametrize("flags", [0, cv2.GEMM_1_T, cv2.GEMM_2_T, cv2.GEMM_1_T | cv2.GEMM_2_T])
@pytest.mark.parametrize("size", [64, 100])
def test_matrix_product(launches: ctypes.c_long, size: int, flags: int) -> None:
    """It has kernels of its own for a device with Intel's sub-groups."""
    matrices: list[Any] = list(np.random.default_rng(1).random((3, size, size), np.float32))
    (a, b, c), before = map(cv2.UMat, matrices), launches.value
    result = cv2.gemm(a, b, 1.5, c, 0.5, flags=flags).get()
    assert launches.value > before, "OpenCV ran its host code"
    assert_allclose(result, cv2.gemm(matrices[0], matrices[1], 1.5, matrices[2], 0.5, flags=flags), rtol=1e-4)


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind, operations in KINDS.items() for name in operations])
def test_operation(launches: ctypes.c_long, kind: str, name: str) -> None:
    coarse = np.random.default_rng(1).uniform(1, 255, (2, 40, 60, 3 if kind == "colour" else 1))
    a, b = (cv2.resize(image, SIZE).astype(np.float32 if kind == "real" else np.uint8) for image in coarse)
    operation, before = KINDS[kind][name], launches.value
    result = operation(cv2.UMat(a), cv2.UMat(b))
    assert launches.value > before, "OpenCV ran its host code"
    # Its kernels for bytes round differently from its host code.
    tolerance = {"rtol": 1e-4, "atol": 0.02} if kind == "real" else {"rtol": 0, "atol": 1}
    assert_allclose(result.get() if isinstance(result, cv2.UMat) else result, operation(a, b), **tolerance)

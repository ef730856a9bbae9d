"""Launches that are captured from pyopencl's own tests and from hashcat replay with the same outputs, on PoCL too."""

import hashlib
import os
import sys
from pathlib import Path

import pytest
from programs import run
from run import HERE, pyopencl_tests

COMMAND = os.environ.get("CRANECL_TEST_COMMAND", HERE.parent / "target/release/cranecl")


def replay_on_pocl(capture: Path) -> None:
    said = run(COMMAND, "replay", capture, "--on", "pocl").decode()
    assert "The outputs equal the captured ones." in said
    assert "(Portable Computing Language) equal CraneCL's." in said


@pytest.mark.parametrize(
    ("test", "kernel"),
    [
        ("test_algorithm.py::test_sum", "reduce_kernel_stage1"),
        ("test_algorithm.py::test_unique", "scan_lev1"),
        ("test_wrapper.py::test_image_2d", "copy_image"),
        ("test_wrapper.py::test_coarse_grain_svm", "twice"),
    ],
)
def test_pyopencl_suite(tmp_path: Path, test: str, kernel: str) -> None:
    tests: list[str | Path] = [sys.executable, "-m", "pytest", "--quiet", pyopencl_tests() / test]
    run(COMMAND, "run", "--capture", kernel, "--capture-to", tmp_path, "--", *tests)
    replay_on_pocl(tmp_path / f"{kernel}-1.capture")


def test_hashcat(tmp_path: Path) -> None:
    """The first launch is that of its self-test, which finds a password."""
    hashes = tmp_path / "hashes"
    hashes.write_text(hashlib.md5(b"sandhill37").hexdigest() + "\n")
    options = ["--opencl-device-types=1", "--potfile-disable", "--restore-disable", "--logfile-disable"]
    hashcat = ["hashcat", "--hash-type=0", "--attack-mode=3", *options, str(hashes), "?landhill3?d"]
    run(COMMAND, "run", "--capture", "m00000_sxx", "--capture-to", tmp_path, "--", *hashcat)
    replay_on_pocl(tmp_path / "m00000_sxx-1.capture")

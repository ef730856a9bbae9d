"""The wheel's plug-in for pytest."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import pytest
from sandbox import Sandbox

CONFTEST = """
import pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
kernel = cl.Program(queue.context, "kernel void k(global int *p) { p[get_global_id(0)] = 1; }").build().k

def launch(items):
    kernel(queue, (items,), None, cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 16)).wait()
"""

TESTS = """
import pyopencl as cl, pytest
from conftest import launch, queue

@pytest.fixture
def bad_end():
    yield
    launch(5)

def test_bad(): launch(5)
def test_good(): launch(4)
def test_same_bug_again(): launch(5)
def test_bad_and_failing(): launch(5); assert 1 == 2
def test_bad_fixture(bad_end): pass
@pytest.mark.xfail(strict=True)
def test_known(): launch(5)
def test_gpu(): assert len(cl.get_platforms()) == 1 and queue.device.max_work_group_size == 256
"""


@pytest.fixture(autouse=True)
def project(sandbox: Sandbox) -> None:
    (sandbox.folder / "conftest.py").write_text(CONFTEST)
    (sandbox.folder / "test_kernels.py").write_text(TESTS)


@pytest.mark.parametrize("workers", ["0", "2"])
def test_findings_fail_their_own_test(sandbox: Sandbox, wheel_venv: Path, workers: str) -> None:
    (sandbox.folder / "test_import.py").write_text("from conftest import launch\nlaunch(5)\ndef test_nothing(): pass")
    run: list[str | Path] = [wheel_venv / "bin/pytest", "--cranecl-check", "-n", workers]

    said = sandbox.run(*run, "--cranecl-as", "mobile", "test_kernels.py", status=1)
    assert set(re.findall(r"^(FAILED|ERROR) \S+::(\w+)", said, re.MULTILINE)) == {
        ("FAILED", "test_bad"),
        ("FAILED", "test_same_bug_again"),
        ("FAILED", "test_bad_and_failing"),
        ("ERROR", "test_bad_fixture"),
    }, said
    assert "3 failed, 3 passed, 1 xfailed" in said and "outside the tests" not in said
    assert len(re.findall(r"^conftest.py:4:\d+: error\[out-of-bounds\]", said, re.MULTILINE)) == 4, said
    assert "conftest.py:7:5: note: the kernel was launched here, in 'launch'" in said

    said = sandbox.run(wheel_venv / "bin/cranecl", "run", "--report=out.sarif", "--", *run, "test_import.py", status=1)
    assert "1 passed" in said and "error[out-of-bounds]" in said.partition("outside the tests")[2]
    results = json.loads((sandbox.folder / "out.sarif").read_text())["runs"][0]["results"]
    assert [result["level"] for result in results].count("error") == 1


FORKED = """
import os
from conftest import launch

def test_bad(): launch(5)
def test_good(): launch(4)
def test_dies(): launch(5); os._exit(1)
def test_good_too(): pass
"""


def test_a_forked_test_is_blamed_only_for_its_own_findings(
    sandbox: Sandbox, new_venv: Callable[..., Path], packages: Path
) -> None:
    # pytest-forked 1.7 cannot pass on the reports of pytest 9.2, and so fails every test there.
    venv = new_venv("with forks", *packages.glob("*.whl"), "pyopencl", "pytest<9.2", "pytest-forked")
    (sandbox.folder / "test_forked.py").write_text(FORKED)
    said = sandbox.run(venv / "bin/pytest", "--cranecl-check", "--forked", "test_forked.py", status=1)
    assert set(re.findall(r"^(?:FAILED|ERROR) \S+::(\w+)", said, re.MULTILINE)) == {"test_bad", "test_dies"}, said
    assert "cranecl: 3 launches checked" in said


def test_options(sandbox: Sandbox, wheel_venv: Path) -> None:
    run = wheel_venv / "bin/pytest"
    assert "1 passed" in sandbox.run(run, "test_kernels.py::test_bad")
    assert "1 passed" in sandbox.run(run, "--cranecl-check", "test_kernels.py::test_bad", CRANECL_CHECK="data-race")
    assert "1 failed" in sandbox.run(run, "test_kernels.py::test_gpu", "--cranecl-as=gpu", status=1)
    assert "ERROR: --cranecl-as is" in sandbox.run(run, "--cranecl-as=toaster", status=4)


CRASHES = """
import pyopencl as cl
from conftest import queue

SLOW = "kernel void k(global int *p) { volatile int sum = 0; for (int i = 0; i < 1 << 26; i++) sum += i; *p = sum; }"

def test_never_waits():
    cl.Program(queue.context, SLOW).build().k(cl.CommandQueue(queue.context), (1,), None, None)

def test_innocent(): pass
"""


@pytest.mark.parametrize("options", ["", "--cranecl-as=gpu", "--cranecl-check", "-n2"])
def test_a_crash_fails_its_own_test(sandbox: Sandbox, wheel_venv: Path, options: str) -> None:
    (sandbox.folder / "test_crashes.py").write_text(CRASHES)
    said = sandbox.run(wheel_venv / "bin/pytest", *options.split(), "test_crashes.py", status=1)
    assert "FAILED test_crashes.py::test_never_waits" in said and "1 failed, 1 passed" in said


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_checked_run_says_what_it_has_checked(sandbox: Sandbox, wheel_venv: Path, workers: str) -> None:
    (sandbox.folder / "test_two.py").write_text(
        "import pyopencl as cl, pytest\nfrom conftest import launch\n"
        "@pytest.mark.parametrize('items', [1, 2])\ndef test_launch(items): launch(items)\n"
        "def test_gpu():\n    if not cl.get_platforms()[0].get_devices(cl.device_type.GPU): pytest.skip()\n"
    )
    run: list[str | Path] = [wheel_venv / "bin/pytest", "--cranecl-check", "-n", workers, "test_two.py"]
    assert "cranecl: 2 launches checked" in sandbox.run(*run)
    assert "With `--cranecl-as gpu` it finds one" in sandbox.run(*run, "-k", "gpu", status=1)
    assert "cranecl: 0 launches checked" in sandbox.run(*run, "-k", "gpu", "--cranecl-allow-empty")
    sandbox.run(*run, "--collect-only")
    assert sandbox.run(wheel_venv / "bin/cranecl", "run", "--check", "--", *run).endswith("2 launches checked\n")

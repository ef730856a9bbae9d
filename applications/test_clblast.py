"""CLBlast's own tests, which compare each routine with the host's BLAS in each precision."""

import re
import subprocess
from pathlib import Path

import pytest

ROUTINES = sorted(path.name.removeprefix("clblast_test_") for path in Path("/usr/bin").glob("clblast_test_x*"))
QUICK = {"xaxpy", "xdot", "xgemv"}
# These `half` tests of CLBlast 1.5.3 fail on any driver. The reference of iHAMAX converts its integer result as if it
# were a float, and the batched kernels read an array of `half` factors as `float`.
BROKEN = {"iHAMAX", "HAXPYBATCHED", "HGEMMBATCHED"}


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.quick] * (name in QUICK)) for name in ROUTINES])
def test_routine(name: str) -> None:
    done = subprocess.run([f"clblast_test_{name}"], capture_output=True, text=True, check=False)
    said = re.sub(r"\x1b\[\d+m", "", done.stdout)
    totals = re.findall(r"for the '(\w+)' routine.*?(\d+) test\(s\) passed.*?(\d+) test\(s\) failed", said, re.DOTALL)
    failures = {routine for routine, _, failed in totals if int(failed)}
    assert failures <= BROKEN
    assert done.returncode == bool(failures)
    assert sum(int(passed) for _, passed, _ in totals) > 0
    # A kernel that does not build counts as a skipped test, and is drawn as a backslash.
    assert not re.search(r"^ +[-:.oX/\\]*\\[-:.oX/\\]*$", said, re.MULTILINE)

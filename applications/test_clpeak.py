"""clpeak checks no results and succeeds after a failed build, so each section must print all its figures."""

import re

import pytest
from programs import run

SECTIONS = {
    "global-bandwidth": 5,
    "compute-sp": 5,
    "compute-dp": 10,  # It includes half precision.
    "compute-integer": 5,
    "compute-intfast": 5,
    "transfer-bandwidth": 8,
    "kernel-latency": 1,
}


@pytest.mark.parametrize("section", SECTIONS)
def test_section(section: str) -> None:
    said = run("clpeak", "--platform", "0", "--device", "0", f"--{section}").decode()
    figures = re.findall(r": (\d+\.\d+|inf)(?: us)?$", said.partition("MHz")[2], re.MULTILINE)
    assert len(figures) == SECTIONS[section], said

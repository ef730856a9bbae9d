"""GROMACS's energies in a box of water on a stand-in for a GPU, against its CPU path. Its kernels need lock step."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from numpy.typing import NDArray
from programs import run

TOPOLOGY = """
#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
water
[ molecules ]
"""
# It crosses a search for neighbours. Only a kernel that gives no energies runs in the steps between.
PARAMETERS = """
nsteps = 12
dt = 0.001
nstcalcenergy = 4
nstenergy = 4
nstlist = 10
coulombtype = PME
fourierspacing = 0.16
rcoulomb = 0.9
rvdw = 0.9
rlist = 1.0
verlet-buffer-tolerance = -1
"""
TERMS = ["LJ-(SR)", "Coulomb-(SR)", "Coul.-recip.", "Kinetic"]
# GROMACS has kernels of their own for the vendors that it knows.
PROFILES = {"gpu": 'base = "gpu"', "amd": 'base = "amd"\nvendor = "Advanced Micro Devices, Inc."'}


def energies(name: str, *options: str) -> NDArray[np.float64]:
    run("gmx", "mdrun", "-s", "water.tpr", "-deffnm", name, "-ntmpi", "1", "-ntomp", "1", *options)
    run("gmx", "energy", "-f", name, "-o", name, "-xvg", "none", stdin="\n".join(TERMS).encode())
    return np.loadtxt(f"{name}.xvg")[:, 1:]


@pytest.mark.parametrize(("profile", "mesh"), [("gpu", "cpu"), ("gpu", "gpu"), ("amd", "gpu")])
def test_twelve_steps(profile: str, mesh: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CRANECL_DEVICE", str(tmp_path / "card.toml"))
    monkeypatch.setenv("GMX_GPU_DISABLE_COMPATIBILITY_CHECK", "1")
    for name, text in ("card.toml", PROFILES[profile]), ("topol.top", TOPOLOGY), ("grompp.mdp", PARAMETERS):
        Path(name).write_text(text)
    run("gmx", "solvate", "-cs", "spc216.gro", "-box", "2.2", "-p", "topol.top", "-o", "conf.gro")
    run("gmx", "grompp", "-o", "water.tpr")
    expected = energies("host", "-nb", "cpu")
    assert expected.shape == (4, len(TERMS))
    assert_allclose(energies("device", "-nb", "gpu", "-pme", mesh), expected, rtol=2e-4)

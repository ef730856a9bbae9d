"""OpenMM's energies and forces in a box of water, against its reference platform."""

from pathlib import Path

import numpy as np
import openmm
import pytest
from numpy.testing import assert_allclose
from numpy.typing import NDArray
from openmm import app


def simulate(method: object, platform: str, properties: dict[str, str]) -> tuple[float, NDArray[np.float64]]:
    water = app.PDBFile(str(Path(app.__file__).with_name("data") / "tip3p.pdb"))
    system = app.ForceField("tip3p.xml").createSystem(water.topology, nonbondedMethod=method, nonbondedCutoff=0.9)
    integrator = openmm.VerletIntegrator(0.001)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform), properties)
    context.setPositions(water.positions)
    context.applyConstraints(1e-7)
    integrator.step(5)
    state = context.getState(getEnergy=True, getForces=True)
    units = openmm.unit.md_unit_system
    forces = state.getForces(asNumpy=True)
    return state.getPotentialEnergy().value_in_unit_system(units), forces.value_in_unit_system(units)


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("method", ["NoCutoff", "CutoffPeriodic", "PME"])
def test_five_steps(method: str, precision: str) -> None:
    properties = {"Precision": precision, "OpenCLPlatformIndex": "0", "DeviceIndex": "0"}
    energy, forces = simulate(getattr(app, method), "OpenCL", properties)
    expected_energy, expected_forces = simulate(getattr(app, method), "Reference", {})
    assert_allclose(energy, expected_energy, rtol=1e-4)
    assert np.linalg.norm(forces - expected_forces) < 2e-3 * np.linalg.norm(expected_forces)

"""What the tests install, and the programs that use it. All of it lies outside the checkout."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest
from sandbox import CHECKOUT, Sandbox


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--command", help="a `cranecl` that Cargo has built, to use in place of a release build")
    parser.addoption("--packages", help="a folder that scripts/package has filled already")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "slow: it compiles CraneCL, needs a release build, or downloads much")


@pytest.fixture
def sandbox(tmp_path: Path) -> Sandbox:
    return Sandbox(tmp_path)


@pytest.fixture(scope="session")
def work(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("shared")


@pytest.fixture(scope="session")
def packages(pytestconfig: pytest.Config, work: Path) -> Path:
    if folder := pytestconfig.getoption("packages"):
        return Path(shutil.copytree(folder, work / "packages"))
    built = pytestconfig.getoption("command")
    subprocess.run([CHECKOUT / "scripts/package", work / "packages", *([built] if built else [])], check=True)
    return work / "packages"


@pytest.fixture(scope="session")
def cranecl(request: pytest.FixtureRequest, work: Path) -> Path:
    """The command without any other file, as `cargo install` leaves it."""
    built = request.config.getoption("command")
    if not built:
        return Path(request.getfixturevalue("cranecl_from_git"))
    (work / "bin").mkdir()
    return Path(shutil.copy(built, work / "bin/cranecl"))


@pytest.fixture(scope="session")
def cranecl_from_git(work: Path) -> Path:
    source = ["--git", CHECKOUT.as_uri(), "cranecl"]
    subprocess.run(["cargo", "install", "--locked", f"--root={work}/from-git", *source], cwd=work, check=True)
    return work / "from-git/bin/cranecl"


@pytest.fixture(scope="session")
def examples(work: Path) -> Path:
    """With `saxpy`, which is compiled from the C one."""
    folder = Path(shutil.copytree(CHECKOUT / "examples", work / "examples"))
    subprocess.run(["cc", "-Wall", "-Werror", "saxpy.c", "-lOpenCL", "-o", "saxpy"], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="session")
def new_venv(work: Path) -> Callable[..., Path]:
    def make(name: str, *requirements: str | Path) -> Path:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", work / name], check=True)
        pip = [sys.executable, "-m", "pip", f"--python={work / name}/bin/python"]
        subprocess.run([*pip, "install", "--quiet", "--no-compile", *requirements], check=True)
        return work / name

    return make


@pytest.fixture(scope="session")
def wheel_venv(new_venv: Callable[..., Path], packages: Path) -> Path:
    return new_venv("with the wheel", *packages.glob("*.whl"), "pyopencl", "pytest-xdist")

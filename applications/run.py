#!/usr/bin/env python3
"""Installs real OpenCL applications, runs each on a driver cold and warm, checks the results and prints a table."""

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
WORK = HERE.parent / "target/applications"
PYTHON = WORK / "venv/bin/python"
CONDA = WORK / "conda"
PYOPENCL_VERSION = "2026.1.5"
PYOPENCL = f"pyopencl=={PYOPENCL_VERSION} mako"
# It reads `Image.image`, which pyopencl lacks, on every platform with images but PoCL and Intel.
BROKEN_PYOPENCL_TEST = "test_get_info"


@dataclass(frozen=True)
class Application:
    debian: str = ""
    pypi: str = ""
    conda_forge: str = ""
    is_quick: bool = False


APPLICATIONS = {
    "pyopencl": Application(pypi=PYOPENCL, is_quick=True),
    "pyopencl-suite": Application(debian="g++", pypi=f"{PYOPENCL} scipy==1.17.1"),
    "loopy": Application(pypi=f"{PYOPENCL} loopy==2025.2 islpy==2025.2.5"),
    "clblast": Application(debian="clblast-tests", is_quick=True),
    "clpeak": Application(debian="clpeak"),
    "hashcat": Application(debian="hashcat openssl zip", pypi="bcrypt cryptography", is_quick=True),
    "opencv": Application(debian="gcc libc6-dev", pypi="opencv-python-headless==5.1.0.95", is_quick=True),
    "tinygrad": Application(debian="clang-15", pypi="tinygrad==0.14.0"),
    "ffmpeg": Application(debian="ffmpeg"),
    "openmm": Application(pypi="openmm==8.6.1"),
    "clfft": Application(debian="libclfft2", pypi=PYOPENCL),
    "reikna": Application(pypi=f"{PYOPENCL} reikna==0.9.0"),
    "dpnp": Application(pypi="dpnp==0.20.0 dpctl==0.22.1"),
    "mpi": Application(debian="openmpi-bin", pypi=f"{PYOPENCL} mpi4py==4.1.2"),
    "x264": Application(debian="x264"),
    "darktable": Application(debian="darktable"),
    "replay": Application(debian="hashcat pocl-opencl-icd g++", pypi=PYOPENCL),
    # The other builds have "cuda" or "dblprec" after "nompi", and no OpenCL.
    "gromacs": Application(conda_forge="gromacs=2026.3=nompi_h*"),
}


@dataclass(frozen=True)
class Outcome:
    passed: int
    failed: int
    skipped: int
    seconds: float


def install(applications: list[Application]) -> None:
    packages = ["ocl-icd-opencl-dev", "python3-venv", *(name for each in applications for name in each.debian.split())]
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ", *set(packages)]
    states = subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()
    if states.count("installed") < len(set(packages)):
        apt = ["sudo"] * (os.geteuid() != 0) + ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "--no-install-recommends", *packages], stdout=subprocess.DEVNULL, check=True)
    if not PYTHON.exists():
        subprocess.run([sys.executable, "-m", "venv", PYTHON.parents[1]], check=True)
    pip("install", "pytest", "numpy", *(name for each in applications for name in each.pypi.split()))
    install_from_conda_forge([name for each in applications for name in each.conda_forge.split()])


def install_from_conda_forge(packages: list[str]) -> None:
    if not packages:
        return
    client = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
    if client is None:
        raise FileNotFoundError(f"{packages[0]} needs micromamba, mamba or conda; name the other applications to skip it")
    verb = "install" if (CONDA / "conda-meta").exists() else "create"
    options = ["--yes", "--quiet", "--prefix", str(CONDA), "--override-channels", "--channel", "conda-forge"]
    subprocess.run([client, verb, *options, *packages], stdout=subprocess.DEVNULL, check=True)


def pip(*arguments: str | Path) -> None:
    subprocess.run([PYTHON, "-m", "pip", "--quiet", *arguments], check=True)


def pyopencl_tests() -> Path:
    """The tests of pyopencl's source package, away from its sources, which would hide the installed package."""
    name = f"pyopencl-{PYOPENCL_VERSION}"
    tests = WORK / name / "test"
    if not tests.exists():
        pip("download", "--no-deps", "--no-binary=pyopencl", "--dest", WORK, f"pyopencl=={PYOPENCL_VERSION}")
        with tarfile.open(WORK / f"{name}.tar.gz") as archive:
            tests.mkdir(parents=True)
            for member in archive:
                if Path(member.name).parent == Path(name, "test") and (contents := archive.extractfile(member)):
                    (tests / Path(member.name).name).write_bytes(contents.read())
    return tests


def build_driver(with_command: bool = False) -> Path:
    """Gives a vendors folder with CraneCL alone."""
    target, vendors = HERE.parent / "target", WORK / "vendors"
    parts = ["--lib", *["--bins"] * with_command]
    subprocess.run(["cargo", "build", "--release", "--locked", *parts, "--target-dir", target], cwd=HERE, check=True)
    vendors.mkdir(exist_ok=True)
    (vendors / "cranecl.icd").write_text(f"{target / 'release/libcranecl.so'}\n")
    return vendors


def environment(vendors: Path, home: Path) -> dict[str, str]:
    """That of a program which sees one driver, and keeps its caches and the driver's in `home`."""
    variables = {key: value for key, value in os.environ.items() if not key.startswith(("OCL_ICD_", "XDG_"))}
    variables |= {"OCL_ICD_VENDORS": str(vendors), "PYOPENCL_TEST": "0", "PYOPENCL_CTX": "0"}
    # hashcat takes no notice of HOME.
    variables |= {"HOME": str(home), "XDG_CACHE_HOME": str(home), "XDG_DATA_HOME": str(home)}
    variables["PATH"] = os.pathsep.join([str(CONDA / "bin"), os.environ.get("PATH", os.defpath)])
    # tinygrad's host code, which is its reference, is compiled with this.
    return variables | {"CC": "clang-15"}


def vendors_folder(text: str) -> Path:
    if len(list(Path(text).glob("*.icd"))) != 1:
        raise argparse.ArgumentTypeError(f"{text} is not a folder with one .icd file")
    return Path(text).resolve()


def run_tests(folder: Path, selection: list[str], vendors: Path, home: Path) -> Outcome:
    """Prints what pytest has said if a test fails. A run that crashes or has no test counts as one failure."""
    variables = environment(vendors, home)
    if "test_dpnp.py" in selection:
        # Its wheels put the SYCL runtime there, with a loader that the other programs must not get.
        variables["LD_LIBRARY_PATH"] = str(PYTHON.parents[1] / "lib")
    report = home / "report.xml"
    report.unlink(missing_ok=True)
    command = [str(PYTHON), "-m", "pytest", "--quiet", "--tb=short", f"--junitxml={report}", *selection]
    start = time.monotonic()
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, errors="replace", check=False)
    seconds = time.monotonic() - start
    if done.returncode:
        print(done.stdout, done.stderr, file=sys.stderr)
    counts = ElementTree.parse(report).getroot()[0].attrib if report.exists() else {}
    tests, failures, errors, skipped = (int(counts.get(key, 0)) for key in ("tests", "failures", "errors", "skipped"))
    return Outcome(tests - failures - errors - skipped, max(failures + errors, done.returncode != 0), skipped, seconds)


def run_application(name: str, is_quick: bool, vendors: Path) -> tuple[Outcome, Outcome]:
    """Runs it with empty caches, and again with those that it has filled."""
    if name == "pyopencl-suite":
        folder, selection = pyopencl_tests(), ["-k", f"not {BROKEN_PYOPENCL_TEST}"]
    else:
        folder, selection = HERE, [f"test_{name}.py", *["-m", "quick"] * (is_quick and APPLICATIONS[name].is_quick)]
    with tempfile.TemporaryDirectory() as home:
        return run_tests(folder, selection, vendors, Path(home)), run_tests(folder, selection, vendors, Path(home))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(APPLICATIONS)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="run only a sample, which takes about a minute")
    parser.add_argument("--vendors", type=vendors_folder, help="a folder with one .icd file (default: CraneCL)")
    options = parser.parse_args()
    if options.vendors and "replay" in options.names:
        parser.error("replay is a command of CraneCL, and takes no --vendors")
    if unknown := set(options.names) - set(APPLICATIONS):
        parser.error(f"there is no application {min(unknown)!r}")
    names = options.names or [name for name, each in APPLICATIONS.items() if each.is_quick or not options.quick]
    names = [name for name in names if name != "replay" or not options.vendors]

    install([APPLICATIONS[name] for name in names])
    vendors = options.vendors or build_driver(with_command="replay" in names)
    row = "{:<16}{:>8}{:>8}{:>9}{:>9}{:>9}".format
    print(row("application", "passed", "failed", "skipped", "cold s", "warm s"), flush=True)
    failures = 0
    for name in names:
        cold, warm = run_application(name, options.quick, vendors)
        worse = warm if warm.failed > cold.failed else cold
        times = f"{cold.seconds:.1f}", f"{warm.seconds:.1f}"
        print(row(name, worse.passed, worse.failed, worse.skipped, *times), flush=True)
        failures += worse.failed
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (subprocess.CalledProcessError, FileNotFoundError) as error:
        sys.exit(f"{sys.argv[0]}: {error}")

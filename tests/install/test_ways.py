"""Each way of installing runs a kernel from a client that knows nothing of CraneCL."""

import json
import re
import subprocess
import sys
import tomllib
import zipfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import pytest
from sandbox import CHECKOUT, Sandbox

RIGHT = "right on CraneCL CPU"
ROOT_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
LICENCES = "lib/*/site-packages/cranecl-*.dist-info/licenses"


def assert_has_notices(text: str) -> None:
    manifest = tomllib.loads((CHECKOUT / "Cargo.toml").read_text())
    terms: defaultdict[str, str] = defaultdict(str)
    for section in text.split("=" * 79 + "\n")[1:]:
        names, _, body = section.partition("-" * 79 + "\n")
        for name in names.splitlines():
            terms[name.split()[0]] += body
    for crate in [*manifest["dependencies"], "crossbeam-deque"]:
        assert re.search("Permission (is hereby granted|to use)|TERMS AND CONDITIONS", terms[crate]), crate
    assert "The Rust Project Developers" in terms["rayon"]
    # These two come without a licence file.
    assert "iced project and contributors" in terms["iced-x86"] and "CraneCL" not in terms["iced-x86"]
    assert "LLVM Exceptions" in terms["cranelift-bitset"]
    assert terms.keys().isdisjoint(manifest["dev-dependencies"])


def test_wheel(sandbox: Sandbox, wheel_venv: Path, examples: Path) -> None:
    cranecl, python = wheel_venv / "bin/cranecl", wheel_venv / "bin/python"
    assert RIGHT in sandbox.run(python, examples / "saxpy.py")
    assert RIGHT in sandbox.run(cranecl, "run", "--", examples / "saxpy")
    count = "import pyopencl; print(len(pyopencl.get_platforms()))"
    assert sandbox.run(cranecl, "run", "--", python, "-c", count) == "1\n"
    assert "error[data-race]" in sandbox.run(
        cranecl, "run", "--check", "--", python, examples / "histogram.py", status=1
    )


def test_the_wheels_command_leaves_no_trace_of_python(sandbox: Sandbox, wheel_venv: Path) -> None:
    runtimes = "SYCL_DEVICE_ALLOWLIST|OPENCV_OPENCL_DEVICE|OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES"
    ours = f"OCL_ICD_VENDORS|CRANECL_JOURNAL|CRANECL_RECORD|{runtimes}"
    state = ["sh", "-c", f"grep SigIgn /proc/self/status; env | grep -Ev '^({ours})=' | sort"]
    assert sandbox.run(wheel_venv / "bin/cranecl", "run", "--", *state) == sandbox.run(*state)


def test_the_wheel_has_a_manylinux_tag_and_one_library(packages: Path) -> None:
    [wheel] = packages.glob("cranecl-*-py3-none-manylinux*.whl")
    with zipfile.ZipFile(wheel) as archive:
        command, library = archive.read("cranecl/cranecl"), archive.read("cranecl/libcranecl.so")
    assert library[:4096] not in command
    assert b"\0.symtab\0" not in library


def test_the_wheel_has_the_notices(wheel_venv: Path) -> None:
    [folder] = wheel_venv.glob(LICENCES)
    assert "The CraneCL contributors" in (folder / "LICENSE-MIT").read_text()
    assert "Rust Standard Library" in (folder / "COPYRIGHT-library.html").read_text()
    assert_has_notices((folder / "THIRD-PARTY.txt").read_text())


def test_deb(sandbox: Sandbox, packages: Path, examples: Path) -> None:
    [deb] = packages.glob("*.deb")
    assert sandbox.run("dpkg-deb", "--field", deb, "Provides") == "opencl-icd\n"
    [wheel] = packages.glob("*.whl")
    glibc = ".".join(wheel.name.split("manylinux_")[1].split("_")[:2])
    assert f"libc6 (>= {glibc})" in sandbox.run("dpkg-deb", "--field", deb, "Depends")
    sandbox.run(examples / "saxpy", status=1)
    sandbox.run("dpkg", "--install", deb, PATH=ROOT_PATH)
    assert RIGHT in sandbox.run(examples / "saxpy")
    assert RIGHT in sandbox.run("/usr/bin/cranecl", "run", "--check", "--", examples / "saxpy")
    for command in ("install", "uninstall"):
        assert "belongs to the system's package" in sandbox.run("/usr/bin/cranecl", command)
    assert "problem" not in sandbox.run("/usr/bin/cranecl", "doctor")
    assert "The CraneCL contributors" in sandbox.run("cat", "/usr/share/doc/cranecl/copyright")
    assert_has_notices(sandbox.run("cat", "/usr/share/doc/cranecl/THIRD-PARTY.txt"))
    assert "/usr/share/doc/cranecl/COPYRIGHT-library.html" in sandbox.run("dpkg", "--listfiles", "cranecl")
    sandbox.run("dpkg", "--remove", "cranecl", PATH=ROOT_PATH)
    assert sandbox.files("/etc/OpenCL", "/usr/bin/cranecl", "/usr/lib/cranecl", "/usr/share/doc/cranecl") == []
    sandbox.run("dpkg-query", "--status", "cranecl", status=1)


@pytest.mark.slow
def test_the_deb_of_a_release_passes_lintian(packages: Path) -> None:
    subprocess.run(["lintian", "--fail-on=error,warning", *packages.glob("*.deb")], check=True)


def test_the_command_alone(sandbox: Sandbox, cranecl: Path, examples: Path) -> None:
    assert RIGHT in sandbox.run(cranecl, "run", "--", examples / "saxpy", HOME="/proc/nowhere")
    [library] = (file for file in sandbox.files("/tmp") if file.endswith(".so"))
    sandbox.run("truncate", "--size=5000", library)
    at_once = 'for _ in 1 2 3; do "$@" & done; wait'
    assert sandbox.run("sh", "-c", at_once, "sh", cranecl, "run", "--", examples / "saxpy").count(RIGHT) == 3
    assert sandbox.files(sandbox.home) == []


def test_the_command_alone_where_tmp_runs_no_code(sandbox: Sandbox, cranecl: Path, examples: Path) -> None:
    run: list[str | Path] = ["sh", "-c", 'mount -t tmpfs -o noexec none /tmp && "$@"', "sh", cranecl, "run", "--"]
    assert "set TMPDIR" in sandbox.run(*run, examples / "saxpy", HOME="/proc/nowhere", status=1)
    assert RIGHT in sandbox.run(*run, examples / "saxpy")


@pytest.mark.slow
def test_cargo_install_from_git(sandbox: Sandbox, cranecl_from_git: Path, examples: Path) -> None:
    assert RIGHT in sandbox.run(cranecl_from_git, "run", "--", examples / "saxpy")


@pytest.mark.slow
def test_cargo_install_from_the_package(sandbox: Sandbox, tmp_path: Path, examples: Path) -> None:
    package = ["cargo", "package", "--locked", "--no-verify", "--allow-dirty", f"--target-dir={tmp_path}"]
    subprocess.run(package, cwd=CHECKOUT, check=True)
    [crate] = tmp_path.glob("package/*.crate")
    # With the archive's old dates, Cargo would take an earlier build of the checkout for a build of these files.
    subprocess.run(["tar", "--extract", "--touch", f"--file={crate}"], cwd=tmp_path, check=True)
    source = tmp_path / crate.stem
    subprocess.run(["cargo", "install", "--locked", f"--root={tmp_path}", f"--path={source}"], check=True)
    sandbox.run("rm", "-r", source)
    assert RIGHT in sandbox.run(tmp_path / "bin/cranecl", "run", "--", examples / "saxpy")


@pytest.mark.slow
def test_pip_install_from_git(sandbox: Sandbox, new_venv: Callable[..., Path], examples: Path) -> None:
    venv = new_venv("from git", f"git+{CHECKOUT.as_uri()}", "pyopencl")
    assert RIGHT in sandbox.run(venv / "bin/python", examples / "saxpy.py")
    assert RIGHT in sandbox.run(venv / "bin/cranecl", "run", "--", examples / "saxpy")
    [notices] = venv.glob(f"{LICENCES}/THIRD-PARTY.txt")
    assert_has_notices(notices.read_text())
    subprocess.run([sys.executable, "-m", "pip", f"--python={venv}", "uninstall", "--yes", "cranecl"], check=True)
    assert list(venv.rglob("*cranecl*")) == []
    assert "PLATFORM_NOT_FOUND" in sandbox.run(venv / "bin/python", examples / "saxpy.py", status=1)


@pytest.mark.slow
def test_a_small_driver_in_a_crowded_process(
    sandbox: Sandbox, new_venv: Callable[..., Path], packages: Path, examples: Path
) -> None:
    venv = new_venv("crowded", *packages.glob("*.whl"), "pyopencl", "numba", "opencv-python-headless")
    [library] = venv.glob("lib/*/site-packages/cranecl/libcranecl.so")
    assert library.stat().st_size < 20 << 20
    script = f"""
import runpy, numpy, numba, cv2
assert numba.njit(lambda x: x + 1)(1) == 2 and cv2.blur(numpy.ones((9, 9)), (3, 3)).round().all()
runpy.run_path({json.dumps(str(examples / "saxpy.py"))})
"""
    assert RIGHT in sandbox.run(venv / "bin/python", "-c", script)

"""`cranecl install`, `uninstall` and `doctor`."""

import shutil
from pathlib import Path

import pytest
from sandbox import Sandbox

ICD = "/etc/OpenCL/vendors/cranecl.icd"
OTHER_ICD = "/etc/OpenCL/vendors/other.icd"
LIBRARY = "/usr/local/lib/cranecl/libcranecl.so"
PLACES = ["/etc/OpenCL", "/usr/local/lib/cranecl"]
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def test_install_for_the_system_touches_no_other_driver(sandbox: Sandbox, cranecl: Path, examples: Path) -> None:
    sandbox.write(OTHER_ICD, "libother.so\n")
    sandbox.write(ICD, "/gone/libcranecl.so\n")
    for _ in range(2):
        said = sandbox.run("sh", "-c", 'umask 077 && "$0" install', cranecl)
        assert said.startswith(f"wrote {LIBRARY}\nwrote {ICD}\n")
    assert "right on CraneCL" in sandbox.run(examples / "saxpy")
    assert "CraneCL" in sandbox.run(*AS_NOBODY, "clinfo", "--list")
    assert sandbox.run(cranecl, "uninstall") == f"removed {ICD}\nremoved {LIBRARY}\n"
    assert sandbox.files(*PLACES) == [OTHER_ICD]
    assert "nothing to remove" in sandbox.run(cranecl, "uninstall")

    sandbox.write(ICD, "libother.so\n")
    for command in ("install", "uninstall"):
        assert "names another driver" in sandbox.run(cranecl, command, status=1)
    assert sandbox.run("cat", ICD) == "libother.so\n"


def test_install_for_the_system_needs_root(sandbox: Sandbox, cranecl: Path) -> None:
    sandbox.run("install", "-m", "755", cranecl, "/usr/bin/cranecl")
    said = sandbox.run(*AS_NOBODY, "/usr/bin/cranecl", "install", status=1)
    assert f"cannot write {LIBRARY}: Permission denied" in said and "sudo" in said


def test_install_for_a_virtual_environment(sandbox: Sandbox, cranecl: Path, wheel_venv: Path, examples: Path) -> None:
    for command in ("install", "uninstall"):
        assert "belongs to the Python package" in sandbox.run(cranecl, command, VIRTUAL_ENV=wheel_venv)
    venv = sandbox.folder / "plain venv"
    sandbox.run("cp", "--archive", "--link", wheel_venv, venv)
    sandbox.run("rm", "-r", *venv.glob("lib/*/site-packages/cranecl*"), *venv.glob("lib/*/*/pyopencl/.libs/*.icd"))
    saxpy: list[str | Path] = [venv / "bin/python", "-B", examples / "saxpy.py"]
    before = sandbox.files(venv)

    assert "CraneCL is not registered" in sandbox.run(cranecl, "doctor", VIRTUAL_ENV=venv, status=1)
    sandbox.run(cranecl, "install", VIRTUAL_ENV=venv)
    assert "right on CraneCL" in sandbox.run(*saxpy)
    assert "has the device 'CraneCL" in sandbox.run(cranecl, "doctor", VIRTUAL_ENV=venv).partition("pyopencl in")[2]
    sandbox.run(cranecl, "uninstall", "--env", venv)
    assert sandbox.files(venv, *PLACES) == before

    shutil.rmtree(next(venv.glob("lib/*/site-packages/pyopencl/.libs")))
    assert "Install pyopencl there first" in sandbox.run(cranecl, "install", VIRTUAL_ENV=venv, status=1)
    assert "no conda or virtual environment" in sandbox.run(cranecl, "install", "--env", sandbox.home, status=1)


def test_install_for_a_conda_environment(sandbox: Sandbox, cranecl: Path, examples: Path) -> None:
    prefix = sandbox.folder / "conda"
    (prefix / "conda-meta").mkdir(parents=True)
    sandbox.run(cranecl, "install", CONDA_PREFIX=prefix)
    assert sandbox.files(*PLACES) == []
    # Conda's loader has this folder built in.
    assert "right on CraneCL" in sandbox.run(examples / "saxpy", OCL_ICD_VENDORS=prefix / "etc/OpenCL/vendors")
    assert ICD in sandbox.run(cranecl, "install", "--system", CONDA_PREFIX=prefix).split()
    sandbox.run(cranecl, "uninstall", CONDA_PREFIX=prefix)
    assert sandbox.files(prefix) == []


def test_the_doctors_remedy_works(sandbox: Sandbox, cranecl: Path) -> None:
    said = sandbox.run(cranecl, "doctor", status=1)
    assert "CraneCL is not registered" in said
    sandbox.run("sh", "-c", said.partition("remedy   sudo ")[2])
    assert "problem" not in sandbox.run(cranecl, "doctor")

    for variable in ("OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"):
        said = sandbox.run("env", f"{variable}={sandbox.home}", cranecl, "doctor", status=1)
        assert f"unset {variable}" in said and "not registered" not in said
    said = sandbox.run(cranecl, "doctor", CRANECL_THREADS="many", CRANECL_DEVICE="gpu")
    assert 'CRANECL_THREADS is "many"' in said and "asks for a CPU finds none" in said

    said = sandbox.run(cranecl, "doctor", CRANECL_CHECK="1", status=1)
    assert "offers no device while a variable for testing has a bad value" in said and "LD_LIBRARY_PATH" not in said

    sandbox.run("sh", "-c", "rm /usr/lib/*/libOpenCL.so*")
    said = sandbox.run(cranecl, "doctor", status=1)
    assert "there is no loader" in said and "ocl-icd-libopencl1" in said


@pytest.mark.parametrize(
    ("contents", "diagnosis"),
    [
        ("/gone/libcranecl.so\n", "which does not exist"),
        ("", "is empty"),
        ("/usr/lib/libcranecl.so\r\n", "Unix line ending"),
        ("libnowhere.so\n", "cannot open shared object file"),
        ("/etc/passwd\n", "invalid ELF header"),
        ("libm.so.6\n", "no function clGetExtensionFunctionAddress"),
    ],
)
def test_the_doctor_finds_a_bad_icd_file(sandbox: Sandbox, cranecl: Path, contents: str, diagnosis: str) -> None:
    sandbox.write(ICD, contents)
    lines = sandbox.run(cranecl, "doctor", status=1).splitlines()
    [found] = (index for index, line in enumerate(lines) if line.startswith(f"  problem  {ICD}"))
    assert diagnosis in lines[found] + lines[found + 1] and lines[found + 1].startswith("  remedy")


def test_the_doctor_survives_a_driver_that_crashes(sandbox: Sandbox, cranecl: Path) -> None:
    sandbox.write("/tmp/crash.c", "__attribute__((constructor)) static void start(void) { __builtin_trap(); }")
    sandbox.run("cc", "-shared", "-fPIC", "/tmp/crash.c", "-o", "/tmp/crash.so", PATH="/usr/bin:/bin")
    sandbox.write(OTHER_ICD, "/tmp/crash.so\n")
    said = sandbox.run(cranecl, "doctor", status=1)
    assert f"{OTHER_ICD} names /tmp/crash.so, which fails: it ends the process with signal" in said
    assert f"delete {OTHER_ICD}" in said

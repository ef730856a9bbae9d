"""Records the verdicts in forms.txt anew: `record.py clang`, or `record.py card` where the only driver is the card's.

To add a probe, give its line any verdicts, and record both.
"""

import ctypes
import multiprocessing
import subprocess
import sys
from pathlib import Path

TABLE = Path(__file__).with_name("forms.txt")
CARD_OPTIONS = ["", "-cl-std=CL1.1", "-cl-std=CL1.2", "-cl-std=CL2.0"]
CLANG_OPTIONS = ["-cl-std=CL1.2", "-cl-std=CL3.0"]
CLANG = [
    *["clang-15", "-cc1", "-triple", "spir64", "-fsyntax-only", "-x", "cl"],
    *["-finclude-default-header", "-fdeclare-opencl-builtins"],
    "-cl-ext=-cl_khr_fp16,-cl_khr_subgroups,-cl_intel_subgroups,-__opencl_c_pipes,-__opencl_c_device_enqueue",
]


def source_of(line: str) -> bytes:
    top, _, body = line[8:].rpartition("@@")
    return f"{top}\nkernel void k(global int *o) {{\n{body}\n}}\n".replace("↵", "\n").encode()


def probes() -> list[str]:
    return [line for line in TABLE.read_text().splitlines() if line.startswith(("+", "w", "-"))]


def clang_builds(options: str) -> list[bool]:
    command = [*CLANG, *options.split()]
    runs = (subprocess.run(command, input=source_of(line), capture_output=True, check=False) for line in probes())
    return [run.returncode == 0 for run in runs]


def build_from(start: int, options: str) -> None:
    """Prints a letter for each probe from this one on."""
    cl, handle = ctypes.CDLL("libOpenCL.so.1"), ctypes.c_void_p
    cl.clCreateContext.restype = cl.clCreateProgramWithSource.restype = handle
    platform, device = handle(), handle()
    cl.clGetPlatformIDs(1, ctypes.byref(platform), None)
    cl.clGetDeviceIDs(platform, ctypes.c_uint64(0xFFFFFFFF), 1, ctypes.byref(device), None)
    context = handle(cl.clCreateContext(None, 1, ctypes.byref(device), None, None, None))
    for line in probes()[start:]:
        text = ctypes.c_char_p(source_of(line))
        program = handle(cl.clCreateProgramWithSource(context, 1, ctypes.byref(text), None, None))
        print("-" if cl.clBuildProgram(program, 0, None, options.encode(), None, None) else "+", end="", flush=True)
        cl.clReleaseProgram(program)


def card_builds(options: str) -> list[bool]:
    """A process has one set of options, because the driver keeps -Werror for later builds. A crash is a refusal."""
    letters, count = "", len(probes())
    while len(letters) < count:
        command = [sys.executable, __file__, str(len(letters)), options]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode > 0:
            sys.exit(run.stderr)
        letters += run.stdout + ("-" if run.returncode else "")
    return [letter == "+" for letter in letters]


def record(compiler: str) -> None:
    builds, options, start = {"card": (card_builds, CARD_OPTIONS, 0), "clang": (clang_builds, CLANG_OPTIONS, 5)}[
        compiler
    ]
    with multiprocessing.Pool() as pool:
        columns = pool.map(builds, [f"{option} {strict}" for option in options for strict in ("", "-Werror")])
    rows = zip(*columns, strict=True)
    lines = TABLE.read_text().splitlines()
    for index, line in enumerate(lines):
        if line.startswith(("+", "w", "-")):
            row = next(rows)
            verdicts = "".join(
                "-w+"[lenient + (lenient and strict)] for lenient, strict in zip(row[::2], row[1::2], strict=True)
            )
            lines[index] = line[:start] + verdicts + line[start + len(verdicts) :]
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["card" | "clang" as name]:
            record(name)
        case [first, words]:
            build_from(int(first), words)
        case _:
            sys.exit(__doc__)

#!/usr/bin/env python3
"""Fills a corpus for each fuzzer with the kernels of the tests, and writes a dictionary of the front end's words."""

import argparse
import hashlib
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PRELUDE = """#define TEST kernel void test(global int *report, int zero)
#define CHECK(...) (*report += (__VA_ARGS__))
#define HIDE(x) ((x) + zero)
#define BOTH(condition) CHECK(condition(HIDE))
#define SAME(a, b) CHECK(all((a) == (b)))
"""
CLANG = "clang-15 -w -c -emit-llvm -target spir64 -cl-std=CL2.0 -Xclang -no-opaque-pointers -O1 k.cl"
OPTIONS = b"-D VALUE=42 -D QUOTE(x)=#x -I . -cl-std=CL3.0"
HEADER = b"#ifndef A_H\n#define A_H(x, ...) x ## __VA_ARGS__\n#endif\n"


def sources() -> Iterator[bytes]:
    for path in sorted([*ROOT.glob("tests/**/*.cl"), *ROOT.glob("benches/**/*.cl")]):
        text = path.read_text()
        if "CHECK(" in text:
            yield (PRELUDE + text).encode()
        else:
            # Small inputs are tried faster, so each kernel stands alone.
            shared, *kernels = re.split(r"(?m)^(?=(?:__)?kernel )", text)
            yield from ((shared + kernel).encode() for kernel in kernels)
    for path in sorted(ROOT.glob("tests/**/*.rs")):
        literals = re.findall(r'"((?:__)?kernel void [^"\\]*)"', path.read_text())
        yield from (literal.encode() for literal in literals if "{{" not in literal)


def modules(programs: list[bytes]) -> Iterator[bytes]:
    """Those that the tools can make."""
    with tempfile.TemporaryDirectory() as folder:
        for source in programs:
            Path(folder, "k.cl").write_bytes(source)
            steps = (CLANG.split(), ["llvm-spirv-15", "k.bc"])
            if all(
                subprocess.run(step, cwd=folder, capture_output=True, check=False).returncode == 0 for step in steps
            ):
                yield Path(folder, "k.spv").read_bytes()
    for path in sorted(ROOT.glob("tests/**/*.spvasm")):
        yield subprocess.check_output(["spirv-as", "--target-env", "spv1.4", path, "-o", "-"])


def counted(data: bytes) -> bytes:
    """A string as postcard writes it."""
    length, prefix = len(data), bytearray()
    while length >= 128:
        prefix.append(length & 127 | 128)
        length >>= 7
    return bytes([*prefix, length]) + data


def binaries(programs: list[bytes], spirv: list[bytes]) -> Iterator[bytes]:
    """The contents of executables of one part, and of libraries of two."""
    headers = b"\1" + counted(b"a.h") + counted(HEADER) + b"\0"
    from_source = [b"\0" + counted(b'#include "a.h"\n' + text) + headers + counted(OPTIONS) for text in programs]
    from_spirv = [b"\1" + counted(module) + b"\1\7\3" + counted(b"") for module in spirv]
    yield from (b"\2\1" + part + b"\0" for part in from_source + from_spirv)
    yield from (b"\1\2" + first + b"\0" + second + b"\1" for first, second in zip(from_source, from_spirv, strict=False))
    yield from (path.read_bytes()[44:] for path in sorted(ROOT.glob("tests/**/format-1*.bin")))


def words() -> list[str]:
    found = {"...", "##", "<<=", "?:", "({", "})", "0x7fffffff", "0x1p-149f", "4294967296", "#if ", "#define "}
    for path in [*ROOT.glob("src/clc/**/*.rs"), *ROOT.glob("src/builtins/**/*.rs")]:
        found.update(re.findall(r'"([\w-]{2,40})"', path.read_text(), re.ASCII))
    return sorted(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=ROOT / "fuzz/corpus", help="default: fuzz/corpus")
    folder = parser.parse_args().folder
    programs = list(sources())
    spirv = list(modules(programs))
    # Without a kernel no code is made, which is much faster. The fuzzer can put one back.
    with_macros = [text.replace(b"kernel void", b"void") for text in programs if b"#" in text] + programs[:2]
    corpora = {
        "preprocessor": [OPTIONS + b'\n#include "a.h"\n' + text + b"\f" + HEADER for text in with_macros],
        "opencl_c": programs,
        "spirv": spirv,
        "binary": list(binaries(programs[::4], spirv[::4])),
    }
    for target, inputs in corpora.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for data in inputs:
            (folder / target / hashlib.sha1(data).hexdigest()).write_bytes(data)
    (folder / "dictionary").write_text("".join(f'"{word}"\n' for word in words()))


if __name__ == "__main__":
    main()

"""Collects the licences of all that is linked into the command and the library, from its makers' own files.

python package/notices.py FOLDER [ZIG]

FOLDER takes them. ZIG is the folder of the Zig that has linked CraneCL, if one has.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
LICENCE_FILE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
STANDARD_LIBRARY = "COPYRIGHT-library.html"
PREFACE = f"""\
CraneCL's command and library contain the software below, each under the terms that follow its name. They also contain
Rust's standard library (MIT OR Apache-2.0), whose notices are in Rust's {STANDARD_LIBRARY}.
"""

Crate = dict[str, Any]


def output(*command: str) -> str:
    return subprocess.check_output(command, cwd=ROOT, encoding="utf-8")


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace").strip("\n")


def linked_crates() -> list[Crate]:
    # `cargo metadata` knows the folders, but also lists what only tests, macros and unused features need.
    tree = output("cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none", "--color=never")
    linked = set(re.findall(r"^(\S+) v(\S+)", tree, re.MULTILINE))
    target = os.environ.get("CARGO_BUILD_TARGET", "host-tuple")
    metadata = output("cargo", "metadata", "--locked", "--format-version=1", f"--filter-platform={target}")
    crates = json.loads(metadata)["packages"]
    return [crate for crate in crates if (crate["name"], crate["version"]) in linked and crate["source"]]


def own_texts(crate: Crate) -> list[str]:
    files = sorted(Path(crate["manifest_path"]).parent.iterdir())
    return [read(file) for file in files if file.is_file() and LICENCE_FILE.match(file.name)]


def standard_text(crate: Crate, crates: list[Crate]) -> str:
    """For a crate that only names its licence: the usual terms, below the copyright lines of its main file."""
    cranelift = next(other for other in crates if other["name"] == "cranelift-codegen")
    terms = {
        "MIT": read(ROOT / "LICENSE-MIT").partition("\n\n")[2],
        "Apache-2.0": read(ROOT / "LICENSE-APACHE"),
        cranelift["license"]: own_texts(cranelift)[0],
    }
    if crate["license"] not in terms:
        raise SystemExit(f"{crate['name']} has no licence file, and {__file__} has no text for {crate['license']}.")
    source = next(read(Path(target["src_path"])) for target in crate["targets"] if "lib" in target["kind"])
    holders = re.findall(r"^//+ *(Copyright .*)", source, re.MULTILINE)
    return "\n\n".join([*holders, terms[crate["license"]]])


def notices(zig: Path | None) -> Iterator[tuple[str, str]]:
    """Pairs of a name and a text."""
    crates = linked_crates()
    for crate in crates:
        for text in own_texts(crate) or [standard_text(crate, crates)]:
            yield f"{crate['name']} {crate['version']} ({crate['license']})", text
    if zig:
        yield "Zig's compiler runtime", read(zig / "LICENSE")
        yield "LLVM's libunwind", read(zig / "lib/libunwind/LICENSE.TXT")


def main(folder: Path, zig: Path | None = None) -> None:
    names_of = defaultdict(list)
    for name, text in notices(zig):
        names_of[text].append(name)
    sections = ["\n".join(["=" * 79, *names, "-" * 79, text, ""]) for text, names in names_of.items()]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "THIRD-PARTY.txt").write_text("\n".join([PREFACE, *sections]), encoding="utf-8")
    # Rust's own releases have it, and some distributions' do not.
    standard = Path(output("rustc", "--print=sysroot").strip(), "share/doc/rust", STANDARD_LIBRARY)
    if standard.exists():
        shutil.copy(standard, folder)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

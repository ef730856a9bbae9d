"""Puts the command, the library and their notices into the wheel.

scripts/package brings its own build in `CRANECL_BUILT_COMMAND`, and names the Zig that has linked it in `CRANECL_ZIG`
and the CPU that it is for in `CRANECL_MACHINE`.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SECTION = ".cranecl.library"
MACHINE = os.environ.get("CRANECL_MACHINE", platform.machine())
BINUTILS = "" if MACHINE == platform.machine() else f"{MACHINE}-linux-gnu-"


def compile_command(root: str) -> str:
    if sys.platform != "linux" or not shutil.which("cargo"):
        raise SystemExit("Building CraneCL needs Linux, and Rust's cargo on the PATH. A wheel needs no Rust.")
    build = ["cargo", "build", "--release", "--locked", "--bin=cranecl", "--message-format=json-render-diagnostics"]
    messages = map(json.loads, subprocess.check_output(build, cwd=root).splitlines())
    return str(next(message["executable"] for message in messages if message.get("executable")))


def take_apart(built: str, folder: Path) -> None:
    """Both are stripped, and the command loses its copy of the library."""
    folder.mkdir()
    command, library = folder / "cranecl", folder / "libcranecl.so"
    split = [f"--dump-section={SECTION}={library}", f"--remove-section={SECTION}"]
    subprocess.run([f"{BINUTILS}objcopy", "--strip-all", *split, built, command], check=True)
    subprocess.run([f"{BINUTILS}strip", library], check=True)


def collect_notices(folder: Path) -> None:
    zig = filter(None, [os.environ.get("CRANECL_ZIG")])
    subprocess.run([sys.executable, Path(__file__).with_name("notices.py"), folder, *zig], check=True)


class Binaries(BuildHookInterface):  # type: ignore[type-arg]  # Its parameters differ between releases.
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        built = os.environ.get("CRANECL_BUILT_COMMAND") or compile_command(self.root)
        self.folder = tempfile.TemporaryDirectory()
        tree = Path(self.folder.name)
        take_apart(built, tree / "cranecl")
        collect_notices(tree / f"cranecl-{self.metadata.version}.dist-info/licenses")
        files = (file for file in sorted(tree.rglob("*")) if file.is_file())
        build_data["force_include"] |= {str(file): str(file.relative_to(tree)) for file in files}
        # Only auditwheel, in scripts/package, may promise more than this machine.
        build_data |= {"pure_python": False, "tag": f"py3-none-linux_{MACHINE}"}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.folder.cleanup()

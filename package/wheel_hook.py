"""Puts the command and the library into the wheel, each stripped and the command without its copy of the library."""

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


def compile_command(root: str) -> str:
    if sys.platform != "linux" or not shutil.which("cargo"):
        raise SystemExit("Building CraneCL needs Linux, and Rust's cargo on the PATH. A wheel needs no Rust.")
    build = ["cargo", "build", "--release", "--locked", "--bin=cranecl", "--message-format=json-render-diagnostics"]
    messages = map(json.loads, subprocess.check_output(build, cwd=root).splitlines())
    return str(next(message["executable"] for message in messages if message.get("executable")))


class Binaries(BuildHookInterface):  # type: ignore[type-arg]  # Its parameters differ between releases.
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # scripts/package brings its own.
        built = os.environ.get("CRANECL_BUILT_COMMAND") or compile_command(self.root)
        self.folder = tempfile.TemporaryDirectory()
        command, library = Path(self.folder.name, "cranecl"), Path(self.folder.name, "libcranecl.so")
        split = [f"--dump-section={SECTION}={library}", f"--remove-section={SECTION}"]
        subprocess.run(["objcopy", "--strip-all", *split, built, command], check=True)
        subprocess.run(["strip", library], check=True)
        build_data["force_include"] |= {str(file): f"cranecl/{file.name}" for file in (command, library)}
        # Only auditwheel, in scripts/package, may promise more than this machine.
        build_data |= {"pure_python": False, "tag": f"py3-none-linux_{platform.machine()}"}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.folder.cleanup()

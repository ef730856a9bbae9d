"""The journal in which the driver tells one pytest process what has happened in it and in its children."""

from __future__ import annotations

import ctypes
import json
import mmap
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from cranecl import COMMAND

VARIABLE = "CRANECL_JOURNAL"


def loaded_driver() -> str | None:
    """Its path, if this process has loaded it."""
    mappings = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
    return next((line[line.index("/") :] for line in mappings if line.endswith("/libcranecl.so")), None)


class Journal:
    def __init__(self) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="cranecl-journal-")
        self.path = Path(self.folder.name, "journal")
        # Opened once, because a test may have replaced the functions that open files by the time it is judged.
        self.file = self.path.open("w+b", buffering=0)
        self.bytes_read = 0
        # Shared with forked children, so that the entries which one has dealt with are not blamed on a later test.
        self.bytes_handled = ctypes.c_uint64.from_buffer(mmap.mmap(-1, 8))
        # That of a `cranecl run` around pytest, which needs the entries for its reports.
        self.outer = os.environ.get(VARIABLE)
        self.census: Counter[str] = Counter()
        self.used_suppressions: set[int] = set()
        self.settle: Callable[[], object] | None = None

    def close(self) -> None:
        self.file.close()
        self.folder.cleanup()

    def new_errors(self) -> str:
        """Those since the last call, with those of launches that nobody has waited for."""
        findings = self.read()
        if self.census["Processes"]:
            self.wait_for_commands()
            findings += self.read()
        return subprocess.check_output([COMMAND, "plugin", "errors"], input=findings).decode() if findings else ""

    def verdict(self, *, allow_empty: bool) -> tuple[str, bool]:
        """The last lines of a checked run, and whether it passes."""
        question = ["plugin", "verdict", *(["--allow-empty"] if allow_empty else []), *map(str, self.used_suppressions)]
        census = json.dumps(self.census)
        done = subprocess.run([COMMAND, *question], input=census, stdout=subprocess.PIPE, text=True, check=False)
        return done.stdout, done.returncode == 0

    def read(self) -> bytes:
        """Counts the new entries, and gives the findings that no process of this run has taken yet."""
        self.file.seek(self.bytes_read)
        text = self.file.readall()
        text = text[: text.rfind(b"\n") + 1]
        for entry in map(json.loads, text.splitlines()):
            self.census.update(entry.get("Census", {}))
            if "Suppression" in entry:
                self.used_suppressions.add(entry["Suppression"])
        unhandled = text[self.bytes_handled.value - self.bytes_read :]
        self.bytes_read = self.bytes_handled.value = self.bytes_read + len(text)
        if unhandled and self.outer:
            with open(self.outer, "ab", buffering=0) as outer:
                outer.write(unhandled)
        return b"".join(line for line in unhandled.splitlines(keepends=True) if "Finding" in json.loads(line))

    def wait_for_commands(self) -> None:
        if not self.settle and (driver := loaded_driver()):
            look_up = ctypes.CDLL(driver).clGetExtensionFunctionAddress
            look_up.restype = ctypes.c_void_p
            if address := look_up(b"clSettleCRANECL"):
                self.settle = ctypes.CFUNCTYPE(None)(address)
        if self.settle:
            self.settle()

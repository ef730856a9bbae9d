"""`pytest --cranecl-check` and `--cranecl-as`.

Each pytest process gives the driver a journal of its own, and blames what appears in it on the test that has just run.
pytest loads this module into every run in the environment, so without an option it does nothing.
"""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from cranecl import COMMAND

JOURNAL = "CRANECL_JOURNAL"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cranecl", "the OpenCL driver CraneCL")
    group.addoption(
        "--cranecl-check", action="store_true", help="fail a test whose kernel has a bug; CRANECL_CHECK picks the kinds"
    )
    group.addoption("--cranecl-as", metavar="PROFILE", help="stand in for a GPU: gpu, mobile, minimal or a file")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Loaders and the driver read their variables once, and a conftest.py may be the first to use them."""
    options = early_config.known_args_namespace
    flags = [f"--check={os.environ.get('CRANECL_CHECK') or 'all'}"] if options.cranecl_check else []
    flags += [] if options.cranecl_as is None else [f"--as={options.cranecl_as}"]
    if not flags:
        return
    if b"/libcranecl.so" in Path("/proc/self/maps").read_bytes():
        raise pytest.UsageError("OpenCL was used before CraneCL's plug-in could set it up; use `cranecl run -- pytest`")
    patch = pytest.MonkeyPatch()
    early_config.add_cleanup(patch.undo)
    patch.delenv("OCL_ICD_FILENAMES", raising=False)
    for name, value in variables_for(flags).items():
        patch.setenv(name, value)
    if options.cranecl_check:
        checker = Checker()
        early_config.add_cleanup(checker.folder.cleanup)
        patch.setenv(JOURNAL, str(checker.journal))
        early_config.pluginmanager.register(checker, "cranecl-checker")


def variables_for(flags: list[str]) -> dict[str, str]:
    """Those that `cranecl run` gives a program, after it has checked their values."""
    done = subprocess.run([COMMAND, "run", *flags, "--", "/usr/bin/env", "-0"], capture_output=True, check=False)
    if done.returncode:
        raise pytest.UsageError(os.fsdecode(done.stderr).strip().replace("cranecl: --", "--cranecl-"))
    entries = (entry.partition("=") for entry in os.fsdecode(done.stdout).split("\0"))
    wanted = ("OCL_ICD_VENDORS", "CRANECL_CHECK", "CRANECL_DEVICE", "CRANECL_SUPPRESS")
    return {name: value for name, _, value in entries if name in wanted}


class Checker:
    def __init__(self) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="cranecl-journal-")
        self.journal = Path(self.folder.name, "journal")
        self.journal.touch()
        self.bytes_read = 0
        # That of a `cranecl run` around pytest, which needs the entries for its reports.
        self.outer_journal = os.environ.get(JOURNAL)
        self.strays = ""

    def new_errors(self) -> str:
        with self.journal.open("rb") as journal:
            journal.seek(self.bytes_read)
            entries = b"".join(line for line in journal if line.endswith(b"\n"))
        self.bytes_read += len(entries)
        if not entries:
            return ""
        if self.outer_journal:
            with open(self.outer_journal, "ab", buffering=0) as outer:
                outer.write(entries)
        return subprocess.check_output([COMMAND, "findings"], input=entries).decode()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        errors = self.new_errors()
        if errors and (call.excinfo is None or call.excinfo.errisinstance(pytest.skip.Exception)):
            # As an exception, it counts for xfail like any other failure.
            call.excinfo = pytest.CallInfo.from_call(lambda: pytest.fail(errors, pytrace=False), call.when).excinfo
        report = (yield).get_result()
        if errors and errors.strip() not in report.longreprtext:
            report.sections.append(("CraneCL", errors))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Generator[None, Any, None]:
        yield
        self.strays += self.new_errors()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.strays += self.new_errors()
        getattr(session.config, "workeroutput", {})["cranecl"] = self.strays
        if self.strays and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.strays:
            terminalreporter.section("CraneCL has found errors outside the tests", red=True)
            terminalreporter.write(self.strays)

    # The rest serves pytest-xdist, whose workers inherit the controller's variables and have no exit status of note.

    def pytest_configure(self, config: pytest.Config) -> None:
        self.outer_journal = getattr(config, "workerinput", {}).get("cranecl", self.outer_journal)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["cranecl"] = self.outer_journal

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        strays = getattr(node, "workeroutput", {}).get("cranecl", "")
        if strays not in self.strays:
            self.strays += strays

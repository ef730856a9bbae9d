"""`pytest --cranecl-check` and `--cranecl-as`.

Each pytest process gives the driver a journal of its own, and blames what appears in it on the test that has just run.
pytest loads this module into every run in the environment. Without an option, it only fails a test whose kernel has
crashed on CraneCL.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Generator
from typing import Any

import pytest

from cranecl import COMMAND, journal


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cranecl", "the OpenCL driver CraneCL")
    group.addoption(
        "--cranecl-check", action="store_true", help="fail a test whose kernel has a bug; CRANECL_CHECK picks the kinds"
    )
    group.addoption(
        "--cranecl-as", metavar="PROFILE", help="stand in for a GPU: gpu, nvidia, amd, mobile, minimal or a file"
    )
    group.addoption("--cranecl-allow-empty", action="store_true", help="let a checked run pass that launches no kernel")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Loaders and the driver read their variables once, and a conftest.py may be the first to use them."""
    options = early_config.known_args_namespace
    flags = [f"--check={os.environ.get('CRANECL_CHECK') or 'all'}"] if options.cranecl_check else []
    flags += [] if options.cranecl_as is None else [f"--as={options.cranecl_as}"]
    is_too_late = journal.loaded_driver() is not None
    if is_too_late and flags:
        raise pytest.UsageError("OpenCL was used before CraneCL's plug-in could set it up; use `cranecl run -- pytest`")
    if is_too_late:
        return
    patch = pytest.MonkeyPatch()
    early_config.add_cleanup(patch.undo)
    if flags:
        patch.delenv("OCL_ICD_FILENAMES", raising=False)
        for name, value in variables_for(flags).items():
            patch.setenv(name, value)
    own = journal.Journal()
    early_config.add_cleanup(own.close)
    patch.setenv(journal.VARIABLE, str(own.path))
    kinds = os.environ.get("CRANECL_CHECK", "")
    if not kinds and not own.outer:
        patch.setenv("CRANECL_RECORD", "optional")
    # A `cranecl run --check` around pytest gives the verdict itself.
    gives_verdict = kinds not in ("", "api") and (options.cranecl_check or not own.outer)
    early_config.pluginmanager.register(Judge(own, gives_verdict=gives_verdict), "cranecl-judge")


def variables_for(flags: list[str]) -> dict[str, str]:
    """Those that `cranecl run` gives a program, after it has checked their values."""
    question = ["run", *flags, "--allow-empty", "--", "/usr/bin/env", "-0"]
    done = subprocess.run([COMMAND, *question], capture_output=True, check=False)
    if done.returncode:
        raise pytest.UsageError(os.fsdecode(done.stderr).strip().replace("cranecl: --", "--cranecl-"))
    lines = os.fsdecode(done.stderr).splitlines(keepends=True)
    sys.stderr.writelines(line for line in lines if line.startswith("cranecl: warning:"))
    entries = (entry.partition("=") for entry in os.fsdecode(done.stdout).split("\0"))
    wanted = ["OCL_ICD_VENDORS", *(f"CRANECL_{name}" for name in ("CHECK", "DEVICE", "SUPPRESS", "SOURCES", "RECORD"))]
    return {name: value for name, _, value in entries if name in wanted or name.startswith(("OPENCV_", "SYCL_"))}


def may_be_empty(config: pytest.Config) -> bool:
    """Whether the user has said so, or has asked for no test to run."""
    options = ("cranecl_allow_empty", "collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")
    return os.environ.get("CRANECL_ALLOW_EMPTY") == "1" or any(config.getoption(name, False) for name in options)


class Judge:
    def __init__(self, own: journal.Journal, *, gives_verdict: bool) -> None:
        self.journal = own
        self.gives_verdict = gives_verdict
        self.strays = ""
        self.verdict = ""
        self.verdict_passes = True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        errors = self.journal.new_errors()
        if errors and (call.excinfo is None or call.excinfo.errisinstance(pytest.skip.Exception)):
            # As an exception, it counts for xfail like any other failure.
            call.excinfo = pytest.CallInfo.from_call(lambda: pytest.fail(errors, pytrace=False), call.when).excinfo
        report = (yield).get_result()
        if errors and errors.strip() not in report.longreprtext:
            report.sections.append(("CraneCL", errors))

    def pytest_runtest_logfinish(self) -> None:
        """A forked test that dies leaves its errors behind, and they are not those of the next."""
        self.strays += self.journal.new_errors()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Generator[None, Any, None]:
        yield
        self.strays += self.journal.new_errors()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.strays += self.journal.new_errors()
        if hasattr(session.config, "workeroutput"):
            used = sorted(self.journal.used_suppressions)
            session.config.workeroutput["cranecl"] = (self.strays, dict(self.journal.census), used)
            return
        if self.gives_verdict:
            self.verdict, self.verdict_passes = self.journal.verdict(allow_empty=may_be_empty(session.config))
        if (self.strays or not self.verdict_passes) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.strays:
            terminalreporter.section("CraneCL has found errors outside the tests", red=True)
            terminalreporter.write(self.strays)
        for line in self.verdict.splitlines():
            terminalreporter.write_line(line, red=not self.verdict_passes)

    # The rest serves pytest-xdist, whose workers inherit the controller's variables and have no exit status of note.

    def pytest_configure(self, config: pytest.Config) -> None:
        self.journal.outer = getattr(config, "workerinput", {}).get("cranecl", self.journal.outer)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["cranecl"] = self.journal.outer

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        strays, census, used = getattr(node, "workeroutput", {}).pop("cranecl", ("", {}, []))
        self.journal.used_suppressions.update(used)
        self.journal.census.update(census)
        if strays not in self.strays:
            self.strays += strays

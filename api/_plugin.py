"""The pytest plugin: options and fixtures for the conformance tests, and their report.

pytest loads this in every project where opdiff is installed, so it imports the engine only once a
conformance test has been collected.
"""

from __future__ import annotations

import time
from collections.abc import Generator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ._conformance import Conformance
    from .reports.files import ResultFiles

CONFORMANCE: pytest.StashKey[Conformance] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("opdiff", "opdiff's conformance tests").addoption
    add("--opdiff-backend", action="append", default=[], metavar="B", help="as in `opdiff run`")
    add("--opdiff-examples", type=int, metavar="N", help="cases for each dtype and check")
    add("--opdiff-seed", type=int, metavar="S", help="the same seed gives the same cases")
    add("--opdiff-known", action="append", default=[], metavar="FILE", help="a ledger of your own")
    add("--opdiff-no-known", action="store_true", help="report known defects as new")
    add(
        "--opdiff-strict", action="store_true", default=None, help="fail if a known defect is fixed"
    )
    add("--opdiff-out", metavar="DIR", help="where to write the report")


def pytest_configure(config: pytest.Config) -> None:
    # Under xdist, only the controller writes the report, since it gets every worker's results.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Reporter(config), "opdiff-reporter")


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    """Send the settings to an xdist worker, whose machine may not have the project's files."""
    from ._xdist import packed

    node.workerinput["opdiff"] = packed(node.config)


def conformance_of(config: pytest.Config) -> Conformance:
    from ._conformance import Conformance

    if CONFORMANCE not in config.stash:
        config.stash[CONFORMANCE] = Conformance.configured(config)
    return config.stash[CONFORMANCE]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "opdiff_backend" in metafunc.fixturenames:
        specs = conformance_of(metafunc.config).specs()
        metafunc.parametrize("opdiff_backend", specs, ids=[spec.name for spec in specs])


@pytest.fixture
def conformance(request: pytest.FixtureRequest, opdiff_backend: object) -> Conformance:
    """Judge operators on one backend. A test that uses this runs once for each backend."""
    return conformance_of(request.config).on(opdiff_backend)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if (conformance := item.config.stash.get(CONFORMANCE, None)) and conformance.outbox:
        # An attribute of a report travels with it from an xdist worker to the controller.
        vars(report)["opdiff"] = conformance.outbox.copy()
        conformance.outbox.clear()
    return report


class Reporter:
    def __init__(self, config: pytest.Config) -> None:
        self.config, self.started = config, time.monotonic()
        self.parts: list[str] = []
        self.lines: list[str] = []
        self.lost_worker = False
        self.files: ResultFiles | None = None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.parts += getattr(report, "opdiff", [])
        if self.parts and self.files is None:
            self.claim_folder()

    def claim_folder(self) -> None:
        """Stop at the first result if the report could not be written at the end."""
        from ._job import report_files
        from ._xdist import settings_for
        from .engine.errors import UsageError

        stack = ExitStack()
        self.config.add_cleanup(stack.close)
        try:
            settings, folder = settings_for(self.config), self.config.invocation_params.dir
            self.files = stack.enter_context(report_files(settings, folder=folder))
        except UsageError as error:
            pytest.exit(f"opdiff: {error}", pytest.ExitCode.USAGE_ERROR)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        self.lost_worker |= error is not None

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self.files is None:
            return
        from ._conformance import write_report

        stopped = (
            exitstatus == pytest.ExitCode.INTERRUPTED or session.shouldfail or self.lost_worker
        )
        seconds = time.monotonic() - self.started
        self.lines, fails = write_report(self.parts, self.config, self.files, seconds, not stopped)
        if fails and exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.lines:
            terminalreporter.section("opdiff")
            for line in self.lines:
                terminalreporter.write_line(line)

import io
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from exactprob.cli.main import main
from exactprob.games.roulette import costs

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--fail-skipped", action="store_true", help="count a skipped test as failed")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--fail-skipped"):
        report.outcome, report.longrepr = "failed", f"not allowed to skip: {report.longrepr[2]}"
    return report


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def root():
    return Path(__file__).resolve().parents[1]


@pytest.fixture
def run(capsys, monkeypatch, root):
    """Run a command line in this process, from the project's folder."""
    monkeypatch.chdir(root)

    def running(line, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(stdin))
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return running


@pytest.fixture(params=["plain", "kernels"])
def either_path(request, monkeypatch):
    """Force the roulette onto plain Python, and then onto the compiled kernels."""
    monkeypatch.setattr(costs, "kernels_pay", lambda saved: request.param == "kernels")
    monkeypatch.setattr("exactprob.games.roulette.chances._SMALL_GAME_SECONDS", 0)

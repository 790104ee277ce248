import io
import os
import re
import shlex
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from exactprob.base.tuning import forcing
from exactprob.cli.main import main
from exactprob.model.model import ModelBuilder
from tests.oracles.models import check_model
from tests.random_chains import force  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


BENCHMARK_SETS = ("qvbs", "qvbs-mdp")
EXCUSED = pytest.StashKey[bool]()


def pytest_addoption(parser):
    parser.addoption(
        "--fail-skipped", action="store_true", help="fail a test that skips, unless for benchmark files"
    )
    parser.addoption("--list-skipped", type=Path, help="write the skipped tests to this file, for @FILE")


def pytest_collection_modifyitems(items):
    for item in items:
        if not uses_internals(item.path):
            item.add_marker(pytest.mark.public)


@cache
def uses_internals(path):
    return bool(re.search(r"""(from |import |")exactprob\.[a-z]+\b""", path.read_text(encoding="utf-8")))


def pytest_terminal_summary(terminalreporter, config):
    if path := config.getoption("--list-skipped"):
        skipped = dict.fromkeys(report.nodeid for report in terminalreporter.stats.get("skipped", []))
        path.write_text("".join(f"{test}\n" for test in skipped), encoding="utf-8")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--fail-skipped") and EXCUSED not in item.stash:
        report.outcome, report.longrepr = "failed", f"not allowed to skip: {report.longrepr[2]}"
    return report


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True, scope="session")
def _checked_models():
    """Readers and selections must build sound models. Exploring leaves ranges to be resolved later."""
    build = ModelBuilder.build

    def checked(builder, states, starts, **fields):
        model = build(builder, states, starts, **fields)
        if starts and "unreached" not in fields and len(model.targets) < 50_000:
            check_model(model)
        return model

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ModelBuilder, "build", checked)
        yield


@pytest.fixture
def root():
    return Path(__file__).resolve().parents[1]


@pytest.fixture
def benchmark_files(request, root):
    """Give the folder of a public benchmark set. Its absence is the one excuse for a test to skip."""

    def folder(name):
        assert name in BENCHMARK_SETS
        path = Path(os.environ.get("EXACTPROB_BENCHMARK_FILES", root.parent / "shared"), name).resolve()
        if not path.is_dir():
            request.node.stash[EXCUSED] = True
            pytest.skip(f"no {name} in the folder that EXACTPROB_BENCHMARK_FILES names")
        return path

    return folder


@pytest.fixture
def run(capsys, monkeypatch, root):
    """Run a command line in this process, from the project's folder."""
    monkeypatch.chdir(root)

    def running(line, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(stdin))
        words = shlex.shlex(line, posix=True)
        words.whitespace_split, words.commenters, words.escape = True, "", ""  # Windows paths hold \
        try:
            status = main(list(words))
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return running


@pytest.fixture(params=["plain", "kernels"])
def either_path(request):
    """Force the roulette onto plain Python, and then onto the compiled kernels."""
    with forcing(roulette_kernels=request.param == "kernels", residues_alone=True):
        yield

"""Running one contender in a process of its own. It times its work with `clock` and returns its answer."""

import hashlib
import json
import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
BENCHMARK_FILES = Path(os.environ.get("EXACTPROB_BENCHMARK_FILES", ROOT.parent / "shared")).resolve()

_MOST_BYTES = 18 * 2**30
_MOST_RUNS = 5
_SECONDS_FOR_SHORT_WORK = 1.5  # five short runs could all fall into one slow moment
_SECONDS_FOR_REPEATS = 8


class AbsentError(Exception):
    """Something that a contender needs is not on this machine."""


class Clock:
    """Ends the process when the timed work takes too long, since a peer's C++ cannot be interrupted."""

    def __init__(self, timeout: int) -> None:
        self.timeout = timeout
        self.times: list[float] = []
        self.command_peak = 0

    def command(self, *arguments: Any, stdin: str = "") -> str:
        """Time a whole process, and give its output."""
        with self:
            printed = subprocess.run(arguments, input=stdin, stdout=subprocess.PIPE, text=True, check=False)
        if printed.returncode not in (0, 1):  # an audit exits 1 on a close case
            raise RuntimeError(f"{arguments} exited {printed.returncode}")
        self.command_peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        return printed.stdout

    def __enter__(self) -> None:
        signal.alarm(self.timeout)
        self.started = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.times.append(time.perf_counter() - self.started)
        signal.alarm(0)


Contender = Callable[[Clock], Any]


def given(function: Callable[..., Any], *arguments: Any, **options: Any) -> Contender:
    """The function of a clock and these arguments."""
    return lambda clock: function(clock, *arguments, **options)


@dataclass(frozen=True)
class Work:
    """`others` are peers with the same answer, or if not `is_race`, yardsticks with their own."""

    group: str
    name: str
    ours: Contender
    others: dict[str, Contender] = field(default_factory=dict)
    is_race: bool = True
    timeout: int = 60


class Measure(NamedTuple):
    seconds: float | None = None
    megabytes: float = 0
    digest: str = ""
    failure: str = ""


def measure(name: str, contender: str, quick: bool) -> Measure:
    command = [sys.executable, "-m", "benchmarks", "--alone", name, contender, *["--quick"] * quick]
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    with subprocess.Popen(
        command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, start_new_session=True
    ) as child:
        try:
            child.wait()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)  # also what it started
        if child.returncode:
            return Measure(failure="timeout" if child.returncode == -signal.SIGALRM else "failed")
        assert child.stdout
        return Measure(*json.loads(child.stdout.read().splitlines()[-1]))


def run_here(contender: Contender, timeout: int) -> Measure:
    """The best of up to five runs, each from a fresh set-up. Slow work runs once, and short work more."""
    resource.setrlimit(resource.RLIMIT_AS, (_MOST_BYTES, _MOST_BYTES))
    clock, started = Clock(timeout), time.monotonic()
    try:
        digest = hashlib.sha256(str(contender(clock)).encode()).hexdigest()
    except ModuleNotFoundError as error:
        return Measure(failure=f"skipped: no {error.name}")
    except AbsentError as error:
        return Measure(failure=f"skipped: no {error}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    repeated = time.monotonic()
    while time.monotonic() - started < _SECONDS_FOR_REPEATS and (
        len(clock.times) < _MOST_RUNS or time.monotonic() - repeated < _SECONDS_FOR_SHORT_WORK
    ):
        contender(clock)
    return Measure(
        min(clock.times),
        (clock.command_peak or peak) / (2**20 if sys.platform == "darwin" else 2**10),
        digest,
    )

"""The blocks of a sweep, what each one finds, and the journal that keeps the finished ones.

A journal is a line of settings, then a line for each block, all JSON.
"""

import json
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

from gmpy2 import mpq

from exactprob.base.errors import InputError, file_errors, printable
from exactprob.games.roulette.rules import Case
from exactprob.numbers.rationals import number_text

CLOSEST = 20
BINS_PER_OCTAVE = 2
LEAST_BINNED_EXPONENT = -64  # the first bin starts at 2^-64 and also takes all that is smaller
BINS = BINS_PER_OCTAVE * -LEAST_BINNED_EXPONENT + 1


# Journals name blocks, so cutting them differently needs a new format version.
_CHAMBERS_EACH = 16
_STATES_EACH = 400_000_000
_LEAST_PASSES_EACH = 4


class SweepBlock(NamedTuple):
    """All the cases with chambers and passes in these ranges, ends included."""

    first_chambers: int
    last_chambers: int
    first_passes: int
    last_passes: int

    @property
    def work(self) -> int:
        return (self.last_passes - self.first_passes + 1) * self.last_chambers**2


class Candidate(NamedTuple):
    """A case that may be among the closest, with proved bounds on its gap."""

    high: float
    low: float
    case: Case


@dataclass
class Tally:
    cases: int = 0
    close: int = 0
    tie: int = 0
    wrong: int = 0
    candidates: list[Candidate] = field(default_factory=list)
    first_wrong: list[Case] = field(default_factory=list)
    histogram: list[int] = field(default_factory=lambda: [0] * BINS)

    @property
    def cutoff(self) -> float:
        """Enough cases have a gap of at most this."""
        return self.candidates[CLOSEST - 1].high if len(self.candidates) >= CLOSEST else 2.0

    def add(self, other: "Tally") -> None:
        """The order of adding changes nothing."""
        self.cases += other.cases
        self.close += other.close
        self.tie += other.tie
        self.wrong += other.wrong
        self.histogram = [mine + theirs for mine, theirs in zip(self.histogram, other.histogram, strict=True)]
        self.consider(other.candidates)
        self.note_wrong(other.first_wrong)

    def note_wrong(self, cases: list[Case]) -> None:
        self.first_wrong = sorted(self.first_wrong + cases, key=lambda case: (case.chambers, case))[:CLOSEST]

    def consider(self, candidates: list[Candidate]) -> None:
        self.candidates = sorted(self.candidates + candidates)
        self.keep_under(self.cutoff)

    def keep_under(self, cutoff: float) -> None:
        self.candidates = [candidate for candidate in self.candidates if candidate.low <= cutoff]


def blocks_of(max_chambers: int) -> Iterator[SweepBlock]:
    """From the most chambers down, so that only the cheapest group has idle lanes."""
    for last in range(max_chambers, 1, -_CHAMBERS_EACH):
        each = max(_LEAST_PASSES_EACH, 2 * _STATES_EACH // (_CHAMBERS_EACH * last**2))
        for passes in range(1, last + 1, each):
            yield SweepBlock(max(2, last - _CHAMBERS_EACH + 1), last, passes, min(last, passes + each - 1))


def bin_start(index: int) -> float:
    octave, part = divmod(index, BINS_PER_OCTAVE)
    return 2.0 ** (LEAST_BINNED_EXPONENT + octave) * (1 + part / BINS_PER_OCTAVE)


_FORMAT = "exactprob sweep journal"
_VERSION = 1
_LONGEST_LINE = 1 << 24


class Journal:
    def __init__(self, file: IO[bytes], name: str, settings: dict[str, Any]) -> None:
        self._file, self._name, self._settings = file, name, settings

    def resume(self) -> Iterator[tuple[SweepBlock, Tally]]:
        """The finished blocks. Only once all are read is a torn last line cut off."""
        file, header = self._file, _line(self._settings)
        with file_errors(f"use the journal {self._name}"):
            file.seek(0)
            first = file.readline(_LONGEST_LINE)
            if header.startswith(first) and first != header:
                file.truncate(0)
                self._write(header)
                return
            self._check_settings(first)
            whole, number = len(first), 1
            while line := file.readline(_LONGEST_LINE):
                number += 1
                if not line.endswith(b"\n") and not file.read(1):
                    file.truncate(whole)
                    break
                if line.strip():
                    yield self._entry(line, number)
                whole += len(line)

    def append(self, block: SweepBlock, tally: Tally) -> None:
        entry = {
            "block": block,
            "counts": [tally.cases, tally.close, tally.tie, tally.wrong],
            "candidates": [[*case, low, high] for high, low, case in tally.candidates],
            "first_wrong": tally.first_wrong,
            "histogram": [[index, count] for index, count in enumerate(tally.histogram) if count],
        }
        with file_errors(f"use the journal {self._name}"):
            self._write(_line({**entry, "check": zlib.crc32(_line(entry))}))

    def _write(self, line: bytes) -> None:
        # Past the file's buffer, or closing the file would try a failed write again.
        while line:
            line = line[os.write(self._file.fileno(), line) :]

    def _check_settings(self, line: bytes) -> None:
        found = _parsed(line)
        if found.get("format") != _FORMAT or not line.endswith(b"\n"):
            raise InputError(f"{self._name} is not a sweep journal; it was left untouched")
        if found.get("format_version") != _VERSION:
            raise InputError(f"{self._name} is a journal of an unknown format version; upgrade exactprob")
        if not self._settings.items() <= found.items():
            settings = f"{found.get('max_chambers')} chambers and the margin {found.get('margin')}"
            raise InputError(
                f"{self._name} is the journal of another sweep, with {printable(settings)[:100]}"
            )

    def _entry(self, line: bytes, number: int) -> tuple[SweepBlock, Tally]:
        entry = _parsed(line)
        if entry.pop("check", None) != zlib.crc32(_line(entry)):
            raise InputError(f"{self._name}, line {number}: the line is damaged; delete it to redo its block")
        candidates = [Candidate(high, low, Case(*case)) for *case, low, high in entry["candidates"]]
        counts, (cases, close, tie, wrong) = dict(entry["histogram"]), entry["counts"]
        histogram = [counts.get(index, 0) for index in range(BINS)]
        first_wrong = [Case(*case) for case in entry["first_wrong"]]
        return SweepBlock(*entry["block"]), Tally(
            cases, close, tie, wrong, candidates, first_wrong, histogram
        )


@contextmanager
def open_journal(path: str | os.PathLike[str], max_chambers: int, margin: mpq) -> Iterator[Journal]:
    name = printable(os.fspath(path))
    settings = {
        "format": _FORMAT,
        "format_version": _VERSION,
        "max_chambers": max_chambers,
        "margin": number_text(margin),
    }
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{name} is not a sweep journal; it was left untouched")
    with file_errors(f"use the journal {name}"):
        file = open(path, "a+b")  # noqa: SIM115 - errors of the sweep itself must not be reported as the file's
    with file:
        _lock(file, name)
        yield Journal(file, name, settings)


def _lock(file: IO[bytes], name: str) -> None:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{name} is in use by another sweep") from None
        except OSError:  # some network file systems have no locks
            pass


def _line(record: dict[str, Any]) -> bytes:
    return json.dumps(record, separators=(",", ":"), sort_keys=True).encode() + b"\n"


def _parsed(line: bytes) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}

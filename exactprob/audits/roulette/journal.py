"""A sweep's finished blocks on disk: a line of settings, then a line for each block, all JSON."""

import json
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from gmpy2 import mpq

from exactprob.arithmetic.rationals import number_text
from exactprob.audits.roulette.tallies import BINS, Candidate, SweepBlock, Tally
from exactprob.errors import InputError, file_errors, printable
from exactprob.games.roulette.rules import Case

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

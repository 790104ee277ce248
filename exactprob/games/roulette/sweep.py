"""Auditing every case up to a number of chambers, here or on a cluster, with a journal to resume from."""

import json
import logging
import math
import os
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, field
from functools import cmp_to_key, partial
from itertools import islice
from typing import IO, Any, NamedTuple, get_args

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, a_type, file_errors, printable, quoted
from exactprob.base.running import map_on_cores, progress
from exactprob.games.roulette.audit import AuditCase, Auditor
from exactprob.games.roulette.rules import Case
from exactprob.numbers.fields import Interval
from exactprob.numbers.rationals import brief, number_text, read_integer
from exactprob.pages.blocks import Document, Table, heading, paragraph
from exactprob.pages.tables import Verdict, shown_margin
from exactprob.pages.text import JsonObject
from exactprob.reports.checks import DEFAULT_MARGIN, read_margin
from exactprob.reports.request import Chart, Charted

CLOSEST = 20
BINS_PER_OCTAVE = 2
LEAST_BINNED_EXPONENT = -64  # the first bin starts at 2^-64 and also takes all that is smaller
BINS = BINS_PER_OCTAVE * -LEAST_BINNED_EXPONENT + 1

# Journals name blocks, so cutting them differently needs a new format version.
_CHAMBERS_EACH = 16
_STATES_EACH = 400_000_000
_LEAST_PASSES_EACH = 4
_FORMAT = "exactprob sweep journal"
_VERSION = 1
_LONGEST_LINE = 1 << 24

_MOST_SUBMITTED = 2048
_CONNECTING_SECONDS = 10
_LOGGING_LIBRARIES = ("distributed", "tornado", "asyncio", "concurrent")


@dataclass(frozen=True)
class SweepResult(Charted):
    """Exact counts by verdict, the 20 cases of smallest gap, and the 20 wrong ones of fewest chambers.

    `gap_histogram` is for pictures: (from, to, count), with gaps binned as doubles.
    """

    max_chambers: int
    margin: mpq
    cases: int
    close: int
    tie: int
    wrong: int
    closest: tuple[AuditCase, ...]
    first_wrong: tuple[AuditCase, ...]
    gap_histogram: tuple[tuple[float, float, int], ...] = field(repr=False)

    def _document(self) -> Document:
        safe = self.cases - self.close - self.tie - self.wrong
        counts = [f"{count:,}" for count in (self.cases, self.wrong, self.tie, self.close, safe)]
        wrong: Document = [
            paragraph("The wrong picks with the fewest chambers:"),
            AuditCase._table(self.first_wrong),
        ]
        return [
            heading("Sweep to ", self.max_chambers, " chambers at the margin ", shown_margin(self.margin)),
            Table(("cases", *get_args(Verdict)), [counts]),
            paragraph("The closest cases:"),
            AuditCase._table(self.closest),
            *(wrong if self.wrong else []),
        ]

    def _json(self) -> JsonObject:
        counts = {key: getattr(self, key) for key in ("cases", "close", "tie", "wrong")}
        settings = {"max_chambers": self.max_chambers, "margin": number_text(self.margin)}
        lists = {key: list(map(asdict, getattr(self, key))) for key in ("closest", "first_wrong")}
        return {**settings, **counts, **lists}

    def _chart(self) -> Chart:
        return [self._draw_gaps]

    def _draw_gaps(self, axes: Any) -> None:
        from exactprob.pages.plots import MARKED, PLAIN

        bins = self.gap_histogram
        # Bins differ in width, so the height is a density, or the picture would be a comb.
        heights = [count / math.log10(end / start) for start, end, count in bins]
        widths = [end - start for start, end, _ in bins]
        axes.bar([start for start, _, _ in bins], heights, widths, align="edge", color=PLAIN)
        if margin := float(min(self.margin, 2)):
            axes.axvline(margin, color=MARKED, linestyle="--", label=f"margin {margin:.4g}")
        title = f"All {self.cases:,} cases with up to {self.max_chambers:,} chambers"
        axes.set(xscale="log", yscale="log", title=title)
        axes.set(xlabel="gap between the best seat and the runner-up", ylabel="cases per decade")


def sweep(
    max_chambers: int,
    *,
    margin: Any = DEFAULT_MARGIN,
    journal: str | os.PathLike[str] | None = None,
    executor: Executor | None = None,
) -> SweepResult:
    """Audit every case with 2 <= players and 1 <= passes <= players <= chambers <= `max_chambers`.

    The work grows as the fourth power. It runs on all cores, or on `executor`. With a `journal`, finished
    blocks are appended to that file, and the same call resumes from it.
    """
    max_chambers, margin = check_max_chambers(max_chambers), read_margin(margin)
    if executor is not None and not isinstance(executor, Executor):
        raise InputError(f"the executor must be a concurrent.futures.Executor, not {a_type(executor)}")
    total, finished = Tally(), set()
    with ExitStack() as stack:
        log = None if journal is None else stack.enter_context(open_journal(journal, max_chambers, margin))
        for block, tally in log.resume() if log else ():
            if block not in finished:
                finished.add(block)
                total.add(tally)
        blocks = (block for block in blocks_of(max_chambers) if block not in finished)
        work = partial(_audited, margin=margin)
        results: Any = map_on_cores(work, blocks) if executor is None else _map_on(executor, work, blocks)
        whole, done = (sum(block.work for block in some) for some in (blocks_of(max_chambers), finished))
        advance = stack.enter_context(progress("sweep", whole, done))
        for block, tally in stack.enter_context(closing(results)):
            total.add(tally)
            if log:
                tally.keep_under(total.cutoff)
                log.append(block, tally)
            advance(block.work)
    bins = tuple(
        (_bin_start(i), _bin_start(i + 1), count) for i, count in enumerate(total.histogram) if count
    )
    closest = _closest(total.candidates, margin)
    first_wrong = tuple(Auditor(case).audit(margin) for case in total.first_wrong)
    counts = total.cases, total.close, total.tie, total.wrong
    return SweepResult(max_chambers, margin, *counts, closest, first_wrong, bins)


def check_max_chambers(value: object) -> int:
    chambers = read_integer(value, "the largest number of chambers", least=2)
    if chambers > limits.MAX_SWEEP_CHAMBERS:
        raise LimitError(
            f"a sweep to {brief(chambers)} chambers is over the limit of {limits.MAX_SWEEP_CHAMBERS:,}; "
            "audit single cases instead"
        )
    return chambers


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


def _bin_start(index: int) -> float:
    octave, part = divmod(index, BINS_PER_OCTAVE)
    return 2.0 ** (LEAST_BINNED_EXPONENT + octave) * (1 + part / BINS_PER_OCTAVE)


class Journal:
    """A line of settings, then a line for each finished block, all JSON."""

    def __init__(self, file: IO[bytes], name: str, max_chambers: int, margin: mpq) -> None:
        self._file, self._name = file, name
        sweep = {"max_chambers": max_chambers, "margin": number_text(margin)}
        self._settings = {"format": _FORMAT, "format_version": _VERSION, **sweep}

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
            shown = printable(settings)[:100]
            raise InputError(f"{self._name} is the journal of another sweep, with {shown}")

    def _entry(self, line: bytes, number: int) -> tuple[SweepBlock, Tally]:
        entry = _parsed(line)
        if entry.pop("check", None) != zlib.crc32(_line(entry)):
            raise InputError(f"{self._name}, line {number}: the line is damaged; delete it to redo its block")
        candidates = [Candidate(high, low, Case(*case)) for *case, low, high in entry["candidates"]]
        counts, (cases, close, tie, wrong) = dict(entry["histogram"]), entry["counts"]
        histogram = [counts.get(index, 0) for index in range(BINS)]
        first_wrong = [Case(*case) for case in entry["first_wrong"]]
        tally = Tally(cases, close, tie, wrong, candidates, first_wrong, histogram)
        return SweepBlock(*entry["block"]), tally


@contextmanager
def open_journal(path: str | os.PathLike[str], max_chambers: int, margin: mpq) -> Iterator[Journal]:
    name = printable(os.fspath(path))
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{name} is not a sweep journal; it was left untouched")
    with file_errors(f"use the journal {name}"):
        file = open(path, "a+b")  # noqa: SIM115 - errors of the sweep itself must not be reported as the file's
    with file:
        _lock(file, name)
        yield Journal(file, name, max_chambers, margin)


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


def _audited(block: SweepBlock, margin: mpq) -> tuple[SweepBlock, Tally]:
    """The cases that doubles leave open are audited alone."""
    import numpy as np

    from exactprob.games.roulette.lanes import screen_block

    tally, histogram, bins = Tally(), np.zeros(BINS, np.int64), (BINS_PER_OCTAVE, LEAST_BINNED_EXPONENT)
    for close, flagged in screen_block(block, margin, CLOSEST, bins, histogram):
        verdicts = {case: Auditor(case).verdict(margin) for case, _, _, is_open in flagged if is_open}
        counts = Counter(verdicts.values())
        tally.close += close + counts["close"]
        tally.tie += counts["tie"]
        tally.wrong += counts["wrong"]
        tally.note_wrong([case for case, verdict in verdicts.items() if verdict == "wrong"])
        tally.consider([Candidate(high, low, case) for case, low, high, _ in flagged])
    tally.histogram = histogram.tolist()
    tally.cases = sum(tally.histogram)
    return block, tally


def _map_on(executor: Executor, work: Callable[..., Any], blocks: Iterator[SweepBlock]) -> Iterator[Any]:
    """Results as they finish."""
    running: set[Future[Any]] = set()
    try:
        while True:
            for block in islice(blocks, _MOST_SUBMITTED - len(running)):
                running.add(executor.submit(work, block))
            if not running:
                return
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in finished)
    finally:
        for future in running:
            future.cancel()


def _closest(candidates: list[Candidate], margin: mpq) -> tuple[AuditCase, ...]:
    """Equal gaps are in the order of players, chambers and passes."""
    auditors = map_on_cores(Auditor, sorted(candidate.case for candidate in candidates))
    return tuple(auditor.audit(margin) for auditor in sorted(auditors, key=cmp_to_key(_compare))[:CLOSEST])


def _compare(one: Auditor, other: Auditor) -> int:
    def if_narrow(gap: Interval) -> Interval | None:
        return gap if (gap.high - gap.low) * 2**bits < 1 else None

    bits = 64
    while True:
        mine, theirs = (auditor.settle_gap(if_narrow) for auditor in (one, other))
        if mine.high < theirs.low or theirs.high < mine.low:
            return -1 if mine.high < theirs.low else 1
        if mine.low == mine.high == theirs.low == theirs.high:
            return 0
        bits *= 2


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """The scheduler gives the blocks of a lost worker to the others."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            '--scheduler needs Dask; in a copy of exactprob, run: pip install ".[cluster]"'
        ) from None
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("the scheduler's address is empty")
    _silence_logs()
    try:
        client = Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {quoted(address)}: {_cause(error)}") from None
    try:
        yield client.get_executor(pure=False)
    except BrokenPipeError:
        raise
    except (CancelledError, KilledWorker, OSError, ImportError, RuntimeError) as error:
        raise InputError(
            f"the cluster at {quoted(address)} failed ({_cause(error)}); "
            "check that it runs and that its workers have this version of exactprob"
        ) from None
    finally:
        client.close()


def _silence_logs() -> None:
    """Dask logs a lost connection through several libraries, up to the end of the process."""
    for name in [*_LOGGING_LIBRARIES, *logging.root.manager.loggerDict]:
        if name.partition(".")[0] in _LOGGING_LIBRARIES:
            logger = logging.getLogger(name)
            logger.handlers, logger.propagate = [logging.NullHandler()], False


def _cause(error: BaseException) -> str:
    return printable(str(error) or type(error).__name__)[:200]

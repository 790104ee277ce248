"""Auditing every case up to a number of chambers, here or on a cluster, with a journal to resume from."""

import json
import logging
import math
import os
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, field
from functools import cmp_to_key, partial
from itertools import islice
from operator import add
from typing import Any, NamedTuple, TypeAlias, get_args

from gmpy2 import mpq, sign

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, a_type, file_errors, printable, quoted
from exactprob.base.running import map_on_cores, progress
from exactprob.games.roulette.audit import AuditCase, Auditor
from exactprob.games.roulette.rules import Case
from exactprob.numbers.rationals import brief, number_text, read_integer
from exactprob.pages.blocks import Document, Table, heading, paragraph
from exactprob.pages.tables import Verdict, shown_margin
from exactprob.pages.text import JsonObject
from exactprob.reports.checks import DEFAULT_MARGIN, read_margin
from exactprob.reports.request import Answers, Chart

CLOSEST = 20
BINS_PER_OCTAVE = 2
LEAST_BINNED_EXPONENT = -64  # the first bin starts at 2^-64 and also takes all that is smaller

# Journals name blocks, so cutting them differently needs a new format version.
_CHAMBERS_EACH = 16
_STATES_EACH = 400_000_000
_LEAST_PASSES_EACH = 4
_FORMAT = "exactprob sweep journal"
_VERSION = 1
_LONGEST_HEADER = 1 << 24

_MOST_SUBMITTED = 8192
_CONNECTING_SECONDS = 10

Gaps: TypeAlias = dict[Case, tuple[float, float]]  # proved bounds, the lower first


@dataclass(frozen=True)
class SweepResult(Answers):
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
        blocks: Document = [
            heading("Sweep to ", self.max_chambers, " chambers at the margin ", shown_margin(self.margin)),
            Table(("cases", *get_args(Verdict)), [counts]),
            paragraph("The closest cases:"),
            AuditCase._table(self.closest),
        ]
        wrong = paragraph("The wrong picks with the fewest chambers:"), AuditCase._table(self.first_wrong)
        return [*blocks, *wrong] if self.wrong else blocks

    def _json(self) -> JsonObject:
        content = asdict(self) | {"margin": number_text(self.margin)}
        del content["gap_histogram"]
        return content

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
    total, finished = Tally((0, 0, 0, 0), {}, [], Counter()), set()
    with ExitStack() as stack:
        log = None if journal is None else stack.enter_context(closing(Journal(journal)))
        for block, tally in log.resume(max_chambers, margin) if log else ():
            if block not in finished:
                finished.add(block)
                total = total.merged(tally)
        blocks = (block for block in blocks_of(max_chambers) if block not in finished)
        work = partial(_audited, margin=margin)
        results: Any = map_on_cores(work, blocks) if executor is None else _map_on(executor, work, blocks)
        whole, done = (sum(block.work for block in some) for some in (blocks_of(max_chambers), finished))
        advance = stack.enter_context(progress("sweep", whole, done))
        for block, tally in stack.enter_context(closing(results)):
            total = total.merged(tally)
            if log:
                log.append(block, tally._replace(candidates=total.contenders(tally.candidates)))
            advance(block.work)
    bins = tuple((_bin_start(i), _bin_start(i + 1), count) for i, count in sorted(total.histogram.items()))
    # Equal gaps stay in the order of players, chambers and passes.
    auditors = map_on_cores(Auditor, sorted(total.candidates))
    closest = tuple(auditor.audit(margin) for auditor in sorted(auditors, key=cmp_to_key(_compare))[:CLOSEST])
    first_wrong = tuple(Auditor(case).audit(margin) for case in total.first_wrong)
    return SweepResult(max_chambers, margin, *total.counts, closest, first_wrong, bins)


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


class Tally(NamedTuple):
    counts: tuple[int, int, int, int]  # of the cases, and of the close, tied and wrong ones
    candidates: Gaps  # of the cases that may be among the closest
    first_wrong: list[Case]
    histogram: Counter[int]

    def merged(self, other: "Tally") -> "Tally":
        """The order of merging changes nothing."""
        counts: Any = tuple(map(add, self.counts, other.counts))
        wrong = _of_fewest_chambers(self.first_wrong + other.first_wrong)
        both = Tally(counts, self.candidates | other.candidates, wrong, self.histogram + other.histogram)
        return both._replace(candidates=both.contenders(both.candidates))

    def contenders(self, candidates: Gaps) -> Gaps:
        """Those that are not proved to have a larger gap than enough of this tally's own."""
        highs = sorted(high for _, high in self.candidates.values())
        cutoff = highs[CLOSEST - 1] if len(highs) >= CLOSEST else math.inf
        return {case: gap for case, gap in candidates.items() if gap[0] <= cutoff}


def _of_fewest_chambers(cases: Iterable[Case]) -> list[Case]:
    return sorted(cases, key=lambda case: (case.chambers, case))[:CLOSEST]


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

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._name = printable(os.fspath(path))
        self._foreign = f"{self._name} is not a sweep journal; it was left untouched"
        if os.path.exists(path) and not os.path.isfile(path):
            raise InputError(self._foreign)
        with file_errors(f"use the journal {self._name}"):
            self._file = open(path, "a+b")  # noqa: SIM115 - the sweep's own errors are not the file's
        self.close = self._file.close

    def resume(self, max_chambers: int, margin: mpq) -> Iterator[tuple[SweepBlock, Tally]]:
        """The finished blocks. Only once all are read is a torn last line cut off."""
        settings = {"max_chambers": max_chambers, "margin": number_text(margin)}
        file, header = self._file, _line({"format": _FORMAT, "format_version": _VERSION, **settings})
        with file_errors(f"use the journal {self._name}"):
            self._lock()
            file.seek(0)
            first = file.readline(_LONGEST_HEADER)
            if header.startswith(first) and first != header:
                self._write(header.removeprefix(first))
                return
            self._check_header(first, settings)
            for number, line in enumerate(file, 2):
                if not line.endswith(b"\n"):
                    file.truncate(file.tell() - len(line))
                elif line.strip():
                    yield self._entry(line, number)

    def append(self, block: SweepBlock, tally: Tally) -> None:
        entry = tally._asdict() | {"block": block, "histogram": sorted(tally.histogram.items())}
        entry["candidates"] = [[*case, *gap] for case, gap in tally.candidates.items()]
        with file_errors(f"use the journal {self._name}"):
            self._write(_line({**entry, "check": zlib.crc32(_line(entry))}))

    def _lock(self) -> None:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"{self._name} is in use by another sweep") from None
            except OSError:  # some network file systems have no locks
                pass

    def _write(self, line: bytes) -> None:
        # Past the file's buffer, or closing the file would try a failed write again.
        while line:
            line = line[os.write(self._file.fileno(), line) :]

    def _check_header(self, line: bytes, settings: dict[str, Any]) -> None:
        found = _parsed(line)
        if found.get("format") != _FORMAT or not line.endswith(b"\n"):
            raise InputError(self._foreign)
        if found.get("format_version") != _VERSION:
            raise InputError(f"{self._name} is a journal of an unknown format version; upgrade exactprob")
        if not settings.items() <= found.items():
            theirs = f"{found.get('max_chambers')} chambers and the margin {found.get('margin')}"
            raise InputError(f"{self._name} is the journal of another sweep, with {printable(theirs)[:100]}")

    def _entry(self, line: bytes, number: int) -> tuple[SweepBlock, Tally]:
        entry = _parsed(line)
        if entry.pop("check", None) != zlib.crc32(_line(entry)):
            raise InputError(f"{self._name}, line {number}: the line is damaged; delete it to redo its block")
        candidates = {Case(*case): (low, high) for *case, low, high in entry["candidates"]}
        wrong, histogram = [Case(*case) for case in entry["first_wrong"]], Counter(dict(entry["histogram"]))
        return SweepBlock(*entry["block"]), Tally(entry["counts"], candidates, wrong, histogram)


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
    from exactprob.games.roulette.lanes import screen_block

    close, flagged, bins = screen_block(block, margin, CLOSEST, (BINS_PER_OCTAVE, LEAST_BINNED_EXPONENT))
    verdicts = {case: Auditor(case).verdict(margin) for case, _, _, is_open in flagged if is_open}
    found = Counter(verdicts.values())
    counts = sum(bins), close + found["close"], found["tie"], found["wrong"]
    candidates = {case: (low, high) for case, low, high, _ in flagged}
    wrong = _of_fewest_chambers(case for case, verdict in verdicts.items() if verdict == "wrong")
    return block, Tally(counts, candidates, wrong, Counter({i: size for i, size in enumerate(bins) if size}))


def _map_on(executor: Executor, work: Callable[..., Any], blocks: Iterator[SweepBlock]) -> Iterator[Any]:
    """In batches, since an executor's `map` submits all that it is given at once."""
    while batch := list(islice(blocks, _MOST_SUBMITTED)):
        yield from executor.map(work, batch)


def _compare(one: Auditor, other: Auditor) -> int:
    """By their gaps. The wider one is narrowed until they are apart, or both exact."""
    while (lead := one.gap - other.gap).low <= 0 <= lead.high and lead.low != lead.high:
        max(one, other, key=lambda auditor: auditor.gap.high - auditor.gap.low).narrow_gap()
    return int(sign(lead.low))


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """For the command. The scheduler gives the blocks of a lost worker to the others."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        advice = 'in a copy of exactprob, run: pip install ".[cluster]"'
        raise InputError(f"--scheduler needs Dask; {advice}") from None
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("the scheduler's address is empty")
    logging.disable()  # Dask logs a lost connection through several libraries, up to the end of the process
    try:
        client = Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {quoted(address)}: {_cause(error)}") from None
    try:
        yield client.get_executor(pure=False)
    except (CancelledError, KilledWorker, OSError, ImportError, RuntimeError) as error:
        raise InputError(
            f"the cluster at {quoted(address)} failed ({_cause(error)}); "
            "check that it runs and that its workers have this version of exactprob"
        ) from None
    finally:
        client.close()


def _cause(error: BaseException) -> str:
    return printable(str(error) or type(error).__name__)[:200]

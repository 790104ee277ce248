"""Auditing every case up to a number of chambers, here or on a cluster."""

import logging
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, field
from functools import cmp_to_key, partial
from itertools import islice
from typing import Any, get_args

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, a_type, printable, quoted
from exactprob.base.running import map_on_cores, progress
from exactprob.games.roulette.audit import AuditCase, Auditor
from exactprob.games.roulette.journal import (
    BINS,
    BINS_PER_OCTAVE,
    CLOSEST,
    LEAST_BINNED_EXPONENT,
    Candidate,
    SweepBlock,
    Tally,
    bin_start,
    blocks_of,
    open_journal,
)
from exactprob.games.roulette.rules import Interval
from exactprob.numbers.rationals import brief, number_text, read_integer
from exactprob.pages.blocks import Document, Table, heading, paragraph
from exactprob.pages.tables import Verdict, shown_margin
from exactprob.pages.text import JsonObject
from exactprob.reports.checks import DEFAULT_MARGIN, read_margin
from exactprob.reports.request import Chart, Charted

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
    bins = tuple((bin_start(i), bin_start(i + 1), count) for i, count in enumerate(total.histogram) if count)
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


def _map_on(
    executor: Executor, work: Callable[[SweepBlock], Any], blocks: Iterable[SweepBlock]
) -> Iterator[Any]:
    """Results as they finish."""
    waiting = iter(blocks)
    running: set[Future[Any]] = set()
    try:
        while True:
            running.update(
                executor.submit(work, block) for block in islice(waiting, _MOST_SUBMITTED - len(running))
            )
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
    bits = 64
    while True:
        mine, theirs = (auditor.settle_gap(partial(_if_narrow, bits=bits)) for auditor in (one, other))
        if mine.high < theirs.low or theirs.high < mine.low:
            return -1 if mine.high < theirs.low else 1
        if mine.low == mine.high == theirs.low == theirs.high:
            return 0
        bits *= 2


def _if_narrow(gap: Interval, bits: int) -> Interval | None:
    return gap if (gap.high - gap.low) * 2**bits < 1 else None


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

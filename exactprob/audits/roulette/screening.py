"""Auditing a block: doubles with a proved error clear nearly every case, and the rest are audited alone."""

import math
from typing import Any

import numpy as np
from gmpy2 import mpq

from exactprob.audits.roulette.case import Auditor
from exactprob.audits.roulette.tallies import (
    BINS,
    BINS_PER_OCTAVE,
    CLOSEST,
    LEAST_BINNED_EXPONENT,
    Candidate,
    SweepBlock,
    Tally,
)
from exactprob.compiling import compiled
from exactprob.games.roulette.kernels.error_bounds import kernel_error, lap_terms, write_up_error
from exactprob.games.roulette.kernels.lanes import CHAMBER_LANES, rows, two_best
from exactprob.games.roulette.kernels.runs import Array
from exactprob.games.roulette.rules import Case

_SLACK = 2.0**-50  # covers rounding the gap, the margin and the sums that compare them


def audit_block(block: SweepBlock, margin: mpq) -> Tally:
    layers = block.last_chambers - 1
    chambers = np.minimum(block.first_chambers + np.arange(CHAMBER_LANES), block.last_chambers)[:, None]
    # A lane runs on past its own last layer with a legal hit chance, and nothing reads the result.
    loaded = np.minimum(np.arange(1, layers + 1), chambers - 1)
    by_lane = loaded / chambers
    errors = tuple(part.T.copy() for part in (*kernel_error(by_lane), *write_up_error(by_lane)))
    terms = lap_terms(by_lane).max(axis=0)
    layer, hits, misses, best, second = (rows(layers + 1, CHAMBER_LANES) for _ in range(5))
    hits[:layers], misses[:layers] = by_lane.T, ((chambers - loaded) / chambers).T

    tally, histogram = Tally(), np.zeros(BINS, np.int64)
    least_highs, flagged = np.full(CLOSEST, 2.0), np.zeros((layers * CHAMBER_LANES, 5))
    edge = float(min(margin, 2))
    for passes in range(block.first_passes, block.last_passes + 1):
        two_best(layer, hits, misses, terms, passes, best, second)
        span = block.first_chambers, block.last_chambers, passes
        close, count = _screen(best, second, errors, span, edge, least_highs, histogram, flagged)
        tally.close += close
        for players, size, low, high, undecided in flagged[:count].tolist():
            case = Case(int(players), int(size), passes)
            if low <= least_highs[-1]:
                tally.candidates.append(Candidate(high, low, case))
            if undecided:
                verdict = Auditor(case).verdict(margin)
                tally.close += verdict == "close"
                tally.tie += verdict == "tie"
                if verdict == "wrong":
                    tally.wrong += 1
                    tally.note_wrong([case])
        tally.consider([])
    tally.histogram = histogram.tolist()
    tally.cases = sum(tally.histogram)
    return tally


@compiled
def _screen(
    best: Array,
    second: Array,
    errors: Any,
    span: Any,
    margin: float,
    least_highs: Array,
    histogram: Array,
    flagged: Array,
) -> tuple[int, int]:
    """Count the cases proved close, and flag those that are undecided or may be among the closest."""
    (relative, absolute, their_relative, their_absolute), (first, last, passes) = errors, span
    close = count = 0
    for row in range(max(passes, 2) - 2, last - 1):
        for lane in range(max(row + 2 - first, 0), last - first + 1):
            top = best[row, lane]
            gap = top - second[row, lane]
            error = 2 * (relative[row, lane] * top + absolute[row, lane]) + _SLACK * gap
            low, high = gap - error, gap + error
            may_mislead = low <= 2 * (their_relative[row, lane] * top + their_absolute[row, lane])
            undecided = may_mislead or low < margin <= high
            close += not undecided and high < margin
            fraction, exponent = math.frexp(max(gap, 2.0**LEAST_BINNED_EXPONENT))
            histogram[int(BINS_PER_OCTAVE * (exponent - 2 - LEAST_BINNED_EXPONENT + 2 * fraction))] += 1
            if undecided or low <= least_highs[-1]:
                flagged[count] = row + 2.0, float(first + lane), low, high, 1.0 * undecided
                count += 1
                place = len(least_highs) - 1
                while place >= 0 and high < least_highs[place]:
                    least_highs[place] = max(high, least_highs[place - 1]) if place else high
                    place -= 1
    return close, count

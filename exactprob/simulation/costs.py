"""How many steps a simulated game will take. The solver tells only this, and no part of an estimate."""

from typing import cast

from gmpy2 import mpq

from exactprob.linear import masks
from exactprob.linear.domains.base import Domain
from exactprob.linear.intervals import Interval
from exactprob.linear.ladder import Computation, Infinity, Nested, decide
from exactprob.linear.masks import Mask
from exactprob.linear.scalars import Scalar
from exactprob.model.model import Distribution
from exactprob.questions.h_transform import HTransform
from exactprob.questions.process import Process
from exactprob.questions.steps import moments

_MOST_STATES_FORETOLD = 1000
_MOST_BAND_ENTRIES = 30_000_000
_LEAST_BANDWIDTH = 30  # so that no more than a million states are solved
_BITS = 40


def mean_steps(process: Process, start: Distribution, final: Mask, within: int | None) -> mpq | None:
    """At least 1, and with the games that miss a condition. They end at `final`, by the model's own rules.

    None where solving could cost more than the games, which are watched instead.
    """
    length = _mean_length(Process.of(process.model).from_start(start), final, within)
    return length if process.parent is None else (length or 1) / _chance_of_conditions(process, start)


def _mean_length(process: Process, final: Mask, within: int | None) -> mpq | None:
    stops = frozenset(masks.members(final))
    if process.size > _MOST_STATES_FORETOLD:
        reached = process.stopped_at(stops).reachable(process.start_mask)
        if 1 not in masks.intersection(reached, final):
            return mpq(max(1, within or 0))
        if process.size * _bandwidth(process) > _MOST_BAND_ENTRIES:
            return None

    def length(domain: Domain[Scalar]) -> Nested[Scalar]:
        return moments(HTransform(process, domain), stops, with_variance=False)[0]["steps"]

    known = [each for each in (_roughly(length, process), within) if each is not None]
    return mpq(max(1, min(known, default=1)))


def _bandwidth(process: Process) -> int:
    """The longest move back in the order of the states. On a line or a strip it is short."""
    import numpy as np

    from exactprob.arrays import row_of_entries

    rows = process.system.rows
    return int((row_of_entries(np.asarray(rows.first)) - rows.columns).max(initial=_LEAST_BANDWIDTH))


def _chance_of_conditions(process: Process, start: Distribution) -> mpq:
    possible = {state: chance for state, chance in start.items() if process.possible[state]}
    if not possible:
        return mpq(1)
    started = process.from_start(possible)

    def chance(domain: Domain[Scalar]) -> Nested[Scalar]:
        transform = HTransform(started, domain)
        return domain.total(transform.weighted(state, domain.embed(each)) for state, each in possible.items())

    return _roughly(chance, started) or mpq(1)


def _roughly(compute: Computation, process: Process) -> mpq | None:
    """Within a thousandth. None if it is infinite, or cannot be had."""

    def verdict(found: Nested[Interval]) -> mpq | Infinity | None:
        if isinstance(found, Infinity):
            return found
        bounds = cast(Interval, found)
        return mpq(bounds.high) if 1000 * (bounds.high - bounds.low) <= bounds.low else None

    found = decide(compute, verdict, process.cost(), _BITS)
    return None if isinstance(found, Infinity) else found

"""Scores from the rules to the answer: distributions against icepool, and a variance against its mean."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any

import exactprob
from benchmarks import games
from benchmarks.contender import Clock, Work, given

_FLIPS = {"HH": 1, "HT": -1}


def our_flips(count: int) -> Any:
    coin = exactprob.Chain("T", lambda last: exactprob.weighted("HT"))
    return coin.score(reward=lambda last, side: _FLIPS.get(last + side, 0), within=count).distribution()


def our_sum(count: int) -> Any:
    die = exactprob.Chain(0, lambda last: exactprob.weighted(range(1, 21)))
    return die.score(reward=lambda last, roll: roll, within=count).distribution()


def icepool_flips(icepool: Any, count: int) -> Any:
    def step(state: tuple[str, int], side: str) -> tuple[str, int]:
        last, score = state
        return side, score + _FLIPS.get(last + side, 0)

    return icepool.map(
        step, icepool.Die([("T", 0)]), icepool.Die(["H", "T"]), star=False, repeat=count
    ).marginals[1]


def icepool_sum(icepool: Any, count: int) -> Any:
    return count @ icepool.Die(range(1, 21))


def ours(clock: Clock, distribution: Callable[[int], Any], count: int) -> list[tuple[int, str]]:
    with clock:
        found = distribution(count)
    return [(score, str(chance)) for score, chance in found.items()]


def theirs(clock: Clock, die_of: Callable[[Any, int], Any], count: int) -> list[tuple[int, str]]:
    import icepool

    with clock:
        die = die_of(icepool, count)
        found = {score: Fraction(weight, die.denominator()) for score, weight in die.items()}
    return [(score, str(chance)) for score, chance in found.items()]


def sushi_score(clock: Clock, plates: int, member: str, **form: int) -> Any:
    """Each roll earns the number of plates with one piece."""
    with clock:
        score = exactprob.Chain(*games.sushi(plates)).score(reward=lambda state: state[0])
        return getattr(score, member)(**form)


def score_works(quick: bool) -> Iterator[Work]:
    work = partial(Work, "scores", timeout=40)
    for count in [20] if quick else [100, 1000]:
        others = {"icepool": given(theirs, icepool_flips, count)}
        yield work(f"The score of {count:,} flips: distribution", given(ours, our_flips, count), others)
    count = 5 if quick else 100
    others = {"icepool": given(theirs, icepool_sum, count)}
    yield work(f"The sum of {count}d20: distribution", given(ours, our_sum, count), others)
    plates = 10 if quick else 100
    for name, form in (("residue", {"mod": 998244353}), ("decimal", {"digits": 20})):
        yield work(
            f"Sushi, {plates} plates: variance of a reward, {name}",
            given(sushi_score, plates, "variance", **form),
            {"its mean": given(sushi_score, plates, "mean", **form)},
            is_race=False,
        )

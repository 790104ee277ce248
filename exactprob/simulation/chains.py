"""Estimates for a chain's questions, from games played by its literal rules."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeAlias

from exactprob.errors import InputError
from exactprob.linear import masks
from exactprob.questions.after import After
from exactprob.questions.endings import Endings
from exactprob.questions.generating import Generating
from exactprob.questions.lengths import Lengths
from exactprob.questions.likeliest import Likeliest
from exactprob.questions.payoff import Payoff
from exactprob.questions.probability import Probability
from exactprob.questions.quantile import Quantile
from exactprob.questions.question import Groups, Question
from exactprob.questions.returns import Return
from exactprob.questions.reward import TotalReward
from exactprob.questions.stationary import Stationary
from exactprob.questions.steps import Steps, Variance
from exactprob.questions.summary import Summary
from exactprob.questions.visits import Visits
from exactprob.simulation.estimates import Estimate, Simulation, Trial, as_float
from exactprob.simulation.walker import Played, Walker, earned

_Estimates: TypeAlias = dict[str, Estimate | list[Estimate] | dict[Hashable, Estimate]]

_REFUSALS = {
    Stationary: "long-run shares cannot be simulated as games, which never end",
    Generating: "a generating function is a formula, and cannot be simulated; the lengths can",
}


def play_chain(question: Question, trial: Trial) -> Simulation:
    """Estimates in the shape of the exact answer. The likeliest endings get those of all endings."""
    kind = type(question)
    if kind not in _ESTIMATORS:
        raise InputError(_REFUSALS.get(kind, f"the question {kind.name} cannot be simulated"))
    if question.cost.is_symbolic:
        raise InputError("a simulation needs numbers, and this chain has symbols")
    if len(question.process.starts) > 1:
        raise InputError(
            "a simulation needs one start, and this chain has several; choose one with --start or from_states"
        )
    return trial.result(_ESTIMATORS[kind](question, trial))


def _probability(question: Probability, trial: Trial) -> _Estimates:
    stops = question.stops
    arrived = sum(game.last in stops for game in _games(question, trial, question.within))
    return {"probability": trial.share(arrived)}


def _endings(question: Endings, trial: Trial) -> _Estimates:
    stops = question.stops
    lasts: Counter[int] = Counter()
    lengths: Counter[float] = Counter()
    for game in _games(question, trial):
        lasts[game.last] += 1
        lengths[game.length if game.last in stops else math.inf] += 1
    found: _Estimates = {
        "endings": _shares(question.groups, lasts, trial),
        "never": trial.share(lengths[math.inf]),
    }
    if isinstance(question, Summary):
        found |= {"steps": trial.mean(lengths), "variance": _variance(lengths, trial)}
    return found


def _lengths(question: Lengths, trial: Trial) -> _Estimates:
    counts = _length_counts(question, trial, question.within)
    return {"lengths": [trial.share(counts[length]) for length in range(question.within + 1)]}


def _after(question: After, trial: Trial) -> _Estimates:
    process = question.process
    games = Walker(process, trial).games(process.starts[0], process.mask(process.endings), question.steps)
    return {"after": _shares(question.groups, Counter(game.last for game in games), trial)}


def _payoff(question: Payoff, trial: Trial) -> _Estimates:
    paid = {state: as_float(amount) for state, amount in question.amounts.items()}
    return {"payoff": trial.mean(Counter(paid.get(game.last, 0.0) for game in _games(question, trial)))}


def _reward(question: TotalReward, trial: Trial) -> _Estimates:
    process, reward, final = question.process, question.reward, set(question.stops)
    for states in _endless_classes(question):
        if not any(earned(reward, state, to) for state in states for to in process.model.successors(state)):
            final.update(states)
        elif question.within is None:
            raise InputError("the reward cannot be simulated, since the game may go on earning it forever")
    games = Walker(process, trial, reward).games(process.starts[0], process.mask(final), question.within)
    return {"reward": trial.mean(Counter(game.total for game in games))}


def _visits(question: Visits, trial: Trial) -> _Estimates:
    group_of = {state: key for key, group in question.groups.items() for state in group}
    counts: dict[Hashable, Counter[float]] = defaultdict(Counter)
    lasts = set()
    for game in _games(question, trial, counts_visits=True):
        lasts.add(game.last)
        own: Counter[Hashable] = Counter()
        for state, visits in game.visits.items():
            own[group_of[state]] += visits
        for key, visits in own.items():
            counts[key][visits] += 1
    for key in question.groups:
        counts[key][0] = trial.games - counts[key].total()
    for states in _endless_classes(question):
        if not lasts.isdisjoint(states):
            counts.update({group_of[state]: Counter({math.inf: trial.games}) for state in states})
    return {"visits": {key: trial.mean(counts[key]) for key in question.groups}}


def _return(question: Return, trial: Trial) -> _Estimates:
    (state,), process = question.stops, question.process
    if state in process.endings:
        return {"return": Estimate(1.0, 1.0, 1.0)}
    away = Steps(process.from_start(dict(process.system.moves(state))), question.stops)
    return {"return": trial.mean({steps + 1: count for steps, count in _length_counts(away, trial).items()})}


def _games(
    question: Question, trial: Trial, within: int | None = None, counts_visits: bool = False
) -> Iterator[Played]:
    """A game that can no longer end is cut off."""
    process = question.process
    endless = (state for states in _endless_classes(question) for state in states)
    final = process.mask([*question.stops, *process.endings, *endless])
    return Walker(process, trial).games(process.starts[0], final, within, counts_visits)


def _endless_classes(question: Question) -> list[list[int]]:
    process, system = question.process, question.process.stopped_at(question.stops)
    ending = system.leading_to(process.mask(question.stops | process.endings))
    trapped = masks.difference(system.reachable(process.start_mask), ending)
    return system.closed_classes(trapped) if 1 in trapped else []


def _length_counts(question: Question, trial: Trial, within: int | None = None) -> Counter[float]:
    """A game that does not stop is infinitely long."""
    stops, games = question.stops, _games(question, trial, within)
    return Counter(game.length if game.last in stops else math.inf for game in games)


def _shares(groups: Groups, lasts: Counter[int], trial: Trial) -> dict[Hashable, Estimate]:
    return {key: trial.share(sum(lasts[state] for state in group)) for key, group in groups.items()}


def _variance(lengths: Counter[float], trial: Trial) -> Estimate:
    steps = trial.mean(lengths)
    if math.isinf(steps.mean):
        return steps
    squares: Counter[float] = Counter()
    for length, count in lengths.items():
        squares[(length - steps.mean) ** 2] += count
    return trial.mean(squares)


def _steps(question: Steps, trial: Trial) -> _Estimates:
    return {"steps": trial.mean(_length_counts(question, trial))}


def _variance_of_steps(question: Variance, trial: Trial) -> _Estimates:
    return {"variance": _variance(_length_counts(question, trial), trial)}


def _quantile(question: Quantile, trial: Trial) -> _Estimates:
    return {"quantile": trial.quantile(_length_counts(question, trial), question.share)}


_ESTIMATORS: dict[type[Question], Callable[[Any, Trial], _Estimates]] = {
    Probability: _probability,
    Endings: _endings,
    Likeliest: _endings,
    Summary: _endings,
    Steps: _steps,
    Variance: _variance_of_steps,
    Quantile: _quantile,
    Lengths: _lengths,
    After: _after,
    Payoff: _payoff,
    TotalReward: _reward,
    Visits: _visits,
    Return: _return,
}

"""Playing a chain at random."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

from gmpy2 import mpfr, mpq

from exactprob import limits
from exactprob.chains.components import closed_classes
from exactprob.chains.equations import looking_ahead
from exactprob.chains.estimates import Estimate, Simulation, Trial
from exactprob.chains.graph import Graph, Reward
from exactprob.chains.questions import Question, answer, is_symbolic
from exactprob.errors import InputError

_MOST_STATES_FORETOLD = 1000


def play_chain(graph: Graph, question: Question, trial: Trial) -> Simulation:
    """Estimates in the shape of an `Answer`. A game that can no longer end is cut off."""
    if is_symbolic(graph, question):
        raise InputError("a simulation needs numbers, and this chain has symbols")
    if question.ask == "stationary":
        raise InputError("long-run shares cannot be simulated as games, which never end")
    if len(graph.starts) > 1:
        raise InputError("a simulation needs one start, and this chain has several; choose one with --start")
    ask, targets = question.ask, question.targets
    by_ending = ask in ("endings", "likeliest", "report")
    stops = graph.endings if targets is None else targets | graph.endings if by_ending else targets
    lasts, lengths, totals = _play(graph, question, stops, trial)
    arrived = sum(count for state, count in lasts.items() if state in stops)
    steps = trial.mean(lengths)
    found: dict[str, Any] = {
        "probability": trial.share(arrived),
        "endings": {state: trial.share(lasts[state]) for state in sorted(stops)} if by_ending else {},
        "never": trial.share(trial.games - arrived),
        "steps": steps,
        "variance": _variance(trial, lengths, steps),
        "reward": trial.mean(totals),
    }
    keys = ("endings", "never", "steps", "variance")[: 4 if ask == "report" else 2] if by_ending else (ask,)
    return trial.result({key: found[key] for key in keys})


def _play(
    graph: Graph, question: Question, stops: frozenset[int], trial: Trial
) -> tuple[Counter[int], Counter[float], Counter[float]]:
    """How often each last state, length and total reward came."""
    equations = looking_ahead(graph, stops)
    final = {state for states in closed_classes(equations.needs, equations.components) for state in states}
    trial.check_steps(_mean_length(graph, final, question.within))
    pay = _payments(graph, question.reward or Reward(), final - stops)
    firsts, first_marks = list(graph.starts[0]), _marks(graph.starts[0].values())
    marks, draw, successors = list(map(_marks, graph.rows)), trial.random.random, graph.successors
    lasts: Counter[int] = Counter()
    lengths: Counter[float] = Counter()
    totals: Counter[float] = Counter()
    steps_left = limits.MAX_SIMULATED_STEPS
    for _ in trial.rounds():
        state, length, total = firsts[bisect(first_marks, draw())], 0, 0.0
        while state not in final and length != question.within:
            following = successors[state][bisect(marks[graph.row_of[state]], draw())]
            if pay:
                total += pay.get((state, following), 0.0)
            state, length = following, length + 1
            if length > steps_left:
                raise trial.too_long("too many")
        steps_left -= length
        lasts[state] += 1
        lengths[length if state in stops else math.inf] += 1
        totals[total] += 1
    return lasts, lengths, totals


def _mean_length(graph: Graph, final: set[int], within: int | None) -> Any:
    """At least 1. A large chain's could cost more than the games, which are watched instead."""
    if len(graph.states) > _MOST_STATES_FORETOLD:
        return 1
    mean = answer(graph, Question("steps", frozenset(final)))[0]["steps"]
    return max(1, mean if within is None else min(mean, within))


def _marks(chances: Iterable[mpq]) -> list[float]:
    return [float(total) for total in accumulate(chances)][:-1]


def _payments(graph: Graph, reward: Reward, endless: set[int]) -> dict[tuple[int, int], float]:
    amounts = {
        (state, target): reward.by_state.get(state, 0) + reward.by_move.get((state, target), 0)
        for state in {*reward.by_state, *(source for source, _ in reward.by_move)}
        for target in graph.successors[state]
    }
    if any(amount and state in endless for (state, _), amount in amounts.items()):
        raise InputError("the reward cannot be simulated, since the game may go on earning it forever")
    return {move: float(mpfr(amount)) for move, amount in amounts.items()}


def _variance(trial: Trial, lengths: Counter[float], steps: Estimate) -> Estimate:
    if math.isinf(steps.mean):
        return steps
    squares: Counter[float] = Counter()
    for length, count in lengths.items():
        squares[(length - steps.mean) ** 2] += count
    return trial.mean(squares)

"""The report on one question about a chain."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from exactprob.arithmetic.rationals import whole_number
from exactprob.arithmetic.values import Value, value_of
from exactprob.chains.chain import Chain, graph_of
from exactprob.chains.derivation import Working
from exactprob.chains.estimates import Simulation
from exactprob.chains.graph import Graph
from exactprob.chains.playing import play_chain
from exactprob.chains.questions import (
    QUESTIONS,
    Answer,
    Question,
    answer,
    check_modulus,
    is_symbolic,
    map_numbers,
)
from exactprob.chains.selection import select_reward, select_targets
from exactprob.chains.states import suggestion
from exactprob.display import Report
from exactprob.errors import InputError, quoted
from exactprob.reports.request import Derivation, Request


@dataclass(frozen=True, repr=False)
class ChainReport(Report):
    """`answers` has one entry for each of the graph's starts, with a `Value` for each number."""

    graph: Graph
    question: Question
    answers: Sequence[Answer]
    is_symbolic: bool
    derivation: Derivation | None = None
    simulation: Simulation | None = None


def read_question(
    graph: Graph, target: Any = None, ask: str | None = None, within: Any = None, reward: Any = None
) -> Question:
    """With no `ask`, the other arguments imply it; with none at all, it is the endings and the length."""
    if ask is None:
        wants_chance = target is not None or within is not None
        ask = "reward" if reward is not None else "probability" if wants_chance else "report"
    elif ask not in QUESTIONS:
        raise InputError(f"unknown question {quoted(str(ask))}{suggestion(ask, QUESTIONS)}")
    if ask == "probability" and target is None:
        raise InputError("a probability needs a target")
    if within is not None and ask != "probability":
        raise InputError(f"within limits the steps of a probability, and does not go with the question {ask}")
    if reward is not None and ask != "reward":
        raise InputError(f"a reward does not go with the question {ask}")
    return Question(
        ask,
        None if target is None else select_targets(graph, target),
        None if within is None else whole_number(within, "within", least=0),
        select_reward(graph, reward) if ask == "reward" else None,
    )


def chain_report(graph: Graph, question: Question, request: Request) -> ChainReport:
    prime, symbolic = request.prime, is_symbolic(graph, question)
    check_modulus(graph, question, prime)
    simulation = play_chain(graph, question, request.trial) if request.trial else None
    workings: list[Working] | None = [] if request.explain else None
    if request.fraction:
        exact = answer(graph, question, record=workings)
        answers = map_numbers(exact, lambda number: value_of(number, request.places, prime))
    else:
        answers = map_numbers(
            answer(graph, question, prime),
            lambda number: Value(number) if isinstance(number, float) else Value(None, None, prime, number),
        )
    derivation = None if workings is None else Derivation(graph.states, workings)
    return ChainReport(graph, question, answers, symbolic, derivation, simulation)


def derive_winning(chain: Chain) -> Derivation:
    """The workings for the chance that a game's chain ends in "win"."""
    graph = graph_of(chain)
    workings: list[Working] = []
    answer(graph, read_question(graph, "win"), record=workings)
    return Derivation(graph.states, workings)

"""Answering any question on a chain: exactly, or modulo a prime with no fractions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from exactprob.arithmetic.formulas import Formula, simplest
from exactprob.arithmetic.residues import Embedding, compute_modulo, reduce_modulo
from exactprob.chains import long_run, stepping, totals
from exactprob.chains.derivation import Working
from exactprob.chains.graph import Graph, Reward
from exactprob.chains.solver import Solver
from exactprob.errors import InputError
from exactprob.memory import paused_collector

QUESTIONS = ("probability", "endings", "likeliest", "steps", "variance", "reward", "stationary")

# From one start: a name to a number, or to a table from state numbers to numbers.
Answer: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Question:
    """`ask` is one of QUESTIONS, or "report" for the endings and the length together."""

    ask: str
    targets: frozenset[int] | None = None
    within: int | None = None
    reward: Reward | None = None


def is_symbolic(graph: Graph, question: Question) -> bool:
    reward = question.reward or Reward()
    amounts = (*reward.by_state.values(), *reward.by_move.values())
    return bool(graph.formulas) or Formula in map(type, amounts)


def check_modulus(graph: Graph, question: Question, prime: int | None) -> None:
    if prime and is_symbolic(graph, question):
        raise InputError("a formula has no residue; give its symbols values, or leave out the modulus")


def answer(
    graph: Graph, question: Question, prime: int | None = None, record: list[Working] | None = None
) -> list[Answer]:
    """One answer for each start. With a prime, finite numbers are residues, or None where none exists."""
    check_modulus(graph, question, prime)
    with paused_collector():
        if question.within is not None:
            chances = stepping.chances_within(graph, question.targets or (), question.within, prime)
            return [{"probability": simplest(chance)} for chance in chances]
        if prime and question.ask != "likeliest":
            return _modulo(prime, graph, question)
        exact = _solve(Solver(record=record), graph, question)
        # Residues have no order, so the likeliest endings always need their fractions.
        return map_numbers(exact, (lambda value: reduce_modulo(value, prime)) if prime else simplest)


def map_numbers(answers: list[Answer], change: Callable[[Any], Any]) -> list[Answer]:
    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: changed(entry) for key, entry in value.items()}
        return change(value)

    return [changed(each) for each in answers]


def _modulo(prime: int, graph: Graph, question: Question) -> list[Answer]:
    answers: list[Answer] = []

    def finite_numbers(embed: Embedding) -> Iterator[Any]:
        answers[:] = _solve(Solver(embed), graph, question)
        numbers: list[Any] = []
        map_numbers(answers, numbers.append)
        return (number for number in numbers if not isinstance(number, float))

    residues = iter(compute_modulo(prime, finite_numbers))
    return map_numbers(answers, lambda number: number if isinstance(number, float) else next(residues))


def _solve(solver: Solver, graph: Graph, question: Question) -> list[Answer]:
    ask, targets = question.ask, question.targets
    if ask == "probability":
        return [{ask: chance} for chance in long_run.reach_chances(solver, graph, targets or ())]
    if ask in ("steps", "variance"):
        moments = totals.step_moments(solver, graph, targets, variance=ask == "variance")
        return [{ask: variance if ask == "variance" else mean} for mean, variance in moments]
    if ask == "reward":
        return [
            {ask: total}
            for total in totals.expected_rewards(solver, graph, targets, question.reward or Reward())
        ]
    if ask == "stationary":
        shown = range(len(graph.states)) if targets is None else sorted(targets)
        return [
            {ask: {state: shares[state] for state in shown}}
            for shares in long_run.long_run_shares(solver, graph)
        ]

    endings = long_run.ending_chances(solver, graph, targets or ())
    if ask == "likeliest":
        return [{ask: _largest(chances)} for chances, _ in endings]
    answers = [{"endings": chances, "never": never} for chances, never in endings]
    if ask == "report":
        for each, moments_of in zip(
            answers, totals.step_moments(solver, graph, None, variance=True), strict=True
        ):
            each["steps"], each["variance"] = moments_of
    return answers


def _largest(chances: dict[int, Any]) -> dict[int, Any]:
    plain: dict[int, Any] = {state: simplest(chance) for state, chance in chances.items()}
    if Formula in map(type, plain.values()):
        raise InputError(
            "the likeliest ending depends on the symbols; give them values, or ask for all endings"
        )
    top = max(plain.values(), default=0)
    return {state: chance for state, chance in plain.items() if chance == top and top}

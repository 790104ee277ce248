"""The public face of a Markov chain."""

from typing import Any, Self

from exactprob import limits
from exactprob.arithmetic.rationals import whole_number
from exactprob.arithmetic.residues import check_prime
from exactprob.arithmetic.results import existing, for_user
from exactprob.chains.exploration import Moves, Step, explore
from exactprob.chains.graph import Graph
from exactprob.chains.questions import Question, answer, is_symbolic
from exactprob.chains.selection import select_reward, select_targets
from exactprob.chains.states import State, is_hashable, mention
from exactprob.errors import InputError


class Chain:
    """A game of chance with finitely many states.

    `step(state)` gives the next states and their chances, as a mapping or as pairs, and nothing at an
    ending. States are any hashable values. Chances are int, Fraction, mpq, Decimal, text or SymPy
    expressions, never floats.

    Answers are `gmpy2.mpq`, `int` with `mod=` a prime, SymPy expressions when the input has symbols, and
    `math.inf` for an infinite mean. A target is a state, a file's label, a predicate on states, or a list
    or set of those. A chain from a file with several initial states answers with a dict keyed by them.
    """

    __slots__ = ("_graph",)
    _graph: Graph

    def __init__(self, start: State, step: Step, *, max_states: int = limits.MAX_STATES) -> None:
        if not is_hashable(start):
            raise InputError(f"the start must be hashable, such as a tuple, not a {type(start).__name__}")
        self._graph = explore([(start, 1)], step, whole_number(max_states, "max_states", least=1))

    @classmethod
    def from_distribution(cls, starts: Moves, step: Step, *, max_states: int = limits.MAX_STATES) -> Self:
        """A chain whose first state is drawn from `{state: chance}`. The draw is not a step."""
        chain = cls.__new__(cls)
        chain._graph = explore(starts, step, whole_number(max_states, "max_states", least=1))
        return chain

    @property
    def states(self) -> tuple[State, ...]:
        return tuple(self._graph.states)

    def probability(self, target: Any, *, within: int | None = None, mod: int | None = None) -> Any:
        """The chance of ever reaching the target, or of doing so in at most `within` steps."""
        steps = None if within is None else whole_number(within, "within", least=0)
        return self._ask(Question("probability", select_targets(self._graph, target), steps), mod)

    def endings(self, *, mod: int | None = None) -> Any:
        """The chance of each ending, by state. They add up to 1 less `never()`."""
        return self._ask(Question("endings"), mod)

    def never(self, *, mod: int | None = None) -> Any:
        """The chance of playing forever."""
        return self._ask(Question("endings"), mod, "never")

    def likeliest_endings(self, *, mod: int | None = None) -> Any:
        """Every ending of the largest chance, with that chance. They are compared as exact fractions."""
        return self._ask(Question("likeliest"), mod)

    def expected_steps(self, target: Any = None, *, mod: int | None = None) -> Any:
        """The mean number of steps until the target, or with no target until any ending."""
        return self._ask(Question("steps", self._stops(target)), mod)

    def variance_of_steps(self, target: Any = None, *, mod: int | None = None) -> Any:
        """The variance of the same number of steps."""
        return self._ask(Question("variance", self._stops(target)), mod)

    def expected_reward(self, reward: Any = None, target: Any = None, *, mod: int | None = None) -> Any:
        """The expected total reward until the target or the end of the game.

        Each step earns `reward`: an amount, a mapping or function of the state that it leaves, a function
        of that state and the next, or the name of a file's reward. An ending takes no step and earns nothing.
        """
        return self._ask(
            Question("reward", self._stops(target), reward=select_reward(self._graph, reward)), mod
        )

    def stationary(self, *, mod: int | None = None) -> Any:
        """The long-run share of time in each state, from the start. It is a time average."""
        return self._ask(Question("stationary"), mod)

    def __repr__(self) -> str:
        return f"<Chain of {len(self._graph.states):,} states>"

    def _stops(self, target: Any) -> frozenset[int] | None:
        return None if target is None else select_targets(self._graph, target)

    def _ask(self, question: Question, mod: int | None, key: str | None = None) -> Any:
        graph = self._graph
        prime = None if mod is None else check_prime(mod)
        symbolic = is_symbolic(graph, question)

        def finished(value: Any, subject: str = "the answer") -> Any:
            if isinstance(value, dict):
                states = graph.states
                return {
                    states[number]: finished(
                        entry, f"the answer for {mention(states[number])}" if entry is None else ""
                    )
                    for number, entry in value.items()
                }
            return existing(value, prime, subject) if prime else for_user(value, symbolic)

        results = [finished(each[key or question.ask]) for each in answer(graph, question, prime)]
        if len(results) == 1:
            return results[0]
        return {
            graph.states[next(iter(start))]: result
            for start, result in zip(graph.starts, results, strict=True)
        }


def chain_of(graph: Graph) -> Chain:
    chain = Chain.__new__(Chain)
    chain._graph = graph
    return chain


def graph_of(chain: Chain) -> Graph:
    return chain._graph

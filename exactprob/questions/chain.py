"""The public face of a Markov chain."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import compress
from typing import Any, Self, TypeAlias

from gmpy2 import mpq

from exactprob import limits
from exactprob.errors import InputError
from exactprob.linear import masks
from exactprob.model.exploration import Step, explore, sure_start
from exactprob.model.model import Model
from exactprob.model.selection import select_targets
from exactprob.model.states import State, is_hashable, mention
from exactprob.model.turns import Moves
from exactprob.questions.after import After
from exactprob.questions.conditioned_model import written_out
from exactprob.questions.endings import Endings, Never
from exactprob.questions.finishing import as_python, read_form
from exactprob.questions.generating import Generating
from exactprob.questions.lengths import Lengths
from exactprob.questions.likeliest import Likeliest
from exactprob.questions.payoff import Payoff
from exactprob.questions.probability import Probability
from exactprob.questions.process import Process
from exactprob.questions.quantile import Quantile
from exactprob.questions.question import Question
from exactprob.questions.returns import Return
from exactprob.questions.reward import TotalReward
from exactprob.questions.stationary import Stationary
from exactprob.questions.steps import Steps, Variance
from exactprob.questions.visits import Visits

By: TypeAlias = Callable[[Any], Hashable] | None


class Chain:
    """A game of chance with finitely many states.

    `step(state)` gives the next states and their chances, as a mapping or as pairs, and nothing at an
    ending. States are any hashable values. Chances are int, Fraction, mpq, Decimal, text or SymPy
    expressions, never floats.

    Answers are `gmpy2.mpq`; `int` with `mod=` a prime; the correctly rounded decimal as text with `digits=`;
    SymPy expressions when the input has symbols; and `math.inf` for an infinite mean. A target is a state, a
    file's label, a predicate on states, or a list or set of those. `by` is a function of the state, and adds
    up the states of each of its values. A chain with several starts answers with a dict keyed by them.
    """

    __slots__ = ("_process",)
    _process: Process

    def __init__(self, start: State, step: Step, *, max_states: int = limits.MAX_STATES) -> None:
        self._process = Process.of(explore(sure_start(start), step, max_states))

    @classmethod
    def from_distribution(cls, starts: Moves, step: Step, *, max_states: int = limits.MAX_STATES) -> Self:
        """A chain whose first state is drawn from `{state: chance}`. The draw is not a step."""
        return cls._of(Process.of(explore(starts, step, max_states)))

    @classmethod
    def from_matrix(
        cls,
        matrix: object,
        states: Sequence[State] | None = None,
        *,
        start: Any = None,
        by_columns: bool = False,
        snap: bool = False,
        normalize: bool = False,
    ) -> Self:
        """From lists, dicts, a NumPy, SciPy or SymPy matrix, a pandas frame or a NetworkX graph.

        A row holds the chances out of one state, or with `by_columns` a column does. The start is by
        default the first state. Floats are read as a file's decimals are.
        """
        from exactprob.formats.matrices import matrix_model

        model = matrix_model(
            matrix, states, start=start, by_columns=by_columns, snap=snap, normalize=normalize
        )
        return cls._of(Process.of(model))

    @property
    def states(self) -> tuple[State, ...]:
        return tuple(compress(self._process.model.states, self._process.present))

    def given(self, target: object) -> Self:
        """The chain of those games that reach the target. It ends there."""
        return self._of(self._process.given(select_targets(self._process.model, target)))

    def from_states(self, states: object = None) -> Self:
        """The same chain with each of these states, by default all, as a start. Name them as targets."""
        return self._of(started_from(self._process, states))

    def probability(
        self, target: object, *, within: int | None = None, mod: int | None = None, digits: int | None = None
    ) -> Any:
        """The chance of ever reaching the target, or of doing so in at most `within` steps."""
        return self._ask(Probability, mod, digits, target=target, within=within)

    def endings(self, *, mod: int | None = None, digits: int | None = None, by: By = None) -> Any:
        """The chance of each ending, by state. They add up to 1 less `never()`."""
        return self._ask(Endings, mod, digits, by=by)

    def never(self, *, mod: int | None = None, digits: int | None = None) -> Any:
        """The chance of playing forever."""
        return self._ask(Never, mod, digits)

    def likeliest_endings(self, *, mod: int | None = None, digits: int | None = None, by: By = None) -> Any:
        """Every ending of the largest chance, with that chance. They are compared exactly."""
        return self._ask(Likeliest, mod, digits, by=by)

    def expected_steps(
        self, target: object = None, *, mod: int | None = None, digits: int | None = None
    ) -> Any:
        """The mean number of steps until the target, or with no target until any ending."""
        return self._ask(Steps, mod, digits, target=target)

    def variance_of_steps(
        self, target: object = None, *, mod: int | None = None, digits: int | None = None
    ) -> Any:
        """The variance of the same number of steps."""
        return self._ask(Variance, mod, digits, target=target)

    def expected_reward(
        self,
        reward: object = None,
        target: object = None,
        *,
        within: int | None = None,
        discount: object = None,
        mod: int | None = None,
        digits: int | None = None,
    ) -> Any:
        """The expected total reward until the target or the end of the game, or of the first `within` steps.

        Each step earns `reward`: an amount, a mapping or function of the state that it leaves, a function
        of that state and the next, or the name of a file's reward. An ending takes no step and earns nothing.
        With a `discount` g, what step t earns counts g^t times, and a written loop goes on earning.
        """
        return self._ask(
            TotalReward, mod, digits, reward=reward, target=target, within=within, discount=discount
        )

    def expected_payoff(self, payoff: object, *, mod: int | None = None, digits: int | None = None) -> Any:
        """The mean of a mapping or function of the ending. Endless play pays 0."""
        return self._ask(Payoff, mod, digits, payoff=payoff)

    def stationary(self, *, mod: int | None = None, digits: int | None = None, by: By = None) -> Any:
        """The long-run share of time in each state, from the start. It is a time average."""
        return self._ask(Stationary, mod, digits, by=by)

    def after(self, steps: int, *, mod: int | None = None, digits: int | None = None, by: By = None) -> Any:
        """The chance of each state after exactly that many steps. An ending holds the game."""
        return self._ask(After, mod, digits, after=steps, by=by)

    def lengths(
        self, target: object = None, *, up_to: int, mod: int | None = None, digits: int | None = None
    ) -> Any:
        """The chance of stopping at step 0, 1, ..., `up_to`: at the target, or with none at any ending."""
        return self._ask(Lengths, mod, digits, target=target, within=up_to)

    def length_quantile(
        self, share: object, target: object = None, *, mod: int | None = None, digits: int | None = None
    ) -> Any:
        """The least number of steps whose chance of having stopped is at least the share, or infinity."""
        found = self._ask(Quantile, mod, digits, quantile=share, target=target)
        return (
            {start: _whole(each) for start, each in found.items()}
            if isinstance(found, dict)
            else _whole(found)
        )

    def generating_function(
        self,
        target: object = None,
        symbol: object = "z",
        *,
        mod: int | None = None,
        digits: int | None = None,
    ) -> Any:
        """The sum of P(length = k) symbol^k, as a formula."""
        return self._ask(Generating, mod, digits, target=target, symbol=symbol)

    def expected_visits(self, *, mod: int | None = None, digits: int | None = None, by: By = None) -> Any:
        """The mean number of visits to each state that is no ending, the start included."""
        return self._ask(Visits, mod, digits, by=by)

    def expected_return(self, state: State, *, mod: int | None = None, digits: int | None = None) -> Any:
        """The mean steps from that state back to it: 1 for an ending, and infinite if it may not return."""
        return self._ask(Return, mod, digits, target=state)

    def __repr__(self) -> str:
        return f"<Chain of {self._process.present.count(1):,} states>"

    @classmethod
    def _of(cls, process: Process) -> Self:
        chain = cls.__new__(cls)
        chain._process = process
        return chain

    def _ask(self, kind: type[Question], mod: int | None, digits: int | None, **options: object) -> Any:
        process, form = self._process, read_form(mod, digits)
        question = kind.ask(process, options)
        is_symbolic = question.cost.is_symbolic
        answers = [as_python(answer[kind.name], form, is_symbolic) for answer in question.answers(form)]
        return (
            dict(zip(map(process.start_state, process.starts), answers, strict=True))
            if process.is_by_start
            else answers[0]
        )


def chain_of(model: Model) -> Chain:
    return Chain._of(Process.of(model))


def process_of(chain: Chain) -> Process:
    return chain._process


def model_of(chain: Chain) -> Model:
    """With the chain's own starts, and any condition worked into the chances."""
    return written_out(chain._process)


def started_from(process: Process, states: object) -> Process:
    """The starts keep the order in which they were named."""
    model = process.model
    if states is None:
        return process.from_states(masks.members(process.present))
    is_one = isinstance(states, (str, bytes)) or (is_hashable(states) and states in model.numbers)
    named = states if isinstance(states, Iterable) and not is_one else [states]
    starts = dict.fromkeys(state for each in named for state in sorted(select_targets(model, each)))
    possible = list(filter(process.possible.__getitem__, starts))
    if not possible:
        cause = (
            f"{mention(model.states[next(iter(starts))])} cannot meet the condition"
            if starts
            else "none is named"
        )
        raise InputError(f"the chain needs at least one start, but {cause}")
    return process.from_states(possible)


def _whole(answer: object) -> object:
    return int(answer) if isinstance(answer, mpq) else answer

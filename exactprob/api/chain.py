"""The public faces of a Markov chain and of its score."""

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, cast

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, a_type
from exactprob.explore.exploration import Exploration
from exactprob.explore.explorer import Step, checked_start
from exactprob.linear.ladder import Form, finish
from exactprob.model import masks
from exactprob.model.model import Model
from exactprob.model.moves import Moves
from exactprob.model.states import State, is_hashable, mention, suggestion
from exactprob.numbers.formulas import Exact
from exactprob.numbers.parsing import read_rational
from exactprob.numbers.rationals import about, brief, read_integer
from exactprob.pages.blocks import StateDiagram
from exactprob.questions.catalog import OPTIONS, read_questions
from exactprob.questions.endings import (
    Endings,
    Generating,
    Lengths,
    Likeliest,
    Never,
    Payoff,
    Probability,
    Quantile,
    Return,
    Steps,
    Variance,
    read_share,
)
from exactprob.questions.estimates import Simulation, Trial
from exactprob.questions.occupancy import After, Average, Stationary, TotalReward, Visits
from exactprob.questions.process import Process, Solver, written_out
from exactprob.questions.question import Question, as_python, play_chain, read_form
from exactprob.questions.scores import ScoreQuestion, read_up_to
from exactprob.questions.selection import as_known, select_targets
from exactprob.reports.request import Answers, Chart, Keywords, Request, Subject, notebook_report

if TYPE_CHECKING:
    from exactprob.api.endless import Unlisted

By: TypeAlias = Callable[[Any], Hashable] | None


class Explorable:
    """What chains and games share. A large one is explored when a question needs it."""

    __slots__ = ("_source",)
    _source: Process | Exploration
    _is_game: ClassVar = False

    def __init__(
        self, start: State, step: Step, *, max_states: int | None = None, compiled: bool | None = None
    ) -> None:
        starts = [(checked_start(start), 1)]
        self._source = Exploration(starts, step, max_states, with_choices=self._is_game, compiled=compiled)

    @classmethod
    def from_distribution(
        cls, starts: Moves, step: Step, *, max_states: int | None = None, compiled: bool | None = None
    ) -> Self:
        """The first state is drawn from `{state: chance}`. The draw is not a step."""
        return cls._of(Exploration(starts, step, max_states, with_choices=cls._is_game, compiled=compiled))

    @classmethod
    def _of(cls, source: Model | Process | Exploration) -> Self:
        made = cls.__new__(cls)
        made._source = Process.of(source) if isinstance(source, Model) else source
        return made

    @property
    def states(self) -> tuple[State, ...]:
        return tuple(compress(self._process.model.states, self._process.originals))

    def __repr__(self) -> str:
        if isinstance(self._source, Exploration) and not self._source.is_explored:
            return f"<{type(self).__name__}, not yet explored>"
        return f"<{type(self).__name__} of {self._process.originals.count(1):,} states>"

    def __reduce__(self) -> tuple[object, ...]:
        return self._of, (self._process,)

    @property
    def _process(self) -> Process:
        if isinstance(source := self._source, Exploration):
            self._source = source = Process(source.model, source.model.starts, source.is_by_start)
        return source

    def _unlisted(self) -> "Unlisted | None":
        """The game, if it is too large to list."""
        try:
            _ = self._process
        except LimitError as error:
            from exactprob.api.endless import Unlisted

            return Unlisted(cast(Exploration, self._source), str(error))
        return None

    def _process_for(self, options: Keywords) -> Process:
        """With a step limit, a part stands in for a game that is too large to list."""
        if (steps := _step_limit(options)) is None or not (unlisted := self._unlisted()):
            return self._process
        part = unlisted.within(steps, options)
        return Process(part, part.starts, unlisted.game.is_by_start)


class _Asked(Subject):
    """A subject whose answers are those of questions about a process."""

    __slots__ = ()

    @abstractmethod
    def _narrowed(self, options: Keywords) -> Process: ...

    @abstractmethod
    def _questions(self, options: Keywords) -> Sequence[Question]: ...

    def _report(self, options: Keywords, request: Request) -> Answers:
        from exactprob.reports.chains import ChainReport

        return ChainReport(self._questions(options), request)

    def _simulate(self, options: Keywords, trial: Trial) -> Simulation:
        return play_chain(self._questions(options), trial)

    def _diagram(self, options: Keywords) -> StateDiagram:
        from exactprob.reports.pictures import chain_diagram

        return chain_diagram(self._narrowed(options))

    def _chart(self) -> Chart:
        from exactprob.reports.pictures import question_chart

        return question_chart(self._questions({})[0])


class Score(_Asked):
    """What a game scores, as a random variable. `Chain.score` makes one.

    Its answers have the types of a chain's, and with several starts they are dicts by start. `distribution`,
    `at_least` and `quantile` need scores that are numbers, and finitely many of them or no negative reward.

    >>> rolls = Chain(0, lambda last: weighted(range(1, 7)))
    >>> two_dice = rolls.score(reward=lambda last, roll: roll, within=2)
    >>> two_dice.mean(), two_dice.variance(), two_dice.at_least(10), two_dice.quantile("1/2")
    (mpq(7,1), mpq(35,6), mpq(1,6), 7)
    """

    __slots__ = ("_question",)
    _options = ("up_to",)

    def __init__(self, question: ScoreQuestion) -> None:
        self._question = question

    def mean(self, *, mod: int | None = None, digits: int | None = None) -> Any:
        return self.moment(1, mod=mod, digits=digits)

    def variance(self, *, mod: int | None = None, digits: int | None = None) -> Any:
        solve, form = self._question.solve, read_form(mod, digits)
        return self._solved(lambda own: [each["score"]["variance"] for each in cast(Any, solve(own))], form)

    def moment(self, k: int, *, mod: int | None = None, digits: int | None = None) -> Any:
        """The mean of the score's k-th power."""
        order, form = read_integer(k, "the order of a moment", least=0), read_form(mod, digits)
        if order > limits.MAX_MOMENT:
            raise LimitError(f"a moment of order {brief(order)} is over the limit of {limits.MAX_MOMENT:,}")
        if not order:
            return self._solved(lambda own: [own.domain.one] * len(own.process.starts), form)
        return self._solved(lambda own: [each[0] for each in self._question.moments(own, [order])], form)

    def distribution(self, up_to: object = None, *, mod: int | None = None, digits: int | None = None) -> Any:
        """Each possible score, in rising order, with its chance. Infinitely many need `up_to`."""
        question, form = self._question, read_form(mod, digits)
        return question.for_users(question.chances(form, read_up_to(up_to), lambda found, _: found), form)

    def at_least(self, x: object, *, mod: int | None = None, digits: int | None = None) -> Any:
        """The chance of a score of x or more."""
        form, least = read_form(mod, digits), read_rational(x, "the score")
        found = self._question.chances(
            form, least, lambda chances, domain: 1 - domain.total(chances[s] for s in chances if s < least)
        )
        return self._question.for_users(found, form)

    def quantile(self, share: object, *, mod: int | None = None, digits: int | None = None) -> Any:
        """The least score whose chance of not being exceeded is at least the share, compared exactly."""
        question, form, exact = self._question, read_form(mod, digits), read_share(share)
        question.check_size(form.places)
        scores = (question.quantile(start, exact) for start in question.process.starts)
        shown = (math.inf if x is None else x if form == Form() else finish(mpq(x), form) for x in scores)
        return question.for_users(shown, form)

    def __repr__(self) -> str:
        return f"<Score of a chain of {self._question.process.originals.count(1):,} states>"

    def _solved(self, solve: Solver, form: Form) -> Any:
        return self._question.for_users(self._question.evaluated(solve, form, self._question.cost), form)

    def _repr_latex_(self) -> str | None:
        return notebook_report(self, fraction=self._question.cost.is_light)

    def _questions(self, options: Keywords) -> Sequence[Question]:
        return [replace(self._question, up_to=read_up_to(options.get("up_to")))]

    def _narrowed(self, options: Keywords) -> Process:
        return self._question.process


class Chain(Explorable, _Asked):
    """A game of chance: a Markov chain, whose absorbing states are its endings.

    `step(state)` gives the next states and their chances, as a mapping or as pairs, and nothing at an
    ending. States are any hashable values. Chances are int, Fraction, mpq, Decimal, text or SymPy
    expressions, never floats.

    Answers are `gmpy2.mpq`; `int` with `mod=` a prime; the correctly rounded decimal as text with `digits=`;
    SymPy expressions when the input has symbols; and `math.inf` for an infinite mean. A target is a state, a
    file's label, a predicate on states, or a list or set of those. `by` is a function of the state, and adds
    up the states of each of its values. A chain with several starts answers with a dict keyed by them.

    >>> ruin = Chain(2, lambda purse: {purse + 1: "1/3", purse - 1: "2/3"} if 0 < purse < 4 else None)
    >>> ruin.probability(4), ruin.probability(4, mod=7), ruin.expected_steps(digits=3)
    (mpq(1,5), 3, '3.600')
    >>> ruin.endings()
    {4: mpq(1,5), 0: mpq(4,5)}
    """

    __slots__ = ()
    _options = (*OPTIONS, "ask", "given", "every_start")

    @classmethod
    def from_starts(
        cls,
        states: Iterable[State],
        step: Step,
        *,
        max_states: int | None = None,
        compiled: bool | None = None,
    ) -> Self:
        """A chain explored from each of the states. Its answers are dicts by start.

        >>> def step(left):
        ...     return {left - 1: "1/2", left: "1/2"} if left else None
        >>> Chain.from_starts([1, 3], step).expected_steps()
        {1: mpq(2,1), 3: mpq(6,1)}
        """
        return cls._of(Exploration(states, step, max_states, compiled=compiled, is_by_start=True))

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
        default the first state, unless that is in doubt. Floats are read as a file's decimals are.

        >>> Chain.from_matrix([[0.9, 0.1], [0.3, 0.7]], ["dry", "wet"]).stationary()
        {'dry': mpq(3,4), 'wet': mpq(1,4)}
        """
        from exactprob.formats.matrices import matrix_model

        model = matrix_model(
            matrix, states, start=start, by_columns=by_columns, snap=snap, normalize=normalize
        )
        return cls._of(model)

    def matrix(self, states: Iterable[State] | None = None) -> Any:
        """The transition matrix in SymPy, in the order of `states`. An ending stays put.

        Fewer than all the states give their rows and columns alone.

        >>> Chain("roll", {"roll": {"six": "1/6", "roll": "5/6"}}.get).matrix().tolist()
        [[5/6, 1/6], [0, 1]]
        """
        return _transition_matrix(self._process, states)

    def given(self, target: object) -> Self:
        """The chain of those games that reach the target. They are played to their end.

        >>> die = Chain("roll", {"roll": {"roll": "2/6", "six": "1/6", "odd": "3/6"}}.get)
        >>> die.given("six").expected_steps()
        mpq(3,2)
        """
        return self._of(self._process.given(select_targets(self._process.model, target)))

    def from_states(self, states: object = None) -> Self:
        """The same chain with each of these states, by default all, as a start. Name them as targets.

        >>> Chain(2, {2: {1: 1}, 1: {0: "1/2", 1: "1/2"}}.get).from_states().expected_steps()
        {2: mpq(3,1), 1: mpq(2,1), 0: mpq(0,1)}
        """
        return self._of(_started_from(self._process, states))

    def probability(
        self, target: object, *, within: int | None = None, mod: int | None = None, digits: int | None = None
    ) -> Any:
        """The chance of ever reaching the target, or of doing so in at most `within` steps.

        >>> Chain("roll", {"roll": {"six": "1/6", "roll": "5/6"}}.get).probability("six", within=4)
        mpq(671,1296)
        """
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
        With a `discount` g, by default a file's or a play's, what step t earns counts g^t times. Under that
        or `within`, a written loop goes on earning.

        >>> coin = Chain("toss", {"toss": {"heads": "1/2", "toss": "1/2"}}.get)
        >>> coin.expected_reward(3), coin.expected_reward(3, discount=0.5)
        (mpq(6,1), mpq(4,1))
        """
        return self._ask(
            TotalReward, mod, digits, reward=reward, target=target, within=within, discount=discount
        )

    def average_reward(
        self, reward: object = None, *, mod: int | None = None, digits: int | None = None
    ) -> Any:
        """The mean reward a step in the long run. A written loop is played; with no move, a state earns 0."""
        return self._ask(Average, mod, digits, reward=reward)

    def expected_payoff(
        self, payoff: object, *, discount: object = None, mod: int | None = None, digits: int | None = None
    ) -> Any:
        """The mean of a mapping or function of the ending. Endless play pays 0. It takes a discount too."""
        return self._ask(Payoff, mod, digits, payoff=payoff, discount=discount)

    def score(
        self,
        *,
        reward: object = None,
        payoff: object = None,
        target: object = None,
        within: int | None = None,
        discount: object = None,
    ) -> Score:
        """The total reward until the game stops, plus the payoff of the state that it stops in.

        It stops at an ending, at the target, or after `within` steps, when any state may be paid.
        It takes no discount, so a chain that has one needs `discount=1`.

        >>> die = Chain("roll", {"roll": {"six": "1/6", "roll": "5/6"}}.get)
        >>> die.score(reward=2, payoff={"six": -1}).distribution(up_to=3)
        {1: mpq(1,6), 3: mpq(5,36)}
        """
        options = {"reward": reward, "payoff": payoff, "target": target, "within": within}
        return Score(ScoreQuestion.ask(self._process_for(options), options | {"discount": discount}))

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
        return {s: _whole(found[s]) for s in found} if isinstance(found, dict) else _whole(found)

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

    def _report(self, options: Keywords, request: Request) -> Answers:
        if (request.explain or _step_limit(options) is None) and (unlisted := self._unlisted()):
            from exactprob.api.endless import EndlessReport

            return EndlessReport(unlisted, options, request)
        return super()._report(options, request)

    def _walked(self, kind: type[Question], form: Form, options: dict[str, object]) -> int | str | None:
        """The answer, if machine code finds it without storing the game."""
        goal = {name: value for name, value in options.items() if value is not None}
        needed = {Probability: "target", TotalReward: "reward", Payoff: "payoff", Steps: "reward"}.get(kind)
        if kind is Steps:
            goal |= {"reward": 1, "must_reach": True}
        if not isinstance(self._source, Exploration) or needed not in goal or form == Form():
            return None
        walk = None if goal.keys() & {"within", "discount"} else self._source.walk(**goal)
        return walk.answer(*form) if walk else None

    def _ask(self, kind: type[Question], mod: int | None, digits: int | None, **options: object) -> Any:
        if (walked := self._walked(kind, form := read_form(mod, digits), options)) is not None:
            return as_python(walked, form)
        if _step_limit(options) is None and (unlisted := self._unlisted()):
            return unlisted.answer(kind, options.get("target"), form)
        question = kind.ask(self._process_for(options), options)
        return question.for_users((each[kind.name] for each in question.answers(form)), form)

    def _narrowed(self, options: Keywords) -> Process:
        """Every state becomes a start before the condition drops those that cannot meet it."""
        every_start, given = options.get("every_start"), options.get("given")
        if every_start not in (None, False, True):
            raise InputError("every_start is True or False; for some starts, pass chain.from_states(states)")
        started = self.from_states() if every_start else self
        return (started if given is None else started.given(given))._process_for(options)

    def _questions(self, options: Keywords) -> Sequence[Question]:
        return read_questions(self._narrowed(options), options.get("ask"), dict(options))


def _transition_matrix(process: Process, states: object) -> Any:
    from exactprob.numbers.sympy_bridge import as_sympy_matrix

    if isinstance(states, (str, bytes)) or not (states is None or isinstance(states, Iterable)):
        raise InputError(f"the matrix takes a list of states, not {a_type(states)}")
    named = None if states is None else list(states)
    if (size := process.shown.count(1) if named is None else len(named)) ** 2 > limits.MAX_TABLE_ENTRIES:
        raise LimitError(
            f"a matrix of {size:,} states is over the limit of {about(limits.MAX_TABLE_ENTRIES)} entries; "
            "name fewer states, or save the moves with write_chain"
        )
    model = written_out(process)
    places = {state: state for state in range(model.shown)} if named is None else {}
    for state in (as_known(each, model.numbers) for each in named or ()):
        if not is_hashable(state) or state not in model.numbers:
            raise InputError(f"unknown state {mention(state)}{suggestion(state, model.states)}")
        if model.numbers[state] in places:
            raise InputError(f"the state {mention(state)} is listed twice")
        places[model.numbers[state]] = len(places)
    entries: dict[tuple[int, int], Exact] = {}
    for state, row in places.items():
        moves = dict(model.moves(state)) or {state: mpq(1)}
        entries |= {(row, places[target]): chance for target, chance in moves.items() if target in places}
    return as_sympy_matrix(len(places), entries)


def _started_from(process: Process, states: object) -> Process:
    """The starts keep the order in which they were named."""
    model = process.model.original or process.model
    if states is None:
        if process.parent is not None:  # its states are those that its start reaches
            process.check_start()
        starts = list(masks.members(process.originals))
    else:
        is_one = isinstance(states, (str, bytes)) or (is_hashable(states) and states in model.numbers)
        named = states if isinstance(states, Iterable) and not is_one else [states]
        starts = list(
            dict.fromkeys(s for each in named for s in sorted(select_targets(model, each, "start")))
        )
    if not (restarted := process.restarted(starts)).starts:
        cause = f"{mention(model.states[starts[0]])} cannot meet the condition" if starts else "none is named"
        raise InputError(f"the chain needs at least one start, but {cause}")
    return restarted


def _step_limit(options: Keywords) -> object:
    return options.get("after") if options.get("within") is None else options["within"]


def _whole(answer: object) -> object:
    return int(answer) if isinstance(answer, mpq) else answer

"""Why an answer is infinite: the game may miss the states where its count stops."""

from enum import Enum, auto
from functools import singledispatch
from typing import NamedTuple, cast

from exactprob.arithmetic.values import Value
from exactprob.errors import LimitError
from exactprob.linear.domains.base import Domain
from exactprob.linear.ladder import Nested, evaluate
from exactprob.linear.scalars import Scalar
from exactprob.model.model import Distribution
from exactprob.questions.probability import Probability
from exactprob.questions.process import Process
from exactprob.questions.question import Question
from exactprob.questions.returns import Return
from exactprob.questions.steps import may_miss
from exactprob.reports.request import Request
from exactprob.reports.values import values_for

# A remark must not cost much more than the answer, which the graph alone decided.
_MOST_STATES_FOR_A_FORMULA = 40
_MOST_STATES_FOR_A_DECIMAL = 200_000


class Goal(Enum):
    TARGET = auto()
    ENDING = auto()
    RETURN = auto()


class Miss(NamedTuple):
    """How a game from `start` stands to its goal. `chance` is that of missing it, where it is cheap."""

    start: Distribution
    goal: Goal
    is_possible: bool
    is_certain: bool
    chance: Value | None = None


@singledispatch
def miss_behind(question: Question, start: Distribution, request: Request) -> Miss:
    process, stops = question.process, question.stops
    is_targeted = question.targets is not None and stops == process.stops(question.targets)
    goal = Goal.TARGET if is_targeted else Goal.ENDING
    return _miss(start, goal, process.from_start(start), stops, request)


@miss_behind.register(Return)
def _missed_return(question: Return, start: Distribution, request: Request) -> Miss:
    state, process = question.state, question.process
    after_one_step = process.from_start(dict(process.system.moves(state)))
    return _miss(start, Goal.RETURN, after_one_step, question.stops, request)


def _miss(start: Distribution, goal: Goal, process: Process, stops: frozenset[int], request: Request) -> Miss:
    system, (drawn,) = process.stopped_at(stops), process.starts
    is_possible = any(map(may_miss(process, system, stops).__getitem__, drawn))
    is_certain = not any(map(system.leading_to(process.mask(stops)).__getitem__, drawn))
    chance = _chance_of_missing(process, stops, request) if is_possible and not is_certain else None
    return Miss(start, goal, is_possible, is_certain, chance)


def _chance_of_missing(process: Process, stops: frozenset[int], request: Request) -> Value | None:
    cost, reaching = process.cost(), Probability(process, stops)
    if process.size > (_MOST_STATES_FOR_A_FORMULA if cost.is_symbolic else _MOST_STATES_FOR_A_DECIMAL):
        return None

    def missing(domain: Domain[Scalar]) -> Nested[Scalar]:
        (answer,) = cast(list[dict[str, Scalar]], reaching.compute(domain))
        return 1 - answer[Probability.name]

    plain = Request(cost.is_symbolic or (request.fraction and cost.is_light), request.places)
    try:
        chance = cast(Value, values_for(plain, lambda form: evaluate(missing, form, cost)))
    except LimitError:
        return None
    # A decimal of 0 or 1 would contradict the remark.
    is_telling = chance.exact is not None or (chance.decimal or "").rstrip("0").rstrip(".") not in (
        "",
        "0",
        "1",
    )
    return chance if is_telling else None

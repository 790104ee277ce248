"""Questions about a game that is too large to list: exactly, from a part of it, or refused with bounds."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, filterfalse, islice
from typing import TYPE_CHECKING, Any

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError
from exactprob.explore.exploration import Exploration, first_moves
from exactprob.linear.ladder import Form, finish
from exactprob.model.model import Model
from exactprob.numbers.answers import Value, value_of
from exactprob.numbers.parsing import is_function
from exactprob.numbers.rationals import RoundedText, fixed, read_integer
from exactprob.pages.blocks import Document, heading, joined, names_of, paragraph
from exactprob.pages.tables import ValueRow, value_table
from exactprob.pages.text import JsonObject
from exactprob.questions.endings import Never, Probability, Return, Steps
from exactprob.questions.process import Process
from exactprob.questions.question import Question, as_python
from exactprob.questions.selection import select_targets
from exactprob.reports.request import Answers, Keywords, Request

if TYPE_CHECKING:
    from exactprob.proofs.algebraic import Number

_KINDS = {kind.name: kind for kind in (Probability, Never, Steps, Return)}
_PARTS = (2_000, 16_000, 128_000, 1_000_000)  # states and moves


@dataclass(frozen=True)
class Unlisted:
    game: Exploration
    cause: str  # why it cannot be listed

    def within(self, steps: object, options: Keywords) -> Model:
        """All that so many steps can reach."""
        return self._part(self.game.starts, options, steps=read_integer(steps, "the step limit", least=0))

    def answer(self, kind: type[Question], target: object, form: Form) -> Any:
        """In the types that users get. With several starts, a dict by start."""
        if kind not in _KINDS.values():
            advice = "no bounds on this answer are proved, but a question with a step limit is exact"
            raise LimitError(f"{self.cause}; {advice}")
        if self.game.is_by_start and kind is not Return:
            return {start: self._answer({start: 1}, kind, target, form) for start in self.game.starts}
        found = self._answer(self.game.starts, kind, target, form)
        return dict.fromkeys(self.game.starts, found) if self.game.is_by_start else found

    def _answer(self, starts: Any, kind: type[Question], target: object, form: Form) -> Any:
        # The first part shows the faults in the question, and near the start, as a finite game would.
        part = self._part(starts, {"target": target}, size=_PARTS[0])
        if target is not None or kind in (Probability, Return):
            select_targets(part, target)
        if kind is Return:
            if [*self._named(target)] != [target] or is_function(target):
                raise InputError("a return is to one state")
            with self.game.unchanged():
                starts = first_moves(self.game.step, target)
        try:
            number = self._exactly(starts, kind, target, part)
        except LimitError as error:
            return self._from_parts(starts, kind, target, form, f"{self.cause}; {error}")
        if number.value is None:
            return math.inf
        if (exact := number.rational()) is not None:
            return as_python(finish(exact, form), form)
        if form.prime:
            raise InputError("the answer is irrational, so it has no residue; leave out mod")
        return number.as_sympy() if form.places is None else RoundedText(number.decimal(form.places))

    def _exactly(self, starts: Any, kind: type[Question], target: object, part: Model) -> "Number":
        from exactprob.proofs.counters import Goal, solve_counter

        if not (program := self.game.program):
            raise LimitError("so its rules prove nothing")
        named = list(islice(self._named(target), limits.MAX_COUNTER_STATES + 1))
        if len(named) > limits.MAX_COUNTER_STATES:
            raise LimitError("so many targets need a predicate")
        has_target = target is not None or kind in (Probability, Return)
        states = frozenset(filterfalse(is_function, named)) if has_target else None
        goal = Goal(states, list(filter(is_function, named)), kind in (Steps, Return))
        with self.game.unchanged():
            number = solve_counter(program.rules, self.game.step, starts, goal, part.states)
        return number.complement() if kind is Never else number + number.field.of(int(kind is Return))

    def _from_parts(self, starts: Any, kind: type[Question], target: object, form: Form, cause: str) -> Any:
        """Play that leaves the part misses the target in one bound, and reaches it in the other."""
        is_chance, places, width = kind in (Probability, Never), (form.places or 0) + 12, mpq(16)
        proved, unit = "no bounds are proved", mpq(1, 10**places)
        with suppress(LimitError):
            for size in _PARTS if is_chance and form.places is not None else _PARTS[:2]:
                if (part := self._part(starts, {"target": target}, size=size)).formulas:
                    break
                process, beyond = Process.of(part), frozenset(range(part.explored, part.shown))
                is_ending = target is None and kind in (Never, Steps)
                stops = part.endings - beyond if is_ending else select_targets(part, target)
                if not is_chance:
                    if (mean := _rounded(Steps(process, stops | beyond), places)) == math.inf:
                        return math.inf
                    least = mpq(mean) + (kind is Return) - unit
                    proved = f"the mean is at least {_short(least, math.floor)}"
                    continue
                low, high = (mpq(_rounded(Probability(process, x), places)) for x in (stops, stops | beyond))
                low, high = (1 - high, 1 - low) if kind is Never else (low, high)
                low, high = max(low - unit, mpq(0)), min(high + unit, mpq(1))
                if form.places is not None and fixed(low, form.places) == fixed(high, form.places):
                    return RoundedText(fixed(low, form.places))
                proved = f"the chance is between {_short(low, math.floor)} and {_short(high, math.ceil)}"
                if form.places is None and high - low < mpq(1, 10**9):
                    proved += ", so digits= gives a proved decimal"
                if 2 * (high - low) > width:
                    break
                width = high - low
        raise LimitError(f"{cause}; {proved}")

    def _part(self, starts: Any, options: Keywords, **extent: int) -> Model:
        """A state that the question names may lie beyond it."""
        part = self.game.part(starts, **extent)
        given = [options.get("target"), *(each for each in options.values() if isinstance(each, Mapping))]
        named = islice(self._named(given), limits.MAX_STATES)
        beyond = (each for each in named if self.game.may_have(each) and each not in part.numbers)
        return replace(part, unreached=part.unreached.union(beyond))

    def _named(self, target: Any) -> Iterator[Any]:
        """The states and predicates, out of their lists."""
        is_list = isinstance(target, Iterable) and not isinstance(target, (str, bytes, tuple))
        if is_list and not self.game.may_have(target):
            return chain.from_iterable(map(self._named, target))
        return iter([target])


def _rounded(question: Question, places: int) -> Any:
    return question.answers(Form(places=places))[0][question.name]


def _short(bound: mpq, rounded: Callable[[mpq], int]) -> str:
    return fixed(mpq(rounded(max(bound, mpq(0)) * 10**6), 10**6), 6)


class EndlessReport(Answers):
    def __init__(self, unlisted: Unlisted, options: Keywords, request: Request) -> None:
        target, (self.start, *other_starts) = options.get("target"), unlisted.game.starts
        asked = options.get("ask") or (["never", "steps"] if target is None else "probability")
        names = [asked] if isinstance(asked, str) else asked
        others = {name for name, value in options.items() if value is not None} - {"ask", "target"}
        if others or request.explain or other_starts or not _KINDS.keys() >= set(names):
            scope = "its report has one start, no derivation, and asks probability, steps or return"
            raise LimitError(f"{unlisted.cause}; {scope}")
        self.values = {
            name: _value(partial(unlisted.answer, _KINDS[name], target), request) for name in names
        }
        self.targets = [] if target is None else list(filterfalse(is_function, unlisted._named(target)))

    def _document(self) -> Document:
        target = [paragraph("Target: ", *joined(names_of(self.targets), " or "))] if self.targets else []
        rows = [ValueRow(_KINDS[name].labels[name][0], value) for name, value in self.values.items()]
        return [heading("Chain, from ", *names_of([self.start])), *target, value_table("", "exact", rows)]

    def _json(self) -> JsonObject:
        return self.values


def _value(ask: Callable[[Form], Any], request: Request) -> Value:
    exact = ask(Form()) if request.fraction or request.prime else None
    if isinstance(exact, (mpq, float)):
        value = value_of(exact, request.places, request.prime)
        return value if request.fraction or isinstance(exact, float) else replace(value, exact=None)
    if isinstance(decimal := ask(Form(places=request.places)), float):
        return Value(decimal)
    from exactprob.numbers.sympy_bridge import written_form

    return Value(written_form(exact) if request.fraction else None, str(decimal), request.prime)

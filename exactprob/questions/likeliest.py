"""Every ending of the largest chance. Bounds rule endings out, and fractions compare those that are left."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, cast

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Formula
from exactprob.errors import InputError
from exactprob.linear.derivation import SolvedSystem
from exactprob.linear.intervals import Interval
from exactprob.linear.ladder import Finished, Form, Nested, check_form, enclosures, evaluate, finish
from exactprob.linear.scalars import Scalar
from exactprob.questions.endings import Endings, entry_chances
from exactprob.questions.h_transform import HTransform
from exactprob.questions.question import Answer

_BITS = 64
_TRIES = 2


@dataclass(frozen=True)
class Likeliest(Endings):
    name = "likeliest"
    labels: ClassVar = {"likeliest": ("likeliest ending", "chance")}

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        """The chance of each of `groups`, which may be only some of the endings."""
        system, groups = self.process.stopped_at(self.stops), list(self.groups.values())
        is_complete = sum(map(len, groups)) == len(self.stops) and 1 not in self.process.trapped
        by_start = entry_chances(transform, system, groups, is_complete)
        return [dict(zip(self.groups, chances, strict=True)) for chances in by_start]

    def _answers(self, form: Form, record: list[SolvedSystem] | None) -> list[Answer[Finished]]:
        cost = self.cost
        check_form(form, cost.is_symbolic)
        is_plain = cost.is_light or cost.is_symbolic or record is not None
        leaders = None if is_plain else self._leaders()
        if leaders is not None and all(len(keys) <= 1 for keys in leaders):
            found = cast(list[Answer[Finished]], evaluate(self._among(leaders).compute, form, cost))
            return self.keyed(
                {key: own[key] for key in keys} for keys, own in zip(leaders, found, strict=True)
            )
        rivals = self if leaders is None else self._among(leaders)
        exact = cast(list[dict[Hashable, mpq]], evaluate(rivals.compute, Form(), cost, record))
        return self.keyed(_largest(chances, form) for chances in exact)

    def _leaders(self) -> list[list[Hashable]] | None:
        """For each start, the groups that bounds cannot rule out, if they show that it may end."""
        leaders = None
        for bounds in enclosures(self.compute, _BITS, _TRIES):
            if bounds is None:
                break
            by_start = cast(list[dict[Hashable, Interval]], bounds)
            floors = [max((chance.low for chance in own.values()), default=0) for own in by_start]
            if min(floors) > 0:
                pairs = zip(by_start, floors, strict=True)
                leaders = [[key for key in own if own[key].high >= floor] for own, floor in pairs]
                if all(len(keys) == 1 for keys in leaders):
                    break
        return leaders

    def _among(self, leaders: Sequence[Sequence[Hashable]]) -> "Likeliest":
        kept = {key for keys in leaders for key in keys}
        return replace(self, groups={key: group for key, group in self.groups.items() if key in kept})


def _largest(chances: dict[Hashable, mpq], form: Form) -> Nested[Finished]:
    if Formula in map(type, chances.values()):
        raise InputError(
            "the likeliest ending depends on the symbols; give them values, or ask for all endings"
        )
    top = max(chances.values(), default=0)
    return {key: finish(chance, form) for key, chance in chances.items() if chance == top and top}

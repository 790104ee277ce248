"""A checked certificate as an argument that a student can follow."""

from collections import Counter
from typing import Any

import sympy as sp

from exactprob.numbers.formulas import Expression
from exactprob.numbers.sympy_bridge import integer_symbol
from exactprob.pages.blocks import Display, Document, Name, joined, paragraph
from exactprob.proofs.algebra import REST, Number, variable
from exactprob.proofs.checker import OVER, Certificate, Kind, Play, State, Step
from exactprob.proofs.families import CHANCES, LENGTHS
from exactprob.proofs.guess import shown
from exactprob.proofs.search import needed


class Argument:
    """`steps` are those of each case that was checked. The moments of the score are called H, V and W."""

    def __init__(self, play: Play, certificate: Certificate, steps: dict[Kind, list[list[Step]]]) -> None:
        self.play, self.certificate, self.steps = play, certificate, steps
        self.kinds = [kind for kind in steps if kind[1] != OVER and any(steps[kind])]
        self.orders = range(0 if "given" in play.family.lookups else 1, play.family.order + 1)
        letters = [integer_symbol(each) for each in "jxyzuvwst" if each not in map(str, play.cases.symbols)]
        self.letters = dict(
            zip([variable("j", 2), *(variable("x", i) for i in range(6))], letters, strict=False)
        )

    def document(self, formula: Number) -> Document:
        blocks: Document = [
            paragraph("Proved for every ", *self._scope(), ": ", shown(formula), "."),
            paragraph(f"Until it stops, play stays in these states, from which V is {self._meaning()}."),
        ]
        for kind in self.kinds:
            blocks.append(paragraph(*self._states(kind), ":"))
            blocks += (self._equation(kind, k, self.certificate[kind].values[k]) for k in self.orders)
        blocks.append(paragraph("These values meet every state's first-step equation. One case is"))
        for kind in self.kinds:
            blocks += (self._equation(kind, k, _added(self._usual_steps(kind), k)) for k in self.orders)
        conclusion = ", and there is no other solution. The start's value is the formula."
        return [*blocks, paragraph(*self._why_it_stops(), conclusion)]

    def _scope(self) -> list[Any]:
        cases, words = self.play.cases, list[Any]()
        for bounds in self.play.domains():
            words += [", or ", *joined([*map(self._relation, needed(cases, bounds))], " and ")]
        for p in cases.symbols[len(cases.sizes) :]:
            limits = [p > 0, p < 1, *(sp.Ne(p, each) for each in cases.excluded)]
            words += [", where ", *joined([*map(shown, limits)])]
        return words[1:]

    def _meaning(self) -> str:
        score = "number of steps" if self.play.family.kind in LENGTHS else "score"
        meaning = "the chance" if self.play.family.kind in CHANCES else f"the mean {score} to come"
        if 2 in self.orders:
            meaning += ", and W that of its square"
        if 0 in self.orders:
            meaning += ", counting 0 for games that miss the condition, whose chance is H"
        return meaning

    def _states(self, kind: Kind) -> list[Any]:
        state = State(kind, tuple(map(self.letters.get, self.play.generic(kind).fields)))
        words: list[Any] = ["State ", Name(repr(state.written())), kind[1]]
        if self.play.family.limit is not None:
            words += [" with ", shown(state.fields[-1]), " steps left"]
        if bounds := self.certificate[kind].bounds:
            words += [", where ", *joined([*map(self._relation, bounds)], most=20)]
        return words

    def _relation(self, bound: Number) -> Expression:
        """That the bound is at least 0, with no minus sign before a symbol."""
        if bound.has(REST):
            return shown(sp.Eq(sp.Mod(*(-bound).xreplace(self.letters).args), 0))
        shift, e = bound.xreplace(self.letters).as_coeff_Add()
        below = -sp.Add(*(each for each in sp.Add.make_args(e) if each.could_extract_minus_sign()))
        return shown(below <= e + below + shift if below else e >= -shift)

    def _value(self, state: State, k: int) -> Number:
        if k not in self.orders:
            return 1
        number = [*self.certificate].index(state.kind) + 1 if len(self.kinds) > 1 else ""
        name = f"{'HVW'[k]}{number}"
        return sp.Function(name)(*state.fields) if state.fields else sp.Symbol(name)

    def _equation(self, kind: Kind, k: int, right: Number) -> Display:
        left = self._value(self.play.generic(kind), k)
        return Display(shown(sp.Eq(left, right, evaluate=False).xreplace(self.letters)))

    def _usual_steps(self, kind: Kind) -> list[Step]:
        """Those of the case with the most moves, with names for the values that they lead to."""
        usual = max(self.steps[kind], key=lambda steps: sum(2 if each.state else 1 for each in steps))
        return [
            e._replace(values=[self._value(e.state, k) for k in range(3)]) if e.state else e for e in usual
        ]

    def _why_it_stops(self) -> list[Any]:
        if self.play.family.limit is not None:
            return ["Each move uses up a step"]
        words: list[Any] = ["The states are finitely many, and from each some move stops play"]
        ranks = (rank for kind in self.kinds for rank in self.certificate[kind].rank if rank.free_symbols)
        for rank in dict.fromkeys(ranks):
            words += [", or lowers ", shown(rank.xreplace(self.letters))]
        if len(self.kinds) > 1:
            words.append(", or leads to a kind of state nearer the end")
        return [*words, ". So play surely stops"]


def _added(steps: list[Step], k: int) -> Number:
    """With ranges that adjoin as one sum."""
    total = sp.Add(*(each.moment(k) for each in steps if not each.span))
    for term, j in {(each.moment(k), each.span[0]) for each in steps if each.span}:
        spans = [each.span for each in steps if each.span and each.moment(k) == term]
        lows, stops = Counter(each[1] for each in spans), Counter(each[2] + 1 for each in spans)
        for low, stop in zip((lows - stops).elements(), (stops - lows).elements(), strict=True):
            total += sp.Sum(term, (j, low, stop - 1)) if term.has(j) else term * (stop - low)
    return total

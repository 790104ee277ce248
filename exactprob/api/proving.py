"""`prove_formula`: try small sizes, search for a certificate, have it checked, and write the proof down."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import sympy as sp

from exactprob.api.chain import Chain
from exactprob.api.game import Game
from exactprob.base.errors import ExactProbError, InputError, LimitError
from exactprob.base.running import within
from exactprob.base.tuning import forcing
from exactprob.numbers.formulas import Expression
from exactprob.numbers.parsing import is_sympy, read_exact
from exactprob.numbers.sympy_bridge import as_sympy, integer_symbol, value_at, written_form
from exactprob.pages.blocks import Display, Document, Name, joined, paragraph
from exactprob.pages.results import Report
from exactprob.proofs import search
from exactprob.proofs.algebra import DIVISOR, REST, Cases, NoProofError, Number, require, variable
from exactprob.proofs.checker import OVER, Certificate, Play, State, Step, check
from exactprob.proofs.families import CHANCES, LENGTHS, Family
from exactprob.proofs.series import Point, Samples
from exactprob.rules import ir

# Numba could not be stopped in time.
_PLAIN = dict.fromkeys(("kernels", "stepping_kernel", "screening", "suggestions"), False)


@dataclass(frozen=True, repr=False)
class Proof(Report):
    """The verdict on the claim that `formula` is the answer at every size from `holds_from`."""

    verdict: str  # "proved", "false" or "unknown"
    formula: Any
    holds_from: int
    _blocks: Document
    counterexample: Any = None  # if false, a size at which the engine gives another value, or an error
    reason: str | None = None  # if unknown

    def _document(self) -> Document:
        return self._blocks


def prove_formula(
    family: Callable[..., object],
    formula: Any = None,
    *,
    first: int = 1,
    where: Callable[..., object] | None = None,
    hint: Callable[..., object] | None = None,
    seconds: float = 60,
) -> Proof:
    """Prove from the rules that a function of one or two sizes, which asks a `Chain`, equals the formula.

    Without a formula, one is found. Sizes start at `first`, and `where` says which are meant.
    `hint(n, state)` gives the value of each state as a SymPy expression, and is never trusted.
    """
    if not callable(family) or not (hint is None or callable(hint)):
        raise InputError("the family and the hint must be functions")
    samples = Samples(family, first, first, where, seconds)
    prover = _Prover(family, formula, samples, where, time.monotonic() + float(seconds))
    reason = f"the time of {seconds} s was spent; allow more seconds, or give a hint"
    try:
        if proof := within(prover.end, partial(prover.prove, hint)):
            return proof
    except ir.DeclinedError as error:
        reason = f"{error}{f' at {error.place}' * bool(error.place)} is not covered"
        prover.suspects += prover.points([max(samples.first, 1001)])
    except NoProofError as error:
        reason = str(error)
    words = paragraph("Neither proved nor refuted. ", reason := f"{reason[0].upper()}{reason[1:]}.")
    refuted = prover.refuted([*prover.suspects, *prover.points(range(samples.first, samples.first + 45))], 3)
    return refuted or Proof("unknown", formula, samples.first, [words], reason=reason)


class _Prover:
    def __init__(self, family: Any, claim: Any, samples: Samples, where: Any, end: float) -> None:
        self.family, self.claim, self.where, self.first = family, claim, where, samples.first
        self.sizes, self.end, self.deadline = [*map(integer_symbol, samples.names)], end, end
        self.answers, self.suspects = dict[Point, Any](), list[Point]()
        self.formula = claim if claim is None else self._own(claim)

    def _own(self, e: Any) -> Number:
        """With our symbols for those of the same names."""
        e = e if isinstance(e, sp.Basic) and not e.has(sp.Float) else as_sympy(read_exact(e))
        own = {each.name: each for each in self.sizes}
        return e.subs({s: own.get(s.name, sp.Symbol(s.name)) for s in e.free_symbols if not s.is_Dummy})

    def points(self, sizes: Iterable[int]) -> Iterator[Point]:
        """Those that are meant. Of two sizes, each is paired with a few smaller ones."""
        for n in sizes:
            pairs = (pair for k in range(self.first, n + 1) for pair in ((n, k), (k, n)))
            found = [e for e in (pairs if self.sizes[1:] else [(n,)]) if not self.where or self.where(*e)]
            yield from dict.fromkeys(found[(len(found) - 1) * i // 3] for i in range(4) if found)

    def agrees(self, point: Point, formula: Number) -> bool | None:
        """With the engine, where that can be told. A game in error does not."""
        try:
            with forcing(**_PLAIN):
                answer = self.answers[point] = self.family(*point)
        except Exception as error:
            self.answers[point] = error
            is_spent = isinstance(error, LimitError | MemoryError | RecursionError)
            return None if is_spent or time.monotonic() > self.deadline else False
        value = formula.subs(dict(zip(self.sizes, point, strict=True))).doit()
        if answer == math.inf or value.has(sp.nan, sp.zoo, sp.oo):
            return bool(value == answer)
        if isinstance(answer, str) or (exact := value_at(value, (), ())) is None:
            return None
        return exact == read_exact(answer) or (None if value.free_symbols and not is_sympy(answer) else False)

    def refuted(self, points: Iterable[Point], seconds: float) -> Proof | None:
        self.deadline = min(self.end, time.monotonic() + seconds)
        wrong = (each for each in points if self.agrees(each, self.formula) is False)
        point = None if self.formula is None else within(self.deadline, lambda: next(wrong, None))
        self.deadline = self.end
        if not point:
            return None
        why = f"at {self._place(point)}, {self._outcome(point)}."
        words = paragraph("False: ", _shown(self.formula), " fails ", why)
        return Proof("false", self.claim, self.first, [words], point if point[1:] else point[0])

    def _place(self, point: Point) -> str:
        return ", ".join(map("{} = {}".format, self.sizes, point))

    def _outcome(self, point: Point) -> str:
        answer = self.answers[point]
        is_error, value = isinstance(answer, Exception), answer if max(point) < 30 else "another value"
        return f"where the game is in error: {answer}" if is_error else f"where the engine gives {value}"

    def prove(self, hint: Any) -> Proof:
        small = [*self.points(range(self.first, self.first + 60))][: 20 * len(self.sizes) ** 2]
        require(small, "first and where allow no small size")
        if refuted := self.refuted(small[: 6 * len(self.sizes)], 10):
            return refuted
        family = Family(self.family, self.where, [each.name for each in self.sizes], Chain, Game)
        symbols, reasons = [*self.sizes, *map(sp.Symbol, family.chances)], []
        require(len(family.chances) < 2, "only one symbolic chance is covered")
        # Small sizes are often special. The engine can answer for them, and a certificate for the rest.
        for first in (self.first, self.first + 3)[: 1 + (len(symbols) == 1)]:
            play = Play(family, Cases(symbols, search.guess_sum), first)
            try:
                points, hinted = (e for e in small if min(e) >= first), hint and partial(self._hinted, hint)
                return self._checked(play, search.find_certificate(play, points, hinted), small)
            except NoProofError as error:
                point = tuple(map(int, error.example[: len(self.sizes)]))
                reasons.append(f"{error}{f', as at {self._place(point)}' * bool(point)}")
                self.suspects += [point, *self.points(max(point) + k for k in (1, 2))] if point else []
            except Exception as error:  # a hint is any code, and SymPy and z3 have their own ways to give up
                reasons.append(f"the {'hint' if hint else 'search'} failed with {error!r}")
        raise NoProofError(reasons[-1])

    def _hinted(self, hint: Any, state: State) -> Any:
        is_timed = len(state.fields) > len(state.kind[0].limits)
        found = hint(*self.sizes, (state.fields[-1], _written(state)) if is_timed else _written(state))
        return found if found is None else self._own(sp.Tuple(*found) if type(found) is list else found)

    def _checked(self, play: Play, certificate: Certificate, small: list[Point]) -> Proof:
        formula, first, cases = self.formula, play.first, play.cases
        try:
            found = play.each(lambda: play.answer(certificate)) if formula is None else [formula]
            formula = search.tidy(max(found, key=sp.count_ops)) if formula is None else formula
            steps = check(play, certificate, formula)
        except NoProofError as error:
            if not (play.family.chances and error.example and str(error) == DIVISOR) or cases.excluded[1:]:
                raise
            cases.exclude(error.example[-1])
            return self._checked(play, certificate, small)
        while play.first > self.first and all(self.agrees(e, formula) for e in self.points([play.first - 1])):
            play.first -= 1
        for point in [each for each in small if self.claim is not None or min(each) >= play.first][:4]:
            if not self.agrees(point, formula):  # the engine also refuses slips that change no value
                raise NoProofError(f"it is not confirmed at {self._place(point)}, {self._outcome(point)}")
        require(self.claim is None or play.first == self.first, "the first sizes are not confirmed")
        blocks = _argument(play, certificate, steps, formula)
        blocks += [paragraph(f"The sizes below {first} were computed exactly.")] * (play.first < first)
        return Proof("proved", formula if self.claim is None else self.claim, play.first, blocks)


def _written(state: State) -> Any:
    """As the rules see it, but with formulas for its numbers."""

    def loose(shape: ir.Shape) -> ir.Shape:
        parts = tuple(loose(each) if type(each) is ir.Shape else each for each in shape.parts)
        return ir.Shape(shape.form, sp.S if shape.form == "number" else shape.kind, parts)

    return ir.decode(loose(state.kind[0]), state.fields)


def _shown(e: Number) -> Expression:
    """As text it is spelled as SymPy prints it, so that it can be pasted."""
    text = f"{e.lhs} {e.rel_op.replace('==', '=')} {e.rhs}" if e.is_Relational else str(e)
    with suppress(ExactProbError, AttributeError):
        return Expression("template", (text, "%s", written_form(e)))
    return Expression("template", (text, sp.latex(e)))


def _added(steps: list[Step], k: int) -> Number:
    """With ranges that adjoin as one sum."""
    total = sp.Add(*(each.moment(k) for each in steps if not each.span))
    for term, j in {(each.moment(k), each.span[0]) for each in steps if each.span}:
        spans = [each.span for each in steps if each.span and each.moment(k) == term]
        lows, stops = Counter(each[1] for each in spans), Counter(each[2] + 1 for each in spans)
        for low, stop in zip((lows - stops).elements(), (stops - lows).elements(), strict=True):
            total += sp.Sum(term, (j, low, stop - 1)) if term.has(j) else term * (stop - low)
    return total


def _argument(play: Play, certificate: Certificate, steps: Any, formula: Number) -> Document:
    family, cases, kinds = play.family, play.cases, [e for e in steps if e[1] != OVER and any(steps[e])]
    letters = [integer_symbol(each) for each in "jxyzuvwst" if each not in map(str, cases.symbols)]
    names = dict(zip([variable("j", 2), *(variable("x", i) for i in range(6))], letters, strict=False))

    def relation(bound: Number) -> Expression:
        if bound.has(REST):
            return _shown(sp.Eq(sp.Mod(*(-bound).xreplace(names).args), 0))
        shift, e = bound.xreplace(names).as_coeff_Add()
        below = -sp.Add(*(each for each in sp.Add.make_args(e) if each.could_extract_minus_sign()))
        return _shown(e >= -shift if not below else below <= e + below + shift)

    def value(state: State, k: int) -> Number:
        name = "HVW"[k] + str([*certificate].index(state.kind) + 1) * (len(kinds) > 1)
        return (sp.Function(name)(*state.fields) if state.fields else sp.Symbol(name)) if k in orders else 1

    def equation(state: State, k: int, right: Number) -> Display:
        return Display(_shown(sp.Eq(value(state, k), right, evaluate=False).xreplace(names)))

    orders, equations = range("given" not in family.lookups, family.order + 1), []
    sizes = (joined([*map(relation, search.needed(cases, each))], " and ") for each in play.domains())
    scope = [piece for each in sizes for piece in (", or ", *each)][1:]
    for p in cases.symbols[len(cases.sizes) :]:
        limits = [p > 0, p < 1, *(sp.Ne(p, each) for each in cases.excluded)]
        scope += [", where ", *joined([*map(_shown, limits)])]
    score = "number of steps" if family.kind in LENGTHS else "score"
    meaning = f"the mean {score} to come" if family.kind not in CHANCES else "the chance"
    meaning += ", and W that of its square" * (2 in orders)
    meaning += ", counting 0 for games that miss the condition, whose chance is H" * (0 in orders)
    blocks: Document = [paragraph("Proved for every ", *scope, ": ", _shown(formula), ".")]
    blocks.append(paragraph(f"Until it stops, play stays in these states, from which V is {meaning}."))
    for state in map(play.generic, kinds):
        part, named = certificate[state.kind], State(state.kind, tuple(map(names.get, state.fields)))
        left: Any = [" with ", _shown(named.fields[-1]), " steps left"] if family.limit is not None else []
        limits = [", where ", *joined([*map(relation, part.bounds)], most=20)] * bool(part.bounds)
        blocks.append(paragraph("State ", Name(repr(_written(named))), state.kind[1], *left, *limits, ":"))
        usual = max(steps[state.kind], key=lambda moves: sum(1 + bool(each.state) for each in moves))
        usual = [e._replace(values=[value(e.state, k) for k in range(3)]) if e.state else e for e in usual]
        for k in orders:
            blocks.append(equation(state, k, part.values[k]))
            equations.append(equation(state, k, _added(usual, k)))
    ranks = dict.fromkeys(e.xreplace(names) for k in kinds for e in certificate[k].rank if e.free_symbols)
    ways = ["stops play", *(e for rank in ranks for e in (", or lowers ", _shown(rank)))]
    ways += [", or leads to a kind of state nearer the end"] * (len(kinds) > 1)
    ends = ["The states are finitely many, and from each some move ", *ways, ". So play surely stops"]
    ends = ends if family.limit is None else ["Each move uses up a step"]
    blocks += [paragraph("These values meet every state's first-step equation. One case is"), *equations]
    return [*blocks, paragraph(*ends, ", and there is no other solution. The start's value is the formula.")]

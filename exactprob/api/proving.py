"""`prove_formula`: try small sizes, search for a certificate, and have it checked."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import sympy as sp

from exactprob.api.chain import Chain
from exactprob.api.game import Game
from exactprob.base.errors import InputError, LimitError
from exactprob.base.running import within
from exactprob.base.tuning import forcing
from exactprob.numbers.parsing import is_sympy, read_exact
from exactprob.numbers.sympy_bridge import as_sympy, integer_symbol, value_at
from exactprob.pages.blocks import Document, paragraph
from exactprob.pages.results import Report
from exactprob.proofs import search
from exactprob.proofs.algebra import DIVISOR, Cases, NoProofError, Number, require
from exactprob.proofs.checker import Certificate, Play, State, check
from exactprob.proofs.families import Family
from exactprob.proofs.guess import shown
from exactprob.proofs.series import Point, Samples
from exactprob.reports.proofs import Argument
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
        reason = f"{error} at {error.place} is not covered" if error.place else f"{error} is not covered"
        prover.suspects += prover.points([max(samples.first, 1001)])
    except NoProofError as error:
        reason = str(error)
    reason = f"{reason[0].upper()}{reason[1:]}."
    words = paragraph("Neither proved nor refuted. ", reason)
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
        if value.free_symbols and not is_sympy(answer):  # the claim's symbol may stand for this number
            return exact == read_exact(answer) or None
        return bool(exact == read_exact(answer))

    def refuted(self, points: Iterable[Point], seconds: float) -> Proof | None:
        self.deadline = min(self.end, time.monotonic() + seconds)
        wrong = (each for each in points if self.agrees(each, self.formula) is False)
        point = None if self.formula is None else within(self.deadline, lambda: next(wrong, None))
        self.deadline = self.end
        if not point:
            return None
        why = f"at {self._place(point)}, {self._outcome(point)}."
        words = paragraph("False: ", shown(self.formula), " fails ", why)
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
        for first in (self.first, self.first + 3) if len(symbols) == 1 else (self.first,):
            play = Play(family, Cases(symbols, search.guess_sum), first)
            try:
                points, hinted = (e for e in small if min(e) >= first), hint and partial(self._hinted, hint)
                return self._checked(play, search.find_certificate(play, points, hinted), small)
            except NoProofError as error:
                point = tuple(map(int, error.example[: len(self.sizes)]))
                reasons.append(f"{error}, as at {self._place(point)}" if point else str(error))
                self.suspects += [point, *self.points(max(point) + k for k in (1, 2))] if point else []
            except Exception as error:  # a hint is any code, and SymPy and z3 have their own ways to give up
                reasons.append(f"the {'hint' if hint else 'search'} failed with {error!r}")
        raise NoProofError(reasons[-1])

    def _hinted(self, hint: Any, state: State) -> Any:
        is_timed = len(state.fields) > len(state.kind[0].limits)
        found = hint(*self.sizes, (state.fields[-1], state.written()) if is_timed else state.written())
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
        blocks = Argument(play, certificate, steps).document(formula)
        if play.first < first:
            blocks.append(paragraph(f"The sizes below {first} were computed exactly."))
        return Proof("proved", formula if self.claim is None else self.claim, play.first, blocks)

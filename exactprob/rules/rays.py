"""The rules along a ray: at all the states whose fields are a + b t, for t = 0, 1, 2, ... at once."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from exactprob.rules import ir
from exactprob.rules.ir import DeclinedError, Expr, Shape, Term

Line: TypeAlias = tuple[int, int]  # a and b
Known: TypeAlias = dict[Expr, Line]
Rules: TypeAlias = Mapping[Shape, Sequence[ir.Rule]]

_WIDEST_LOOP = 2000
_MOST_FOLLOWED = 24


class IrregularError(DeclinedError):
    """A value is no line along the ray. It may be one after `skipped` states, or at every `period`-th."""

    def __init__(self, skipped: int = 0, period: int = 1) -> None:
        self.skipped, self.period = skipped, period


class Ray(NamedTuple):
    shape: Shape
    fields: tuple[Line, ...]

    def moves(self, rules: Rules) -> Iterator[tuple["Ray", Line, Line]]:
        """The target, numerator and denominator of each move of any choice. None has the chance 0."""
        for choice, outer in self._chosen(self.case(rules.get(self.shape, ())).choices, {}):
            for move, known in self._chosen(choice.moves, outer):
                above, below = (self.line(term, known) for term in move.chance)
                if not sign(above) * sign(below):
                    continue
                fields = [self.line(term, known) for term in move.target.fields]
                if not move.spread:
                    yield Ray(move.target.shape, tuple(fields)), above, below
                    continue
                (a, b), place = fields[move.spread[0]], move.spread[0]
                width = len(_span((a, b), self.line(move.spread[1], known)))
                for member in range(a, a + width):
                    fields[place] = member, b
                    yield Ray(move.target.shape, tuple(fields)), above, (below[0] * width, below[1] * width)

    def case(self, cases: Iterable[Any]) -> Any:
        """The one rule or case that holds all along."""
        for each in cases:
            if self.line(each.guard, {})[0] and self.line(each.requires, {})[0]:
                return each
        raise IrregularError

    def line(self, term: Term, known: Known) -> Line:
        """A truth is the same all along, or it is irregular."""
        if not isinstance(term, Expr):
            return term, 0
        if term not in known:
            known[term] = self._line(term.op, term.args, known)
        return known[term]

    def _line(self, op: str, args: tuple[Any, ...], known: Known) -> Line:
        if op == "field":
            return self.fields[int(args[0])]
        if op in ("sum", "any"):
            parts = [self.line(args[3], each) for each in self._rounds(args[0], args[1], args[2], known)]
            total = sum(a for a, _ in parts), sum(b for _, b in parts)
            return total if op == "sum" else (min(total[0], 1), 0)
        if op == "load":
            a, b = self.line(args[1], known)
            sign((a - len(args[0].entries) if b > 0 else a, b))  # past its ends, a table stays the same
            return ir.MEANINGS[op](args[0], a), 0
        first = self.line(args[0], known)
        if op == "ite":  # a side that is not taken may be irregular
            return self.line(args[1 if first[0] else 2], known)
        if op in ("and", "or"):
            return first if first[0] == (op == "or") else self.line(args[1], known)
        return _applied(op, first, *(self.line(each, known) for each in args[1:]))

    def _chosen(self, items: Iterable[Any], known: Known) -> Iterator[tuple[Any, Known]]:
        for item in items:
            if isinstance(item, ir.Loop):
                for each in self._rounds(item.index, item.start, item.stop, known):
                    yield from self._chosen(item.body, each)
            elif self.line(item.guard, known)[0]:
                yield item, known

    def _rounds(self, index: Expr, start: Term, stop: Term, known: Known) -> Iterator[Known]:
        a, b = self.line(start, known)
        return (known | {index: (each, b)} for each in _span((a, b), self.line(stop, known)))


def is_endless(rules: Rules, states: Iterable[object]) -> bool:
    """Whether some moves lead from one of the states to its like a stride further on, again and again."""
    for state in states:
        with suppress(DeclinedError, RecursionError):
            shape, fields = ir.encode(state)
            for later in islice(_followed(rules, Ray(shape, tuple((a, 0) for a in fields))), _MOST_FOLLOWED):
                if later.shape == shape:
                    lines = [(a, c - a) for a, (c, _) in zip(fields, later.fields, strict=True)]
                    shifted = Ray(shape, tuple((a + b, b) for a, b in lines))
                    with suppress(DeclinedError):
                        if shifted in islice(_followed(rules, Ray(shape, tuple(lines))), _MOST_FOLLOWED):
                            return True
    return False


def _followed(rules: Rules, ray: Ray) -> Iterator[Ray]:
    """The others that it leads to, nearest first."""
    found = [ray]
    for each in found:
        for target, _, _ in islice(each.moves(rules), _MOST_FOLLOWED):
            if target not in found:
                found.append(target)
                yield target


def _applied(op: str, *lines: Line) -> Line:
    (a, b), (c, d) = lines[0], lines[-1]
    if not (b or d):
        return ir.limits(ir.make(op, *(each[0] for each in lines)))[0], 0
    if op in ("add", "sub"):
        return ir.MEANINGS[op](a, c), ir.MEANINGS[op](b, d)
    if op == "mul" and not (b and d):
        return a * c, a * d + b * c
    if op in ("lt", "eq", "min", "max"):
        order = sign((a - c, b - d))
        return (ir.MEANINGS[op](order, 0), 0) if op in ("lt", "eq") else lines[(order < 0) == (op == "max")]
    if d or op not in ("div", "mod", "shr", "bitand") or not 0 < c < _WIDEST_LOOP:
        raise IrregularError
    modulus = 1 << c if op == "shr" else 1 << c.bit_length() if op == "bitand" else c
    if b % modulus:
        raise IrregularError(period=modulus // math.gcd(b, modulus))
    return ir.MEANINGS[op](a, c), b // modulus if op in ("div", "shr") else 0


def sign(line: Line) -> int:
    """The same all along, or it is irregular."""
    a, b = line
    if b and a * b <= 0:
        raise IrregularError(skipped=abs(a) // abs(b) + 1)
    return (a > 0) - (a < 0)


def _span(start: Line, stop: Line) -> range:
    if start[1] != stop[1] or stop[0] - start[0] > _WIDEST_LOOP:
        raise IrregularError
    return range(start[0], stop[0])

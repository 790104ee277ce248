"""Reasoning by cases about the IR's terms and SymPy's formulas. Proofs rest on all of it.

A question that the facts of a case leave open splits the case in two, and z3 drops the cases that are empty.
So within a case every term is a plain formula. Powers, factorials and sums then become unknowns that are tied
by their recurrences, and an identity must cancel in FLINT's rational functions.
"""

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce
from typing import Any, TypeAlias

import sympy as sp
import z3

from exactprob.numbers.sympy_bridge import from_sympy
from exactprob.rules import ir

Number: TypeAlias = Any  # an int, or a SymPy expression
Facts: TypeAlias = dict[Number, bool]  # whether each is at least 0
Env: TypeAlias = dict[Any, Number]
Span: TypeAlias = tuple[Number, ...]  # an index with its first and last value, or nothing

REST = sp.Function("rest")  # of a division by a positive constant
_UP_TO, _J = sp.Function("up_to"), sp.Dummy("j", integer=True)  # up_to(f, m + 1) - up_to(f, m) is f at m
DIVISOR = "a divisor in the formula or the values may be 0"
_MOST_CASES, _MOST_RESIDUES, _FEW, _FARTHEST = 600, 64, 12, 5000
expanded = cache(sp.expand)


class NoProofError(Exception):
    """It never says that the claim is false."""

    example: Sequence[Number] = ()  # values of the symbols, in the case that failed


def require(holds: object, reason: str) -> None:
    if not holds:
        raise NoProofError(reason)


@cache
def variable(name: str, number: int) -> Number:
    """It differs from every symbol of the user's."""
    return sp.Dummy(name, integer=True)


@cache
def smt(e: Number) -> Any:
    if e.is_Symbol:
        return z3.FreshInt() if e.is_integer else z3.FreshReal()
    if e.is_Rational:
        return z3.IntVal(e.p) if e.q == 1 else z3.Q(e.p, e.q)
    if e.func == REST and e.args[1].is_Integer and e.args[1] > 0:
        return smt(e.args[0]) % smt(e.args[1])
    if e.is_Pow and e.exp.is_Integer and 0 < e.exp < 100:
        return reduce(operator.mul, [smt(e.base)] * e.exp)
    require(e.is_Add or e.is_Mul, "the rules or the values compare numbers that are no polynomials")
    return reduce(operator.add if e.is_Add else operator.mul, map(smt, e.args))


@cache
def fact(e: Number, holds: bool = True) -> Any:
    return smt(e) >= 0 if holds else smt(e) < 0


@cache
def factors(e: Number) -> tuple[Number, list[tuple[Number, int]]]:
    (a, above), (b, below) = map(sp.factor_list, sp.fraction(sp.together(e)))
    return a / b, [*above, *((each, -power) for each, power in below)]


def _is_rational(e: Number) -> bool:
    return not e.has(sp.Function, sp.Sum) and all(each.exp.is_Integer for each in e.atoms(sp.Pow))


def bounds_of(facts: Facts) -> list[Number]:
    """For facts about whole numbers."""
    return [e if holds else -e - 1 for e, holds in facts.items()]


class Cases:
    """About the sizes, and a chance between 0 and 1. `guess_sum` is not trusted."""

    def __init__(self, symbols: list[Number], guess_sum: Callable[..., Number]) -> None:
        self.symbols, self.guess_sum, self.excluded = symbols, guess_sum, list[Number]()
        self.sizes, self.solver = [each for each in symbols if each.is_integer], z3.SimpleSolver()
        # For each open case: its facts, these with all else that is known, and the cases that wait.
        self.frames: list[tuple[Facts, Facts, list[tuple[Facts, Facts]]]] = [({}, {}, [])]
        self.solver.set(timeout=1500)
        self.solver.add(*(z3.And(smt(p) > 0, smt(p) < 1) for p in symbols if not p.is_integer))

    def exclude(self, chance: Number) -> None:
        self.excluded.append(chance)
        self.solver.add(smt(self.symbols[-1]) != smt(chance))

    def each(self, run: Callable[[], Any], *bounds: Number) -> list[tuple[Facts, Any]]:
        """The results of cases that cover, once, the part of this one where the bounds are at least 0."""
        given = {expanded(e).as_content_primitive()[1]: True for e in bounds}
        waiting, found = [(given, self.frames[-1][1] | given)], list[Any]()
        while waiting:
            require(len(found) < _MOST_CASES, "the rules have too many cases")
            self.frames.append(frame := (*waiting.pop(), waiting))
            self.solver.push()
            try:
                self.solver.add(*itertools.starmap(fact, frame[0].items()))
                if found or self.solver.check() != z3.unsat:
                    found.append((frame[0], run()))
            except NoProofError as error:
                error.example = error.example or self._example()
                raise
            finally:
                self.solver.pop()
                self.frames.pop()
        return found

    def _example(self) -> list[Number]:
        for most in (4, 16, 64, 1100, 20_000):
            if self.solver.check(*(smt(s) <= most for s in self.symbols)) == z3.sat:
                return [sp.Rational(str(self.solver.model().eval(smt(s), True))) for s in self.symbols]
        return []

    def implies(self, goal: Any) -> bool:
        return bool(self.solver.check(z3.Not(goal)) == z3.unsat)

    def insist(self, goal: Any, reason: str) -> None:
        if not self.implies(goal):
            self.solver.add(z3.Not(goal))  # for the example
            raise NoProofError(reason)

    def split(self, e: Number) -> bool:
        """Whether a polynomial is at least 0."""
        if (e := expanded(e)).is_Rational:
            return bool(e.p >= 0)
        facts, known, waiting = self.frames[-1]
        if e not in known and (e := e.as_content_primitive()[1]) not in known:
            can_hold, can_fail = (self.solver.check(fact(e, side)) != z3.unsat for side in (True, False))
            if can_hold and can_fail:
                waiting.append((facts | {e: False}, known | {e: False}))
                facts[e] = True
                self.solver.add(fact(e))
            known[e] = can_hold
        return known[e]

    def sign(self, e: Number) -> int:
        """By factors, which keeps most questions linear."""
        if type(e) is int or e.is_Rational:
            return int(e.numerator > 0) - int(e.numerator < 0)
        scale, parts = factors(e)
        signs = ((-1 if not self.split(f) else int(not self.split(-f))) ** abs(power) for f, power in parts)
        return self.sign(scale) * math.prod(signs)

    def is_nonzero(self, e: Number) -> bool:
        if _is_rational(e):
            return self.sign(e) != 0
        if e.is_Mul or e.is_Pow:
            return all(map(self.is_nonzero, e.args if e.is_Mul else [e.base]))
        e = e.xreplace({each: sp.Dummy() for each in e.atoms(_UP_TO)})
        powers = [each for each in e.atoms(sp.Pow) if not each.exp.is_Integer]
        names = {each: sp.Dummy() for each in (*powers, *e.atoms(sp.Function))}
        lemmas = [smt(names[each]) >= 1 for each in e.atoms(sp.factorial)]
        lemmas += (smt(names[h]) >= z3.If(smt(h.args[0]) > 0, 1, 0) for h in e.atoms(sp.harmonic))
        for each in powers:
            t, k, b = smt(names[each]), smt(each.exp), z3.FreshReal()
            above, below = map(smt, sp.fraction(sp.together(each.base)))
            is_one, is_large = z3.Or(b == 1, k == 0), z3.Or(z3.And(b > 1, k > 0), z3.And(b < 1, k < 0))
            lemmas += [b * below == above, t != 0, z3.Implies(k == 1, t == b)]
            lemmas.append(z3.Implies(b > 0, z3.And(t > 0, (t == 1) == is_one, (t > 1) == is_large)))
        self.insist(z3.Implies(z3.And(lemmas), smt(sp.numer(sp.together(e.xreplace(names)))) != 0), DIVISOR)
        return True

    def floor(self, a: Number, b: Number = 1) -> Number:
        """Of a/b, where b is not 0."""
        scale, whole = (e := expanded(sp.S(a) / b)).as_content_primitive()
        symbols = sorted(e.free_symbols, key=sp.default_sort_key)
        is_whole = e.is_polynomial() and not e.has(sp.Function) and all(s.is_integer for s in symbols)
        if is_whole and (q := scale.q) ** len(symbols) <= _MOST_RESIDUES:
            rests = {s: sp.S([self.split(-REST(s - r, q)) for r in range(q)].index(True)) for s in symbols}
            return e - scale * whole.xreplace(rests) % 1
        near = next((k for k in (0, -1, 1, -2, 2) if self.sign(e - k) >= 0 > self.sign(e - k - 1)), None)
        require(near is not None, "a quotient takes too many values")
        return sp.S(near)

    def ranges(self, low: Number, high: Number, run: Callable[[Number], Any]) -> list[tuple[Span, Any]]:
        """Cut low..high into parts, none empty, through each of which `run(index)` takes one way."""
        if type(low) is type(high) is int and (high - low < _FEW or len(self.frames) == 1):
            return [((), run(index)) for index in range(low, high + 1)]
        j, found = variable("j", len(self.frames)), []
        for facts, result in self.each(lambda: run(j), j - low, high - j):
            if all(self.split(e) == holds for e, holds in facts.items() if not e.has(j)):
                lows, highs = list[Number](), list[Number]()
                for e in bounds_of({e: holds for e, holds in facts.items() if e.has(j)}):
                    is_cut = (slope := e.diff(j)).is_Integer and e.is_integer
                    require(is_cut, "a long range of moves is cut by a condition that is not linear")
                    edge = self.floor(e - slope * j, abs(slope))
                    (lows if slope > 0 else highs).append(-edge if slope > 0 else edge)
                first, last = self._extreme(lows, 1), self._extreme(highs, -1)
                if self.split(last - first):
                    found.append(((j, first, last), result))
        return found

    def _extreme(self, numbers: Iterable[Number], side: int) -> Number:
        return reduce(lambda a, b: a if self.split(side * (a - b)) else b, numbers)

    def total(self, term: Number, span: Span) -> Number:
        if not span:
            return term
        require(len(span) == 3, "a long range of moves within another is not covered")
        j, low, high = span
        if not (term := sp.S(term)).has(j) or self.implies(smt(low) == smt(high)):
            return term.xreplace({j: low}) * (high - low + 1)
        guessed = self.each(lambda: self.guess_sum(self, term, j), j - low, high - j)[0][1]

        def at(index: Number) -> Number:
            return self.value(guessed, {s: s for s in guessed.free_symbols} | {j: index})

        holds = self.each(lambda: self.vanishes(at(j + 1) - at(j) - term), j - low, high - j)
        require(all(each for _, each in holds), "no formula was found for the sum over a range of moves")
        return at(high + 1) - at(low)

    def term(self, term: Any, env: Env) -> Number:
        """Or an amount. `env` has the leaves and keeps what is found, so it must not outlive its case."""
        if type(term) is ir.Amount:
            return sp.S(self.term(term.numerator, env)) / self.term(term.denominator, env)
        if type(term) is not ir.Expr:
            return term
        if term not in env:
            found = self._operation(term.op, term.args, env)
            env[term] = int(found) if isinstance(found, bool | sp.Integer) else found
        return env[term]

    def _operation(self, op: str, args: tuple[Any, ...], env: Env) -> Number:
        require(op not in ir.LEAVES, "the answer is used before it is asked for")
        if op in ("ite", "and", "or"):
            truth, yes, no = args if op == "ite" else (*args, 0) if op == "and" else (args[0], 1, args[1])
            return self.term(yes if self.term(truth, env) else no, env)
        if op in ("sum", "any"):
            low, high = self.term(args[1], env), self.term(args[2], env) - 1
            parts = self.ranges(low, high, lambda j: self.term(args[3], env | {args[0]: j}))
            return any(x for _, x in parts) if op == "any" else sum(self.total(x, at) for at, x in parts)
        if op == "load":
            at, entries = self.term(args[1], env), args[0].entries
            steps = (i for i in range(len(entries) - 1) if entries[i] != entries[i + 1])
            return entries[next((i for i in steps if self.split(i - at)), -1)]
        values = [self.term(each, env) for each in args]
        if op in ("add", "sub", "mul") or all(type(each) is int for each in values):
            return ir.MEANINGS[op](*values)
        a, b = values[0], values[-1]
        meanings = {
            "eq": lambda: self.sign(a - b) == 0,
            "lt": lambda: not self.split(a - b),
            "min": lambda: self._extreme(values, -1),
            "max": lambda: self._extreme(values, 1),
            "div": lambda: self.floor(a, b) if self.sign(b) else 0,
            "mod": lambda: expanded(a - b * self.floor(a, b)) if self.sign(b) else 0,
            "pow": lambda: self._power(sp.S(a), sp.S(self._extreme((b, 0), 1))),
        }
        require(op in meanings, f"proofs do not cover the operation {op}, which the rules use")
        return meanings[op]()  # type: ignore[no-untyped-call]

    def value(self, e: Number, env: Env) -> Number:
        """A formula as it reads in this case. Each part of it must have a value."""
        if e.is_Rational or e.is_Symbol:
            require(e.is_Rational or e in env, f"the symbol {e} has no meaning here")
            return sp.S(env.get(e, e))
        if isinstance(e, sp.Piecewise):
            return self.value(next((x for x, when in e.args if self._holds(when, env)), sp.nan), env)
        if isinstance(e, sp.Sum) and len(e.limits) == 1 and not e.function.has(sp.Sum, sp.harmonic):
            (name, *ends), j = e.limits[0], variable("j", len(self.frames))
            low, high = (self.value(each, env) for each in ends)
            is_range = self._is_whole(low) and self._is_whole(high) and self.split(high - low + 1)
            require(is_range, "the limits of a sum may be out of order")
            self.each(lambda: self.value(e.function, env | {name: j}), j - low, high - j)
            body = e.function.xreplace({s: sp.S(x) for s, x in env.items()} | {name: _J})
            scale, body = sp.expand_power_exp(body).as_independent(_J, as_Add=False)
            return self._own(scale) * (_UP_TO(body, high + 1) - _UP_TO(body, low))
        args = [self.value(each, env) for each in e.args]
        if e.is_Add or e.is_Mul or e.is_Pow:
            return (self._power if e.is_Pow else e.func)(*args)
        return self._function(type(e), args)

    def _own(self, e: Number) -> Number:
        return self.value(e, {s: s for s in e.free_symbols})

    def _function(self, kind: Any, args: list[Number]) -> Number:
        if kind in (sp.floor, sp.Min, sp.Max):
            return self.floor(*args) if kind is sp.floor else self._extreme(args, -1 if kind is sp.Min else 1)
        is_known = kind in (sp.factorial, sp.binomial, sp.harmonic) or (kind, len(args)) == (sp.fibonacci, 1)
        is_defined = is_known and all(map(self._is_whole, args)) and self.split(a := args[0])
        require(is_defined, f"{kind.__name__} is not covered, or may have no value, in a formula")
        if kind is sp.binomial:
            is_inside = self.split(b := args[1]) and self.split(a - b)
            return sp.factorial(a) / sp.factorial(b) / sp.factorial(a - b) if is_inside else sp.S.Zero
        return kind(*args)

    def _power(self, base: Number, exponent: Number) -> Number:
        is_plain = exponent.is_Integer or (self._is_whole(exponent) and _is_rational(base))
        require(is_plain, "a power may have no rational value")
        if (exponent.is_Integer and exponent >= 0) or self.is_nonzero(base):
            return base**exponent
        require(self.split(exponent), DIVISOR)
        return sp.S(int(self.split(-exponent)))

    def _is_whole(self, e: Number) -> bool:
        return bool(e.is_polynomial() and not e.has(sp.Function) and expanded(self.floor(e) - e) == 0)

    def _holds(self, when: Number, env: Env) -> bool:
        if isinstance(when, sp.And | sp.Or):
            return (all if isinstance(when, sp.And) else any)(self._holds(each, env) for each in when.args)
        if when.is_Relational:
            return bool(when.func(self.sign(self.value(when.lhs, env) - self.value(when.rhs, env)), 0))
        require(when in (sp.true, sp.false), f"the condition {when} is not covered")
        return bool(when)

    def rational(self, e: Number, unknowns: Env) -> Number:
        """A result of `value` as a rational function. `unknowns` gets a symbol for each other part."""

        def unknown(meaning: Number) -> Number:
            return unknowns.setdefault(meaning, sp.Dummy())

        def shifted(kind: Any, m: Number, count: int, *head: Number) -> Number:
            least = unknown(kind(*head, m))
            if kind is sp.fibonacci:
                return kind(count - 1) * least + kind(count) * unknown(kind(m + 1))
            if kind is sp.factorial:
                return least * math.prod(m + i + 1 for i in range(count))
            return least + sum(self._own(head[0].xreplace({_J: m + i})) for i in range(count))

        def power(base: Number, exponent: Number) -> Number:
            shift = sp.floor((exponent := expanded(exponent)).as_coeff_Add()[0])
            require(abs(shift) < _FARTHEST, "an exponent is too large")
            terms, (scale, parts) = (exponent - shift).as_coefficients_dict(), factors(base)
            if not all(each.is_Integer for each in terms.values()):
                terms = {exponent - shift: 1}
            parts = [*sp.factorrat(abs(scale), limit=10**4).items(), *parts]
            is_odd = scale < 0 and expanded(exponent - shift - 2 * self.floor(exponent - shift, 2))
            powers = (unknown(sp.S(f) ** v) ** (m * c) for f, m in parts for v, c in terms.items() if f != 1)
            return (-1 if is_odd else 1) * base**shift * math.prod(powers)

        e = e.replace(sp.harmonic, lambda m, r=1: _UP_TO(_J**-r, m + 1) - _UP_TO(_J**-r, 1))
        for kind in (_UP_TO, sp.factorial, sp.fibonacci):
            parts = {each: expanded(each.args[-1]).as_coeff_Add() for each in e.atoms(kind)}
            keys = {each: (each.args[:-1], rest, offset % 1) for each, (offset, rest) in parts.items()}
            new = {}
            for each, (offset, rest) in parts.items():
                least = min(parts[other][0] for other in parts if keys[other] == keys[each])
                require(offset - least < 200, "the terms of a formula lie too far apart")
                new[each] = shifted(kind, rest + least, int(offset - least), *each.args[:-1])
            e = e.xreplace(new)
        return e.xreplace({each: power(*each.args) for each in e.atoms(sp.Pow) if not each.exp.is_Integer})

    def vanishes(self, e: Number) -> bool:
        """Whether it is 0 throughout the case: identically, or by the equalities that the facts force."""
        forms = (self.rational(change(sp.S(e)), {}) for change in (sp.S, self._pinned))
        named = (f.xreplace({s: sp.Symbol(f"v{i}") for i, s in enumerate(f.free_symbols)}) for f in forms)
        return not all(map(from_sympy, named))

    def _pinned(self, e: Number) -> Number:
        zeros = [each for frame in self.frames for each in bounds_of(frame[0]) if each.is_integer]
        if self.solver.check() == z3.sat:
            model = self.solver.model()
            zeros += [s - model.eval(smt(s), True).as_long() for s in e.free_symbols if s.is_integer]
        zeros = [f for f in zeros if abs(f.as_coeff_Add()[0]) < _FARTHEST and self.implies(smt(f) == 0)]
        while zeros:
            zero = expanded(zeros.pop())
            symbols = sorted(zero.free_symbols, key=lambda s: (s in self.symbols, s.name))
            if s := next((s for s in symbols if zero.diff(s) in (1, -1)), None):
                new = {s: expanded(s - zero * zero.diff(s))}
                e, zeros = e.xreplace(new), [each.xreplace(new) for each in zeros]
        return e

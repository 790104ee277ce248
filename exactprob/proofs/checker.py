"""The check of a certificate, which alone can prove a formula.

Play stays in the invariant, where the rules make no fault. For each size it holds finitely many states, and
from each some move stops play or lowers the rank, so play surely stops. The first-step equations then have
one solution, and the values are one. Under a step limit, induction on the steps left says the same.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import sympy as sp
import z3

from exactprob.proofs.algebra import Cases, Env, Number, Span, bounds_of, fact, require, smt, variable
from exactprob.proofs.families import ANSWER, LENGTHS, Family
from exactprob.rules import ir

# The phases of play. The engine explores the states beyond a stop too, so these must make no fault either.
PLAYING, MET, OVER = "", " once the condition is met", "over"
Kind: TypeAlias = tuple[ir.Shape, str]  # with a phase


class State(NamedTuple):
    kind: Kind
    fields: tuple[Number, ...]  # under a step limit, the last is the steps left

    def written(self) -> Any:
        """As the rules see it, but with formulas for its numbers."""

        def loose(shape: ir.Shape) -> ir.Shape:
            parts = tuple(loose(each) if type(each) is ir.Shape else each for each in shape.parts)
            return ir.Shape(shape.form, sp.S if shape.form == "number" else shape.kind, parts)

        return ir.decode(loose(self.kind[0]), self.fields)


class Step(NamedTuple):
    chance: Number
    reward: Number
    state: State | None  # None if play stops there
    values: Sequence[Number]
    span: Span = ()

    def moment(self, k: int) -> Number:
        terms = (math.comb(k, i) * self.reward**i * self.values[k - i] for i in range(1, k + 1))
        return self.chance * sum(terms, self.values[k])


@dataclass
class Part:
    """What is said of the states of one kind."""

    bounds: list[Number]  # the invariant is that each is at least 0
    values: Sequence[Number] = ()  # moments of the score to come, from the 0th; 0 if the condition is missed
    rank: tuple[Number, ...] = ()  # compared as tuples are


Certificate: TypeAlias = dict[Kind, Part]
Visit: TypeAlias = Callable[[State], Any]  # gives the values


class Play:
    """The question, as the engine plays it, at sizes from `first`. `numbers` may stand for the symbols."""

    def __init__(self, family: Family, cases: Cases, first: int, numbers: Sequence[Number] = ()) -> None:
        self.family, self.cases, self.first = family, cases, first
        leaves = [(ir.param if s.is_integer else ir.symbol)(s.name) for s in cases.symbols]
        self.leaves: Env = dict(zip(leaves, numbers or cases.symbols, strict=True))

    def domains(self) -> list[list[Number]]:
        """Sets of bounds that cover the sizes that are meant."""
        meant = partial(self._picked, self.family.allowed)
        found = self.cases.each(lambda: meant(self._env()), *(n - self.first for n in self.cases.sizes))
        return [bounds_of(facts) for facts, holds in found if holds]

    def each(self, run: Callable[[], Any], *bounds: Number) -> list[Any]:
        return [found for each in self.domains() for _, found in self.cases.each(run, *each, *bounds)]

    def generic(self, kind: Kind) -> State:
        is_timed = self.family.limit is not None and kind[1] != OVER
        return State(kind, tuple(variable("x", i) for i in range(len(kind[0].limits) + is_timed)))

    def names(self, fields: Sequence[Number] = ()) -> Env:
        return {s: s for s in self.cases.symbols} | {variable("x", i): sp.S(e) for i, e in enumerate(fields)}

    def _env(self, *states: State) -> Env:
        pairs = (pair for s in states for pair in zip(s.kind[0].limits, s.fields, strict=False))
        return self.leaves | {ir.field(i, *limits): each for i, (limits, each) in enumerate(pairs)}

    def _picked(self, cases: Iterable[Any], env: Env) -> Any:
        """The value of the case that holds, or the moves of the rule."""
        case: Any = next((each for each in cases if self.cases.term(each.guard, env)), None)
        unread = "".join(f", or reach {what} at {at}" for what, at in self.family.reader.partial.items())
        require(case and self.cases.term(case.requires, env), f"the rules may raise an error{unread}")
        return self.cases.term(case.value, env) if type(case) is ir.Case else case.choices[0].moves

    def _look(self, role: str, *states: State) -> Number:
        lookup, key = self.family.lookups.get(role), tuple(each.kind[0] for each in states)
        return self._picked(lookup[key if key in lookup else key[:1]], self._env(*states)) if lookup else 0

    def _moves(self, items: Iterable[Any], env: Env, run: Any) -> Iterator[tuple[Span, Any]]:
        """`run(shape, fields, chance)` for each move, or None if its chance is 0."""
        for item in items:
            if isinstance(item, ir.Loop) or self.cases.term(item.guard, env):
                yield from (self._loop if isinstance(item, ir.Loop) else self._move)(item, env, run)

    def _loop(self, loop: Any, env: Env, run: Any) -> list[tuple[Span, Any]]:
        low, high = self.cases.term(loop.start, env), self.cases.term(loop.stop, env) - 1
        parts = self.cases.ranges(low, high, lambda j: [*self._moves(loop.body, env | {loop.index: j}, run)])
        return [(outer + inner, each) for outer, found in parts for inner, each in found]

    def _move(self, move: Any, env: Env, run: Any) -> list[tuple[Span, Any]]:
        sign = self.cases.sign(chance := self.cases.term(move.chance, env))
        require(sign >= 0, "a chance may be negative")
        shape, fields = move.target.shape, [self.cases.term(each, env) for each in move.target.fields]
        if not (sign and move.spread):
            return [((), run(shape, fields, chance) if sign else None)]
        low, stop = fields[at := move.spread[0]], self.cases.term(move.spread[1], env)
        require(self.cases.split(stop - low - 1), "a Between may be empty")
        before, after, share = fields[:at], fields[at + 1 :], chance / (stop - low)
        return self.cases.ranges(low, stop - 1, lambda j: run(shape, [*before, j, *after], share))

    def _from(self, state: State, run: Any) -> Iterator[tuple[Span, Any]]:
        return self._moves(self._picked(self.family.rules[state.kind[0]], env := self._env(state)), env, run)

    def arrive(self, state: State, visit: Visit) -> tuple[State | None, Any]:
        """The state in its new phase with its values, or None with the values at a stop."""
        family, (shape, phase), own = self.family, state.kind, state.fields[: len(state.kind[0].limits)]

        def leaves(to: ir.Shape, fields: list[Number], _: Number) -> bool:
            return to != shape or any(self.cases.sign(a - b) for a, b in zip(fields, own, strict=True))

        is_hit, is_timed = self._look("target", state), family.limit is not None
        is_met = self._look("given", state) or phase == MET
        has_moves = any(True for _ in self._from(state, lambda *_: None))
        is_ending = not any(each for _, each in self._from(state, leaves))
        may_stop = is_hit or is_ending or is_timed
        payoff = self._look("payoff", state) if may_stop else 0
        require(may_stop or not self._look("paid", state), "a payoff may name a state that is no ending")
        if is_ending and has_moves and not is_hit:
            require(self._look("reward", state, state) == 0, "an ending's loop may have a reward")
        if not (phase == OVER or is_hit or is_ending or (is_timed and self.cases.split(-state.fields[-1]))):
            return (state := State((shape, MET if is_met else phase), state.fields)), visit(state)
        if has_moves:
            visit(State((shape, OVER), own))
        weight = int(bool(is_met) or "given" not in family.lookups)
        require(weight or is_ending or phase == OVER, "play may stop before its condition is decided")
        is_missed = family.kind in LENGTHS and "target" in family.lookups and weight and not is_hit
        require(not is_missed or phase == OVER, "play may end short of the target, so the mean is infinite")
        payoff = is_hit if family.kind == "probability" else payoff
        return None, [weight, weight * payoff, weight * payoff**2]

    def steps(self, state: State, visit: Visit) -> list[Step]:
        """There are none if play never goes on from such a state, which bounds may still take in."""
        visited: list[State] = []
        self.arrive(state, visited.append)
        left = [each - 1 for each in state.fields[len(state.kind[0].limits) :]]

        def step(shape: ir.Shape, fields: list[Number], chance: Number) -> Step:
            to = State((shape, state.kind[1]), (*fields, *left))
            reward = self._look("reward", state, to) + self.cases.term(self.family.amount, self._env())
            return Step(chance, reward, *self.arrive(to, visit))

        return self._complete(self._from(state, step)) if state in visited else []

    def starts(self, visit: Visit) -> list[Step]:
        family, env = self.family, self._env()
        require(self.cases.term(family.guard, env), "the question may not be asked")
        left = [] if family.limit is None else [self.cases.term(family.limit, env)]
        require(all(map(self.cases.split, left)), "the number of steps may be negative")

        def start(shape: ir.Shape, fields: list[Number], chance: Number) -> Step:
            return Step(chance, 0, *self.arrive(State((shape, PLAYING), (*fields, *left)), visit))

        return self._complete(self._moves(family.starts, env, start))

    def _complete(self, moves: Iterable[tuple[Span, Any]]) -> list[Step]:
        steps = [step._replace(span=span) for span, step in moves if step]
        total = sum(self.cases.total(each.chance, each.span) for each in steps)
        require(total == 1 or self.cases.vanishes(total - 1), "the chances may not add up to 1")
        return steps

    def mean(self, steps: Sequence[Step], k: int) -> Number:
        return sp.Add(*(self.cases.total(each.moment(k), each.span) for each in steps))

    def answer(self, certificate: Certificate) -> Number:
        steps = self.starts(partial(self.values, certificate))
        weight, mean, *square = (self.mean(steps, k) for k in range(self.family.order + 1))
        require(self.cases.is_nonzero(weight), "the condition may have no chance")
        answer = square[0] / weight - (mean / weight) ** 2 if square else mean / weight
        return self._picked(self.family.results, self.leaves | {ANSWER: answer})

    def values(self, certificate: Certificate, state: State) -> list[Number]:
        part, names = certificate.get(state.kind), self.names(state.fields)
        is_inside = part and all(self.cases.split(each.xreplace(names)) for each in part.bounds)
        require(is_inside, "play may leave the states that were expected")
        return [self.cases.value(each, names) for each in certificate[state.kind].values]


def check(play: Play, certificate: Certificate, formula: Number) -> dict[Kind, list[list[Step]]]:
    """Raises `NoProofError`, or gives the steps of each case."""
    for kind, part in certificate.items():
        terms, known = sp.Tuple(*part.bounds, *part.rank), {*play.cases.sizes, *play.generic(kind).fields}
        is_whole = terms.free_symbols <= known and all(smt(each).is_int() for each in terms)
        require(is_whole and (kind[1] == OVER or len(part.values) > play.family.order), "a part is malformed")

    def start() -> None:
        difference = play.answer(certificate) - play.cases.value(formula, play.names())
        require(play.cases.vanishes(difference), "the value of the start is not shown to equal the formula")

    def inside(state: State) -> list[Step]:
        steps = play.steps(state, partial(play.values, certificate))
        if steps and state.kind[1] != OVER:
            for k, value in enumerate(play.values(certificate, state)):
                require(play.cases.vanishes(play.mean(steps, k) - value), "the values may miss an equation")
            if play.family.limit is None:
                _check_end(play, certificate, state, steps)
        return steps

    require(play.each(start), "no size is allowed")
    return {k: play.each(partial(inside, play.generic(k)), *part.bounds) for k, part in certificate.items()}


def _check_end(play: Play, certificate: Certificate, state: State, steps: list[Step]) -> None:
    most = 10**9 * (1 + sum(z3.Abs(smt(each)) for each in play.cases.sizes))
    is_finite = z3.And([z3.Abs(smt(each)) <= most for each in state.fields])
    play.cases.insist(is_finite, "the states are not shown to be finitely many")
    ways, own = [z3.BoolVal(any(each.state is None for each in steps))], certificate[state.kind].rank
    for to, span in ((each.state, each.span) for each in steps if each.state):
        for end in [{span[0]: each} for each in span[1:]] or [{}]:
            is_lower, names = z3.BoolVal(False), play.names(to.fields)
            for there, here in zip(certificate[to.kind].rank[::-1], own[::-1], strict=True):
                rise = there.xreplace(names).xreplace(end) - here
                is_lower = z3.And(fact(-rise), z3.Or(fact(rise, False), is_lower))
            ways.append(is_lower)
    play.cases.insist(z3.Or(ways), "the game is not shown to end")

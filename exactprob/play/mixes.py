"""Games with simultaneous turns, solved from the endings back. docs/exactness-of-play.md has the proofs."""

from array import array
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise, starmap
from operator import floordiv, itemgetter, mul
from typing import Any, TypeAlias, cast

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError
from exactprob.base.running import progress, zeros
from exactprob.linear.domains import Domain, Fractions
from exactprob.linear.ladder import CostEstimate, Form, decide, evaluate
from exactprob.linear.short_domains import Bounds
from exactprob.linear.system import LongFractionError, Values
from exactprob.model.columns import Amounts
from exactprob.model.masks import difference, intersection, mask_of, members
from exactprob.model.model import BOTH, MAXIMIZER, MINIMIZER, Indices, ModelBuilder
from exactprob.model.states import mention
from exactprob.numbers.fields import Interval, Scalar, UndecidedError
from exactprob.numbers.rationals import DIGITS_PER_BIT
from exactprob.play.arena import Arena, find_regions, limited_regions
from exactprob.play.objective import Aim, Horizon, Objective
from exactprob.play.solution import Evaluation, Solution, solve, too_close

Rows: TypeAlias = Sequence[Sequence[Any]]  # of whole numbers, fractions or intervals

_MOST_LIGHT_TURNS = 30  # each may double the length of the fractions
_SHORT_BITS = 4096


class _Tableau:
    """The simplex method on: make the sum of y largest, with y >= 0 and (table + shift) y <= 1."""

    def __init__(self, table: Rows, shift: mpq, number: Callable[[Any], Any] = mpq) -> None:
        self.shift, self.width = shift, len(table[0])
        self.cells = [[*(number(each + shift) for each in row), number(1)] for row in table]
        self.cells.append([*[number(-1)] * self.width, number(0)])
        self.labels = list(range(self.width + len(table)))  # the variables of the columns, then of the rows
        self.pivots: list[tuple[int, int]] = []

    @staticmethod
    def solved(table: Rows) -> "_Tableau":
        """Dantzig's rule where it gains, and else Bland's, which cannot cycle."""
        tableau = _Tableau(table, 1 - min(map(min, table)))
        cells, labels, width = tableau.cells, tableau.labels, tableau.width

        def leaving(column: int) -> int:
            rows = (row for row in range(len(table)) if cells[row][column] > 0)
            return min(rows, key=lambda row: (cells[row][-1] / cells[row][column], labels[width + row]))

        while gaining := [column for column in range(width) if cells[-1][column] < 0]:
            column = min(gaining, key=cells[-1].__getitem__)
            if not cells[leaving(column)][-1]:
                column = min(gaining, key=labels.__getitem__)
            tableau.pivot(leaving(column), column)
        return tableau

    def pivot(self, row: int, column: int) -> None:
        cells, labels, inverse = self.cells, self.labels, 1 / self.cells[row][column]
        scaled = [inverse if at == column else each * inverse for at, each in enumerate(cells[row])]
        for place, own in enumerate(cells):
            factor, own[column] = own[column], 0
            cells[place] = [a - factor * b for a, b in zip(own, scaled, strict=True)]
        cells[row] = scaled
        labels[column], labels[self.width + row] = labels[self.width + row], labels[column]
        self.pivots.append((row, column))

    def mixes(self) -> tuple[list[Any], list[Any]]:
        (*rows, (*prices, total)), width = self.cells, self.width
        mine = {label - width: each / total for label, each in zip(self.labels, prices, strict=False)}
        theirs = {label: row[-1] / total for label, row in zip(self.labels[width:], rows, strict=True)}
        return [mine.get(at, 0) for at in range(len(rows))], [theirs.get(at, 0) for at in range(width)]


def solve_table(table: Rows) -> tuple[mpq, list[mpq], list[mpq]]:
    """The value, and a best mix of the rows and of the columns. No pure reply gains against either."""
    columns = list(zip(*table, strict=True))
    floors, ceilings = list(map(min, table)), list(map(max, columns))
    if max(floors) == min(ceilings):
        mine, theirs = [mpq(0)] * len(table), [mpq(0)] * len(columns)
        mine[floors.index(max(floors))] = theirs[ceilings.index(min(ceilings))] = mpq(1)
    else:
        mine, theirs = _Tableau.solved(table).mixes()
    value = min(sum(map(mul, mine, column)) for column in columns)
    is_mixed = min(*mine, *theirs) >= 0 and sum(mine) == sum(theirs) == 1
    if not is_mixed or value != max(sum(map(mul, theirs, row)) for row in table):
        raise AssertionError("a pure reply gains against the mix that was found")
    return value, mine, theirs


def _enclosed_mixes(table: Rows) -> tuple[list[Any], list[Any]]:
    """The pivots of a near table, in intervals. If they end strictly optimal, no other mix is best."""
    near = _Tableau.solved([[each.low for each in row] for row in table])
    tableau = _Tableau(table, near.shift, Interval.of)
    for row, column in near.pivots:
        tableau.pivot(row, column)
    if any(each.low <= 0 for each in (*tableau.cells[-1], *(row[-1] for row in tableau.cells))):
        raise UndecidedError
    return tableau.mixes()


class _Sweep:
    """The values known so far: fractions, or whole numbers of 2^-bits that are under `slack` too low."""

    def __init__(self, game: "_Backwards", bits: int | None) -> None:
        self.model, self.game, self.bits, self.unit = game.arena.model, game, bits, 1 << (bits or 0)
        self.divide: Callable[[Any, Any], Any] = mpq if bits is None else floordiv
        self.amounts = list(map(self._scaled, game.objective.amounts))
        self.values = list(map(self.amounts.__getitem__, game.regions.settled_ids))
        self.unknown, self.picks = game.regions.open, game.regions.policy[:]
        self.slack = 1 + game.arena.size + game.arena.choice_count + len(self.model.targets)

    def reach(self, states: Collection[int]) -> "_Sweep":
        game, spent = self.game, 0
        if not any(map(self.unknown.__getitem__, states)):
            return self
        needed = intersection(self.unknown, game.arena.graph.reachable(mask_of(game.arena.size, states)))
        with progress("solving", needed.count(1), unit="states") as advance:
            for state in filter(needed.__getitem__, game.order):
                if (loop := game.loops.get(state)) is None:
                    self.values[state] = self._value(state)
                elif state == loop[0]:
                    self._solve_loop(loop)
                if self.bits is None and (bits := self.values[state].denominator.bit_length()) > _SHORT_BITS:
                    spent += bits
                    if spent * DIGITS_PER_BIT > limits.MAX_MIXED_DIGITS:
                        raise LongFractionError(
                            f"the mixes need fractions of over {limits.MAX_MIXED_DIGITS:,} digits in all; "
                            "ask for a decimal with digits=D, or for a report with fractions=False"
                        )
                advance(1)
        self.unknown = difference(self.unknown, needed)
        return self

    def _scaled(self, amount: mpq) -> Any:
        return self.divide(int(amount.numerator) * self.unit, int(amount.denominator))

    def _worths(self, choices: Iterable[int]) -> Iterator[Any]:
        model, values, divide, ratios = self.model, self.values, self.divide, self.game.ratios
        first, targets, ids, gain_ids = model.first_move, model.targets, model.chance_ids, self.game.gain_ids
        for choice in choices:
            total, move, end = self.amounts[gain_ids[choice]], first[choice], first[choice + 1]
            while move < end:  # quicker than a range of one or two
                if value := values[targets[move]]:
                    numerator, denominator = ratios[ids[move]]
                    total += value if denominator == 1 else divide(value * numerator, denominator)
                move += 1
            yield total

    def _value(self, state: int) -> Any:
        game, choices, names = self.game, self.model.choices(state), self.game.names
        if not game.turns[state]:
            usable = list(filter(game.regions.usable.__getitem__, choices))
            best = min if self.model.choosers[state] == MINIMIZER else max
            value, self.picks[state] = best(zip(self._worths(usable), usable, strict=True), key=itemgetter(0))
            return value
        if len(choices) != 4 or not names[choices[0]][0] == names[choices[1]][0] != names[choices[2]][0]:
            value = solve_table(game.table(state, list(self._worths(choices))))[0]
            return self.divide(value.numerator, value.denominator)
        a, b, c, d = self._worths(choices)
        has_no_saddle = (b < a > c and b < d > c) or (b > a < c and b > d < c)
        return self.divide(a * d - b * c, a + d - b - c) if has_no_saddle else max(min(a, b), min(c, d))

    def _solve_loop(self, states: Sequence[int]) -> None:
        """As a game of its own, in which a move out pays its worth and ends play."""
        game, builder, amounts = self.game, ModelBuilder(), Amounts()
        model, aim, size = self.model, game.objective.aim, len(states)
        places, gain_ids = {state: place for place, state in enumerate(states)}, array("i")
        for state in states:
            self.values[state] = self.amounts[0]  # so that a worth counts only the moves out
        for state in states:
            choices = list(filter(game.regions.usable.__getitem__, model.choices(state)))
            for choice, units in zip(choices, self._worths(choices), strict=True):
                moves = {places[to]: chance for to, chance in model.moves(choice) if to in places}
                worth, rest = mpq(units, self.unit), 1 - sum(moves.values(), mpq(0))
                moves |= {size: worth, size + 1: rest - worth} if aim is Aim.REACH else {size: rest}
                gain_ids.append(0 if aim is Aim.REACH else amounts.number(worth))
                builder.add_choice(list(moves), list(map(builder.chance_id, moves.values())))
            builder.end_state(game.arena.choosers[state], choices)
        for _ in range(2):  # a target worth 1 or 0, and another ending
            builder.add_choice([], [])
            builder.end_state()
        part = builder.build([model.states[s] if s < model.shown else ... for s in states] + [...] * 2, [])
        payoff_ids = array("i", [*[0] * size, amounts.number(mpq(aim is Aim.REACH)), 0])
        paid = bytes(size) + b"\1\0", b"\1" * size + b"\0\0", amounts.amounts, gain_ids + zeros(2), payoff_ids
        best = solve(Objective(part, aim, Horizon(), *paid))
        domain: Domain[Any] = Fractions() if self.bits is None else Bounds(self.bits)
        found = best.evaluation.values(domain, range(size))
        bounds = [Interval.of(found[place]) for place in range(size)]
        self.slack += int(max(each.high - each.low for each in bounds) * self.unit) + 1
        for state, each, pick in zip(states, bounds, best.policy, strict=False):
            self.values[state] = self._scaled(each.low if aim is Aim.TOTAL else max(each.low, mpq(0)))
            self.picks[state] = part.choice_names[pick]  # type: ignore[call-overload]


class _Backwards(Evaluation):
    """The values of best play, which no one policy has. In the arena a simultaneous turn counts as Max's."""

    def __init__(self, objective: Objective) -> None:
        model, self.objective = objective.model, objective
        choosers = model.choosers.replace(bytes([BOTH]), bytes([MAXIMIZER]))
        self.arena = arena = Arena(replace(model, choosers=choosers), objective.horizon.discount)
        self.order, ends = arena.components(objective.moving)
        parts, successors = starmap(slice, pairwise([0, *ends])), arena.graph.rows.successors
        loops = [own for at in parts if len(own := self.order[at]) > 1 or own[0] in successors(own[0])]
        self.turns = turns = objective.simultaneous
        self.names, self.gain_ids = cast(Sequence[Any], model.choice_names), objective.gain_ids
        for state in (state for loop in loops for state in loop if turns[state]):
            raise InputError(
                f"play can return to the simultaneous turn at {mention(model.states[state])}, so the value "
                "may be irrational; limit the steps with within="
            )
        settle = limited_regions if objective.aim is Aim.REACH else find_regions
        self.regions = settle(arena, objective)
        for state in members(intersection(turns, self.regions.infinite)):
            raise InputError(
                f"play may miss the target after the simultaneous turn at {mention(model.states[state])}, so "
                "its table holds an infinity; for the total until any ending, leave the target out"
            )
        kept = (list(filter(self.regions.open.__getitem__, loop)) for loop in loops)
        self.loops = {state: loop for loop in kept for state in loop}
        self.ratios = [tuple(map(int, mpq(each).as_integer_ratio())) for each in arena.model.chances]
        self.cost = CostEstimate(not arena.is_large and turns.count(1) <= _MOST_LIGHT_TURNS, 0)
        self._sweeps: dict[int | None, _Sweep] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return _Backwards, (self.objective,)

    def sweep(self, states: Collection[int], bits: int | None = None) -> _Sweep:
        if bits not in self._sweeps:
            self._sweeps[bits] = _Sweep(self, bits)
        return self._sweeps[bits].reach(states)

    def values(self, domain: Domain[Any], states: Collection[int]) -> Values[Any]:
        """A residue comes from the fraction, since it cannot choose a mix."""
        sweep = self.sweep(states, domain.bits // 64 * 64 + 128 if isinstance(domain, Bounds) else None)

        def value(state: int) -> Any:
            if not self.regions.open[state]:
                return domain.embed(self.objective.amounts[self.regions.settled_ids[state]])
            low = mpq(sweep.values[state], sweep.unit)
            return Interval(low, low + mpq(sweep.slack, sweep.unit)) if sweep.bits else domain.embed(low)

        return Values(self.arena.everywhere, value, domain.zero)

    def worths(self, domain: Domain[Scalar], choices: Collection[int]) -> list[Scalar]:
        return [worth for worth, _ in self.choice_values(domain, choices)]

    def sides(self, state: int) -> list[list[Hashable]]:
        """What each player may pick. The pairs stand row by row."""
        choices = self.objective.model.choices(state)
        return [list(dict.fromkeys(side)) for side in zip(*map(self.names.__getitem__, choices), strict=True)]

    def table(self, state: int, worths: Sequence[Any]) -> Rows:
        width = len(self.sides(state)[1])
        return [worths[begin : begin + width] for begin in range(0, len(worths), width)]


class MixedSolution(Solution):
    evaluation: _Backwards

    def __init__(self, objective: Objective) -> None:
        super().__init__(_Backwards(objective), [])

    @cached_property
    def policy(self) -> Indices:
        """For the ordinary turns."""
        return self.evaluation.sweep(range(self.arena.size)).picks

    def pick(self, state: int) -> int:
        is_plain = self.regions.open[state] and state not in self.evaluation.loops
        return self.best_choices(state)[0] if is_plain else self.evaluation.sweep([state]).picks[state]

    def best_choices(self, state: int) -> list[int]:
        self.check_pure("no one choice is best", state)
        if not self.has_turn(state) or not self.regions.open[state]:
            return super().best_choices(state)
        game, choices = self.evaluation, [at for at in self.model.choices(state) if self.regions.usable[at]]

        def verdict(worths: Any) -> list[int] | None:
            signed = [-each if self.model.choosers[state] == MINIMIZER else each for each in worths]
            top = max(each.low for each in signed)
            best = {choice: each for choice, each in zip(choices, signed, strict=True) if each.high >= top}
            return list(best) if len(best) == 1 or all(x.low == x.high for x in best.values()) else None

        if found := decide(lambda domain: list(game.worths(domain, choices)), verdict, game.cost, 64):
            return found
        raise too_close(self.model.states[state])

    def mix(self, state: int, form: Form) -> Any:
        if not self.objective.simultaneous[state]:
            return super().mix(state, form)
        self.check_valued([state])
        game, choices = self.evaluation, self.model.choices(state)

        def compute(domain: Domain[Any]) -> Any:
            is_bounded = isinstance(domain, Bounds)
            table = game.table(state, game.worths(domain if is_bounded else Fractions(), choices))
            mixes = _enclosed_mixes(table) if is_bounded else solve_table(table)[1:]
            return [  # an interval is never false
                {name: x if is_bounded else domain.embed(x) for name, x in zip(*side, strict=True) if x}
                for side in zip(game.sides(state), mixes, strict=True)
            ]

        return evaluate(compute, form, game.cost)

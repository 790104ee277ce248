"""A step function's rules as machine code: checked against the real function, and explored into a model."""

import math
import random
import time
from array import array
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import ExactProbError, LimitError
from exactprob.base.running import progress
from exactprob.explore.assembly import (
    FAULT,
    FULL,
    MIXER,
    WORD,
    Blocks,
    Code,
    Operand,
    Place,
    RowSet,
    Value,
    Vector,
)
from exactprob.explore.emitter import Terms, gcd, terms_in, without_spreads
from exactprob.explore.explorer import Expansion, Explorer, Starts, Step, log
from exactprob.explore.packed import PackedStates, Packing, key_of
from exactprob.explore.surroundings import Surroundings
from exactprob.model.columns import Ratios
from exactprob.model.model import Model, ModelBuilder
from exactprob.model.moves import Spread, range_count
from exactprob.model.states import State
from exactprob.numbers.formulas import Exact
from exactprob.rules import ir
from exactprob.rules.ir import Choice, DeclinedError, Loop, Rule, Shape
from exactprob.rules.reader import Reader

_CHECKING_SECONDS = 0.2
_CACHE_BITS = 12
_LINES_OPTIMISED_AT_ONCE = 2500

Listing = dict[tuple[int, ...], dict[tuple[int, ...], Exact]]  # by chooser and name, and then by target


class Program:
    """The rules for each shape of state that the starts lead to."""

    def __init__(self, step: Step, starts: Iterable[State], with_choices: bool, seconds: float) -> None:
        rules = (own := Reader(seconds)).game(step, (ir.encode(each)[0] for each in starts))
        self._partial = own.partial
        self.step, self.with_choices, self.packing = step, with_choices, Packing(rules)
        self.surroundings, self.axis, self.widest, self.is_dense = Surroundings(step, *rules), 0, 0, False
        self.faulty: State | None = None  # where a walk has failed
        self.rules = {key: [x for x in own if with_choices or not x.chooser] for key, own in rules.items()}
        parts = list(_parts(each for own in self.rules.values() for rule in own for each in rule.choices))
        self.is_ordered = all(each.is_ordered for each in parts if type(each) is Loop)
        self.has_spreads = any(each.spread for each in parts if type(each) is ir.Move)
        self.names = Packing([ir.encode(None)[0], *(x.name.shape for x in parts if type(x) is Choice)])
        self.sites = [  # the arguments of a reward, as shapes
            (shape, choice.name.shape, move.target.shape)
            for shape, own in self.rules.items()
            for choice in ir.flattened(each for rule in own for each in rule.choices)
            for move in ir.flattened(choice.moves)
        ]
        self.work = 1 + len(self.sites) // 2  # the fuel that a state takes
        self.has_choices = any(rule.chooser for own in self.rules.values() for rule in own)
        self.finals = {shape for shape, own in self.rules.items() if not any(rule.chooser for rule in own)}
        self.finals -= {site[0] for site in self.sites}  # the shapes whose states have no move
        self.here = array("q", [0] * self.packing.width)
        # A move is its weight and its target: the column of its Between or 0, its width, and its first row.
        self.listed_moves = Vector("q", 3 + self.packing.width)
        self.listed_choices = Vector("q", 3 + self.names.width)  # its count of moves, unit, chooser and name
        self._seconds, self._is_wrong = 0.0, False
        self._lister: Code | None = None
        if any(each.op == "symbol" for term in terms_in(self.rules.values()) for each in term.leaves):
            raise DeclinedError("a symbol")
        log("the rules are compiled")

    def cause_of_faults(self) -> DeclinedError:
        construct, place = next(iter(self._partial.items()), ("a number past 64 bits", ""))
        error = DeclinedError(construct)
        error.place = place
        return error

    def take_hints(self, first: Explorer) -> None:
        """The field along which the first states fill the fewest blocks, and whether they fill a box."""
        self.widest = first.widest
        with suppress(DeclinedError):
            rows = list(map(self.packing.row, first.states[-200:]))
            sides = list(zip(*rows, strict=True))[1:]

            def blocks(at: int) -> int:
                return len({(*row[:at], row[at] >> 4, *row[at + 1 :]) for row in rows})

            self.axis = min(range(len(sides), 0, -1), key=blocks, default=0)
            self.is_dense = 32 * len(first.states) > math.prod(max(x) - min(x) + 1 for x in sides)

    def explored(self, starts: Starts, is_by_start: bool, max_states: int | None) -> Model:
        if not self.is_ordered:
            raise DeclinedError("the order of a set's items")
        layout = "i", self.axis
        while True:
            try:
                return CompiledExplorer(self, max_states, *layout).explored(starts, is_by_start)
            except LayoutError as error:
                layout = error.args
            except LimitError:
                if self.faulty is not None:  # its error says more
                    Expansion(self.step, self.faulty, limits.MAX_STATES, self.with_choices)
                raise

    def each_rule(self, terms: Terms, tag: Value, written_out: bool = False) -> Iterator[tuple[Shape, Rule]]:
        """Writes the code that finds the state's shape and rule."""
        code = terms.code
        with code.block() as end:
            for shape, rules in self.rules.items():
                with code.when(tag.equals(self.packing.tags[shape])):
                    for rule in terms.cases(without_spreads(rules) if written_out else rules):
                        yield shape, rule
                    code.leave(end)
            code.leave(terms.fault)

    def new_lister(self, most_hot: int = 0) -> Code:
        """Its function "list" lists the moves out of the row `here`."""
        code, moves, choices = Code(most_hot), self.listed_moves, self.listed_choices
        self._lister = code
        with code.function("list"):
            moves.count(code).value = choices.count(code).value = 0
            tag, *fields = code.memory(self.here).read(len(self.here))
            for _, rule in self.each_rule(terms := Terms(code, fields), tag):
                for choice, unit in terms.choices(rule):
                    first = moves.count(code).value
                    for move, term in terms.moves(rule, choice, unit):
                        extent = _extent(terms, move, weight := terms.word(term))
                        moves.push(code, [weight, *extent, *terms.row(self.packing, move.target)])
                    head = moves.count(code).value - first, terms.word(unit), rule.chooser
                    choices.push(code, [*head, *terms.row(self.names, choice.name)])
        return code

    def list_moves(self, row: Sequence[int]) -> bool:
        """False where the real function is needed."""
        self.here[:] = array("q", row)
        code = self._lister or self.new_lister()
        while (status := code.run("list")) == FULL and self.listed_moves.size < 1 << 28:
            self.listed_moves.make_room()
            self.listed_choices.make_room()
        return not status

    def check(self, row: Sequence[int]) -> None:
        """Compare the machine code's moves with the real function's, until that has taken long enough."""
        if self._seconds < _CHECKING_SECONDS and self.list_moves(row):
            began = time.process_time()
            try:
                real = Expansion(self.step, self.packing.state(row), 2**31, self.with_choices)
                self._is_wrong |= self.packed(real) != self._listed()
            except ExactProbError:
                self._is_wrong = True
            self._seconds += time.process_time() - began
        if self._is_wrong:
            raise DeclinedError("a function that gives other moves than its source says")

    def packed(self, real: Expansion) -> Listing:
        """In the terms of the lister. Its order counts in a comparison, unless the rules go over a set."""
        mapping, listing = OrderedDict if self.is_ordered else dict, []
        for name, moves in real.choices.items():
            targets = mapping((self.packed_target(target), chance) for target, chance in moves.items())
            listing.append(((real.chooser, *self.names.row(name)), targets))
        return mapping(listing)

    def packed_target(self, state: State) -> tuple[int, ...]:
        if not range_count(state):
            return 0, 1, *self.packing.row(state)
        row = self.packing.row((spread := Spread(state)).member(0))
        is_short = spread.low + spread.width < WORD and spread.width < 2**31
        if not (is_short and self.has_spreads and self.packing.shapes[row[0]].limits):
            raise DeclinedError("this Between")
        before = state[: spread.field] if isinstance(state, tuple) else ()
        return 1 + len(ir.encode(before)[1]), spread.width, *row

    def _listed(self) -> Listing:
        """Moves to equal states add up, under the first spelling."""
        listing: Listing = OrderedDict()
        moves = iter(self.listed_moves)
        for count, unit, *name in self.listed_choices:
            chances = listing[*name] = OrderedDict()
            spelled: dict[tuple[int, ...], tuple[int, ...]] = {}
            for weight, column, width, *row in islice(moves, count):
                if weight:
                    target = spelled.setdefault((column, width, *key_of(row)), (column, width, *row))
                    chances[target] = chances.get(target, 0) + mpq(weight, unit)
        return listing


def _extent(terms: Terms, move: ir.Move, weight: Value) -> tuple[Operand, Operand]:
    """The column and the width of a move's Between. One with a single member needs no column."""
    if move.spread is None:
        return 0, 1
    field, stop = move.spread
    width, is_lost = terms.word(stop).checked("sub", terms.word(move.target.fields[field]))
    terms.code.leave(terms.fault, is_lost | (width < 1) & weight.truth)
    return (width > 1).pick(field + 1, 0), width


def _parts(items: Iterable[Any]) -> Iterator[Any]:
    for each in items:
        yield each
        yield from _parts(each.body if type(each) is Loop else each.moves if type(each) is Choice else ())


class LayoutError(Exception):
    """The work must begin again, with this typecode for the states and this axis for the blocks."""


class CompiledExplorer(Explorer):
    """Numbers the states as `Explorer` does. What machine code cannot do, the real function does."""

    def __init__(self, program: Program, max_states: int | None, typecode: str, axis: int) -> None:
        super().__init__(program.step, max_states or limits.MAX_COMPILED_STATES, program.with_choices)
        if max_states is None:
            self.max_moves = min(self.max_moves, limits.MAX_COMPILED_MOVES)
            self._scale.limit = limits.MAX_COMPILED_BYTES
        self._program, self._packing, self._axis = program, program.packing, axis
        width = program.packing.width
        self._rows, self._blocks = Vector(typecode, width), Blocks(typecode, width, axis, ("i", 1))
        self.states = PackedStates(self._packing, self._rows)
        self._first_choice, self._first_move, self._targets, self._links = map(Vector, "iiii", (1, 1, 1, 3))
        self._choosers, self._name_ids = self._first_choice.follower("b"), self._first_move.follower("i")
        self._chance_ids, self._weights = self._targets.follower("i"), Vector("q")
        self._ranges, self._chances = RowSet("i", 3, is_hot=program.has_spreads), RowSet("q", 2)
        self._names = RowSet("q", program.names.width, is_hot=program.has_choices)
        self._named = RowSet("q", width, is_hot=False)
        # The latest move to each state or range, by which repeated ones are found.
        self._latest = self._rows.follower("i"), self._ranges.follower("i")
        # How many members after a state are linked to it, along each field. It grows as in union-find.
        self._reach = self._rows.follower("i", width * program.has_spreads)
        self._cache, self._key = array("q", [0]) * (3 << _CACHE_BITS), array("q", [0]) * width
        self._long: dict[Exact, int] = {}
        self._done = array("q", [0])
        self._first_choice.append(0)
        self._first_move.append(0)
        self._chances.add([0, 1])
        self._vectors = [self._blocks.keys, self._rows, self._first_choice, self._first_move, self._targets]
        self._vectors += self._links, self._weights, self._ranges, self._chances, self._names, self._named
        self._vectors += program.listed_moves, program.listed_choices
        self._code = code = program.new_lister(_LINES_OPTIMISED_AT_ONCE)
        with code.function("has", width) as row:
            code.give(self._cell(code, row, 0).value)
        with code.function("number", width) as row:
            code.give(self._write_number(code, row))
        if program.has_spreads:
            with code.function("cover", 2 + width) as (column, count, *row):
                self._write_cover(code, column, count, row)
        with code.function("store"):
            self._write_store(code)
        with code.function("expand", 1) as (stop,), code.block(repeats=True):
            count, moves = self._rows.count(code).value, self._targets.count(code).value
            number = code.memory(self._done).value
            is_over = (count > min(self.max_states, 2**31)) | (moves > self.max_moves)
            code.give(0, (number >= stop) | (number >= count) | is_over | (code.burn(program.work) < 0))
            code.memory(program.here).write(self._rows.read(code, number))
            code.attempt("list")
            code.attempt("store")

    def number(self, state: State) -> int:
        return self._call("number", *self._packing.row(state))

    def start_numbers(self, state: State) -> Sequence[int]:
        if range_count(state) and self._program.has_spreads:
            width, before = self.spread(state).width, len(self._rows)
            self._call("cover", *self._program.packed_target(state))
            if len(self._rows) == before + width:
                return range(before, len(self._rows))
        return super().start_numbers(state)

    def explored(self, starts: Starts, is_by_start: bool) -> Model:
        self.begin(starts, is_by_start)
        dice, done, checked, faults = random.Random(0), self._done, 0, 0
        with progress("exploring", None, unit="states") as advance:
            while (before := done[0]) < len(self._rows):
                if before == checked:
                    self._program.check(self._rows[before])
                    checked += dice.randint(1, 8 + before // 3)
                if status := self._code.run("expand", checked):
                    self._make_room()
                if status == FAULT:
                    if (faults := faults + 1) > 400 + done[0] // 32:
                        raise self._program.cause_of_faults()
                    self._expand_in_python(self.states[done[0]])
                if len(self._rows) > self.max_states or len(self._targets) > self.max_moves:
                    raise self.too_large()
                advance(done[0] - before)
        log("explored %s states by machine code", f"{len(self._rows):,}")
        self.named.update(self._packing.state(row) for row in self._named if not self._has(row))
        return self.model()

    def built(self) -> ModelBuilder:
        del self._blocks, self._vectors, self._latest, self._reach
        self._rows.finished()
        builder, choices, moves = ModelBuilder(), len(self._first_move), len(self._targets)
        builder.first_move, builder.targets = self._first_move.finished(), self._targets.finished()
        builder.chance_ids, pairs = self._chance_ids.finished(moves), self._chances.finished()
        builder.chances = table = Ratios(pairs[::2], pairs[1::2])  # type: ignore[assignment]
        if self._long:
            long = {number: chance for chance, number in self._long.items()}
            builder.chances = [long[x] if x in long else table[x] for x in range(len(table))]
        if self.with_choices:
            names = list(map(self._program.names.state, self._names))
            builder.choice_names = list(map(names.__getitem__, self._name_ids.finished(choices)[1:]))
            builder.first_choice = self._first_choice.finished()
            builder.choosers = bytearray(self._choosers.finished(len(self._rows) + 1)[1:])
        self.log.ranges, self.log.links = self._ranges.finished(), self._links.finished()
        return builder

    def has(self, state: State) -> bool:
        return any(map(self._has, self._packing.rows_like(state)))

    def _has(self, row: Sequence[int]) -> bool:
        return self._code.run("has", *row) > 0

    def _make_room(self) -> None:
        if self._blocks.is_wasteful(len(self._rows)):
            raise LayoutError(self._rows.items.typecode, 0)
        if sum(each.size for each in self._vectors) > self._scale.limit * 8 // 9:
            raise self.too_heavy()
        for each in self._vectors:
            each.make_room()

    def _call(self, name: str, *arguments: int) -> int:
        while (found := self._code.run(name, *arguments)) == FULL:
            self._make_room()
        if found == FAULT:
            raise LayoutError("q", self._axis)
        return found

    def _expand_in_python(self, state: State) -> None:
        """It lists the moves for the machine code to store. Under the unit 0, a weight is a chance's id."""
        real, program = Expansion(self.step, state, self.max_states, self.with_choices), self._program
        self.named |= real.named
        program.listed_moves.cut(0)
        program.listed_choices.cut(0)
        for name, moves in program.packed(real).items():
            program.listed_choices.append(len(moves), 0, *name)
            for target, chance in moves.items():
                program.listed_moves.append(self._any_chance_id(chance), *target)
        self._call("store")

    def _any_chance_id(self, chance: Any) -> int:
        """A long chance or a formula holds its place in the table by a row with the denominator 0."""
        if type(chance) is mpq and chance.denominator < WORD:
            return self._chances.add([int(chance.numerator), int(chance.denominator)])
        if chance not in self._long:
            self._long[chance] = self._chances.add([len(self._long), 0])
        return self._long[chance]

    # The machine code. A state that fails on the way may have numbered some next states, as it will again.

    def _write_store(self, code: Code) -> None:
        """Gives the listed moves to the next state, in place of any that a failed try has left."""
        program, choices = self._program, self._program.listed_choices
        number, taken = code.memory(self._done).value, code.variable(0)
        first = self._first_choice.row(code, number).value if self.with_choices else number
        self._first_move.count(code).value, self._weights.count(code).value = first + 1, 0
        self._targets.count(code).value = self._first_move.row(code, first).value
        with code.loop(0, choices.count(code).value) as choice:
            count, unit, _, *name = choices.read(code, choice)
            with code.loop(taken.value, end := taken.value + count) as move:
                self._write_arrival(code, *program.listed_moves.read(code, move))
            taken.value = end
            self._write_close(code, unit, name)
        if self.with_choices:
            own = self._first_choice.push(code, [self._first_move.count(code).value - 1])
            self._choosers.row(code, own).value = choices.read(code, 0)[2]
        code.memory(self._done).value = number + 1

    def _write_arrival(self, code: Code, weight: Value, column: Value, width: Value, *row: Value) -> None:
        with code.when(weight.equals(0) & (width > 0)):
            code.leave("fault", column)  # Python names the members
            self._named.number(code, row)
        with code.when(weight), code.block() as end:
            first = self._write_number(code, row)
            if self._program.has_spreads:
                with code.when(column):
                    code.leave("fault", width > min(self.max_states, 2**31 - 1))
                    code.attempt("cover", column, width, *row)
                    self._write_move(code, weight, ~self._ranges.number(code, [column, first, width]), True)
                    code.leave(end)
            self._write_move(code, weight, first, False)

    def _cell(self, code: Code, row: Sequence[Value], is_added: int = 1) -> Place:
        return self._blocks.cell(code, self._blocks.index(code, key_of(row), is_added))

    def _write_number(self, code: Code, row: Sequence[Value]) -> Any:
        for field in row[1:] if self._rows.items.typecode == "i" else ():
            code.leave("fault", (field + 2**31).is_past(2**32))
        cell = self._cell(code, row)
        with code.when(cell.value.equals(0)):
            cell.value = self._rows.push(code, row) + 1
        return cell.value - 1

    def _write_move(self, code: Code, weight: Value, target: Value, is_range: bool) -> None:
        targets, weights = self._targets, self._weights
        latest, count = self._latest[is_range].row(code, ~target if is_range else target), weights.count(code)
        place = (move := latest.value) - (targets.count(code).value - count.value)
        with code.block() as end:
            with code.block() as is_new:
                code.leave(is_new, place.is_past(count.value))
                code.leave(is_new, targets.row(code, move).value.differs(target))
                weights.row(code, place).value += weight
                code.leave(end)
            weights.push(code, [weight])
            latest.value = targets.push(code, [target])

    def _write_close(self, code: Code, unit: Value, name: Sequence[Value]) -> None:
        """Ends a choice. A small cache spares most chances their gcd."""
        count, stop = self._weights.count(code).value, self._targets.count(code).value
        with code.loop(0, count) as place:
            weight = self._weights.row(code, place).value
            slot = ((unit * MIXER + weight) * MIXER).apply("lshr", 64 - _CACHE_BITS)
            cached = code.memory(self._cache)[slot * 3]
            with code.when(cached[0].value.differs(weight) | cached[1].value.differs(unit)):
                chance = code.variable(weight)
                with code.when(unit):
                    common = gcd(weight, unit)
                    chance.value = self._chances.number(
                        code, [x.apply("udiv", common) for x in (weight, unit)]
                    )
                cached.write([weight, unit, chance.value])
            self._chance_ids.row(code, stop - count + place).value = cached[2].value
        self._weights.count(code).value = 0
        name_id = self._names.number(code, name) if self.with_choices else 0
        self._name_ids.row(code, self._first_move.push(code, [stop])).value = name_id

    def _write_cover(self, code: Code, column: Value, width: Value, row: list[Value]) -> None:
        """Numbers a range's members in rising order, and links new neighbours; then lengthens their reach."""
        key = code.memory(self._key)
        key.write(row)
        low = key[column].value
        stop, end = low + width, code.variable(0)
        with code.loop(0, 2) as is_known:
            key[column].value, previous = low, code.variable(-1)
            with code.block(repeats=True) as covered:
                state, at = code.attempt("number", *key.read(len(row))), key[column].value
                with code.when(previous.value >= 0):
                    reach = self._reach.row(code, previous.value)[column]
                    with code.when(reach.value.equals(0)):
                        self._links.push(code, [column, previous.value, state])
                        reach.value = 1
                code.leave(covered, at >= stop - 1)
                reach, previous.value = self._reach.row(code, state)[column], state
                key[column].value = at + reach.value.intrinsic("smax", 1)
                with code.when(is_known):
                    reach.value = end.value - at
            end.value = key[column].value

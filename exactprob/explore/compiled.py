"""A step function's rules as machine code: checked against the real function, and explored into a model."""

import math
import random
import time
from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import ExactProbError, LimitError
from exactprob.base.running import progress
from exactprob.explore.assembly import FAULT, FULL, MIXER, Blocks, Code, Place, RowSet, Value, Vector
from exactprob.explore.emitter import WORD, Module, Terms, gcd, terms_in, without_spreads
from exactprob.explore.explorer import Explorer, Starts, Step, log
from exactprob.explore.packed import PackedStates, Packing, key_of
from exactprob.explore.surroundings import Surroundings
from exactprob.model.columns import Ratios
from exactprob.model.model import MAXIMIZER, Model, ModelBuilder
from exactprob.model.moves import Between, Max, Min, Spread, range_count
from exactprob.model.states import State
from exactprob.numbers.formulas import Exact
from exactprob.rules import ir
from exactprob.rules.ir import Choice, DeclinedError, Loop, Rule, Shape
from exactprob.rules.reader import Reader

_CHECKING_SECONDS = 0.2
_CACHE_BITS = 12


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
        # A move is its weight, its Between's column and stop, and its target.
        self.listed_moves = Vector("q", 3 + self.packing.width)
        self._listed_choices = Vector("q", 3 + self.names.width)  # its chooser, unit, first move and name
        self._seconds, self._is_wrong = 0.0, False
        self._lister: Module | None = None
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

    def explored(self, like: Explorer, starts: Starts, is_by_start: bool, has_own_limit: bool) -> Model:
        if not self.is_ordered:
            raise DeclinedError("the order of a set's items")
        layout = "i", self.axis
        while True:
            explorer = CompiledExplorer(self, like, has_own_limit, *layout)
            try:
                explorer.begin(starts, is_by_start)
                with progress("exploring", None, unit="states") as advance:
                    explorer.expand_all(advance)
            except LayoutError as error:
                layout = error.args
                continue
            except LimitError:
                like.expand([] if self.faulty is None else [self.faulty])  # its error says more
                raise
            log("explored %s states by machine code", f"{len(explorer.states):,}")
            return explorer.model()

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

    def target(self, terms: Terms, move: ir.Move, size: float = WORD) -> list[Value]:
        return terms.row(self.packing.tags[move.target.shape], move.target, self.packing.width, size)

    def name(self, terms: Terms, choice: Choice) -> list[Value]:
        return terms.row(self.names.tags[choice.name.shape], choice.name, self.names.width)

    def new_lister(self) -> Module:
        """Its function "list" lists the moves out of the row `here`."""
        code, moves, choices = Module(is_light=True), self.listed_moves, self._listed_choices
        self._lister = code
        with code.function("list"):
            moves.count(code).value = choices.count(code).value = 0
            tag, *fields = code.memory(self.here).read(len(self.here))
            for _, rule in self.each_rule(terms := Terms(code, fields), tag):
                for choice, unit in terms.choices(rule):
                    head = rule.chooser, terms.word(unit), moves.count(code).value
                    choices.push(code, [*head, *self.name(terms, choice)])
                    for move, weight in terms.moves(rule, choice, unit):
                        field, stop = move.spread or (-1, 0)
                        own = terms.word(weight), field + 1, terms.word(stop)
                        moves.push(code, [*own, *self.target(terms, move)])
        return code

    def list_moves(self, row: Sequence[int]) -> bool:
        """False where the real function is needed."""
        self.here[:] = array("q", row)
        code = self._lister or self.new_lister()
        while (status := code.run("list")) == FULL and self.listed_moves.size < 1 << 28:
            self.listed_moves.make_room()
            self._listed_choices.make_room()
        return not status

    def check(self, row: Sequence[int]) -> None:
        """Compare the machine code's moves with the real function's, until that has taken long enough."""
        if self._seconds < _CHECKING_SECONDS and self.list_moves(row):
            began, state = time.process_time(), self.packing.state(row)
            read = self._described(lambda _: self._listed(), state)
            self._is_wrong |= self._described(self.step, state) != read
            self._seconds += time.process_time() - began
        if self._is_wrong:
            raise DeclinedError("a function that gives other moves than its source says")

    def _listed(self) -> Any:
        """As a step function would return them."""
        rows, choices, stop = self._listed_choices, [], len(self.listed_moves)
        for chooser, unit, first, *name in map(rows.__getitem__, reversed(range(len(rows)))):
            listed = map(self.listed_moves.__getitem__, range(first, stop))
            moves, stop = [(self._spelled(*each[1:]), mpq(each[0], unit)) for each in listed], first
            if not chooser:
                return moves
            choices.append((self.names.state(name), moves))
        return (Max if rows[0][0] == MAXIMIZER else Min)(choices[::-1])

    def _spelled(self, column: int, stop: int, *row: int) -> State:
        state: State = self.packing.state(row)
        if not column:
            return state
        between, place = Between(row[column], stop - 1), _places(self.packing.shapes[row[0]])[column - 1]
        if not isinstance(state, tuple):
            return between
        return tuple.__new__(type(state), (*state[:place], between, *state[place + 1 :]))

    def _described(self, step: Step, state: State) -> object:
        try:
            single = _Single(step, state)
        except ExactProbError:
            return None
        if not self.is_ordered:
            return single.builder.choosers, {name: dict(moves) for name, moves in single.choices()}
        spelled = [(ir.encode(name), [(_spelling(x), p) for x, p in own]) for name, own in single.choices()]
        return single.builder.choosers, spelled


def _spelling(target: Any) -> object:
    return (target[1], ir.encode(target[2]), target[3]) if type(target) is _Range else ir.encode(target)


def _parts(items: Iterable[Any]) -> Iterator[Any]:
    for each in items:
        yield each
        yield from _parts(each.body if type(each) is Loop else each.moves if type(each) is Choice else ())


def _places(shape: Shape) -> list[int]:
    """For each field, its place in the outermost tuple."""
    parts = shape.parts if shape.form == "tuple" else [shape]
    return [place for place, part in enumerate(parts) for _ in part.limits]


class _Range(tuple[Any, ...]):
    """A place, a first member and a width. No state equals it, since its first entry is this class."""


class _Single(Explorer):
    """Expands one state. It takes a range as one state, without going through its members."""

    def __init__(self, step: Step, state: State, most: int = 2**31, with_choices: bool = True) -> None:
        super().__init__(step, most, with_choices)
        self.expand([state])

    def range_target(self, spread: Spread) -> int:
        first = spread.member(0)
        return self.number(_Range((_Range, spread.field, first, spread.width)) if spread.width > 1 else first)

    def too_large(self) -> Any:
        return DeclinedError("so many moves out of one state")

    def choices(self) -> Iterator[tuple[Hashable, list[tuple[Any, Exact]]]]:
        builder = self.builder
        for choice, name in enumerate(builder.choice_names or [None]):
            moves = range(*builder.first_move[choice : choice + 2])
            chances = (builder.chances[builder.chance_ids[x]] for x in moves)
            yield name, list(zip((self.states[builder.targets[x]] for x in moves), chances, strict=True))


class LayoutError(Exception):
    """The work must begin again, with this typecode for the states and this axis for the blocks."""


class CompiledExplorer(Explorer):
    """Numbers the states as `Explorer` does. What machine code cannot do, the real function does."""

    def __init__(self, program: Program, like: Explorer, has_own_limit: bool, typecode: str, axis: int):
        most = like.max_states if has_own_limit else limits.MAX_COMPILED_STATES
        super().__init__(like.step, most, like.with_choices)
        if not has_own_limit:
            self.max_moves = min(self.max_moves, limits.MAX_COMPILED_MOVES)
            self._scale.limit = limits.MAX_COMPILED_BYTES
        self._program, self._packing, self._axis = program, program.packing, axis
        width = program.packing.width
        self._rows, self._blocks = Vector(typecode, width), Blocks(typecode, width, axis, ("i", 1))
        self.states = PackedStates(self._packing, self._rows)
        self._size = 1 << 8 * self._rows.items.itemsize - 1
        self._first_choice, self._first_move, self._targets, self._links = map(Vector, "iiii", (1, 1, 1, 3))
        self._choosers, self._name_ids = self._first_choice.follower("b"), self._first_move.follower("i")
        self._chance_ids, self._weights = self._targets.follower("i"), Vector("q")
        self._ranges, self._chances = RowSet("i", 3, is_hot=program.has_spreads), RowSet("q", 2)
        self._names, self._named = (RowSet("q", each, is_hot=False) for each in (program.names.width, width))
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
        self._store, self._expander = self._new_store(), Module()
        with self._expander.function("expand", 1) as (stop,):
            self._write_expand(self._expander, stop)

    def number(self, state: State) -> int:
        return self._call("number", *self._fitting(self._packing.row(state)))

    def start_numbers(self, state: State) -> Sequence[int]:
        if range_count(state) and self._program.has_spreads:
            spread, before = self.spread(state), len(self._rows)
            self._call("cover", *self._range(spread.field, spread.member(0), spread.width))
            if len(self._rows) == before + spread.width:
                return range(before, len(self._rows))
        return super().start_numbers(state)

    def expand_all(self, advance: Callable[[int], None]) -> None:
        dice, done, checked, faults = random.Random(0), self._done, 0, 0
        while (before := done[0]) < len(self._rows):
            if before == checked:
                self._program.check(self._rows[before])
                checked += dice.randint(1, 8 + before // 3)
            if status := self._expander.run("expand", checked):
                self._make_room()
                choices = self._first_choice.items[done[0]] if self.with_choices else done[0]
                self._first_move.cut(choices + 1)
                self._weights.cut(0)
                self._targets.cut(self._first_move.items[choices])
            if status == FAULT:
                if (faults := faults + 1) > 400 + done[0] // 32:
                    raise self._program.cause_of_faults()
                self._expand_in_python(self._packing.state(self._rows[done[0]]))
            if len(self._rows) > self.max_states or len(self._targets) > self.max_moves:
                raise self.too_large()
            advance(done[0] - before)
        named = map(self._named.__getitem__, range(len(self._named)))
        self.named.update(self._packing.state(row) for row in named if not self._has(row))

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
            names = [self._program.names.state(self._names[x]) for x in range(len(self._names))]
            builder.choice_names = list(map(names.__getitem__, self._name_ids.finished(choices)[1:]))
            builder.first_choice = self._first_choice.finished()
            builder.choosers = bytearray(self._choosers.finished(len(self._rows) + 1)[1:])
        self.log.ranges, self.log.links = self._ranges.finished(), self._links.finished()
        return builder

    def has(self, state: State) -> bool:
        return any(map(self._has, self._packing.rows_like(state)))

    def _has(self, row: Sequence[int]) -> bool:
        return max(map(abs, row)) < self._size and self._store.run("has", *row) > 0

    def _make_room(self) -> None:
        if self._blocks.is_wasteful(len(self._rows)):
            raise LayoutError(self._rows.items.typecode, 0)
        if sum(each.size for each in self._vectors) > self._scale.limit * 8 // 9:
            raise self.too_heavy()
        for each in self._vectors:
            each.make_room()

    def _call(self, name: str, *arguments: int) -> int:
        while (found := self._store.run(name, *arguments)) == FULL:
            self._make_room()
        return found

    def _fitting(self, row: list[int]) -> list[int]:
        if self._size < WORD and max(map(abs, row)) >= self._size:
            raise LayoutError("q", self._axis)
        return row

    def _range(self, place: int, first: State, width: int) -> list[int]:
        row = self._packing.row(first)
        places = _places(self._packing.shapes[row[0]])
        column = places.index(place) + 1 if place in places and self._program.has_spreads else 0
        if not column or row[column] + width >= WORD:
            raise DeclinedError("this Between")
        return self._fitting([place, column, row[column] + width, *row])

    def _expand_in_python(self, state: State) -> None:
        single = _Single(self.step, state, self.max_states, self.with_choices)
        self.named |= single.named
        for name, moves in single.choices():
            for target, chance in moves:
                is_range = type(target) is _Range
                number = self._call("spread", *self._range(*target[1:])) if is_range else self.number(target)
                move = self._targets.append(number)
                self._chance_ids.items[move] = self._any_chance_id(chance)
            choice = self._first_move.append(len(self._targets))
            self._name_ids.items[choice] = self._names.add(self._program.names.row(name))
        if self.with_choices:
            number = self._first_choice.append(len(self._first_move) - 1)
            self._choosers.items[number] = single.builder.choosers[0]
        self._done[0] += 1

    def _any_chance_id(self, chance: Any) -> int:
        """A long chance or a formula holds its place in the table by a row with the denominator 0."""
        if type(chance) is mpq and chance.denominator < WORD:
            return self._chances.add([int(chance.numerator), int(chance.denominator)])
        if chance not in self._long:
            self._long[chance] = self._chances.add([len(self._long), 0])
        return self._long[chance]

    # The machine code. A state that fails on the way may have numbered some next states, as it will again.

    def _new_store(self) -> Code:
        code, width = Code(), self._packing.width
        with code.function("has", width) as row:
            code.give(self._cell(code, row, 0).value)
        with code.function("number", width) as row:
            code.give(self._write_number(code, row))
        with code.function("arrive", 1 + width) as (weight, *row):
            self._write_move(code, weight, self._write_number(code, row), False)
        with code.function("close", 2) as (unit, name):
            self._write_close(code, unit, name)
        if self._program.has_spreads:
            with code.function("cover", 3 + width) as (place, column, stop, *row):
                self._write_cover(code, place, column, stop, row)
            with code.function("spread", 3 + width) as (place, column, stop, *row):  # gives a range's target
                first, key = code.attempt("number", *row), code.memory(self._key)
                key.write(row)
                code.give(first, (size := stop - key[column].value).equals(1))
                code.attempt("cover", place, column, stop, *row)
                code.give(~self._ranges.number(code, [place, first, size]))
            with code.function("add", 2) as (weight, target):
                for is_range in (True, False):
                    with code.when((target < 0).equals(is_range)):
                        self._write_move(code, weight, target, is_range)
        code.compile()
        return code

    def _cell(self, code: Code, row: Sequence[Value], is_added: int = 1) -> Place:
        return self._blocks.cell(code, self._blocks.index(code, key_of(row), is_added))

    def _write_number(self, code: Code, row: Sequence[Value]) -> Any:
        cell = self._cell(code, row)
        with code.when(cell.value.equals(0)):
            cell.value = self._rows.push(code, row) + 1
        return cell.value - 1

    def _write_move(self, code: Code, weight: Value, target: Value, is_range: bool) -> None:
        targets, weights = self._targets, self._weights
        latest, count = self._latest[is_range].row(code, ~target if is_range else target), weights.count(code)
        place = (move := latest.value) - (targets.count(code).value - count.value)
        with code.when(~place.is_past(count.value)), code.when(targets.row(code, move).value.equals(target)):
            weights.row(code, place).value += weight
            code.give(0)
        weights.push(code, [weight])
        latest.value = targets.push(code, [target])

    def _write_close(self, code: Code, unit: Value, name: Value) -> None:
        """Ends a choice. A small cache spares most chances their gcd."""
        count, stop = self._weights.count(code).value, self._targets.count(code).value
        with code.loop(0, count) as place:
            weight = self._weights.row(code, place).value
            slot = ((unit * MIXER + weight) * MIXER).apply("lshr", 64 - _CACHE_BITS)
            cached = code.memory(self._cache)[slot * 3]
            with code.when(cached[0].value.differs(weight) | cached[1].value.differs(unit)):
                common = gcd(weight, unit)
                lowest = [each.apply("udiv", common) for each in (weight, unit)]
                cached.write([weight, unit, self._chances.number(code, lowest)])
            self._chance_ids.row(code, stop - count + place).value = cached[2].value
        self._weights.count(code).value = 0
        self._name_ids.row(code, self._first_move.push(code, [stop])).value = name

    def _write_cover(self, code: Code, place: Value, column: Value, stop: Value, row: list[Value]) -> None:
        """Numbers a range's members in rising order, and links new neighbours; then lengthens their reach."""
        key = code.memory(self._key)
        key.write(row)
        low, end = key[column].value, code.variable(stop)
        with code.loop(0, 2) as is_known:
            key[column].value, previous = low, code.variable(-1)
            with code.block(repeats=True) as covered:
                state, at = code.attempt("number", *key.read(len(row))), key[column].value
                with code.when(previous.value >= 0):
                    reach = self._reach.row(code, previous.value)[column]
                    with code.when(reach.value.equals(0)):
                        self._links.push(code, [place, previous.value, state])
                        reach.value = 1
                code.leave(covered, at >= stop - 1)
                reach, previous.value = self._reach.row(code, state)[column], state
                key[column].value = at + reach.value.intrinsic("smax", 1)
                with code.when(is_known):
                    reach.value = end.value - at
            end.value = key[column].value

    def _write_expand(self, code: Module, stop: Value) -> None:
        program, done = self._program, code.memory(self._done)
        with code.block(repeats=True):
            count, moves, number = self._rows.count(code).value, self._targets.count(code).value, done.value
            is_over = (count > min(self.max_states, 2**31)) | (moves > self.max_moves)
            code.give(0, (number >= stop) | (number >= count) | is_over | code.burn(program.work))
            tag, *fields = self._rows.row(code, number).read(self._packing.width)
            for _, rule in program.each_rule(terms := Terms(code, fields, self._size), tag):
                for choice, unit in terms.choices(rule):
                    for move, weight in terms.moves(rule, choice, unit):
                        self._write_arrival(terms, move, terms.word(weight))
                    if any(type(each) is not int for each in choice.name.fields):
                        name: Value | int = self._names.number(code, program.name(terms, choice))
                    else:
                        name = self._names.add(program.names.row(ir.decode(*choice.name)))  # type: ignore[arg-type]
                    code.attempt(self._store.address("close"), terms.word(unit), name)
                if self.with_choices:
                    own = self._first_choice.push(code, [self._first_move.count(code).value - 1])
                    self._choosers.row(code, own).value = rule.chooser
            done.value = number + 1

    def _write_arrival(self, terms: Terms, move: ir.Move, weight: Value) -> None:
        code, row = terms.code, self._program.target(terms, move, self._size)
        if move.spread is None:
            with code.when(weight.equals(0)):
                self._named.number(code, row)
            with code.when(weight):
                code.attempt(self._store.address("arrive"), weight, *row)
            return
        field, stop = move.spread[0], terms.word(move.spread[1])
        width = terms.word(ir.make("sub", move.spread[1], move.target.fields[field]))
        is_wide = (width > min(self.max_states, 2**31 - 1)) | (stop >= self._size - 1)
        code.leave(terms.fault, (width > 0).differs(weight.truth) | is_wide)
        with code.when(weight):
            place, address = _places(move.target.shape)[field], self._store.address
            target = code.attempt(address("spread"), place, field + 1, stop, *row)
            code.attempt(address("add"), weight, target)

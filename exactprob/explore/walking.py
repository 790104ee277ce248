"""Solving a game as it is walked, with no stored moves. Its only cycles may be self-loops.

Whatever a walk cannot answer, or the engine might refuse, raises DeclinedError: the game is then stored.
"""

import math
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from operator import sub
from typing import Any, NamedTuple

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import ExactProbError
from exactprob.base.running import progress
from exactprob.base.tuning import prefers
from exactprob.explore.assembly import FULL, MIXER, WORD, Blocks, Code, Place, Value, Vector
from exactprob.explore.compiled import LayoutError, Program
from exactprob.explore.emitter import WIDEST_LOOPED, Terms
from exactprob.explore.explorer import log
from exactprob.explore.goals import Arithmetic, Doubles, FixedPoint, Goal, Residues
from exactprob.explore.packed import SPELLING_BITS, key_of
from exactprob.model.model import MAXIMIZER
from exactprob.model.states import State
from exactprob.numbers.rationals import fixed
from exactprob.numbers.residues import reduce_modulo
from exactprob.rules import ir
from exactprob.rules.ir import Choice, DeclinedError, Rule, Shape, Term

# A cell is a word of these flags, and then a value. A state inherits the flags of the states it leads to.
_DONE, _OPEN, _FAULT, _DISORDER, _FAR, _MISSES, _PAID = (1 << bit for bit in range(7))
_OUTSIDE, _MET = 8, 32  # the first bits for the sides of a box, and for the states that a goal names
_FAILED = _FAULT | _DISORDER | _FAR | (1 << _MET) - (1 << _OUTSIDE)
_MOST_AXES = (_MET - _OUTSIDE) // 2
_MOST_SWEEPS = 6
_CELLS_PER_STATE = 256  # Python takes as long over a state as a sweep over so many cells
_MOST_TRIED = 2_000_000  # states that a search may take, to spare a sweep through a box that is nearly empty
_LONGEST_TRIAL = 1 << 27
_MOST_PLACES_IN_DOUBLES = 10

Row = Sequence[int]
Moves = Iterator[tuple[ir.Move, Term]]


class _Walker:
    """The work at one state. A subclass adds the order, and finds the cells."""

    def __init__(self, program: Program, goal: Goal, arithmetic: Arithmetic) -> None:
        self.program, self.goal, self.arithmetic = program, goal, arithmetic
        self.code, self.words = Code(), 1 + arithmetic.words
        self.scratch = array("q", [0] * self.words)
        for shape in program.rules:
            with self.code.function(f"end{program.packing.tags[shape]}", program.packing.width) as arguments:
                self._write_ending(self.code.memory(arguments[0]), shape, Terms(self.code, arguments[1:]))

    def successor(self, target: Sequence[Value]) -> Place:
        """The target's cell. Without one, it sets `flags` and leaves by `out`."""
        raise NotImplementedError

    def write_state(self, state: Sequence[Value], size: float, own: Place) -> None:
        code, self.state = self.code, state
        self.flags = code.variable(_DONE)
        with code.block() as self.out:
            with code.block() as fault:
                terms = Terms(code, state[1:], size, fault)
                for shape, rule in self.program.each_rule(terms, state[0], written_out=True):
                    self._write_rule(terms, shape, rule, own)
                code.leave(self.out)
            self.flags.value = _FAULT
        own.value = self.flags.value

    def _write_rule(self, terms: Terms, shape: Shape, rule: Rule, own: Place) -> None:
        code, arithmetic, goal = self.code, self.arithmetic, self.goal
        best, is_first = [code.variable(0) for _ in range(arithmetic.words)], code.variable(True)
        for choice, unit in terms.choices(rule):
            gain, pivot, *total = self._write_choice(terms, shape, choice, terms.moves(rule, choice, unit))
            with code.when(pivot.equals(0)):  # the engine judges a choice that waits, and a loop that pays
                code.leave(terms.fault, bool(rule.chooser) or (goal.refuses_loops and gain.truth))
                code.call(f"end{self.program.packing.tags[shape]}", own.address, *terms.fields)
                self.flags.value = own.value
                code.leave(self.out)
            value = arithmetic.divided(total, gain, pivot, terms.fault)
            if rule.chooser:
                assert not isinstance(arithmetic, Residues)  # which have no order
                better = arithmetic.best(rule.chooser == MAXIMIZER, value, [each.value for each in best])
                value, is_first.value = list(map(is_first.value.pick, value, better)), False
            _assign(best, value)
        own[1].write([each.value for each in best])
        is_target = self._write_target(terms, shape)
        if not goal.target:
            code.leave(terms.fault, is_target)  # a payoff is for an ending
            return
        with code.when(is_target):
            self.flags.value &= ~_MISSES
            self._write_amount(own, code.value(not goal.reward).word, code.value(1), terms.fault)

    def _write_choice(self, terms: Terms, shape: Shape, choice: Choice, moves: Moves) -> list[Value]:
        """Its gain, its pivot and the words of its sum."""
        code, arithmetic, here = self.code, self.arithmetic, ir.pattern_of(shape)
        gain, pivot, *total = code.variable(0), code.variable(0), *map(code.variable, arithmetic.empty(code))
        for move, term in moves:
            with code.when(weight := terms.word(term)), code.block() as is_loop:
                target = terms.row(self.program.packing, move.target)
                if self.goal.reward:
                    self._write_gain(terms, [here, choice.name, move.target], weight, gain)
                if move.target.shape == shape:
                    same = map(partial(ir.make, "eq"), move.target.fields, here.fields)
                    code.leave(is_loop, terms.truth(ir.all_of(same)))
                if move.target.shape in self.program.finals:
                    cell = code.memory(self.scratch)
                    code.call(f"end{target[0].name}", cell.address, *target[1:])
                else:
                    cell = self.successor(target)
                self.flags.value, pivot.value = self.flags.value | cell.value, pivot.value + weight
                value = cell[1].read(arithmetic.words)
                _assign(total, arithmetic.added([each.value for each in total], weight, value))
        return [each.value for each in (gain, pivot, *total)]

    def _write_gain(self, terms: Terms, move: list[ir.Pattern], weight: Value, gain: Place) -> None:
        """Adds what the move earns, times its weight and the goal's scale."""
        goal, code, patterns = self.goal, self.code, [move[each] for each in self.goal.arguments]
        fields = [terms.word(each) for pattern in patterns for each in pattern.fields]
        inner = Terms(code, fields, terms.size if len(patterns) < 2 else WORD, terms.fault)
        for case in inner.cases(goal.reward[tuple(each.shape for each in patterns)]):
            amount = inner.word(ir.make("mul", case.value.numerator, goal.scale // case.value.denominator))
            code.leave(terms.fault, bool(goal.target and goal.must_reach) and amount < 0)  # it is refused
            self.flags.value |= amount.truth.pick(_PAID, 0)
            earned, is_lost = weight.checked("mul", amount)
            gain.value, is_over = gain.value.checked("add", earned)
            code.leave(terms.fault, is_lost | is_over)

    def _write_target(self, terms: Terms, shape: Shape) -> Any:
        """Whether the state is a target, or one that a payoff names."""
        goal, found = self.goal, self.code.variable(False)
        for bit, term in enumerate(goal.named_in(shape), _MET):
            self.flags.value |= terms.truth(term).pick(1 << bit, 0)
            found.value |= terms.truth(term)
        for case in terms.cases(goal.target[shape,]) if goal.target else ():
            found.value = terms.truth(case.value)
        return found.value

    def _write_ending(self, own: Place, shape: Shape, terms: Terms) -> None:
        code, goal, own.value = self.code, self.goal, _FAULT  # until all is checked
        self.flags, top, bottom = map(code.variable, [_DONE, 0, 1])
        if shape in self.program.finals:
            list(terms.cases(self.program.rules[shape]))  # the step function might fail there
        is_target = self._write_target(terms, shape)
        if goal.target and goal.reward and goal.must_reach:
            self.flags.value |= is_target.pick(0, _MISSES)
        elif goal.target and not goal.reward:
            top.value = is_target.word
        for case in terms.cases(goal.payoff[shape,]) if goal.payoff else ():
            sign = ir.make("ite", ir.make("lt", case.value.denominator, 0), -1, 1)
            top.value = terms.word(ir.make("mul", ir.make("mul", case.value.numerator, goal.scale), sign))
            bottom.value = terms.word(ir.make("mul", case.value.denominator, sign))
        self._write_amount(own, top.value, bottom.value, terms.fault)
        own.value = self.flags.value

    def _write_amount(self, own: Place, top: Value, bottom: Value, fault: str) -> None:
        self.code.leave(fault, bottom <= 0)
        own[1].write(self.arithmetic.divided(self.arithmetic.empty(self.code), top, bottom, fault))


def _assign(places: Sequence[Place], values: Sequence[Value]) -> None:
    for place, value in zip(places, values, strict=True):
        place.value = value


class Box(NamedTuple):
    """The ranges of a row's entries, the tag's counted in kins; and a guess at an order that moves obey."""

    sides: list[range]
    order: list[tuple[int, int]]  # the axes, slowest first, each with the sign of its changes
    layers: int  # of the slowest axis, that one move may span

    @property
    def volume(self) -> int:
        return math.prod(side.stop - side.start for side in self.sides)

    @property
    def window(self) -> int:
        slowest = self.sides[self.order[0][0]]
        cells = min(self.layers + 1, len(slowest)) * self.volume // len(slowest)
        return 1 << (cells - 1).bit_length()

    def grown(self, flags: int) -> "Box":
        sides = []
        for axis, side in enumerate(self.sides):
            below, above = ((flags >> _OUTSIDE + 2 * axis + x & 1) * (len(side) // 2 + 1) for x in (0, 1))
            sides.append(range(side.start - below, side.stop + above))
        return Box(sides, self.order, self.layers * (4 if flags & _FAR else 1))


class Sweep(_Walker):
    """Every cell of a box in order, keeping only a window of them. Each move checks the box and the order.

    Many cells cannot be reached. Their failures matter only if a start inherits them.
    """

    def __init__(self, program: Program, goal: Goal, arithmetic: Arithmetic, box: Box) -> None:
        super().__init__(program, goal, arithmetic)
        self._box, self._ring = box, array("q", [0]) * (box.window * self.words)
        self._cursor, self._strides, stride = array("q", [0]), {}, box.volume
        for axis, _ in box.order:
            self._strides[axis] = stride = stride // len(box.sides[axis])
        self._runs = {axis: box.sides[axis][::-sign] for axis, sign in box.order}
        with self.code.function("sweep", 1) as (stop,):
            self._write_sweep(stop)

    def cell_of(self, start: Row) -> Row:
        index = sum(run.index(key_of(start)[axis]) * self._strides[axis] for axis, run in self._runs.items())
        with progress("solving", index + 1) as advance:
            while (before := self._cursor[0]) <= index:
                self.code.run("sweep", index + 1)
                advance(self._cursor[0] - before)
        log("swept %s cells, of which %s are kept", f"{index + 1:,}", f"{self._box.window:,}")
        at = index % self._box.window * self.words
        return self._ring[at : at + self.words]

    def successor(self, target: Sequence[Value]) -> Place:
        code, box, distance = self.code, self._box, self.code.value(0)
        for axis, sign in box.order:
            side, here, there = box.sides[axis], key_of(self.state)[axis], key_of(target)[axis]
            if here.name != there.name:
                with code.when((there - side.start).is_past(len(side))):
                    self.flags.value |= (there < side.start).pick(1, 2) << _OUTSIDE + 2 * axis
                    code.leave(self.out)
                distance += (there - here) * (sign * self._strides[axis])
        with code.when((distance - 1).is_past(box.window - 1)):
            self.flags.value |= (distance > 0).pick(_FAR, _DISORDER)
            code.leave(self.out)
        return self._cell(self._at - distance)

    def _cell(self, index: Value) -> Place:
        return self.code.memory(self._ring)[(index & self._box.window - 1) * self.words]

    def _write_sweep(self, stop: Value) -> None:
        code, cursor, runs = self.code, self.code.memory(self._cursor), self._runs
        first, fields = cursor.value, {}
        for axis, run in sorted(runs.items()):
            digit = first.apply("udiv", self._strides[axis]).apply("urem", len(run))
            fields[axis] = code.variable(digit * run.step + run.start if len(run) > 1 else run.start)
        size = max(max(abs(run[0]), abs(run[-1])) for run in runs.values())
        with code.loop(first, stop) as self._at:
            state = [each.value for each in fields.values()]
            self.write_state([state[0] << SPELLING_BITS, *state[1:]], size, self._cell(self._at))
            with code.block() as carried:
                for axis, run in reversed(runs.items()):
                    if len(run) > 1:
                        fields[axis].value = state[axis] + run.step
                        code.leave(carried, state[axis].differs(run[-1]))
                        fields[axis].value = run.start
            cursor.value = self._at + 1
            code.give(0, code.burn(self.program.work) < 0)


class Search(_Walker):
    """Depth first. A state is worked out again whenever a successor that it lacked is done."""

    def __init__(self, program: Program, goal: Goal, arithmetic: Arithmetic, axis: int) -> None:
        super().__init__(program, goal, arithmetic)
        code, width = self.code, program.packing.width
        self.blocks, self.stack = Blocks("q", width, axis, ("q", self.words)), Vector("q", 1 + width)
        self.count = array("q", [0])
        with code.function("open", width) as row:
            self._push(index := self.blocks.index(code, row), row)
            code.give(index)
        with code.function("search"), code.block(repeats=True):
            code.give(0, (depth := self.stack.count(code).value).equals(0) | (code.burn(program.work) < 0))
            with code.block() as self._again:
                index, *state = self.stack.read(code, depth - 1)
                self.write_state(state, WORD, own := self.blocks.cell(code, index))
                code.give(own.value, own.value & _FAILED)
                self.stack.count(code).value = depth - 1
                code.memory(self.count).value += 1

    def cell_of(self, start: Row, most: float) -> Row | None:
        """None if it needs more states than that."""
        self._make_room()
        index, stack, done = self.code.run("open", *start), self.stack, self.count
        with progress("solving", None, unit="states") as advance:
            while len(stack):
                before = done[0]
                if (flags := self.code.run("search")) not in (0, FULL):
                    self.program.faulty = self.program.packing.state(stack[len(stack) - 1][1:])
                    return [flags]
                advance(done[0] - before)
                if done[0] + len(stack) > most:
                    return None
                self._make_room()
        log("searched %s states", f"{done[0]:,}")
        return self.blocks.read(index)

    def successor(self, target: Sequence[Value]) -> Place:
        code = self.code
        cell = self.blocks.cell(code, index := self.blocks.index(code, target))
        with code.when((cell.value & _DONE).equals(0)):
            self.flags.value = _DISORDER
            code.leave(self.out, cell.value)
            self._push(index, target)
            code.leave(self._again)
        return cell

    def _push(self, index: Value, row: Sequence[Value]) -> None:
        self.stack.push(self.code, [index, *row])
        self.blocks.cell(self.code, index).value = _OPEN

    def _make_room(self) -> None:
        if self.blocks.is_wasteful(self.count[0] + len(self.stack)):
            raise LayoutError
        if self.blocks.keys.size + self.stack.size > limits.MAX_WALKED_BYTES:
            raise DeclinedError("so many states")
        self.blocks.keys.make_room()
        self.stack.make_room()


class Walk:
    """One goal in one game. Trial plays suggest a way to walk it, and decide no answer."""

    def __init__(self, program: Program, start: State, goal: Goal) -> None:
        self._program, self.goal, self._start = program, goal, program.packing.row(start)
        self._samples: list[Row] = []
        self._has_failed = False
        self._in_doubles: tuple[mpq, mpq] | None = None
        if len(program.packing.kins) < len(program.packing.tags):
            raise DeclinedError("equal states that are spelled in two ways")
        if program.widest > WIDEST_LOOPED or program.packing.shapes[self._start[0]] not in program.rules:
            raise DeclinedError("a wide Between, or a long start")
        self._box = self._tried_box()
        with program.surroundings.restored():
            for row in self._samples[:: len(self._samples) // 40 + 1][::-1]:
                program.check(row)
        goal.check(self._samples)

    @staticmethod
    def of(program: Program, start: State, **goal: Any) -> "Walk | None":
        try:
            return Walk(program, start, Goal(program, **goal))
        except (DeclinedError, ExactProbError) as error:
            log("the game is stored, because of %s %s", error, getattr(error, "place", ""))
        return None

    def is_sound(self) -> bool:
        """Whether a walk gets through, so that the engine would refuse nothing."""
        self._in_doubles = self._in_doubles or self.bounds(Doubles())
        return self._in_doubles is not None

    def answer(self, prime: int | None, places: int | None) -> int | str | None:
        """The residue or the decimal, or None if the game must be stored for it."""
        if prime is not None and prime < Residues.longest_prime and not self._program.has_choices:
            found = self.bounds(Residues(prime)) if self.goal.scale % prime else None
            return reduce_modulo(found[0], prime) if found else None
        if places is None or places > FixedPoint.most_places:
            return None
        if places <= _MOST_PLACES_IN_DOUBLES:
            self.is_sound()
        return _rounded(self._in_doubles, places) or _rounded(self.bounds(FixedPoint(places)), places)

    def bounds(self, arithmetic: Arithmetic) -> tuple[mpq, mpq] | None:
        """What `arithmetic.read` gives, for the start."""
        if not self._has_failed:
            try:
                return self._bounds(arithmetic)
            except DeclinedError as error:
                self._has_failed = True
                log("the game is stored, because of %s", error)
        return None

    def _bounds(self, arithmetic: Arithmetic) -> tuple[mpq, mpq]:
        goal, box, cell = self.goal, self._box, None
        if box and not self._program.is_dense:
            cell = self._searched(arithmetic, min(box.volume // _CELLS_PER_STATE, _MOST_TRIED))
        flags, *value = cell or self._swept(arithmetic) or self._searched(arithmetic, math.inf) or [_FAULT]
        if flags & _FAILED:
            raise DeclinedError("a cycle" if flags & _DISORDER else "a state that machine code cannot solve")
        if flags & _MISSES or flags >> _MET != (1 << len(goal.named)) - 1:
            raise DeclinedError("a target that may be missed, or a state that is never reached")
        if goal.must_pay and not flags & _PAID:
            raise DeclinedError("a reward that is never paid")
        low, high = arithmetic.read(value)
        return low / goal.scale, high / goal.scale

    def _swept(self, arithmetic: Arithmetic) -> Row | None:
        for _ in range(_MOST_SWEEPS * prefers("sweep", True)):
            if not (box := self._box) or box.volume > limits.MAX_SWEPT_CELLS:
                break
            if box.window * 8 * (1 + arithmetic.words) > limits.MAX_WALKED_BYTES:
                break
            cell = Sweep(self._program, self.goal, arithmetic, box).cell_of(self._start)
            if not cell[0] & _FAILED:
                return cell
            self._box = None if cell[0] & (_FAULT | _DISORDER) else box.grown(cell[0])
        return None

    def _searched(self, arithmetic: Arithmetic, most: float) -> Row | None:
        for axis in (self._program.axis, 0) if prefers("search", True) else ():
            with suppress(LayoutError):
                return Search(self._program, self.goal, arithmetic, axis).cell_of(self._start, most)
        return None

    def _tried_box(self) -> Box | None:
        """One that holds a play at random, and plays that push each field up and down."""
        start, ends = self._start, array("q", [each for each in key_of(self._start) for _ in "ab"])
        play, offsets = self._player(ends), set[Row]()
        aims = [(0, 0), *((axis, sign) for axis in range(1, min(len(start), _MOST_AXES)) for sign in (1, -1))]
        unfinished = {aim: row for aim in aims if (row := self._try(play, aim, offsets))}
        if len(start) > _MOST_AXES or not (order := _order(offsets, _sides(ends))):
            return None
        for (axis, sign), row in unfinished.items():
            steps, self._program.here[:] = 0, array("q", row)
            is_useful = sign * (row[axis] - start[axis]) > 0 or not axis
            while is_useful and (done := play(axis, sign, WORD - 1)):
                if (steps := steps + done) > _LONGEST_TRIAL:
                    raise DeclinedError("so long a play")
                if steps > _MOST_TRIED and Box(_sides(ends), order, 0).volume > limits.MAX_SWEPT_CELLS:
                    raise DeclinedError("so long a play in so large a box")
        layers = max((abs(each[order[0][0]]) for each in offsets), default=0)
        return Box(_sides(ends), order, layers) if max(map(abs, ends)) < WORD // 4 else None

    def _try(self, play: Callable[..., int], aim: tuple[int, int], offsets: set[Row]) -> Any:
        """Sample the first steps of a play, ever more sparsely. Returns its state, unless it is over."""
        program, row, first = self._program, self._start, len(self._samples)
        for count in [1] * (48 if aim == (0, 0) else 2) + [2**power for power in range(1, 14)]:
            if row in self._samples[first:]:
                raise DeclinedError("a cycle")
            self._samples.append(row)
            if not program.list_moves(row):
                return None
            for weight, _, _, *target in program.listed_moves:
                if weight and program.packing.shapes[target[0]] not in program.finals:
                    offsets.add(tuple(map(sub, key_of(target), key_of(row))))
            if not play(*aim, count):
                return None
            row = program.here.tolist()
        return row

    def _player(self, ends: "array[int]") -> Callable[..., int]:
        """It takes steps from `program.here`, and returns how many. It avoids self-loops and last states."""
        program, code = self._program, self._program.new_lister()
        moves, width = program.listed_moves, program.packing.width
        with code.function("play", 3) as (axis, sign, steps):
            here, dice = code.memory(program.here), code.variable(steps)
            with code.loop(0, steps) as done:
                code.give(done, code.call("list"))
                best, picked = code.variable(-WORD), code.variable(-1)
                with code.loop(0, moves.count(code).value) as number, code.block() as skipped:
                    weight, _, _, *target = (move := moves.row(code, number)).read(3 + width)
                    is_new = code.value(False)
                    for a, b in zip(target, here.read(width), strict=True):
                        is_new |= a.differs(b)
                    code.leave(skipped, ~(is_new & weight.truth))
                    for shape in program.finals:
                        code.leave(skipped, target[0].equals(program.packing.tags[shape]))
                    for place, each in enumerate(key_of(target)):
                        low, high = (side := code.memory(ends)[2 * place]).read(2)
                        side.write([low.intrinsic("smin", each), high.intrinsic("smax", each)])
                    dice.value = (dice.value + here[axis].value + here[width - 1].value + 1) * MIXER
                    score = ((move[3][axis].value - here[axis].value) * sign << 16) + (dice.value >> 48)
                    picked.value = (score > best.value).pick(number, picked.value)
                    best.value = score.intrinsic("smax", best.value)
                code.give(done, picked.value < 0)
                here.write(moves.row(code, picked.value)[3].read(width))
                code.give(done + 1, code.burn(program.work) < 0)
            code.give(steps)
        return partial(code.run, "play")


def _rounded(bounds: tuple[mpq, mpq] | None, places: int) -> str | None:
    return text if bounds and (text := fixed(bounds[0], places)) == fixed(bounds[1], places) else None


def _sides(ends: Sequence[int]) -> list[range]:
    """A side that nearly reaches down to 0 most likely does."""
    return [range(0 if 0 < 8 * a < b else a, b + 1) for a, b in zip(ends[::2], ends[1::2], strict=True)]


def _order(offsets: set[Row], sides: list[range]) -> list[tuple[int, int]] | None:
    """Each axis changes one way in the moves that the slower ones leave alone. Short windows go first."""
    order: dict[int, int] = {}
    while offsets := {each for each in offsets if any(each) and not any(each[axis] for axis in order)}:
        fits = []
        for axis, (side, steps) in enumerate(zip(sides, zip(*offsets, strict=True), strict=True)):
            if any(steps) and min(steps) * max(steps) >= 0:
                span = (1 + max(map(abs, steps))) / (side.stop - side.start)
                fits.append((round(math.log2(span) / 2), steps.count(0), axis, 1 if max(steps) > 0 else -1))
        if not fits:
            return None
        _, _, axis, order[axis] = min(fits)
    return [*order.items(), *((axis, 1) for axis in range(len(sides)) if axis not in order)]

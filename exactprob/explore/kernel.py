"""The machine code that follows a program's tree, for each state. It is the same for every function.

A packed state is a row of integers: its tag, its fields, and zeros. A hash table finds equal rows. Its
entries hold a row's number plus 1 in the bits of the table's mask, and part of the hash above those.
"""

from typing import Any

import numpy as np

from exactprob.base.arrays import Array
from exactprob.base.compiling import compiled, helper, intrinsic
from exactprob.rules import values as path
from exactprob.rules.values import SHAPE_BITS

# Why a kernel returned: it is done; the path is not in the tree, or a result does not fit; the path is, but
# the real function must take over; a table needs more rows; the states need 64 bits.
DONE, UNSEEN, CALL, FULL, NARROW = 0, -1, -2, -3, -4
# The places in `counts`. From CHOOSERS on, they count what is in the buffers.
EXPANDED, STATES, CHANCES, CHOOSERS, CHOICES, MOVES, RANGES, LINKS, NAMED = range(9)

_LARGE, _MOST_FIELDS, _SHAPE_MASK = path.LARGE, path.MOST_FIELDS, (1 << SHAPE_BITS) - 1
_u = np.uint64


@intrinsic
def _borrowed(typing_context: Any, arrays: Any) -> Any:
    """The caller's arrays without their reference counts, whose upkeep would take most of the time."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        views = []
        for place, kind in enumerate(arrays):
            view = context.make_array(kind)(context, builder, builder.extract_value(arguments[0], place))
            view.meminfo = view.meminfo.type(None)
            views.append(view._getvalue())
        return context.make_tuple(builder, arrays, views)

    return arrays(arrays), generate


@helper
def _mix(mixed: Any, field: int) -> Any:
    return (mixed ^ (mixed >> _u(29))) * _u(0x9E3779B97F4A7C15) + _u(field)


@helper
def _hash(key: Array, width: int) -> Any:
    mixed = _u(key[0] >> SHAPE_BITS)
    for column in range(1, width):
        mixed = _mix(mixed, key[_u(column)])
    return mixed


@helper
def _top(mixed: Any) -> int:
    """32 bits that depend on all the fields."""
    return int(np.int64(_mix(mixed, 0) >> _u(32)))


@helper
def _number(key: Array, mixed: Any, rows: Array, table: Array, count: int) -> int:
    """The key's row. A new key becomes row `count`, or gives FULL if there is no such row."""
    width, mask, hashed = rows.shape[1], len(table) - 1, _top(mixed)
    slot = hashed & mask
    while table[_u(slot)]:
        entry = np.int64(table[_u(slot)])
        if (entry ^ hashed) <= mask:
            row, column = _u((entry & mask) - 1), 1
            while column < width and rows[row, _u(column)] == key[_u(column)]:
                column += 1
            if column == width and not (rows[row, 0] ^ key[0]) >> SHAPE_BITS:
                return int(entry & mask) - 1
        slot = (slot + 1) & mask
    if count >= len(rows):
        return FULL
    for column in range(width):
        if key[
            _u(column)
        ]:  # unused rows hold zeros, and the test keeps so short a loop from being vectorised
            rows[_u(count), _u(column)] = key[_u(column)]
    table[_u(slot)] = hashed & ~mask | count + 1
    return count


@compiled
def index_rows(rows: Array, count: int, table: Array) -> None:
    """Fill an empty table with the first rows, which differ."""
    rows, table = _borrowed((rows, table))
    mask = len(table) - 1
    for row in range(count):
        hashed = _top(_hash(rows[row], rows.shape[1]))
        slot = hashed & mask
        while table[_u(slot)]:
            slot = (slot + 1) & mask
        table[_u(slot)] = hashed & ~mask | row + 1


@compiled
def number_row(key: Array, rows: Array, table: Array, count: int) -> int:
    return int(_number(key, _hash(key, len(key)), rows, table, count))


@helper
def _follow(code: Array, registers: Array, at: int) -> int:  # noqa: C901
    """The leaf that the path ends in, or UNSEEN or CALL. Every result is as in Python, and below LARGE."""
    while at >= 0:
        here = _u(at)
        operation, a, b = code[here, 0], registers[_u(code[here, 1])], registers[_u(code[here, 2])]
        at += 1
        if operation == path.GUARD:
            if a != b:
                at = code[here, _u(3 + (a >> min(code[here, 5], 63) & 1))]
            continue
        if operation == path.LEAF:
            return int(code[here, 3])
        if operation == path.EQUAL:
            a = a == b
        elif operation == path.LESS:
            a = a < b
        elif operation == path.ADD:
            a += b
        elif operation == path.SUB:
            a -= b
        elif operation == path.MUL:
            a = a * b if abs(float(a) * float(b)) < 2 * _LARGE else _LARGE
        elif operation == path.DIV:
            a = a // b if b else _LARGE
        elif operation == path.MOD:
            a = a % b if b else _LARGE
        elif operation == path.AND:
            a &= b
        elif operation == path.OR:
            a |= b
        elif operation == path.XOR:
            a ^= b
        elif operation == path.SHL:
            a = a << b if 0 <= b < 60 and abs(a) < _LARGE >> b else _LARGE
        elif operation == path.SHR:
            a = a >> min(b, 63) if b >= 0 else _LARGE
        elif operation == path.MIN:
            a = min(a, b)
        elif operation == path.MAX:
            a = max(a, b)
        elif operation == path.LOAD:
            a = registers[_u(code[here, 2] + a)] if 0 <= a < code[here, 4] else _LARGE
        else:
            a = _search(registers, code[here, 2], code[here, 4], a)
        if abs(a) >= _LARGE:
            return UNSEEN
        registers[_u(code[here, 3])] = a
    return UNSEEN


@helper
def _search(registers: Array, first: int, size: int, wanted: int) -> int:
    """The place in a sorted column, or its size."""
    low, high = 0, size + 0
    while low < high:
        middle = (low + high) >> 1
        if registers[_u(first + middle)] < wanted:
            low = middle + 1
        else:
            high = middle
    return low if low < size and registers[_u(first + low)] == wanted else size


@helper
def _term(leaves: Array, at: int, registers: Array) -> int:
    return int(registers[_u(leaves[_u(at)])] + leaves[_u(at + 1)])


@helper
def _fill(key: Array, leaves: Array, at: int, registers: Array) -> tuple[Any, int]:
    """Put the leaf's row into the key. Returns its hash, and the OR of the fields' sizes."""
    tag, size, longest = leaves[_u(at)], leaves[_u(at + 1)], 0
    key[0], mixed = tag, _u(tag >> SHAPE_BITS)
    for column in range(1, len(key)):
        field = _term(leaves, at + 2 * column, registers) if column <= size else 0
        key[_u(column)], mixed = field, _mix(mixed, field)
        longest |= abs(field)
    return mixed, longest


@helper
def _load(registers: Array, first: int, rows: Array, state: int) -> None:
    for column in range(1, rows.shape[1]):
        registers[_u(first + column - 1)] = rows[_u(state), _u(column)]


@helper
def _sum(a: int, b: int, c: int, d: int) -> tuple[int, int]:
    """a/b + c/d, for two fractions from 0 to 1. The denominator is 0 if it would not fit."""
    if b == d or not a:
        return a + c, d
    common, rest = b, d
    while rest:
        common, rest = rest, common % rest
    if float(b // common) * float(d) >= _LARGE:
        return 0, 0
    return a * (d // common) + c * (b // common), b // common * d


@helper
def _cover(key: Array, column: int, field: int, stop: int, store: tuple[Array, ...], counts: Array) -> int:
    """Number a range's members in rising order, and link new neighbours. Returns DONE or FULL.

    `reach` says how many members after a state are linked already, and is lengthened as in union-find.
    """
    rows, table, reach, links = store
    low, end = key[column], stop
    for is_known in range(2):
        key[column], state = low, -1
        while True:
            following = _number(key, _hash(key, len(key)), rows, table, counts[STATES])
            if following == FULL or counts[LINKS] == len(links):
                return FULL
            counts[STATES] += following == counts[STATES]
            if state >= 0 and not reach[state, column]:
                link = counts[LINKS]
                links[link, 0], links[link, 1], links[link, 2] = field, state, following
                counts[LINKS], reach[state, column] = link + 1, 1
            if key[column] >= stop - 1:
                break
            state, distance = following, max(1, reach[following, column])
            if is_known:
                reach[state, column] = end - key[column]
            key[column] += distance
        end = key[column]
    return DONE


@compiled
def expand(  # noqa: C901
    program: tuple[Array, ...],
    store: tuple[Array, ...],
    chance_store: tuple[Array, ...],
    buffers: tuple[Array, ...],
    scratch: tuple[Array, ...],
    limits: tuple[int, ...],
) -> int:
    """Expand states breadth first, as `Explorer` does, until the buffers or a limit say otherwise.

    A state that fails on the way leaves no choice behind. It may have numbered some next states, which
    expanding it again numbers alike. A chance has the id ~row, and a range the target ~place.
    """
    code, leaves, registers, roots = _borrowed(program)
    rows, table, reach, links = _borrowed(store)
    chances, chance_table = _borrowed(chance_store)
    choosers, choice_ends, names, move_ends, targets, ids, ranges, named = _borrowed(buffers)
    counts, key, chance, numerators, denominators = _borrowed(scratch)
    last, max_states, max_moves, bound, first_range = limits
    room, previous = len(numerators), 0  # where the previous choice begins, whose chances are tried first
    while counts[EXPANDED] < min(last, counts[STATES]):
        choice, move, spread = counts[CHOICES], counts[MOVES], counts[RANGES]
        if max(choice, move, counts[NAMED]) + room > len(targets):
            break
        _load(registers, 0, rows, counts[EXPANDED])
        at = _follow(code, registers, roots[_u(rows[_u(counts[EXPANDED]), 0] & _SHAPE_MASK)])
        if at < 0:
            return int(at)
        chooser, choice_count = leaves[_u(at)], leaves[_u(at + 1)]
        at += 2
        for _ in range(choice_count):
            names[_u(choice)], move_count = leaves[_u(at)], leaves[_u(at + 1)]
            at += 2
            size, total, unit, own_ranges = 0, 0, 1, spread
            for _ in range(move_count):
                numerator, denominator = _term(leaves, at, registers), _term(leaves, at + 2, registers)
                stop, field, column = _term(leaves, at + 4, registers), leaves[_u(at + 6)], leaves[_u(at + 7)]
                mixed, longest = _fill(key, leaves, at + 8, registers)
                at += 10 + 2 * leaves[_u(at + 9)]
                if longest | abs(stop) >= bound:
                    return CALL if bound == _LARGE else NARROW
                if not 0 <= numerator <= denominator or not 0 < denominator < _LARGE:
                    return CALL
                width = stop - key[_u(column)] if column else 1
                if numerator:
                    total, unit = _sum(total, unit, numerator, denominator)
                    if not unit or total > unit or not 0 < width <= max_states:
                        return CALL
                elif width > 1:
                    return CALL
                target = _number(key, mixed, rows, table, counts[STATES] if numerator else len(rows))
                if not numerator:
                    if target == FULL and width == 1:
                        for place in range(len(key)):
                            named[counts[NAMED], place] = key[place]
                        counts[NAMED] += 1
                    continue
                if target == FULL:
                    return FULL
                counts[STATES] += target == counts[STATES]
                if width > 1:
                    if _cover(key, column, field, stop, (rows, table, reach, links), counts) == FULL:
                        return FULL
                    ranges[spread, 0], ranges[spread, 1], ranges[spread, 2] = field, target, width
                    same = own_ranges
                    while ranges[same, 0] != field or ranges[same, 1] != target or ranges[same, 2] != width:
                        same += 1
                    target, spread = ~(first_range + same), max(spread, same + 1)
                place = 0
                while place < size and targets[_u(move + place)] != target:
                    place += 1
                if place < size:
                    merged = numerators[_u(place)], denominators[_u(place)]
                    numerator, denominator = _sum(merged[0], merged[1], numerator, denominator)
                    if not denominator:
                        return CALL
                size = max(size, place + 1)
                targets[_u(move + place)] = target
                numerators[_u(place)], denominators[_u(place)] = numerator, denominator
            if total != unit and (move_count or chooser):
                return CALL
            for place in range(size):
                numerator, denominator = numerators[_u(place)], denominators[_u(place)]
                row = ~np.int64(ids[_u(previous + place)]) if previous + place < move else 0
                if (
                    row >= counts[CHANCES]
                    or chances[_u(row), 1] != numerator
                    or chances[_u(row), 2] != denominator
                ):
                    chance[1], chance[2] = numerator, denominator
                    mixed = _mix(_mix(_u(0), numerator), denominator)
                    row = _number(chance, mixed, chances, chance_table, counts[CHANCES])
                    if row == FULL:
                        return FULL
                    counts[CHANCES] += row == counts[CHANCES]
                ids[_u(move + place)] = ~row
            previous = move
            move += size
            move_ends[_u(choice)] = move
            choice += 1
        choosers[_u(counts[CHOOSERS])], choice_ends[_u(counts[CHOOSERS])] = chooser, choice
        counts[CHOICES], counts[MOVES], counts[RANGES] = choice, move, spread
        counts[CHOOSERS] += 1
        counts[EXPANDED] += 1
        if counts[STATES] > max_states or move > max_moves:
            break
    return DONE


@compiled
def evaluate(
    program: tuple[Array, ...],
    work: tuple[Array, ...],
    results: tuple[Array, ...],
    last: int,
) -> int:
    """A call is a root and one or two states. Its id is its result's row. `counts` counts both."""
    code, leaves, registers, roots = _borrowed(program)
    rows, calls, ids, counts = _borrowed(work)
    values, table, key = _borrowed(results)
    while counts[0] < last:
        call = _u(counts[0])
        for place in range(1, calls.shape[1]):
            _load(registers, (place - 1) * _MOST_FIELDS, rows, calls[call, place])
        at = _follow(code, registers, roots[_u(calls[call, 0])])
        if at < 0:
            return int(at)
        mixed, longest = _fill(key, leaves, at, registers)
        if longest >= _LARGE:
            return CALL
        row = _number(key, mixed, values, table, counts[1])
        if row == FULL:
            return FULL
        counts[1] += row == counts[1]
        ids[call] = row
        counts[0] += 1
    return DONE

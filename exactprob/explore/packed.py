"""States as rows of integers, and a user's function of many states at once."""

import random
import sys
from array import array
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import cached_property, partial
from itertools import chain, repeat
from operator import is_
from types import CellType, CodeType, FunctionType, MethodType
from typing import TYPE_CHECKING, Any

from gmpy2 import mpq

from exactprob.explore.assembly import RowSet, Vector
from exactprob.explore.emitter import WORD, Module, Terms, terms_in
from exactprob.model.states import IndexedStates, State
from exactprob.rules import ir
from exactprob.rules.functions import CACHE
from exactprob.rules.ir import Case, DeclinedError, Pattern, Shape
from exactprob.rules.reader import Reader

if TYPE_CHECKING:
    from exactprob.base.arrays import Array

SPELLING_BITS = 8
_DECODED_AT_ONCE = 1 << 15
_MOST_KINDS_OF_CALL = 256
_LIBRARIES = {*sys.stdlib_module_names, "exactprob", "gmpy2", "numpy", "sympy"} - {"__main__"}
_PARTS: dict[type, list[str]] = {
    FunctionType: ["__code__", "__closure__", "__defaults__", "__kwdefaults__"],
    MethodType: ["__func__", "__self__"],
    partial: ["func", "args", "keywords"],
}


class Packing:
    """A row is a tag, the state's fields, and zeros. The tags of equal states differ only in spelling."""

    def __init__(self, shapes: Collection[Shape]) -> None:
        self.width = 1 + max(len(shape.limits) for shape in shapes)
        self.shapes: dict[int, Shape] = {}
        self.tags: dict[Shape, int] = {}
        self.kins: dict[Hashable, list[int]] = {}
        for shape in shapes:
            self.tag(shape)

    def tag(self, shape: Shape) -> int:
        if shape not in self.tags:
            kin = self.kins.setdefault(shape.kin, [])
            if len(kin) >> SPELLING_BITS:
                raise DeclinedError("so many spellings of a state")
            kin.append(kin[-1] + 1 if kin else len(self.kins) - 1 << SPELLING_BITS)
            self.tags[shape], self.shapes[kin[-1]] = kin[-1], shape
        return self.tags[shape]

    def parts(self, state: State) -> tuple[Shape, list[int]]:
        """A state that fits no row is a constant, with a tag of its own."""
        shape, fields = ir.encode(state)
        if len(fields) >= self.width or not all(-WORD <= each < WORD for each in fields):
            shape, fields = Shape("constant", type(state), (state,)), []
        return shape, fields + [0] * (self.width - 1 - len(fields))

    def row(self, state: State) -> list[int]:
        shape, fields = self.parts(state)
        return [self.tag(shape), *fields]

    def rows_like(self, state: State) -> list[list[int]]:
        """Every row that an equal state may have."""
        try:
            shape, fields = self.parts(_plain(state))
        except DeclinedError:
            return []
        return [[tag, *fields] for tag in self.kins.get(shape.kin, ())]

    def state(self, row: Sequence[int]) -> Any:
        return ir.decode(self.shapes[row[0]], row[1:])


def _plain(state: Any) -> Any:
    """The equal state of built-in types, as 2 is for 2.0."""
    if isinstance(state, (tuple, frozenset)):
        return (tuple if isinstance(state, tuple) else frozenset)(map(_plain, state))
    if isinstance(state, str):
        return "".join(state)
    with suppress(TypeError, ValueError, ArithmeticError):
        return int(state) if state == int(state) else state
    return state


class PackedStates(IndexedStates):
    """They become Python objects only when they are asked for."""

    def __init__(self, packing: Packing, rows: Vector) -> None:
        self.packing, self.rows = packing, rows

    def __reduce__(self) -> Any:
        return PackedStates, (self.packing, self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        number = range(len(self))[index]
        return list(self.take(number)) if isinstance(number, range) else self.packing.state(self.rows[number])

    def __iter__(self) -> Iterator[State]:
        return self.take(range(len(self)))

    def find(self, state: State) -> int | None:
        half = 1 << 8 * self.rows.items.itemsize - 1
        rows = (row for row in self.packing.rows_like(state) if all(-half <= each < half for each in row))
        return next((number for row in rows if (number := self._index(row)) >= 0), None)

    def take(self, numbers: Sequence[int]) -> Iterator[State]:
        parts = (numbers[at : at + _DECODED_AT_ONCE] for at in range(0, len(numbers), _DECODED_AT_ONCE))
        return chain.from_iterable(map(self._decoded, parts))

    @property
    def matrix(self) -> "Array":
        import numpy as np

        return np.asarray(self.rows.items).reshape(-1, self.packing.width)

    @cached_property
    def _index(self) -> Callable[[Sequence[int]], int]:
        return RowSet(self.rows.items.typecode, self.packing.width, self.rows.items).find

    def _decoded(self, numbers: Sequence[int]) -> Iterator[State]:
        rows = self.matrix[numbers]
        tags = rows[:, 0].tolist()
        by_tag = {
            tag: _column(self.packing.shapes[tag], iter(rows[rows[:, 0] == tag].T[1:])) for tag in {*tags}
        }
        return map(next, map(by_tag.__getitem__, tags))


def _column(shape: Shape, fields: "Iterator[Array]") -> Iterator[Any]:
    """`ir.decode` for many rows at once."""
    if shape.form == "number":
        return map(shape.kind, next(fields).tolist())
    if shape.form == "tuple" and shape.parts:
        items = zip(*[_column(each, fields) for each in shape.parts], strict=False)
        return items if shape.kind is tuple else map(partial(tuple.__new__, shape.kind), items)
    own = [next(fields).tolist() for _ in shape.limits]
    return map(partial(ir.decode, shape), zip(*own, strict=True)) if own else repeat(ir.decode(shape, ()))


def reader(seconds_per_call: float = 0) -> Reader:
    """Reading takes far longer than a call, so a slow function is given more time."""
    return Reader(seconds=max(2.0, 1000 * seconds_per_call))


class Surroundings:
    """What a function reads from outside, as it is now. A game that is left for later must not change."""

    def __init__(self, *functions: object) -> None:
        self._saved: list[tuple[Any, str, Any]] = []  # a holder, a name in it or "" for all, and the contents
        waiting, seen, names, holders = list(functions), set[object](), {"__wrapped__", "__call__"}, []
        while waiting:
            while waiting:
                if (
                    type(each := waiting.pop()) in (int, str, Fraction, mpq)
                    or id(each) in seen
                    or _is_library(each)
                ):
                    continue
                seen.add(id(each))
                if isinstance(each, (list, set, dict, CellType)) or hasattr(
                    type(each), "__array_interface__"
                ):
                    self._saved.append((each, "", _contents(each, "")))
                    waiting += self._saved[-1][2]
                elif isinstance(each, CodeType):
                    names.update(each.co_names)
                    waiting += each.co_consts
                else:
                    waiting += (
                        each
                        if isinstance(each, tuple)
                        else (getattr(each, x, None) for x in _PARTS.get(type(each), ["__class__"]))
                    )
                    holders += [each, each.__globals__] if isinstance(each, FunctionType) else [each]
                    waiting += each.__mro__ if isinstance(each, type) else ()
            for holder in holders:
                for name in names.intersection(
                    holder if type(holder) is dict else getattr(holder, "__dict__", ())
                ):
                    if (id(holder), name) not in seen:
                        seen.add((id(holder), name))
                        self._saved.append((holder, name, _contents(holder, name)))
                        waiting += self._saved[-1][2]
        self._caches: list[Any] = [each for each in holders if type(each) is CACHE]

    @contextmanager
    def restored(self) -> Iterator[None]:
        """Puts back for a while what has changed since, such as the variable of a loop over sizes."""
        changed = []
        try:
            for holder, name, old in self._saved:
                new = _contents(holder, name)
                if len(new) != len(old) or not (
                    all(map(is_, new, old)) or (type(old[0]) is bytes and new == old)
                ):
                    changed.append((holder, name, new))
                    _fill(holder, name, old)
            self._clear_caches(bool(changed))
            yield
        finally:
            for each in changed:
                _fill(*each)
            self._clear_caches(bool(changed))

    def _clear_caches(self, is_stale: bool) -> None:
        """What a function gave under one setting must not be taken for what it gives under another."""
        for each in self._caches if is_stale else ():
            each.cache_clear()


def _is_library(value: object) -> bool:
    """A function, class or module of Python's own or of a library that rules may use."""
    is_module = type(value) is type(sys)
    name = getattr(value, "__name__" if is_module else "__module__", None)
    is_code = is_module or isinstance(value, (type, FunctionType))
    return is_code and str(name).partition(".")[0] in _LIBRARIES


def _contents(holder: Any, name: str) -> Any:
    if name:
        own = holder if type(holder) is dict else vars(holder)
        return [own[name]] if name in own else []
    if isinstance(holder, CellType):
        return [] if holder == CellType() else [holder.cell_contents]
    if isinstance(holder, dict):
        return [*holder, *holder.values()]
    return list(holder) if isinstance(holder, (list, set)) else [holder.tobytes()]


def _fill(holder: Any, name: str, contents: Any) -> None:
    if name and type(holder) is dict:
        holder.update({name: contents[0]}) if contents else holder.pop(name)
    elif name or isinstance(holder, CellType):
        (setattr if contents else delattr)(holder, name or "cell_contents", *contents)
    elif isinstance(holder, dict):
        holder.clear()
        dict.update(holder, zip(contents, contents[len(contents) // 2 :], strict=False))
    elif isinstance(holder, (list, set)):
        holder.clear()
        (holder.extend if isinstance(holder, list) else holder.update)(contents)
    else:
        holder.flat = sys.modules["numpy"].frombuffer(contents[0], holder.dtype)


# A predicate, reward, payoff or `by`, for many packed states at once.


def packed_names(names: Sequence[Hashable]) -> "tuple[PackedStates, Array]":
    """The choices' distinct names, and the place of each choice's among them."""
    import numpy as np

    distinct = dict(zip(map(id, names), names, strict=True))
    packing = Packing({ir.encode(name)[0] for name in distinct.values()})
    rows = Vector("q", packing.width)
    places = {key: rows.append(*packing.row(name)) for key, name in distinct.items()}
    rows.finished()
    return PackedStates(packing, rows), np.fromiter(map(places.__getitem__, map(id, names)), np.int32)


class Calls:
    """Call i takes from each argument the state `numbers[i]`, and gives `values[ids[i]]`.

    `kind` names the method of `Reader`. `real` calls the real function, and reads or refuses its result.
    """

    def __init__(
        self,
        kind: str,
        function: Callable[..., Any],
        real: Callable[..., Any],
        arguments: "Sequence[tuple[PackedStates, Array]]",
    ) -> None:
        import numpy as np

        self._kind, self._real, self._arguments = kind, real, arguments
        read = partial(getattr(reader(), kind), function)
        cases = {tags: list(map(_as_pattern, read(*self._patterns(tags)))) for tags in self._kinds()}
        self._packing = Packing([ir.encode(0)[0], *(c.value.shape for own in cases.values() for c in own)])
        self._results = RowSet("q", self._packing.width)
        self.ids = np.empty(len(arguments[0][1]), np.int32)
        self._done = array("q", [0])
        self.values = self._run(self._compiled(cases))

    def _kinds(self) -> list[tuple[int, ...]]:
        """The tags that come together."""
        import numpy as np

        tags = [states.matrix[:, 0][numbers] for states, numbers in self._arguments]
        is_new = np.zeros(len(tags[0]), bool)
        is_new[:1] = True
        for each in tags:
            is_new[1:] |= each[1:] != each[:-1]
        kinds = {*zip(*(each[is_new].tolist() for each in tags), strict=True)}
        if len(kinds) > _MOST_KINDS_OF_CALL:
            raise DeclinedError("so many shapes of state")
        return sorted(kinds)

    def _patterns(self, tags: Iterable[int]) -> Iterator[Pattern]:
        first = 0
        for tag, (states, _) in zip(tags, self._arguments, strict=True):
            yield ir.pattern_of(states.packing.shapes[tag], first)
            first += states.packing.width - 1

    def _compiled(self, cases: dict[tuple[int, ...], list[Case[Pattern]]]) -> Callable[[int], int]:
        """It returns 1 at a call that is the real function's."""
        code, packing = Module(), self._packing
        with code.function("run", 1) as (stop,), code.block() as full:
            done = code.memory(self._done)
            with code.block() as fault, code.loop(done.value, stop) as call:
                rows = []
                for states, numbers in self._arguments:
                    number = code.memory(code.constant(numbers.ctypes.data), "i")[call].value
                    rows.append(
                        code.memory(states.rows.items)[number * states.packing.width].read(
                            states.packing.width
                        )
                    )
                terms, row = Terms(code, [x for row in rows for x in row[1:]], WORD, fault), None
                with code.block() as found:
                    for tags, own in cases.items():
                        with code.block() as other:
                            for row, tag in zip(rows, tags, strict=True):
                                code.leave(other, row[0].differs(tag))
                            for case in terms.cases(own):
                                row = terms.row(packing.tags[case.value.shape], case.value, packing.width)
                                ids = code.memory(code.constant(self.ids.ctypes.data), "i")
                                ids[call].value = self._results.number(code, row, full)
                            code.leave(found)
                done.value = call + 1
                code.leave(full, code.burn(1))
            code.give((done.value < stop).word)
        return partial(code.run, "run")

    def _run(self, run: Callable[[int], int]) -> list[Any]:
        """Faults get the ids below 0 at first. No call is repeated before the last check has passed."""
        done, ids, dice, faults = self._done, self.ids, random.Random(0), []
        while done[0] < len(ids):
            self._results.make_room()
            if run(len(ids)):
                faults.append(done[0])
                done[0] += 1
                if len(faults) > 1000 + done[0] // 8:
                    raise DeclinedError("so many numbers past 64 bits")
        values = [self._packing.state(self._results[number]) for number in range(len(self._results))]
        if self._kind != "labels":
            values = [mpq(*each) if self._kind == "amounts" else bool(each) for each in values]
        for call in {*dice.sample(range(len(ids)), min(len(ids), 200))}.difference(faults):
            with suppress(Exception):
                if repr(self._called(call)) == repr(values[ids[call]]):
                    continue
            raise DeclinedError("a function that gives another value than its source says")
        ids[faults] = range(len(values), len(values) + len(faults))
        return values + list(map(self._called, faults))

    def _called(self, call: int) -> Any:
        return self._real(*(states[numbers[call]] for states, numbers in self._arguments))


def shapes_of(states: Sequence[State]) -> "tuple[list[Shape], Array]":
    """The distinct shapes, and the place of each state's among them."""
    import numpy as np

    if isinstance(states, PackedStates):
        tags, ids = np.unique(states.matrix[:, 0], return_inverse=True)
        return list(map(states.packing.shapes.__getitem__, tags.tolist())), ids
    places: dict[Shape, int] = {}
    ids = np.array([places.setdefault(ir.encode(state)[0], len(places)) for state in states])
    return list(places), ids


def is_separable(function: Callable[..., Any], state: Shape, following: Shape) -> bool:
    """Whether a function of two states is proved to be one of the first plus one of the second."""
    first = ir.pattern_of(state)

    def has_one_side(term: ir.Term) -> bool:
        return isinstance(term, int) or len({each in first.fields for each in term.leaves}) < 2

    def is_sum(term: Any, ops: Collection[str]) -> bool:
        is_linear = (
            isinstance(term, ir.Expr) and term.op in ops and (term.op != "mul" or int in map(type, term.args))
        )
        return has_one_side(term) or (is_linear and all(is_sum(each, ops) for each in term.args))

    cases = (own := reader()).amounts(function, first, ir.pattern_of(following, len(first.fields)))
    if own.partial or not cases:
        return False
    if not any(leaf in first.fields for term in terms_in(cases) for leaf in term.leaves):
        return True
    (guard, requires, (top, bottom)), *others = cases
    is_plain = not others and guard == 1 and type(bottom) is int
    return is_plain and is_sum(requires, ["and"]) and is_sum(top, ["add", "sub", "mul"])


def _as_pattern(case: Case[Any]) -> Case[Pattern]:
    value = case.value
    if not isinstance(value, Pattern):
        is_amount = isinstance(value, ir.Amount)
        value = Pattern(ir.encode((0, 0) if is_amount else 0)[0], tuple(value) if is_amount else (value,))
    return Case(case.guard, case.requires, value)

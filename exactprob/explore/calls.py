"""A user's predicate, reward, payoff or `by`, for many states at once."""

import random
from array import array
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from itertools import accumulate, compress
from operator import getitem
from typing import Any

import numpy as np
from gmpy2 import mpq

from exactprob.base.arrays import Array, indices, marks, row_of_entries
from exactprob.base.errors import InputError
from exactprob.explore.assembly import FAULT, Code, RowSet, Value, Vector
from exactprob.explore.emitter import Terms, terms_in
from exactprob.explore.explorer import Function, log
from exactprob.explore.goals import Cases, patterns_of, read_cases
from exactprob.explore.packed import PackedStates, Packing
from exactprob.model.columns import Column, totals
from exactprob.model.masks import Mask
from exactprob.model.model import Model
from exactprob.model.states import State
from exactprob.rules import ir
from exactprob.rules.ir import Case, DeclinedError, Pattern, Shape
from exactprob.rules.reader import Reader

_MOST_KINDS_OF_CALL = 256

_Argument = tuple[PackedStates, Array]


def compiled_column(kind: str, function: Any, real: Function, model: Model, among: Mask) -> Column | None:
    numbers = np.flatnonzero(marks(among)).astype(np.int32)
    if not (calls := compiled_calls(kind, function, real, model, numbers)):
        return None
    is_paid, ids = np.array(list(map(bool, calls.values)), bool), np.zeros(len(among), np.int32)
    ids[numbers] = (np.cumsum(is_paid) * is_paid).astype(np.int32)[calls.ids]
    return Column(indices(ids), [mpq(0), *filter(None, calls.values)], (ids != 0).tobytes())


def compiled_calls(kind: str, function: Any, real: Function, model: Model, *numbers: Any) -> "Calls | None":
    if not isinstance(states := model.states, PackedStates):
        return None
    arguments = [(states, np.asarray(each, np.int32)) for each in numbers]
    try:
        if len(numbers) == 3:
            arguments[1] = _packed_names(model.choice_names, arguments[1][1])
        return Calls(kind, function, real, arguments)
    except DeclinedError as error:
        log("a function is not compiled: %s is not understood in %s", error, error.place or "it")
    return None


class Calls:
    """Call i takes from each argument the state `numbers[i]`, and gives `values[ids[i]]`.

    `kind` names the method of `Reader`. `real` calls the real function, and reads or refuses its result.
    """

    def __init__(self, kind: str, function: Function, real: Function, arguments: Sequence[_Argument]) -> None:
        self._kind, self._real, self._arguments = kind, real, arguments
        cases = read_cases(kind, function, self._shapes())
        cases = {shapes: list(map(_as_pattern, own)) for shapes, own in cases.items()}
        self._packing = Packing([ir.encode(0)[0], *(c.value.shape for own in cases.values() for c in own)])
        self._results, self._done = RowSet("q", self._packing.width), array("q", [0])
        self.ids = np.empty(len(arguments[0][1]), np.int32)
        self.values = self._run(self._written(cases))

    def _shapes(self) -> list[tuple[Shape, ...]]:
        """Those that come together."""
        tags = [states.matrix[:, 0][numbers] for states, numbers in self._arguments]
        is_new = np.append(True, np.any([each[1:] != each[:-1] for each in tags], axis=0))
        kinds = sorted({*zip(*(each[is_new].tolist() for each in tags), strict=True)})
        if len(kinds) > _MOST_KINDS_OF_CALL:
            raise DeclinedError("so many shapes of state")
        shapes = [states.packing.shapes for states, _ in self._arguments]
        return [tuple(map(getitem, shapes, kind)) for kind in kinds]

    def _written(self, cases: Cases) -> Code:
        code = Code()
        with code.function("run"), code.loop((done := code.memory(self._done)).value, len(self.ids)) as call:
            own_id = code.memory(self.ids.ctypes.data, "i")[call]
            for shapes, own in cases.items():
                with code.block() as other:
                    fields: list[Value] = []
                    for (states, numbers), shape in zip(self._arguments, shapes, strict=True):
                        number = code.memory(numbers.ctypes.data, "i")[call].value
                        row = code.memory(states.rows.items)[number * states.rows.width]
                        code.leave(other, row.value.differs(states.packing.tags[shape]))
                        fields += row[1].read(len(shape.limits))
                    for case in (terms := Terms(code, fields)).cases(own):
                        own_id.value = self._results.number(code, terms.row(self._packing, case.value))
            done.value = call + 1
            code.give(0, code.burn(1) < 0)
        return code

    def _run(self, code: Code) -> list[Any]:
        """The real function takes the faults, but only once it has agreed on a sample of the others."""
        done, ids, dice, faults = self._done, self.ids, random.Random(0), []
        while done[0] < len(ids):
            self._results.make_room()
            if code.run("run") == FAULT:
                faults.append(done[0])
                done[0] += 1
                if len(faults) > 1000 + done[0] // 8:
                    raise DeclinedError("so many numbers past 64 bits")
        values = list(map(self._packing.state, self._results))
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


def _as_pattern(case: Case[Any]) -> Case[Pattern]:
    if isinstance(case.value, Pattern):
        return case
    model, fields = ((0, 0), tuple(case.value)) if isinstance(case.value, ir.Amount) else (0, (case.value,))
    return case._replace(value=Pattern(ir.encode(model)[0], fields))


def _packed_names(names: Sequence[Hashable], choices: Array) -> _Argument:
    """The distinct names, and the place among them of each of those choices' own."""
    distinct = dict(zip(map(id, names), names, strict=True))
    packing = Packing({ir.encode(name)[0] for name in distinct.values()})
    rows = Vector("q", packing.width)
    places = {key: rows.append(*packing.row(name)) for key, name in distinct.items()}
    rows.finished()
    return PackedStates(packing, rows), np.fromiter(map(places.get, map(id, names)), np.int32)[choices]


def separated_means(function: Function, results: Function, model: Model) -> Column | None:
    """The mean of f(state) + g(next state) over a range needs only a difference of two running sums of g.

    None for any other reward. `results` gives it for the numbers of sources and of targets.
    """
    assert model.hidden is not None
    shown, (lined_up, begins, widths) = model.shown, map(np.asarray, model.hidden[:3])
    sources = row_of_entries(np.asarray(model.first_move)[: shown + 1])
    moves = np.flatnonzero(np.isin(sources, list(model.endings), invert=True))
    sources, targets = sources[moves], np.asarray(model.targets)[moves]
    wide = np.flatnonzero(targets >= shown)
    begins, widths = begins[targets[wide] - shown], widths[targets[wide] - shown]
    targets[wide] = lined_up[begins]
    with suppress(DeclinedError, InputError):  # if it fails, writing the ranges out names the move
        shapes, ids = _shapes_of(model.states)
        amounts = list(results(sources, targets))
        pairs = ids[sources[wide]] * len(shapes) + ids[targets[wide]]
        for pair in np.unique(pairs).tolist():
            (state, to), own = divmod(pair, len(shapes)), pairs == pair
            before = np.cumsum(np.append(0, is_alike := ids[lined_up] == to))
            lows, highs = before[begins[own]], before[begins[own] + widths[own]]
            if (highs - lows != widths[own]).any() or not _is_separable(function, shapes[state], shapes[to]):
                return None
            paid = list(results(np.full(before[-1], sources[wide[own][0]]), lined_up[is_alike]))
            sums = [0, *accumulate(paid)]
            for move, low, high in zip(wide[own].tolist(), lows.tolist(), highs.tolist(), strict=True):
                amounts[move] += (sums[high] - sums[low]) / (high - low) - paid[low]
        earned = compress(zip(sources.tolist(), moves.tolist(), amounts, strict=True), amounts)
        means = totals((state, model.chances[model.chance_ids[move]] * paid) for state, move, paid in earned)
        return Column.of(model.size, means)
    return None


def _shapes_of(states: Sequence[State]) -> tuple[list[Shape], Array]:
    """The distinct shapes, and the place of each state's among them."""
    if isinstance(states, PackedStates):
        tags, ids = np.unique(states.matrix[:, 0], return_inverse=True)
        return list(map(states.packing.shapes.__getitem__, tags.tolist())), ids
    places: dict[Shape, int] = {}
    ids = np.array([places.setdefault(ir.encode(state)[0], len(places)) for state in states])
    return list(places), ids


def _is_separable(function: Function, state: Shape, following: Shape) -> bool:
    """Whether a function of two states is proved to be one of the first plus one of the second."""
    first, second = patterns_of([state, following])

    def is_sum(term: ir.Term, ops: Collection[str]) -> bool:
        if isinstance(term, int) or len({each in first.fields for each in term.leaves}) < 2:
            return True
        is_linear = term.op in ops and (term.op != "mul" or int in map(type, term.args))
        return is_linear and all(is_sum(each, ops) for each in term.args)

    cases = (own := Reader()).amounts(function, first, second)
    if own.partial or not cases:
        return False
    if not any(leaf in first.fields for term in terms_in(cases) for leaf in term.leaves):
        return True
    (guard, requires, (top, bottom)), *others = cases
    is_plain = not others and guard == 1 and type(bottom) is int
    return is_plain and is_sum(requires, ["and"]) and is_sum(top, ["add", "sub", "mul"])

"""The paths of one function as a tree, in the arrays that the kernel reads."""

from array import array
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from exactprob.arrays import Array
from exactprob.model.compiler.kernel import CALL, UNSEEN
from exactprob.model.compiler.path import (
    FIRST_RESULT,
    GUARD,
    LARGE,
    LEAF,
    MOST_STEPS,
    Column,
    Constant,
    CostlyError,
    DeclinedError,
    Int,
    Integer,
    Operand,
    Step,
)
from exactprob.model.compiler.tracing import Outcome

_WIDTH = 6
_MOST_INSTRUCTIONS = 2_000_000
_END = Step(LEAF, 0, 0)


class Program:
    """An instruction is an operation, two registers, and three more numbers.

    Arithmetic has its result's register, and for a column its length. A guard that fails goes on to one of
    two other guards, by the bit of the value at its depth. A leaf has its place in `leaves`. Constants and
    columns lie in `registers`, after the results.
    """

    def __init__(self) -> None:
        self.code, self.leaves = array("i"), array("q", [0])
        self.registers = array("q", bytes(8 * (FIRST_RESULT + MOST_STEPS)))
        self.roots = array("i")  # by shape
        self.names: list[Hashable] = []
        self._name_ids: dict[str, int] = {}
        self._steps: list[Step] = []
        self._places: dict[Constant | Column, int] = {}

    def arrays(self, root_count: int) -> tuple[Array, ...]:
        """Views, which must be dropped before the next path is added."""
        self.roots.extend([UNSEEN] * (root_count - len(self.roots)))
        code = np.frombuffer(self.code, np.int32).reshape(-1, _WIDTH)
        return code, np.asarray(self.leaves), np.asarray(self.registers), np.asarray(self.roots)

    def add(self, root: int, steps: Sequence[Step], leaf: list[int] | None) -> None:
        """With no leaf, the real function is to be called. Paths must agree up to a guard that parts them."""
        self.roots.extend([UNSEEN] * (root + 1 - len(self.roots)))
        holder, slot, depth = self.roots, root, 0
        at, steps = holder[slot], [*steps, _END]
        for index, step in enumerate(steps):
            while at != UNSEEN and self._steps[at] != step:
                if step.operation != GUARD or self._steps[at][:2] != step[:2]:
                    raise DeclinedError("a function that does not always do the same")
                assert isinstance(step.right, Constant)
                depth = self.code[at * _WIDTH + 5]
                holder, slot = self.code, at * _WIDTH + 3 + (step.right.value >> depth & 1)
                at, depth = holder[slot], depth + 1
            if at == UNSEEN:
                holder[slot] = len(self._steps)
                self._append(steps, index, depth, leaf)
                return
            at += 1

    def step_leaf(self, outcome: Outcome | None) -> list[int] | None:
        """The chooser and the number of choices; for each its name and number of moves; and each move."""
        if outcome is None:
            return None
        leaf = [outcome.chooser, len(outcome.choices)]
        for name, moves in outcome.choices:
            leaf += (self._name_ids.setdefault(repr(name), len(self.names)), len(moves))
            if leaf[-2] == len(self.names):
                self.names.append(name)
            for row, numerator, denominator, spread in moves:
                field, column, stop = spread or (0, 0, 0)
                leaf += (*self._terms([numerator, denominator, stop]), field, column, *self._row(row))
        return leaf if all(-LARGE < each < LARGE for each in leaf) else None

    def value_leaf(self, row: list[Any]) -> list[int] | None:
        leaf = self._row(row)
        return leaf if all(-LARGE < each < LARGE for each in leaf) else None

    def _row(self, row: list[Any]) -> list[int]:
        return [row[0], len(row) - 1, *self._terms(row[1:])]

    def _terms(self, numbers: Iterable[Integer]) -> list[int]:
        """A register and an offset for each."""
        zero = self._register(Constant(0))
        pairs = (
            (each.register, each.offset) if isinstance(each, Int) else (zero, int(each)) for each in numbers
        )
        return [part for pair in pairs for part in pair]

    def _append(self, steps: Sequence[Step], first: int, depth: int, leaf: list[int] | None) -> None:
        if len(self._steps) + len(self.leaves) > _MOST_INSTRUCTIONS:
            raise CostlyError("so many paths")
        for index, (operation, left, right) in enumerate(steps[first:], first):
            if operation == LEAF:
                self.code.extend((LEAF, 0, 0, CALL if leaf is None else len(self.leaves), 0, 0))
                self.leaves.extend(leaf or ())
            elif operation == GUARD:
                more = (UNSEEN, UNSEEN, depth if index == first else 0)
                self.code.extend((GUARD, self._register(left), self._register(right), *more))
            elif any(isinstance(each, Constant) and abs(each.value) >= LARGE for each in (left, right)):
                self.code.extend((LEAF, 0, 0, UNSEEN, 0, 0))
            else:
                size = len(right.entries) if isinstance(right, Column) else 0
                self.code.extend(
                    (operation, self._register(left), self._register(right), FIRST_RESULT + index, size, 0)
                )
        self._steps += steps[first:]

    def _register(self, operand: Operand) -> int:
        if isinstance(operand, int):
            return operand
        if operand not in self._places:
            self._places[operand] = len(self.registers)
            if isinstance(operand, Column):
                self.registers.extend(operand.entries or [0])
            else:  # no result equals LARGE, so a guard for a longer value never holds
                self.registers.append(operand.value if abs(operand.value) < LARGE else LARGE)
        return self._places[operand]

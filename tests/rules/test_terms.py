"""Simplifying a term keeps its value, and its limits hold."""

import random

from exactprob.rules import ir
from tests.rules.evaluator import Point

LEAVES = [ir.field(0), ir.field(1), ir.field(2, 0, 1), ir.field(3, 0), ir.field(4, -3, 5)]
NUMBERS = ["add", "sub", "add", "sub", "mul", "div", "mod", "bitand", "bitor", "bitxor", "min", "max", "gcd"]


def drawn(dice, point, depth, is_truth=False):
    """A term, and its value by the meanings alone."""
    if not depth and not is_truth:
        leaf = dice.choice([*LEAVES, dice.randint(-2, 3), dice.randint(0, 1), 10**400])
        return leaf, point(leaf)
    truths = ["lt", "eq", "lt", "eq", *(["not", "and", "or"] if depth else [])]
    op = dice.choice(
        truths if is_truth else [*truths, *NUMBERS, "ite", "shl", "shr", "pow", "isqrt", "bit_count"]
    )
    kinds = {"not": [True], "and": [True] * 2, "or": [True] * 2, "ite": [True, False, False]}
    kinds |= {"isqrt": [False], "bit_count": [False]}
    args = [drawn(dice, point, dice.randrange(depth or 1), each) for each in kinds.get(op, [False] * 2)]
    if op in ("shl", "shr", "pow"):
        args[1] = (count := dice.choice([LEAVES[4], LEAVES[2], 0, 1, 2])), point(count)
    return ir.make(op, *(term for term, _ in args)), ir.MEANINGS[op](*(value for _, value in args))


def test_random_terms():
    dice = random.Random(0)
    for _ in range(5000):
        ends = [(-4, 4), (-4, 4), (0, 1), (0, 9), (-3, 5)]
        point = Point([dice.randint(*each) for each in ends])
        term, value = drawn(dice, point, 4)
        assert point(term) == value, term

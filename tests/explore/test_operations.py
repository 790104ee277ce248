"""Each operation of the IR as machine code, against its meaning in Python."""

import random
from array import array
from itertools import product

import pytest

from exactprob.explore.assembly import WORD, Code
from exactprob.explore.emitter import Terms
from exactprob.rules import ir

_DICE = random.Random(0)
EDGES = [
    0,
    1,
    2,
    3,
    7,
    62,
    63,
    64,
    65,
    2**31,
    2**32 + 1,
    3037000500,
    94906267**2 - 1,
    2**62 - 1,
    2**62,
    WORD - 1,
]
NUMBERS = [*EDGES, *(-each for each in EDGES), -WORD, *(_DICE.getrandbits(bits) for bits in range(4, 63, 6))]


def compiled(term, size=WORD):
    """It gives None where the value is lost."""
    code, result = Code(), array("q", [0])
    with code.function("f", 2) as fields, code.block() as fault:
        code.memory(result).value = Terms(code, fields, size, fault).word(term)
        code.give(1)
    return lambda *fields: result[0] if code.run("f", *fields) else None


@pytest.mark.parametrize("op", sorted(set(ir.MEANINGS) - {"not", "and", "or", "ite", "load"}))
def test_a_value_is_right_or_else_near_the_end_of_a_word(op):
    count = 1 if op in ("isqrt", "bit_count", "bit_length") else 2
    function = compiled(ir.make(op, *map(ir.field, range(count))))
    for pair in product(NUMBERS, repeat=2):
        a, b = pair
        if op in ("pow", "shl") and b > 200:  # as far as a word goes, only its parity counts
            b = 200 + b % 2
        value = ir.MEANINGS[op](*(a, b)[:count])
        assert function(*pair) in ([value] if max(abs(a), abs(value)) < 2**62 else [value, None]), pair


def test_an_overflow_counts_only_on_the_side_that_is_taken():
    x, y = ir.field(0), ir.field(1)
    square, is_small = ir.make("mul", x, x), ir.make("lt", y, 1)
    is_large = ir.make("lt", 5, square)
    terms = (
        ir.make("ite", is_small, square, 7),
        ir.make("and", is_small, is_large),
        ir.make("or", is_small, is_large),
    )
    assert [[compiled(term)(2**40, y) for y in (0, 1)] for term in terms] == [[None, 7], [None, 0], [1, None]]


def test_small_fields_spare_no_check_that_is_needed():
    x, y = ir.field(0), ir.field(1)
    function = compiled(ir.make("mul", ir.make("mul", x, y), ir.make("bitxor", x, 2)), 2**31)
    assert (function(2**20, 2**20), function(2**30, 2**30)) == (2**40 * (2**20 + 2), None)


def test_tables_and_sums():
    x, y = ir.field(0), ir.field(1)
    loaded = compiled(ir.make("load", ir.Table([5, 2**63, -3]), x))
    assert [loaded(at, 0) for at in (-9, 1, 2, 2**62)] == [5, None, -3, -3]
    index = ir.new_index(0, x)
    total = compiled(ir.over("sum", index, 0, x, ir.make("mul", index, y)))
    assert [total(*each) for each in [(-1, 2), (100, 2), (4, 2**61), (2**50, 0)]] == [0, 9900, None, None]

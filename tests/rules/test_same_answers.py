"""Rules that a careless compiler gets wrong at one state, where a sample of the states would not look."""

import pytest

from exactprob import Chain, InputError
from tests.rules.helpers import defined

RARE, LAST = 777, 1000


def rules(body, around=""):
    """The body sets `hop`. Each call defines the names anew, so each cache starts alike."""
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    return defined(f"""RARE = {RARE}
{around}
def step(x):
    if x >= {LAST}:
        return None
{lines}    return [(x + 1, "1/2"), (x + hop, "1/2")]
""")


def played(names, compiled):
    chain = Chain(0, names["step"], compiled=compiled)
    return list(chain.states), chain.expected_steps()


STALE = "size = 9\n@functools.{}\ndef hops(x):\n    return size\nhops({})\nsize = 1"
REUSED = """
def lists(x):
    first, second = [1], [2]
    yield first
    yield second
    first[0] += 5 * (x == RARE)
"""
COMPILED = {
    "a field above all keys": ("hop = 1 + ((0, x) in KEYS)", "KEYS = {(0, 0), (1, 0), (9, 774)}"),
    "a field below all keys": ("hop = 1 + ((9, -x) in KEYS)", "KEYS = {(9, 0), (8, 0), (0, 774)}"),
    "a negative denominator": ("hop = 1 + (Fraction(1, 2 * (RARE - x) + 1) < 0)",),
    "a negative denominator of an mpq": ("hop = 1 + (mpq(x, -3) < -200)",),
    "a negative divisor of a fraction": ("hop = 1 + (Fraction(Fraction(x, 2), -3) < -100)",),
    "a shift of a long number": ("hop = 1 + (1 + (x == RARE) * 2**20 << 44) % 7 // 3",),
    "a shift of a negative number": ("hop = 1 + (-1 - (x == RARE) * 2**20 << 44) % 7 // 3",),
    "a shift by a long way": ("hop = 1 + (1 << (x == RARE) * 64) % 7 // 2",),
    "a long key in a set": ("hop = 1 + (10**19 + x in KEYS)", "KEYS = {10**19 + RARE}"),
    "a long key in a list": ("hop = 1 + (x - 10**19 in KEYS)", "KEYS = [*range(20), RARE - 10**19]"),
    "a long field of a key": (
        "hop = HOPS.get((0, 2**70 + x), 1)",
        "HOPS = {(0, 0): 1, (0, 2**70 + RARE): 5}",
    ),
    "a key that is just too long": ("hop = 1 + (2**60 - 700 + x in KEYS)", "KEYS = {2**60 - 700 + RARE}"),
    "a long numerator in a list": ("t = Fraction(x, 3)\nhop = 1 + ([t - t + 2**70, t - t][x % 2] > 0)",),
    "a long denominator in a list": (
        "t = Fraction(x, 3)\nhop = 1 + [((t - t) / 2**70, 0), (1, 1)][x % 2][1]",
    ),
    "a value from earlier settings": ("hop = hops(x)", STALE.format("cache", "RARE")),
    "a value under a keyword": ("hop = hops(x=x == RARE)", STALE.format("lru_cache", "x=True")),
    "a value that the cache drops": ("hop = hops(x // 100 % 4)", STALE.format("lru_cache(2)", 0)),
    "a cached list that was changed": (
        "hop = hops(x == RARE)[0]",
        "@functools.cache\ndef hops(_):\n    return [1]\nhops(True)[0] = 9",
    ),
    "a cached method": (
        "hop = board.hop(x == RARE)",
        "class Board:\n    size = 9\n    @functools.cache\n    def hop(self, _):\n        return self.size\n"
        "board = Board()\nboard.hop(True)\nboard.size = 1",
    ),
    "True and 1 as one key": (
        "hop = hops((x == RARE,)) if x > 9 else hops((1,))",
        "@functools.cache\ndef hops(key):\n    return 1 + (type(key[0]) is int)",
    ),
    "a pair that is given twice": (
        "return pairs(x)",
        "def pairs(x):\n    pair = [x + 1, '1/2']\n    yield pair\n    pair[0] += x == RARE\n    yield pair",
    ),
    "a sum of lists that change": ("hop = sum(lists(x), [])[0]", REUSED),
    "the largest of lists that change": ("hop = max(lists(x))[0] - 1", REUSED),
}
MAY_BE_DECLINED = {
    "a change to a cached list": (
        "seen = notes()\nseen[0] += x == RARE\nhop = seen[0]",
        "@functools.cache\ndef notes():\n    return [1]",
    ),
    "a change inside a cached dict": (
        "seen = notes()['hop']\nseen[0] += x == RARE\nhop = seen[0]",
        "@functools.cache\ndef notes():\n    return {'hop': [1]}",
    ),
    "a cache that is named after another function": (
        "hop = hops(x == RARE) * size[0]",
        "def usual(_):\n    return 1\nsize = [1]\n@functools.wraps(usual)\n@functools.cache\n"
        "def hops(is_rare):\n    size[0] += is_rare\n    return 1",
    ),
    "values that change while they are reversed": (
        "hops = {0: 1, 1: 1}\nfor hop in reversed(hops.values()):\n    hops[0] += x == RARE",
    ),
}


@pytest.mark.parametrize("name", COMPILED)
def test_compiling_changes_no_answer(name):
    assert played(rules(*COMPILED[name]), True) == played(rules(*COMPILED[name]), False)


@pytest.mark.parametrize("name", MAY_BE_DECLINED)
def test_compiling_gives_the_same_answer_or_is_refused(name):
    called = played(rules(*MAY_BE_DECLINED[name]), False)
    try:
        found = played(rules(*MAY_BE_DECLINED[name]), True)
    except InputError as error:
        found = str(error)
    assert found == called or "cannot compile" in found


def test_chances_that_add_up_to_1_only_modulo_64_bits_are_refused():
    b, d = 3**26, 5**17
    a = -(2**64) * pow(d, -1, b) % b
    c = (b * d - 2**64 - a * d) // b
    assert 0 < c < d
    assert b * d % 2**64 < 2**63  # so that the wrapped sum looks positive
    assert b * d - (a * d + c * b) == 2**64
    names = rules(
        "a, b, c, d = ROWS[x]\nreturn {x + 1: Fraction(a, b), x + 2: Fraction(c, d)}",
        f"ROWS = [(1, 2, 1, 2)] * {LAST}\nROWS[RARE] = {a, b, c, d}",
    )
    for compiled in (False, True):
        with pytest.raises(InputError, match=f"the chances out of {RARE} add up to"):
            played(names, compiled)

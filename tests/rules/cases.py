"""Awkward step functions, as source text."""

from tests.rules.helpers import defined


def walk(body, around=""):
    """From 0 to 60, with a body that may return first."""
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    return f"""{around}
def step(x):
    if not isinstance(x, int) or not 0 <= x < 60:
        return None
{lines}    return {{x + 1: "1/3", x + 2: "2/3"}}
"""


UNDERSTOOD = {
    "True is 1, spelled as first met": walk("if x < 3:\n    return [(x == 0, '1/2'), (x + 1, '1/2')]"),
    "1 is True, spelled as first met": walk(
        "return [((x % 2, 0), '1/2'), ((x > 9, 0), '1/4'), (x + 1, '1/4')]"
    ),
    "a named tuple is its tuple": walk(
        "return [(P(x // 2, 0), '1/2'), ((x // 3, 0), '1/4'), (x + 1, '1/4')]"
    ),
    "keys that coincide overwrite": walk("if x < 40:\n    return {40: 0, x + 1: 1}"),
    "pairs that coincide add up": walk("return [(x + 1, '1/2'), (41, '1/2')]"),
    "a product past 64 bits": walk("if x**8 * x**8 % 1009 < 500:\n    return {x + 1: 1}"),
    "a shift past 64 bits": walk("if (1 << x + 20) % 7 == 1:\n    return {x + 1: 1}"),
    "a state past 64 bits": walk("return {('far', 3**x): '1/2', x + 1: '1/2'}"),
    "a chance past 64 bits": walk("return {x + 1: mpq(1, 3 << x + 9), -1: 1 - mpq(1, 3 << x + 9)}"),
    "rounding down": walk("return {((x - 30) // -7, (x - 30) % -7, (30 - x) >> 2): '1/2', x + 1: '1/2'}"),
    "a set": walk("if x in {40}:\n    return {'out': 1}"),
    "a table": walk("return [(JUMPS.get(x, x + 1), '1/2'), (x + 1, '1/2')]", "JUMPS = {40: 3, 41: 'out'}"),
    "a negative index": walk("return {x + HOPS[x - 58]: 1}", "HOPS = [1] * 57 + [2]"),
    "text": walk("if '7' in str(x):\n    return {f'at {x}': '1/2', x + 1: '1/2'}"),
    "is": walk("if (x == 40) is True or x is None:\n    return {'out': 1}"),
    "a generator": "def step(x):\n    for i in range(x < 50 and 3):\n        yield x + i + 1, f'{i + 1}/6'",
    "a method": "class Rules:\n    last = 50\n    def step(self, x):\n"
    "        return {x + 1: 1} if x < self.last else None\nstep = Rules().step",
    "a state named with chance 0": walk("return {('never', x): 0, x + 1: 1}"),
    "two lambdas on a line": "step = (lambda x: None, lambda x: {x + 1: 1} if x < 50 else None)[1]",
}
FAULTY = {
    "keys that coincide lose a chance": walk("return {x + 1: '1/2', 41: '1/2'}"),
    "a sum below 1": walk("if x == 40:\n    return {41: '1/3'}"),
    "a negative chance": walk("return {x + 1: Fraction(x + 1, 40), -1: 1 - Fraction(x + 1, 40)}"),
    "a float": walk("if x == 40:\n    return {41: 0.5, 42: 0.5}"),
    "a zero divisor": walk("y = 7 // (x - 40)"),
    "a zero denominator": walk("return {x + 1: f'{40 - x}/{40 - x}'}"),
    "an index too large": walk("y = ROW[x]", "ROW = list(range(40))"),
    "a missing key": walk("y = ROW[x]", "ROW = dict.fromkeys(range(40), 1)"),
    "a negative shift": walk("y = 1 << 39 - x"),
    "an assertion": walk("assert x != 40"),
    "an unset name": walk("if x != 40:\n    y = 1\nz = y"),
    "a list as a state": walk("if x == 40:\n    return [([x], 1)]"),
    "an empty range": walk("return {Between(x + 1, 40): 1}"),
    "two choices of one name": walk("return Max([(x, {x + 1: 1}), (40, {x + 2: 1})])"),
    "no end": "def step(x):\n    return {x + 1: 1}",
}
NOT_UNDERSTOOD = {
    "`try`": walk("try:\n    7 // (x - 40)\nexcept ZeroDivisionError:\n    return {'out': 1}"),
    "`match`": walk("match x:\n    case 40:\n        return {'out': 1}"),
    "`global`": walk("global seen\nseen += 1", "seen = 0"),
    "a change to something outside the function": walk("if x == 40:\n    seen.append(x)", "seen = []"),
    "call of next": walk("if x > 39:\n    seen.append(next(ticks))", "seen, ticks = [], itertools.count()"),
    "the call of hash": walk("if hash(x) == 40:\n    return {'out': 1}"),
    "the type defaultdict": walk("y = seen[x]", "seen = defaultdict(int)"),
    "the type Odd": walk(
        "if x == odd:\n    return {'out': 1}",
        "class Odd:\n    def __eq__(self, x):\n        return seen.append(x) or x == 40\n"
        "seen, odd = [], Odd()",
    ),
}


# Rules that a careless reader gets wrong at one state, where a sample of the states would not look.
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
    "a stale cache with types": ("hop = hops(x)", STALE.format("lru_cache(None, typed=True)", "RARE")),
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

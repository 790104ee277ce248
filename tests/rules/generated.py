"""Seeded step functions, as source text."""

import random

TABLES = """
LIST, TEXT = [3, -1, 4, 1, 5, 9, 2], "HTTHT"
MIXED = (2, True, 0, False, -3)
LONG = list(range(-20, 40, 3))
JUMPS = {1: 4, 5: -2, 40: 3, -3: 0, True + 1: 2}
WALLS = {(0, 1), (2, 2), (3, -1), "exit", (True, 4)}
GRID = [[(x * y + x) % 5 for y in range(4)] for x in range(3)]
SHARES = [Fraction(1, 3), Fraction(0), 1, mpq(2, 7), "1/4"]
def helper(a, b=2, *rest):
    if a > b:
        return a - b + len(rest)
    return b
def square(a):
    return a * a % 7
"""
_NUMBERS = (
    *("({n} + {n})", "({n} - {n})", "({n} * {n})", "({n} // {d})", "({n} % {d})", "(-{n})", "(~{n})"),
    *("({n} & {n})", "({n} | {n})", "({n} ^ {n})", "({n} << {n} % 70)", "({n} >> {n} % 70)", "({n} ** 2)"),
    *("({n} * 2**59 // 2**58)", "({n} + 10**30 - 10**30)", "abs({n})", "min({n}, {n})", "max({n}, {n}, {n})"),
    *("({n} if {b} else {n})", "({n} or {n})", "({n} and {n})", "{b}", "int({b})", "divmod({n}, {d})[1]"),
    *(
        "LIST[{n} % 14 - 7]",
        "MIXED[{n} % 5]",
        "JUMPS.get({n}, {n})",
        "GRID[{n} % 3][{n} % 4]",
        "[{n}, {n}][{b}]",
    ),
    *(
        "helper({n})",
        "helper({n}, b={n})",
        "helper({n}, {n}, 1)",
        "square({n} + 0)",
        "sorted([{n}, {n}, {n}])[1]",
    ),
    *("sum(k * {n} for k in range({n} % 3) if {b})", "len({{{n}, {n}, {n}}})", "({n}, {n}, {n}).count({n})"),
    *(
        "max([{n}, {n}], key=abs)",
        "(lambda x: x + y)({n})",
        "math.gcd({n}, 6)",
        "len(str({n}))",
        "int({q} * 3)",
    ),
    *("{{{n}: 1, {n}: 2}}.get({n}, 0)", "Counter([{n}, {n}])[{n}]", "P({n}, {n})._replace(x={n}).x"),
    *("sorted([({n}, 1), ({n}, 0)], reverse={b})[0][1]", "[*range({n} % 3, 4)][-1]", "LONG[{n} % 20]"),
)
_TRUTHS = (
    *("({n} < {n})", "({n} <= {n})", "({n} == {n})", "({n} != {n})", "({n} > {n} >= {n})", "(not {n})"),
    *(
        "({b} and {b})",
        "({b} or {b})",
        "({b} ^ {b})",
        "({n} in {{1, 4, 40}})",
        "({n} in JUMPS)",
        "({n} in LONG)",
    ),
    *("(({n}, {n}) in WALLS)", "(({n}, {n}) < ({n}, {n}))", "(({n}, {n}) == ({n}, {n}))", "({q} <= {q})"),
    *("isinstance({n}, bool)", "({n} is True)", "(TEXT[{n} % 5] == 'H')", "({n} not in range({n}, {n}))"),
    *("any(k == {n} for k in (1, {n}))", "all([{n}, {n}])", "({q} == {n})", "bool({q})"),
)
_RATIOS = ("Fraction({n}, {d})", "mpq({n}, {d})", "({q} + {q})", "({q} * {n})", "({n} - {q})", "({q} / {d})")
_STATES = (
    *("({f}, {f})", "({f}, {f})", "({f}, {f})", "({f}, {f})", "P({f}, {f})", "({b}, {f})", "(x, y)", "'end'"),
    *(
        "({f}, y + 1 if y < 9 else 0)",
        "('end' if {b} else ({f}, x))",
        "({f} * 2**31, 0)",
        "(2**70 + {b}, {f})",
    ),
    *("(Between({f}, 4), {f})", "P({f}, Between(x % 3, x % 3 + y % 4))", "(Between(-2, {f}), y)"),
)
_MOVES = (
    "{{{s}: '1/3', {s}: '2/3'}}",
    "[({s}, Fraction(1, 4)), ({s}, mpq(1, 4)), ({s}, '0.5')]",
    "[({s}, p := Fraction({n} % 5, 4)), ({s}, 1 - p)]",
    "[({s}, p := mpq(1, abs({n}) + 1)), ({s}, (1 - p) / 3), ({s}, (1 - p) * 2 / 3)]",
    "[({s}, f'{{x % 4}}/3'), ({s}, f'{{3 - x % 4}}/{{3}}')]",
    "[({s}, SHARES[x % 5]), ({s}, 1 - Fraction(SHARES[x % 5]))]",
    "((({f}, k), Fraction(1, 3)) for k in range(x % 5, x % 5 + 3))",
    "weighted([{s}, {s}, {s}])",
    "weighted({{{s}: abs({n}), {s}: 2}})",
    "merged([{s}, {s}, {s}])",
)
_STATEMENTS = (
    "z = {n}",
    "z += {n}",
    "z, *rest = {n}, {n}",
    "if {b}:\n        z = {n}\n    elif {b}:\n        return {m}",
    "for k in range({n} % 3):\n        if {b}:\n            break\n        z -= k\n    else:\n        z = 3",
    "while z % 4:\n        z += 1\n        if {b}:\n            continue\n        z += 4",
    "row = [x, y, z]\n    row[{n} % 3] += {n}\n    row.append(z)\n    row.sort()\n    z = row.pop({n} % 2)",
    "if {b}:\n        return (Max if {b} else Min)({{'a': {m}, x % 2: {m}}})",
)


class _Writer:
    def __init__(self, seed):
        self.dice, self.depth = random.Random(seed), 0

    def __getitem__(self, kind):
        dice = self.dice
        if kind == "d":  # a divisor, which now and then is 0
            return (
                self["n"] if dice.random() < 0.1 else dice.choice(["3", "-2", "(abs(y) + 1)", "(x * x + 2)"])
            )
        if kind == "f":
            return f"{self['n']} % 7 - 2"
        if kind in "nbq" and dice.random() < self.depth / 3:
            leaves = {
                "n": ["x", "y", "z", "x", "y", "1", "2", "(-3)", "0"],
                "b": ["(x < y)", "(z == 1)", "True"],
            }
            return dice.choice(leaves.get(kind, ["Fraction(x, 3)", "mpq(1, 2)"]))
        forms = {"n": _NUMBERS, "b": _TRUTHS, "q": _RATIOS, "s": _STATES, "m": _MOVES, "t": _STATEMENTS}[kind]
        self.depth += kind in "nbq"
        text = dice.choice(forms).format_map(self)
        self.depth -= kind in "nbq"
        return text


def step_source(seed):
    writer = _Writer(seed)
    body = "".join(f"    {writer['t']}\n" for _ in range(writer.dice.randint(0, 3)))
    return f"""{TABLES}
def merged(states):
    moves = defaultdict(Fraction)
    for state in states:
        moves[state] += Fraction(1, len(states))
    return moves
def step(state):
    if state == "start":
        return weighted((x, y) for x in range(-2, 5) for y in range(-2, 5))
    if isinstance(state, str):
        return None
    x, y = state
    z = 0
{body}    return {writer["m"]}
def number(state):
    if isinstance(state, str):
        return None
    (x, y), z = state, 1
    return {writer[writer.dice.choice("nnbq")]}
"""


# Statements in loops, wide and narrow, with changes to containers. `i` is the latest loop's variable.
_SMALL = (
    *(
        "x",
        "y",
        "z",
        "t",
        "i",
        "i",
        "1",
        "0",
        "({k} + {k})",
        "({k} - {k})",
        "({k} % 3)",
        "({k} if {c} else {k})",
    ),
    *("len(row)", "len(table)", "len(bag)", "sum(row)", "table.get({k}, 0)", "counts[{k}]", "LONG[{k} % 20]"),
    *("sum({k} for i in {r} if {c})", "max(({k} for i in {r}), default=1)", "row[{k} % len(row)]", "row[-1]"),
    *("next((i for i in {r} if {c}), 2)", "first({k})", "sum(table.values())", "min(bag, default=0)"),
    *("int(ARRAY[{k} % 3, {k} % 4] * {k})", "int(sum(Fraction(i, 3) for i in {r}) * 6)", "depth({k} % 5)"),
)
_TESTS = (
    *(
        "x < y",
        "{k} < {k}",
        "{k} == {k}",
        "{k} % 2",
        "{k} in row",
        "{k} in bag",
        "{k} in table",
        "not counts",
    ),
    *(
        "({c} and {c})",
        "({c} or {c})",
        "any({c} for i in {r})",
        "all({c} for i in {r})",
        "bag <= {{0, 1, 2}}",
    ),
)
_RANGES = (
    *(
        "range(x)",
        "range(y, x + 2)",
        "range(3)",
        "range(14)",
        "range({k} % 4)",
        "LONG",
        "row[:]",
        "list(row)",
    ),
    *("list(table)", "sorted(bag)", "upto({k} % 3)", "[i + 1 for i in {r} if {c}]", "(i * 2 for i in {r})"),
    *("(a - b for a, b in enumerate({r}))", "(a * b for a, b in zip({r}, LIST))", "GRID[{k} % 3]"),
    *("reversed(range(y))", "map(abs, {r})", "filter(None, {r})", "{{x % 9, y % 11, 8}}", "sorted(have)"),
    *("itertools.chain({r}, (x, 1))", "(a + b for a, b in itertools.product(range(2), range(y)))"),
)
_SIMPLE_LINES = (
    *("z += {k}", "z -= {k}", "z = {k}", "t = {k}", "row.append({k})", "row += [{k}]", "row[0] = {k}"),
    *("table[{k}] = {k}", "table[i] = {k}", "table[i + x] = 1", "counts[{k}] += {k} % 3", "bag.add({k} % 9)"),
    *("have.add({k} % 9)", "have.discard({k} % 9)", "have ^= {{{k} % 5}}", "moves.append((({k}, i), 1))"),
    *("moves.append((({k}, i), 1))", "row.extend({r})", "assert {c} or {c} or {c}"),
)
_ENDS = (
    "moves + [((z, len(row)), 1)]",
    "[(each, 1) for each in row] + moves",
    "table | {{(z, t): 1}}",
    "weighted(counts) if sum(counts.values()) else moves",
    "weighted((z, each) for each in {r})",
    "Max({{i: {{({k}, z): 1}} for i in {r}}})",
    "[((frozenset(bag), frozenset(have), z), 1), *moves]",
)


class _LoopWriter(_Writer):
    def __getitem__(self, kind):
        forms = {"k": _SMALL, "c": _TESTS, "r": _RANGES}[kind]
        if self.dice.random() < (self.depth + 0.8) / 2.5:
            return self.dice.choice(forms[: {"k": 8, "c": 1, "r": 4}[kind]])
        self.depth += 1
        text = self.dice.choice(forms).format_map(self)
        self.depth -= 1
        return text

    def block(self, depth, is_in_loop=False):
        for _ in range(self.dice.randint(1, 2 + (depth == 1))):
            indent, roll = "    " * depth, self.dice.random() * depth**0.6
            if roll < 0.7:
                yield indent + (f"for i in {self['r']}:" if roll < 0.4 else f"if {self['c']}:")
                yield from self.block(depth + 1, is_in_loop or roll < 0.4)
                if self.dice.random() < 0.25:
                    yield indent + "else:"
                    yield from self.block(depth + 1, is_in_loop)
            elif is_in_loop and self.dice.random() < 0.2:
                jump = self.dice.choice(["continue", "continue", "break", "return {(z, i): 1}"])
                yield f"{indent}if {self['c']}: {jump}"
            else:
                yield indent + self.dice.choice(_SIMPLE_LINES).format_map(self)


def loop_source(seed):
    writer = _LoopWriter(seed)
    body = "\n".join(writer.block(1))
    return f"""{TABLES}
import numpy
ARRAY = numpy.array(GRID, dtype="int8") * 30
def upto(n):
    yield n
    for k in range(n):
        if k == 1:
            return
        yield k
def first(n):
    for k in (1, 2, 3):
        if k > n:
            return k
    return 0
def depth(n):
    return 1 + depth(n - 1) if n > 0 else 0
def step(state):
    x, y, held = state
    z, t, i, row, table, bag, counts, moves, have = 0, 1, 2, [y], {{}}, set(), Counter(), [], set(held)
{body}
    return {writer.dice.choice(_ENDS).format_map(writer)}
"""

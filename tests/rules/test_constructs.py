"""Each construct does in the IR what it does in Python, or is declined by name."""

import importlib.util
import subprocess
import sys
import textwrap
import time
from contextlib import suppress

import pytest

from exactprob import Chain
from exactprob.base.tuning import forcing
from exactprob.rules import ir
from exactprob.rules.reader import Reader
from tests.rules import cases
from tests.rules.evaluator import FAULT, UNREAD, Point, called, compared, read
from tests.rules.helpers import defined

INT = ir.encode(0)[0]
AROUND = """
import numpy
class Way(enum.Enum):
    UP = 1
    DOWN = -1
    def turned(self):
        return Way(-self.value)
@dataclasses.dataclass(frozen=True)
class Walker:
    at: int
    way: Way = Way.UP
    @property
    def ahead(self):
        return self.at + self.way.value
    def place(self):
        return self.at
BYTES, WIDE = numpy.array([[1, 100], [127, 3]], dtype="int8"), numpy.arange(40) ** 2
FAR = {10**9 * k + k: k for k in range(30)} | {k: -k for k in range(9)}
cached = functools.cache(lambda k: k)
RAGGED = [[1], [2, 3], [], [4, 5, 6]]
"""
SETS = "[frozenset(k for k in range(11) if m >> k & 1) for m in range(0, 2048, 7)]"
WALKERS = "[Walker(at, way) for at in range(-2, 4) for way in Way]"
PAIRS = "list(itertools.product(range(9), repeat=2))"
READ = {
    "set operators": ("return [(s | {3}, 1), (s - {1, 9}, 1), (s & {0, 8}, 1), (s ^ {len(s)}, 1)]", SETS),
    "set tests": (
        "return {(3 in s, -1 in s, s <= {0, 1, 2}, s > {7}, s == {0}, s.union([2]) == s): 1}",
        SETS,
    ),
    "folds of a set": ("return {(sum(k * k for k in s), max(s, default=-1), s and min(s)): 1}", SETS),
    "a loop over a set": ("return weighted(s - {k} for k in s)", SETS),
    "a sorted set": ("return [(k, 1) for k in sorted(s)]", SETS),
    "a changed copy of a set": (
        "t = set(s)\nif 1 in t:\n    t.remove(1)\nt.add(4)\nreturn {frozenset(t): 1}",
        SETS,
    ),
    "the order of a set": ("x, y = s\nreturn Min({k: {k: 1} for k in {x, y, x + y}})", PAIRS),
    "replace": ("return {dataclasses.replace(s, at=s.ahead): 1, Walker(0, s.way.turned()): 2}", WALKERS),
    "an Enum": ("return [((way.name, way is s.way, bool(way)), 1) for way in Way]", WALKERS),
    "match on a class": (
        "match s:\n    case Walker(0 | 1 as at, Way.UP):\n        return {at: 1}\n"
        "    case Walker(at=at) if at < 0:\n        return {-at: 1}\n    case _:\n        return {s: 1}",
        WALKERS,
    ),
    "match on a sequence": (
        "match s:\n    case (0, *rest) | (*rest, 3):\n        return {rest[0]: 1}\n"
        "    case (a, int(b)) if a == b:\n        return {'same': 1}\n"
        "    case None | 'end':\n        return {1: 1}",
        PAIRS + " + [None, 'end', 'ab', 5]",
    ),
    "NumPy": ("return {(WIDE[s] + 1, int(BYTES[s % 2, 1])): Fraction(WIDE[s], 7) / 2}", "range(-45, 45)"),
    "a sparse table": ("return {FAR.get(s, 'no'): 1}", "[*FAR, *(k + 1 for k in FAR), -1, 10**30]"),
    "a ragged table": ("return [(k, 1) for k in RAGGED[s[0]]] + [(RAGGED[s[0]][-s[1]], 1)]", PAIRS),
    "a range with a step": ("return [(k, len(range(s[0], 9, 3))) for k in range(s[1], s[0], -2)]", PAIRS),
    "rounding": (
        "q = Fraction(s[0] - 4, s[1] - 4)\nreturn {(int(q), abs(q) > 1): 1}",
        PAIRS,
    ),
    "functions of integers": (
        "return {(math.isqrt(s[0]), s[1].bit_count(), math.comb(*s), 2 ** s[1]): 1}",
        PAIRS,
    ),
    "keys of a loop that coincide": ("return {k // 2: k for k in range(s, s + 20)}", "range(9)"),
    "the place of a key with weight 0": (
        "c = Counter()\nc[0] += s[0]\nc[1] += 1\nc[s[1]] += 1\nreturn weighted(c)",
        PAIRS,
    ),
    "late binding": ("return Max({k: ((j + k, 1) for j in (0, 1)) for k in range(s, s + 20)})", "range(3)"),
    "a loop's last value": ("for k in range(s):\n    t = k * k\nreturn {(k, t): 1}", "range(20)"),
    "an empty sum is an int": (
        "t = sum(Fraction(k, 2) for k in range(s))\nreturn {isinstance(t, int): 1}",
        "range(4)",
    ),
    "a tuple that grows in a wide loop": (
        "t = ()\nfor k in range(20):\n    t += (k + s,)\nreturn {t: 1}",
        "range(3)",
    ),
    "methods of a list": (
        "t = [*s, 3]\nt[1:1] = [4]\nt.remove(3)\nt.sort(key=lambda k: -k)\nreturn {(*t, t.count(4)): 1}",
        PAIRS,
    ),
    "iterators": (
        "rows = zip([*reversed(s)], list(map(abs, s)), strict=True)\n"
        "return [(k + math.prod(row), 1) for k, row in enumerate(rows, 1)]",
        PAIRS,
    ),
    "parameters": (
        "def f(a: int, /, b=2, *c: int, d=s) -> int:\n    return a + b + len(c) + d\n"
        "return {(f(s), f(1, s, 3, d=0)): 1}",
        "range(3)",
    ),
    "extremes": ("return {(max(k * s[0] for k in s), min(s, key=lambda k: -k)): 1}", PAIRS),
    "a cache": ("return {cached(s): 1, cached((s, None)): 2}", "range(3)"),
    "a dict that is one of two": (
        "hold = {'hold': {s: 1}} if s else {}\nreturn Max({'roll': {s + 1: 1}, **hold})",
        "range(3)",
    ),
    "values that change in a loop over their keys": (
        "d = {s + 1: 1, s + 2: 2}\nfor k in d:\n    d[k] *= Fraction(1, 3)\nreturn d",
        "range(3)",
    ),
    "counts that rise in a loop over them": (
        "c, t = Counter([0, 1]), []\nfor n in c.values():\n    c[1] += s\n    t.append(n)\nreturn {(*t,): 1}",
        "range(3)",
    ),
    "weights that are set, then added to": (
        "c = Counter({0: 1, s[0]: 0})\nc[s[1]] += 2\nreturn weighted(c)",
        PAIRS,
    ),
    "the rows of a ragged table": (
        "return {(len(RAGGED[s]), 5 in RAGGED[s], *RAGGED[s]): 1}",
        "range(-5, 5)",
    ),
    "index": ("return {(*s, 3).index(3): 1}", PAIRS),
}


def step_of(body):
    return defined(f"{AROUND}def step(s):\n{textwrap.indent(body, '    ')}")


@pytest.mark.parametrize("name", READ)
def test_a_construct(name):
    names = step_of(READ[name][0])
    states = eval(READ[name][1], names)
    assert compared(Reader(60), names["step"], states) == []
    assert sum(type(called(names["step"], each)) is tuple for each in states) > 1


TWENTY = "for k in range(20):\n    "
MISREADABLE = [
    f"t = 1e16\n{TWENTY}t += 1\nreturn {{int(t): 1}}",
    f"t = BYTES[0, 0]\n{TWENTY}t += 300 * (k == 0) - 300 * (k == 1)\nreturn {{int(t): 1}}",
    "d = defaultdict(int)\nd[s % 2] += len(d)\nreturn d",
    "d = defaultdict(int)\nd[s % 2] += d.get(1, 5)\nreturn d",
    "fs = [Walker(k).place for k in range(20)]\nreturn [(f() + g(), 1) for f in fs for g in fs]",
    "return {Counter({1: True})[1]: 1}",
    "return [(k, 1) for k, _ in enumerate([s, s], True)]",
    "return {sorted([(frozenset(t), len(t)) for t in ([5], [6], [1, 2], [4], [1, 3], [1])])[2][1]: 1}",
    # Python raises in these.
    "t = set(frozenset({s % 3}) | {1})\nt |= [2]\nreturn {frozenset(t): 1}",
    "t = {s}\nt[1] = 2\nreturn {len(t): 1}",
    "return {len(list(itertools.product((1, 2), repeat=s % 3 - 1))): 1}",
    "return {s.x is None: 1}",
    "match s:\n    case int(nothing=_):\n        return {1: 1}",
    "return {dataclasses.replace(P(s, 1), x=2): 1}",
    "return {[s] in frozenset({s % 3}) | {1}: 1}",
    "return {max(s, 1, default=2): 1}",
    "return {1: f'{s}**0x2'}",
]
RAISING = [
    "d = {0: 1}\nkeys = (k for k in d)\nd[1] = 2\nt = sum(keys)",
    "d = {0: 1}\nrows = enumerate(d.values())\nd[1] = 2\nt = list(rows)",
    "d = Counter([0])\nkeys = map(abs, d)\nd[1] += 2\nt = sum(keys)",
    "d = {0}\nkeys = (k for k in d)\nd.add(1)\nt = sum(keys)",
    "d = frozenset({0}) | {1}\nd = set(d)\nkeys = (k for k in d)\nd.add(2)\nt = sum(keys)",
    "d = {0: 1, 1: 1}\nfor k in d:\n    d[2] = 1\n    if k:\n        break",
    *(f"t = {each}" for each in ["(k for k in s)", "zip(s)", "enumerate(s)", "filter(None, s)"]),
    "t = (k for k in (s if s % 2 else None))",
    "t = {(set(frozenset({1}) | {2}), 0): 1}",
    "t = {[s] if s % 2 else {}: 1}",
    "t = {{0: 1}.keys(): 1}",
    "t = next((k for k in [s]), default=0)",
    "t = len(items=[s])",
    "t = [s].append(value=1)",
    "t = [s].copy(True)",
    "t = math.isqrt(s, 2)",
    "t = sorted([s], reverse='yes')",
    "t = defaultdict(s)",
    "t = defaultdict(int).nothing",
    "t = Between(s, 9).nothing",
    "t = Counter({0: 'a'})\nt[0] += 1",
    "match P(s, 1):\n    case P(a, x=b):\n        pass",
    "kinds = int, str\nmatch s:\n    case kinds():\n        pass",
]


@pytest.mark.parametrize("lines", RAISING)
def test_nothing_is_claimed_where_python_raises(lines):
    step = step_of(f"{lines}\nreturn {{s: 1}}")["step"]
    assert {called(step, each) for each in range(4)} == {FAULT}
    with suppress(ir.DeclinedError):
        compared(Reader(60), step, range(4))


@pytest.mark.parametrize("body", MISREADABLE)
def test_a_corner_of_python_is_read_rightly_or_not_at_all(body):
    with suppress(ir.DeclinedError):
        compared(Reader(60), step_of(body)["step"], range(6))


@pytest.mark.parametrize("decorator", ["cache", "lru_cache", "lru_cache(2)"])
def test_a_cache_is_read_while_its_values_agree(decorator):
    names = defined(f"""size = 1
class Board:
    @functools.{decorator}
    def hops(self, x):
        return [x + size]
@functools.{decorator}
def step(x):
    return Max({{"go": {{k: 1 for k in board.hops(x)}}}})
board = Board()""")
    for _ in "empty", "filled":
        assert compared(Reader(60), names["step"], range(5)) == []
    for clear in (lambda: None, names["step"].cache_clear):
        names["size"] = 2
        clear()
        with pytest.raises(ir.DeclinedError, match="earlier settings"):
            Reader(60).rules(names["step"], INT)


def test_games_that_are_left_for_later_do_not_share_a_cache():
    names = defined("@functools.cache\ndef step(x):\n    return {x + hop: 1} if x < 60 else None")
    chains = []
    with forcing(laziness=True):
        for names["hop"] in (1, 2, 3):
            names["step"].cache_clear()
            chains.append(Chain(0, names["step"]))
            names["step"](0)
    assert [len(each.states) for each in chains] == [61, 31, 21]
    assert names["step"](0) == {3: 1}


def test_time_spent_waiting_does_not_count():
    def hook(*_):
        time.sleep(0.6)
        return NotImplemented

    assert Reader(0.5, hook=hook).rules(defined("step = lambda x: {x + 1: 1}")["step"], INT)


def test_where_a_loop_overwrites_a_key_python_is_called():
    step = step_of("return {3: 5} | {k: 1 for k in range(s, 100)}")["step"]
    assert compared(Reader(60), step, range(9)) == [0, 1, 2, 3]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_where_numpy_overflows_python_is_called():
    step = step_of("return {int(BYTES[s // 2][s % 2] + 28): 1}")["step"]
    assert compared(Reader(60), step, range(4)) == [1, 2]


def test_a_set_whose_order_decides_is_read_only_where_the_order_is_known():
    step, reader = step_of("for k in s:\n    return {k: 1}")["step"], Reader(60)
    assert compared(reader, step, [frozenset({5, 2}), frozenset({8, 1})]) == [frozenset({8, 1})]
    assert list(reader.partial) == ["`for k in s:`"]


@pytest.mark.parametrize("name", cases.UNDERSTOOD | cases.FAULTY)
def test_an_awkward_function(name):
    step = defined((cases.UNDERSTOOD | cases.FAULTY)[name])["step"]
    unread = compared(Reader(60), step, range(-1, 62))
    assert unread == (list(range(41, 60)) if name == "a zero denominator" else [])  # the text "-1/-1"


@pytest.mark.parametrize("name", cases.COMPILED | cases.MAY_BE_DECLINED)
def test_a_rule_that_differs_at_one_state(name):
    body, *around = (cases.COMPILED | cases.MAY_BE_DECLINED)[name]
    try:
        assert compared(Reader(60), cases.rules(body, *around)["step"], range(700, 800)) == []
    except ir.DeclinedError:
        assert name in cases.MAY_BE_DECLINED or "cache" in around[0] or around == [cases.REUSED]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("t = 1 + hash(s)", "`hash(s)`"),
        ("t = s / 2", "`s / 2`"),
        ("t = cached(k=s)", "`cached(k=s)`"),
        (
            "t = cached(s) + cached(s > 1)",
            "a cache that is given equal values of two types, in `cached(s > 1)`,",
        ),
        ("t = 1; t += (t := s)", "`t += (t := s)`"),
        ("t = {s} | {'a'}", "a set that holds more than integers, in `{s} | {'a'}`,"),
        ("RAGGED[0].append(s)", "a change to something outside the function, in `RAGGED[0].append(s)`,"),
        ("RAGGED[0][0] = s", "a change to something outside the function, in `RAGGED[0][0] = s`,"),
        ("t = [*{s, 1, 2, 3, 4}]", "the order of this set, in `[*{s, 1, 2, 3, 4}]`,"),
        ("t = (WIDE[s] > 1) + (WIDE[s] > 2)", "`(WIDE[s] > 1) + (WIDE[s] > 2)`"),
        ("t = (k for k in 'ab'); [*t, *t]", "an iterator that is used twice, in `[*t, *t]`,"),
        ("del s", "`del s`"),
        (
            "t = [k for k in (1, 2, 3) if k != s]; [t.pop() for _ in t]",
            "a list that changes in a loop over it, in `[t.pop() for _ in t]`,",
        ),
        ("while True: pass", "so much work for one state, in `while True:`,"),
    ],
)
def test_what_is_declined_is_named_with_its_line(line, words):
    step = step_of(f"pass\n{line}")["step"]
    with pytest.raises(ir.DeclinedError) as caught:
        Reader(seconds=0.2 if "while" in line else 60).rules(step, INT)
    assert str(caught.value) == words
    assert caught.value.place == f"line {step.__code__.co_firstlineno + 2} of {step.__code__.co_filename}"


@pytest.mark.parametrize(
    "later", [cases.walk("if x == 41:\n    return {'out': 1}"), ""], ids=["stale", "absent"]
)
def test_source_that_is_not_the_functions_own(later, tmp_path):
    (path := tmp_path / "rules.py").write_text(cases.walk("if x == 40:\n    return {'out': 1}"))
    spec = importlib.util.spec_from_file_location("rules", path)
    spec.loader.exec_module(rules := importlib.util.module_from_spec(spec))
    path.write_text(later)
    with pytest.raises(ir.DeclinedError, match="whose source is missing or has changed"):
        Reader(60).rules(rules.step, INT)


def test_a_function_typed_at_the_prompt_is_found_in_the_history(monkeypatch):
    typed = ["def step(x):", "    return {x + 1: 1}", "def step(x):", "    return {x + 2: 1}", "step(3)"]

    class History:
        get_current_history_length = typed.__len__
        get_history_item = [None, *typed].__getitem__

    monkeypatch.setitem(sys.modules, "readline", History)
    exec(compile("\n".join(typed[:2]) + "\n", "<stdin>", "single"), names := {})
    assert compared(Reader(60), names["step"], [5]) == []


@pytest.mark.parametrize("is_timed", [False, True], ids=["python -c", "%%time"])
def test_source_that_is_in_no_file(is_timed, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    program = """import sys
from exactprob.rules import ir, reader
def step(x):
    return {x + 1: 1}
print(len(reader.Reader(60).rules(step, ir.encode(0)[0])), "rule", "numpy" in sys.modules)"""
    if is_timed:
        pytest.importorskip("IPython")
        cell = f"%%time\n{program}"
        program = (
            f"import IPython; IPython.InteractiveShell.instance().run_cell({cell!r}, store_history=True)"
        )
    assert "1 rule False" in subprocess.check_output([sys.executable, "-c", program], text=True)


def test_a_wide_loop_stays_a_loop():
    body = "alive = [k for k in range(40) if s >> k & 1]\n"
    body += (
        "return [(s ^ 1 << j, Fraction(int(WIDE[k]), len(alive))) for k in alive for j in alive if j != k]"
    )
    step = step_of(body)["step"]
    (rule,) = Reader(60).rules(step, INT)
    assert len(list(ir.flattened(rule.choices[0].moves))) == 1
    assert compared(Reader(60), step, [0, 1, 5, 2**39 + 77]) == []


def test_a_loop_whose_shape_depends_on_a_small_number_splits_into_cases():
    body = "dice = min(s, 3)\n"
    body += (
        "return weighted(s - sum(sorted(roll)[:2]) for roll in itertools.product(range(1, 5), repeat=dice))"
    )
    rules = Reader(60).rules(step := step_of(body)["step"], INT)
    assert len(rules) == 4
    assert [read(rules, Point([each]))[0] for each in (-1, 2, 10**20)] == [
        UNREAD,
        called(step, 2),
        called(step, 10**20),
    ]


def test_a_game_has_every_shape_that_moves_lead_to():
    step = step_of("return None if s == 'end' else {(s, 0): 1} if isinstance(s, int) else {'end': 1}")["step"]
    assert list(Reader(60).game(step, [INT])) == [ir.encode(each)[0] for each in (0, (0, 0), "end")]
    with pytest.raises(ir.DeclinedError, match="more than 256 forms"):
        Reader(seconds=60).game(step_of("return {s + 'a': 1}")["step"], [ir.encode("")[0]])


def test_functions_of_states():
    reader, first, second = Reader(60), ir.pattern_of(INT), ir.pattern_of(INT, 1)
    rewards = reader.amounts(
        lambda a, name, b: f"{b}/4" if name == "go" else a, first, ir.Pattern(*ir.encode("go")), second
    )
    point = Point([7, 3])
    assert point.amount(point.chosen(rewards).value) * 4 == 3
    assert point(point.chosen(reader.truths(lambda a: a % 7, first)).value) == 0
    assert point.state(
        point.chosen(reader.labels(lambda a: ("odd" if a % 2 else None, a > 1), first)).value
    ) == ("odd", True)


def test_a_table_that_changes_between_two_readings_is_read_again():
    names, reader = step_of("return {FAR[s]: 1}"), Reader(60)
    for value in (5, 6):
        names["FAR"][3] = value
        assert compared(reader, names["step"], [3]) == []

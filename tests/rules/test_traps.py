"""Awkward functions: compiled or not, each gives the same game, the same error and the same side effects."""

import importlib.util
import pickle

import pytest
from gmpy2 import mpq

from exactprob import Chain, Game, InputError, LimitError
from exactprob.base import limits
from exactprob.explore import exploration
from exactprob.explore import exploration as calling
from exactprob.explore.packed import PackedStates
from tests.rules.helpers import defined, described, explored, is_packed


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
    "a cached helper": walk("return {hop(x): 1}", "@functools.cache\ndef hop(x):\n    return x + 1 + x % 2"),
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


@pytest.fixture
def eager(monkeypatch):
    """By default, a game is now compiled after its first few states."""
    monkeypatch.setattr(exploration, "_LEAST_COMPILED", 20)
    monkeypatch.setattr(exploration, "batch_after", lambda _: 1)
    monkeypatch.setattr(calling, "_LEAST_COMPILED_CALLS", 1)


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("name", UNDERSTOOD)
def test_the_same_game(name):
    called, asked, unasked = (
        explored(0, defined(UNDERSTOOD[name])["step"], each) for each in (False, True, None)
    )
    assert is_packed(asked), asked
    assert described(asked) == described(unasked) == described(called)


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("name", FAULTY)
def test_the_same_error(name):
    called, asked, unasked = (
        explored(0, defined(FAULTY[name])["step"], each) for each in (False, True, None)
    )
    assert isinstance(called, str)
    assert asked == unasked == called


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("cause", NOT_UNDERSTOOD)
def test_python_takes_over_and_no_side_effect_is_skipped_or_repeated(cause):
    plain, default = defined(NOT_UNDERSTOOD[cause]), defined(NOT_UNDERSTOOD[cause])
    assert described(explored(0, default["step"], None)) == described(explored(0, plain["step"], False))
    assert default.get("seen") == plain.get("seen")
    refusal = explored(0, plain["step"], True)
    assert refusal.startswith("InputError: cannot compile: ")
    assert f"{cause} is not understood in line " in refusal


def test_a_cached_step_function_is_its_wrapped_one():
    step = defined(walk("", "@functools.cache"))["step"]
    assert is_packed(model := explored(0, step, True))
    assert described(model) == described(explored(0, step, False))


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize("later", [walk("if x == 41:\n    return {'out': 1}"), ""], ids=["stale", "absent"])
def test_source_that_is_not_the_functions_own(later, tmp_path):
    path = tmp_path / "rules.py"
    path.write_text(walk("if x == 40:\n    return {'out': 1}"))
    spec = importlib.util.spec_from_file_location("rules", path)
    spec.loader.exec_module(rules := importlib.util.module_from_spec(spec))
    path.write_text(later)
    assert described(explored(0, rules.step, None)) == described(explored(0, rules.step, False))
    assert "whose source is missing or has changed" in explored(0, rules.step, True)


def test_a_table_that_changes_between_two_games_is_read_again():
    names = defined("HOPS = [1] * 50\ndef step(x):\n    return {x + HOPS[x]: 1} if x < 50 else None")
    assert Chain(0, names["step"], compiled=True).expected_steps() == 50
    names["HOPS"][40] = 10
    assert Chain(0, names["step"], compiled=True).expected_steps() == 41


@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize(
    "moves",
    [
        "weighted(x + up for up in range(1, 5000)) if x < 30 else None",
        "{x + 1: '1/2', -sum(1 for bit in range(12) if x >> bit & 1): '1/2'} if 0 < x < 3000 else None",
    ],
    ids=["wide rows", "a branch for each bit"],
)
def test_what_is_slower_traced_than_called_is_called(moves):
    assert not is_packed(explored(1, defined(f"def step(x):\n    return {moves}")["step"], None, 10_000))


def coins(count):
    return lambda at: {(at[0] + 1, at[1] + 1): "1/2", (at[0] + 1, at[1]): "1/2"} if at[0] < count else None


def test_a_large_game_compiles_unasked_and_passes_the_limit_on_python_objects(monkeypatch):
    monkeypatch.setattr(limits, "MAX_STATES", 50_000)
    chain = Chain((0, 0), coins(401))
    with pytest.raises(LimitError, match="more than 50,000 states"):
        Chain((0, 0), coins(401), compiled=False)
    monkeypatch.setattr(PackedStates, "__iter__", lambda _: map(pytest.fail, ["decoded every state"]))
    assert chain.probability((401, 401)) == mpq(1, 2**401)
    more_heads = chain.probability(lambda at: at[0] == 401 and at[1] > 200, digits=3)
    heads = chain.expected_reward(lambda at, to: to[1] - at[1], mod=7)
    assert (more_heads, heads) == ("0.500", 401 * 4 % 7)
    assert chain.expected_payoff(lambda at: at[1], digits=1) == "200.5"


def test_a_compiled_game_can_be_pickled():
    chain = pickle.loads(pickle.dumps(Chain((0, 0), coins(5), compiled=True)))
    assert (chain.probability((5, 2)), list(chain.states)) == (
        mpq(10, 32),
        list(Chain((0, 0), coins(5)).states),
    )
    step = defined(walk("return Max({'one': {x + 1: 1}, 'two': {x + 2: 1}})"))["step"]
    play = pickle.loads(pickle.dumps(Game(0, step, compiled=True).solve(reward=1)))
    assert (play.value(), play.best_choices(7)) == (60, ("one",))


@pytest.mark.usefixtures("eager")
def test_a_predicate_with_a_side_effect_or_a_fault_runs_in_python():
    chain, seen = Chain((0, 0), coins(9), compiled=True), []
    assert chain.probability(lambda at: seen.append(at) or at == (9, 9)) == mpq(1, 512)
    assert seen == list(chain.states)
    with pytest.raises(InputError, match=r"failed at state \(7, 7\): ZeroDivisionError"):
        chain.probability(lambda at: 1 // (at[1] - 7) > 5)

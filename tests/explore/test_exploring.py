"""Compiled or not, a function gives the same game, the same error and the same side effects."""

import pickle
from collections import namedtuple
from fractions import Fraction

import pytest
from gmpy2 import mpq

from exactprob import Between, Chain, ExactProbError, Game, InputError, Max
from exactprob.base.tuning import forcing
from exactprob.explore import emitter
from exactprob.questions.process import Process
from exactprob.questions.selection import read_groups, select_reward, select_targets
from exactprob.rules.reader import Reader
from tests.explore.helpers import described, explored, is_packed
from tests.rules import cases
from tests.rules.generated import step_source
from tests.rules.helpers import defined


def is_declined(found):
    return isinstance(found, str) and found.startswith("InputError: cannot compile: ")


@pytest.mark.parametrize("name", [*cases.UNDERSTOOD, *cases.FAULTY])
def test_the_same_game_or_the_same_error(name):
    source = cases.UNDERSTOOD.get(name) or cases.FAULTY[name]
    called, compiled = (explored(0, defined(source)["step"], each) for each in (False, True))
    assert is_packed(compiled) if name in cases.UNDERSTOOD else isinstance(called, str)
    assert described(compiled) == described(called)


@pytest.mark.parametrize("name", [*cases.COMPILED, *cases.MAY_BE_DECLINED])
def test_a_rare_state_is_right_or_the_rules_are_declined(name):
    written = cases.COMPILED.get(name) or cases.MAY_BE_DECLINED[name]
    called, compiled = (explored(0, cases.rules(*written)["step"], each) for each in (False, True))
    assert is_declined(compiled) or described(compiled) == described(called)


@pytest.mark.parametrize("body", ["global seen\nseen += 1", "if x == 40:\n    seen.append(x)"])
def test_python_takes_over_and_no_side_effect_is_skipped_or_repeated(body):
    plain, default = (
        defined(cases.walk(body, "seen = []" if "append" in body else "seen = 0")) for _ in "ab"
    )
    with forcing(laziness=True):
        assert described(explored(0, default["step"], None)) == described(explored(0, plain["step"], False))
    assert default["seen"] == plain["seen"]
    assert is_declined(refusal := explored(0, plain["step"], True))
    assert "is not understood in line " in refusal


def selected(model, function):
    try:
        groups = read_groups(Process.of(model), range(model.shown), function)
        return repr(groups), select_targets(model, function), dict(select_reward(model, function).by_state)
    except ExactProbError as error:
        return str(error)


def compare(seed):
    names = defined(step_source(seed))
    called, compiled = (explored("start", names["step"], each, max_states=400) for each in (False, True))
    if is_declined(compiled):
        return False
    assert described(compiled) == described(called), step_source(seed)
    if is_packed(compiled):
        with forcing(compiled_calls=True):
            assert selected(compiled, names["number"]) == selected(called, names["number"]), step_source(seed)
    return is_packed(compiled)


@pytest.mark.filterwarnings("ignore::exactprob.ExactProbWarning", "ignore::SyntaxWarning")
@pytest.mark.parametrize("first", range(0, 60, 20))
@pytest.mark.slow
def test_generated_functions(first):
    assert sum(map(compare, range(first, first + 20))) >= 5


def test_chances_that_add_up_to_1_only_modulo_64_bits_are_refused():
    b, d = 3**26, 5**17
    a = -(2**64) * pow(d, -1, b) % b
    c = (b * d - 2**64 - a * d) // b
    assert b * d - (a * d + c * b) == 2**64
    step = cases.rules(
        "a, b, c, d = ROWS[x]\nreturn {x + 1: Fraction(a, b), x + 2: Fraction(c, d)}",
        f"ROWS = [(1, 2, 1, 2)] * {cases.LAST}\nROWS[RARE] = {a, b, c, d}",
    )["step"]
    with pytest.raises(InputError, match=f"the chances out of {cases.RARE} add up to"):
        Chain(0, step, compiled=True)


def test_wrong_machine_code_is_caught_by_the_sampled_states(monkeypatch):
    def step(at):
        return {at + 1 + (at >> 9): 1} if at < 2000 else None

    def straight(at):
        return {at + 1: 1} if at < 2000 else None

    monkeypatch.setitem(emitter._OPERATIONS, "shr", lambda a, b: a.like(0))
    assert described(explored(0, step, True)) == described(explored(0, step, False))
    with forcing(laziness=True, compiled_calls=True):
        assert Chain(0, step).expected_steps(mod=10007) == Chain(0, step, compiled=False).expected_steps()
        chain = Chain(0, straight, compiled=True)
        assert chain.expected_reward(lambda at: at >> 9) == sum(at >> 9 for at in range(2000))


Pair = namedtuple("Pair", "left right")


def test_a_packed_state_is_found_by_any_value_that_equals_it():
    def step(at):
        return {Pair(at[0] + 1, at[0] > 2): "1/2", "out": "1/2"} if at != "out" and at[0] < 5 else None

    numbers = explored((0, 0), step, True).numbers
    assert [numbers.get(each) for each in [(4, 1), (4.0, True), (Fraction(4), mpq(1)), Pair(4, 1)]] == [5] * 4
    assert not any(each in numbers for each in [(4, 0), (4.5, 1), (4, 1, 0), (2**32 + 4, 1), "4", object()])


def test_a_table_that_changes_between_two_games_is_read_again():
    names = defined("HOPS = [1] * 50\ndef step(x):\n    return {x + HOPS[x]: 1} if x < 50 else None")
    assert Chain(0, names["step"], compiled=True).expected_steps() == 50
    names["HOPS"][40] = 10
    assert Chain(0, names["step"], compiled=True).expected_steps() == 41


def coins(count):
    return lambda at: {(at[0] + 1, at[1] + 1): "1/2", (at[0] + 1, at[1]): "1/2"} if at[0] < count else None


@pytest.mark.parametrize("is_lazy", [False, True])
def test_a_compiled_game_can_be_pickled(is_lazy):
    step = defined(cases.walk("return Max({'one': {x + 1: 1}, 'two': {x + 2: 1}})"))["step"]
    with forcing(laziness=is_lazy):
        game = Game(0, step, compiled=True)
        chain, play, game = pickle.loads(
            pickle.dumps([Chain((0, 0), coins(5), compiled=True), game.solve(reward=1), game])
        )
    assert (chain.probability((5, 2)), chain.states) == (mpq(10, 32), Chain((0, 0), coins(5)).states)
    assert (play.value(), play.best_choices(7), len(game.states)) == (60, ("one",), 62)


@forcing(compiled_calls=True)
def test_a_predicate_with_a_side_effect_or_a_fault_runs_in_python():
    chain, seen = Chain((0, 0), coins(9), compiled=True), []
    assert chain.probability(lambda at: seen.append(at) or at == (9, 9)) == mpq(1, 512)
    assert seen == list(chain.states)
    with pytest.raises(InputError, match=r"failed at state \(7, 7\): ZeroDivisionError"):
        chain.probability(lambda at: 1 // (at[1] - 7) > 5)
    assert chain.expected_reward(lambda at, to: (to[1] - at[1]) * 2**62 * at[0]) == 2**61 * 36


@forcing(compiled_calls=True)
def test_a_reward_gets_the_name_of_the_choice():
    step = defined(cases.walk("return Max({'one': {x + 1: 1}, (x % 2, 'two'): {x + 2: 1}})"))["step"]

    def reward(state, choice, to):
        return 1 if choice == "one" else to - state + choice[0]

    assert Game(0, step, compiled=True).solve(reward=reward).value() == 91


@pytest.mark.parametrize(
    "reward",
    [
        "0 if to == 'end' else to**2 % 19",
        "0 if to == 'end' else Fraction(to * to - 3 * at, 2)",
        "at if to == 'end' else Fraction(1, to)",
        "0 if to == 'end' else to * at",
        "0 if to == 'end' else abs(to - at - 5)",
        "0 if to == 'end' else 1 if to > 2 * at else 0",
    ],
)
def test_a_reward_on_arriving_in_a_range(reward):
    def step(at):
        return None if at == "end" else {Between(at + 1, 30): mpq(30 - at, 30), "end": mpq(at, 30)}

    paid, means = defined(f"paid = lambda at, to: {reward}")["paid"], {}
    for at in range(30, -1, -1):
        means[at] = mpq(at * paid(at, "end") + sum(paid(at, to) + means[to] for to in range(at + 1, 31)), 30)
    with forcing(hidden_states=True):
        assert Chain(0, step).expected_reward(paid) == means[0]


def test_a_state_that_python_takes_over_keeps_its_choices_ranges_and_long_chances():
    def step(at):
        tiny = Fraction(1, 2 ** (70 if at[0] == 7 else 1))
        far = at[1] + (2**40 if at[0] == 9 else 0)
        rolls = {(at[0] + 1, Between(far, far + 2)): tiny, (at[0] + 1, far): 1 - tiny, ("never", at[0]): 0}
        return Max({"roll": rolls, (at[0], "skip"): {(at[0] + 2, True): 1}}) if at[0] < 12 else None

    compiled = explored((0, 0), step, True)
    assert is_packed(compiled)
    assert described(compiled) == described(explored((0, 0), step, False))


def test_declined_rules_are_read_once(monkeypatch):
    readings, game = [], Reader.game
    monkeypatch.setattr(Reader, "game", lambda *given: readings.append(1) or game(*given))
    assert len(Chain(0, lambda at: {at + 1 + hash(at) % 1: 1} if at < 20_000 else None).states) == 20_001
    assert readings == [1]

"""Large games through public names: what is left for later, what is walked, and what is still refused."""

import logging
import os
import signal
import subprocess
import sys
from _thread import interrupt_main
from fractions import Fraction
from math import comb
from threading import Timer

import pytest
from gmpy2 import mpq

from exactprob import Between, Chain, Game, InputError, LimitError, Max, NoResidueError
from exactprob.base import limits
from exactprob.base.tuning import forcing
from tests.rules.helpers import defined

PRIME = 998244353


def residue(value):
    return value.numerator * pow(value.denominator, -1, PRIME) % PRIME


def coins(count):
    return lambda at: {(at[0] + 1, at[1] + 1): "1/2", (at[0] + 1, at[1]): "1/2"} if at[0] < count else None


def line(end, last=None):
    return lambda at: {at + 1: "1/2", at: "1/2"} if at < end else last


def test_a_game_past_every_limit_on_stored_states_is_walked(monkeypatch, caplog):
    monkeypatch.setattr(limits, "MAX_COMPILED_STATES", 50_000)
    caplog.set_level(logging.INFO, "exactprob")
    chain = Chain((0, 0), coins(401))
    assert chain.probability((401, 7), mod=PRIME) == residue(Fraction(comb(401, 7), 2**401))
    assert chain.probability(lambda at: at[0] == 401 and at[1] > 200, digits=3) == "0.500"
    assert chain.expected_reward(lambda at, to: at[1] - to[1], digits=25) == "-200.5" + "0" * 24
    assert chain.expected_payoff(lambda at: at[1] ** 2, digits=2) == "40300.50"
    assert chain.expected_steps(mod=3) == 2
    assert repr(chain) == "<Chain, not yet explored>"
    assert caplog.messages[:2] == ["the rules are compiled", "swept 161,604 cells, of which 1,024 are kept"]
    with pytest.raises(LimitError, match="more than 50,000 states"):
        chain.expected_steps()


def test_walking_loads_neither_numpy_nor_numba(tmp_path, root):
    (path := tmp_path / "game.py").write_text(
        f"import sys\nsys.path.insert(0, {str(root)!r})\nfrom exactprob import Chain\n"
        "print(Chain(0, lambda at: {at + 1: 1} if at < 10**6 else None).expected_steps(digits=1))\n"
        "print({'numpy', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, path], text=True).split() == ["1000000.0", "set()"]


def test_a_far_error_is_raised_by_every_question_or_at_once_under_max_states():
    def step(at):
        return {at + 1: Fraction(at - 70_000, at - 70_000)} if at < 90_000 else None

    chain = Chain(0, step)
    for ask in (
        lambda: chain.expected_steps(mod=PRIME),
        lambda: chain.states,
        lambda: Chain(0, step, max_states=10**6),
    ):
        with pytest.raises(InputError, match="failed at state 70000: ZeroDivisionError"):
            ask()


def test_an_error_that_a_walk_met_goes_before_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_COMPILED_STATES", 30_000)
    with pytest.raises(InputError, match="the chances out of 90000 add up to 1/2"):
        Chain(0, line(90_000, {90_000: "1/2"})).expected_steps(digits=3)


def test_the_limit_of_a_declined_game_names_the_line(monkeypatch):
    def step(at):
        return {at + 1 + hash(at) % 1: 1}

    monkeypatch.setattr(limits, "MAX_STATES", 20_000)
    chain, place = Chain(0, step), step.__code__.co_firstlineno + 1
    with pytest.raises(
        LimitError, match=rf"20,000 states.*not compiled, since `hash\(at\)`.* line {place} of"
    ):
        chain.expected_steps(mod=PRIME)


class Settings:
    hop = 1


@forcing(laziness=True)
def test_a_game_that_is_left_for_later_ignores_what_changes_meanwhile(monkeypatch):
    chains, plays, ends, table = [], [], {"last": 0}, [0]
    for size in (10, 20):
        monkeypatch.setattr(Settings, "hop", size // 10)
        ends["last"], table[0] = 2 * size, size

        def step(at):
            return {at + Settings.hop: 1} if at < size + ends["last"] + table[0] else None  # noqa: B023

        chains += Chain(0, step), Chain(0, step)
        plays.append(Game(0, step).solve(reward=lambda at: size))  # noqa: B023
    assert (chains[0].expected_steps(digits=0), len(chains[1].states), chains[1].states[-1]) == ("40", 41, 40)
    assert (chains[0].expected_reward(lambda at: size, digits=0), plays[0].value()) == ("800", 400)
    assert (size, Settings.hop, ends, table) == (20, 2, {"last": 40}, [20])


@forcing(laziness=True)
def test_a_walked_play_is_stored_for_its_strategy():
    def step(at):
        return Max({"walk": {at + 1: 1}, "leap": {at + 3: "1/2", at: "1/2"}}) if at < 6 else None

    play = Game(0, step).solve(reward=-1)
    assert (play.value(digits=2), repr(play)) == ("-4.00", "<Play, not yet stored>")
    assert (play.value(3, digits=2), play.value(mod=7), play.strategy()[0]) == ("-2.00", 3, "leap")


def choosing(last):
    return lambda at: Max({"on": {at + 1: 1}, "off": {9: 1}}) if at < 5 else last(at)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: Chain(0, line(5)).probability(6, digits=3), "unknown target 6"),
        (lambda: Chain(0, line(5)).probability([5, "five"], mod=7), "unknown target"),
        (lambda: Chain(0, line(5)).expected_payoff({4: 1}, digits=3), "a payoff is for an ending"),
        (lambda: Chain(0, line(5)).expected_payoff({5: 1, 6: 1}, digits=3), "unknown state 6"),
        (lambda: Chain(0, line(5)).expected_reward(lambda at: at == 5, digits=3), "pays only at endings"),
        (lambda: Chain(0, line(5)).expected_reward(lambda at, action: 1, digits=3), "would get the next"),
        (lambda: Chain(0, line(5)).expected_reward(lambda at, c, to: 1, digits=3), "a chain has no choices"),
        (lambda: Chain(0, line(5)).expected_reward(lambda at: 0.5, digits=3), "float"),
        (lambda: Chain(0, line(5, {5: 1})).expected_reward({5: 1}, digits=3), "loop to itself"),
        (lambda: Chain(0, choosing(lambda at: None)).expected_steps(digits=3), "use Game in place of Chain"),
        (lambda: Game(0, choosing(lambda at: None)).solve(5, reward=lambda at: at + 1), "miss"),
        (lambda: Game(0, choosing(lambda at: None)).solve([5, 9], reward=lambda at: at - 1), "negative"),
        (lambda: Game(0, choosing(lambda at: None)).solve(5, payoff={5: 1}), "either a target or a payoff"),
        (lambda: Game(0, choosing(lambda at: None)).solve(reward=lambda at, a: 1), "would get the next"),
        (lambda: Game(0, choosing(lambda at: None)).solve(reward=lambda choice: 1), "would get the state"),
    ],
)
@forcing(laziness=True)
def test_doubtful_input_is_refused_on_the_walk_too(ask, message):
    with pytest.raises(InputError, match=message):
        ask()


@forcing(laziness=True)
def test_what_a_walk_cannot_tell_is_left_to_the_engine():
    def step(at):
        return {at + 1: "7/8", at: "1/8"} if at < 3 else {"win": "1/2", "lose": "1/2"} if at == 3 else None

    def safe(at):
        return None if isinstance(at, str) else step(at)

    assert Chain(0, safe).probability("win", mod=7) == 4
    assert Chain(0, safe).probability("win", digits=0) == Chain(0, safe, compiled=False).probability(
        "win", digits=0
    )
    assert Chain(0, safe).expected_steps("win", digits=3) == float("inf")
    assert Chain(0, safe).expected_reward(7, "win", digits=3) == "31.000"
    assert Chain.from_distribution({0: "1/7", 3: "6/7"}, safe).expected_reward(7, digits=3) == "10.429"
    with pytest.raises(NoResidueError):
        Chain(0, safe).expected_steps(mod=7)


def test_ctrl_c_stops_machine_code(request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    def step(at):
        return {(at[0] + 1, at[1]): "1/2", (at[0], at[1] + 1): "1/2"} if max(at) < 40_000 else None

    chain, timer = Chain((0, 0), step), Timer(1, interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        chain.expected_steps(mod=PRIME)  # which would take a minute


@pytest.mark.slow
def test_a_first_roll_of_over_two_million_sides():
    sides = 2_100_000
    chain = Chain("start", lambda at: {Between(1, sides): 1} if at == "start" else None)
    assert chain.probability(lambda at: at != "start" and at % 7 == 0, digits=5) == "0.14286"


@pytest.mark.slow
def test_a_reward_on_arriving_keeps_a_wide_roll_wide():
    sides = 20_000  # written out, its moves are past the limit

    def step(last):
        return (
            None
            if last == "end"
            else {Between(last + 1, sides): mpq(sides - last, sides), "end": mpq(last, sides)}
        )

    share = pow(sides, -1, PRIME)
    wanted = sum(roll**2 % 1009 * share * pow(1 + share, roll - 1, PRIME) for roll in range(1, sides + 1))
    found = Chain(0, step).expected_reward(lambda last, to: 0 if to == "end" else to**2 % 1009, mod=PRIME)
    assert found == wanted % PRIME


_SETTING = """from collections import *
from dataclasses import *
from types import *
from typing import NamedTuple
END = 10
class Plain:
    size = 10
    doubled = property(lambda self: END)
    fixed = staticmethod(lambda: END)
    shared = classmethod(lambda cls: END)
@dataclass(slots=True)
class Slotted:
    size: int = 10
class Named(NamedTuple):
    at: int
    def end(self):
        return END
plain, slotted, named, ordered, table = Plain(), Slotted(), Named(0), OrderedDict(size=10), {0: 10}
get, view, values = table.get, MappingProxyType(table), table.values()
queue, octets = deque([10]), bytearray([10])
start = Named(0)
"""


@pytest.mark.parametrize(
    ("end", "change"),
    [
        *((end, "END = 20") for end in ("plain.doubled", "Plain.fixed()", "Plain.shared()", "named.end()")),
        *((end, "table[0] = 20") for end in ("get(0)", "view[0]", "max(values)")),
        ("state.end()", "END = 20"),
        ("plain.size", "plain.size = 20"),
        ("slotted.size", "slotted.size = 20"),
        ("ordered['size']", "ordered['size'] = 20"),
        ("queue[0]", "queue[0] = 20"),
        ("octets[0]", "octets[0] = 20"),
        ("abs(10)", "abs = lambda x: 20"),
        ("Plain.fixed()", "Plain.fixed.__code__ = (lambda: 20).__code__"),  # as reloading a module does
    ],
)
@forcing(laziness=True)
def test_every_way_to_a_changed_variable_is_put_back(end, change):
    rule = f"{{state._replace(at=state.at + 1): 1}} if state.at < {end} else None"
    names = defined(f"{_SETTING}def step(state):\n    return {rule}")
    chain = Chain(names["start"], names["step"])
    exec(change, names)
    assert chain.expected_steps() == 10
    assert Chain(names["start"], names["step"], compiled=False).expected_steps() == 20
    assert list(names["ordered"]) == ["size"]


@forcing(laziness=True)
def test_data_in_a_library_module_is_put_back(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["game.py", "10"])
    monkeypatch.setattr(sys.modules[__name__], "PRIME", 10)
    name = __name__
    by_argument = Chain(0, lambda at: {at + 1: 1} if at < int(sys.argv[1]) else None)
    by_module = Chain(0, lambda at: {at + 1: 1} if at < sys.modules[name].PRIME else None)
    sys.argv[1] = "20"
    monkeypatch.setattr(sys.modules[__name__], "PRIME", 20)
    assert repr(by_argument) == repr(by_module) == "<Chain, not yet explored>"
    assert (by_argument.expected_steps(), by_module.expected_steps(), sys.argv[1]) == (10, 10, "20")


@pytest.mark.parametrize("hop", [lambda: os.environ["HOP"], lambda: os.getenv("HOP")])
def test_a_declined_endless_game_keeps_its_environment(monkeypatch, hop):
    monkeypatch.setattr(limits, "MAX_STATES", 20_000)
    monkeypatch.setenv("HOP", "1")
    chain = Chain(0, lambda at: {at + int(hop()): 1})
    monkeypatch.setenv("HOP", "2")
    assert (chain.after(3), hop()) == ({0: 0, 1: 0, 2: 0, 3: 1}, "2")


def test_too_many_steps_of_an_endless_game_are_refused_before_its_states_are_listed():
    chain = Chain(1, lambda at: {at - 1: "1/2", at + 1: "1/2"} if at else None)
    with pytest.raises(LimitError, match="1,000,000,000 steps of a game too large to list"):
        chain.probability(0, within=10**9, digits=8)

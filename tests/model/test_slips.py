"""Advice that must not lead to a wrong game, and games that never end."""

import itertools
import subprocess
import sys
import warnings
from dataclasses import dataclass
from fractions import Fraction

import pytest

from exactprob import Chain, Game, InputError, LimitError, Max, weighted
from exactprob.base import limits
from exactprob.questions.process import written_out
from exactprob.questions.selection import select_targets


def walk():
    return Chain(5, lambda at: {at - 1: "1/2", at + 1: "1/2"} if 0 < at < 10 else None)


@pytest.mark.parametrize("step", [lambda at: at < 3 and {at + 1: 1}, lambda at: at == 3 or {at + 1: 1}])
def test_a_truth_value_at_an_ending_points_to_none(step):
    with pytest.raises(InputError, match=r"out of 3 .*return None for an ending") as caught:
        Chain(0, step)
    assert ": 1}" not in str(caught.value)


def test_a_zero_may_be_a_state_or_an_ending():
    with pytest.raises(InputError, match=r"\{0: 1\} for a sure move, or None for an ending"):
        Chain(3, lambda at: at and {at - 1: 1})


@pytest.mark.parametrize("target", [100, -1, (1, 0), "win"])
def test_a_target_that_is_never_reached_shows_the_predicate(target):
    with pytest.raises(InputError, match="never reached") as caught:
        walk().probability(target)
    assert "did you mean" not in str(caught.value)
    predicate = str(caught.value).partition("the predicate ")[2].partition(", whose")[0]
    assert walk().probability(eval(predicate)) == 0


@pytest.mark.parametrize("question", ["expected_payoff", "expected_reward"])
def test_an_amount_for_a_state_that_is_never_reached_gets_no_near_number(question):
    with pytest.raises(InputError, match=r"state 100, which is never reached; known.*\.get"):
        getattr(walk(), question)({100: 1})
    assert getattr(walk(), question)({100: 1}.get) == 0


def test_a_start_is_not_called_a_target():
    with pytest.raises(InputError, match=r"unknown start 100.*from_starts"):
        select_targets(written_out(walk()._process), [100], role="start")


@pytest.mark.parametrize(
    "reward", [lambda at: 0, lambda at: at > 50, lambda at, to: to > 50, lambda at: 0 // (at % 10)]
)
def test_a_reward_that_is_rightly_zero_gets_no_warning(reward):
    game = Game(1, lambda at: Max({"on": {at + 1: 1}, "off": {10: 1}}) if at < 10 else None)
    with warnings.catch_warnings(action="error"):
        assert walk().expected_reward(reward) == 0
        assert game.solve(reward=reward).value() == 0


def test_a_reward_meant_for_endings_or_choices_is_refused():
    with pytest.raises(InputError, match="expected_payoff"):
        walk().expected_reward(lambda at: at == 10)
    with pytest.raises(InputError, match="take three"):
        Game(0, {0: Max({"on": {1: 1}})}.get).solve(reward=lambda at, choice: choice == "on")


@dataclass(frozen=True)
class Purse:
    stake: int


HALF = Fraction(1, 2)
ENDLESS = {
    "text": ("", lambda tosses: None if tosses.endswith("T") else {tosses + "H": HALF, tosses + "T": HALF}),
    "tuple": ((), lambda tosses: None if tosses[-1:] == (1,) else {(*tosses, 0): HALF, (*tosses, 1): HALF}),
    "nested": ((), lambda past: None if past == "end" else {(past, "H"): HALF, "end": HALF}),
    "set": (frozenset(), lambda seen: {seen | {len(seen)}: 1}),
    "doubling": (1, lambda stake: {2 * stake: HALF, 0: HALF} if stake else None),
    "doubling in a tuple": ((1, 0), lambda at: {(2 * at[0], at[1] - at[0]): 1}),
    "doubling in an object": (Purse(1), lambda purse: {Purse(2 * purse.stake): 1}),
    "halving": (HALF, lambda share: {share / 2: 1}),
    "squaring": (3, lambda number: {number * number: 1}),
    "chances": (1, lambda at: {at + 1: 1 - HALF**at, 0: HALF**at} if at else None),
    "moves": (0, lambda at: ((roll, 0) for roll in itertools.count())),
    "growing moves": (0, lambda at: ((roll, HALF**roll) for roll in itertools.count(1))),
    "outcomes": (0, lambda at: weighted(itertools.cycle("HT"))),
}


@pytest.mark.parametrize("name", ENDLESS)
def test_an_endless_game_is_refused_by_its_memory(name, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES_PER_STATE", 4)
    with pytest.raises(LimitError, match=r"keeps growing|have not ended") as caught:
        Chain(*ENDLESS[name]).expected_steps()
    assert len(str(caught.value)) < 400


def test_endless_choices_and_starts_are_refused_too(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES_PER_STATE", 4)
    with pytest.raises(LimitError, match="have not ended"):
        Game(0, lambda at: Max((bet, {bet: 1}) for bet in itertools.count()))
    with pytest.raises(LimitError, match="have not ended"):
        Chain.from_distribution(((at, 0) for at in itertools.count()), {}.get)


def test_a_larger_max_states_makes_room_for_large_states(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES_PER_STATE", 1)

    def step(tosses):
        return {tosses + "H": 1} if len(tosses) < 3000 else None

    with pytest.raises(LimitError, match="raise max_states above 2,000,000"):
        Chain("", step)
    assert Chain("", step, max_states=20_000_000).expected_steps() == 3000


def test_what_states_share_counts_once(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES_PER_STATE", 2)
    board = "." * 1_000_000
    chain = Chain((0, ""), lambda at: {(at[0] + 1, board): 1} if at[0] < 5000 else None)
    assert chain.expected_steps() == 5000


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
@pytest.mark.slow
def test_the_real_limit_holds_in_two_gigabytes():
    program = (
        "import resource, exactprob; resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30));"
        "exactprob.Chain('', lambda tosses: {tosses + 'H': 1}).states"
    )
    assert (
        "LimitError" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    )

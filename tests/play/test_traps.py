"""Games on which a check of Bellman's equations, or a solver in doubles, goes wrong."""

import math
from fractions import Fraction
from typing import NamedTuple

import pytest

from tests.oracles import play as oracle
from tests.play.helpers import HALF, game_from

EVEN = {"T": HALF, "L": HALF}
ENDS = {"T": None, "L": None}
RARE = Fraction(1, 10**20)


class Trap(NamedTuple):
    table: dict
    value: object
    choice: str | None
    costs: dict | None = None
    target: str | None = "T"

    @property
    def objective(self):
        return {"target": self.target, "reward": self.costs and (lambda _, choice, to: self.costs[choice])}


TRAPS = {
    "waiting ties": Trap({0: (1, {"wait": {0: 1}, "go": EVEN})}, HALF, "go"),
    "two states hide": Trap(
        {state: (-1, {"go": EVEN, "move": {1 - state: 1}}) for state in (0, 1)}, 0, "move"
    ),
    "free waiting": Trap({0: (-1, {"wait": {0: 1}, "go": {"T": 1}})}, 1, "go", {"wait": 0, "go": 1}),
    "a cheap miss": Trap({0: (-1, {"cheap": EVEN, "dear": {"T": 1}})}, 5, "dear", {"cheap": 1, "dear": 5}),
    "a slow loop": Trap(
        {0: (1, {"go": EVEN, "loop": {1: 1}}), 1: (1, {"on": {0: 1 - 3 * RARE, "T": 2 * RARE, "L": RARE}})},
        Fraction(2, 3),
        "loop",
    ),
    "a paying loop": Trap(
        {0: (-1, {"end": {"T": 1}, "loop": {0: 1}})}, -math.inf, None, {"end": 1, "loop": -1}, None
    ),
    "passing back": Trap(
        {
            0: (-1, {"exit": {"T": Fraction(9, 10), "L": Fraction(1, 10)}, "pass": {1: 1}}),
            1: (1, {"pass": {0: 1}, "exit": EVEN}),
        },
        HALF,
        "pass",
    ),
}


@pytest.mark.parametrize("name", TRAPS)
def test_the_value_and_a_strategy_that_earns_it(name, either_size):
    trap = TRAPS[name]
    play = game_from(trap.table | ENDS, 0).solve(**trap.objective)
    assert play.value() == trap.value
    if trap.choice:
        chain = play.chain()
        assert play.strategy()[0] == trap.choice
        assert (chain.expected_reward() if trap.costs else chain.probability("T")) == trap.value


@pytest.mark.parametrize("name", [name for name in TRAPS if name != "two states hide"])
def test_value_iteration_in_doubles_gets_a_wrong_value_or_a_strategy_that_loses_it(name):
    trap = TRAPS[name]
    values, strategy = oracle.value_iteration(trap.table | ENDS, **trap.objective)
    earned = oracle.strategy_values(trap.table | ENDS, strategy, **trap.objective)[0]
    assert values[0] != pytest.approx(float(trap.value)) or earned != trap.value


@pytest.mark.parametrize("aim", [{"target": "T"}, {"reward": 1}])
def test_the_first_of_several_sure_wins_is_taken(aim, either_size):
    table = {0: (1, {name: {"T": 1} for name in "abc"}), "T": None}
    assert game_from(table, 0).solve(**aim).strategy() == {0: "a"}


def test_waiting_is_listed_as_a_best_choice():
    assert game_from(TRAPS["waiting ties"].table | ENDS, 0).solve("T").best_choices() == ("wait", "go")


def test_a_loop_of_mean_zero_adds_nothing_and_the_slightest_gain_is_infinite(either_size):
    table = {0: (1, {"up": {1: 1}, "end": {"T": 1}}), 1: (1, {"down": {0: 1}}), "T": None}
    for down, value in ((-1, 2), (RARE - 1, math.inf)):
        amounts = {"up": 1, "down": down, "end": 2}
        assert (
            game_from(table, 0).solve(reward=lambda _, choice, to, paid=amounts: paid[choice]).value()
            == value
        )


def test_a_favourable_loop_with_no_way_out_does_not_count(either_size):
    table = {
        0: (1, {"enter": {1: 1}, "end": {"T": 1}}),
        1: (1, {"on": {2: 1}}),
        2: (1, {"on": {1: 1}}),
        "T": None,
    }
    play = game_from(table, 0).solve(reward=1)
    assert (play.choice_values(), play.strategy()) == ({"enter": -math.inf, "end": 1}, {0: "end"})

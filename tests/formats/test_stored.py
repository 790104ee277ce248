"""Files that release 0.3.0 wrote must open whole."""

from fractions import Fraction
from pathlib import Path

import pytest

from exactprob import read_chain, read_game
from tests.formats.helpers import moves, starts, turns

SAMPLES = Path(__file__).parent / "samples" / "v0.3"
FIRST, SECOND = 'my "turn", é', "50% off"
LAST_MOVES = {"win": "1/3", "lose": "2/3"}


@pytest.mark.parametrize("suffix", ["json", "csv", "drn", "tra"])
def test_a_stored_chain_opens_whole(suffix):
    chain = read_chain(SAMPLES / f"chain.{suffix}")
    rows = {state: row for state, row in moves(chain).items() if row != {state: "1"}}
    assert rows == {FIRST: {FIRST: "1/2", SECOND: "1/4", "win": "1/4"}, SECOND: LAST_MOVES}
    assert (starts(chain), chain.probability("win")) == ([{FIRST: "1"}], Fraction(2, 3))
    if suffix != "csv":
        assert chain.probability("over") == 1
        assert (chain.expected_reward("cost"), chain.expected_reward("prize")) == (Fraction(7, 2), 1)


@pytest.mark.parametrize("suffix", ["json", "csv", "drn", "tra"])
def test_a_stored_game_opens_whole(suffix):
    game = read_game(SAMPLES / f"game.{suffix}", "max" if suffix in ("drn", "tra") else None)
    assert turns(game) == {
        FIRST: ("max", {"go on": {SECOND: "1/2", "win": "1/2"}, "double": {"win": "1/4", "lose": "3/4"}}),
        SECOND: (None, {None: LAST_MOVES}),
    }
    play = game.solve(reward="reward" if suffix == "csv" else "prize")
    assert (play.value(), play.strategy()) == (2, {FIRST: "double"})
    assert suffix == "csv" or game.solve("over").value() == 1

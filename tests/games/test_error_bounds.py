"""The conditions of the proof in docs/exactness.md, which must hold for every game within the limits."""

from fractions import Fraction

import numpy as np

from exactprob.base import limits
from exactprob.games.roulette.lanes import LEAST_HIT_PER_PLAYER, kernel_error, write_up_error


def test_the_proof_covers_the_most_players(root):
    players, unit = limits.MAX_PLAYERS, Fraction(1, 2**53)
    least_hit = players * Fraction(LEAST_HIT_PER_PLAYER)
    assert unit * (players - 1) * 2 / least_hit < 2**-12
    assert unit * (2 * players**2 + 10 * players) < 2**-12
    assert kernel_error(np.full(players - 1, float(least_hit)))[0][-1] < 2**-11
    assert f"`MAX_PLAYERS` is {players:,}" in (root / "docs" / "exactness.md").read_text(encoding="utf-8")


def test_the_proof_covers_the_largest_sweep():
    hits = np.arange(1, limits.MAX_SWEEP_CHAMBERS) / limits.MAX_SWEEP_CHAMBERS
    assert hits[0] >= limits.MAX_SWEEP_CHAMBERS * LEAST_HIT_PER_PLAYER
    assert max(kernel_error(hits)[0][-1], write_up_error(hits)[0][-1]) < 2**-11

"""Lumping changes no answer, even when its hashes collide."""

import random
from fractions import Fraction

import numpy as np
import pytest
from gmpy2 import mpq

from exactprob import Chain
from exactprob.linear import lumping
from exactprob.linear.system import System
from exactprob.model.columns import Column
from exactprob.model.masks import everything
from exactprob.model.model import ModelBuilder
from tests.oracles import chains as oracle
from tests.random_chains import one_component


def with_copies(table, rng):
    """Each state three times, and each move to two of its target's copies."""
    copies = {
        (state, copy): {
            (target, twin) if target in table else target: chance / 2 if target in table else chance
            for target, chance in row.items()
            for twin in rng.sample(range(3), 2)
        }
        for state, row in table.items()
        for copy in range(3)
    }
    return copies | {"start": {(0, 0): Fraction(1, 3), (1, 1): Fraction(1, 3), "win": Fraction(1, 3)}}


@pytest.mark.parametrize("collides", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_copies_of_states(seed, collides, monkeypatch, force):
    force("kernels")
    rng, sizes, lumped = random.Random(seed), [], lumping.lumped
    monkeypatch.setattr(lumping, "lumped", lambda *given: sizes.append(found := lumped(*given)) or found)
    if collides:
        # Rows that look alike for one move get one hash, wherever their moves lead.
        monkeypatch.setattr(
            lumping,
            "_stable_hashes",
            lambda first, _, __, loops, gains: np.diff(first) + 100 * loops + 10_000 * gains,
        )
    table = with_copies(one_component(rng, 6, 1, 1 + seed % 2), rng)
    chain = Chain("start", table.get)
    assert chain.probability("win") == oracle.probability(table, "start", {"win"})
    assert chain.variance_of_steps() == oracle.mean_and_variance(table, "start", {"win", "lose"})[1]
    assert chain.expected_visits()[0, 0] == oracle.visits(table, "start", (0, 0))
    assert sizes[0] is None if collides else sizes[0][0].size < len(chain.states) / 1.3


QUARTER, HALF = Fraction(1, 4), Fraction(1, 2)
# In each, "a" and "b" differ in one respect alone. "c" is a target and "d" is not.
NEAR_TWINS = {
    "gain": ({"d": HALF}, {"d": HALF}, {"b", "c"}),
    "loop": ({"d": QUARTER, "a": HALF}, {"d": QUARTER, "b": QUARTER}, {"c"}),
    "number of moves": ({"c": QUARTER, "d": QUARTER}, {"c": QUARTER}, {"c"}),
    "class of a successor": ({"c": HALF}, {"d": HALF}, {"c"}),
    "chance": ({"c": HALF}, {"c": QUARTER}, {"c"}),
}


@pytest.mark.parametrize("is_swapped", [False, True])
@pytest.mark.parametrize("difference", NEAR_TWINS)
def test_a_suggested_class_that_is_no_bisimulation(difference, is_swapped, monkeypatch):
    a, b, gaining = NEAR_TWINS[difference]
    rows = {"c": {}, "d": {"c": HALF}, **({"b": b, "a": a} if is_swapped else {"a": a, "b": b})}
    names, builder = list(rows), ModelBuilder()
    for row in rows.values():
        builder.add_choice(
            list(map(names.index, row)), [builder.chance_id(mpq(each)) for each in row.values()]
        )
    system = System(builder.first_move, builder.targets, builder.chance_ids, builder.chances)
    plan = system.plan(everything(4), everything(4))
    gains = Column.on(bytes(name in gaining for name in names))
    monkeypatch.setattr(lumping, "_stable_hashes", lambda *_: np.array(plan.states))
    assert lumping.lumped(plan, gains, everything(4))[0].size == 4
    monkeypatch.setattr(lumping, "_stable_hashes", lambda *_: np.minimum(plan.states, 2))
    assert lumping.lumped(plan, gains, everything(4)) is None

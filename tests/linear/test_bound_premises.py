"""What the proofs of bounds assume. A decimal would show these faults only within a hair of a boundary."""

from fractions import Fraction

import pytest
from gmpy2 import mpq

from exactprob import Chain
from exactprob.linear.short_domains import Bounds
from exactprob.linear.system import System, Values
from exactprob.model import masks
from exactprob.model.model import ModelBuilder
from exactprob.numbers.fields import Interval
from tests.oracles import scores as oracle


@pytest.mark.parametrize(("low", "high"), [(-3, -2), (-3, 2), (2, 3)])
def test_a_solve_covers_both_ends_of_its_gains(low, high):
    size, builder = 40, ModelBuilder()
    for state in range(size):
        builder.add_choice([max(state - 1, 0)], [builder.chance_id(mpq(1, 2))])
    system, domain = (
        System(builder.first_move, builder.targets, builder.chance_ids, builder.chances),
        Bounds(60),
    )
    gains = Values.listed(size, dict.fromkeys(range(size), Interval(mpq(low), mpq(high))), domain.zero)
    found = domain.solve(system, gains, masks.everything(size))[size - 1]
    # x = g + x/2 everywhere, so x = 2g.
    assert 2 * low - 1 < found.low <= 2 * low
    assert 2 * high <= found.high < 2 * high + 1


@pytest.mark.parametrize("rewards", [(3, 1), (-3, 1), (Fraction(1, 2), -2)])
def test_the_walk_of_a_moment_never_enlarges_a_loss(rewards, monkeypatch, force):
    advance, sums, steps = Bounds.advance, [], 60

    def watched(self, spec):
        sums.extend(sum(chance for _, chance in spec.system.moves(state)) for state in spec.states)
        return advance(self, spec)

    monkeypatch.setattr(Bounds, "advance", watched)
    force("bounds")  # so small a game would be done in fractions
    chances = {0: Fraction(1, 3), 1: Fraction(2, 3)}
    table = dict.fromkeys(chances, tuple((to, chances[to], rewards[to]) for to in chances))
    exact = sum(score**2 * mass for score, mass in oracle.within(table, {0: 1}, lambda _: 0, steps).items())
    score = Chain(0, lambda _: chances).score(reward=lambda _, to: rewards[to], within=steps)
    assert Fraction(score.moment(2, digits=9)) == round(exact, 9)
    assert max(sums) <= 1

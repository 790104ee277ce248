"""Exploring, as a host program sees it."""

import gc
import weakref
from fractions import Fraction

import pytest

from exactprob import Chain, InputError, Max
from exactprob.explore.exploration import explore


@pytest.mark.parametrize("is_enabled", [True, False])
def test_a_users_functions_find_the_collector_as_it_was_left(is_enabled):
    seen = set()

    def noting(result):
        seen.add(gc.isenabled())
        return result

    try:
        (gc.enable if is_enabled else gc.disable)()
        chain = Chain(0, lambda state: noting({state + 1: 1} if state < 3 else None))
        assert chain.expected_reward(lambda state: noting(2), lambda state: noting(state == 3)) == 6
        assert chain.endings(by=noting) == {3: 1}
        assert chain.expected_payoff(noting) == 3
        assert seen == {gc.isenabled()} == {is_enabled}
    finally:
        gc.enable()


@pytest.mark.parametrize("compiled", [False, True])
def test_a_model_is_freed_without_the_collector(compiled, request):
    request.addfinalizer(gc.enable)
    gc.disable()
    model = explore([(0, 1)], lambda at: {at + 1: 1} if at < 3 else None, None, compiled=compiled)
    held = weakref.ref(model)
    del model
    assert held() is None


def test_a_choice_in_a_chain_points_to_game():
    with pytest.raises(InputError, match=r'Max at state "turn".*use Game'):
        Chain("turn", {"turn": Max({"stop": {"end": 1}})}.get)


@pytest.mark.parametrize("bad", [3, 40, 299])
def test_a_row_that_is_barely_off_is_refused_among_many_denominators(bad):
    def step(at):
        chance = Fraction(1, at + 2)
        return {at + 1: chance, 0: 1 - chance - Fraction(at == bad, 10**60)} if at < 300 else None

    with pytest.raises(InputError, match=f"out of {bad} add up to"):
        Chain(0, step)

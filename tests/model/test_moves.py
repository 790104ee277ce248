"""`weighted` and `Between`, against the same moves written out."""

import random
from collections import Counter, namedtuple
from fractions import Fraction
from functools import cache

import pytest

from exactprob import Between, Chain, InputError, LimitError, Max, weighted
from exactprob.explore.exploration import Exploration, explore
from exactprob.model import moves as ranges

Place = namedtuple("Place", "x y")


def test_weights_of_every_kind_become_chances():
    thirds = {"a": Fraction(1, 3), "b": Fraction(2, 3)}
    assert weighted("abb") == weighted(Counter("bab")) == weighted(iter("abb" * 100)) == thirds
    assert weighted({"a": "1/2", "b": Fraction(1), "c": 0}) == {**thirds, "c": 0}


def test_an_icepool_die_is_a_mapping_of_weights():
    icepool = pytest.importorskip("icepool")
    assert weighted(2 @ icepool.d6)[7] == Fraction(1, 6)


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        (lambda: weighted({1: 2, 2: -1}), "weight of 2 is the negative -1"),
        (lambda: weighted({1: 0.5}), "weight of 1, the float 0.5 is not exact"),
        (lambda: weighted({1: "p"}), "must be a number"),
        (lambda: weighted([]), "weight is above 0"),
        (lambda: weighted({1: 0}), "weight is above 0"),
        (lambda: weighted(6), "not an int"),
        (lambda: Counter([1, 1, 2]), r"add up to 3, not 1; .*weighted\(\.\.\.\)"),
        (lambda: {Between(3, 2): 1}, r"Between\(3, 2\) is empty"),
        (lambda: {(Between(1, 2), Between(1, 2)): 1}, "two Betweens"),
        (lambda: {((Between(1, 2),), 0): 1}, "outermost tuple"),
        (lambda: {Between(1, 2.0): 1}, "high end of Between must be a whole number"),
        (lambda: {Between(Fraction(1, 2), 2): 1}, "low end of Between must be a whole number"),
        (lambda: Between(1, 6), r"such as \{Between\(1, 6\): 1\}"),
    ],
)
def test_bad_moves_get_one_line_with_the_state(moves, message):
    with pytest.raises(InputError, match=f'"here".*{message}'):
        Chain("here", lambda state: moves() if state == "here" else None)


def test_too_wide_a_range_is_refused_at_once():
    with pytest.raises(LimitError, match=r"Between\(1, 1000000000000\) has more than"):
        Chain(0, lambda state: {Between(1, 10**12): 1})


def test_a_range_of_chance_zero_may_be_empty_and_its_members_are_known():
    chain = Chain(0, {0: {1: 1, Between(5, 4): 0, Between(7, 9): 0}}.get)
    assert (chain.states, chain.probability(8)) == ((0, 1), 0)


def test_starts_may_be_ranges():
    model = explore([(Between(1, 4), "1/2"), (2, "1/2")], {}.get, None)
    assert model.starts == [{0: Fraction(1, 8), 1: Fraction(5, 8), 2: Fraction(1, 8), 3: Fraction(1, 8)}]
    assert list(Exploration([7, Between(6, 8)], {}.get, None, is_by_start=True).model.states) == [7, 6, 8]


def random_rules(seed):
    """The same game twice: with ranges, and with their members."""
    size = random.Random(seed).choice([3, 9, 40])

    def row(dice, is_short):
        moves, weights = [], [dice.randint(1, 3) for _ in range(dice.randint(1, 3))]
        for weight in weights:
            low, high = sorted(dice.choice([0, size, dice.randint(0, size)]) for _ in "ab")
            place = dice.choice([lambda at: at, lambda at: Place(at, 1), lambda at: Place(2, at)])
            members = [Between(low, high)] if is_short else range(low, high + 1)
            moves += [(place(each), Fraction(weight, sum(weights) * len(members))) for each in members]
        return moves

    def step(state, is_short):
        dice = random.Random(f"{seed} {state}")
        if seed % 2 and dice.random() < 0.5:
            return Max({name: row(dice, is_short) for name in "ab"})
        return row(dice, is_short) if state == 0 or dice.random() < 0.8 else None

    return (lambda state: step(state, True)), (lambda state: step(state, False))


def rows(model):
    """By following the hidden states' own moves."""

    @cache
    def reached(choice):
        totals = Counter()
        for target, chance in model.moves(choice):
            shares = {target: 1} if target < model.shown else reached(model.first_choice[target])
            totals.update({state: chance * share for state, share in shares.items()})
        assert len(set(model.successors(choice))) == len(model.successors(choice))
        return totals

    return [[reached(choice) for choice in model.choices(state)] for state in range(model.shown)]


@pytest.mark.parametrize("is_hidden", [True, False], ids=["hidden", "written out"])
@pytest.mark.parametrize("seed", range(16))
def test_ranges_mean_their_members(seed, is_hidden, force):
    force(hidden_states=is_hidden)
    short, long = (explore([(0, 1)], step, None, with_choices=seed % 2) for step in random_rules(seed))
    assert repr(list(short.states)) == repr(long.states)
    assert rows(short) == rows(ranges.expanded(short)) == rows(long)
    assert short.endings == long.endings
    assert len(set(short.chances)) == len(short.chances)


@pytest.mark.parametrize(
    "span", [lambda at: (at + 1, at + 700), lambda at: (at + 1, 3000), lambda at: (-1, at - 1)]
)
def test_windows_and_common_ends_need_few_hidden_states(span):
    model = explore(
        [(Between(0, 2999), 1)], lambda at: {Between(*span(at)): 1} if 0 <= at < 3000 else None, 9000
    )
    assert model.shown < model.size < 6 * model.shown
    with pytest.raises(LimitError, match="each Between written out"):
        ranges.expanded(model)

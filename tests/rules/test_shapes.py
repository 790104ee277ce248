"""Packing states by column."""

from collections import namedtuple

import pytest

from exactprob.rules.values import DeclinedError, Shapes

Pair = namedtuple("Pair", "left right")
USUAL = [("a", (at, at % 2 == 0), None) for at in range(1500)]


@pytest.mark.parametrize(
    "odd",
    [
        ("a", (-5, True), None),
        ("b", (5, True), None),
        ("a", (True, True), None),
        ("a", (5, 1), None),
        ("a", (2**70, True), None),
        ("a", (-(2**70), True), None),
        ("a", Pair(5, True), None),
        ("a", (5, True, 1), None),
        ("a", (5, True), 0),
        "end",
    ],
    ids=repr,
)
@pytest.mark.parametrize("place", [0, 700])
def test_one_odd_state_among_many_of_one_shape(odd, place):
    states = [*USUAL[:place], odd, *USUAL[place:]]
    assert list(Shapes().all_packed(states)) == list(map(tuple, map(Shapes().packed, states)))


def test_a_float_that_equals_its_neighbours_is_declined():
    with pytest.raises(DeclinedError):
        list(Shapes().all_packed([(1, 0), (1.0, 1)]))

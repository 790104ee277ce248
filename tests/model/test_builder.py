"""The check that tests put every built model through refuses what is no model."""

import pytest
from gmpy2 import mpq

from exactprob.model import model as building
from exactprob.numbers.parsing import read_exact


@pytest.fixture(params=[True, False], ids=["by array", "by row"], autouse=True)
def _both_scans_for_endings(request, force):
    force(array_scan=request.param)


def built(targets, chances, start="1"):
    builder = building.ModelBuilder()
    ids = [builder.chance_id(read_exact(each)) for each in chances]
    builder.add_tidy_choices([0, len(targets), len(targets)], targets, ids)
    return builder.build("abc", [{1: mpq(start)}])


@pytest.mark.parametrize("chances", [["1/5", "4/5"], ["p", "1 - p"], ["1e-40", "1 - 1e-40"]])
def test_a_distribution_passes(chances):
    assert built([0, 2], chances).endings == {0, 2}


@pytest.mark.parametrize(
    ("targets", "chances", "rule"),
    [
        ([0, 2], ["1/5", "3/5"], "add up to 1"),
        ([0, 2], ["1/2", "1/2 + 1e-40"], "add up to 1"),
        ([0, 2], ["p", "1 - 2*p"], "add up to 1"),
        ([0, 2], ["-1/5", "6/5"], "above 0"),
        ([0, 2], ["0", "1"], "above 0"),
        ([2, 2], ["1/2", "1/2"], "distinct"),
        ([0, 3], ["1/2", "1/2"], "targets are states"),
        ([0, -1], ["1/2", "1/2"], "targets are states"),
        ([0, 2], ["1"], "each move"),
    ],
)
def test_bulk_input_is_checked(targets, chances, rule):
    with pytest.raises(AssertionError, match=rule):
        built(targets, chances)


def test_starts_are_checked():
    with pytest.raises(AssertionError, match="starts add up"):
        built([0], ["1"], start="1/2")

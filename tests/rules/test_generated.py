"""Generated functions do at each state what their IR says."""

import pytest

from exactprob.rules import ir
from exactprob.rules.reader import Reader
from tests.rules.evaluator import Point, compared
from tests.rules.generated import loop_source, step_source
from tests.rules.helpers import defined

pytestmark = pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::RuntimeWarning")

PAIRS = [*((x, y) for x in range(-3, 6) for y in range(-3, 6)), (2**64, -7)]
SETS = (frozenset(), frozenset({0, 3}), frozenset({1, 4, 9}))
TRIPLES = [(x, y, SETS[(x + y) % 3]) for x in (-1, 0, 1, 2, 4, 7) for y in (-2, 0, 1, 3, 5)]


class CountingReader(Reader):
    """Gives up after so much work, however fast the machine is."""

    work = 0

    def check_time(self):
        self.work += 1
        if self.work > 1500:
            raise ir.DeclinedError("so much work")


def expressions_read(seed):
    """The share of the states."""
    names, reader = defined(step_source(seed)), CountingReader(widest=(12, 1)[seed % 2])
    unread = compared(reader, names["step"], ["start", "end", *PAIRS, (True, 40)])
    cases = reader.amounts(names["number"], ir.pattern_of(ir.encode((0, 0))[0]))
    for state in PAIRS:
        if case := (point := Point(state)).chosen(cases):
            assert point.amount(case.value) == names["number"](state), state
    return 1 - len(unread) / len(PAIRS)


def loops_read(seed):
    reader = CountingReader(widest=(12, 1)[seed % 2])
    return 1 - len(compared(reader, defined(loop_source(seed))["step"], TRIPLES)) / len(TRIPLES)


@pytest.mark.parametrize(("share_read", "least"), [(expressions_read, 18), (loops_read, 12)])
def test_generated_functions(share_read, least):
    def share(seed):
        try:
            return share_read(seed)
        except ir.DeclinedError:
            return 0

    assert sum(map(share, range(24))) > least

"""Generated functions do at each state what their IR says."""

import pytest

from exactprob.rules import ir
from exactprob.rules.reader import Reader
from tests.rules.evaluator import Point, compared
from tests.rules.generated import step_source
from tests.rules.helpers import defined

STATES = ["start", "end", *((x, y) for x in range(-3, 6) for y in range(-3, 6)), (2**64, -7), (True, 40)]


def unread_share(seed):
    names, reader = defined(step_source(seed)), Reader(widest=(12, 1)[seed % 2])
    try:
        unread = compared(reader, names["step"], STATES)
        cases = reader.labels(names["number"], ir.pattern_of(ir.encode((0, 0))[0]))
    except ir.DeclinedError as error:
        print(seed, error, repr(error.__cause__))
        return 1
    for state in STATES[2:-1]:
        if case := (point := Point(state)).chosen(cases):
            assert repr(point.state(case.value)) == repr(names["number"](state)), state
    return len(unread) / len(STATES)

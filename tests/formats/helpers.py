"""Reading test files, and seeing a chain as plain tables of fractions."""

import io
import warnings
from fractions import Fraction
from itertools import pairwise

import pytest

from exactprob import InputError, read_chain
from exactprob.questions.process import written_out

HEADER = "from,to,probability\n"
DRN = """\
@type: DTMC
@parameters

@reward_models
cost
@nr_states
3
@nr_choices
3
@model
state 0 [2] init
\taction 0 [1]
\t\t0 : 1/4
\t\t1 : 1/4
\t\t2 : 1/2
state 1 [0] done "two words"
\taction 0 [0]
\t\t1 : 1
state 2 [0]
\taction 0 [0]
\t\t2 : 1
"""
TRA = "3 5\n0 0 0.25\n0 1 0.25\n0 2 0.5\n1 1 1\n2 2 1\n"
MODEL = {"0": {"0": "1/4", "1": "1/4", "2": "1/2"}, "1": {"1": "1"}, "2": {"2": "1"}}  # of DRN and TRA


def named_stream(content):
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    stream.name = "game"
    return stream


def read(content, **options):
    return read_chain(named_stream(content), **options)


def with_warnings(function, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments, **options)
    return result, [str(warning.message) for warning in caught]


def refusal(content, kind=InputError, reader=read_chain, **options):
    with pytest.raises(kind) as caught:
        reader(named_stream(content), **options)
    message = str(caught.value)
    assert message.isprintable()
    return message


def fraction(number):
    return Fraction(int(number.numerator), int(number.denominator))


def moves(chain):
    """{state: {state: chance as text}} for the states that have moves."""
    graph = written_out(chain._process)
    return {
        name: {graph.states[target]: str(chance) for target, chance in graph.moves(state)}
        for state, name in enumerate(graph.states)
        if graph.successors(state)
    }


def starts(chain):
    graph = written_out(chain._process)
    return [{graph.states[state]: str(chance) for state, chance in start.items()} for start in graph.starts]


def turns(game):
    """{state: (player, {choice: {state: chance as text}})} for the states that are no endings."""
    model = game._process.model
    return {
        name: (
            (None, "max", "min")[model.choosers[state]],
            {
                model.choice_names[choice]: {
                    model.states[to]: str(chance) for to, chance in model.moves(choice)
                }
                for choice in model.choices(state)
            },
        )
        for state, name in enumerate(model.states)
        if not model.is_ending(state)
    }


def quietly(function, *arguments, **options):
    return with_warnings(function, *arguments, **options)[0]


def random_table(dice, most_denominator=9_999):
    """Rows of fractions, each over one denominator. Small denominators are drawn often."""
    size, rows = dice.randint(2, 5), []
    for _ in range(size):
        below = dice.randint(1, dice.choice([30, 200, most_denominator, most_denominator]))
        cuts = [0, *sorted(dice.randint(0, below) for _ in range(size - 1)), below]
        rows.append([Fraction(end - start, below) for start, end in pairwise(cuts)])
    return rows


def as_moves(rows, names):
    return {
        name: {to: str(chance) for to, chance in zip(names, row, strict=True) if chance}
        for name, row in zip(names, rows, strict=True)
    }

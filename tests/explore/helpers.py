"""Exploring both ways, and comparing everything that a model says."""

from exactprob import ExactProbError
from exactprob.explore.exploration import explore
from exactprob.model.moves import expanded


def explored(start, step, compiled, max_states=5000):
    """The model, or the error's text."""
    try:
        return explore([(start, 1)], step, max_states, with_choices=True, compiled=compiled)
    except ExactProbError as error:
        return f"{type(error).__name__}: {error}"


def is_packed(model):
    return not isinstance(model, str) and not isinstance(model.states, list)


def described(model):
    """With `repr`, since True must stay True and a named tuple must keep its name."""
    if isinstance(model, str):
        return model
    model = expanded(model)
    assert len(set(model.chances)) == len(model.chances)
    return {
        "states": repr(list(model.states)),
        "numbers": [model.numbers[state] for state in model.states],
        "moves": [list(model.moves(choice)) for choice in range(len(model.first_move) - 1)],
        "choices": (model.first_choice, model.choosers, repr(list(model.choice_names))),
        "others": (model.starts, model.unreached, model.endings),
    }

"""Generated functions give the same model or the same error, compiled or not."""

import pytest

from exactprob import ExactProbError
from exactprob.explore import compiled as exploring
from exactprob.explore import exploration
from exactprob.questions.selection import group_states, select_reward, select_targets
from exactprob.rules.values import GUARD, Path, Step
from tests.rules.generated import step_source
from tests.rules.helpers import defined, described, explored, is_packed


def selected(model, function):
    try:
        groups = group_states(model, range(model.shown), function)
        return repr(groups), select_targets(model, function), dict(select_reward(model, function).by_state)
    except ExactProbError as error:
        return str(error)


def compare(seed):
    names = defined(step_source(seed))
    called, compiled = (explored("start", names["step"], each, max_states=400) for each in (False, True))
    assert described(compiled) == described(called), step_source(seed)
    if is_packed(compiled):
        assert selected(compiled, names["number"]) == selected(called, names["number"]), step_source(seed)
    return is_packed(compiled)


@pytest.mark.filterwarnings("ignore::exactprob.ExactProbWarning", "ignore::SyntaxWarning")
@pytest.mark.parametrize("first", range(0, 100, 20))
@pytest.mark.slow
def test_generated_functions(first, monkeypatch):
    monkeypatch.setattr(exploration, "_LEAST_COMPILED_CALLS", 1)
    assert sum(map(compare, range(first, first + 20))) >= 5


def forgetful_pin(path, number, pin=Path.pin):
    """Records a guard that always holds."""
    value = pin(path, number)
    if path.steps and path.steps[-1].operation == GUARD:
        path.steps[-1] = Step(GUARD, path.steps[-1].right, path.steps[-1].right)
    return value


def test_a_wrong_guard_is_caught_by_the_sampled_states(monkeypatch):
    step = defined(
        "def step(at):\n    return {at + 1: 1} if at < 700 else {at + 2: 1} if at < 2000 else None"
    )["step"]
    right = described(explored(0, step, False))
    monkeypatch.setattr(Path, "pin", forgetful_pin)
    assert "other moves than its source says" in explored(0, step, True)
    monkeypatch.setattr(exploring, "_described", lambda *_: None)
    assert described(explored(0, step, True)) != right

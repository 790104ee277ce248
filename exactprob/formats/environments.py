"""The rules and the start of a Gymnasium environment. The library is recognised, never imported."""

from collections.abc import Mapping
from typing import Any

from exactprob.errors import InputError

# The classes whose `step` and `reset` keep the rules. A time limit only truncates an episode.
_KEEPING_THE_RULES = {
    *("Wrapper", "ObservationWrapper", "TimeLimit", "OrderEnforcing", "PassiveEnvChecker"),
    *("RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering"),
}


def is_environment(content: Any) -> bool:
    return hasattr(content, "unwrapped") or hasattr(content, "initial_state_distrib")


def table_and_start(environment: Any) -> tuple[Mapping[Any, Any], Any]:
    """The start is None, or a chance for each state by its number."""
    bare = getattr(environment, "unwrapped", environment)
    while environment is not bare and environment is not None:
        for method in ("step", "reset"):
            owner = next((kind for kind in type(environment).__mro__ if method in vars(kind)), None)
            if owner and owner.__name__ not in _KEEPING_THE_RULES:
                raise InputError(
                    f"the wrapper {type(environment).__name__} may change the rules, which the table P does "
                    "not show; for the game without it, pass env.unwrapped"
                )
        environment = getattr(environment, "env", None)
    if not isinstance(table := getattr(bare, "P", None), Mapping):
        raise InputError("the environment has no table P of its moves; state its rules as a step function")
    if getattr(bare, "fickle_passenger", False):
        raise InputError("the table P does not show a fickle passenger; make it with fickle_passenger=False")
    return table, getattr(bare, "initial_state_distrib", getattr(bare, "isd", None))

"""Moved to `exactprob.model.states`."""

from exactprob.model.states import State, distinct_names, is_hashable, mention, state_name, suggestion

__all__ = ["State", "distinct_names", "is_hashable", "mention", "state_name", "suggestion"]

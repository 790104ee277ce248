"""The rows of an answer that is a table: single states, or groups of them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeAlias

from exactprob import limits
from exactprob.arithmetic.rationals import about
from exactprob.errors import LimitError
from exactprob.model.selection import group_states
from exactprob.questions.process import Process
from exactprob.questions.sampling import Sampler

Groups: TypeAlias = Mapping[Hashable, Sequence[int]]


def read_groups(process: Process, states: Iterable[int], by: object) -> Groups:
    """Each state alone, or those that `by` maps to the same value together."""
    model = process.model
    if model.original is not None:
        return group_states(model, sorted(states, key=model.original_of), (lambda s: s) if by is None else by)
    return (
        {model.states[state]: (state,) for state in states} if by is None else group_states(model, states, by)
    )


def check_rows(process: Process, rows: int) -> None:
    """One start's table is no longer than the game, but those of many starts can be its square."""
    starts = len(process.starts)
    if starts > 1 and starts * rows > limits.MAX_TABLE_ENTRIES:
        raise LimitError(
            f"a table of {rows:,} rows for each of {starts:,} starts is over the limit of "
            f"{about(limits.MAX_TABLE_ENTRIES)} rows in all; name fewer starts with from_states or --start"
        )


def played_shares(sampler: Sampler, groups: Groups, lasts: Counter[int]) -> dict[Hashable, object]:
    return {key: sampler.share(sum(lasts[state] for state in group)) for key, group in groups.items()}

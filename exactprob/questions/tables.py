"""The rows of an answer that is a table: single states, or groups of them."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeAlias, cast

from exactprob import limits
from exactprob.arithmetic.rationals import about
from exactprob.errors import InputError, LimitError, a_type
from exactprob.model.selection import call
from exactprob.model.states import is_hashable, mention
from exactprob.questions.process import Process
from exactprob.questions.sampling import Sampler

Groups: TypeAlias = Mapping[Hashable, Sequence[int]]


def read_groups(process: Process, states: Iterable[int], by: object) -> Groups:
    """Each state alone, or those that `by` maps to the same value together."""
    named = process.model.states
    if by is None:
        return {named[state]: (state,) for state in states}
    if not callable(by):
        raise InputError(f"by must be a function of the state, not {a_type(by)}")
    groups: dict[Hashable, list[int]] = {}
    for state in states:
        group = call("by", cast(Callable[..., object], by), named[state])
        if not is_hashable(group):
            raise InputError(
                f"by must give hashable values, such as tuples, not {a_type(group)} "
                f"at state {mention(named[state])}"
            )
        groups.setdefault(group, []).append(state)
    return groups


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

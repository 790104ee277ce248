"""The one decision among the ways to read a file: the sums of the chances pick the layout."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from exactprob.errors import InputError, LimitError
from exactprob.formats.drafts.building import build
from exactprob.formats.drafts.draft import Draft
from exactprob.formats.read_options import AdvisedError, ReadOptions, Refusal
from exactprob.formats.sources import Source
from exactprob.memory import paused_collector
from exactprob.model.model import Model

PLAIN, FALLBACK, LAST_RESORT = range(3)


class Loaded(NamedTuple):
    model: Model
    notes: list[str]


class Reading(NamedTuple):
    """One way to read a file. It counts only if none of a lower rank works."""

    layout: str | None
    draft: Callable[[], Draft]
    rank: int = PLAIN


def best_reading(source: Source, readings: Sequence[Reading]) -> Loaded:
    """The one reading that works. If none does, the fault of the first is shown."""
    faults: dict[int, InputError] = {}
    for rank in sorted({reading.rank for reading in readings}):
        found = []
        for position, reading in enumerate(readings):
            if reading.rank == rank:
                try:
                    draft = reading.draft()
                    found.append(Loaded(build(draft, reading.layout), draft.notes))
                except InputError as error:
                    faults[position] = error
        if len(found) > 1:
            first, second = (model.layout for model, _ in found[:2])
            raise source.error(
                None,
                f"the table is ambiguous: it could be {first} or {second}; give an edge list the header "
                "from,to,probability, or a matrix state names along the top and the left",
            )
        if found:
            return found[0]
    raise faults[0]


def with_tried_advice(read: Callable[[ReadOptions], Loaded], options: ReadOptions) -> Loaded:
    """Read. A fault gets the first of its advice that does make the file readable."""
    with paused_collector():
        try:
            loaded = read(options)
        except AdvisedError as error:
            working = (
                text
                for text, changes in error.advice
                if not changes or _works(read, replace(options, **changes))
            )
            raise InputError(f"{error}{next(working, '')}") from None
    for note in loaded.notes:
        if isinstance(note, Refusal):
            raise InputError(str(note))
    return loaded


def _works(read: Callable[[ReadOptions], Loaded], options: ReadOptions) -> bool:
    try:
        read(options)
    except (InputError, LimitError):
        return False
    return True

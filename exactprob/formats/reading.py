"""Reading a chain from a file in any of the formats, which is told from the content."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from exactprob import limits
from exactprob.arithmetic.formulas import Exact
from exactprob.arithmetic.inputs import read_exact
from exactprob.arithmetic.rationals import whole_number
from exactprob.errors import ExactProbWarning, InputError, LimitError, quoted
from exactprob.formats.readers.builder import build
from exactprob.formats.readers.drn import is_drn, read_drn
from exactprob.formats.readers.json_chains import is_json, read_json
from exactprob.formats.readers.prism import is_prism, read_prism
from exactprob.formats.readers.records import cells_of_any_length
from exactprob.formats.readers.rows import Mending
from exactprob.formats.readers.tables import table_readings
from exactprob.formats.sources import Readable, Source, load
from exactprob.memory import paused_collector
from exactprob.model.builder import check_row
from exactprob.model.model import Distribution, Model
from exactprob.model.states import state_name, suggestion
from exactprob.questions.chain import Chain, chain_of

Start: TypeAlias = str | int | Mapping[Any, Any] | None

_READERS = ((is_json, read_json), (is_drn, read_drn), (is_prism, read_prism))


def read_chain(
    source: Readable,
    *,
    start: Start = None,
    values: Mapping[Any, Any] | None = None,
    snap: bool = False,
    normalize: bool = False,
    max_states: int = limits.MAX_STATES,
) -> Chain:
    """The chain in an edge list, a matrix, JSON, DRN or a PRISM .tra. Its states are text.

    `source` is a path, "-" for standard input, or an open file. `start` replaces the file's start by
    a state's name or a mapping of names to chances. `values` gives names in the file's formulas a
    value. `snap` reads rounded decimals as the simplest fractions, and `normalize` divides each row by
    its sum. Whatever was mended is reported as an `ExactProbWarning`.
    """
    if snap and normalize:
        raise InputError("choose either --snap or --normalize")
    mending: Mending = "snap" if snap else "normalize" if normalize else "long decimals"
    max_states = whole_number(max_states, "max_states", least=1)
    exact_values = {str(name): _value(name, value) for name, value in (values or {}).items()}
    file = load(source)
    with paused_collector():
        graph, notes = _read(file, exact_values, mending, max_states)
    if start is not None:
        graph = replace(graph, starts=[_start(file, graph, start)])
    for note in notes:
        warnings.warn(note, ExactProbWarning, stacklevel=2)
    return chain_of(graph)


def _value(name: str, value: Any) -> Exact:
    try:
        return read_exact(value)
    except (InputError, LimitError) as error:
        raise type(error)(f"the value of {quoted(str(name))}: {error}") from None


def _read(
    file: Source, values: Mapping[str, Exact], mending: Mending, max_states: int
) -> tuple[Model, list[str]]:
    for recognises, read in _READERS:
        if recognises(file):
            draft = read(file, max_states)
            return build(draft, values, mending), draft.notes
    with cells_of_any_length(file):
        return _read_table(file, values, mending, max_states)


def _read_table(
    file: Source, values: Mapping[str, Exact], mending: Mending, max_states: int
) -> tuple[Model, list[str]]:
    """The one reading of the table that is a chain."""
    chains, faults = [], []
    for description, drafted in table_readings(file, max_states, has_sums=mending != "normalize"):
        try:
            draft = drafted()
            chains.append((description, build(draft, values, mending), draft.notes))
        except InputError as error:
            faults.append(error)
    if not chains:
        raise faults[0]
    if len(chains) > 1:
        raise file.error(
            None,
            f"the table is ambiguous: it could be {chains[0][0]} or {chains[1][0]}; give an edge list "
            "the header from,to,probability, or a matrix state names along the top and the left",
        )
    return chains[0][1:]


def _start(file: Source, graph: Model, start: Start) -> Distribution:
    chances: dict[int, Exact] = {}
    for state, chance in start.items() if isinstance(start, Mapping) else [(start, 1)]:
        name = state_name(state)
        if name not in graph.numbers:
            raise file.error(
                None, f"there is no state {quoted(name)} to start in{suggestion(name, graph.states)}"
            )
        chances[graph.numbers[name]] = chances.get(graph.numbers[name], 0) + read_exact(chance)
    check_row(list(chances.values()), "the chances of the start")
    return {state: chance for state, chance in chances.items() if chance}

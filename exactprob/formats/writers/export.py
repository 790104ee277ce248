"""A graph on its way into a file: what every writer needs of it."""

from collections.abc import Iterator
from functools import cache

from gmpy2 import mpq

from exactprob.arithmetic.factored import exact_text
from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.arithmetic.grammar import is_name
from exactprob.errors import InputError, quoted
from exactprob.formats.readers.cells import is_placeholder
from exactprob.formats.readers.draft import START_LABEL
from exactprob.formats.readers.notation import is_date
from exactprob.model.model import Model
from exactprob.model.states import state_name

ZERO = mpq(0)


class Export:
    """`names` are distinct. Writers add to `notes` whatever their format cannot hold."""

    def __init__(self, graph: Model) -> None:
        self.graph = graph
        self.notes: list[str] = []
        self.names = self._distinct_names()
        self.text = cache(_text)

    def moves(self, state: int) -> Iterator[tuple[int, str]]:
        return ((target, self.text(chance)) for target, chance in self.graph.moves(state))

    def start_states(self, format_name: str) -> list[int]:
        """For formats with no chances of the start, which cannot be dropped without changing answers."""
        if any(len(start) > 1 for start in self.graph.starts):
            raise InputError(f"{format_name} cannot hold a start that is drawn by chance; write JSON instead")
        return [state for start in self.graph.starts for state in start]

    def labels_beyond_start(self) -> list[str]:
        starts = frozenset(state for start in self.graph.starts for state in start)
        return [name for name, states in self.graph.labels.items() if (name, states) != (START_LABEL, starts)]

    def leave_out(self, why: str, names: list[str]) -> None:
        if names:
            shown = ", ".join(map(quoted, names[:5])) + (", ..." if len(names) > 5 else "")
            self.notes.append(f"{why}, so {shown} {'is' if len(names) == 1 else 'are'} left out")

    def _distinct_names(self) -> list[str]:
        states = self.graph.states
        names = [state_name(state) for state in states]
        if len(set(names)) == len(names):
            return names
        reserved = set(names)
        owners = {state: number for number, state in enumerate(states) if type(state) is str}
        renamed = []
        copies: dict[str, int] = {}
        for number, name in enumerate(names):
            if owners.setdefault(name, number) != number:
                while names[number] in reserved:
                    copies[name] = copies.get(name, 1) + 1
                    names[number] = f"{name} ({copies[name]})"
                reserved.add(names[number])
                renamed.append(f"the {type(states[number]).__name__} is written as {quoted(names[number])}")
        more = f", and {len(renamed) - 1:,} more likewise" if len(renamed) > 1 else ""
        self.notes.append(f"different states have the same text, so {renamed[0]}{more}")
        return names


def _text(value: Exact) -> str:
    text = exact_text(value, "^")
    if not isinstance(value, Formula):
        return text
    for name in value.degrees():
        if not is_name(name):
            raise InputError(f"the symbol {quoted(name)} could not be read back from a file; rename it")
    # Brackets keep a spreadsheet from running -p, and our reader from taking n/a for a gap.
    return f"({text})" if text.startswith("-") or is_placeholder(text) or is_date(text) else text

"""A strategy (a policy) as a table."""

import csv
import io
from collections.abc import Hashable, Mapping
from typing import Any

from exactprob.formats.export import distinct_file_names
from exactprob.formats.tables.spreadsheet_names import name_to_cell
from exactprob.model.states import state_name


def strategy_csv(strategy: Mapping[Any, Hashable], has_steps_left: bool = False) -> str:
    """The columns `state,choice`, with names that a spreadsheet leaves as they are.

    With `has_steps_left`, the keys are pairs (state, steps_left), and the second gets a column.
    """
    keys = list(strategy) if has_steps_left else [(state,) for state in strategy]
    states = list(dict.fromkeys(key[0] for key in keys))
    cells = dict(zip(states, map(name_to_cell, distinct_file_names(states)), strict=True))
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["state", *["steps_left"] * has_steps_left, "choice"])
    for (state, *steps_left), choice in zip(keys, strategy.values(), strict=True):
        table.writerow([cells[state], *steps_left, name_to_cell(state_name(choice))])
    return text.getvalue()

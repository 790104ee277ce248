"""A strategy as a table."""

import csv
import io
from collections.abc import Hashable, Mapping

from exactprob.formats.export import distinct_file_names
from exactprob.formats.tables.spreadsheet_names import name_to_cell
from exactprob.model.states import State, state_name


def strategy_csv(strategy: Mapping[State, Hashable]) -> str:
    """The columns `state,choice`, with names that a spreadsheet leaves as they are."""
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["state", "choice"])
    for name, choice in zip(distinct_file_names(list(strategy)), strategy.values(), strict=True):
        table.writerow([name_to_cell(name), name_to_cell(state_name(choice))])
    return text.getvalue()

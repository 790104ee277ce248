"""A simulation by itself, with no exact answers beside it."""

from collections.abc import Iterator, Mapping
from typing import Any

from exactprob.model.states import distinct_names
from exactprob.render.blocks import Document, Name, Table, counted, heading, paragraph
from exactprob.render.ordering import in_natural_order
from exactprob.simulation.estimates import Estimate, Simulation


def simulation_document(simulation: Simulation) -> Document:
    return [
        heading("Simulation of ", *counted(simulation.games, "game"), " with the seed ", simulation.seed),
        *_tables("", simulation.estimates),
        paragraph("These are estimates, and no exact answers."),
    ]


def _tables(subject: Any, estimates: Mapping[Any, Any] | list[Any]) -> Iterator[Table]:
    """The single numbers in one table, and then each table of its own."""
    keyed = estimates if isinstance(estimates, Mapping) else dict(enumerate(estimates))
    named = in_natural_order(zip(map(Name, distinct_names(list(keyed))), keyed.values(), strict=True))
    rows = [
        (name, f"{entry.mean:.5g}", f"{entry.low:.5g} to {entry.high:.5g}")
        for name, entry in named
        if isinstance(entry, Estimate)
    ]
    if rows:
        yield Table((subject, "estimate", "95% interval"), rows)
    for name, entry in named:
        if not isinstance(entry, Estimate):
            yield from _tables(name, entry)

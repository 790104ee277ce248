"""Telling our JSON from the shapes that Python, pandas and NetworkX dump, and reading those."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import Any

from exactprob.base.errors import InputError, quoted
from exactprob.formats.building import FALLBACK, Loaded, Reading, best_reading
from exactprob.formats.cells import SplitTable, listed_table
from exactprob.formats.drafts import Draft, note_lookalikes
from exactprob.formats.edge_lists import names_both_ends
from exactprob.formats.json import Node, is_start_by_chance, parse, read_own_json, read_settings
from exactprob.formats.matrices import started
from exactprob.formats.sources import ReadOptions, Source
from exactprob.formats.tables import read_table
from exactprob.model.model import Model

_RECORD_KEYS = ("data", "edges", "links", "transitions", "records")
_LIBRARY_KEYS = ("columns", "index", "schema", "directed", "multigraph", "graph", "nodes", "states")
_BY_ORIGINS, _BY_TARGETS = "a dict of dicts by rows", "a dict of dicts by columns"
_ZERO = re.compile(r"0(\.0*)?|NaN")  # pandas has NaN for a gap


def read_json(source: Source, options: ReadOptions) -> Loaded:
    top = parse(source)
    if _all_are(top.value, tuple):
        return read_table([_records_table(top)], options)
    if type(top.value) is tuple and (loaded := _read_dumped_object(top, options)):
        return loaded
    try:
        if options.columns:
            raise source.error(None, f"this is no edge list, so leave out {options.option('columns')}")
        return read_own_json(top, options)
    except InputError as error:
        if not (_all_are(rows := top.value, list) and len(set(map(len, rows))) == 1):
            raise
        try:  # rows such as ["a", "b", 0.5]
            return read_table([_table(source, rows, has_header=False)], options)
        except InputError:
            if len(rows) != len(rows[0]) > 2:  # these cannot be the rows of a matrix
                raise
            raise error from None


def _read_dumped_object(top: Node, options: ReadOptions) -> Loaded | None:
    fields, values = top.children(), top.mapping()
    own_rows = values.get("transitions")
    may_be_table = type(own_rows) is not tuple and not _all_are(own_rows, list)
    listed = [key for key in _RECORD_KEYS if _all_are(values.get(key), tuple)]
    if may_be_table and "columns" in fields and _all_are(values.get("data"), list):  # pandas' "split"
        rows = [fields["columns"].texts(), *values["data"]]
        if index := "index" in fields and fields["index"].texts():
            if len(index) + 1 != len(rows):
                raise fields["index"].error('"index" needs a name for each row of "data"')
            rows = [[name, *row] for name, row in zip(["", *index], rows, strict=True)]
        return _read_with_settings(_table(top.source, rows), fields, "data", options)
    if may_be_table and len(listed) == 1 and fields.keys().isdisjoint(("labels", "rewards")):
        if values.get("directed") is False:
            raise fields["directed"].error("the graph is undirected; save graph.to_directed() instead")
        return _read_with_settings(_records_table(fields[listed[0]]), fields, listed[0], options)
    if "transitions" not in fields and (options.columns or names_both_ends(list(fields))):
        # An edge list whose columns are lists, or objects whose keys are not states named like headings.
        columns = list(values.values())
        keys = {tuple(key for key, _ in each) for each in columns} if _all_are(columns, tuple) else set()
        if len(keys) == 1 and fields.keys().isdisjoint(*keys):
            columns = [[cell for _, cell in column] for column in columns]
        if _all_are(columns, list):
            return read_table([_table(top.source, [list(fields), *zip_longest(*columns)])], options)
    return _read_nested(top, options) if _is_nested(values) else None


def _read_with_settings(table: SplitTable, fields: dict[str, Node], key: str, options: ReadOptions) -> Loaded:
    model, notes = read_table([table], options)
    start, discount, more_notes = read_settings(fields, options, (key, *_LIBRARY_KEYS))
    if start:
        if type(named := start.value) is tuple:
            named = {name: chance.text() for name, chance in start.children().items()}
        elif type(named) is not str:
            raise start.error(f"{quoted(start.key)} takes a state, or states with their chances")
        chances = started(model, named, start.source.place(start.line()), str)
        model = replace(model, starts=[chances], is_start_assumed=False)
    return Loaded(replace(model, discount=discount or model.discount), notes + more_notes)


def _records_table(records: Node) -> SplitTable:
    header = list(dict.fromkeys(key for record in records.value for key, _ in record))
    rows: list[Sequence[Any]] = [header]
    for number, record in enumerate(records.value, 1):
        if len(fields := dict(record)) < len(record):
            raise InputError(f"{records.source.name}, record {number}: a key is repeated")
        rows.append(list(map(fields.get, header)))
    return _table(records.source, rows)


def _table(source: Source, rows: Sequence[Sequence[Any]], has_header: bool = True) -> SplitTable:
    def locate(number: int, _: str | None) -> str:
        return f"record {number - has_header}" if number > has_header else "the keys"

    return listed_table(source._replace(locate=locate), [list(map(_cell, row)) for row in rows])


def _cell(value: Any) -> str:
    if type(value) is list:  # a state that was a tuple
        return f"({', '.join(map(_cell, value))})"
    return value.strip() if type(value) is str else "" if value is None else str(value)


def _all_are(content: Any, inner: type) -> bool:
    return type(content) is list and bool(content) and all(type(item) is inner for item in content)


def _is_nested(rows: dict[str, Any]) -> bool:
    """Whether this is an object of objects of chances."""
    if not any(rows.values()) or not rows.get("transitions", True) or any(map(is_start_by_chance, rows)):
        return False
    return all(
        row is None or (type(row) is tuple and all(cell is None or type(cell) is str for _, cell in row))
        for row in rows.values()
    )


def _read_nested(top: Node, options: ReadOptions) -> Loaded:
    """Python programs write {from: {to: chance}}, but pandas writes {to: {from: chance}}."""
    source = top.source
    by_origins = Reading(_BY_ORIGINS, partial(_nested_draft, top, options, False))
    by_targets = Reading(_BY_TARGETS, partial(_nested_draft, top, options, True), FALLBACK)
    if options.by_columns:
        return best_reading(source, [by_targets])
    loaded = best_reading(source, [by_origins, by_targets])
    is_full = len({frozenset(key for key, _ in row or ()) for _, row in top.value}) == 1  # as from pandas
    as_pandas = "{to: {from: chance}}, as pandas writes"
    if loaded.model.layout == _BY_TARGETS:
        if not is_full:
            cause = f"the chances add up to 1 only as {as_pandas}; mend them, or give"
            raise source.error(None, f"{cause} {options.flag('by_columns')}")
        loaded.notes.append(f"{source.name}: only {as_pandas}, adds up to 1, so the file is read that way")
        return loaded
    if options.mending == "normalize" and not is_full:  # any dict would pass
        unmended = replace(options, mending="long decimals")
        by_targets = Reading(_BY_TARGETS, partial(_nested_draft, top, unmended, True))
    try:
        other = best_reading(source, [by_targets]).model
    except InputError:
        return loaded
    if _named_moves(other) != _named_moves(loaded.model):
        raise source.error(
            None,
            'it can be read in two ways: for {from: {to: chance}}, put it inside {"transitions": ...}; '
            f"for {as_pandas}, give {options.flag('by_columns')}",
        )
    return loaded


def _nested_draft(top: Node, options: ReadOptions, by_targets: bool) -> Draft:
    draft = Draft(top.source, options)
    draft.kind = "matrix"
    outer = {name: top.child(name, row or ()).mapping() for name, row in top.value}
    inner = dict.fromkeys(name for row in outer.values() for name in row)
    for name in (*inner, *outer) if by_targets else (*outer, *inner):
        draft.state(name)
    if not by_targets:
        draft.find_line = lambda state, _: top.child(draft.names[state], None).line()
    for name, row in outer.items():
        for other, chance in row.items():
            if chance is not None and not _ZERO.fullmatch(chance):
                origin, target = (other, name) if by_targets else (name, other)
                draft.add_move(draft.numbers[origin], draft.numbers[target], chance)
    note_lookalikes(draft, range(len(inner if by_targets else outer), len(draft.names)))
    return draft


def _named_moves(model: Model) -> dict[Any, Any]:
    names = model.states
    return {
        name: {names[to]: chance for to, chance in model.moves(state)} for state, name in enumerate(names)
    }

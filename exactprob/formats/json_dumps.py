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
from exactprob.formats.json import JsonDocument, is_start_by_chance, read_own_json, read_settings
from exactprob.formats.matrices import started
from exactprob.formats.sources import ReadOptions, Source
from exactprob.formats.tables import read_table
from exactprob.model.model import Model

_RECORD_KEYS = ("data", "edges", "links", "transitions", "records")
_LIBRARY_KEYS = ("columns", "index", "schema", "directed", "multigraph", "graph", "nodes", "states")
_BY_ORIGINS, _BY_TARGETS = "a dict of dicts by rows", "a dict of dicts by columns"
_ZERO = re.compile(r"0(\.0*)?|NaN")  # pandas has NaN for a gap


def read_json(source: Source, options: ReadOptions) -> Loaded:
    document = JsonDocument(source)
    if table := _as_table(document, options):
        return _with_settings(document, options, read_table([table], options))
    if _is_nested(document.top):
        return _read_nested(document, options)
    try:
        if options.columns:
            raise source.error(None, f"this is no edge list, so leave out {options.option('columns')}")
        return read_own_json(document, options)
    except InputError as error:
        rows = document.top
        if not (_all_are(rows, list) and len(set(map(len, rows))) == 1):
            raise
        try:  # rows such as ["a", "b", 0.5]
            return read_table([_table(source, rows, has_header=False)], options)
        except InputError:
            if len(rows) != len(rows[0]) > 2:  # these cannot be the rows of a matrix
                raise
            raise error from None


def _with_settings(document: JsonDocument, options: ReadOptions, loaded: Loaded) -> Loaded:
    """Apply the keys beside a list of moves."""
    fields = dict(document.top) if type(document.top) is tuple else {}
    listed = [key for key in _RECORD_KEYS if _all_are(fields.get(key), tuple)]
    if not listed and not _all_are(fields.get("data"), list):
        return loaded
    known = (*(listed or ["data"]), *_LIBRARY_KEYS)
    start, discount, notes = read_settings(document, options, fields, known)
    model = replace(loaded.model, discount=discount or loaded.model.discount)
    if start:
        path, named = start
        if type(named) is not str and type(named) is not tuple:
            raise document.error(path, f"{quoted(str(path[-1]))} takes a state, or states with their chances")
        if type(named) is tuple:
            chances = document.mapping(named, path).items()
            named = {name: document.expect(chance, str, (*path, name)) for name, chance in chances}
        place = document.source.place(document.line(path))
        model = replace(model, starts=[started(model, named, place, str)], is_start_assumed=False)
    return Loaded(model, loaded.notes + notes)


def _as_table(document: JsonDocument, options: ReadOptions) -> SplitTable | None:
    top = document.top
    if _all_are(top, tuple):
        return _records_table(document, top)
    if type(top) is not tuple or not top:
        return None
    fields = document.mapping(top, ())
    if type(fields.get("transitions")) is tuple or _all_are(fields.get("transitions"), list):
        return None
    if fields.keys() >= {"columns", "data"} and _all_are(fields["data"], list):  # pandas' "split"
        header = document.texts(fields["columns"], ("columns",))
        index = document.texts(fields.get("index", []), ("index",))
        if not index:
            return _table(document.source, [header, *fields["data"]])
        rows = [[name, *row] for name, row in zip(index, fields["data"], strict=False)]
        return _table(document.source, [["", *header], *rows]) if len(index) == len(fields["data"]) else None
    listed = [key for key in _RECORD_KEYS if _all_are(fields.get(key), tuple)]
    if len(listed) == 1 and fields.keys().isdisjoint(("labels", "rewards")):
        if fields.get("directed") is False:
            raise document.error(("directed",), "the graph is undirected; save graph.to_directed() instead")
        return _records_table(document, fields[listed[0]])
    if "transitions" not in fields and (options.columns or names_both_ends(list(fields))):
        return _columns_table(document, fields)
    return None


def _columns_table(document: JsonDocument, fields: dict[str, Any]) -> SplitTable | None:
    """An edge list whose columns are lists, or objects with the same keys."""
    columns = list(fields.values())
    if _all_are(columns, tuple) and len({tuple(key for key, _ in each) for each in columns}) == 1:
        if not fields.keys().isdisjoint(key for key, _ in columns[0]):
            return None  # states that are named like headings
        columns = [[cell for _, cell in column] for column in columns]
    if not _all_are(columns, list):
        return None
    return _table(document.source, [list(fields), *zip_longest(*columns)])


def _records_table(document: JsonDocument, records: list[Any]) -> SplitTable:
    header = list(dict.fromkeys(key for record in records for key, _ in record))
    rows: list[Sequence[Any]] = [header]
    for number, record in enumerate(records, 1):
        if len(fields := dict(record)) < len(record):
            raise InputError(f"{document.source.name}, record {number}: a key is repeated")
        rows.append(list(map(fields.get, header)))
    return _table(document.source, rows)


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


def _is_nested(top: Any) -> bool:
    """Whether this is an object of objects of chances."""
    if type(top) is not tuple or not any(row for _, row in top):
        return False
    if any((key == "transitions" and not row) or is_start_by_chance(key) for key, row in top):
        return False
    return all(
        row is None or (type(row) is tuple and all(cell is None or type(cell) is str for _, cell in row))
        for _, row in top
    )


def _read_nested(document: JsonDocument, options: ReadOptions) -> Loaded:
    """Python programs write {from: {to: chance}}, but pandas writes {to: {from: chance}}."""
    source = document.source
    by_origins = Reading(_BY_ORIGINS, partial(_nested_draft, document, options, False))
    by_targets = Reading(_BY_TARGETS, partial(_nested_draft, document, options, True), FALLBACK)
    if options.by_columns:
        return best_reading(source, [by_targets])
    loaded = best_reading(source, [by_origins, by_targets])
    is_full = len({frozenset(key for key, _ in row or ()) for _, row in document.top}) == 1  # as from pandas
    as_pandas = "{to: {from: chance}}, as pandas writes"
    if loaded.model.layout == _BY_TARGETS:
        if not is_full:
            cause = f"the chances add up to 1 only as {as_pandas}; mend them, or give"
            raise source.error(None, f"{cause} {options.flag('by_columns')}")
        loaded.notes.append(f"{source.name}: only {as_pandas}, adds up to 1, so the file is read that way")
        return loaded
    if options.mending == "normalize" and not is_full:  # any dict would pass
        unmended = replace(options, mending="long decimals")
        by_targets = Reading(_BY_TARGETS, partial(_nested_draft, document, unmended, True))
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


def _nested_draft(document: JsonDocument, options: ReadOptions, by_targets: bool) -> Draft:
    draft = Draft(document.source, options)
    draft.kind = "matrix"
    outer = {name: document.mapping(row or (), (name,)) for name, row in document.top}
    inner = dict.fromkeys(name for row in outer.values() for name in row)
    for name in (*inner, *outer) if by_targets else (*outer, *inner):
        draft.state(name)
    if not by_targets:
        draft.find_line = lambda state, _: document.line((draft.names[state],))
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

"""Reading and writing chains and games. The content tells a file's format, or on writing its suffix."""

import gzip
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias

from exactprob.api.chain import Chain, Explorable
from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, a_type, printable, quoted, warn
from exactprob.base.running import paused_collector
from exactprob.formats import sources
from exactprob.formats.building import Loaded, build
from exactprob.formats.cells import cells_of_any_length, printed_table, splittings
from exactprob.formats.drafts import PRISM_TITLE, is_count, tra_stem, words_of
from exactprob.formats.edge_lists import named_headings
from exactprob.formats.matrices import finished_model
from exactprob.formats.saving import check_writable, write_together
from exactprob.formats.sources import Readable, ReadOptions, Source, Workbook, normal
from exactprob.formats.tables import read_table, read_workbook
from exactprob.model.model import BOTH, NOBODY, Model
from exactprob.model.moves import expanded
from exactprob.numbers.formulas import Exact
from exactprob.numbers.parsing import read_exact
from exactprob.numbers.rationals import read_integer
from exactprob.questions.process import start_refusal, written_out

if TYPE_CHECKING:
    from exactprob.api.game import Game

Start: TypeAlias = str | int | Mapping[Any, Any] | None

FORMATS = ("csv", "tsv", "json", "drn", "tra", "dot", "gv")
_PACKED = ".gz"

# A format is recognised here, so that its module loads only for a file that needs it.
_JSON_OPENING = re.compile(r'\s*(?://.*\s*)*+(?:\{\s*["\'}/]|\{\s*\w+\s*:|\[\s*[\[\]{]|[\[{]\s*$)')
_DRN_KEY = re.compile(r"^[ \t]*@(type[ \t]*:|(model|nr_states)[ \t]*$)", re.MULTILINE)
_LEADING_COMMENTS = re.compile(r"(?://.*\n)++")
_HEAD_CHARACTERS = 1 << 16
_MODEL_TYPES = ("dtmc", "ctmc", "mdp", "ctmdp", "ma", "pomdp")


def read_chain(
    source: Readable,
    *,
    start: Start = None,
    values: Mapping[Any, Any] | None = None,
    snap: bool = False,
    normalize: bool = False,
    by_columns: bool = False,
    columns: Mapping[str, str] | str | None = None,
    sheet: str | None = None,
    max_states: int = limits.MAX_STATES,
) -> Chain:
    """The chain in an edge list, a matrix, a workbook, JSON, DRN or a PRISM .tra. Its states are text.

    `source` is a path, "-" for standard input, or an open file. `start` replaces the file's start by
    a state's name or a mapping of names to chances. `values` gives names in the file's formulas a
    value. `snap` reads rounded decimals as the simplest fractions, and `normalize` divides each row by
    its sum. With `by_columns`, a matrix's columns hold the chances out of a state. `columns` gives an edge
    list's headings, as in `{"from": "A", "to": "B", "weight": "C"}`, and `sheet` names a workbook's sheet.
    Whatever was mended is reported as an `ExactProbWarning`.

    >>> import io
    >>> read_chain(io.StringIO("from,to,probability\\na,win,1/4\\na,lose,3/4")).probability("win")
    mpq(1,4)
    """
    base = ReadOptions("chain", by_columns=by_columns, has_flags=False)
    return Chain._of(read_model(source, base, start, values, snap, normalize, columns, sheet, max_states))


def read_game(
    source: Readable,
    goal: str | None = None,
    *,
    start: Start = None,
    values: Mapping[Any, Any] | None = None,
    snap: bool = False,
    normalize: bool = False,
    by_columns: bool = False,
    columns: Mapping[str, str] | str | None = None,
    sheet: str | None = None,
    max_states: int = limits.MAX_STATES,
) -> "Game":
    """The game with choices in an edge list, JSON, DRN or a PRISM .tra. Its states and choices are text.

    `goal`, "max" or "min", says who chooses where the file does not. The rest is as for `read_chain`.

    >>> import io
    >>> table = "from,choice,to,probability\\na,stop,lose,1\\na,go,win,1/4\\na,go,lose,3/4"
    >>> read_game(io.StringIO(table), "max").solve("win").strategy()
    {'a': 'go'}
    """
    from exactprob.api.game import Game

    player = NOBODY if goal is None else sources.player_of(goal)
    base = ReadOptions("game", player, by_columns=by_columns, has_flags=False)
    return Game._of(read_model(source, base, start, values, snap, normalize, columns, sheet, max_states))


def read_model(
    source: Readable,
    base: ReadOptions,
    start: Start,
    values: Mapping[Any, Any] | None,
    snap: bool,
    normalize: bool,
    columns: Mapping[str, str] | str | None,
    sheet: str | None,
    max_states: int,
) -> Model:
    """`base` has the options that need no check."""
    if values is not None and not isinstance(values, Mapping):
        raise InputError(f'values is a mapping such as {{"p": "3/5"}}, not {a_type(values)}')
    options = replace(
        base,
        values={normal(str(name)): _value(name, value) for name, value in (values or {}).items()},
        mending=sources.mending_of(snap, normalize, base.has_flags),
        columns=named_headings(columns, base.option("columns")),
        sheet=None if sheet is None else normal(str(sheet)),
        max_states=read_integer(max_states, "max_states", least=1),
    )
    file = sources.load_text_or_workbook(source)
    return finished_model(partial(_read, file), options, start, file.name, are_texts=True)


def _value(name: str, value: Any) -> Exact:
    try:
        return read_exact(normal(value) if isinstance(value, str) else value)
    except (InputError, LimitError) as error:
        raise type(error)(f"the value of {quoted(str(name))}: {error}") from None


def _read(file: Source | Workbook, options: ReadOptions) -> Loaded:
    if isinstance(file, Workbook):
        return read_workbook(file, options)
    if options.sheet is not None:
        raise file.error(None, f"this is no workbook, so leave out {options.option('sheet')}")
    if printed := printed_table(file):
        return read_table([printed], options)
    if _JSON_OPENING.match(file.text):
        from exactprob.formats.json import read_json

        return read_json(file, options)
    if (is_drn := _is_drn(file)) or _is_prism(file):
        from exactprob.formats import drn, prism

        if options.by_columns or options.columns:
            flag = options.flag("by_columns") if options.by_columns else options.option("columns")
            raise file.error(None, f"this is a model checker's file and no table, so leave out {flag}")
        read = drn.read_drn if is_drn else prism.read_prism
        return build(read(file, replace(options, is_model_checkers=True)))
    with cells_of_any_length(file):
        return read_table(list(splittings(file)), options)


def _is_drn(source: Source) -> bool:
    comments = _LEADING_COMMENTS.match(source.text)  # our own list of labels may be long
    start = comments.end() if comments else 0
    return bool(_DRN_KEY.search(source.text, start, start + _HEAD_CHARACTERS))


def _is_prism(source: Source) -> bool:
    """A table with spaces between its cells has as many in its first row as in its second."""
    if PRISM_TITLE.match(source.text):
        return True
    first, second, *_ = [words for _, words in islice(words_of(source), 2)] + [[], []]
    if len(first) == 1:
        return first[0].lower() in _MODEL_TYPES
    has_corner = source.text.startswith("\t")  # as a matrix of numbered states has
    if has_corner or len(first) not in (2, 3) or not all(map(is_count, first)):
        return False
    is_longer = len(second) > len(first) or any(":" in word for word in second)
    return tra_stem(source.path) is not None or (is_longer and not (len(first) == 3 and first[2] == "1"))


def write_chain(
    chain: "Chain | Game", path: str | os.PathLike[str], *, format: str | None = None, lossy: bool = False
) -> None:
    """Write a chain or a game exactly, and all its files whole or not at all. "-" is standard output.

    `format` is csv, tsv, json, drn, tra or dot, and by default the path's suffix. A further .gz packs the
    file. JSON keeps everything. A format that would answer differently is refused, unless `lossy` is true;
    then each loss is reported as an `ExactProbWarning`.

    >>> write_chain(Chain("a", {"a": {"win": "1/4", "lose": "3/4"}}.get), "-", format="csv")
    from,to,probability
    a,win,1/4
    a,lose,3/4
    """
    from exactprob.formats import drn, prism, writing

    if not isinstance(path, (str, os.PathLike)):
        raise InputError(f"expected a path to write to, not {a_type(path)}")
    name = os.fspath(path)
    writers: dict[str, tuple[str, Callable[[writing.Export], str]]] = {
        "csv": ("a table", partial(writing.edge_list_text, delimiter=",")),
        "tsv": ("a table", partial(writing.edge_list_text, delimiter="\t")),
        "json": ("JSON", writing.json_text),
        "drn": ("DRN", drn.drn_text),
        "tra": ("PRISM", prism.prism_text),
    }
    title, write = writers.get(output_format(name, format), ("DOT", writing.dot_text))
    place = "standard output" if name == "-" else printable(name)
    check_writable(name)
    with paused_collector():
        export = writing.Export(expanded(_model(chain)), name, title, start_refusal)
        content = write(export).encode(errors="backslashreplace")
    if export.losses and not lossy:
        other = "" if title == "JSON" or export.model.unsettled else "write JSON, which keeps it, or "
        raise InputError(f"{place}: {export.losses[0]}; {other}give --lossy or lossy=True")
    if any(word.lower().endswith(_PACKED) for word in (name, format or "")):
        content = gzip.compress(content, compresslevel=6, mtime=0)
    for other in export.beside:
        check_writable(other)
    for note in export.losses + export.notes:  # first, so that a warning made an error leaves no file
        warn(f"{place}: {note}")
    write_together({name: content, **export.beside})


def _model(subject: object) -> Model:
    if not isinstance(subject, Explorable):
        advice = "for a built-in game or a play, .chain() gives its Chain"
        raise InputError(f"expected a Chain or a Game, not {a_type(subject)}; {advice}")
    if BOTH in (model := written_out(subject._process)).choosers:
        raise InputError("no file holds a simultaneous turn; save play.chain(), which plays play.mix")
    return model


def output_format(path: str, format: str | None = None, option: str = "format=") -> str:
    """The format that `write_chain` would use, one of `FORMATS`."""
    chosen = (format or path).lower().removesuffix(_PACKED)
    chosen = chosen if format else os.path.splitext(chosen)[1].removeprefix(".")
    if chosen not in FORMATS:
        known = ", ".join(FORMATS)
        if format:
            raise InputError(f"there is no format {quoted(format)}; the formats are {known}")
        advice = f"give {option} or a suffix, one of {known}"
        raise InputError(f"cannot tell the format of {quoted(path)}; {advice}")
    return chosen

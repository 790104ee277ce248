"""Writing a chain or a game to a file."""

import gzip
import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from exactprob.errors import InputError, a_type, printable, quoted, warn
from exactprob.formats.dot import dot_text
from exactprob.formats.drn.writer import drn_text
from exactprob.formats.export import Export
from exactprob.formats.json.writer import json_text
from exactprob.formats.prism.writer import files_beside, tra_text
from exactprob.formats.saving import check_writable, write_together
from exactprob.formats.tables.edge_list_writer import edge_list_text
from exactprob.memory import paused_collector
from exactprob.model.model import Model
from exactprob.model.ranges import expanded
from exactprob.questions.chain import Chain, model_of

if TYPE_CHECKING:
    from exactprob.play.game import Game

_WRITERS: dict[str, Callable[[Export], str]] = {
    "csv": partial(edge_list_text, delimiter=","),
    "tsv": partial(edge_list_text, delimiter="\t"),
    "json": json_text,
    "drn": drn_text,
    "tra": tra_text,
    "dot": dot_text,
    "gv": dot_text,
}
FORMATS = tuple(_WRITERS)
_PICTURES = ("dot", "gv")
_PACKED = ".gz"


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
    if not isinstance(path, (str, os.PathLike)):
        raise InputError(f"expected a path to write to, not {a_type(path)}")
    name = os.fspath(path)
    chosen, place = output_format(name, format), "standard output" if name == "-" else printable(name)
    check_writable(name)
    with paused_collector():
        export = Export(expanded(_model(chain)))
        content = _WRITERS[chosen](export).encode(errors="backslashreplace")
        others = files_beside(export, name) if chosen == "tra" else {}
    if chosen not in _PICTURES:
        asked = (
            f"the file that was read calls for {option}=, which is not written"
            for option in export.model.unsettled
        )
        export.losses += asked
        if export.model.reward_refusal:
            export.losses.append("the play's total is infinite, but a file's total would stop at any ending")
    if export.losses and not lossy:
        advice = (
            "give" if chosen == "json" or export.model.unsettled else "write JSON, which keeps it, or give"
        )
        raise InputError(f"{place}: {export.losses[0]}; {advice} --lossy or lossy=True")
    if any(word.lower().endswith(_PACKED) for word in (name, format or "")):
        content = gzip.compress(content, compresslevel=6, mtime=0)
    for other in others:
        check_writable(other)
    for note in export.losses + export.notes:  # first, so that a warning made an error leaves no file
        warn(f"{place}: {note}")
    write_together({name: content, **others})


def _model(subject: object) -> Model:
    if isinstance(subject, Chain):
        return model_of(subject)
    from exactprob.play.game import Game, model_of_game

    if isinstance(subject, Game):
        return model_of_game(subject)
    advice = "; .chain() gives its Chain" if hasattr(subject, "chain") else ""
    raise InputError(f"expected a Chain or a Game, not {a_type(subject)}{advice}")


def output_format(path: str, format: str | None = None, option: str = "format=") -> str:
    """The format that `write_chain` would use, one of `FORMATS`."""
    chosen = (format or path).lower().removesuffix(_PACKED)
    chosen = chosen if format else os.path.splitext(chosen)[1].removeprefix(".")
    if chosen not in _WRITERS:
        known = ", ".join(FORMATS)
        if format:
            raise InputError(f"there is no format {quoted(format)}; the formats are {known}")
        raise InputError(
            f"cannot tell the format of {quoted(path)}; give {option} or a suffix, one of {known}"
        )
    return chosen

"""Writing a chain to a file."""

import gzip
import os
import warnings
from collections.abc import Callable
from functools import partial

from exactprob.errors import ExactProbWarning, InputError, printable, quoted
from exactprob.formats.output import check_writable, write_atomically
from exactprob.formats.writers.dot import dot_text
from exactprob.formats.writers.drn import drn_text
from exactprob.formats.writers.edge_lists import edge_list_text
from exactprob.formats.writers.export import Export
from exactprob.formats.writers.json_chains import json_text
from exactprob.memory import paused_collector
from exactprob.questions.chain import Chain, model_of

_WRITERS: dict[str, Callable[[Export], str]] = {
    "csv": partial(edge_list_text, delimiter=","),
    "tsv": partial(edge_list_text, delimiter="\t"),
    "json": json_text,
    "drn": drn_text,
    "dot": dot_text,
    "gv": dot_text,
}
FORMATS = tuple(_WRITERS)
_PACKED = ".gz"


def write_chain(chain: Chain, path: str | os.PathLike[str], *, format: str | None = None) -> None:
    """Write the chain exactly, and the file whole or not at all. The path "-" is standard output.

    `format` is csv, tsv, json, drn or dot, and by default the path's suffix. A further .gz packs the
    file. Whatever the format cannot hold is reported as an `ExactProbWarning`.
    """
    if not isinstance(chain, Chain):
        raise InputError(f"expected a Chain, not a {type(chain).__name__}; a game gives one with .chain()")
    if not isinstance(path, (str, os.PathLike)):
        raise InputError(f"expected a path to write to, not a {type(path).__name__}")
    name = os.fspath(path)
    write = _WRITERS[output_format(name, format)]
    check_writable(name)
    with paused_collector():
        export = Export(model_of(chain))
        content = write(export).encode(errors="backslashreplace")
    if any(word.lower().endswith(_PACKED) for word in (name, format or "")):
        content = gzip.compress(content, compresslevel=6, mtime=0)
    for note in export.notes:  # first, so that a warning made an error leaves no file
        warnings.warn(f"{'standard output' if name == '-' else printable(name)}: {note}", ExactProbWarning, 2)
    write_atomically(name, content)


def output_format(path: str, format: str | None = None) -> str:
    """The format that `write_chain` would use, one of `FORMATS`."""
    chosen = (format or path).lower().removesuffix(_PACKED)
    chosen = chosen if format else os.path.splitext(chosen)[1].removeprefix(".")
    if chosen not in _WRITERS:
        known = ", ".join(FORMATS)
        if format:
            raise InputError(f"there is no format {quoted(format)}; the formats are {known}")
        raise InputError(
            f"cannot tell the format of {quoted(path)}; give --format or a suffix, one of {known}"
        )
    return chosen

"""The text of a file, errors that point into it, and what the user asked of its reading."""

import io
import os
import re
import shlex
import sys
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from itertools import chain
from typing import IO, Any, AnyStr, Literal, NamedTuple, TypeAlias, cast

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, a_type, file_errors, printable, quoted
from exactprob.model.model import MAXIMIZER, MINIMIZER, NOBODY
from exactprob.numbers.formulas import Exact

Readable: TypeAlias = str | os.PathLike[str] | IO[str] | IO[bytes]
# The end of a message, and the change of options that it suggests, if it is not the file that must change.
Advice: TypeAlias = tuple[str, Mapping[str, Any]]
Mending: TypeAlias = Literal["long decimals", "snap", "normalize"]

PLAYERS = {"max": MAXIMIZER, "min": MINIMIZER}
PLAYER_NAMES = {player: name for name, player in PLAYERS.items()}
UNCALCULATED = "#UNCALCULATED!"  # stands for a workbook's formula that no program has calculated yet
UNCALCULATED_CAUSE = (
    "a formula has no stored value, as it was never calculated; "
    "open the workbook in a spreadsheet, recalculate all cells and save it"
)

_CHUNK_BYTES = 1 << 22
_FIRST_BLOCK = 256  # often only a header is wanted
_BLOCK = re.compile(r"(?s:.{0,65535})(?:(?<=\n)\Z|.*\n)")
_PACKINGS = {b"\x1f\x8b": ("gzip", "gzip"), b"\xfd7zXZ\0": ("lzma", "xz")}  # the module and the name
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_STORED_ROW = re.compile(r'^    (".*?"): \{', re.MULTILINE)
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Source(NamedTuple):
    """Every line of `text` ends in a bare line feed. `path` is None for a stream.

    A table that came from something other than lines has `locate`, which names a row, or a text in it.
    """

    name: str
    text: str
    path: str | None = None
    locate: Callable[[int, str | None], str] | None = None

    def place(self, line: int | None, text: str | None = None) -> str:
        if line is None:
            return self.name
        return f"{self.name}, {self.locate(line, text) if self.locate else f'line {line}'}"

    def error(self, line: int | None, cause: str, text: str | None = None) -> InputError:
        cause = UNCALCULATED_CAUSE if text == UNCALCULATED else cause
        return InputError(f"{self.place(line, text)}: {cause}")

    def placed(self, line: int | None, error: InputError | LimitError) -> InputError | LimitError:
        return type(error)(f"{self.place(line)}: {error}")

    def lines(self) -> Iterator[str]:
        """Split a block at a time, since a list of all lines would outgrow the processor's cache."""
        cut = self.text.find("\n", _FIRST_BLOCK) + 1
        blocks = chain([self.text[:cut]], (block[0] for block in _BLOCK.finditer(self.text, cut)))
        return chain.from_iterable(block.split("\n")[:-1] for block in blocks)


class Workbook(NamedTuple):
    """A zip archive, which has yet to prove that it is a workbook."""

    name: str
    content: bytes


def load(readable: Readable) -> Source:
    """Read a path, `-` for standard input, or an open file."""
    file = load_text_or_workbook(readable)
    if isinstance(file, Workbook):
        raise InputError(f"{file.name}: this is a workbook or an archive, not text; save the sheet as CSV")
    return file


def load_text_or_workbook(readable: Readable) -> Source | Workbook:
    path, name = None, "standard input"
    if readable == "-":
        if sys.stdin is None:
            raise InputError("cannot read standard input: it is closed")
        readable = getattr(sys.stdin, "buffer", sys.stdin)
    elif isinstance(readable, (str, os.PathLike)):
        name = printable(path := os.fspath(readable))
    elif callable(getattr(readable, "read", None)):  # not every open file is of the io module
        own = getattr(readable, "name", None)
        name = printable(own) if isinstance(own, str) else "the input"
    else:
        raise InputError(f"expected a path or an open file, not {a_type(readable)}")
    with file_errors(f"read {name}"):
        if path is None:
            content = _read_all(cast(IO[Any], readable), name)
        else:
            check_size(os.stat(path).st_size, name)
            with open(path, "rb") as file:
                content = _read_all(file, name)
    if not isinstance(content, str):
        content = _unpacked(content, name)
        if content.startswith(_WORKBOOK_MARKS):
            return Workbook(name, content)
        content = _text(content, name)
    return Source(name, _tidy(content, name), path)


def _read_all(stream: IO[AnyStr], name: str) -> AnyStr:
    chunks: list[AnyStr] = []
    size = 0
    while chunk := stream.read(_CHUNK_BYTES):
        chunks.append(chunk)
        check_size(size := size + len(chunk), name)
        if len(chunk) < _CHUNK_BYTES and isinstance(stream, io.IOBase) and stream.isatty():
            break  # another read would wait for a second Ctrl-D
    return chunk[:0].join(chunks)


def check_size(size: int, name: str) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise LimitError(f"{name}: the content is over the limit of {limits.MAX_FILE_BYTES:,} bytes")


def _unpacked(content: bytes, name: str) -> bytes:
    for mark, (module, packing) in _PACKINGS.items():
        if content.startswith(mark):
            import lzma
            import zlib

            try:
                content = _read_all(import_module(module).open(io.BytesIO(content)), name)
            except (EOFError, OSError, zlib.error, lzma.LZMAError):
                raise InputError(f"{name}: the {packing} file is truncated or damaged") from None
            break
    if content[257:263] not in (b"ustar\0", b"ustar ") or b"\0" not in content[:257]:
        return content
    import tarfile  # Storm packs its one file into a tar archive

    try:
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
            files = [member for member in archive if member.isfile()]
            if len(files) != 1:
                raise InputError(f"{name}: the tar archive holds {len(files)} files; unpack the one to read")
            check_size(files[0].size, name)
            return cast(IO[bytes], archive.extractfile(files[0])).read()
    except tarfile.TarError:
        raise InputError(f"{name}: the tar archive is truncated or damaged") from None


def _text(content: bytes, name: str) -> str:
    try:
        text = decoded(content)
    except UnicodeDecodeError:
        raise InputError(f"{name}: this is not text, mixes encodings, or is truncated or damaged") from None
    # A letter that stands in both encodings would make two states of one name.
    for letter in sorted(set(text)) if len(text) == len(content) and not text.isascii() else ():
        if not letter.isascii() and letter.encode() in content:
            raise InputError(
                f"{name}: it has {quoted(letter)} in both UTF-8 and Windows-1252; save it as UTF-8"
            )
    return text


def decoded(content: bytes, errors: str = "strict") -> str:
    import chardet

    found = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)
    return content.decode(found["encoding"] or "utf-8", errors)


def normal(text: str) -> str:
    """An accent is the same whether it is stored with its letter or after it."""
    return unicodedata.normalize("NFC", text)


def _tidy(text: str, name: str) -> str:
    if "\0" in text:
        raise InputError(f"{name}: this is not text, since it holds a zero byte")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # Files that were joined have a byte-order mark each, and DOS ends a file with Ctrl-Z.
    text = text.lstrip("\ufeff").replace("\n\ufeff", "\n").removesuffix("\x1a")
    if text.startswith("```") and text.rstrip().endswith("\n```"):  # copied from Markdown
        text = text[text.index("\n") :].rstrip().removesuffix("```")
    if not text or text.isspace():
        raise InputError(f"{name}: the file is empty")
    text = text if text.endswith("\n") else text + "\n"
    if unicodedata.is_normalized("NFC", text):
        return text
    # JSON that we wrote may have two states that the normal form would join.
    names = set(_STORED_ROW.findall(text)) if text.startswith('{\n  "format_version"') else set()
    return text if len(set(map(normal, names))) < len(names) else normal(text)


@dataclass(frozen=True)
class ReadOptions:
    """`goal` chooses where the file names no player. `columns` maps a column's role to its heading."""

    wanted: Literal["chain", "game", "either"] = "chain"
    goal: int = NOBODY
    values: Mapping[str, Exact] = field(default_factory=dict)
    mending: Mending = "long decimals"
    by_columns: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    max_states: int = limits.MAX_STATES
    is_discounted: bool = False  # whether the command was given --discount
    has_step_limit: bool = False  # whether it was given --within
    is_model_checkers: bool = False  # whether the file is Storm's or PRISM's, and has their meaning
    has_flags: bool = True  # False where there is no command, so that messages name Python's keywords

    @property
    def has_sums(self) -> bool:
        """Whether the sums of the rows can refute a reading."""
        return self.mending != "normalize"

    def flag(self, keyword: str) -> str:
        return f"--{keyword.replace('_', '-')}" if self.has_flags else f"{keyword}=True"

    def option(self, keyword: str) -> str:
        """The name of one that takes a value."""
        return f"--{keyword}" if self.has_flags else f"{keyword}="

    def typed_columns(self, columns: Mapping[str, str]) -> str:
        if not self.has_flags:
            return printable(f"columns={dict(columns)!r}")
        settings = ",".join(f"{role}={heading}" for role, heading in columns.items())
        return printable(f"--columns {shlex.quote(settings)}")


class Refusal(str):
    """A note that refuses the file once its reading is chosen. An error would let another reading win."""


class AdvisedError(InputError):
    """A fault with advice that has yet to be tried. Users see only the first that works."""

    advice: Sequence[Advice] = ()
    is_like_choices = False  # whether the chances at fault add up to more like two choices than one


def mending_of(snap: bool, normalize: bool, has_flags: bool = True) -> Mending:
    if snap and normalize:
        flag = ReadOptions(has_flags=has_flags).flag
        raise InputError(f"choose either {flag('snap')} or {flag('normalize')}")
    return "snap" if snap else "normalize" if normalize else "long decimals"


def player_of(goal: object) -> int:
    if not (isinstance(goal, str) and goal.lower() in PLAYERS):
        raise InputError(f'the goal is "max" or "min", not {quoted(str(goal))}')
    return PLAYERS[goal.lower()]

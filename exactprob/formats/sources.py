"""The text of a file, however it was packed and encoded, and errors that point into it."""

import codecs
import io
import os
import sys
from typing import IO, Any, AnyStr, NamedTuple, TypeAlias, cast

from exactprob import limits
from exactprob.errors import InputError, LimitError, file_errors, printable

Readable: TypeAlias = str | os.PathLike[str] | IO[str] | IO[bytes]

_CHUNK_BYTES = 1 << 22
_GZIP_MARK = b"\x1f\x8b"
_ENCODING_MARKS = {  # UTF-32 first, since one of its marks starts like UTF-16's
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_AS_WINDOWS_1252 = "exactprob.windows-1252"


class Source(NamedTuple):
    """Every line of `text` ends in a bare line feed. `path` is None for a stream."""

    name: str
    text: str
    path: str | None = None

    def place(self, line: int | None) -> str:
        return self.name if line is None else f"{self.name}, line {line}"

    def error(self, line: int | None, cause: str) -> InputError:
        return InputError(f"{self.place(line)}: {cause}")

    def placed(self, line: int | None, error: InputError | LimitError) -> InputError | LimitError:
        """The same error with its place in front."""
        return type(error)(f"{self.place(line)}: {error}")


def load(readable: Readable) -> Source:
    """Read a path, `-` for standard input, or an open file."""
    path = None
    if not isinstance(readable, (str, os.PathLike)):
        if not hasattr(readable, "read"):
            raise InputError(f"expected a path or an open file, not a {type(readable).__name__}")
        name = getattr(readable, "name", None)
        name = printable(name) if isinstance(name, str) else "the input"
        content = _read_stream(readable, name)
    elif readable == "-":
        name = "standard input"
        if sys.stdin is None:
            raise InputError("cannot read standard input: it is closed")
        content = _read_stream(getattr(sys.stdin, "buffer", sys.stdin), name)
    else:
        path = os.fspath(readable)
        name = printable(path)
        content = _read_path(path, name)
    return Source(name, _tidy(content if isinstance(content, str) else _decode(content, name), name), path)


def _read_path(path: str, name: str) -> bytes:
    with file_errors(f"read {name}"), open(path, "rb") as file:
        _check_size(os.fstat(file.fileno()).st_size, name)
        return _read_all(file, name)


def _read_stream(stream: IO[Any], name: str) -> str | bytes:
    with file_errors(f"read {name}"):
        content: str | bytes = _read_all(stream, name)
    return content


def _read_all(stream: IO[AnyStr], name: str) -> AnyStr:
    chunks: list[AnyStr] = []
    size = 0
    while chunk := stream.read(_CHUNK_BYTES):
        chunks.append(chunk)
        size += len(chunk)
        _check_size(size, name)
        if len(chunk) < _CHUNK_BYTES and hasattr(stream, "isatty") and stream.isatty():
            break  # another read would wait for a second Ctrl-D
    return chunk[:0].join(chunks)


def _check_size(size: int, name: str) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise LimitError(f"{name}: the content is over the limit of {limits.MAX_FILE_BYTES:,} bytes")


def _unpack(packed: bytes, name: str) -> bytes:
    import gzip
    import zlib

    try:
        return _read_all(cast(IO[bytes], gzip.GzipFile(fileobj=io.BytesIO(packed))), name)
    except EOFError:
        raise InputError(f"{name}: the gzip file is truncated") from None
    except (OSError, zlib.error):
        raise InputError(f"{name}: the gzip file is damaged") from None


def _decode(content: bytes, name: str) -> str:
    if content.startswith(_GZIP_MARK):
        content = _unpack(content, name)
    if content.startswith(_WORKBOOK_MARKS):
        raise InputError(f"{name}: this is a workbook or an archive, not text; save the sheet as CSV")
    encoding = _encoding(content)
    try:
        return content.decode(encoding, _AS_WINDOWS_1252 if encoding == "utf-8" else "strict")
    except UnicodeDecodeError:
        raise InputError(f"{name}: this is not text, or it is truncated or damaged") from None


def _encoding(content: bytes) -> str:
    for marks, encoding in _ENCODING_MARKS.items():
        if content.startswith(marks):
            return encoding
    # Without a mark, UTF-16 shows by the zero byte beside each Latin letter.
    head = content[:4096]
    for offset, encoding in enumerate(("utf-16-be", "utf-16-le")):
        if head[offset::2].count(0) > len(head) / 4:
            return encoding
    return "utf-8"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Mend only the bytes that are not UTF-8, so that a name agrees across a file pasted from both."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error(_AS_WINDOWS_1252, _as_windows_1252)


def _tidy(text: str, name: str) -> str:
    if "\0" in text:
        raise InputError(f"{name}: this is not text, since it holds a zero byte")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # Files that were joined have a byte-order mark each, and DOS ends a file with Ctrl-Z.
    text = text.lstrip("\ufeff").replace("\n\ufeff", "\n").removesuffix("\x1a")
    if text.startswith("```") and text.rstrip().endswith("\n```"):  # copied from Markdown
        text = text[text.index("\n") :].rstrip().removesuffix("```")
    if not text or text.isspace():
        raise InputError(f"{name}: the file is empty")
    return text if text.endswith("\n") else text + "\n"

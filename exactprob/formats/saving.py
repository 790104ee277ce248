"""Writing a file whole or not at all."""

import errno
import os
import stat
import sys
from contextlib import suppress

from exactprob.errors import InputError, file_errors, printable

_STANDARD_OUTPUT = "-"
_OPEN_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a path that `write_atomically` could not write, before any work is done for it."""
    name = os.fspath(path)
    if name == _STANDARD_OUTPUT:
        if sys.stdout is None:
            raise InputError("cannot write standard output: it is closed")
        return
    with file_errors(f"write {_described(name)}"):
        if not os.path.basename(name) or os.path.isdir(name):
            raise OSError(errno.EISDIR, "it is a folder" if name else "the name is empty")
        needed = [name] if _mode(name) is not None else []
        if not _is_stream(name):
            folder = os.path.dirname(os.path.realpath(name))
            if not os.path.isdir(folder):
                raise OSError(errno.ENOENT, "its folder does not exist")
            needed.append(folder)
        if not all(os.access(place, os.W_OK) for place in needed):
            raise OSError(errno.EACCES, "permission denied")


def write_atomically(path: str | os.PathLike[str], data: str | bytes) -> None:
    """Replace the file in one step, keeping its permissions and any link to it. Text becomes UTF-8.

    Pipes and devices cannot be replaced and are written directly. `-` is standard output, in its encoding.
    """
    name = os.fspath(path)
    check_writable(name)
    encoding = (name == _STANDARD_OUTPUT and getattr(sys.stdout, "encoding", None)) or "utf-8"
    content = data.encode(encoding, "backslashreplace") if isinstance(data, str) else data
    with file_errors(f"write {_described(name)}"):
        if name == _STANDARD_OUTPUT:
            _write_standard_output(content)
        elif _is_stream(name):
            with open(name, "ab") as stream:
                stream.write(content)
        else:
            _replace(os.path.realpath(name), content)


def _write_standard_output(content: bytes) -> None:
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        rest = memoryview(content)
        while rest:  # an unbuffered stream may take only a part
            rest = rest[sys.stdout.buffer.write(rest) or 0 :]
    else:  # a notebook or a StringIO
        sys.stdout.write(content.decode(errors="backslashreplace"))
    sys.stdout.flush()


def _replace(target: str, content: bytes) -> None:
    temporary = os.path.join(os.path.dirname(target), f".exactprob-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            if (mode := _mode(target)) is not None:
                os.chmod(temporary, stat.S_IMODE(mode))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)


def _mode(name: str) -> int | None:
    try:
        return os.stat(name).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None


def _is_stream(name: str) -> bool:
    # /dev/stdout may lead to a regular file that the shell holds open, which must not be replaced.
    mode = _mode(name)
    return mode is not None and (not stat.S_ISREG(mode) or name.startswith(_OPEN_STREAMS))


def _described(name: str) -> str:
    return "standard output" if name == _STANDARD_OUTPUT else printable(name) or "the file"

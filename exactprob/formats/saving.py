"""Writing a command's files whole or not at all."""

import errno
import io
import os
import stat
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress

from exactprob.base.errors import InputError, file_errors, printable

_STANDARD_OUTPUT = "-"
_OPEN_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


def check_writable(name: str) -> None:
    """Refuse a path that `write_together` could not write, before any work is done for it."""
    if name == _STANDARD_OUTPUT:
        if sys.stdout is None:
            raise InputError("cannot write standard output: it is closed")
        return
    with _writing(name):
        if not os.path.basename(name) or os.path.isdir(name):
            raise OSError(errno.EISDIR, "it is a folder" if name else "the name is empty")
        needed = []
        with suppress(FileNotFoundError, NotADirectoryError):
            os.stat(name)
            needed.append(name)
        if not _is_stream(name):
            folder = os.path.dirname(os.path.realpath(name))
            if not os.path.isdir(folder):
                raise OSError(errno.ENOENT, "its folder does not exist")
            needed.append(folder)
        if not all(os.access(place, os.W_OK) for place in needed):
            raise OSError(errno.EACCES, "permission denied")


def write_together(files: Mapping[str, str | bytes]) -> None:
    """Write every file beside its path, and only then replace them. Text becomes UTF-8.

    A file keeps its permissions and any link to it. Pipes and devices cannot be replaced and are written
    directly, before any replacement. `-` is standard output, in its encoding.
    """
    for name in files:
        check_writable(name)
    streams = [name for name in files if name == _STANDARD_OUTPUT or _is_stream(name)]
    targets = {name: os.path.realpath(name) for name in files if name not in streams}
    copies = {}
    with ExitStack() as cleanup, ExitStack() as undo:
        for name, target in targets.items():
            copies[name] = os.path.join(os.path.dirname(target), f".exactprob-{os.urandom(8).hex()}.tmp")
            cleanup.callback(_attempt, os.unlink, copies[name])
            with _writing(name), open(copies[name], "xb") as file:
                if os.path.exists(target):
                    os.chmod(copies[name], stat.S_IMODE(os.stat(target).st_mode))
                file.write(_encoded(files[name]))
                file.flush()
                os.fsync(file.fileno())
        for name in streams:
            with _writing(name):
                _write_stream(name, files[name])
        # If a file cannot be replaced, as one that a spreadsheet holds open, the others are put back.
        for name, target in targets.items():
            old, is_new = copies[name] + ".old", not os.path.exists(target)
            cleanup.callback(_attempt, os.unlink, old)
            _attempt(os.link, target, old)  # not every file system has hard links
            with _writing(name):
                os.replace(copies[name], target)
            if is_new:
                undo.callback(_attempt, os.unlink, target)
            else:
                undo.callback(_attempt, os.replace, old, target)
        undo.pop_all()


def _attempt(action: Callable[..., None], *paths: str) -> None:
    with suppress(OSError):
        action(*paths)


def _encoded(data: str | bytes, encoding: str | None = None) -> bytes:
    return data.encode(encoding or "utf-8", "backslashreplace") if isinstance(data, str) else data


def _write_stream(name: str, data: str | bytes) -> None:
    if name != _STANDARD_OUTPUT:
        with open(name, "ab") as stream:
            stream.write(_encoded(data))
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.flush()
        rest = memoryview(_encoded(data, sys.stdout.encoding))
        while rest:  # an unbuffered stream may take only a part
            rest = rest[sys.stdout.buffer.write(rest) or 0 :]
        sys.stdout.flush()
    else:  # a notebook or a StringIO
        print(_encoded(data).decode(errors="backslashreplace"), end="", flush=True)


def _is_stream(name: str) -> bool:
    # /dev/stdout may lead to a regular file that the shell holds open, which must not be replaced.
    return os.path.exists(name) and (not os.path.isfile(name) or name.startswith(_OPEN_STREAMS))


def _writing(name: str) -> AbstractContextManager[None]:
    described = "standard output" if name == _STANDARD_OUTPUT else printable(name) or "the file"
    return file_errors(f"write {described}")

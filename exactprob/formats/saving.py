"""Writing a command's files whole or not at all."""

import errno
import os
import stat
import sys
from collections.abc import Mapping
from contextlib import suppress

from exactprob.base.errors import InputError, file_errors, printable

_STANDARD_OUTPUT = "-"
_OLD = ".old"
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
    write_together({os.fspath(path): data})


def write_together(files: Mapping[str, str | bytes]) -> None:
    """Write every file beside its path, and only then replace them. Text becomes UTF-8.

    A file keeps its permissions and any link to it. Pipes and devices cannot be replaced and are written
    directly, before any replacement. `-` is standard output, in its encoding.
    """
    for name in files:
        check_writable(name)
    streams = [name for name in files if name == _STANDARD_OUTPUT or _is_stream(name)]
    targets = {name: os.path.realpath(name) for name in files if name not in streams}
    temporaries = {
        name: os.path.join(os.path.dirname(target), f".exactprob-{os.urandom(8).hex()}.tmp")
        for name, target in targets.items()
    }
    try:
        for name, temporary in temporaries.items():
            with file_errors(f"write {_described(name)}"):
                _write_copy(temporary, _encoded(files[name]), _mode(name))
        for name in streams:
            with file_errors(f"write {_described(name)}"):
                _write_stream(name, files[name])
        _replace_all(temporaries, targets)
    finally:
        for temporary in temporaries.values():
            for leftover in (temporary, temporary + _OLD):
                with suppress(OSError):
                    os.unlink(leftover)


def _replace_all(temporaries: Mapping[str, str], targets: Mapping[str, str]) -> None:
    """If a file cannot be replaced, as one that a spreadsheet holds open, the others are put back."""
    replaced = []
    try:
        for name, temporary in temporaries.items():
            is_new = not os.path.exists(targets[name])
            with suppress(OSError):  # not every file system has hard links
                os.link(targets[name], temporary + _OLD)
            with file_errors(f"write {_described(name)}"):
                os.replace(temporary, targets[name])
            replaced.append((name, is_new))
    except BaseException:
        for name, is_new in replaced:
            with suppress(OSError):
                if is_new:
                    os.unlink(targets[name])
                else:
                    os.replace(temporaries[name] + _OLD, targets[name])
        raise


def _encoded(data: str | bytes, encoding: str | None = None) -> bytes:
    return data.encode(encoding or "utf-8", "backslashreplace") if isinstance(data, str) else data


def _write_stream(name: str, data: str | bytes) -> None:
    if name == _STANDARD_OUTPUT:
        _write_standard_output(_encoded(data, getattr(sys.stdout, "encoding", None)))
    else:
        with open(name, "ab") as stream:
            stream.write(_encoded(data))


def _write_standard_output(content: bytes) -> None:
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        rest = memoryview(content)
        while rest:  # an unbuffered stream may take only a part
            rest = rest[sys.stdout.buffer.write(rest) or 0 :]
    else:  # a notebook or a StringIO
        sys.stdout.write(content.decode(errors="backslashreplace"))
    sys.stdout.flush()


def _write_copy(temporary: str, content: bytes, mode: int | None) -> None:
    with open(temporary, "xb") as file:
        if mode is not None:
            os.chmod(temporary, stat.S_IMODE(mode))
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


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

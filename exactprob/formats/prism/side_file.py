"""Our file beside a .tra. It holds what PRISM's own files cannot, since they allow no comment."""

import json
import os
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from exactprob.errors import InputError, file_errors, printable
from exactprob.formats.prism.words import ADDED_LABELS_COMMENT, path_beside
from exactprob.formats.sources import Source, load

SUFFIX = ".exactprob.json"
_HEADER = {"format": "exactprob names", "format_version": 1}
_LISTS = ("states", "choices", "added_labels", "added_loops")


def side_text(
    stem: str, lists: Mapping[str, list[str]], targets: Iterable[int], files: Mapping[str, str]
) -> str:
    """The checksums tell later whether the moves, and the other files, are still those that we wrote."""
    written = {
        path.removeprefix(stem): _checksum(text.encode(errors="backslashreplace"))
        for path, text in files.items()
    }
    fields = {**_HEADER, **lists, "moves_check": _moves_check(targets), "files": written}
    return "{\n" + ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in fields.items()) + "\n}\n"


def read_side_file(stem: str) -> dict[str, Any]:
    """Empty if there is none."""
    if not os.path.exists(stem + SUFFIX):
        return {}
    source = load(stem + SUFFIX)
    try:
        fields = json.loads(source.text)
        lists = [fields[key] for key in _LISTS]
        if (
            _HEADER.items() <= fields.items()
            and type(fields["files"]) is dict
            and all(type(each) is list and all(type(item) is str for item in each) for each in lists)
        ):
            return dict(fields)
    except (ValueError, RecursionError, LookupError, TypeError):
        pass
    raise source.error(None, "this exactprob did not write it, or it is damaged; mend it or move it away")


def check_ours(stem: str, files: Mapping[str, str]) -> None:
    """Refuse to replace a file that somebody else wrote or changed."""
    written = read_side_file(stem).get("files", {}).values()
    for path, text in files.items():
        if os.path.isfile(path):
            with file_errors(f"read {printable(path)}"), open(path, "rb") as file:
                old = file.read()
            is_ours = _checksum(old) in written or old.startswith(ADDED_LABELS_COMMENT.encode())
            if not is_ours and old not in (b"", text.encode(errors="backslashreplace")):
                cause = "would be replaced, but is not as exactprob wrote it"
                raise InputError(f"{printable(path)} {cause}; delete it, or choose another name")


def check_whole(source: Source, stem: str, side: Mapping[str, Any], targets: Iterable[int]) -> None:
    """Refuse a .tra whose side file was written for other moves, or that has lost its labels or rewards."""
    name = printable(stem + SUFFIX)
    if "moves_check" in side and side["moves_check"] != _moves_check(targets):
        cause = f"the names in {name} were written for other moves; delete that file"
        raise source.error(None, f'{cause}, or only its line "moves_check" if they still hold')
    for suffix in side.get("files", ()):
        if not path_beside(stem, suffix):
            raise source.error(None, f"{printable(stem + suffix)} is missing, though {name} lists it")


def _moves_check(targets: Iterable[int]) -> str:
    return _checksum(" ".join(map(str, targets)).encode())


def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"

"""The lines of PRISM's files, and the files that belong together."""

import os
import re
from collections.abc import Iterator
from itertools import count, takewhile

from exactprob.errors import quoted
from exactprob.formats.sources import Source

TRA_SUFFIX = re.compile(r"\.tra(\.gz)?$", re.IGNORECASE)
REWARD_SUFFIXES = (".srew", ".trew")

# Comments that PRISM skips and that make our own files come back unchanged.
NAMES_COMMENT = "# exactprob names: "
CHOICES_COMMENT = "# exactprob choices: "
ADDED_LABELS_COMMENT = "# exactprob added labels: "


def numbered_words(source: Source) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(source.lines(), 1):
        if (words := line.split()) and words[0][0] != "#":
            yield number, words


def row_entries(source: Source, line: int, words: list[str], example: str) -> list[tuple[str, str]]:
    """The targets and values after the state in the row form `state value:target[:action] ...`."""
    parts = [word.split(":") for word in words[1:]]
    if not parts or any(len(part) not in (2, 3) for part in parts):
        raise source.error(line, f"expected {example}, not {quoted(' '.join(words))}")
    return [(part[1], part[0]) for part in parts]


def stem_of(path: str | None) -> str | None:
    """What the files beside a .tra are named after."""
    return TRA_SUFFIX.sub("", path) if path and TRA_SUFFIX.search(path) else None


def path_beside(stem: str, suffix: str) -> str | None:
    paths = (stem + ending for ending in (suffix, suffix.upper(), suffix + ".gz"))
    return next((path for path in paths if os.path.exists(path) and os.path.getsize(path)), None)


def has_rewards(stem: str) -> bool:
    return any(path_beside(stem, suffix) for suffix in REWARD_SUFFIXES)


def numbered_stems(stem: str) -> list[str]:
    """Several rewards are model1.srew, model2.srew and so on, unless those belong to a model1.tra."""
    stems = (f"{stem}{number}" for number in count(1))
    return list(takewhile(lambda each: has_rewards(each) and not path_beside(each, ".tra"), stems))

"""The lines of PRISM's files, and the files that belong together."""

import os
import re
from collections.abc import Iterator
from itertools import count, pairwise, takewhile
from urllib.parse import unquote

from exactprob.errors import quoted
from exactprob.formats.model_checkers import DAMAGED_COMMENT, own_comment
from exactprob.formats.sources import Source

TRA_SUFFIX = re.compile(r"\.tra(\.gz)?$", re.IGNORECASE)
REWARD_SUFFIXES = (".srew", ".trew")

# Releases 0.2.0 and 0.3.0 kept in comments what is now in the side file.
NAMES_COMMENT = "# exactprob names: "
CHOICES_COMMENT = "# exactprob choices: "
ADDED_LABELS_COMMENT = "# exactprob added labels: "

_SECTION = re.compile(
    r"^# (?:(States|Labels)|Reward structure.*\n# (State|Transition) rewards)[ \t]*$", re.MULTILINE
)
_SECTION_SUFFIXES = {"States": ".sta", "Labels": ".lab", "State": ".srew", "Transition": ".trew"}
_FIRST_DATA = re.compile(r"^[ \t]*[^#\s]", re.MULTILINE)


def listed_names(source: Source, opening: str) -> list[str] | None:
    """From a comment at the top. Release 0.2.0 wrote the list as JSON, and 0.3.0 percent-encoded."""
    for number, line in enumerate(source.lines(), 1):
        if line.startswith(opening + "["):
            return list(own_comment(source, number, line, opening, list))
        if line.startswith(opening):
            try:
                return [
                    unquote(name, errors="surrogatepass") for name in line[len(opening) :].rstrip().split(",")
                ]
            except UnicodeDecodeError:
                raise source.error(number, DAMAGED_COMMENT) from None
        if line.strip() and not line.startswith("#"):
            break
    return None


def sections(source: Source) -> tuple[Source, list[tuple[str, Source]]]:
    """The transitions of a combined .pexp, and its other parts with the suffix that each has as a file."""
    text, data = source.text, _FIRST_DATA.search(source.text)
    start = data.start() if data else len(text)
    headings = list(_SECTION.finditer(text, start)) if text.find("\n# ", start) >= 0 else []
    cuts = [*(heading.start() for heading in headings), len(text)]
    parts = [
        # Empty lines stand for the text above, so that errors name the right line.
        (_SECTION_SUFFIXES[heading[1] or heading[2]], "\n" * text.count("\n", 0, first) + text[first:end])
        for heading, (first, end) in zip(headings, pairwise(cuts), strict=True)
    ]
    return source._replace(text=text[: cuts[0]]), [
        (suffix, source._replace(text=part)) for suffix, part in parts
    ]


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
    return next((path for path in paths if os.path.exists(path)), None)


def has_rewards(stem: str) -> bool:
    return any(path_beside(stem, suffix) for suffix in REWARD_SUFFIXES)


def numbered_stems(stem: str) -> list[str]:
    """Several rewards are model1.srew, model2.srew and so on, unless those belong to a model1.tra."""
    stems = (f"{stem}{number}" for number in count(1))
    return list(takewhile(lambda each: has_rewards(each) and not path_beside(each, ".tra"), stems))

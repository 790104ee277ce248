"""State names that were probably meant as one. A mistyped name becomes an ending, and no sum shows it."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

from exactprob.errors import quoted
from exactprob.formats.drafts.draft import Draft
from exactprob.formats.read_options import Refusal

_RESPELLED_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,15}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})(?:e[+-]?[0-9]{1,2})?")
# Such as Aa, AaBb, XAXa and AA x Aa: each gene has two letters.
_GENOTYPE = re.compile(r"(?:(?:([a-z])\1|x[a-z](?:x[a-z]|y))(?:[\W_]*(?:x[\W_]*)?))+|\W+(?:([a-z])\2\W*)+")
_LONGEST_GENOTYPE = 30


def likeness(name: str) -> str:
    """What is left of a name without its case, spacing, letter width, final stop and number format."""
    if name.isascii() and (name.isdigit() or name.isidentifier()):  # 01 and 1 differ on purpose
        return name.lower()
    text = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".,;") or name
    return f"{Decimal(text).normalize() + 0:f}" if _RESPELLED_NUMBER.fullmatch(text) else text


def are_genotypes(first: str, second: str) -> bool:
    """Whether the names differ only by the case of their alleles."""
    name = first.lower()
    return name == second.lower() and len(name) <= _LONGEST_GENOTYPE and bool(_GENOTYPE.fullmatch(name))


def lookalikes(names: Sequence[str], doubtful_states: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Each of these states whose name is like another's, with that other."""
    if not (states := list(doubtful_states)):
        return
    likes = list(map(likeness, names))
    if any(name[:1] == "0" != name for name in names) and any(
        like.strip("01") for like in likes if like.isdigit()
    ):
        likes = [like.lstrip("0") or "0" if like.isdigit() else like for like in likes]  # no strings of bits
    alike: dict[str, list[int]] = {likes[state]: [] for state in states}
    for state, like in enumerate(likes):
        if like in alike:
            alike[like].append(state)
    for state in states:
        for other in alike[likes[state]]:
            if other != state and not are_genotypes(names[state], names[other]):
                yield state, other
                break


def note_lookalikes(
    draft: Draft,
    doubtful_states: Iterable[int],
    way_out: str = "give {} a row of its own, with a move to itself",
) -> None:
    """Refuse the first of these states, such as those without a row, whose name is like another's."""
    for pair in lookalikes(draft.names, doubtful_states):
        if any(draft.names[state] in draft.guarded_names for state in pair):
            continue
        name, other = (quoted(draft.names[state]) for state in pair)
        advice = f"spell them alike if they are one state, or else {way_out.format(name)}"
        draft.notes.append(Refusal(f"{draft.source.name}: {name} and {other} look alike; {advice}"))
        return

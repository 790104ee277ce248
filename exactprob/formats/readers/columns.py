"""Which column of an edge list holds what."""

import re
from typing import NamedTuple

from exactprob.errors import InputError, quoted

_SYNONYMS = {
    "from": "from source src origin state start current tail",
    "to": "to target dst dest destination next successor end head",
    "probability": "probability probabilities prob pr p chance likelihood percent percentage",
    "weight": "weight weights count frequency freq",
    "reward": "reward rewards payoff payout cost",
}
_ROLES = {word: role for role, words in _SYNONYMS.items() for word in words.split()}
_FILLERS = {"state", "node", "id", "name", "transition", "edge", "move", "of", "in"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]+")
_UNIT = re.compile(r"\(.*\)$|\[.*\]$")


class Columns(NamedTuple):
    """Positions in a record. Cells past `width` belong to no column."""

    origin: int
    target: int
    chance: int
    reward: int | None
    width: int
    is_weight: bool = False
    is_percent: bool = False


def role_of(cell: str) -> str | None:
    """The meaning of a heading such as `From State`, `to_node` or `Prob. (%)`."""
    words = [word.lower() for word in _WORD.findall(_UNIT.sub("", cell[:60]))]
    telling = [word for word in words if word not in _FILLERS] or words
    return _ROLES.get(telling[0]) if len(telling) == 1 else None


def is_header(cells: list[str]) -> bool:
    """Whether the record names the two ends of a move. `start,end,1/2` is a move itself."""
    roles = [role_of(cell) for cell in cells]
    if any(re.match(r"[0-9.]", cell) for cell in cells):
        return False
    has_amount = "probability" in roles or "weight" in roles
    return ("from" in roles) + ("to" in roles) + has_amount >= 2 and (
        ("from" in roles and "to" in roles) or "p" not in cells
    )


def named_columns(header: list[str]) -> Columns:
    places: dict[str, int] = {}
    for place, cell in enumerate(header):
        if (role := role_of(cell)) and places.setdefault(role, place) != place:
            both = f"{quoted(header[places[role]])} and {quoted(cell)}"
            raise InputError(f'the columns {both} could each be "{role}"; rename one')
    if "probability" in places and "weight" in places:
        both = f"{quoted(header[places['probability']])} and {quoted(header[places['weight']])}"
        raise InputError(f"the columns {both} could each hold the chances; rename one")
    is_weight = "weight" in places
    for role in ("from", "to", "weight" if is_weight else "probability"):
        if role not in places:
            raise InputError(f'the header has no column "{role}"; expected from,to,probability')
    chance = places["weight" if is_weight else "probability"]
    is_percent = not is_weight and ("%" in header[chance] or "percent" in header[chance].lower())
    width = max(place for place, cell in enumerate(header) if cell) + 1
    return Columns(places["from"], places["to"], chance, places.get("reward"), width, is_weight, is_percent)

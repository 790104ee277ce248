"""Which column of an edge list holds what."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from exactprob.errors import InputError, quoted
from exactprob.formats.sources import normal
from exactprob.model.states import suggestion

_SYNONYMS = {
    "from": "from source src origin state start current tail",
    "to": "to target dst dest destination next successor end head",
    "probability": "probability probabilities prob pr p chance likelihood percent percentage",
    "weight": "weight weights count frequency freq",
    "reward": "reward rewards payoff payout cost",
    "choice": "choice action decision",
    "player": "player",
    "done": "done dones terminal terminated",
}
# These, and any synonym among other words, count only for a column that is not found otherwise.
_LOOSE_SYNONYMS = {
    "from": "prev previous old before now today",
    "to": "new after following then tomorrow",
    "probability": "proba probs chances pct",
    "weight": "counts frequencies",
}
_HINTS = {"choice": "move act option strategy policy control", "done": "finished ended over final"}
_ROLES = {word: role for role, words in _SYNONYMS.items() for word in words.split()}
_LOOSE_ROLES = {word: role for word, role in _ROLES.items() if role != "done"} | {
    word: role for role, words in _LOOSE_SYNONYMS.items() for word in words.split()
}
_AMOUNTS = ("probability", "weight")
_GAME_ROLES = ("choice", "player")
_FILLERS = {"state", "node", "id", "name", "transition", "edge", "move", "of", "in", "is"}
_GLUED_FILLERS = re.compile("^(?:id|state|node)+|(?:id|state|node)+$")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]+")
_UNIT = re.compile(r"\(.*\)$|\[.*\]$")
_NEXT_SETTING = re.compile(r",(?=\s*\w+\s*=)")


class Columns(NamedTuple):
    """Positions in a row. Cells past `width` belong to no column."""

    origin: int
    target: int
    chance: int
    reward: int | None
    width: int
    is_weight: bool = False
    is_percent: bool = False
    choice: int | None = None
    player: int | None = None
    done: int | None = None


def named_headings(columns: Mapping[str, str] | str | None, option: str) -> dict[str, str]:
    """The heading for each role, from a mapping or from the text of --columns. Errors name `option`."""
    if columns is None or isinstance(columns, Mapping):
        pairs = [(str(role), str(heading)) for role, heading in (columns or {}).items()]
    else:
        pairs = [setting.partition("=")[::2] for setting in _NEXT_SETTING.split(str(columns))]
    named: dict[str, str] = {}
    for word, heading in pairs:
        if not heading.strip():
            raise InputError(f"{option} takes the form from=A,to=B,weight=C, not {quoted(str(columns))}")
        if not (role := _ROLES.get(word.strip().lower())):
            raise InputError(f"{option} has no role {quoted(word)}; the roles are {', '.join(_SYNONYMS)}")
        heading = normal(heading)
        if role in named or heading.strip() in named.values():
            raise InputError(f"{option} names {quoted(role if role in named else heading)} twice")
        named[role] = heading.strip()
    if all(role in named for role in _AMOUNTS):
        raise InputError(f"{option} names either a probability or a weight, not both")
    return named


def role_of(cell: str) -> str | None:
    """The meaning of a heading such as `From State`, `to_node` or `Prob. (%)`."""
    words = _significant_words(cell)
    return _ROLES.get(words[0]) if len(words) == 1 else None


def loose_role_of(cell: str) -> str | None:
    """The meaning of a heading such as `source_page`, `old state` or `idstatefrom`."""
    words = (_GLUED_FILLERS.sub("", word) for word in _significant_words(cell))
    roles = {_LOOSE_ROLES.get(word) for word in words if word != "p"} - {None}
    return role_of(cell) or (roles.pop() if len(roles) == 1 else None)


def hints_at(role: str, cell: str) -> bool:
    """Whether a heading that has no role, such as `move` or `episode_done`, may be meant to have this one."""
    words = [_GLUED_FILLERS.sub("", word.lower()) for word in _WORD.findall(cell[:60])]
    return any(word.removesuffix("s") in f"{_SYNONYMS[role]} {_HINTS[role]}".split() for word in words)


def spellings_of(heading: str) -> set[str]:
    """What a user may call the column `Cost ($)`. A number would be an amount."""
    bare = _UNIT.sub("", heading).strip()
    return {name for text in (heading, bare) for name in (text, text.lower()) if name[:1].isalpha()}


def _significant_words(cell: str) -> list[str]:
    words = [word.lower() for word in _WORD.findall(_UNIT.sub("", cell[:60]))]
    return [word for word in words if word not in _FILLERS] or words


def is_header(cells: list[str]) -> bool:
    """Whether the row names the two ends of a move. `start,end,1/2` is a move itself."""
    roles = [role_of(cell) for cell in cells]
    if any(re.match(r"[0-9.]", cell) for cell in cells):
        return False
    has_amount = "probability" in roles or "weight" in roles
    return ("from" in roles) + ("to" in roles) + has_amount >= 2 and (
        ("from" in roles and "to" in roles) or "p" not in cells
    )


def names_both_ends(cells: list[str]) -> bool:
    """Like `is_header`, with loose headings too."""
    roles = [loose_role_of(cell) for cell in cells]
    has_numbers = any(re.match(r"[0-9.]", cell) for cell in cells)
    return is_header(cells) or (roles.count("from") == roles.count("to") == 1 and not has_numbers)


def place_of(heading: str, header: list[str]) -> int | None:
    for fold in (str, str.casefold):
        places = [place for place, cell in enumerate(header) if fold(cell) == fold(heading)]
        if len(places) > 1:
            raise InputError(f"two columns are headed {quoted(heading)}; rename one")
        if places:
            return places[0]
    return None


def found_places(header: list[str], named: Mapping[str, str], with_choices: bool) -> dict[str, int]:
    """The place of each role: as the user names it, or else by a known heading, or else by a loose one."""
    places = {}
    for role, heading in named.items():
        if (place := place_of(heading, header)) is None:
            raise InputError(
                f"there is no column {quoted(heading)}{suggestion(heading, filter(None, header))}"
            )
        places[role] = place
    for finder in (role_of, loose_role_of):
        has_amount = any(role in places for role in _AMOUNTS)
        if finder is loose_role_of and has_amount and "from" in places and "to" in places:
            break
        settled = {*places, *(_AMOUNTS if has_amount else ()), *(() if with_choices else _GAME_ROLES)}
        places |= dict(_open_places(header, finder, settled, set(places.values())))
    return places


def _open_places(
    header: list[str], finder: Callable[[str], str | None], settled: set[str], taken: set[int]
) -> Iterator[tuple[str, int]]:
    places: dict[str, int] = {}
    for place, cell in enumerate(header):
        if place not in taken and (role := finder(cell)) and role not in settled:
            first = places.setdefault("amount" if role in _AMOUNTS else role, place)
            if first != place:
                meaning = "hold the chances" if role in _AMOUNTS else f'be "{role}"'
                raise InputError(
                    f"the columns {quoted(header[first])} and {quoted(cell)} could each {meaning}"
                )
            yield role, place


def named_columns(header: list[str], named: Mapping[str, str], with_choices: bool) -> Columns:
    places = found_places(header, named, with_choices)
    is_weight = "weight" in places
    for role in ("from", "to", "weight" if is_weight else "probability"):
        if role not in places:
            raise InputError(f'the header has no column "{role}"')
    chance = places["weight" if is_weight else "probability"]
    return Columns(
        *(places["from"], places["to"], chance, places.get("reward")),
        width=max(place for place, cell in enumerate(header) if cell) + 1,
        is_weight=is_weight,
        is_percent=not is_weight and bool(re.search("%|percent|pct", header[chance], re.IGNORECASE)),
        choice=places.get("choice") if with_choices else None,
        player=places.get("player") if with_choices else None,
        done=places.get("done"),
    )

"""The keys beside a JSON file's moves. Each is used, or is a remark, or is refused."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, NamedTuple

from exactprob.arithmetic.formulas import Exact
from exactprob.arithmetic.inputs import read_rational
from exactprob.errors import InputError, quoted
from exactprob.formats.discounts import discount_notes, unsettled
from exactprob.formats.json.parsed_json import JsonDocument, KeyPath
from exactprob.formats.read_options import PLAYERS, ReadOptions

# These match a key in small letters, without its spaces, hyphens and underscores.
_START = re.compile(r"(start(ing)?|init(ial)?)(states?)?(dist(rib(ution)?)?)?|starts|s0")
_DISCOUNT = re.compile(r"discount(factor)?|gamma|\N{GREEK SMALL LETTER GAMMA}")
_HORIZON = re.compile(r"(n|num)?steps|episodelength|timehorizon|finitehorizon|[ht]")
_REMARK = re.compile(
    r"(game|model|chain|file)?(names?|title|id|description|version|info|type|)|desc|summary|about|label|"
    r"(comment|note|remark|author|credit|reference|source|tag|keyword|unit|doc)s?|documentation|citation|"
    r"(created|creat(or|ion)|generat(or|ed)|modified|updated|exported|lastmodified)(at|by|on|with|date)?|"
    r"date|timestamp|year|licen[cs]e|copyright|url|link|email|meta(data)?|schema(version)?|format|"
    r"actions|players|(n|num)(states|actions)"
)
_REMARK_MARKS = ("_", "$", "#", "//", "x-")
_NO_HORIZON = (None, "Infinity", "inf", "infinite", "infinity")


class Settings(NamedTuple):
    start: tuple[KeyPath, Any] | None
    discount: Exact | None
    notes: list[str]


def is_start_by_chance(key: object) -> bool:
    return bool(_START.fullmatch(word := _word(str(key)))) and "dist" in word


def read_settings(
    document: JsonDocument, options: ReadOptions, fields: dict[str, Any], known: Collection[str]
) -> Settings:
    """`known` are the keys that the caller reads."""
    source, notes = document.source, []
    starts: list[tuple[KeyPath, Any]] = []
    discounts: dict[Exact, str] = {}
    for path, value in _entries(fields, known):
        word = _word(key := str(path[-1]))
        if _START.fullmatch(word):
            if starts and starts[0][1] != value:
                raise document.error(path, f"give either {quoted(str(starts[0][0][-1]))} or {quoted(key)}")
            starts.append((path, value))
        elif _DISCOUNT.fullmatch(word) and (discount := _discount(value)):
            discounts.setdefault(discount, key)
        elif _DISCOUNT.fullmatch(word):
            cause = f"{quoted(key)} must be above 0 and at most 1, such as 0.9"
            if not options.is_discounted:
                raise document.error(path, cause)
        elif value in _NO_HORIZON and (
            _HORIZON.fullmatch(word) or discount_notes(source, ReadOptions(), [key])
        ):
            continue
        elif _HORIZON.fullmatch(word):
            notes += unsettled(source, options, key, "within")
        elif discount_notes(source, ReadOptions(), [key]):
            notes += discount_notes(source, options, [key])
        elif len(path) == 1 and not _REMARK.fullmatch(word):
            _check_unknown(document, options, key, value, [each for each in known if each not in fields])
    if len(discounts) > 1:
        first, second, *_ = discounts.values()
        raise source.error(None, f"{quoted(first)} and {quoted(second)} give different discounts")
    return Settings(
        starts[0] if starts else None, next((each for each in discounts if each != 1), None), notes
    )


def _entries(fields: dict[str, Any], known: Collection[str]) -> Iterator[tuple[KeyPath, Any]]:
    """Settings also hide among remarks, and among the attributes of NetworkX's `graph`."""
    for key, value in fields.items():
        if key not in known and not key.startswith(_REMARK_MARKS):
            yield (key,), value
        if type(value) is tuple and (key == "graph" or _word(key) in ("meta", "metadata", "info")):
            yield from (((key, inner), each) for inner, each in value)


def _check_unknown(
    document: JsonDocument, options: ReadOptions, key: str, value: Any, missing: list[str]
) -> None:
    if near := get_close_matches(key.lower(), [*missing, "start", "discount", "horizon"], n=1, cutoff=0.8):
        raise document.error((key,), f"the key {quoted(key)} is unknown; did you mean {quoted(near[0])}?")
    advice = (
        f"say it with the question's options and delete it, or if it is a remark, call it {quoted('_' + key)}"
    )
    if type(value) is str and (goal := re.fullmatch("(max|min)(imi[sz]e)?", value.lower())):
        if options.goal == PLAYERS[goal[1]]:
            return
        advice = f"give --{goal[1]}" if options.has_flags else f'give read_game the goal "{goal[1]}"'
    raise document.error((key,), f"the unknown key {quoted(key)} could change the answer; {advice}")


def _discount(value: Any) -> Exact | None:
    """Null stands for 1, which is no discount."""
    with suppress(InputError):
        if value is None or type(value) is str:
            factor = read_rational("1" if value is None else value, "the discount")
            return factor if 0 < factor <= 1 else None
    return None


def _word(key: str) -> str:
    return re.sub(r"[\s_-]", "", key.lower())

"""A parsed JSON file that can name the line of each of its values."""

import json
import re
from collections import Counter
from typing import Any, TypeAlias

from exactprob import limits
from exactprob.errors import InputError, LimitError, quoted
from exactprob.formats.sources import Source, normal

KeyPath: TypeAlias = tuple[str | int, ...]

_OPENING = re.compile(r'\s*(?://.*\s*)*+(?:\{\s*["\'}/]|\{\s*\w+\s*:|\[\s*[\[\]{]|[\[{]\s*$)')
_TEXT = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_GAP = re.compile(r"[\s,:]*")
# Numbers stay text, and objects stay tuples of pairs so that a repeated key is seen.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str)
_KINDS = {tuple: "an object", list: "a list", str: "a text or a number", bool: "true or false"}
_ONE_RECORD_A_LINE = re.compile(r"\s*(?:\{.*\}\s*\n\s*){2}")


def is_json(source: Source) -> bool:
    return bool(_OPENING.match(source.text))


class JsonDocument:
    def __init__(self, source: Source) -> None:
        if _ONE_RECORD_A_LINE.match(source.text):
            source = source._replace(text="[" + re.sub(r"\}(?=[ \t]*\n\s*\{)", "},", source.text) + "]")
        self.source = source
        try:
            self.top: Any = _DECODER.decode(source.text)
        except json.JSONDecodeError as error:
            raise source.error(error.lineno, f"this is not valid JSON: {_fault(error)}") from None
        except RecursionError:
            raise LimitError(
                f"{source.name}: it is nested deeper than the limit of {limits.MAX_NESTING}"
            ) from None
        if "\\u" in source.text:
            self._join_accents()

    def _join_accents(self) -> None:
        """Those that escapes hid from `Source`. Two rows whose names differ only so stay apart."""
        text = self.source.text
        spelled = {each: json.loads(each) for each in set(_TEXT.findall(text)) if "\\u" in each}
        joined = {each: json.dumps(normal(name)) for each, name in spelled.items() if normal(name) != name}
        rows = dict(self.top).get("transitions") if type(self.top) is tuple else None
        names = {name for name, _ in rows} if joined and type(rows) is tuple else set()
        if joined and len(set(map(normal, names))) == len(names):
            self.source = self.source._replace(
                text=_TEXT.sub(lambda each: joined.get(each[0], each[0]), text)
            )
            self.top = _DECODER.decode(self.source.text)

    def texts(self, content: Any, path: KeyPath) -> list[str]:
        items = self.expect(content, list, path)
        return [self.expect(item, str, (*path, position)) for position, item in enumerate(items)]

    def mapping(self, content: Any, path: KeyPath) -> dict[str, Any]:
        fields = dict(self.expect(content, tuple, path))
        if len(fields) < len(content):
            repeated = Counter(key for key, _ in content).most_common(1)[0][0]
            raise self.error((*path, repeated), f"duplicate key {quoted(repeated)}")
        return fields

    def expect(self, content: Any, kind: type, path: KeyPath) -> Any:
        if type(content) is not kind:
            where = quoted("/".join(map(str, path))) if path else "the top"
            raise self.error(
                path, f"expected {_KINDS[kind]} at {where}, not {_KINDS.get(type(content), 'null')}"
            )
        return content

    def line(self, path: KeyPath) -> int:
        return _line_of(self.source.text, path)

    def error(self, path: KeyPath, cause: str) -> InputError:
        return self.source.error(self.line(path), cause)


def _fault(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :].lstrip()
    if not after or ("\n" not in after.rstrip() and error.msg.startswith("Invalid control")):
        return "it ends too early; is it truncated?"
    if after.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    # From Python 3.13 the error points at the comma, and before that at the bracket.
    if "trailing comma" in error.msg or (before.endswith(",") and after.startswith(("]", "}"))):
        return "a comma stands after the last item"
    if after.startswith("'"):
        return "JSON has double quotes, as json.dump writes them"
    if after.startswith("/"):
        return 'a fraction needs quotes, as in "1/2"'
    return f"{error.msg[0].lower()}{error.msg[1:].removesuffix(' at')} at column {error.colno}"


def _line_of(text: str, path: KeyPath) -> int:
    """Walk the text again to the value at the path."""
    position = _after_gap(text, 0)
    for step in path:
        is_object = text[position] == "{"
        position, key = _after_gap(text, position + 1), 0
        while text[position] not in "]}":
            if is_object:
                key, position = _DECODER.raw_decode(text, position)
                position = _after_gap(text, position)
            if key == step:
                break
            position = _after_gap(text, _DECODER.raw_decode(text, position)[1])
            key = 0 if is_object else key + 1
    return text.count("\n", 0, position) + 1


def _after_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position

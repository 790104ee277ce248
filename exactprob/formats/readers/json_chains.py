"""Chains in JSON."""

import json
import re
from collections import Counter
from typing import Any, TypeAlias

from exactprob import limits
from exactprob.errors import InputError, LimitError, quoted
from exactprob.formats.readers.draft import Draft, Place, RewardDraft
from exactprob.formats.readers.lookalikes import note_lookalikes
from exactprob.formats.sources import Source
from exactprob.model.states import suggestion

FORMAT_VERSION = 1

Path: TypeAlias = tuple[str | int, ...]

_KEYS = ("format_version", "start", "starts", "states", "transitions", "labels", "rewards")
_OPENING = re.compile(r'\s*(?://.*\s*)*+(?:\{\s*["\'}/]|\{\s*\w+\s*:|\[\s*[\[\]{]|[\[{]\s*$)')
_GAP = re.compile(r"[\s,:]*")
# Numbers stay text, and objects stay tuples of pairs so that a repeated key is seen.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str)
_KINDS = {tuple: "an object", list: "a list", str: "a text or a number", bool: "true or false"}


def is_json(source: Source) -> bool:
    return bool(_OPENING.match(source.text))


def read_json(source: Source, max_states: int) -> Draft:
    try:
        document = _DECODER.decode(source.text)
    except json.JSONDecodeError as error:
        raise source.error(error.lineno, f"this is not valid JSON: {_fault(error)}") from None
    except RecursionError:
        raise LimitError(
            f"{source.name}: it is nested deeper than the limit of {limits.MAX_NESTING}"
        ) from None
    return _Reader(source, max_states).read(document)


def _fault(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :].lstrip()
    if not after or ("\n" not in after.rstrip() and error.msg.startswith("Invalid control")):
        return "it ends too early; is it truncated?"
    if after.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    # From Python 3.13 the error points at the comma, and before that at the bracket.
    if "trailing comma" in error.msg or (before.endswith(",") and after.startswith(("]", "}"))):
        return "a comma stands after the last item"
    if after.startswith("/"):
        return 'a fraction needs quotes, as in "1/2"'
    return f"{error.msg[0].lower()}{error.msg[1:].removesuffix(' at')} at column {error.colno}"


def _line_of(text: str, path: Path) -> int:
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


class _Reader:
    def __init__(self, source: Source, max_states: int) -> None:
        self.source = source
        self.draft = Draft(source, max_states)

    def read(self, document: Any) -> Draft:
        if isinstance(document, list):
            self.read_matrix(document, (), None)
            return self.draft
        fields = self.mapping(document, ())
        self.check_version(fields.get("format_version", str(FORMAT_VERSION)))
        self.check_keys(fields)
        names = self.texts(fields["states"], ("states",)) if "states" in fields else None
        if isinstance(fields["transitions"], list):
            self.read_matrix(fields["transitions"], ("transitions",), names)
        else:
            self.read_transitions(self.mapping(fields["transitions"], ("transitions",)), names)
        self.read_starts(fields)
        for label, states in self.mapping(fields.get("labels", ()), ("labels",)).items():
            self.draft.labels[label] = self.states(states, ("labels", label))
        if "rewards" in fields:
            line = self.line(("rewards",))
            for name, reward in self.mapping(fields["rewards"], ("rewards",)).items():
                self.draft.rewards[name] = self.read_reward(reward, ("rewards", name), line)
        return self.draft

    def check_version(self, version: Any) -> None:
        path = ("format_version",)
        if self.expect(version, str, path).removesuffix(".0") != str(FORMAT_VERSION):
            cause = f"format_version is {quoted(version)}, but this exactprob reads only {FORMAT_VERSION}"
            raise self.error(path, f"{cause}; a newer file needs a newer exactprob")

    def check_keys(self, fields: dict[str, Any]) -> None:
        for key in fields:
            if key not in _KEYS:
                hint = suggestion(key, [known for known in _KEYS if known not in fields])
                if "did you mean" in hint:
                    raise self.error((key,), f"the key {quoted(key)} is unknown{hint}")
                self.draft.notes.append(f"{self.source.name}: ignored the unknown key {quoted(key)}")
        if "transitions" not in fields:
            raise self.error((), 'the key "transitions" is missing')

    def read_transitions(self, rows: dict[str, Any], names: list[str] | None) -> None:
        draft = self.draft
        draft.find_line = lambda state: self.line(("transitions", draft.names[state]))
        for name in (*(names or ()), *rows):
            draft.state(name)
        declared = len(draft.names)
        for name, row in rows.items():
            state = draft.numbers[name]
            for target, chance in self.mapping(row, ("transitions", name)).items():
                if type(chance) is not str:
                    self.expect(chance, str, ("transitions", name, target))
                draft.add_move(state, draft.state(target), chance, None)
        note_lookalikes(draft, lambda state: state < declared)

    def read_matrix(self, rows: list[Any], path: Path, names: list[str] | None) -> None:
        draft = self.draft
        draft.kind = "matrix"
        draft.find_line = lambda state: self.line((*path, state))
        draft.add_numbered_states(len(rows))
        if names is not None:
            if not len(names) == len(set(names)) == len(rows):
                raise self.error(
                    ("states",), f'"states" must hold {len(rows)} different names, one for each row'
                )
            draft.rename(names)
        for state, row in enumerate(rows):
            if len(chances := self.texts(row, (*path, state))) != len(rows):
                cause = (
                    f"the matrix is not square: it has {len(rows)} rows, and this one has {len(row)} chances"
                )
                raise self.error((*path, state), cause)
            for target, chance in enumerate(chances):
                if chance != "0":
                    draft.add_move(state, target, chance, None)

    def read_starts(self, fields: dict[str, Any]) -> None:
        draft = self.draft
        keys = [key for key in ("start", "starts") if key in fields]
        if len(keys) > 1:
            raise self.error(("starts",), 'give either "start" or "starts", not both')
        for key in keys:
            start, path = fields[key], (key,)
            if isinstance(start, tuple):
                draft.start_chances = self.by_state(start, path)
                line = self.line(path)
                for state, chance in draft.start_chances.items():
                    draft.chance_places.setdefault(chance, Place(self.source, line, state))
            elif isinstance(start, list):
                draft.starts = self.states(start, path)
            else:
                draft.starts = [self.state(self.expect(start, str, path), path)]
            if not draft.starts and not draft.start_chances:
                raise self.error(path, f'"{key}" names no state')

    def read_reward(self, content: Any, path: Path, line: int) -> RewardDraft:
        draft, reward = self.draft, RewardDraft()
        parts = self.mapping(content, path)
        if unknown := [key for key in parts if key not in ("states", "moves")]:
            raise self.error(path, f'a reward has the keys "states" and "moves", not {quoted(unknown[0])}')
        for state, text in self.by_state(parts.get("states", ()), (*path, "states")).items():
            reward.by_state.append((state, draft.amount(text, state, line)))
        for name, moves in self.mapping(parts.get("moves", ()), (*path, "moves")).items():
            state = self.state(name, (*path, "moves", name))
            amounts = self.by_state(moves, (*path, "moves", name))
            try:
                draft.pay_moves(
                    reward, state, {to: draft.amount(x, state, line) for to, x in amounts.items()}
                )
            except InputError as error:
                raise self.error((*path, "moves", name), str(error)) from None
        return reward

    def by_state(self, content: Any, path: Path) -> dict[int, str]:
        return {
            self.state(name, (*path, name)): self.expect(text, str, (*path, name))
            for name, text in self.mapping(content, path).items()
        }

    def states(self, content: Any, path: Path) -> list[int]:
        return [self.state(name, path) for name in self.texts(content, path)]

    def state(self, name: str, path: Path) -> int:
        if name not in self.draft.numbers:
            raise self.error(path, f"there is no state {quoted(name)}{suggestion(name, self.draft.names)}")
        return self.draft.numbers[name]

    def texts(self, content: Any, path: Path) -> list[str]:
        items = self.expect(content, list, path)
        return [self.expect(item, str, (*path, position)) for position, item in enumerate(items)]

    def mapping(self, content: Any, path: Path) -> dict[str, Any]:
        fields = dict(self.expect(content, tuple, path))
        if len(fields) < len(content):
            repeated = Counter(key for key, _ in content).most_common(1)[0][0]
            raise self.error((*path, repeated), f"duplicate key {quoted(repeated)}")
        return fields

    def expect(self, content: Any, kind: type, path: Path) -> Any:
        if type(content) is not kind:
            where = quoted("/".join(map(str, path))) if path else "the top"
            raise self.error(
                path, f"expected {_KINDS[kind]} at {where}, not {_KINDS.get(type(content), 'null')}"
            )
        return content

    def line(self, path: Path) -> int:
        return _line_of(self.source.text, path)

    def error(self, path: Path, cause: str) -> InputError:
        return self.source.error(self.line(path), cause)

"""The states of a DRN file that is spaced exactly as Storm writes it, read with no Python step per line.

Cut the text at the number of each state and of each target. The pieces in between are few distinct ones:
a state's marks or a move's chance, and then perhaps the next action. Each is parsed once.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import accumulate, compress, count, islice

from exactprob.errors import InputError
from exactprob.formats.drafts.draft import Draft, Place
from exactprob.formats.drn.line_parts import Action, LineParts, Marks
from exactprob.formats.packing import packed
from exactprob.formats.picking import picked

_NUMBER = re.compile(r"\n\t\t([0-9]{1,9}+)")
_PIECE = re.compile(r"(?: : ([^\s/](?:(?!//).)*)|((?: [^:].*)?)(?=\n))(?:\n\taction (.*))?")
_COMMENT = re.compile(r"\n\t*//(?! exactprob ).*")
_BLOCK = re.compile(r"(?s:.{1,65536}.*?)(?=\nstate |\Z)")
# For each bit of `_Reader.kinds`, a table for bytes.translate that picks it out.
_BIT_TABLES = [bytes(kind >> bit & 1 for kind in range(256)) for bit in range(5)]


class _IrregularError(Exception):
    pass


def read_regular_states(draft: Draft, parts: LineParts, body: str, stated: int) -> bool:
    """Fill the draft from the text after `@model`, or say that it has to be read line by line."""
    reader = _Reader(draft, parts, stated)
    try:
        for block in _BLOCK.finditer(_COMMENT.sub("", body) if "//" in body else body):
            reader.read_block(block[0].rstrip("\n"))
    except (InputError, json.JSONDecodeError, _IrregularError):
        return False
    draft.find_line = partial(_line_of, draft.source.text)
    return len(draft.names) == stated


def _line_of(text: str, state: int, value: str | None) -> int | None:
    """The line of the state, or the first from there on with this chance or reward."""
    if not (found := re.search(rf"\nstate {state}\b", text)):
        return None
    pattern = re.compile(rf"(?:: |\[|,) *{re.escape(value or '')} *[\n,\]]")
    found = (pattern.search(text, found.start()) if value else None) or found
    return text.count("\n", 0, found.start() + 1) + 1


class _Reader:
    """Distinct pieces are numbered in `ids`, and the other tables go by those numbers."""

    def __init__(self, draft: Draft, parts: LineParts, stated: int) -> None:
        self.draft, self.parts, self.stated = draft, parts, stated
        self.ids: dict[str, int] = defaultdict(count().__next__)
        self.kinds: list[int] = []  # a bit each: is a move, is a state, has an action, has marks, pays
        self.chances: list[str] = []
        self.marks: dict[int, Marks] = {}
        self.actions: dict[int, Action] = {}

    def read_block(self, text: str) -> None:
        draft = self.draft
        first_state, first_choice = len(draft.names), len(draft.run_starts)
        alike = text.replace("\nstate ", "\n\t\t")  # a pattern with a fixed start is found much faster
        cut = _NUMBER.split(alike)
        if cut[0] or not text.startswith("\nstate "):
            raise _IrregularError
        numbers, pieces = cut[1::2], cut[2::2]
        ids = picked(self.ids, pieces)
        self.parse_new(pieces, ids)
        kinds = bytes(picked(self.kinds, ids))
        is_move, is_state, has_action, has_marks, pays = map(kinds.translate, _BIT_TABLES)
        names = list(compress(numbers, is_state))
        targets = json.loads(f"[{','.join(compress(numbers, is_move))}]")  # twice as fast as int
        expected = map(repr, range(first_state, first_state + len(names)))
        if names != list(expected) or max(targets, default=0) >= self.stated:
            raise _IrregularError
        if len(text) - len(alike) != len(names) * (len("state ") - len("\t\t")):
            raise _IrregularError
        draft.names += names
        ends = islice(accumulate(is_move, initial=len(draft.targets)), 1, None)
        draft.run_starts += packed(list(compress(ends, has_action)))
        draft.targets += packed(targets)
        draft.chances += compress(picked(self.chances, ids), is_move)
        for state, piece in _numbered(ids, has_marks, is_state, first_state):
            self.marks[piece].apply(state)
        for choice, piece in _numbered(ids, pays, has_action, first_choice):
            self.actions[piece].pay(choice)
        if self.parts.header.is_mdp:
            owners = islice(accumulate(is_state, initial=first_state - 1), 1, None)
            draft.choice_states += packed(list(compress(owners, has_action)))
            draft.choice_names += [
                action.name for action in picked(self.actions, list(compress(ids, has_action)))
            ]
        elif has_action != is_state:
            raise _IrregularError

    def parse_new(self, pieces: list[str], ids: Sequence[int]) -> None:
        draft, position, state = self.draft, 0, len(self.draft.names) - 1
        for new in range(len(self.kinds), len(self.ids)):
            counted, position = position, ids.index(new, position)
            if not (match := _PIECE.fullmatch(pieces[position])):
                raise _IrregularError
            chance, marks, action = match.groups()
            state += picked(self.chances, ids[counted:position]).count("")
            owner = state if chance else state + 1
            if chance := (chance or "").strip():
                chance = draft.chance_places.setdefault(chance, Place(chance, draft.source, None, owner)).text
            else:
                self.marks[new] = self.parts.marks(marks.strip(), owner, None)
            if action is not None:
                self.actions[new] = self.parts.action(action, owner, None)
            has_marks, pays = not chance and any(self.marks[new]), action and self.actions[new].payments
            facts = chance, not chance, action is not None, has_marks, pays
            self.kinds.append(sum(bool(fact) << bit for bit, fact in enumerate(facts)))
            self.chances.append(chance)


def _numbered(ids: Sequence[int], wanted: bytes, counted: bytes, first: int) -> Iterable[tuple[int, int]]:
    """The wanted pieces, each with its number among the counted ones."""
    if 1 not in wanted:
        return ()
    return zip(compress(count(first), compress(wanted, counted)), compress(ids, wanted), strict=True)

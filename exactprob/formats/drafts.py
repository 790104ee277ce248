"""A game as a file states it: states are numbered, but chances and rewards are still unchecked text."""

import json
import re
import struct
import unicodedata
from array import array
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import accumulate, chain, compress, count, islice, starmap
from operator import itemgetter
from typing import Any, Literal, NamedTuple, TypeVar

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, amount_of, quoted
from exactprob.formats import sources
from exactprob.formats.sources import ReadOptions, Refusal, Source, normal
from exactprob.model.states import suggestion
from exactprob.numbers.formulas import Exact
from exactprob.numbers.parsing import is_name, parse_exact
from exactprob.numbers.rationals import brief

T = TypeVar("T")
_Ends = tuple[int, int]  # a move's choice and target

DEFAULT_REWARD = "reward"
START_LABEL = "init"
PRISM_TITLE = re.compile(r"\s*#\s*Transitions\s*\((\w+)\)")
_TRA_SUFFIX = re.compile(r"\.tra(\.gz)?$", re.IGNORECASE)
DAMAGED_COMMENT = "a comment of exactprob's is damaged or out of place; mend or delete it"
MISFIT = "the names that exactprob stored for this model repeat, or do not fit it; mend or delete them"
_NUMBER = re.compile(r"[+-]?[.,]?[0-9][0-9.,/%eE+\s-]*")
_OPERATORS = frozenset("+*^")
NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_RESPELLED_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,15}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})(?:e[+-]?[0-9]{1,2})?")
# Such as Aa, AaBb, XAXa and AA x Aa: each gene has two letters.
_GENOTYPE = re.compile(r"(?:(?:([a-z])\1|x[a-z](?:x[a-z]|y))(?:[\W_]*(?:x[\W_]*)?))+|\W+(?:([a-z])\2\W*)+")
_LONGEST_GENOTYPE = 30
_OWN_ROW = "give {} a row of its own, with a move to itself"
_MOST_DIGITS = 100
# The grammar would take each of these for a formula in some symbols.
_NO_VALUE = re.compile(r"n/a|n\.a\.|na|null|none|nil|true|false|tbd|#.*", re.IGNORECASE)
_SETTINGS = {
    "discount": re.compile(r"(?i)(?<![a-z])(discount(?!ed)|gamma(?![a-z])|\N{GREEK SMALL LETTER GAMMA})"),
    "within": re.compile(
        r"(?i)(?<![a-z])(?<!infinite.)(horizon|max(imum)?.?(episode.?)?steps|(step|time).?limit)(?![a-z])"
    ),
}


def packed(numbers: Sequence[int]) -> "array[int]":
    """`array("i", numbers)`, which parses each number as an argument and takes twice as long."""
    return array("i", struct.Struct(f"{len(numbers)}i").pack(*numbers))


def picked(table: Sequence[T] | Mapping[Any, T], keys: Sequence[Any]) -> tuple[T, ...]:
    """`table[key]` for each key, about three times as fast as `map`."""
    if len(keys) < 2:  # itemgetter gives no tuple then
        return tuple(table[key] for key in keys)
    found: tuple[T, ...] = itemgetter(*keys)(table)
    return found


class Place(NamedTuple):
    """Where a text first stands. Without a line, the state's own line is shown."""

    text: str
    source: Source
    line: int | None
    state: int


@dataclass
class RewardDraft:
    """The amounts, by the draft's numbers of states, choices and moves."""

    by_state: dict[int, str] = field(default_factory=dict)
    by_choice: dict[int, str] = field(default_factory=dict)
    by_move: dict[int, str] = field(default_factory=dict)


class Draft:
    """Moves are numbered in the file's order. Move m leads to `targets[m]` with the chance `chances[m]`.

    A run is a stretch of moves of one choice. A choice may have any number of runs, and may repeat a
    target. Unless `add_choice` is used, each state has one choice, which has the state's number.

    Readers enter every text in `chance_places` or `amount_places` (rewards and weights), so that it is
    parsed once and a fault is shown where it first stands. In a matrix, a row of zeros is absorbing.
    """

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self.kind: Literal["chances", "weights", "matrix"] = "chances"
        self.names: list[str] = []
        self.guarded_names: set[str] = set()  # written after an apostrophe, so spelled so on purpose
        self.choice_states = array("i")
        self.choice_names: list[str] = []  # empty where the file gives none
        self.players: dict[int, int] = {}
        self.run_choices, self.run_starts, self.run_lines = array("i"), array("i"), array("i")
        self.targets = array("i")
        self.chances: list[str] = []
        # Where counting lines is costly, this finds that of a state, or of a text in it.
        self.find_line: Callable[[int, str | None], int | None] | None = None
        self.chance_places: dict[str, Place] = {}
        self.amount_places: dict[str, Place] = {}
        self.spellings: dict[str, str] = {}  # texts that the grammar should read in another form
        self.known_values: dict[str, Exact] = {}  # texts that stand for a Python value
        self.has_singles = False  # whether the decimals are floats of 32 bits
        self.start_chances: dict[int, str] = {}
        self.starts: list[int] = []
        self.labels: dict[str, list[int]] = {}
        self.rewards: dict[str, RewardDraft] = {}
        self.reward_aliases: dict[str, str] = {}
        self.done_moves: list[int] = []  # nothing is earned after these
        self.done_endings: dict[int, int] = {}  # from a state to the ending that its done moves enter instead
        self.discount: Exact | None = None
        self.default_reward: str | None = None
        self.start_refusal: str | None = None
        self.unsettled: dict[str, str] = {}
        self.notes: list[str] = []

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    def state(self, name: str) -> int:
        """The number of a state, which is added if it is new."""
        count = len(self.names)
        number = self.numbers.setdefault(name, count)
        if number == count:
            self.names.append(name)
            if count >= self.options.max_states:
                self.check_size(count + 1)
        return number

    def states_of(self, names: Sequence[str]) -> Sequence[int]:
        """Like `state`, for many at once."""
        numbers = defaultdict(count(len(self.names)).__next__, self.numbers)
        states = picked(numbers, names)
        self.check_size(len(numbers))
        self.names += islice(numbers, len(self.names), None)
        numbers.default_factory = None
        self.numbers = numbers
        return states

    def add_numbered_states(self, count: int) -> None:
        """Fill an empty draft with the states "0", "1", ..."""
        self.check_size(count)
        self.rename(list(map(str, range(count))))

    def rename(self, names: list[str]) -> None:
        self.names = names
        vars(self).pop("numbers", None)

    def add_choice(self, state: int, name: str) -> int:
        self.choice_states.append(state)
        self.choice_names.append(name)
        return len(self.choice_names) - 1

    def state_of(self, choice: int) -> int:
        return self.choice_states[choice] if self.choice_states else choice

    def add_move(self, choice: int, target: int, chance: str, line: int | None = None) -> None:
        if not self.run_choices or self.run_choices[-1] != choice:
            self.run_choices.append(choice)
            self.run_starts.append(len(self.targets))
            self.run_lines.append(line or 0)
        places = self.amount_places if self.kind == "weights" else self.chance_places
        if not (place := places.get(chance)):
            place = places[chance] = Place(chance, self.source, line, self.state_of(choice))
        self.targets.append(target)
        self.chances.append(place.text)  # one object for equal texts

    def set_moves(
        self, choices: Sequence[int], sizes: Sequence[int], targets: Sequence[int], chances: Sequence[str]
    ) -> None:
        """All moves at once. `sizes` says how many of them each of the choices has."""
        self.run_choices = packed(list(compress(choices, sizes)))
        self.run_starts = packed(list(compress(accumulate(sizes, initial=0), sizes)))
        self.run_lines = array("i", [0]) * len(self.run_choices)
        self.targets = packed(targets)
        firsts: dict[str, int] = {}
        self.chances = list(picked(chances, list(map(firsts.setdefault, chances, count()))))
        for text, move in firsts.items():
            self.chance(text, self.state_of(self.run_choices[bisect_right(self.run_starts, move) - 1]))

    def chance(self, text: str, state: int, line: int | None = None) -> str:
        """Enter the text of a chance, and return it."""
        return self.chance_places.setdefault(text, Place(text, self.source, line, state)).text

    def amount(self, text: str, state: int, line: int | None, source: Source | None = None) -> str:
        """Enter the text of a reward, and return it."""
        if not (place := self.amount_places.get(text)):
            place = self.amount_places[text] = Place(text, source or self.source, line, state)
        return place.text

    def runs(self) -> Iterator[tuple[int, range]]:
        """The choice and the moves of each run."""
        ends = [*self.run_starts[1:], len(self.targets)]
        return zip(self.run_choices, map(range, self.run_starts, ends), strict=True)

    def keep_runs(self, is_kept: Sequence[bool]) -> None:
        """Drop the other runs, with their moves."""
        runs = [moves for _, moves in compress(self.runs(), is_kept)]
        kept = list(chain.from_iterable(runs))
        for each in self.rewards.values():
            each.by_move = {new: each.by_move[old] for new, old in enumerate(kept) if old in each.by_move}
        self.run_choices = array("i", compress(self.run_choices, is_kept))
        self.run_lines = array("i", compress(self.run_lines, is_kept))
        self.run_starts = array("i", accumulate(map(len, runs), initial=0))[:-1]
        self.targets, self.chances = packed(picked(self.targets, kept)), list(picked(self.chances, kept))

    @cached_property
    def moves_between(self) -> Mapping[_Ends, list[int]]:
        """Ask only once all moves are in."""
        moves: dict[_Ends, list[int]] = {}
        for choice, run in self.runs():
            for move in run:
                moves.setdefault((choice, self.targets[move]), []).append(move)
        return moves

    def pay(self, reward: RewardDraft, ends: _Ends, texts: list[str], source: Source, line: int) -> None:
        """A move that is repeated has a text for each time, in order."""
        moves, state = self.moves_between.get(ends, []), self.state_of(ends[0])
        if len(moves) != len(texts):
            named = f"the move from {quoted(self.names[state])} to {quoted(self.names[ends[1]])}"
            cause = f"{named} stands {amount_of(len(moves), 'time')}; give each a reward, if only 0"
            raise source.error(line, cause if moves else f"there is a reward for {named}, but no such move")
        for move, text in zip(moves, texts, strict=True):
            reward.by_move[move] = self.amount(text, state, line, source)

    def check_size(self, states: int, moves: int = 0) -> None:
        most_states = self.options.max_states
        most_moves = most_states * limits.MAX_MOVES_PER_STATE
        for size, most, what in ((states, most_states, "states"), (moves, most_moves, "moves")):
            if size > most:
                cause = f"{brief(size)} {what} are over the limit of {most:,}"
                raise LimitError(f"{self.source.name}: {cause}; raise --max-states or max_states")

    def line_of(self, choice: int) -> int | None:
        if self.find_line:
            return self.find_line(self.state_of(choice), None)
        return self.run_lines[self.run_choices.index(choice)] or None if choice in self.run_choices else None

    def refuse(self, line: int | None, cause: str) -> None:
        """Refuse the file if this reading of it is chosen."""
        self.notes.append(Refusal(f"{self.source.place(line)}: {cause}"))

    def mention(self, ignored: Iterable[Iterable[str]]) -> None:
        """A discount or a horizon in an ignored heading, title or comment must be given to the question."""
        for text in (" ".join(filter(None, cells)) for cells in ignored):
            for option in settings_in(text):
                self.ask_for(option, text)

    def ask_for(self, option: str, text: str) -> None:
        """Refuse questions that lack the option "discount" or "within", unless the command has it."""
        if not (self.options.is_discounted if option == "discount" else self.options.has_step_limit):
            wanted = "the discount, or 1 for none," if option == "discount" else "the number of steps"
            cause = f"{quoted(text)} could change the answer; give {wanted} as {self.options.option(option)}"
            self.unsettled.setdefault(option, f"{self.source.name}: {cause}, or delete it from the file")

    def place_name(self, place: Place) -> str:
        line = place.line or (self.find_line(place.state, place.text) if self.find_line else None)
        return place.source.place(line, place.text)

    def placed(self, place: Place, error: InputError | LimitError) -> InputError | LimitError:
        """An error about a text, with its file, line and state in front."""
        return type(error)(f"{self.place_name(place)}: in state {quoted(self.names[place.state])}, {error}")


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
    is_padded = any(name[:1] == "0" != name for name in names)
    if is_padded and any(like.strip("01") for like in likes if like.isdigit()):  # no strings of bits
        likes = [like.lstrip("0") or "0" if like.isdigit() else like for like in likes]
    alike: dict[str, list[int]] = {likes[state]: [] for state in states}
    for state, like in enumerate(likes):
        if like in alike:
            alike[like].append(state)
    for state in states:
        others = (each for each in alike[likes[state]] if each != state)
        pairs = ((state, each) for each in others if not are_genotypes(names[state], names[each]))
        yield from islice(pairs, 1)


def note_lookalikes(draft: Draft, doubtful_states: Iterable[int], way_out: str = _OWN_ROW) -> None:
    """Refuse a state that is named like another. A mistyped name becomes an ending, and no sum shows it."""
    for pair in lookalikes(draft.names, doubtful_states):
        if any(draft.names[state] in draft.guarded_names for state in pair):
            continue
        name, other = (quoted(draft.names[state]) for state in pair)
        advice = f"spell them alike if they are one state, or else {way_out.format(name)}"
        draft.refuse(None, f"{name} and {other} look alike; {advice}")
        return


def parse_texts(draft: Draft) -> dict[str, Exact]:
    places, values = draft.amount_places | draft.chance_places, draft.options.values
    parsed = dict(draft.known_values)
    for text, place in places.items():
        try:
            if text == sources.UNCALCULATED:
                raise InputError(sources.UNCALCULATED_CAUSE)
            if is_placeholder(text):
                raise InputError(f"{quoted(text)} stands where a number should be")
            if text not in parsed:
                parsed[text] = parse_exact(draft.spellings.get(text, text), values)
        except (InputError, LimitError) as error:
            raise draft.placed(place, error) from None
    spelled = (draft.spellings.get(text, text) for text in places if values)
    used = dict.fromkeys(name for text in spelled for name in NAME.findall(text) if is_name(name))
    for name in values:
        if name not in used:
            others = suggestion(name, used) or "; it has only numbers"
            raise draft.source.error(None, f"the file does not use the name {quoted(str(name))}{others}")
    return parsed


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_words(cell: str) -> bool:
    """Whether the cell could be a heading. The grammar would take most of those for a formula."""
    return cell[:1].isalpha() and _OPERATORS.isdisjoint(cell)


def is_placeholder(text: str) -> bool:
    """Whether the text is what people and programs put where a number is missing."""
    return bool(_NO_VALUE.fullmatch(text))


def settings_in(text: str) -> list[str]:
    return [option for option, pattern in _SETTINGS.items() if pattern.search(text)]


# What the files of model checkers share: counts, numbered states, and our own comments.


def words_of(source: Source) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(source.lines(), 1):
        if (words := line.split()) and words[0][0] != "#":
            yield number, words


def tra_stem(path: str | None) -> str | None:
    """What the files beside a .tra are named after."""
    return _TRA_SUFFIX.sub("", path) if path and _TRA_SUFFIX.search(path) else None


def is_count(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) <= _MOST_DIGITS


def read_count(source: Source, line: int, word: str, what: str) -> int:
    if not is_count(word):
        raise source.error(line, f"expected {what}, not {quoted(word)}")
    return int(word)


def read_state(draft: Draft, source: Source, line: int, word: str) -> int:
    if not is_count(word) or int(word) >= len(draft.names):
        known = f"the states are 0 to {len(draft.names) - 1}" if draft.names else "there are none"
        raise source.error(line, f"there is no state {quoted(word)}: {known}")
    return int(word)


def check_count(source: Source, line: int, stated: int, found: int, what: str) -> None:
    if stated != found:
        cause = f"the header says {amount_of(stated, what)}, but the file has {found:,}"
        raise source.error(line, cause + "; is it truncated?" * (found < stated))


def is_mdp(source: Source, line: int, model_type: str) -> bool:
    if model_type.upper() not in ("DTMC", "MDP"):
        cause = "only the discrete-time DTMC and MDP are read"
        raise source.error(line, f"the model type is {quoted(model_type.upper())}; {cause}")
    return model_type.upper() == "MDP"


def restore(draft: Draft, names: list[str], added_labels: list[str], added_loops: list[str]) -> None:
    """Give the states their names, and take out the labels and the loops at endings that we added."""

    def is_kept(choice: int, moves: range) -> bool:
        """A loop would be played, so it stays only if it was edited since."""
        state, move = draft.state_of(choice), moves.start
        if str(state) not in listed or not runs[state] == len(moves) == 1 or draft.targets[move] != state:
            return True
        earns = (state in each.by_state or choice in each.by_choice or move in each.by_move for each in paid)
        return draft.chances[move] != "1" or any(earns)

    draft.starts = draft.labels.get(START_LABEL, [])
    for label in added_labels:
        draft.labels.pop(label, None)
    if listed := set(added_loops):
        paid, runs = draft.rewards.values(), Counter(map(draft.state_of, draft.run_choices))
        draft.keep_runs(list(starmap(is_kept, draft.runs())))
    if names:
        joined = list(map(normal, names))  # accents are joined as in every file, unless that merges two
        if not len(names) == len(set(names)) == len(draft.names):
            raise draft.source.error(None, MISFIT)
        draft.rename(joined if joined == names or len(set(joined)) == len(names) else names)


def own_list(source: Source, line: int, text: str) -> list[str]:
    """The texts that we wrote as JSON into a comment."""
    with suppress(ValueError, RecursionError):
        if type(texts := json.loads(text)) is list and set(map(type, texts)) <= {str}:
            return texts
    raise source.error(line, DAMAGED_COMMENT)

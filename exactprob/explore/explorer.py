"""Calling a step function state by state, and checking what it returns."""

import inspect
import sys
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain, islice, product
from typing import Any, TypeAlias

from gmpy2 import mpq, to_binary

from exactprob.base import limits
from exactprob.base.errors import ExactProbError, InputError, LimitError, a_type, printable
from exactprob.base.running import progress
from exactprob.model.model import BOTH, NOBODY, Distribution, Model, ModelBuilder, check_row
from exactprob.model.moves import Moves, RangeLog, Scale, Spread, Turn, batch_after, in_batches, range_count
from exactprob.model.states import State, is_hashable, mention
from exactprob.numbers.formulas import Exact, simplest
from exactprob.numbers.parsing import is_function, key_of, read_exact

Step: TypeAlias = Callable[[Any], Moves | Turn | None]
Function: TypeAlias = Callable[..., Any]
Starts: TypeAlias = dict[State, Exact]

_MOST_REMEMBERED_ROWS = 20_000
_MOST_UNREACHED_MEMBERS = 100_000
_ZERO, _ONE = mpq(0), mpq(1)  # gmpy2 is slower to mix with `int`
_NO_CHOICE = object()
_START = object()


def failure(function: str, state: State, error: Exception) -> ExactProbError:
    """The error for an exception inside a user's function."""
    cause = str(error) if isinstance(error, ExactProbError) else f"{type(error).__name__}: {error}"
    kind = LimitError if isinstance(error, LimitError) else InputError
    return kind(f"the {function} function failed at state {mention(state)}: {printable(cause)}")


def call(role: str, function: Function, *states: State) -> Any:
    """Call a user's function. If it fails, the error names its role and the first state."""
    try:
        return function(*states)
    except Exception as error:
        raise failure(role, states[0], error) from error


def log(message: str, *arguments: object) -> None:
    """Nobody can be listening unless `logging` is loaded, and loading it takes time."""
    if logging := sys.modules.get("logging"):
        logging.getLogger("exactprob").info(message, *arguments)


def required_parameters(function: Function) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some built-ins have no signature
        return ["state"]
    positional = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
    return [each.name for each in parameters if each.kind in positional and each.default is each.empty]


def argument_count(reward: Any, in_game: bool = False) -> int:
    """It is 0 for a reward that is no function. The last is a state, and must not be named as a choice."""
    names = required_parameters(reward) if is_function(reward) else []
    last = names[-1] if names and (in_game or len(names) == 2) else ""
    is_short = last.lower() == "a" and len(names) == 2 and in_game  # in a chain, a may stand for after
    if is_short or last.lower() in ("act", "action", "choice"):
        raise InputError(
            f"the reward function's parameter {last} would get the {'next ' * (len(names) > 1)}state; for a "
            f"game's choice take three, as in lambda state, {last}, next_state: ..., or else rename it"
        )
    return len(names)


def checked_start(start: State) -> State:
    if not is_hashable(start):
        raise InputError(f"the start must be hashable, such as a tuple, not {a_type(start)}")
    return start


def first_member(state: State) -> State:
    with suppress(InputError):
        return Spread(state).member(0) if range_count(state) else state
    return state


class Explorer:
    """Numbers states in the order of meeting them, and adds each expanded one's choices to the builder."""

    def __init__(self, step: Step, max_states: int, with_choices: bool) -> None:
        self.step, self.max_states, self.with_choices = step, max_states, with_choices
        self.max_moves = min(max_states * limits.MAX_MOVES_PER_STATE, 2**31 - 2**20)
        self.builder, self.log = ModelBuilder(), RangeLog()
        self.numbers: dict[State, int] = {}
        self._listed: list[State] = []
        self.states: Sequence[State] = self._listed
        self.named: set[State] = set()  # with chance 0
        self.starts: list[Distribution] = []
        self.done, self.seconds, self.widest = 0, 0.0, 0
        self.meets_range: Callable[[int], None] = lambda width: None
        self._advice = f"raise max_states above {max(max_states, limits.MAX_STATES):,}"
        self._pairs: list[Hashable] = []
        self._ids: dict[Hashable, int] = {}  # by the key of a chance as written
        self._unusual: set[int] = set()  # the ids of negative chances and of formulas
        self._checked_rows: set[tuple[int, ...]] = set()
        self._scale, self._weighed_states, self._weighed_chances = Scale(max_states), 0, 0

    def number(self, state: State) -> int:
        number = self.numbers.setdefault(state, len(self._listed))
        if number == len(self._listed):
            self._listed.append(state)
        return number

    def read_start(self, starts: Moves) -> Starts:
        subject = _subject(_START, _NO_CHOICE)
        totals: Starts = {}
        try:
            pairs = list(starts.items()) if isinstance(starts, Mapping) else self.listed(_START, starts)
            chances = [self.builder.chances[self._chance_id(each)] for _, each in pairs]
            for (state, _), chance in zip(pairs, chances, strict=True):
                totals[state] = simplest(totals.get(state, 0) + chance)
        except (TypeError, ValueError, LimitError) as error:
            raise _malformed(subject, error, starts) from None
        if not pairs:
            raise InputError("the game needs at least one start")
        check_row(chances, subject, in_python=True)
        return totals

    def read_starts(self, states: Iterable[State]) -> Starts:
        """Each is a start of its own."""
        if isinstance(states, (str, bytes)) or not isinstance(states, Iterable):
            raise InputError(f"the starts must be a list of states, not {a_type(states)}")
        starts: Starts = {}
        for state in states:
            starts[checked_start(state)] = _ONE
            if len(starts) > self.max_states:
                self.states = list(starts)
                raise self.too_large()
        if not starts:
            raise InputError("the game needs at least one start")
        return starts

    def begin(self, totals: Mapping[State, Exact], is_by_start: bool) -> None:
        self.named.update(state for state, chance in totals.items() if not chance)
        start: dict[int, Exact] = {}
        for state, chance in totals.items():
            try:
                numbers = self.start_numbers(state) if chance else []
            except ExactProbError as error:
                raise _malformed(_subject(_START, _NO_CHOICE), error, None) from None
            share = simplest(chance / len(numbers)) if len(numbers) > 1 else chance
            repeated = {x: simplest(start[x] + share) for x in (start.keys() & numbers if start else ())}
            start |= dict.fromkeys(numbers, share) | repeated
        self.starts = [{each: _ONE} for each in start] if is_by_start else [start]

    def finish(self, most: float, patience: float) -> bool:
        """It gives up once the game has so many states and moves, or has taken so many seconds."""
        waiting, began = islice(self.states, self.done, None), time.process_time() - self.seconds
        with progress("exploring", None, self.done, unit="states") as advance:
            while self.done < len(self.states):  # the list grows on the way
                if self.seconds > patience or len(self.builder.targets) + len(self.states) > most:
                    return False
                count = self.expand(islice(waiting, batch_after(self.done) if self.done else 1))
                self.done, self.seconds = self.done + count, time.process_time() - began
                advance(count)
                if self.done < len(self.states):
                    self.weigh()
        return True

    def start_numbers(self, state: State) -> Sequence[int]:
        if not range_count(state):
            return [self.number(state)]
        return list(map(self.number, self.spread(state).members()))

    def expand(self, states: Iterable[State]) -> int:
        """Returns how many there were."""
        step, add_choice, builder, count = self.step, self._add_choice, self.builder, 0
        for state in states:
            count += 1
            try:
                moves = step(state)
            except Exception as error:
                raise failure("step", state, error) from error
            if isinstance(moves, Turn):
                self._add_turn(state, moves)
            else:
                add_choice(state, moves, _NO_CHOICE)
                if self.with_choices:
                    builder.end_state()
            if len(self.states) > self.max_states or len(builder.targets) > self.max_moves:
                raise self.too_large()
        return count

    def model(self) -> Model:
        unreached = frozenset(state for state in _members(self.named) if not self.has(state))
        model = self.built().build(self.states, self.starts, unreached=unreached)
        return self.log.resolved(replace(model, is_explored=True), self.max_moves)

    def built(self) -> ModelBuilder:
        return self.builder

    def has(self, state: State) -> bool:
        return state in self.numbers

    def weigh(self) -> None:
        """Refuse a game whose states or chances keep growing."""
        scale, chances = self._scale, self.builder.chances[self._weighed_chances :]
        scale.add(self._listed[self._weighed_states :])
        scale.total += 2 * sum(map(sys.getsizeof, chances[::7])) * len(chances) // (len(chances[::7]) or 1)
        self._weighed_states, self._weighed_chances = len(self._listed), len(self.builder.chances)
        if scale.total > scale.limit:
            raise self.too_heavy()

    def too_heavy(self) -> LimitError:
        return LimitError(
            f"the game keeps growing: {len(self.states):,} states are over the limit of "
            f"{self._scale.limit // 10**6:,} MB, the latest state being {mention(self.states[-1])}; "
            f"keep less in a state, or {self._advice}"
        )

    def too_large(self) -> LimitError:
        by_moves = len(self.states) <= self.max_states
        limit = f"{self.max_moves:,} moves" if by_moves else f"{self.max_states:,} states"
        return LimitError(
            f"the game has more than {limit}, the latest state being {mention(self.states[-1])}; "
            "if it is finite, raise max_states"
        )

    def listed(self, state: State, items: Any) -> Any:
        """A generator runs, and may fail, only now. The caller refuses what is no collection."""
        if items is None or not isinstance(items, Iterable):
            return [] if items is None and state is not _START else items
        if type(items) is tuple:
            return items
        try:
            return list(chain.from_iterable(in_batches(items, self.max_states, self._advice)))
        except Exception as error:
            if state is _START:
                raise
            raise failure("step", state, error) from error

    def range_target(self, spread: Spread) -> int:
        return self.log.target(spread, self.number)

    def _add_turn(self, state: State, turn: Turn) -> None:
        choices: Any = turn._choices
        if type(choices) is not dict or not choices or not self.with_choices:
            choices = self._checked_choices(state, turn)
        if turn._chooser == BOTH and list(choices) != self._pairs:  # most have those of the one before
            self._pairs = _row_by_row(state, choices)
            choices = {pair: choices[pair] for pair in self._pairs}
        for name, moves in choices.items():
            self._add_choice(state, moves, name)
        self.builder.end_state(turn._chooser, choices)

    def _checked_choices(self, state: State, turn: Turn) -> Mapping[Hashable, Moves]:
        subject, choices = f"the {type(turn).__name__} at state {mention(state)}", turn._choices
        if not self.with_choices:
            raise InputError(f"{subject} is a choice, which a Chain cannot have; use Game in place of Chain")
        pairs = list(choices.items()) if isinstance(choices, Mapping) else self.listed(state, choices)
        try:
            named = dict(pairs)
        except (TypeError, ValueError):
            wanted = "a mapping from the choices' names to their moves"
            raise InputError(f"{subject} must hold {wanted}") from None
        if not named:
            raise InputError(f"{subject} has no choice; return None for an ending")
        if len(named) < len(pairs):
            raise InputError(f"{subject} has two choices of the same name")
        return named

    def _add_choice(self, state: State, moves: Any, name: Hashable) -> None:
        """The hot loop, which takes a call only for what it meets for the first time."""
        is_mapping = type(moves) is dict or (type(moves) is not list and isinstance(moves, Mapping))
        pairs = moves.items() if is_mapping else moves if type(moves) is list else self.listed(state, moves)
        numbers, ids, builder, chances = self.numbers, self._ids, self.builder, self.builder.chances
        targets, row = [], []
        try:
            for target, written in pairs:
                kind = type(written)
                if kind is mpq:  # as `builder.chance_id`, since every state may have new ones
                    chance: int | None = builder.table.numbers.setdefault(to_binary(written), len(chances))
                    if chance == len(chances):
                        chances.append(written)
                        if written < _ZERO:
                            self._unusual.add(chance)
                elif kind is Fraction:
                    chance = ids.get(written.as_integer_ratio())
                else:
                    chance = ids.get(written if kind is str or kind is int else key_of(written))
                if chance is None:
                    chance = self._chance_id(written)
                if not chance:
                    self.named.add(target)
                    continue
                number = numbers.get(target)
                if number is None:
                    is_single = type(target) is int or not range_count(target)
                    number = self.number(target) if is_single else self.range_target(self.spread(target))
                targets.append(number)
                row.append(chance)
        except (TypeError, ValueError, RecursionError, LimitError) as error:
            raise _malformed(_subject(state, name), error, moves) from None
        if (key := tuple(row)) not in self._checked_rows and (pairs or name is not _NO_CHOICE):
            self._check(key, state, name)
        if (is_mapping and not self.widest) or len(set(targets)) == len(targets):
            builder.targets.fromlist(targets)
            builder.chance_ids.fromlist(row)
            builder.first_move.append(len(builder.targets))
        else:
            builder.add_choice(targets, row)

    def spread(self, target: State) -> Spread:
        if not (spread := Spread(target)).width:
            raise InputError(f"{mention(target)} is empty but has a chance above 0")
        self.widest = max(self.widest, spread.width)
        self.meets_range(spread.width)
        if spread.width > self.max_states:
            raise LimitError(f"{mention(target)} has more than {self.max_states:,} states; raise max_states")
        return spread

    def _chance_id(self, written: Any) -> int:
        if type(written) is Fraction:
            key: Any = written.as_integer_ratio()
            chance = mpq(*key)
        else:
            chance, key = simplest(read_exact(written)), key_of(written)
        number = self._ids[key] = self.builder.chance_id(chance)
        if type(chance) is not mpq or chance < 0:
            self._unusual.add(number)
        return number

    def _check(self, row: tuple[int, ...], state: State, name: Hashable) -> None:
        chances = self.builder.chances
        is_usual = not self._unusual or self._unusual.isdisjoint(row)
        if not is_usual or sum(map(chances.__getitem__, row), _ZERO) != _ONE:
            check_row([chances[chance] for chance in row], _subject(state, name), in_python=True)
        if len(self._checked_rows) < _MOST_REMEMBERED_ROWS:
            self._checked_rows.add(row)


class Expansion(Explorer):
    """The choices at one state. A range counts as one next state, so its members are not gone through."""

    def __init__(self, step: Step, state: State, max_states: int, with_choices: bool) -> None:
        super().__init__(step, max_states, with_choices)
        self.expand([state])
        model = self.builder.build(self.states, [])
        self.chooser = max(model.choosers, default=NOBODY)
        self.choices = {
            name: {self.states[target]: chance for target, chance in model.moves(choice)}
            for choice, name in enumerate(model.choice_names or [None])
        }

    def range_target(self, spread: Spread) -> int:
        return self.number(spread.state if spread.width > 1 else spread.member(0))


def _row_by_row(state: State, names: Mapping[Any, Moves]) -> list[Hashable]:
    subject = f"the Simultaneous at state {mention(state)}"
    for name in (name for name in names if not isinstance(name, tuple) or len(name) != 2):
        raise InputError(f"{subject} has the key {mention(name)}, which is no pair of Max's choice and Min's")
    sides = [dict.fromkeys(side) for side in zip(*names, strict=True)]
    for pair in (pair for pair in product(*sides) if pair not in names):
        raise InputError(f"{subject} lacks the pair {mention(pair)}; every pair needs its moves")
    return list(product(*sides))


def _members(named: Iterable[State]) -> Iterator[State]:
    """With the ranges written out, as far as that is cheap."""
    room = _MOST_UNREACHED_MEMBERS
    for state in named:
        with suppress(InputError):
            if not range_count(state):
                yield state
            elif (spread := Spread(state)).width <= room:
                room -= spread.width
                yield from spread.members()


def _subject(state: State, name: Hashable) -> str:
    choice = "" if name is _NO_CHOICE else f"of the choice {mention(name)} "
    return "the starting chances" if state is _START else f"the chances {choice}out of {mention(state)}"


def _malformed(subject: str, error: Exception, moves: object) -> Exception:
    if isinstance(moves, Mapping) and any(isinstance(entry, (Mapping, list)) for entry in moves.values()):
        return InputError(f"{subject} look like choices; return them in Max(...) or Min(...), in a Game")
    if isinstance(error, (InputError, LimitError)):
        return type(error)(f"in {subject}, {error}")
    if isinstance(error, RecursionError):
        return LimitError(f"{subject} lead to a state that is nested too deeply")
    wanted = f"{subject} must be a mapping or (state, chance) pairs"
    if type(moves).__name__ in ("bool", "bool_"):  # from `and` or `or`, and hardly meant as a state
        return InputError(f"{wanted}, not {moves}; return None for an ending")
    if isinstance(moves, (str, int)) or range_count(moves) == 1:
        ending = "" if moves else ", or None for an ending"
        return InputError(f"{wanted}, such as {{{mention(moves)}: 1}} for a sure move{ending}")
    cause = "states must be hashable, such as tuples; " if "unhashable" in str(error) else ""
    return InputError(f"{wanted} ({cause}{error})")

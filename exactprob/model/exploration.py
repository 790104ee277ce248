"""From a step function to a checked model."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import islice
from typing import Any, TypeAlias

from gmpy2 import mpq, to_binary

from exactprob import limits
from exactprob.arithmetic.formulas import Exact, simplest
from exactprob.arithmetic.rationals import read_integer
from exactprob.errors import ExactProbError, InputError, LimitError, a_type, printable
from exactprob.model.builder import ModelBuilder, check_row
from exactprob.model.model import Distribution, Model
from exactprob.model.states import State, is_hashable, mention
from exactprob.model.turns import Moves, Turn
from exactprob.model.written_chances import WrittenChances, key_of
from exactprob.progress import progress

Step: TypeAlias = Callable[[Any], Moves | Turn | None]

_BATCH = 1024  # states between looks at the progress
_MOST_REMEMBERED_ROWS = 100_000
_NO_CHOICE = object()


def sure_start(start: State) -> Moves:
    if not is_hashable(start):
        raise InputError(f"the start must be hashable, such as a tuple, not {a_type(start)}")
    return [(start, 1)]


def explore(starts: Moves, step: Step, max_states: int, *, with_choices: bool = False) -> Model:
    """Every state that the game can reach from a distribution of starts, breadth first."""
    most = read_integer(max_states, "max_states", least=1)
    if not callable(step):
        raise InputError(f"step must be a function of the state, not {a_type(step)}")
    explorer = _Explorer(step, most, with_choices)
    start = explorer.read_start(starts)
    waiting, done = iter(explorer.states), 0  # the list grows on the way
    with progress("exploring", None, unit="states") as advance:
        while count := min(_BATCH, len(explorer.states) - done):
            explorer.expand(islice(waiting, count))
            done += count
            advance(count)
    unreached = (state for state in explorer.named if state not in explorer.numbers)
    model = explorer.builder.build(explorer.states, [start], unreached=unreached)
    vars(model)["numbers"] = explorer.numbers  # fills the cached property
    return model


def failure(function: str, state: State, error: Exception) -> InputError:
    """The error for an exception inside a user's function."""
    cause = printable(f"{type(error).__name__}: {error}")
    return InputError(f"the {function} function failed at state {mention(state)}: {cause}")


class _Explorer:
    def __init__(self, step: Step, max_states: int, with_choices: bool) -> None:
        self.step, self.max_states, self.with_choices = step, max_states, with_choices
        self.max_moves = min(max_states * limits.MAX_MOVES_PER_STATE, 2**31 - 1)
        self.builder = ModelBuilder()
        self.written = WrittenChances(self.builder)
        self.states: list[State] = []
        self.numbers: dict[State, int] = {}
        self.named: set[State] = set()  # with chance 0
        self.checked_rows: set[tuple[int, ...]] = set()

    def read_start(self, starts: Moves) -> Distribution:
        subject = "the starting chances"
        totals: dict[State, Exact] = {}
        try:
            pairs = list(starts.items() if isinstance(starts, Mapping) else starts)
            chances = [self.builder.chances[self.read_chance(written, subject)] for _, written in pairs]
            for (state, _), chance in zip(pairs, chances, strict=True):
                totals[state] = simplest(totals.get(state, 0) + chance)
        except (TypeError, ValueError) as error:
            raise _malformed(subject, error, starts) from None
        if not pairs:
            raise InputError("the game needs at least one start")
        check_row(chances, subject)
        self.named.update(totals)
        self.states += (state for state, chance in totals.items() if chance)
        self.numbers.update((state, number) for number, state in enumerate(self.states))
        return {number: totals[state] for state, number in self.numbers.items()}

    def expand(self, states: Iterable[State]) -> None:
        step, add_choice, builder = self.step, self.add_choice, self.builder
        for state in states:
            try:
                moves = step(state)
            except Exception as error:
                raise failure("step", state, error) from error
            if isinstance(moves, Turn):
                self.add_turn(state, moves)
            else:
                add_choice(state, moves, _NO_CHOICE)
                if self.with_choices:
                    builder.end_state()
            if len(self.states) > self.max_states or len(builder.targets) > self.max_moves:
                raise self.too_large()

    def add_turn(self, state: State, turn: Turn) -> None:
        choices: Any = turn._choices
        if type(choices) is not dict or not choices or not self.with_choices:
            choices = self.checked_choices(state, turn)
        for name, moves in choices.items():
            self.add_choice(state, moves, name)
        self.builder.end_state(turn._chooser, choices)

    def checked_choices(self, state: State, turn: Turn) -> Mapping[Hashable, Moves]:
        subject, choices = f"the {type(turn).__name__} at state {mention(state)}", turn._choices
        if not self.with_choices:
            raise InputError(f"{subject} is a choice, which a Chain cannot have; use Game in place of Chain")
        pairs = list(choices.items()) if isinstance(choices, Mapping) else _listed(state, choices)
        try:
            named = dict(pairs)
        except (TypeError, ValueError):
            raise InputError(
                f"{subject} must hold a mapping from the choices' names to their moves"
            ) from None
        if not named:
            raise InputError(f"{subject} has no choice; return None for an ending")
        if len(named) < len(pairs):
            raise InputError(f"{subject} has two choices of the same name")
        return named

    def add_choice(self, state: State, moves: Any, name: Hashable) -> None:
        """The hot loop, which takes a call only for what it meets for the first time."""
        is_mapping = type(moves) is dict or (type(moves) is not list and isinstance(moves, Mapping))
        pairs = moves.items() if is_mapping else moves if type(moves) is list else _listed(state, moves)
        numbers, ids, weights = self.numbers, self.written.ids, self.written.weights
        targets, row, total = [], [], 0
        try:
            for target, written in pairs:
                kind = type(written)
                chance = ids.get(
                    written
                    if kind is str or kind is int
                    else to_binary(written)
                    if kind is mpq
                    else key_of(written)
                )
                if not chance:
                    if chance is None:
                        chance = self.read_chance(written, _subject(state, name))
                        total = self.written.unfit  # the unit may have changed
                    if not chance:
                        self.named.add(target)
                        continue
                number = numbers.get(target)
                if number is None:
                    number = numbers[target] = len(numbers)
                    self.states.append(target)
                targets.append(number)
                row.append(chance)
                total += weights[chance]
        except (TypeError, ValueError) as error:
            raise _malformed(_subject(state, name), error, moves) from None
        if total != self.written.unit and (pairs or name is not _NO_CHOICE):
            self.check(state, name, tuple(row))
        builder = self.builder
        if is_mapping or len(set(targets)) == len(targets):
            builder.targets.fromlist(targets)
            builder.chance_ids.fromlist(row)
            builder.first_move.append(len(builder.targets))
        else:
            builder.add_choice(targets, row)

    def read_chance(self, written: object, subject: str) -> int:
        try:
            return self.written.read(written)
        except (InputError, LimitError) as error:
            raise type(error)(f"in {subject}, {error}") from None

    def check(self, state: State, name: Hashable, row: tuple[int, ...]) -> None:
        if row not in self.checked_rows:
            check_row([self.builder.chances[chance] for chance in row], _subject(state, name))
            if len(self.checked_rows) < _MOST_REMEMBERED_ROWS:
                self.checked_rows.add(row)

    def too_large(self) -> LimitError:
        by_moves = len(self.states) <= self.max_states
        limit = f"{self.max_moves:,} moves" if by_moves else f"{self.max_states:,} states"
        return LimitError(
            f"the game has more than {limit}, the latest state being {mention(self.states[-1])}; "
            "make it finite, or raise max_states"
        )


def _listed(state: State, items: Any) -> Any:
    """A generator runs, and may fail, only now. What is no collection is left for the caller to refuse."""
    if items is None:
        return []
    try:
        return list(items) if isinstance(items, Iterable) else items
    except Exception as error:
        raise failure("step", state, error) from error


def _subject(state: State, name: Hashable) -> str:
    choice = "" if name is _NO_CHOICE else f"of the choice {mention(name)} "
    return f"the chances {choice}out of {mention(state)}"


def _malformed(subject: str, error: Exception, moves: object) -> Exception:
    if isinstance(moves, Mapping) and any(isinstance(entry, (Mapping, list)) for entry in moves.values()):
        return InputError(f"{subject} look like choices; return them in Max(...) or Min(...), in a Game")
    if isinstance(error, ExactProbError):
        return error
    if isinstance(moves, (str, int)):
        return InputError(
            f"{subject} must be a mapping or (state, chance) pairs, "
            f"such as {{{mention(moves)}: 1}} for a sure move"
        )
    cause = "states must be hashable, such as tuples; " if "unhashable" in str(error) else ""
    return InputError(f"{subject} must be a mapping or (state, chance) pairs ({cause}{error})")

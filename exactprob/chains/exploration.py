"""From a step function to a checked graph."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from gmpy2 import mpq

from exactprob import limits
from exactprob.arithmetic.formulas import Exact, simplest
from exactprob.arithmetic.inputs import read_exact
from exactprob.chains.graph import Graph, Row, check_row
from exactprob.chains.states import State, mention
from exactprob.errors import ExactProbError, InputError, LimitError, printable
from exactprob.memory import paused_collector

Moves: TypeAlias = Mapping[Any, Any] | Iterable[tuple[Any, Any]]
Step: TypeAlias = Callable[[Any], Moves | None]

_MOST_REMEMBERED_ROWS = 100_000


def explore(start: Moves, step: Step, max_states: int) -> Graph:
    """Every state that the game can reach from a distribution of starts, breadth first."""
    if not callable(step):
        raise InputError(f"step must be a function of the state, not a {type(step).__name__}")
    explorer = _Explorer()
    firsts, row = explorer.read(start, lambda: "the starting chances")
    if not firsts:
        raise InputError("the game needs at least one start")
    distribution = dict(zip(firsts, explorer.rows[row], strict=True))
    successors, row_of = [], []
    moves_left = max_states * limits.MAX_MOVES_PER_STATE
    state: State = None

    def subject() -> str:
        return f"the chances out of {mention(state)}"

    with paused_collector():
        for state in explorer.states:  # grows on the way
            try:
                moves = step(state)
                if type(moves) is not dict and isinstance(moves, Iterable) and iter(moves) is moves:
                    moves = list(moves)  # a generator runs, and may fail, only now
            except Exception as error:
                raise failure("step", state, error) from error
            targets, row = explorer.read({} if moves is None else moves, subject)
            successors.append(targets)
            row_of.append(row)
            moves_left -= len(targets)
            if len(explorer.states) > max_states or moves_left < 0:
                raise _too_large(max_states, explorer.states[-1], moves_left < 0)
    unreached = frozenset(explorer.named - explorer.numbers.keys())
    graph = Graph(explorer.states, successors, row_of, explorer.rows, [distribution], unreached=unreached)
    vars(graph)["numbers"] = explorer.numbers  # fills the cached property
    return graph


def failure(function: str, state: State, error: Exception) -> InputError:
    """The error for an exception inside a user's function."""
    cause = printable(f"{type(error).__name__}: {error}")
    return InputError(f"the {function} function failed at state {mention(state)}: {cause}")


def _too_large(max_states: int, latest: State, by_moves: bool) -> LimitError:
    limit = f"{max_states * limits.MAX_MOVES_PER_STATE:,} moves" if by_moves else f"{max_states:,} states"
    return LimitError(
        f"the game has more than {limit}, the latest state being {mention(latest)}; "
        "make it finite, or raise max_states"
    )


class _Explorer:
    def __init__(self) -> None:
        self.states: list[State] = []
        self.numbers: dict[State, int] = {}
        self.named: set[State] = set()
        self.rows: list[Row] = [()]
        self.row_numbers: dict[tuple[Any, ...], int] = {(): 0}

    def read(self, moves: Moves, subject: Callable[[], str]) -> tuple[tuple[int, ...], int]:
        """The successors and the number of their row of chances."""
        try:
            if type(moves) is dict or isinstance(moves, Mapping):
                targets: Any = moves
                written = tuple(moves.values())
            else:
                targets, written = tuple(zip(*moves, strict=True)) or ((), ())
            # The types are part of the key, or the float 0.5 would pass for Fraction(1, 2).
            key = (*written, *map(type, written))
            row = self.row_numbers.get(key)
            if row is None:
                row = self._add_row(key, _checked(written, subject))
            if not all(self.rows[row]) or (targets is not moves and len(set(targets)) < len(targets)):
                targets, row = self._merged(targets, self.rows[row])
            return self._numbered(targets), row
        except ExactProbError:
            raise
        except (TypeError, ValueError) as error:
            cause = "states must be hashable, such as tuples; " if "unhashable" in str(error) else ""
            raise InputError(
                f"{subject()} must be a mapping or (state, chance) pairs ({cause}{error})"
            ) from None

    def _numbered(self, targets: Iterable[State]) -> tuple[int, ...]:
        numbers, found = self.numbers, []
        for target in targets:
            number = numbers.get(target)
            if number is None:
                number = numbers[target] = len(numbers)
                self.states.append(target)
            found.append(number)
        return tuple(found)

    def _merged(self, targets: Iterable[State], chances: Row) -> tuple[Iterable[State], int]:
        """Add up repeated moves and drop impossible ones."""
        totals: dict[State, Exact] = {}
        for target, chance in zip(targets, chances, strict=True):
            totals[target] = simplest(totals.get(target, mpq(0)) + chance)
        self.named.update(target for target, total in totals.items() if not total)
        kept = {target: total for target, total in totals.items() if total}
        row = tuple(kept.values())
        number = self.row_numbers.get((row,))
        return kept, self._add_row((row,), row) if number is None else number

    def _add_row(self, key: tuple[Any, ...], row: Row) -> int:
        if len(self.row_numbers) < _MOST_REMEMBERED_ROWS:
            self.row_numbers[key] = len(self.rows)
        self.rows.append(row)
        return len(self.rows) - 1


def _checked(written: tuple[Any, ...], subject: Callable[[], str]) -> Row:
    try:
        row = tuple(map(read_exact, written))
    except (InputError, LimitError) as error:
        raise type(error)(f"in {subject()}, {error}") from None
    check_row(row, subject())
    return row

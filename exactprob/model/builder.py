"""The one way to make a `Model`, for step functions, matrices and files alike."""

from array import array
from collections.abc import Hashable, Iterable, Mapping, Sequence

from gmpy2 import mpq, to_binary

from exactprob.arithmetic.formulas import Exact, Formula, simplest
from exactprob.arithmetic.inputs import described
from exactprob.errors import InputError
from exactprob.model.model import NOBODY, Distribution, Model, Reward
from exactprob.model.states import State

ZERO_ID = 0


class ModelBuilder:
    """Takes the states in the order of their numbers, each with all of its choices.

    For a chain, call `add_choice` once for each state, or `add_tidy_choices` for many at once. For a game,
    also call `end_state` after each state's choices. Callers pass their rows through `check_row`, since
    only they can name the place of a fault. A hot loop may append tidy moves to the arrays itself.
    """

    def __init__(self) -> None:
        self.first_choice, self.first_move = array("i", [0]), array("i", [0])
        self.targets, self.chance_ids = array("i"), array("i")
        self.choosers = bytearray()
        self.choice_names: list[Hashable] = []
        self.chances: list[Exact] = []
        self._ids: dict[bytes | Formula, int] = {}
        self._sums: dict[tuple[int, int], int] = {}
        self.chance_id(mpq(0))

    def chance_id(self, chance: Exact) -> int:
        """The chance's place in the table. That of 0 is ZERO_ID."""
        chance = simplest(chance)
        key = chance if isinstance(chance, Formula) else to_binary(chance)  # hashing an mpq is slow
        number = self._ids.setdefault(key, len(self.chances))
        if number == len(self.chances):
            self.chances.append(chance)
        return number

    def add_choice(self, targets: Sequence[int], chance_ids: Sequence[int]) -> None:
        """Repeated targets add up, and moves of chance 0 are dropped. An ending's choice has no move."""
        if ZERO_ID in chance_ids or len(set(targets)) < len(targets):
            totals: dict[int, int] = {}
            for target, chance in zip(targets, chance_ids, strict=True):
                totals[target] = self._sum_id(totals[target], chance) if target in totals else chance
            targets = [target for target, chance in totals.items() if chance != ZERO_ID]
            chance_ids = [totals[target] for target in targets]
        self.targets.extend(targets)
        self.chance_ids.extend(chance_ids)
        self.first_move.append(len(self.targets))

    def add_tidy_choices(
        self, ends: Iterable[int], targets: Iterable[int], chance_ids: Iterable[int]
    ) -> None:
        """Many choices with no repeated target and no chance of 0.

        `ends` has, for each, the number of moves in the model up to its last. Pass `array("i")` for speed.
        """
        self.targets.extend(targets)
        self.chance_ids.extend(chance_ids)
        self.first_move.extend(ends)

    def end_state(self, chooser: int = NOBODY, names: Iterable[Hashable] = (None,)) -> None:
        """In a game, give the choices added since the last call to the next state. Their names differ."""
        self.first_choice.append(len(self.first_move) - 1)
        self.choosers.append(chooser)
        self.choice_names.extend(names)

    def build(
        self,
        states: Sequence[State],
        starts: Sequence[Distribution],
        *,
        labels: Mapping[str, frozenset[int]] | None = None,
        rewards: Mapping[str, Reward] | None = None,
        reward_aliases: Mapping[str, str] | None = None,
        unreached: Iterable[State] = (),
        layout: str | None = None,
    ) -> Model:
        first_choice = self.first_choice if self.choosers else array("i", range(len(states) + 1))
        assert len(first_choice) == len(states) + 1
        assert first_choice[-1] == len(self.first_move) - 1
        return Model(
            *(states, first_choice, self.first_move, self.targets, self.chance_ids, self.chances, starts),
            choosers=bytes(self.choosers),
            choice_names=self.choice_names,
            labels=labels or {},
            rewards=rewards or {},
            reward_aliases=reward_aliases or {},
            unreached=frozenset(unreached),
            layout=layout,
        )

    def _sum_id(self, first: int, second: int) -> int:
        if (first, second) not in self._sums:
            self._sums[first, second] = self.chance_id(self.chances[first] + self.chances[second])
        return self._sums[first, second]


def check_row(chances: Sequence[Exact], subject: str) -> None:
    """Refuse chances that are no distribution. `subject` reads like `the chances out of "a"`."""
    total = simplest(sum(chances, mpq(0)))
    for chance in chances:
        if not isinstance(chance, Formula) and chance < 0:
            raise InputError(
                f"{subject} include the negative {described(chance)} and add up to {described(total)}"
            )
    if total != 1:
        raise InputError(f"{subject} add up to {described(total)}, not 1")
    numeric = [chance for chance in chances if not isinstance(chance, Formula)]
    if len(numeric) < len(chances) and sum(numeric) >= 1:
        raise InputError(
            f"{subject} add up to {described(sum(numeric))} even without those that hold symbols"
        )

"""A model on its way into a file: what every writer needs of it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache

from gmpy2 import mpq

from exactprob.arithmetic.factored import exact_text
from exactprob.arithmetic.formulas import Exact, Formula, simplest
from exactprob.arithmetic.grammar import is_name
from exactprob.errors import InputError, quoted
from exactprob.formats.drafts.draft import START_LABEL
from exactprob.formats.drafts.parsed_texts import is_placeholder
from exactprob.formats.tables.spreadsheet_numbers import is_date
from exactprob.model.model import MAXIMIZER, MINIMIZER, NOBODY, Model, Reward
from exactprob.model.states import state_name

ZERO = mpq(0)
_MOST_NAME_LABELS = 1_000  # Storm keeps a bit for every pair of a label and a state


class Export:
    """`names` are distinct. Writers add to `notes` whatever their format cannot hold."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.is_game = any(model.choosers)
        self.notes: list[str] = []
        self.names = distinct_file_names(model.states)
        self._note_renamed("states", model.states, self.names)
        self.spell_with(file_text)
        if model.rewards and model.default_reward not in (None, *model.rewards.values()):
            self.notes.append(
                "the game's own rewards are written, "
                "and the reward that this play was solved with is left out"
            )

    def spell_with(self, spelling: Callable[[Exact], str]) -> None:
        self.text = cache(spelling)
        self._chances = list(map(spelling, self.model.chances))

    def chooser(self, state: int) -> int:
        return self.model.choosers[state] if self.is_game else NOBODY

    def choices(self, state: int) -> Iterable[tuple[int, str | None]]:
        """Each choice of the state with its name, which is None where nobody chooses."""
        choices = self.model.choices(state)
        if not self.chooser(state):
            return ((choices.start, None),)
        written = self.model.choice_names[choices.start : choices.stop]
        names = distinct_file_names(written)
        self._note_renamed("choices", written, names)
        return zip(choices, names, strict=True)

    def moves(self, choice: int) -> Iterator[tuple[int, str]]:
        first, end = self.model.first_move[choice : choice + 2]
        chances = map(self._chances.__getitem__, self.model.chance_ids[first:end])
        return zip(self.model.targets[first:end], chances, strict=True)

    def state_reward(self, reward: Reward, state: int) -> Exact:
        amount = reward.by_state.get(state, ZERO)
        return simplest(amount + reward.each_step) if reward.each_step else amount

    def mean_reward(self, reward: Reward, choice: int) -> Exact:
        """What the choice and its moves pay on average."""
        own = reward.by_choice.get(choice, ZERO)
        if not reward.by_move:
            return own
        moves = self.model.moves(choice)
        return simplest(sum((chance * reward.by_move.get((choice, to), ZERO) for to, chance in moves), own))

    def note_means(self, format_name: str, name: str) -> None:
        """For a format with one reward for each choice."""
        reward = self.model.rewards[name]
        if any(
            len({reward.by_move.get((choice, target), ZERO) for target in self.model.successors(choice)}) > 1
            for choice in {choice for choice, _ in reward.by_move}
        ):
            self.notes.append(
                f"{format_name} has no rewards for single moves, so {quoted(name)} pays their mean in each "
                f"{'choice' if self.is_game else 'state'}; expected rewards stay the same, "
                "but not those given a target, nor a score's distribution"
            )

    def note_merged_moves(self, format_name: str) -> None:
        """Only a table can repeat a move, or mark it as done."""
        model = self.model
        for name in (name for name, reward in model.rewards.items() if reward.lotteries):
            self.notes.append(
                f"{format_name} cannot keep the rewards of a repeated move apart, so {quoted(name)} pays "
                "their mean; that changes a score's variance and distribution, which CSV keeps"
            )
        if model.done_endings:
            state, ending = (quoted(self.names[each]) for each in next(iter(model.done_endings.items())))
            self.notes.append(
                f"{format_name} cannot mark a move as done, so the target {state} "
                f"no longer means {ending} too"
            )

    def note_paying_loops(self, format_name: str) -> None:
        """For the model checkers, whose total would be infinite."""
        model = self.model
        for name, reward in model.rewards.items():
            for state in sorted(model.endings):
                choices = [choice for choice in model.choices(state) if model.successors(choice)]
                if any(self.state_reward(reward, state) + self.mean_reward(reward, each) for each in choices):
                    self.notes.append(
                        f"in {format_name} an ending would earn forever, so {quoted(name)} pays nothing in "
                        f"{quoted(self.names[state])}; CSV and JSON keep that reward, "
                        "which counts under a discount"
                    )
                    break

    def start_states(self, format_name: str) -> list[int]:
        """For formats with no chances of the start, which cannot be dropped without changing answers."""
        if any(len(start) > 1 for start in self.model.starts):
            raise InputError(f"{format_name} cannot hold a start that is drawn by chance; write JSON instead")
        return [state for start in self.model.starts for state in start]

    def check_one_player(self, format_name: str) -> None:
        if MAXIMIZER in self.model.choosers and MINIMIZER in self.model.choosers:
            raise InputError(f"{format_name} cannot hold a game of two players; write JSON instead")

    def labels_beyond_start(self) -> list[str]:
        starts = frozenset(state for start in self.model.starts for state in start)
        return [name for name, states in self.model.labels.items() if (name, states) != (START_LABEL, starts)]

    def labels_for(self, format_name: str, is_label: Callable[[str], object]) -> dict[str, Iterable[int]]:
        """The start, the model's labels, and the states' names, so that a model checker can ask for them."""
        model = self.model
        labels: dict[str, Iterable[int]] = {START_LABEL: self.start_states(format_name)}
        own = self.labels_beyond_start()
        labels |= {
            name: model.labels[name]
            for name in own
            if name != START_LABEL and is_label(name) and model.labels[name]
        }
        self.leave_out(
            f"a {format_name} label needs a state and a plain name other than init",
            [name for name in own if name == START_LABEL or name not in labels],
        )
        named: Sequence[int] = range(len(self.names)) if self.has_names() else []
        if len(named) > _MOST_NAME_LABELS:
            named = sorted(model.endings)[:_MOST_NAME_LABELS]
        for state in named:
            if is_label(name := self.names[state]) and name not in labels and name not in model.labels:
                labels[name] = [state]
        return labels

    def has_names(self) -> bool:
        return any(name != str(state) for state, name in enumerate(self.names))

    def leave_out(self, why: str, names: list[str]) -> None:
        if names:
            shown = ", ".join(map(quoted, names[:5])) + (", ..." if len(names) > 5 else "")
            self.notes.append(f"{why}, so {shown} {'is' if len(names) == 1 else 'are'} left out")

    def _note_renamed(self, what: str, values: Sequence[Hashable], names: list[str]) -> None:
        renamed = [pair for pair in zip(values, names, strict=True) if state_name(pair[0]) != pair[1]]
        opening = f"different {what} have the same text"
        if renamed and not any(note.startswith(opening) for note in self.notes):
            value, name = renamed[0]
            more = f", and {len(renamed) - 1:,} more likewise" if len(renamed) > 1 else ""
            self.notes.append(f"{opening}, so the {type(value).__name__} is written as {quoted(name)}{more}")


def distinct_file_names(values: Sequence[Hashable]) -> list[str]:
    """Where values have the same text, one that is text keeps it and the others get a number."""
    names = list(map(state_name, values))
    reserved = set(names)
    if len(reserved) == len(names):
        return names
    owners = {value: number for number, value in enumerate(values) if type(value) is str}
    copies: dict[str, int] = {}
    for number, name in enumerate(names):
        if owners.setdefault(name, number) != number:
            while names[number] in reserved:
                copies[name] = copies.get(name, 1) + 1
                names[number] = f"{name} ({copies[name]})"
            reserved.add(names[number])
    return names


def file_text(value: Exact) -> str:
    text = exact_text(value, "^")
    if not isinstance(value, Formula):
        return text
    for name in value.degrees():
        if not is_name(name):
            raise InputError(f"the symbol {quoted(name)} could not be read back from a file; rename it")
    # Brackets keep a spreadsheet from running -p, and our reader from taking n/a for a gap.
    return f"({text})" if text.startswith("-") or is_placeholder(text) or is_date(text) else text

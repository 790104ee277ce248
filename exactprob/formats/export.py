"""A model on its way into a file: what every writer needs of it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property

from gmpy2 import mpq

from exactprob.base.errors import InputError, quoted
from exactprob.formats.cells import is_date
from exactprob.formats.drafts import DEFAULT_REWARD, START_LABEL, is_placeholder
from exactprob.model.model import MAXIMIZER, MINIMIZER, NOBODY, Model, Reward
from exactprob.model.states import state_name
from exactprob.numbers.formulas import Exact, Formula, exact_text, simplest
from exactprob.numbers.parsing import is_name

ZERO = mpq(0)
_MOST_NAME_LABELS = 1_000  # Storm keeps a bit for every pair of a label and a state


class Export:
    """`names` are distinct. Writers add to `losses` what could change an answer, and to `notes` the rest."""

    def __init__(self, model: Model, is_start_refused: Callable[[Model], bool]) -> None:
        own, rewards = model.default_reward, model.rewards
        self.default_reward = next((name for name in rewards if rewards[name] == own), None)
        if own is not None and self.default_reward is None:  # what a play was solved with
            self.default_reward = distinct_file_names([*rewards, DEFAULT_REWARD])[-1]
            model = replace(model, rewards={**rewards, self.default_reward: own})
        self.model, self.is_start_refused = model, is_start_refused
        self.losses: list[str] = []
        self.is_game = any(model.choosers)
        self.notes: list[str] = []
        self.names = distinct_file_names(model.states)
        self._note_renamed("states", model.states, self.names)
        self.spell_with(file_text)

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
            self.losses.append(
                f"{format_name} has no rewards for single moves, so {quoted(name)} would pay their mean in "
                f"each {'choice' if self.is_game else 'state'}, which keeps expected rewards, "
                "but not those given a target, nor a score's distribution"
            )

    def note_common_losses(self, format_name: str) -> None:
        """What only JSON holds."""
        if self.model.discount not in (None, 1):
            self.losses.append(f"{format_name} holds no discount")
        rewards = self.model.rewards.values()
        paid = [state for state in self.idle_states if any(state in each.by_state for each in rewards)]
        if paid:
            self.losses.append(f"{format_name} holds no reward of the ending {quoted(self.names[paid[0]])}")

    def note_checkers_losses(self, format_name: str) -> None:
        """What neither model checker's files hold."""
        model = self.model
        self.note_common_losses(format_name)
        for name in (name for name, reward in model.rewards.items() if reward.lotteries):
            self.losses.append(
                f"{format_name} cannot keep the rewards of a repeated move apart, so {quoted(name)} would "
                "pay their mean, which changes a score's variance and distribution"
            )
        if model.done_endings:
            state, ending = (quoted(self.names[each]) for each in next(iter(model.done_endings.items())))
            self.losses.append(
                f"{format_name} cannot mark a move as done, so the target {state} would not mean {ending} too"
            )
        if self.is_start_refused(model):
            self.note_unnamed_start(format_name)

    def note_unnamed_start(self, format_name: str) -> None:
        first = quoted(self.names[self.start_states(format_name)[0]])
        self.losses.append(f"no start is named (--start or start=), and {format_name} would start in {first}")

    @cached_property
    def idle_states(self) -> list[int]:
        """The endings without a move. Model checkers need a loop there, which reading takes out again."""
        model = self.model
        return [state for state in sorted(model.endings) if not model.successors(model.first_choice[state])]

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
        self.leave_out_labels(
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

    def leave_out_labels(self, why: str, labels: list[str]) -> None:
        """PRISM declares `deadlock` even if no state has it, and nothing is lost with such a label."""
        self.leave_out(why, [name for name in labels if self.model.labels[name]])
        self.notes += _left_out(why, [name for name in labels if not self.model.labels[name]])

    def leave_out(self, why: str, names: list[str]) -> None:
        self.losses += _left_out(why, names)

    def reward_words(self, format_name: str, as_word: Callable[[str], str]) -> dict[str, str]:
        """The rewards' names, by the distinct words that stand for them in the file."""
        words: dict[str, str] = {}
        for name in self.model.rewards:
            word = as_word(name)
            while word in words or (word != name and word in self.model.rewards):
                word += "_"
            if word != name:
                self.notes.append(f"in {format_name}, the reward {quoted(name)} becomes {quoted(word)}")
            words[word] = name
        return words

    def _note_renamed(self, what: str, values: Sequence[Hashable], names: list[str]) -> None:
        renamed = [pair for pair in zip(values, names, strict=True) if state_name(pair[0]) != pair[1]]
        opening = f"different {what} have the same text"
        if renamed and not any(note.startswith(opening) for note in self.notes):
            value, name = renamed[0]
            more = f", and {len(renamed) - 1:,} more likewise" if len(renamed) > 1 else ""
            self.notes.append(f"{opening}, so the {type(value).__name__} is written as {quoted(name)}{more}")


def _left_out(why: str, names: list[str]) -> list[str]:
    shown = ", ".join(map(quoted, names[:5])) + (", ..." if len(names) > 5 else "")
    return [f"{why}, so {shown} {'is' if len(names) == 1 else 'are'} left out"] if names else []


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

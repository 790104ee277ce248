"""From any reader's draft to a checked model, in time linear in the file."""

from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, chain, count, islice, pairwise
from operator import eq, ge, le
from typing import NamedTuple, TypeVar, cast

from gmpy2 import mpq

from exactprob.base.errors import quoted
from exactprob.formats.drafts import Draft, RewardDraft, packed, picked
from exactprob.formats.mending import Chances, Mender, Texts
from exactprob.formats.sources import PLAYER_NAMES
from exactprob.model.columns import totals
from exactprob.model.model import NOBODY, ZERO_ID, Distribution, Model, ModelBuilder, Reward
from exactprob.numbers.formulas import Exact

Row = TypeVar("Row", bound=Sequence[object])

_ZERO = mpq(0)
_AS_DRAFTED = ("reward_aliases", "done_endings", "discount", "start_refusal", "unsettled")


class Loaded(NamedTuple):
    model: Model
    notes: list[str]


def build(draft: Draft, layout: str | None = None) -> Loaded:
    """The checked model, and what the user should know about its reading."""
    if not draft.names:
        raise draft.source.error(None, "it has no states")
    draft.check_size(len(draft.names), len(draft.targets))
    grouped = _Grouped(draft)
    # Real files have few distinct rows of chances, so each is checked and converted once.
    firsts: dict[Texts, int] = {}  # the first choice with each
    row_of = list(map(firsts.setdefault, grouped.by_choice(tuple(grouped.chances)), grouped.choices))
    mender = Mender(draft, [*firsts, tuple(draft.start_chances.values())])
    rows = {choice: mender.chances(texts, choice) for texts, choice in firsts.items()}
    if draft.done_moves:  # only now, so that the rows that it drops are checked too
        _end_after_done_moves(draft, mender.parsed)
        return build(draft, layout)
    builder = ModelBuilder()
    _add_moves(builder, grouped, rows, row_of)
    wanted, has_options = draft.options.wanted, len(grouped.choices) > len(draft.names)
    if as_game := wanted == "game" or has_options or (wanted == "either" and bool(draft.players)):
        _add_choosers(builder, draft, grouped)
    starts = _starts(draft, mender)
    chances = picked(rows, row_of) if draft.rewards else ()
    rewards = {name: _reward(each, grouped, mender, chances, as_game) for name, each in draft.rewards.items()}
    labels = {label: frozenset(states) for label, states in draft.labels.items()}
    model = replace(
        builder.build(draft.names, starts, labels=labels, rewards=rewards, layout=layout),
        **{name: getattr(draft, name) for name in _AS_DRAFTED},
        default_reward=None if draft.default_reward is None else rewards[draft.default_reward],
        is_start_assumed=not (draft.starts or draft.start_chances),
    )
    return Loaded(model, [*draft.notes, *mender.notes()])


def distinct_choice_names(names: Sequence[str]) -> list[str]:
    """A name that is missing or repeats becomes `name#position`, counted from 0."""
    counts = Counter(names)
    distinct = []
    for position, written in enumerate(names):
        name, is_own = written, written and counts[written] == 1
        while not is_own and name in counts:
            name += f"#{position}"
        distinct.append(name)
    return distinct


class _Grouped:
    """A draft's moves in the order of a model: by state, and within a state by choice.

    `choices` and `moves` hold the draft's numbers in the new order, and `positions` the new number of each
    of the draft's choices. All else counts in the new order.
    """

    def __init__(self, draft: Draft) -> None:
        self.first_choice: Sequence[int] = range(len(draft.names) + 1)
        if draft.choice_states:
            for state in sorted(set(range(len(draft.names))).difference(draft.choice_states)):
                draft.add_choice(state, "")  # an absorbing state has one choice, without moves
            sizes = picked(Counter(draft.choice_states), range(len(draft.names)))
            self.first_choice = array("i", accumulate(sizes, initial=0))
        self.choices: Sequence[int] = range(self.first_choice[-1])
        self.positions: Sequence[int] = self.choices
        runs = draft.run_choices
        if not _is_sorted(draft.choice_states):
            self.choices = sorted(self.choices, key=draft.choice_states.__getitem__)
            self.positions = sorted(self.positions, key=self.choices.__getitem__)
            runs = packed(picked(self.positions, runs))
        self.moves: Sequence[int] = range(len(draft.targets))
        self.first_move = starts = draft.run_starts + array("i", [len(draft.targets)])
        self.targets, self.chances = draft.targets, draft.chances
        if len(runs) != len(self.choices) or not all(map(eq, runs, count())):
            counts = [0] * len(self.choices)
            for choice, (start, end) in zip(runs, pairwise(starts), strict=True):
                counts[choice] += end - start
            self.first_move = array("i", accumulate(counts, initial=0))
            if not _is_sorted(runs):
                order = sorted(range(len(runs)), key=runs.__getitem__)  # keeps the file's order in a choice
                self.moves = list(chain.from_iterable(range(starts[run], starts[run + 1]) for run in order))
                self.targets = packed(picked(draft.targets, self.moves))
                self.chances = list(picked(draft.chances, self.moves))
        self._bounds = self.first_move.tolist()

    def by_choice(self, of_moves: Row) -> Iterator[Row]:
        """A slice for each choice."""
        bounds = self._bounds
        return cast(Iterator[Row], map(of_moves.__getitem__, map(slice, bounds, islice(bounds, 1, None))))

    def repeats_a_target(self) -> bool:
        """Most programs write a choice's targets in rising order, which is quick to confirm."""
        targets = self.targets.tolist()
        falls = bytearray(b"\0" + bytes(map(ge, targets, islice(targets, 1, None))) + b"\0")
        for bound in self._bounds:
            falls[bound] = 0
        return 1 in falls and sum(map(len, map(set, self.by_choice(targets)))) < len(targets)


def _is_sorted(numbers: Sequence[int]) -> bool:
    return all(map(le, numbers, islice(numbers, 1, None)))


def _add_moves(builder: ModelBuilder, grouped: _Grouped, rows: dict[int, Chances], row_of: list[int]) -> None:
    ids = {first: array("i", map(builder.chance_id, row)) for first, row in rows.items()}
    flat = array("i", b"".join(picked({first: row.tobytes() for first, row in ids.items()}, row_of)))
    is_tidy = len(flat) == len(grouped.targets) and not any(ZERO_ID in row for row in ids.values())
    if is_tidy and not grouped.repeats_a_target():
        builder.add_tidy_choices(grouped.first_move[1:], grouped.targets, flat)
        return
    for targets, row in zip(grouped.by_choice(grouped.targets), row_of, strict=True):
        builder.add_choice(targets if ids[row] else (), ids[row])


def _add_choosers(builder: ModelBuilder, draft: Draft, grouped: _Grouped) -> None:
    """Give a builder that has all moves their states, choosers and names."""
    players, goal, is_chain = draft.players, draft.options.goal, draft.options.wanted == "chain"
    written = picked(draft.choice_names, grouped.choices) if draft.choice_states else ("",) * len(draft.names)
    distinct = cache(distinct_choice_names)
    is_goal_used = False
    for state, (first, end) in enumerate(pairwise(grouped.first_choice)):
        names = written[first:end]
        if not (chooser := players.get(state, NOBODY)) and names != ("",):
            chooser, is_goal_used = goal, True
        if (is_chain or not chooser) and len(names) > 1:
            advice = 'give --max or --min, or in Python the goal "max" or "min"'
            cause = f"but the file does not say who chooses; {advice}"
            cause = "so this is a game, not a chain; read it with read_game" if is_chain else cause
            subject = f"state {quoted(draft.names[state])} has {len(names)} choices"
            raise draft.source.error(draft.line_of(grouped.choices[first]), f"{subject}, {cause}")
        builder.choosers.append(chooser)
        builder.choice_names += distinct(names) if chooser else (None,)
    builder.first_choice = array("i", grouped.first_choice)
    if goal and players and not is_goal_used and goal not in players.values():
        asked = f"--{PLAYER_NAMES[goal]}" if draft.options.has_flags else f'the goal "{PLAYER_NAMES[goal]}"'
        other = PLAYER_NAMES[next(iter(players.values()))]
        cause = f"{asked} contradicts the file, in which {other} makes every choice"
        draft.refuse(None, f"{cause}; leave it out, or change the file's players")


def _end_after_done_moves(draft: Draft, values: Mapping[str, Exact]) -> None:
    """Let each done move lead to a state without moves. `values` has the value of each text.

    A next state that only loops, and earns nothing by it, loses its loop. Any other may be entered and
    left by other moves, so it stays and gets the absorbing twin `NAME (done)`.
    """
    paid = {move for each in draft.rewards.values() for move, text in each.by_move.items() if values[text]}
    going_on = {
        draft.state_of(choice)
        for choice, moves in draft.runs()
        for move in moves
        if (draft.state_of(choice) != draft.targets[move] or move in paid) and values[draft.chances[move]]
    }
    done = [move for move in draft.done_moves if values[draft.chances[move]]]
    stopped, draft.done_moves = {draft.targets[move] for move in done} - going_on, []
    for move in done:
        if (target := draft.targets[move]) in going_on and target not in draft.done_endings:
            name = draft.names[target]
            while name in draft.numbers:
                name += " (done)"
            draft.done_endings[target] = draft.state(name)
        draft.targets[move] = draft.done_endings.get(target, target)
    draft.keep_runs([draft.state_of(choice) not in stopped for choice in draft.run_choices])
    if draft.choice_states:  # drop the choices that are left without moves; no reward is by choice here
        numbers = dict(zip(sorted(set(draft.run_choices)), count()))
        draft.choice_states = array("i", map(draft.choice_states.__getitem__, numbers))
        draft.choice_names = list(map(draft.choice_names.__getitem__, numbers))
        draft.run_choices = array("i", map(numbers.__getitem__, draft.run_choices))
        choosing = set(draft.choice_states)
        draft.players = {state: player for state, player in draft.players.items() if state in choosing}


def _starts(draft: Draft, mender: Mender) -> list[Distribution]:
    if not draft.start_chances:
        return [{state: mpq(1)} for state in dict.fromkeys(draft.starts or [0])]
    chances = mender.chances(tuple(draft.start_chances.values()))
    if not chances:
        raise draft.source.error(None, "the chances of the start add up to 0, not 1")
    return [totals(zip(draft.start_chances, chances, strict=True))]


def _reward(
    reward: RewardDraft, grouped: _Grouped, mender: Mender, rows: Sequence[Chances], as_game: bool
) -> Reward:
    amount = cache(mender.amount)
    by_state = [(state, amount(text)) for state, text in reward.by_state.items()]
    if mender.draft.options.is_model_checkers:  # elsewhere a question refuses the reward of an ending
        by_state = [(state, paid) for state, paid in by_state if rows[grouped.first_choice[state]]]
    by_choice = [(grouped.positions[choice], amount(text)) for choice, text in reward.by_choice.items()]
    by_move: dict[tuple[int, int], Exact] = {}
    repeats = {}
    if reward.by_move:
        texts = list(map(reward.by_move.get, grouped.moves))
        choices = zip(grouped.by_choice(grouped.targets), rows, grouped.by_choice(texts), strict=True)
        for choice, (targets, row, earned) in enumerate(choices):
            if not any(earned):
                continue
            amounts = [amount(text) if text else _ZERO for text in earned]
            # A matrix's row of zeros has no chances.
            moves = [move for move in zip(targets, row, amounts, strict=False) if move[1]]
            if len(set(targets)) == len(targets):
                by_move.update(((choice, target), paid) for target, _, paid in moves if paid)
            else:
                repeats[choice] = moves
    if not as_game:  # a state's one choice has its number
        by_state, by_choice = by_state + by_choice, []
    whole = Reward(totals(by_state), by_move, totals(by_choice))
    return whole.with_repeats(repeats) if repeats else whole

"""From any reader's draft to a checked model, in time linear in the file."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress, count, pairwise
from typing import NamedTuple, TypeVar

from gmpy2 import mpq

from exactprob.base.errors import InputError, LimitError, quoted
from exactprob.base.running import paused_collector
from exactprob.formats.drafts import Draft, Grouped, RewardDraft, picked
from exactprob.formats.mending import Chances, Mender, Texts
from exactprob.formats.sources import PLAYER_NAMES, AdvisedError, ReadOptions, Refusal, Source
from exactprob.model.model import NOBODY, ZERO_ID, Distribution, Model, ModelBuilder, Reward
from exactprob.numbers.formulas import Exact, simplest

# Who chooses in each state of a drafted game, and what the choices are called.


_NO_NAME = (None,)


def is_game(draft: Draft, grouped: Grouped) -> bool:
    """Whether the draft becomes a game. One with nothing to choose may pass for a chain."""
    has_options = len(grouped.choices) > len(draft.names)
    if draft.options.wanted != "chain":
        return draft.options.wanted == "game" or has_options or bool(draft.players)
    if has_options:
        state = next(s for s, (first, end) in enumerate(pairwise(grouped.first_choice)) if end - first > 1)
        raise _error(draft, grouped, state, "so this is a game, not a chain; read it with read_game")
    return False


def add_choosers(builder: ModelBuilder, draft: Draft, grouped: Grouped) -> None:
    """Give a builder that has all moves their states, choosers and names."""
    players, goal = draft.players, draft.options.goal
    given = [draft.choice_names[choice] for choice in grouped.choices] if draft.choice_states else None
    written = tuple(given or [""] * len(draft.names))
    distinct = cache(distinct_choice_names)
    is_goal_used = False
    for state, (first, end) in enumerate(pairwise(grouped.first_choice)):
        names = written[first:end]
        if not (chooser := players.get(state, NOBODY)) and names != ("",):
            chooser, is_goal_used = goal, True
            if not chooser and len(names) > 1:
                advice = 'give --max or --min, or in Python the goal "max" or "min"'
                raise _error(draft, grouped, state, f"but the file does not say who chooses; {advice}")
        builder.choosers.append(chooser)
        builder.choice_names += distinct(names) if chooser else _NO_NAME
    builder.first_choice = array("i", grouped.first_choice)
    if goal and players and not is_goal_used and goal not in players.values():
        asked = f"--{PLAYER_NAMES[goal]}" if draft.options.has_flags else f'the goal "{PLAYER_NAMES[goal]}"'
        other = PLAYER_NAMES[next(iter(players.values()))]
        cause = f"{asked} contradicts the file, in which {other} makes every choice"
        draft.notes.append(
            Refusal(f"{draft.source.name}: {cause}; leave it out, or change the file's players")
        )


def distinct_choice_names(names: Sequence[str]) -> list[str]:
    """A name that is missing or repeats becomes `name#position`, counted from 0."""
    counts = Counter(names)
    distinct = []
    for position, written in enumerate(names):
        name = written
        if not written or counts[written] > 1:
            name = f"{written}#{position}"
            while name in counts:
                name += f"#{position}"
        distinct.append(name)
    return distinct


def _error(draft: Draft, grouped: Grouped, state: int, cause: str) -> InputError:
    first, end = grouped.first_choice[state : state + 2]
    subject = f"state {quoted(draft.names[state])} has {end - first} choices"
    return ChooserError(f"{draft.source.place(draft.line_of(grouped.choices[first]))}: {subject}, {cause}")


class ChooserError(InputError):
    """The file is a sound game, but was not read as one, or nobody is named to choose."""


# Moves after which nothing is earned, as reinforcement learning marks the end of an episode.


def end_after_done_moves(draft: Draft, values: Mapping[str, Exact]) -> None:
    """Let each done move lead to a state without moves. `values` has the value of each text.

    A next state that only loops, and earns nothing by it, loses its loop. Any other may be entered and
    left by other moves, so it stays and gets the absorbing twin `NAME (done)`.
    """
    choices = [choice for choice, moves in draft.runs() for _ in moves]
    origins = list(map(draft.state_of, choices))
    paid = {
        move for reward in draft.rewards.values() for move, text in reward.by_move.items() if values[text]
    }
    going_on = {
        origin
        for move, (origin, target, chance) in enumerate(
            zip(origins, draft.targets, draft.chances, strict=True)
        )
        if (origin != target or move in paid) and values[chance]
    }
    stopped = set()
    for move in draft.done_moves:
        target = draft.targets[move]
        if not values[draft.chances[move]]:
            continue
        if target not in going_on:
            stopped.add(target)
            continue
        if target not in draft.done_endings:
            name = draft.names[target]
            while name in draft.numbers:
                name += " (done)"
            draft.done_endings[target] = draft.state(name)
        draft.targets[move] = draft.done_endings[target]
    draft.done_moves = []
    _keep_moves(draft, choices, [origin not in stopped for origin in origins])


def _keep_moves(draft: Draft, choices: list[int], is_kept: list[bool]) -> None:
    """Drop the other moves, and the choices that are left without any. Only rewards by move are kept."""
    lines = [line for line, (_, moves) in zip(draft.run_lines, draft.runs(), strict=True) for _ in moves]
    choices = list(compress(choices, is_kept))
    if draft.choice_states:
        numbers = dict(zip(sorted(set(choices)), count()))
        draft.choice_states = array("i", map(draft.choice_states.__getitem__, numbers))
        draft.choice_names = list(map(draft.choice_names.__getitem__, numbers))
        choices = list(map(numbers.__getitem__, choices))
        choosing = set(draft.choice_states)
        draft.players = {state: player for state, player in draft.players.items() if state in choosing}
    kept = list(compress(count(), is_kept))
    for reward in draft.rewards.values():
        reward.by_move = {new: reward.by_move[old] for new, old in enumerate(kept) if old in reward.by_move}
    # Each move becomes a run of its own.
    draft.run_choices, draft.run_starts = array("i", choices), array("i", range(len(kept)))
    draft.run_lines = array("i", compress(lines, is_kept))
    draft.targets = array("i", compress(draft.targets, is_kept))
    draft.chances = list(compress(draft.chances, is_kept))


Key = TypeVar("Key")
_ZERO = mpq(0)


def build(draft: Draft, layout: str | None = None) -> Model:
    """Check the draft, and add to its notes what the user should know."""
    if not draft.names:
        raise draft.source.error(None, "it has no states")
    draft.check_size(len(draft.names), len(draft.targets))
    grouped = Grouped(draft)
    # Real files have few distinct rows of chances, so each is checked and converted once.
    distinct: dict[Texts, int] = defaultdict(count().__next__)
    row_of = list(map(distinct.__getitem__, grouped.by_choice(tuple(grouped.chances))))

    def first_choice_with(texts: Texts) -> int | None:
        return grouped.choices[row_of.index(distinct[texts])] if texts in distinct else None

    mender = Mender(draft, [*distinct, tuple(draft.start_chances.values())], first_choice_with)
    rows = list(map(mender.chances, distinct))
    if draft.done_moves:  # only now, so that the rows that it drops are checked too
        end_after_done_moves(draft, mender.parsed)
        return build(draft, layout)
    builder = ModelBuilder()
    _add_moves(builder, grouped, rows, row_of)
    if as_game := is_game(draft, grouped):
        add_choosers(builder, draft, grouped)
    starts = _starts(draft, mender)
    rewards = {
        name: _reward(reward, grouped, mender, rows, row_of, as_game)
        for name, reward in draft.rewards.items()
    }
    draft.notes += mender.notes()
    labels = {label: frozenset(states) for label, states in draft.labels.items()}
    model = builder.build(
        draft.names,
        starts,
        labels=labels,
        rewards=rewards,
        reward_aliases=draft.reward_aliases,
        layout=layout,
    )
    is_assumed = not (draft.starts or draft.start_chances)
    return replace(
        model, done_endings=draft.done_endings, discount=draft.discount, is_start_assumed=is_assumed
    )


def _add_moves(builder: ModelBuilder, grouped: Grouped, rows: list[Chances], row_of: Sequence[int]) -> None:
    ids = [array("i", map(builder.chance_id, row)) for row in rows]
    flat = array("i", b"".join(picked([row.tobytes() for row in ids], row_of)))
    is_tidy = len(flat) == len(grouped.targets) and not any(ZERO_ID in row for row in ids)
    if is_tidy and not grouped.repeats_a_target():
        builder.add_tidy_choices(grouped.first_move[1:], grouped.targets, flat)
        return
    for targets, row in zip(grouped.by_choice(grouped.targets), row_of, strict=True):
        builder.add_choice(targets if ids[row] else (), ids[row])


def _starts(draft: Draft, mender: Mender) -> list[Distribution]:
    if not draft.start_chances:
        return [{state: mpq(1)} for state in dict.fromkeys(draft.starts or [0])]
    chances = mender.chances(tuple(draft.start_chances.values()))
    if not chances:
        raise draft.source.error(None, "the chances of the start add up to 0, not 1")
    return [_totals(zip(draft.start_chances, chances, strict=True))]


def _totals(amounts: Iterable[tuple[Key, Exact]]) -> dict[Key, Exact]:
    """The total for each key, without zeros."""
    totals: dict[Key, Exact] = {}
    for key, amount in amounts:
        totals[key] = simplest(totals[key] + amount) if key in totals else amount
    return {key: total for key, total in totals.items() if total}


def _reward(
    reward: RewardDraft,
    grouped: Grouped,
    mender: Mender,
    rows: list[Chances],
    row_of: list[int],
    as_game: bool,
) -> Reward:
    amount = cache(mender.amount)
    first_choice = grouped.first_choice
    by_state = [(state, amount(text)) for state, text in reward.by_state.items()]
    if mender.draft.options.is_model_checkers:  # elsewhere a question refuses the reward of an ending
        by_state = [(state, paid) for state, paid in by_state if rows[row_of[first_choice[state]]]]
    by_choice = [(grouped.position(choice), amount(text)) for choice, text in reward.by_choice.items()]
    by_move: dict[tuple[int, int], Exact] = {}
    lotteries = {}
    if reward.by_move:
        texts = list(map(reward.by_move.get, grouped.moves))
        choices = zip(grouped.by_choice(grouped.targets), row_of, grouped.by_choice(texts), strict=True)
        for choice, (targets, row, earned) in enumerate(choices):
            if not any(earned):
                continue
            amounts = [amount(text) if text else _ZERO for text in earned]
            # A matrix's row of zeros has no chances.
            moves = [move for move in zip(targets, rows[row], amounts, strict=False) if move[1]]
            if len(set(targets)) == len(targets):
                by_move.update(((choice, target), paid) for target, _, paid in moves if paid)
                continue
            for target, lottery in _lotteries(moves).items():
                if mean := simplest(sum((chance * paid for chance, paid in lottery), _ZERO)):
                    by_move[choice, target] = mean
                if len(lottery) > 1:
                    lotteries[choice, target] = lottery
    if as_game:
        return Reward(_totals(by_state), by_move, _totals(by_choice), lotteries=lotteries)
    return Reward(_totals(by_state + by_choice), by_move, lotteries=lotteries)


def _lotteries(moves: list[tuple[int, Exact, Exact]]) -> dict[int, list[tuple[Exact, Exact]]]:
    """From triples (target, chance, amount): each target's distinct amounts, after their chances given it."""
    chances = _totals((target, chance) for target, chance, _ in moves)
    lotteries: dict[int, list[tuple[Exact, Exact]]] = {target: [] for target in chances}
    for (target, paid), chance in _totals(((target, paid), chance) for target, chance, paid in moves).items():
        if target in chances:
            lotteries[target].append((simplest(chance / chances[target]), paid))
    return lotteries


# The one decision among the ways to read a file: the sums of the chances pick the layout.


PLAIN, FALLBACK, LAST_RESORT = range(3)


class Loaded(NamedTuple):
    model: Model
    notes: list[str]


class Reading(NamedTuple):
    """One way to read a file. It counts only if none of a lower rank works."""

    layout: str | None
    draft: Callable[[], Draft]
    rank: int = PLAIN


def best_reading(source: Source, readings: Sequence[Reading]) -> Loaded:
    """The one reading that works. If none does, the fault of the first is shown."""
    faults: dict[int, InputError] = {}
    for rank in sorted({reading.rank for reading in readings}):
        found = []
        for position, reading in enumerate(readings):
            if reading.rank == rank:
                try:
                    draft = reading.draft()
                    found.append(Loaded(build(draft, reading.layout), draft.notes))
                except InputError as error:
                    faults[position] = error
        if len(found) > 1:
            first, second = (model.layout for model, _ in found[:2])
            raise source.error(
                None,
                f"the table is ambiguous: it could be {first} or {second}; give an edge list the header "
                "from,to,probability, or a matrix state names along the top and the left",
            )
        if found:
            return found[0]
    raise faults[0]


def with_tried_advice(read: Callable[[ReadOptions], Loaded], options: ReadOptions) -> Loaded:
    """Read. A fault gets the first of its advice that does make the file readable."""
    with paused_collector():
        try:
            loaded = read(options)
        except AdvisedError as error:
            working = (
                text
                for text, changes in error.advice
                if not changes or _works(read, replace(options, **changes))
            )
            raise InputError(f"{error}{next(working, '')}") from None
    for note in loaded.notes:
        if isinstance(note, Refusal):
            raise InputError(str(note))
    return loaded


def _works(read: Callable[[ReadOptions], Loaded], options: ReadOptions) -> bool:
    try:
        read(options)
    except (InputError, LimitError):
        return False
    return True

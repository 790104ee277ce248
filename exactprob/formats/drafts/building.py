"""From any reader's draft to a checked model, in time linear in the file."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from typing import TypeVar

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, simplest
from exactprob.formats.drafts.choosers import add_choosers, is_game
from exactprob.formats.drafts.done_moves import end_after_done_moves
from exactprob.formats.drafts.draft import Draft, RewardDraft
from exactprob.formats.drafts.grouping import Grouped
from exactprob.formats.drafts.mending import Chances, Mender, Texts
from exactprob.formats.picking import picked
from exactprob.model.builder import ZERO_ID, ModelBuilder
from exactprob.model.model import Distribution, Model, Reward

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

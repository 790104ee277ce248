"""Moves after which nothing is earned, as reinforcement learning marks the end of an episode."""

from array import array
from collections.abc import Mapping
from itertools import compress, count

from exactprob.arithmetic.formulas import Exact
from exactprob.formats.drafts.draft import Draft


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

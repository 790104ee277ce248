"""Moves to a range of states: logged while exploring, then shared through hidden states or written out."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from exactprob.errors import LimitError
from exactprob.model.builder import ModelBuilder
from exactprob.model.model import Model
from exactprob.model.moves import Spread
from exactprob.model.states import State

_MOST_WRITTEN_OUT = 20_000  # moves; so small a game needs no hidden state, and no NumPy


class RangeLog:
    """Until the exploring ends, a move to range r has the target ~r.

    `ranges` has three numbers for each: its field, the state that is its first member, and its width, at
    least 2. `links` has three for each pair of neighbours in a range: the field, the state and the next.
    """

    def __init__(self) -> None:
        self.ranges, self.links = array("i"), array("i")
        self._known: dict[tuple[int, int, int], int] = {}
        self._jumps: dict[int, dict[int, tuple[int, int]]] = {}

    def target(self, spread: Spread, number: Callable[[State], int]) -> int:
        """Number the members in rising order, skipping the stretches that earlier ranges have covered."""
        state = number(spread.member(0))
        if spread.width == 1:
            return state
        key = (spread.field, state, spread.width)
        if key not in self._known:
            self._known[key] = ~(len(self.ranges) // 3)
            self.ranges.extend(key)
            jumps, index, passed = self._jumps.setdefault(spread.field, {}), 0, []
            while index < spread.width - 1:
                passed.append((state, index))
                following, distance = jumps.get(state) or (number(spread.member(index + 1)), 1)
                if state not in jumps:
                    self.links.extend((spread.field, state, following))
                state, index = following, index + distance
            jumps.update((each, (state, index - place)) for each, place in passed)
        return self._known[key]

    def resolved(self, model: Model, max_moves: int) -> Model:
        """The model with every target a state."""
        if not self.ranges:
            return model
        if len(model.targets) > _MOST_WRITTEN_OUT or sum(self.ranges[2::3]) > _MOST_WRITTEN_OUT:
            from exactprob.model.hidden_states import with_hidden_states

            return with_hidden_states(model, self.ranges, self.links, max_moves)
        links = self.links
        following = dict(zip(zip(links[::3], links[1::3], strict=True), links[2::3], strict=True))

        def members(target: int) -> Iterator[int]:
            field, state, width = self.ranges[3 * ~target : 3 * ~target + 3]
            for _ in range(width):
                yield state
                state = following.get((field, state), -1)

        return _written_out(model, lambda target: list(members(target)))


def expanded(model: Model) -> Model:
    """The model without hidden states. The others keep their numbers, and so do their choices."""
    if (hidden := model.hidden) is None:
        return model
    if "expanded" not in vars(model):
        import numpy as np

        shown = model.shown
        targets = np.asarray(model.targets)[: model.first_move[model.first_choice[shown]]]
        count = len(targets) + int((np.asarray(hidden.widths)[targets[targets >= shown] - shown] - 1).sum())
        if count > hidden.max_moves:
            raise LimitError(
                f"this needs each Between written out, which makes {count:,} moves, over the limit of "
                f"{hidden.max_moves:,}; ask for chances, endings, mean steps or rewards by state, "
                "or raise max_states"
            )
        vars(model)["expanded"] = _written_out(model, lambda target: hidden.members_of(target - shown))
    written: Model = vars(model)["expanded"]
    return written


def _written_out(model: Model, members: Callable[[int], Sequence[int]]) -> Model:
    builder, shown = ModelBuilder(), model.shown
    share = cache(lambda chance, width: builder.chance_id(model.chances[chance] / width))
    choice_count = model.first_choice[shown]
    for choice in range(choice_count):
        targets: list[int] = []
        ids: list[int] = []
        for move in range(model.first_move[choice], model.first_move[choice + 1]):
            target = model.targets[move]
            reached = (target,) if 0 <= target < shown else members(target)
            targets += reached
            ids += [share(model.chance_ids[move], len(reached))] * len(reached)
        builder.add_choice(targets, ids)
    moves: dict[str, Any] = {name: getattr(builder, name) for name in ("first_move", "targets", "chance_ids")}
    reward = model.default_reward
    return replace(
        model,
        **moves,
        states=model.shown_states,
        first_choice=model.first_choice[: shown + 1],
        chances=builder.chances,
        choosers=model.choosers[:shown],
        choice_names=model.choice_names[:choice_count],
        default_reward=reward and replace(reward, by_state=dict(reward.by_state)),
        hidden=None,
    )

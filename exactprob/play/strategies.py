"""The chain that a game becomes when the players follow a strategy."""

from array import array
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from exactprob.errors import InputError, a_type
from exactprob.linear.masks import Mask
from exactprob.model.builder import ModelBuilder
from exactprob.model.model import NOBODY, Indices, Model, Reward
from exactprob.model.selection import call
from exactprob.model.states import State, is_hashable, mention, suggestion
from exactprob.play.arena import Arena


def chain_of_all(arena: Arena, strategy: Indices, moving: Mask, rewards: Mapping[str, Reward]) -> Model:
    """With all the game's states. Those that are not moving become endings."""
    first, targets, chance_ids = arena.rows(strategy, moving)
    taken = {choice: state for state, choice in enumerate(strategy) if moving[state]} if rewards else {}
    same = dict(enumerate(range(arena.size))) if rewards else {}
    return replace(
        arena.model,
        first_choice=array("i", range(arena.size + 1)),
        first_move=first,
        targets=targets,
        chance_ids=chance_ids,
        choosers=b"",
        choice_names=(),
        rewards={name: _chosen_reward(reward, taken, same) for name, reward in rewards.items()},
    )


def chain_of_reached(model: Model, strategy: object) -> Model:
    """With the states that a user's strategy reaches. It is asked about no others."""
    choose, builder = _chooser(model, strategy), ModelBuilder()
    order = list(dict.fromkeys(state for start in model.starts for state in start))
    numbers, taken = {state: number for number, state in enumerate(order)}, {}
    ids = [builder.chance_id(chance) for chance in model.chances]
    for number, state in enumerate(order):
        choice = choose(state)
        for target in model.successors(choice):
            if numbers.setdefault(target, len(order)) == len(order):
                order.append(target)
        taken[choice] = number
        chances = model.chance_ids[model.first_move[choice] : model.first_move[choice + 1]]
        builder.add_choice(
            [numbers[each] for each in model.successors(choice)], [ids[each] for each in chances]
        )
    return builder.build(
        [model.states[state] for state in order],
        [{numbers[state]: chance for state, chance in start.items()} for start in model.starts],
        labels={
            label: frozenset(numbers[state] for state in states if state in numbers)
            for label, states in model.labels.items()
        },
        rewards={name: _chosen_reward(reward, taken, numbers) for name, reward in model.rewards.items()},
        reward_aliases=model.reward_aliases,
        unreached=model.unreached.union(
            name for state, name in enumerate(model.states) if state not in numbers
        ),
    )


def _chooser(model: Model, strategy: object) -> Callable[[int], int]:
    """From the number of a state to that of its choice. A state with one choice need not be named."""
    if not isinstance(strategy, Mapping) and not callable(strategy):
        raise InputError(
            f"a strategy is a mapping or a function from state to choice, not {a_type(strategy)}"
        )

    def named(state: State, names: Sequence[State]) -> object:
        if not isinstance(strategy, Mapping):
            return call("strategy", strategy, state)
        try:
            return strategy[state]
        except KeyError:
            known = " or ".join(map(mention, names[:6])) + (" or ..." if len(names) > 6 else "")
            raise InputError(f"the strategy has no choice for {mention(state)}; give it {known}") from None

    def choose(state: int) -> int:
        choices = model.choices(state)
        if len(choices) == 1 or model.choosers[state] == NOBODY or state in model.endings:
            return choices.start
        names = model.choice_names[choices.start : choices.stop]
        name = named(model.states[state], names)
        if not is_hashable(name) or name not in names:
            raise InputError(
                f"the strategy picks the unknown choice {mention(name)} at {mention(model.states[state])}"
                f"{suggestion(name, names)}"
            )
        return choices[names.index(name)]

    return choose


def _chosen_reward(reward: Reward, taken: Mapping[int, int], numbers: Mapping[int, int]) -> Reward:
    """`taken` has the chain's state for each choice that is taken, and `numbers` that for each state."""
    by_state = {numbers[state]: amount for state, amount in reward.by_state.items() if state in numbers}
    for choice, amount in reward.by_choice.items():
        if choice in taken:
            by_state[taken[choice]] = by_state.get(taken[choice], 0) + amount
    by_move = {
        (taken[choice], numbers[target]): amount
        for (choice, target), amount in reward.by_move.items()
        if choice in taken and target in numbers
    }
    by_state = {state: amount for state, amount in by_state.items() if amount}
    return Reward(by_state, by_move, each_step=reward.each_step)

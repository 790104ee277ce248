"""Targets and rewards, from the ways that users name them."""

import copy
import inspect
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import chain
from typing import Any

from exactprob.arithmetic.formulas import Exact
from exactprob.arithmetic.grammar import is_name
from exactprob.arithmetic.inputs import is_sympy, read_exact
from exactprob.chains.exploration import failure
from exactprob.chains.graph import Graph, Reward
from exactprob.chains.states import State, is_hashable, mention, suggestion
from exactprob.errors import InputError


def select_targets(graph: Graph, target: Any) -> frozenset[int]:
    """A state, a label, a predicate on states, or a list, set or range of those."""
    if isinstance(target, str) and target in graph.labels:
        if target.isdigit() and target in graph.numbers:
            raise InputError(f"the target {mention(target)} is both a state and a label")
        return graph.labels[target]
    if is_hashable(target):
        if target in graph.numbers:
            return frozenset([graph.numbers[target]])
        if target in graph.unreached:
            return frozenset()
    if callable(target) and not is_sympy(target):
        return frozenset(
            number for number, state in enumerate(graph.states) if _call("target", target, state)
        )
    if isinstance(target, Iterable) and not isinstance(target, (str, bytes, tuple)):
        return frozenset().union(*(select_targets(graph, each) for each in target))
    raise InputError(
        f"unknown target {mention(target)}{suggestion(target, chain(graph.labels, graph.states))}"
    )


def select_reward(graph: Graph, reward: Any) -> Reward:
    """A file's reward by name, an amount for every step, a mapping from states, or a function."""
    if reward is None or (
        isinstance(reward, str) and graph.rewards and (reward in graph.rewards or is_name(reward))
    ):
        return named_reward(graph, reward)
    if isinstance(reward, Mapping):
        for state in reward:
            if state not in graph.numbers and state not in graph.unreached:
                raise InputError(
                    f"a reward names the unknown state {mention(state)}{suggestion(state, graph.states)}"
                )
        if not hasattr(reward, "__missing__"):
            amounts = {graph.numbers[s]: _amount(reward[s], s) for s in reward if s in graph.numbers}
            return Reward(by_state=_without_zeros(amounts))
        reward = copy.copy(reward).__getitem__  # a defaultdict has an amount for every state
    moving = [number for number, successors in enumerate(graph.successors) if successors]
    if not callable(reward) or is_sympy(reward):
        return Reward(by_state=_without_zeros(dict.fromkeys(moving, read_exact(reward))))

    def paid(*numbers: int) -> Exact:
        states = [graph.states[number] for number in numbers]
        return _amount(_call("reward", reward, *states), states[0])

    if _takes_a_move(reward):
        moves = ((source, target) for source in moving for target in graph.successors[source])
        return Reward(by_move=_without_zeros({move: paid(*move) for move in moves}))
    return Reward(by_state=_without_zeros({number: paid(number) for number in moving}))


def named_reward(graph: Graph, name: str | None) -> Reward:
    """The reward of that name, or the only one."""
    if not graph.rewards:
        raise InputError(
            "the chain has no rewards; give a file a reward column, or pass the rewards in Python"
        )
    if name is None:
        if len(graph.rewards) > 1:
            raise InputError(
                f"the chain has several rewards; name one of {', '.join(map(mention, graph.rewards))}"
            )
        return next(iter(graph.rewards.values()))
    if name not in graph.rewards:
        raise InputError(f"unknown reward {mention(name)}{suggestion(name, graph.rewards)}")
    return graph.rewards[name]


def _call(role: str, function: Callable[..., Any], *states: State) -> Any:
    try:
        return function(*states)
    except Exception as error:
        raise failure(role, states[0], error) from error


def _takes_a_move(function: Callable[..., Any]) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some built-ins have no signature
        return False
    positional = (
        each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    )
    return sum(each.default is each.empty for each in positional) == 2


def _amount(value: Any, state: Hashable) -> Exact:
    try:
        return read_exact(0 if value is None else value)
    except InputError as error:
        raise InputError(f"in the reward of {mention(state)}, {error}") from None


def _without_zeros(amounts: dict[Any, Exact]) -> dict[Any, Exact]:
    return {key: amount for key, amount in amounts.items() if amount}

"""Targets, rewards and payoffs, from the ways that users name them."""

import copy
import unicodedata
from array import array
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, compress
from typing import Any, Protocol, runtime_checkable

from gmpy2 import mpq

from exactprob.base.errors import InputError, UnsettledError, a_type
from exactprob.base.tuning import chooses
from exactprob.explore.explorer import Function, argument_count, call, required_parameters
from exactprob.model.columns import Column
from exactprob.model.masks import Mask, difference, mask_of, members
from exactprob.model.model import Model, Reward
from exactprob.model.moves import range_count
from exactprob.model.states import IndexedStates, State, is_hashable, mention, suggestion
from exactprob.numbers.formulas import Exact
from exactprob.numbers.parsing import is_function, is_name, read_exact
from exactprob.numbers.rationals import read_integer
from exactprob.questions.process import Process, check_loops, paying_loops, with_loops_played

_MOST_ENDINGS_ASKED = 1_000
_UNKEYED = "leave it out, or pass the mapping's .get"
_CHOICE_WORDS = ("c", "pick", "move", "option", "decision", "play", "bet")


@runtime_checkable
class _Defaulting(Protocol):
    """A mapping that has an amount for every state, as a defaultdict has."""

    def __missing__(self, state: State, /) -> object: ...


def read_targets(process: Process, options: Mapping[str, object]) -> frozenset[int] | None:
    return None if (target := options.get("target")) is None else select_targets(process.model, target)


def read_within(options: Mapping[str, object]) -> int | None:
    return None if (steps := options.get("within")) is None else read_integer(steps, "within", least=0)


def read_groups(process: Process, states: Iterable[int], by: object) -> Mapping[Hashable, Sequence[int]]:
    """Each state with its copies, or together those that `by` maps to the same value."""
    model = process.model
    if by is None and model.original is None:
        return {model.states[s]: (s,) for s in states}
    numbers = list(states) if model.original is None else sorted(states, key=model.original_of)
    keys: Iterable[Hashable] = map(model.states.__getitem__, numbers)
    if callable(by):
        keys = _results("labels", by, partial(_group_of, by), model, numbers)
    elif by is not None:
        raise InputError(f"by must be a function of the state, not {a_type(by)}")
    groups: dict[Hashable, list[int]] = {}
    for number, key in zip(numbers, keys, strict=True):
        groups.setdefault(key, []).append(number)
    return groups


def _group_of(by: Function, state: State) -> Any:
    if not is_hashable(group := call("by", by, state)):
        found = f"{a_type(group)} at state {mention(state)}"
        raise InputError(f"by must give hashable values, such as tuples, not {found}")
    return group


def read_reward(
    process: Process,
    written: object,
    targets: frozenset[int] | None,
    within: int | None,
    discount: mpq | None = None,
) -> tuple[Process, Reward]:
    """Also the process that earns it. Under a step limit or a discount, that plays the loops that pay.

    One amount for every step is written on no loop. It counts the game's steps, unless they are discounted.
    """
    is_limited = discount is not None or within is not None
    process = process.expanded if needs_moves(written) or is_limited else process
    model = with_loops_played(process.model) if is_limited else process.model
    reward = select_reward(model, written)
    loops = paying_loops(process.model, reward)
    if is_limited and (loops or (discount is not None and reward.each_step)):
        process = replace(process, model=model)
    elif loops and not reward.is_clock(model):
        moving = difference(process.possible, process.mask(targets or ()))
        check_loops(model, list(filter(moving.__getitem__, loops)), moving, process.start_mask)
    return process, reward


def read_payoff(process: Process, payoff: object, stops: frozenset[int]) -> Mapping[int, Exact]:
    """What each of the stops pays, without zeros."""
    paid = frozenset(filter(process.present.__getitem__, stops))
    if not isinstance(payoff, Mapping):
        return select_payoff(process.model, payoff, paid)
    # A mapping may also name the endings that a condition has ruled out.
    amounts = select_payoff(process.model, payoff, stops | process.model.endings)
    return {state: amounts[state] for state in paid.intersection(amounts)}


def as_known(name: Any, *known: Container[Any]) -> Any:
    """A name as it is, or else with its accents composed, as the names in files are."""
    if not isinstance(name, str) or any(name in each for each in known):
        return name
    return unicodedata.normalize("NFC", name)


def select_targets(model: Model, target: Any, role: str = "target") -> frozenset[int]:
    """A state, a label, a predicate on states, or a list, set or range of those. Errors name the role."""
    if model.original is not None:
        return in_copies(select_targets(model.original, target, role), model.original, model)
    target = as_known(target, model.labels, model.numbers, model.unreached)
    if isinstance(target, str) and target in model.labels:
        own = model.numbers.get(target)
        if own is not None and (target.isdigit() or own not in model.labels[target]):
            raise InputError(f"the {role} {mention(target)} is both a state and a label; rename one")
        return model.labels[target]
    if is_hashable(target):
        if target in model.numbers:
            number = model.numbers[target]
            return frozenset([number, model.done_endings.get(number, number)])
        if target in model.unreached:
            return frozenset()
    if is_function(target):
        meets = _column("truths", target, lambda s: bool(call(role, target, s)), model, model.shown_mask)
        found = frozenset(meets)
        done = [ending for state, ending in model.done_endings.items() if state in found]
        return found.union(done) if done else found
    if isinstance(target, Iterable) and not isinstance(target, (str, bytes, tuple)):
        return frozenset().union(*(select_targets(model, each, role) for each in target))
    if range_count(target):
        raise InputError(f"the {role} {mention(target)} holds a Between; pass a list or a range of states")
    advice = (
        "to explore from there too, use Chain.from_starts"
        if role == "start"
        else f"if you mean it, pass the predicate lambda state: state == {mention(target)}, whose chance is 0"
    )
    raise _unknown(model, f"unknown {role}", target, chain(model.labels, model.states), advice)


def _unknown(model: Model, words: str, state: State, known: Iterable[State], advice: str) -> InputError:
    """The advice is for a state that the rules may have, although play never reaches it."""
    hint = suggestion(state, known)
    if model.is_explored and "did you mean" not in hint and is_hashable(state):
        hint = f", which is never reached{hint}; {advice}"
    return InputError(f"{words} {mention(state)}{hint}")


def in_copies(states: Iterable[int], original: Model, model: Model) -> frozenset[int]:
    """All the model's copies of those states of the original."""
    return frozenset(copy for state in states for copy in range(state, model.shown, original.shown))


def needs_moves(reward: object) -> bool:
    """Whether it is a function of the next state too, which needs a model without hidden states."""
    return argument_count(reward) in (2, 3)


def select_reward(model: Model, reward: Any) -> Reward:
    """A file's reward or its name, an amount for every step, a mapping from states, or a function."""
    if model.original is not None:
        origins = list(map(model.original_of, range(model.shown)))
        return select_reward(model.original, reward).copied(model, origins, origins)
    reward = as_known(reward, model.rewards, model.reward_aliases)
    names = {*model.rewards, *model.reward_aliases}
    if reward is None or (isinstance(reward, str) and model.rewards and (reward in names or is_name(reward))):
        reward = named_reward(model, reward)
    if isinstance(reward, Reward):
        return _earnable(model, reward)
    if isinstance(reward, Mapping):
        keys = {as_known(key, model.numbers, model.unreached): key for key in reward}
        for state in keys:
            if state not in model.numbers and state not in model.unreached:
                raise _unknown(model, "a reward names the unknown state", state, model.states, _UNKEYED)
        if not isinstance(reward, _Defaulting):
            amounts = {model.numbers[s]: _amount(reward[keys[s]], s) for s in keys if s in model.numbers}
            return _earnable(model, Reward({state: amount for state, amount in amounts.items() if amount}))
        reward = copy.copy(reward).__getitem__  # looking a state up may add it
    if not is_function(reward):
        return Reward(each_step=read_exact(reward))
    selected = _called_reward(model, reward)
    if not (selected.by_state or selected.by_move) and len(model.endings) < model.shown:
        _check_unpaid(model, reward)
    return selected


def _earnable(model: Model, reward: Reward) -> Reward:
    """Refuse an amount on a state with no move. A play's own reward was checked in its game."""
    if reward.by_state and reward is not model.default_reward:
        for state in sorted(s for s in model.endings if s in reward.by_state and not model.has_moves(s)):
            if state < model.explored:
                raise _unearned(model, f"the reward of the ending {mention(model.states[state])}")
    return reward


def _unearned(model: Model, subject: str) -> InputError:
    method, ask = ("solve", "") if model.choosers else ("score", "--ask score ")
    return UnsettledError(
        f"{subject} is never earned, since no step leaves an ending",
        f"make it 0 and give it as a payoff, with {method}(reward=..., payoff=...)"
        + ", or alone with expected_payoff" * (not model.choosers),
        f"make it 0 and give it as a payoff, with {ask}--reward NAME --payoff ENDING=VALUE",
    )


def _check_unpaid(model: Model, reward: Function) -> None:
    """Refuse a function that is 0 for every step, if it pays an ending or names a choice as its argument."""
    _, *others = required_parameters(reward) or [""]
    if model.choosers and len(others) == 1 and others[0].lower() in _CHOICE_WORDS:
        raise InputError(
            "the reward function is 0 for every step; its two arguments are the state and the next state, "
            "so for the choice take three: the state, the choice and the next state"
        )
    endings = () if others else sorted(filter(model.explored.__gt__, model.endings))
    for ending in endings[:_MOST_ENDINGS_ASKED]:
        try:
            amount = _amount(call("reward", reward, model.states[ending]), ending)
        except InputError:  # it need not accept an ending
            continue
        if amount:
            raise _unearned(model, "the reward, which pays only at endings,")


def select_payoff(model: Model, payoff: Any, endings: Collection[int]) -> Mapping[int, Exact]:
    """What each ending pays, without zeros: from a mapping of endings or labels, or a function of them."""
    if model.original is not None:
        own = select_payoff(model.original, payoff, set(map(model.original_of, endings)))
        return {state: own[model.original_of(state)] for state in in_copies(own, model.original, model)}
    if isinstance(payoff, Mapping):
        amounts: dict[int, Exact] = {}
        for key, amount in payoff.items():
            for state in _paid_endings(model, key, endings):
                if state in amounts:
                    raise InputError(f"the ending {mention(model.states[state])} is given two payoffs")
                amounts[state] = _amount(amount, key, "payoff")
        if not isinstance(payoff, _Defaulting):
            return {state: amount for state, amount in amounts.items() if amount}
        payoff = copy.copy(payoff).__getitem__
    if not is_function(payoff):
        raise InputError(f"a payoff is a mapping or a function of the ending, not {a_type(payoff)}")
    return _column("amounts", payoff, _paying(payoff, "payoff"), model, mask_of(model.size, endings))


def _paid_endings(model: Model, key: State, endings: Collection[int]) -> frozenset[int]:
    key = as_known(key, model.numbers, model.labels, model.unreached)
    if key not in model.numbers and key not in model.labels and key not in model.unreached:
        known = chain(model.labels, (model.states[ending] for ending in endings))
        raise _unknown(model, "a payoff names the unknown state", key, known, _UNKEYED)
    states = select_targets(model, key)
    states -= {state for state in states if state in model.done_endings and state not in endings}
    if (moving := min(states.difference(endings), default=None)) is not None:
        raise InputError(
            f"a payoff is for an ending, and the game goes on from {mention(model.states[moving])}; "
            "what a step earns is a reward"
        )
    return states


def _called_reward(model: Model, reward: Function) -> Reward:
    """A function of the state; of it and the next; or, in a game, of the state, the choice and the next."""
    count, paid = argument_count(reward, bool(model.choosers)), _paying(reward)
    moving = difference(model.shown_mask, mask_of(model.size, model.endings))
    if count == 3 and not model.choosers:
        raise InputError(
            "a chain has no choices, so its reward is a function of the state, or of it and the next state; "
            "look the choice up in your strategy"
        )
    if count not in (2, 3):
        return Reward(_column("amounts", reward, paid, model, moving))
    assert not model.hidden
    sources, choices, targets = array("i"), array("i"), array("i")
    for state in members(moving):
        for choice in model.choices(state):
            targets.extend(own := model.successors(choice))
            sources.extend([state] * len(own))
            choices.extend([choice] * len(own))
    amounts = _results("amounts", reward, paid, model, sources, *[choices] * (count - 2), targets)
    moves = zip(choices, targets, amounts, strict=True)
    return Reward(by_move={(choice, target): amount for choice, target, amount in moves if amount})


def mean_reward(model: Model, reward: Any) -> Reward | None:
    """A function of the next state as its mean by state, if that spares writing the ranges out."""
    if not model.hidden or argument_count(reward) != 2:
        return None
    from exactprob.explore.calls import separated_means

    means = separated_means(reward, partial(_results, "amounts", reward, _paying(reward), model), model)
    return None if means is None else Reward(means)


def _paying(function: Function, role: str = "reward") -> Callable[..., Exact]:
    read = lru_cache(maxsize=1024, typed=True)(read_exact)

    def paid(state: State, *rest: Hashable) -> Exact:
        amount = call(role, function, state, *rest)
        return read(amount) if type(amount) is int else _amount(amount, state, role)

    return paid


def _column(kind: str, function: Function, real: Function, model: Model, among: Mask) -> Column:
    """The amounts or the truths of a function, at the marked states. `real` calls it and reads the result."""
    if _is_compiled(model, among.count(1)):
        from exactprob.explore.calls import compiled_column

        if (column := compiled_column(kind, function, real, model, among)) is not None:
            return column
    states = compress(model.states, among)
    return Column.of(len(among), dict(zip(members(among), map(real, states), strict=True)))


def _results(kind: str, function: Function, real: Function, model: Model, *numbers: Any) -> Iterator[Any]:
    """The same, call by call. The numbers are of states, but the middle of three are of choices."""
    if _is_compiled(model, len(numbers[0])):
        from exactprob.explore.calls import compiled_calls

        if calls := compiled_calls(kind, function, real, model, *numbers):
            return map(calls.values.__getitem__, calls.ids.tolist())
    states = model.states
    take = states.take if isinstance(states, IndexedStates) else partial(map, states.__getitem__)
    columns = list(map(take, numbers[:: 2 if len(numbers) == 3 else 1]))
    columns[1:1] = [map(model.choice_names.__getitem__, each) for each in numbers[1:-1]]
    return map(real, *columns)


def _is_compiled(model: Model, calls: int) -> bool:
    return calls > 0 and chooses("compiled_calls", calls) and isinstance(model.states, IndexedStates)


def named_reward(model: Model, name: str | None) -> Reward:
    """The reward of that name, or the only one."""
    if name is None and model.reward_refusal:
        raise InputError(model.reward_refusal)
    if name is None and model.default_reward is not None:
        return model.default_reward
    subject, names = "game" if model.choosers else "chain", ", ".join(map(mention, model.rewards))
    if not model.rewards:
        advice = "give a file a reward column, or pass the rewards in Python"
        raise InputError(f"the {subject} has no rewards; {advice}")
    if name is None and len(model.rewards) > 1:
        raise InputError(f"the {subject} has several rewards; name one of {names}")
    if name is None:
        return next(iter(model.rewards.values()))
    name = as_known(name, model.rewards, model.reward_aliases)
    name = model.reward_aliases.get(name, name)
    if name not in model.rewards:
        raise InputError(f"unknown reward {mention(name)}{suggestion(name, model.rewards)}")
    return model.rewards[name]


def _amount(value: Any, state: Hashable, role: str = "reward") -> Exact:
    try:
        return mpq(value) if type(value) is int else read_exact(0 if value is None else value)
    except InputError as error:
        raise InputError(f"in the {role} of {mention(state)}, {error}") from None

"""Following a strategy: as a chain, at random, and as the proof that it is best."""

import math
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import NamedTuple, TypeVar

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, a_type
from exactprob.linear.domains import Fractions
from exactprob.linear.ladder import Infinity
from exactprob.linear.system import CHANCE, SolvedSystem, Unknown
from exactprob.model import masks
from exactprob.model.model import NOBODY, Distribution, Hidden, Model, ModelBuilder, Reward
from exactprob.model.states import State, is_hashable, mention, suggestion
from exactprob.play.evaluation import Evaluation, Solution
from exactprob.play.objective import Aim, in_each_copy, labelled
from exactprob.questions.endings import MEAN_PAYOFF
from exactprob.questions.estimates import Estimate, Trial
from exactprob.questions.lengths import STEPS
from exactprob.questions.occupancy import MEAN_REWARD, TotalReward
from exactprob.questions.process import Process, paying_loops
from exactprob.questions.question import read_form
from exactprob.questions.selection import as_known, call
from exactprob.questions.simulation import Walker

# The chain that a game becomes when the players follow a strategy.


Value = TypeVar("Value")


def chain_of_all(model: Model, solution: Solution, looping: Iterable[int] = ()) -> Model:
    """The solution's policy in its model, with all the states. Only the moving and looping keep moves."""
    arena, policy = solution.arena, solution.policy
    moving = masks.union(solution.objective.moving, masks.mask_of(arena.size, looping))
    first, targets, chance_ids = arena.rows(policy, moving, model)
    has_rewards = model.rewards or model.default_reward
    taken = dict(zip(compress(policy, moving), masks.members(moving), strict=True)) if has_rewards else {}
    stopped = set(filter(model.has_moves, masks.members(masks.complement(moving)))) if has_rewards else set()

    def chosen(reward: Reward) -> Reward:
        if any(map(reward.by_state.__contains__, stopped)):
            kept = {state: amount for state, amount in reward.by_state.items() if state not in stopped}
            reward = replace(reward, by_state=kept)
        return _chosen_reward(reward, taken)

    default = model.default_reward and chosen(model.default_reward)
    return replace(
        model,
        first_choice=array("i", range(arena.size + 1)),
        first_move=first,
        targets=targets,
        chance_ids=chance_ids,
        choosers=b"",
        choice_names=(),
        rewards={
            name: default if default and reward is model.default_reward else chosen(reward)
            for name, reward in model.rewards.items()
        },
        default_reward=default,
    )


def chain_of_play(solution: Solution) -> Model:
    """The play's reward and discount are the chain's defaults."""
    objective, refusal = solution.objective, solution.objective.start_refusal
    model, game = labelled(objective), (objective.base or objective).model
    if objective.reward is not None:
        own, rewards = in_each_copy(objective, objective.reward), model.rewards
        if all(objective.reward is not each for each in game.rewards.values()):
            rewards = rewards if rewards and objective.key == "steps" else {**rewards, "reward": own}
        model = replace(model, rewards=rewards, default_reward=own)
    is_plain_chance = objective.aim is Aim.REACH and objective.horizon.discount is None
    # A loop that pays must stay, or the chain's totals would pass it over.
    paying = (paying_loops(model, reward) for reward in model.rewards.values() if not reward.is_clock(model))
    looping = [s for loops in paying for s in loops if not (objective.has_target and objective.targets[s])]
    chain = replace(
        chain_of_all(model, solution, looping),
        discount=game.discount if is_plain_chance else objective.horizon.discount,
        is_start_assumed=False,
        start_refusal=refusal and f"{refusal}; a chain answers from every state with from_states()",
        unsettled={},
    )
    asked = objective.moving if refusal else objective.start_mask
    if objective.aim is Aim.COST and 1 in masks.intersection(asked, solution.regions.infinite):
        with suppress(InputError):
            totals = TotalReward.ask(Process.of(chain), {}).answers(read_form(None, 1))
            if [total[TotalReward.name] for total in totals] == [Infinity.PLUS]:
                return chain
        cause = (
            "the play's total is infinite, since it may miss the target, but a chain's stops at any ending"
        )
        return replace(chain, reward_refusal=f"{cause}; for that total, pass the reward")
    return chain


def chain_of_reached(model: Model, strategy: object) -> Model:
    """With the states that a user's strategy reaches. It is asked about no others."""
    choose, builder = _chooser(model, strategy), ModelBuilder()
    order = list(dict.fromkeys(state for start in model.starts for state in start))
    met, policy = set(order), {}
    for state in order:
        policy[state] = choose(state)
        for target in model.successors(policy[state]):
            if target not in met:
                met.add(target)
                order.append(target)
    order.sort(key=model.shown.__le__)  # hidden states stay last
    numbers = {state: number for number, state in enumerate(order)}
    taken, own_id = (
        {policy[state]: numbers[state] for state in order},
        cache(lambda number: builder.chance_id(model.chances[number])),
    )
    for choice in taken:
        chances = model.chance_ids[model.first_move[choice] : model.first_move[choice + 1]]
        builder.add_choice([numbers[each] for each in model.successors(choice)], list(map(own_id, chances)))
    chain = builder.build(
        [model.states[state] for state in order],
        [{numbers[state]: chance for state, chance in start.items()} for start in model.starts],
        labels={
            label: frozenset(numbers[state] for state in states if state in numbers)
            for label, states in model.labels.items()
        },
        rewards={name: _chosen_reward(reward, taken, numbers) for name, reward in model.rewards.items()},
        reward_aliases=model.reward_aliases,
        unreached=model.unreached.union(
            name for state, name in enumerate(model.shown_states) if state not in numbers
        ),
    )
    done = {numbers[name]: numbers[end] for name, end in model.done_endings.items() if {name, end} <= met}
    hidden = _reached_hidden(model, chain, numbers)
    chain = replace(chain, discount=model.discount, unsettled=model.unsettled)
    return replace(chain, done_endings=done, is_explored=model.is_explored, hidden=hidden)


def _reached_hidden(model: Model, chain: Model, numbers: Mapping[int, int]) -> Hidden | None:
    """A member that is not reached lies in no range that is."""
    kept = [state - model.shown for state in numbers if state >= model.shown]
    if not kept or model.hidden is None:
        return None
    _, members, *spans, max_moves = model.hidden
    begins, widths = (array("i", map(each.__getitem__, kept)) for each in spans)
    renumbered = array("i", [numbers.get(state, 0) for state in members])
    return Hidden(chain.states[: -len(kept)], renumbered, begins, widths, max_moves)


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
        if len(choices) == 1 or model.choosers[state] == NOBODY:
            return choices.start
        matters = state not in model.endings or _loops_differ(model, state)
        return asked(state, choices) if matters else choices.start

    def asked(state: int, choices: range) -> int:
        names = model.choice_names[choices.start : choices.stop]
        name = as_known(named(model.states[state], names), names)
        if not is_hashable(name) or name not in names:
            raise InputError(
                f"the strategy picks the unknown choice {mention(name)} at {mention(model.states[state])}"
                f"{suggestion(name, names)}"
            )
        return choices[names.index(name)]

    return choose


def _loops_differ(model: Model, state: int) -> bool:
    """Whether it matters, under a discount or a step limit, which of an ending's loops is played."""
    return any(
        len(
            {(each.by_choice.get(choice, 0), *each.lottery(choice, state)) for choice in model.choices(state)}
        )
        > 1
        for each in model.rewards.values()
    )


def _chosen_reward(
    reward: Reward, taken: Mapping[int, int], numbers: Mapping[int, int] | None = None
) -> Reward:
    """`taken` has the chain's state for each choice that is taken, and `numbers` any new state numbers."""

    def by_move(amounts: Mapping[tuple[int, int], Value]) -> dict[tuple[int, int], Value]:
        return {
            (taken[choice], target if numbers is None else numbers[target]): amount
            for (choice, target), amount in amounts.items()
            if choice in taken and (numbers is None or target in numbers)
        }

    by_state = reward.by_state
    if numbers is not None:
        by_state = {numbers[state]: amount for state, amount in by_state.items() if state in numbers}
    if reward.by_choice:
        sums = dict(by_state)
        for choice in reward.by_choice.keys() & taken.keys():
            sums[taken[choice]] = sums.get(taken[choice], 0) + reward.by_choice[choice]
        by_state = {state: amount for state, amount in sums.items() if amount}
    return replace(
        reward,
        by_state=by_state,
        by_move=by_move(reward.by_move),
        by_choice={},
        lotteries=by_move(reward.lotteries),
    )


# Playing a best strategy at random.


def estimate_value(solution: Solution, start: Distribution, trial: Trial) -> Estimate:
    """A game that can no longer reach its goal is cut off, and a discount cuts games off at random."""
    objective = solution.objective
    solution.check_valued(list(start))
    solution.check_attained(start)
    reward = objective.earned and in_each_copy(objective, objective.earned)
    process = Process.of(chain_of_all(replace(objective.model, rewards={}, default_reward=reward), solution))
    stops = final = masks.complement(objective.moving)
    if objective.aim is Aim.REACH or not objective.horizon.is_limited:
        stops = objective.targets
        final = masks.union(stops, masks.complement(process.system.leading_to(stops)))
    walker = Walker(process, trial, process.model.default_reward, discount=objective.horizon.discount)
    if objective.aim is Aim.REACH:
        return trial.share(sum(game.last >= 0 and stops[game.last] for game in walker.games(start, final)))

    def payoff(last: int) -> float:
        if last < 0:
            return 0
        return objective.float_amounts[objective.payoff_ids[last]] if stops[last] else math.inf

    return trial.mean(Counter(game.total + payoff(game.last) for game in walker.games(start, final)))


def sole_start(starts: Sequence[Distribution]) -> Distribution:
    if len(starts) > 1:
        raise InputError(
            "a simulation needs one start, and this game has several; choose one with --start or state="
        )
    return starts[0]


# The proof of best play for a small game, as data: the policy's equations, and every choice's worth.


MOST_EXPLAINED_CHOICES = 4 * limits.MAX_EXPLAINED_STATES

_DISCOUNTED = Unknown("v", "the discounted value")
_UNKNOWNS = {"probability": CHANCE, "steps": STEPS, "reward": MEAN_REWARD}


class Worth(NamedTuple):
    """A choice is worth its gain plus the sum of chance times value over its terms, or an infinity."""

    choice: int
    gain: mpq
    terms: Sequence[tuple[mpq, mpq]]
    total: mpq | float


class PlayDerivation(NamedTuple):
    """`decisions` has the states with several choices and a finite value, each with its choices' worths."""

    systems: Sequence[SolvedSystem]
    decisions: dict[int, list[Worth]]


def is_explainable(solution: Solution) -> bool:
    shown, first = solution.model.shown, solution.model.first_choice
    return shown <= limits.MAX_EXPLAINED_STATES and first[shown] <= MOST_EXPLAINED_CHOICES


def derive(solution: Solution) -> PlayDerivation | None:
    """None for a game past the limits. The equations also cover the states that the graph settles."""
    arena, objective, model = solution.arena, solution.objective, solution.arena.model
    if not is_explainable(solution):
        return None
    moving = masks.intersection(objective.moving, solution.finite)
    regions = replace(solution.regions, open=moving, settled_ids=objective.payoff_ids)
    evaluation, systems = Evaluation(arena, objective, regions, solution.policy), list[SolvedSystem]()
    is_mixed = objective.aim is Aim.TOTAL and objective.reward is not None and objective.has_payoff
    unknown = MEAN_REWARD if is_mixed else _UNKNOWNS.get(objective.key, MEAN_PAYOFF)
    if objective.horizon.discount is not None:
        unknown = _DISCOUNTED
    values = Fractions(systems).solve(evaluation.system, evaluation.gains, solution.finite, unknown)

    def worth(choice: int) -> Worth:
        gain = objective.amounts[objective.gain_ids[choice]]
        if infinity := solution.infinity_of(choice):
            return Worth(choice, gain, (), infinity.value)
        terms = [(chance, values[target]) for target, chance in model.moves(choice)]
        return Worth(choice, gain, terms, sum((chance * value for chance, value in terms), gain))

    deciding = (state for state in masks.members(moving) if len(model.choices(state)) > 1)
    return PlayDerivation(systems, {state: list(map(worth, model.choices(state))) for state in deciding})

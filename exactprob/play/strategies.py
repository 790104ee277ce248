"""Following a strategy: as a chain, and at random."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from typing import Any

from gmpy2 import mpq

from exactprob.base.errors import InputError, a_type
from exactprob.explore.explorer import call
from exactprob.linear.ladder import Form
from exactprob.model import masks
from exactprob.model.model import NOBODY, Distribution, Model, ModelBuilder, Reward
from exactprob.model.states import State, is_hashable, mention, suggestion
from exactprob.numbers.answers import Estimate
from exactprob.play.objective import Aim, Objective
from exactprob.play.solution import Solution
from exactprob.questions.estimates import Trial, Walker
from exactprob.questions.occupancy import NO_GAMES, TotalReward
from exactprob.questions.process import Process
from exactprob.questions.question import read_form
from exactprob.questions.selection import as_known, in_copies, select_targets


def chain_of_play(solution: Solution) -> Model:
    """The play's reward and discount are the chain's defaults."""
    objective, refusal = solution.objective, solution.objective.start_refusal
    game, reward = (objective.base or objective).model, objective.reward
    rewards = dict(game.rewards)
    is_unnamed = all(reward is not each for each in rewards.values())
    if reward is not None and is_unnamed and not (rewards and objective.key == "steps"):
        rewards["reward"] = reward
    # A loop that pays must stay, or the chain's totals would pass it over.
    paying = () if objective.base else rewards.values()
    looping = [state for each in paying for state in objective.paying_loops_of(each)]
    is_plain_chance = objective.aim is Aim.REACH and objective.horizon.discount is None
    chain = replace(
        _chain_of_all(solution, rewards, reward or objective.model.default_reward, looping),
        labels=_labels(objective),
        reward_aliases=game.reward_aliases,
        discount=game.discount if is_plain_chance else objective.horizon.discount,
        is_start_assumed=False,
        start_refusal=refusal and f"{refusal}; a chain answers from every state with from_states()",
        unsettled={},
    )
    if objective.aim is Aim.COST and 1 in masks.intersection(objective.asked, solution.regions.infinite):
        with suppress(InputError):
            totals = TotalReward.ask(Process.of(chain), {}).answers(read_form(None, 1))
            if [total[TotalReward.name] for total in totals] == [math.inf]:
                return chain
        cause = (
            "the play's total is infinite, since it may miss the target, but a chain's stops at any ending"
        )
        return replace(chain, reward_refusal=f"{cause}; for that total, pass the reward")
    return chain


def _chain_of_all(
    solution: Solution, rewards: Mapping[str, Reward], default: Reward | None, looping: Iterable[int] = ()
) -> Model:
    """The policy's chain with all states, and those rewards of the game. Only the moving and looping move."""
    objective, model, policy = solution.objective, solution.model, solution.policy
    moving = masks.union(objective.moving, masks.mask_of(len(policy), looping))
    first, targets, chance_ids = solution.arena.rows(policy, moving, model)
    chain = replace(
        model, first_choice=array("i", range(len(policy) + 1)), first_move=first, targets=targets,
        chance_ids=chance_ids, choosers=b"", choice_names=(),
    )  # fmt: skip
    turns = masks.members(masks.intersection(objective.simultaneous, solution.finite))
    if mixed := {state: _mixed_moves(solution, state) for state in turns}:
        built = ModelBuilder()
        for state in range(len(policy)):
            moves: Sequence[tuple[Any, ...]] = mixed[state] if state in mixed else list(chain.moves(state))
            built.add_choice([move[0] for move in moves], [built.chance_id(move[1]) for move in moves])
        chain = built.moves_of(chain)

    def chosen(reward: Reward) -> Reward:
        stopped = filter(model.has_moves, masks.members(masks.complement(moving)))
        stays = not reward.by_state or not (objective.base or any(map(reward.by_state.__contains__, stopped)))
        if stays and reward.is_by_state:
            return reward
        origins, choices = objective.in_game(policy)
        copied, rows = reward.copied(chain, origins, choices), {}
        for state, moves in mixed.items():  # pairs that lead to one state may pay differently
            shift, paid = choices[state] - policy[state], reward.by_move.get
            rows[state] = [(to, p, paid((pair + shift, origins[to]), mpq(0))) for to, p, pair in moves]
        return copied.with_repeats(rows) if rows else copied

    own = default and chosen(default)
    named = {name: own if own and each is default else chosen(each) for name, each in rewards.items()}
    return replace(chain, rewards=named, default_reward=own)


def _mixed_moves(solution: Solution, state: int) -> list[tuple[int, mpq, int]]:
    """Of a simultaneous turn: a target, its chance by one pair, and that pair's number."""
    (mine, theirs), model = solution.mix(state, Form()), solution.model
    weights: dict[State, mpq] = {
        (row, column): mine[row] * theirs[column] for row in mine for column in theirs
    }
    played = ((each, weights.get(model.choice_names[each])) for each in model.choices(state))
    return [(to, share * chance, each) for each, share in played if share for to, chance in model.moves(each)]


def _labels(objective: Objective) -> Mapping[str, frozenset[int]]:
    """Under a step limit the states are pairs, so an ending or target named by text becomes a label too."""
    if objective.base is None:
        return objective.model.labels
    game = objective.base.model
    stops = game.endings.union(masks.members(objective.base.targets))
    names = [*game.labels, *(name for state in stops if isinstance(name := game.states[state], str))]
    labels = {name: game.labels.get(name) or select_targets(game, name) for name in names}
    return {name: in_copies(states, game, objective.model) for name, states in labels.items()}


def chain_of_reached(model: Model, strategy: object) -> Model:
    """With the states that a user's strategy reaches. It is asked about no others."""
    if not isinstance(strategy, Mapping) and not callable(strategy):
        raise InputError(f"a strategy is a mapping or a function of the state, not {a_type(strategy)}")
    met, policy = [state for start in model.starts for state in start], dict[int, int]()
    for state in filterfalse(policy.__contains__, met):  # both grow on the way
        policy[state] = _choice(model, strategy, state)
        met += model.successors(policy[state])
    order = sorted(policy, key=model.shown.__le__)  # hidden states stay last
    return model.select({state: policy[state] for state in order})


def _choice(model: Model, strategy: Any, state: int) -> int:
    """A state with one choice need not be named, nor an ending whose loops all earn the same."""
    choices, rewards = model.choices(state), model.rewards.values()
    if len(choices) == 1 or model.choosers[state] == NOBODY:
        return choices.start
    if state in model.endings and all(len(set(each.amounts(model, state))) <= 1 for each in rewards):
        return choices.start
    at, names = model.states[state], model.choice_names[choices.start : choices.stop]
    try:
        name = strategy[at] if isinstance(strategy, Mapping) else call("strategy", strategy, at)
    except KeyError:
        known = " or ".join(map(mention, names[:6])) + (" or ..." if len(names) > 6 else "")
        raise InputError(f"the strategy has no choice for {mention(at)}; give it {known}") from None
    if not is_hashable(name := as_known(name, names)) or name not in names:
        hint = suggestion(name, names)
        raise InputError(f"the strategy picks the unknown choice {mention(name)} at {mention(at)}{hint}")
    return choices[names.index(name)]


def estimate_value(solution: Solution, starts: Sequence[Distribution], trial: Trial) -> Estimate:
    """A game that can no longer reach its goal is cut off, and a discount cuts games off at random."""
    objective, (start, *others) = solution.objective, starts
    if others:
        advice = "choose one with --start or state="
        raise InputError(f"a simulation needs one start, and this game has several; {advice}")
    if objective.aim is Aim.AVERAGE:
        raise InputError(NO_GAMES)
    solution.check_valued(list(start))
    solution.check_attained(start)
    process = Process.of(_chain_of_all(solution, {}, objective.earned))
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

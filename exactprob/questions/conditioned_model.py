"""A process as a model of its own, with the conditioned chances written out, for files and diagrams."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from gmpy2 import mpq

from exactprob.arithmetic.formulas import simplest
from exactprob.errors import InputError
from exactprob.linear import masks
from exactprob.linear.domains.exact import Formulas, Fractions
from exactprob.model.builder import ModelBuilder
from exactprob.model.copies import reward_in_copies, states_in_copies
from exactprob.model.model import Model, Reward
from exactprob.model.states import mention
from exactprob.questions.h_transform import Entry, HTransform
from exactprob.questions.process import Process


def written_out(process: Process, may_split: bool = False) -> Model:
    """With `may_split`, a state that comes both before and after a condition is met stands twice."""
    process = process.expanded
    model = process.model
    if process.parent is None and process.starts is model.starts:
        return model
    if process.parent is None:
        return replace(model, starts=process.starts, is_start_assumed=False, start_refusal=None)
    process.check_start()
    copies = Counter(map(model.original_of, masks.members(process.present)))
    twice = [state for state, count in copies.items() if count > 1]
    if twice and not may_split:
        raise InputError(
            f"the state {mention(model.states[twice[0]])} comes both before and after the condition is met, "
            "so no one row holds its chances; take the chain without the condition"
        )
    names = process.names if twice else model.states
    weights = HTransform(process, Formulas() if model.formulas else Fractions()).chances
    assert weights is not None
    chances = {state: weights[state] for state in masks.members(process.present)}
    numbers = {state: number for number, state in enumerate(chances)}
    builder = ModelBuilder()
    for state in chances:
        moves = dict(model.moves(state) if state in process.endings else process.system.moves(state))
        ids = [
            builder.chance_id(chance * chances[target] / chances[state]) for target, chance in moves.items()
        ]
        builder.add_choice([numbers[target] for target in moves], ids)
    starts = []
    for start in process.starts:
        total = sum((chance * chances[state] for state, chance in start.items()), mpq(0))
        starts.append({numbers[state]: simplest(start[state] * chances[state] / total) for state in start})

    moving = set(filter(model.has_moves, numbers))

    def by_move(entries: Mapping[tuple[int, int], Entry]) -> dict[tuple[int, int], Entry]:
        return {
            (numbers[s], numbers[t]): each for (s, t), each in entries.items() if s in moving and t in numbers
        }

    def renumbered(reward: Reward) -> Reward:
        reward = reward_in_copies(model, reward)
        by_state = {numbers[state]: amount for state, amount in reward.by_state.items() if state in moving}
        return replace(
            reward, by_state=by_state, by_move=by_move(reward.by_move), lotteries=by_move(reward.lotteries)
        )

    written = builder.build(
        [names[state] for state in chances],
        starts,
        labels={
            name: frozenset(numbers[s] for s in states_in_copies(model, states) if s in numbers)
            for name, states in model.labels.items()
        },
        rewards={name: renumbered(reward) for name, reward in model.rewards.items()},
    )
    once = {model.original_of(state): number for state, number in numbers.items()}
    return replace(
        written,
        default_reward=model.default_reward and renumbered(model.default_reward),
        done_endings={once[s]: once[t] for s, t in model.done_endings.items() if once.keys() >= {s, t}},
        discount=model.discount,
        reward_refusal=model.reward_refusal,
        unsettled=model.unsettled,
    )

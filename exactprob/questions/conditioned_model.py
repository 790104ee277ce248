"""A process as a model of its own, with the conditioned chances written out, for files and diagrams."""

from collections.abc import Mapping
from dataclasses import replace

from gmpy2 import mpq

from exactprob.arithmetic.formulas import simplest
from exactprob.linear import masks
from exactprob.linear.domains.exact import Formulas, Fractions
from exactprob.model.builder import ModelBuilder
from exactprob.model.model import Model, Reward
from exactprob.questions.h_transform import Entry, HTransform
from exactprob.questions.process import Process


def written_out(process: Process) -> Model:
    process = process.expanded
    model = process.model
    weights = HTransform(process, Formulas() if model.formulas else Fractions()).chances
    if weights is None:
        return model if process.starts is model.starts else replace(model, starts=process.starts)
    chances = {state: weights[state] for state in masks.members(process.present)}
    numbers = {state: number for number, state in enumerate(chances)}
    builder = ModelBuilder()
    for state in chances:
        moves = dict(process.system.moves(state))
        ids = [
            builder.chance_id(chance * chances[target] / chances[state]) for target, chance in moves.items()
        ]
        builder.add_choice([numbers[target] for target in moves], ids)
    starts = []
    for start in process.starts:
        total = sum((chance * chances[state] for state, chance in start.items()), mpq(0))
        starts.append({numbers[state]: simplest(start[state] * chances[state] / total) for state in start})

    moving = numbers.keys() - process.endings

    def by_move(entries: Mapping[tuple[int, int], Entry]) -> dict[tuple[int, int], Entry]:
        return {
            (numbers[s], numbers[t]): each for (s, t), each in entries.items() if s in moving and t in numbers
        }

    def renumbered(reward: Reward) -> Reward:
        by_state = {numbers[state]: amount for state, amount in reward.by_state.items() if state in moving}
        return replace(
            reward, by_state=by_state, by_move=by_move(reward.by_move), lotteries=by_move(reward.lotteries)
        )

    written = builder.build(
        [model.states[state] for state in chances],
        starts,
        labels={
            name: frozenset(numbers[s] for s in states if s in numbers)
            for name, states in model.labels.items()
        },
        rewards={name: renumbered(reward) for name, reward in model.rewards.items()},
    )
    return replace(
        written,
        default_reward=model.default_reward and renumbered(model.default_reward),
        done_endings={
            numbers[s]: numbers[t] for s, t in model.done_endings.items() if numbers.keys() >= {s, t}
        },
    )

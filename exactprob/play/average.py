"""The best mean reward a step in the long run, by Howard's policy iteration for several closed classes.

Both of its comparisons are those of a total, with other amounts. docs/exactness-of-play.md has the proof.
"""

from dataclasses import replace

from gmpy2 import mpq

from exactprob.base.errors import InputError
from exactprob.base.running import paused_collector, progress, zeros
from exactprob.base.tuning import prefers
from exactprob.linear.domains import Fractions
from exactprob.model.columns import Amounts
from exactprob.model.masks import Mask, difference, intersection, mask_of, members
from exactprob.model.model import Indices, Model
from exactprob.play.arena import Arena, limited_regions
from exactprob.play.objective import Aim, Horizon, Objective, read_objective
from exactprob.play.solution import Comparison, Evaluation, Solution, solve
from exactprob.questions.occupancy import anchor_of, class_means

_PATIENT = Horizon(1 - mpq(1, 2**24))  # best play under it is nearly always best in the long run too


class AverageSolution(Solution):
    """Its values are the gains, and those of `biases` say how much a state earns beyond its gain."""

    def __init__(self, objective: Objective, gains: Evaluation, biases: Evaluation, tied: list[int]) -> None:
        super().__init__(gains, tied)
        self.objective, self.biases, self.regions = objective, biases, limited_regions(gains.arena, objective)


def solve_average(model: Model, reward: object) -> Solution:
    model.check_settled(within=None)
    patient = read_objective(model, None, reward, None, _PATIENT)
    if len(patient.players) > 1:
        raise InputError("the long-run average is for one player, and this game has two; give a discount")
    objective, arena = replace(patient, aim=Aim.AVERAGE, horizon=Horizon()), Arena(patient.model)
    policy = solve(patient).policy if prefers("suggestions", True) else arena.first_choices()
    with paused_collector(), progress("improving", None, unit="strategies") as advance:
        while not isinstance(found := _improved(arena, objective, policy), Solution):
            policy = found
            advance(1)
    return found


def _improved(arena: Arena, objective: Objective, policy: Indices) -> "Indices | Solution":
    """A better policy, or the solution if there is none."""
    regions, moving = limited_regions(arena, objective), objective.moving
    chain = Evaluation(regions, policy)
    stepping, keeping = intersection(moving, arena.model.shown_mask), regions.usable
    classes = chain.system.closed_classes(arena.everywhere)
    anchors = [anchor_of(chain.system, states) for states in classes]
    means = class_means(Fractions(), chain.system, anchors, chain.gains, stepping)

    def evaluated(stops: Mask, amounts: Amounts, gain_ids: Indices, ids: Indices, usable: Mask) -> Evaluation:
        own = replace(objective, amounts=amounts.amounts, gain_ids=gain_ids, payoff_ids=ids)
        left = difference(moving, stops)
        return Evaluation(replace(regions, objective=own, open=left, usable=usable, settled_ids=ids), policy)

    # A state's gain is the mean payoff, if each closed class is an ending that pays its own.
    amounts, ids, settled = Amounts(), zeros(arena.size), bytearray(arena.size)
    classes = classes if (is_uneven := means.count(means[0]) < len(means)) else [list(range(arena.size))]
    for states, number in zip(classes, map(amounts.number, means), strict=False):
        for state in states:
            ids[state], settled[state] = number, 1
    gains = evaluated(bytes(settled), amounts, zeros(arena.choice_count), ids, keeping)
    if is_uneven:
        better, tied = _compared(gains)
        if better != policy:
            return better
        keeping = intersection(keeping, mask_of(arena.choice_count, [*tied, *policy]))
        transient = list(members(gains.regions.open))
        values, ids = gains.values(Fractions(), transient), ids[:]
        for state in transient:
            ids[state] = amounts.number(values[state])
    # Its bias is the total until an anchor, if each step earns its reward less the gain.
    surpluses, gain_ids, known = Amounts(), zeros(arena.choice_count), dict[tuple[int, int], int]()
    for choice in members(intersection(keeping, arena.choices(stepping))):
        if (pair := (objective.gain_ids[choice], ids[arena.owners[choice]])) not in known:
            known[pair] = surpluses.number(objective.amounts[pair[0]] - amounts.amounts[pair[1]])
        gain_ids[choice] = known[pair]
    biases = evaluated(mask_of(arena.size, anchors), surpluses, gain_ids, zeros(arena.size), keeping)
    better, tied = _compared(biases)
    return better if better != policy else AverageSolution(objective, gains, biases, tied)


def _compared(evaluation: Evaluation) -> tuple[Indices, list[int]]:
    """The policy with proved switches made. If there is none, also the choices that tie."""
    found = Comparison(evaluation)
    for _ in found.stages():
        if (better := found.switched()[0]) != evaluation.policy:
            return better, []
    return evaluation.policy, found.tied

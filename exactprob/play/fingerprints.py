"""A policy's values modulo one long prime. Equal residues suggest equal values, and prove nothing."""

from collections.abc import Iterable

import numpy as np

from exactprob.arithmetic.residues import reduce_modulo
from exactprob.arrays import Array
from exactprob.linear import masks
from exactprob.linear.methods.elimination_order import blocks_of_plan
from exactprob.linear.methods.modular import ModularFactors, residues_of
from exactprob.linear.system import System
from exactprob.linear.vectors import Amounts
from exactprob.play.arena import Arena
from exactprob.play.objective import Objective

_PRIME = 2**62 - 57


def fingerprints(system: System, gains: Amounts) -> Array | None:
    """By state. None if the prime divides a divisor."""
    found, plan = np.zeros(system.size, np.int64), system.plan(masks.everything(system.size), gains.support)
    if not plan.size:
        return found
    blocks = plan.once(blocks_of_plan)
    ids = np.asarray(plan.loops)[blocks.rows], np.asarray(plan.rows.ids)[blocks.entries]
    try:
        loops, weights = (residues_of(plan.coefficients, part, _PRIME) for part in ids)
        states = np.asarray(plan.states)[blocks.rows]
        factors = ModularFactors(blocks, (1 - loops) % _PRIME, weights, _PRIME)
        found[states] = factors.solve(residues_of(gains.table, np.asarray(gains.ids)[states], _PRIME))
    except ZeroDivisionError:
        return None
    return found


def seem_tied(arena: Arena, objective: Objective, prints: Array, choices: Iterable[int]) -> bool:
    """Whether each of the choices has an advantage whose residue is 0."""
    for choice in choices:
        terms = (chance * prints.item(target) for target, chance in arena.model.moves(choice))
        gain = objective.amounts[objective.gain_ids[choice]]
        if reduce_modulo(sum(terms, gain) - prints.item(arena.owners[choice]), _PRIME) != 0:
            return False
    return True

"""A policy's values modulo one long prime. Equal residues suggest equal values, and prove nothing."""

import numpy as np

from exactprob.arrays import Array
from exactprob.linear.methods.modular import residues_of
from exactprob.play.enclosing import moves_of
from exactprob.play.evaluation import FINGERPRINT_PRIME as _PRIME
from exactprob.play.evaluation import Evaluation


def seem_tied(evaluation: Evaluation, choices: Array) -> Array:
    """For each choice, whether the residue of its advantage is 0. False where there are no residues."""
    if not len(choices) or (prints := evaluation.fingerprints) is None:
        return np.zeros(len(choices), bool)
    arena, objective = evaluation.arena, evaluation.objective
    moves, begins = moves_of(arena.model, choices)
    try:
        chances = residues_of(arena.model.chances, np.asarray(arena.model.chance_ids)[moves], _PRIME)
        gains = residues_of(objective.amounts, np.asarray(objective.gain_ids)[choices], _PRIME)
    except ZeroDivisionError:
        return np.zeros(len(choices), bool)
    values = prints[np.asarray(arena.model.targets)[moves]]
    # A double has the quotient to within 1, so the remainder is small although both products wrap around.
    terms = chances * values - np.rint(chances / _PRIME * values).astype(np.int64) * _PRIME
    totals = gains + np.add.reduceat(terms, begins) - prints[np.asarray(arena.owners)[choices]]
    is_zero: Array = totals % _PRIME == 0
    return is_zero

"""Proved checks of the trick that picks the roulette's best seat with doubles."""

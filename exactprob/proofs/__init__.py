"""Formulas for every size of a game."""

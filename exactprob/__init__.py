"""Exact fractions, residues and closed forms for games of chance."""

__version__ = "0.1.0"

"""Exact numbers: reading, rounding, residues and rational functions."""

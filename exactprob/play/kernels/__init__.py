"""Loops over flat arrays, written once: Python runs them for a small game, and Numba for a large one.

So a kernel calls no helper, and writes its results into arrays that the caller passes.
"""

"""Loops that Numba compiles. A kernel and its helpers share a file, for Numba's cache."""

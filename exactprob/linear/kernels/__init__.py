"""Compiled loops. Importing one of these modules loads Numba."""

"""Compiled copies of the recurrence. Each of these modules loads NumPy and Numba.

A kernel keeps one array, indexed by the gun's position, and turns it into the next layer in place:
position 0 moves to the new last position, a zero takes its place, and each cycle is closed backwards.
"""

"""Markov chains: their graphs, the solvers and the questions they answer."""

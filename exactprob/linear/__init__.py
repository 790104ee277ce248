"""Sparse systems, the domains that they are solved in, and the methods."""

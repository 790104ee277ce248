"""Proved checks of answers that were found with floats."""

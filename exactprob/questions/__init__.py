"""A class for each question about a chain, and its simulation."""

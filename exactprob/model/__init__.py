"""A game as flat arrays: building it, exploring a step function, and selecting its states."""

"""Games with choices: what the graph settles, a suggested strategy, and its proof."""

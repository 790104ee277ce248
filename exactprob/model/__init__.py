"""A finite game in flat arrays."""

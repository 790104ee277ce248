"""`Chain`, `Game` and the public functions."""

"""Running a game's rules, in Python or as machine code."""

"""Following a distribution for a number of steps."""

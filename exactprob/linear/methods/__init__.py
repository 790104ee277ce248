"""The ways to solve a plan or one of its components."""

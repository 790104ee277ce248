"""The arithmetics that a question can be answered in."""

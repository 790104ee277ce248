"""Documents as blocks, and blocks as text, LaTeX, JSON and pictures. Nothing here solves a game."""

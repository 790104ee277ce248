"""Results as text, JSON, LaTeX and pictures. Nothing here solves."""

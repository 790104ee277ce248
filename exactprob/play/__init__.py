"""Best play in games with choices, and its audit."""

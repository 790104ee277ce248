"""Our own JSON, and the JSON that Python and pandas dump."""

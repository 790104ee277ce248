"""The public functions, which check what Python programs pass and join solving to rendering."""

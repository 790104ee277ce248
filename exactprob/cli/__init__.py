"""The command line. It parses arguments, and calls what Python calls."""

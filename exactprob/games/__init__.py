"""The built-in games, each whole with its report."""

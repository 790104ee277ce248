"""What every folder may use: errors, limits, progress and compiling."""

"""What every reader fills in, and the one way from there to a checked model."""

"""Reading a user's functions into the IR."""

"""Reading a user's function as arithmetic."""

"""Edge lists and matrices, in text files and workbooks."""

"""One writer for each format. Each turns a graph into text and notes what it had to leave out."""

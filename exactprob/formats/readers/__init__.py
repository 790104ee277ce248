"""One reader for each format. Each makes a draft, which `builder` checks and turns into a graph."""

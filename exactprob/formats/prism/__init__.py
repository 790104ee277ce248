"""The explicit files of the model checker PRISM: a .tra, with labels and rewards beside it."""

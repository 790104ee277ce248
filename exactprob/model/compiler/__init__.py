"""Running users' functions at machine speed, with the same results as calling them.

`interpreter` runs a function's syntax tree at one state, and records its `path`: the arithmetic on the
state's integers, and a guard for each decision. `program` joins the paths into a tree, which `kernel` follows
for every other state. What the interpreter does not know it declines, and Python does the work.
"""

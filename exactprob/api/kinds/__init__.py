"""The kinds of game that `report`, `explain`, `simulate` and `latex` take, with a file for each."""

"""The questions that a chain answers, one class for each. `catalog` lists them and `chain` offers them."""

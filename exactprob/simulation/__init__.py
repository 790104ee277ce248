"""Playing games at random, as a check on exact answers that shares nothing with the solver."""

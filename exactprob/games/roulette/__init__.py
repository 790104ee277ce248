"""The roulette of IPSC 2017, with its contest and its audit."""

"""The roulette of IPSC 2017."""

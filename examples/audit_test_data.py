"""Vet test data for IPSC 2017's roulette, whose write-up trusts doubles when the best seat leads by 1e-10."""

from exactprob import audit

proposed = [(3, 3, 1), (100, 136, 102), (111, 136, 102), (165, 165, 49), (4, 10**9, 2)]
for players, chambers, passes in proposed:
    case = audit(players, chambers, passes)
    advice = "keep" if case.verdict == "safe" else "drop"
    print(f"{advice} {players} {chambers} {passes}: {case.verdict}, with a lead of {case.gap}")

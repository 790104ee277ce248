"""The Chinese remainder theorem for very many primes, by a product tree."""

from collections.abc import Sequence

import gmpy2
from gmpy2 import mpz


class Remainders:
    """Recovers whole numbers from their residues, each divided by one common `factor`."""

    def __init__(self, primes: Sequence[int], factor: mpz) -> None:
        self._levels = [list(map(mpz, primes))]
        while len(level := self._levels[-1]) > 1:
            paired = [left * right for left, right in zip(level[::2], level[1::2], strict=False)]
            self._levels.append(paired + level[2 * len(paired) :])
        self._modulus, self._factor = level[0], factor
        # The sum of modulus / prime over all primes is, modulo each prime, that prime's own term.
        cofactors = self._reduce(self._sum_over_cofactors([mpz(1)] * len(primes)))
        self._weights = list(map(gmpy2.invert, cofactors, primes))

    def recover(self, residues: Sequence[int]) -> mpz:
        """The number under the primes' product that is `factor` times each residue, modulo its prime."""
        weighted = zip(residues, self._weights, self._levels[0], strict=True)
        total = self._sum_over_cofactors([residue * weight % prime for residue, weight, prime in weighted])
        return total * self._factor % self._modulus

    def _sum_over_cofactors(self, terms: list[mpz]) -> mpz:
        """The sum of term * modulus / prime."""
        for level in self._levels[:-1]:
            pairs = zip(terms[::2], terms[1::2], level[::2], level[1::2], strict=False)
            paired = [first * right + second * left for first, second, left, right in pairs]
            terms = paired + terms[2 * len(paired) :]
        return terms[0]

    def _reduce(self, number: mpz) -> list[mpz]:
        rests = [number]
        for level in self._levels[-2::-1]:
            rests = [rests[place // 2] % product for place, product in enumerate(level)]
        return rests

"""Finding the repeats among many rows of integers."""

import numpy as np

from exactprob.arrays import Array


def paired(first: Array, second: Array) -> Array:
    words: Array = first.astype(np.uint64) << np.uint64(32) | second.astype(np.uint64)
    return words


def first_alike(heads: Array, entries: Array, begins: Array) -> Array:
    """For each row, the first with the same head and entries. Hashes suggest it, and a miss keeps its own."""
    counts, rows = np.diff(begins, append=len(entries)), np.arange(len(heads))
    offsets = np.arange(len(entries)) - np.repeat(begins, counts)
    hashes = _stirred(heads) + np.add.reduceat(
        _stirred(_stirred(entries) + offsets.astype(np.uint64)), begins
    )
    _, firsts, places = np.unique(hashes, return_index=True, return_inverse=True)
    alike = np.where(
        (heads == heads[firsts[places]]) & (counts == counts[firsts[places]]), firsts[places], rows
    )
    agree = entries == entries[np.repeat(begins[alike], counts) + offsets]
    found: Array = np.where(np.logical_and.reduceat(agree, begins), alike, rows)
    return found


def _stirred(words: Array) -> Array:
    stirred: Array = (words ^ words >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    stirred ^= stirred >> np.uint64(32)
    return stirred

"""Keeping each different row once, in a hash table that compares whole rows."""

import numpy as np
from numpy import ndarray

from addams_env.engine.compile import compiled
from addams_env.engine.seeds import GOLDEN, mix

WORD = np.dtype(np.uint64)
_EMPTY = -1  # a bucket that holds no row's number
_GROWTH = 1.125
_HALF_A_WORD = np.uint64(32)


class Numbering:
    """Numbers records in the order in which they first come. Their size must be whole words."""

    def __init__(self, record: np.dtype) -> None:
        self._record, self._count = record, 0
        self._rows = np.zeros((0, record.itemsize // WORD.itemsize), WORD)
        self._buckets = np.full(1, _EMPTY, np.int32)

    def __len__(self) -> int:
        return self._count

    @property
    def nbytes(self) -> int:
        return self._rows.nbytes + self._buckets.nbytes

    def add(self, records: ndarray) -> ndarray:
        """The number of each record."""
        most, width = self._count + len(records), self._rows.shape[1]
        if most > len(self._rows):  # in place, since a copy would need twice the memory
            self._rows.resize((int(most * _GROWTH), width), refcheck=False)
        if 2 * most > len(self._buckets):
            self._buckets = np.full(2 << most.bit_length(), _EMPTY, np.int32)
            known, self._count = self._rows[: self._count], 0
            self._number(known)
        return self._number(records.view(WORD).reshape(-1, width))

    def finish(self) -> ndarray:
        """The different records, by number. Nothing may be added afterwards."""
        del self._buckets
        return self._rows[: self._count].ravel().view(self._record)

    def _number(self, given: ndarray) -> ndarray:
        numbers = np.empty(len(given), np.int32)
        self._count = compiled(_number)(given, numbers, self._rows, self._count, self._buckets)
        return numbers


def _number(given: ndarray, numbers: ndarray, rows: ndarray, count: int, buckets: ndarray) -> int:
    """`given` and `rows` are records x words. Returns how many of `rows` are now in use."""
    last, width = len(buckets) - 1, rows.shape[1]
    for row in range(len(given)):  # first all the hashes, so that the lookups below can overlap
        hashed = GOLDEN
        for word in range(width):
            hashed = (hashed ^ given[row, word]) * GOLDEN
            hashed ^= hashed >> _HALF_A_WORD
        numbers[row] = mix(hashed) & np.uint64(last)
    for row in range(len(given)):
        bucket = np.int64(numbers[row])
        while buckets[bucket] != _EMPTY:
            word = 0
            while word < width and rows[buckets[bucket], word] == given[row, word]:
                word += 1
            if word == width:
                break
            bucket = (bucket + 1) & last
        if buckets[bucket] == _EMPTY:
            for word in range(width):
                rows[count, word] = given[row, word]
            buckets[bucket] = count
            count += 1
        numbers[row] = buckets[bucket]
    return count

"""The choices from which a program is written.

A tape has one row of bytes for each statement, and Hypothesis draws a row at once, which is cheap.
Zero is always the plainest choice and a row of zeros is no statement, so a tape shrinks by losing
statements, and then by simplifying those that are left.
"""

from random import Random

from hypothesis import strategies as st

WIDTH = 96


def tapes(statements):
    """The first row is for the kernel as a whole."""
    return st.tuples(*[st.binary(min_size=WIDTH, max_size=WIDTH)] * (1 + statements))


def seeded_tape(seed, statements=14):
    rng = Random(seed)
    return tuple(rng.randbytes(WIDTH) for _ in range(1 + statements))


class Row:
    def __init__(self, number, data):
        self.number, self.data, self.used = number, data, 0

    def _byte(self):
        lap, position = divmod(self.used, WIDTH)
        self.used += 1
        return self.data[position] * (2 * lap + 1) % 256

    def between(self, low, high):
        count = high - low + 1
        return low + (self._byte() if count <= 64 else self._byte() + 256 * self._byte()) % count

    def chance(self, share):
        return self._byte() >= 256 * (1 - share)

    def pick(self, options):
        return list(options)[self.between(0, len(options) - 1)]

    def weighted(self, weights):
        return self.pick([option for option, weight in weights.items() for _ in range(weight)])

    def among(self, values):
        """One of `values`. It stays the choice when shrinking deletes the others."""
        salt = self._byte()
        return min(values, key=lambda value: salt and hash((salt, *value.born)))

"""Holds the solved clocks to a search of every schedule of small random programs."""

import operator
import random
from functools import cache

import numpy as np
import pytest

from tileopt.sim.ordering import Moment, Notify, Ordering, Word

CORES, WORDS = 3, 2


def program(rng, steps):
    return [[(rng.randrange(WORDS), *rng.choice(steps)) for _ in range(4)] for _ in range(CORES)]


def successors(cores, places, values):
    for core, place in enumerate(places):
        if place < len(cores[core]):
            word, action, number = cores[core][place]
            held = {"set": number, "add": values[word] + number}.get(action, values[word])
            if isinstance(action, str) or action(held, number):
                moved = (*places[:core], place + 1, *places[core + 1 :])
                yield core, moved, (*values[:word], held, *values[word + 1 :])


def searched(cores):
    """For each wait, the fewest notifies that each core has issued when it passes."""
    least = {}

    @cache
    def visit(places, values):
        issued = [
            sum(isinstance(step[1], str) for step in steps[:place])
            for steps, place in zip(cores, places, strict=True)
        ]
        for core, *state in successors(cores, places, values):
            key = core, places[core]
            least[key] = np.minimum(least.get(key, issued), issued)
            visit(*state)

    visit((0,) * CORES, (0,) * WORDS)
    return least


def solved(cores, rng):
    """The clocks from one random schedule, or None if that deadlocks."""
    ordering, words = Ordering(CORES), [Word(0, 0) for _ in range(WORDS)]
    now, waits = [Moment(core, 0, 0) for core in range(CORES)], {}
    places, values = (0,) * CORES, (0,) * WORDS
    while choices := list(successors(cores, places, values)):
        core, places, values = rng.choice(choices)
        word, action, number = cores[core][places[core] - 1]
        if isinstance(action, str):
            now[core] = now[core]._replace(notifies=now[core].notifies + 1)
            words[word].notifies.append(Notify(*now[core], action == "set", number))
        else:
            wait = ordering.passed(now[core], [words[word]], action, number)
            now[core], waits[core, places[core] - 1] = now[core]._replace(wait=wait), wait
    if places != tuple(map(len, cores)):
        return None
    return {key: ordering.clocks[wait] for key, wait in waits.items()}


COUNTERS = [("add", 1), ("add", 1), ("add", 2), *((operator.ge, n) for n in (1, 2, 4))]
ANYTHING = [
    *(("add", n) for n in (1, 1, -1)),
    *(("set", n) for n in (0, 1, 2)),
    *[(operator.eq, 1), (operator.ne, 0), (operator.gt, 1), (operator.le, 0), (operator.lt, 0)],
]


@pytest.mark.parametrize(("steps", "is_exact"), [(COUNTERS, True), (ANYTHING, False)])
def test_a_wait_follows_only_what_it_does_in_every_schedule(steps, is_exact):
    rng, ordered = random.Random(0), 0
    for _ in range(600):
        cores = program(rng, steps)
        if clocks := solved(cores, rng):
            least = searched(cores)
            for key, clock in clocks.items():
                assert (clock == least[key] if is_exact else clock <= least[key]).all(), cores
                ordered += np.delete(clock, key[0]).any()
    assert ordered > 50

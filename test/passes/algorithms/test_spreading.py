"""Spreading keeps a placement valid, however little room there is."""

import random
from itertools import combinations

from support.crowds import crowd
from tileopt.passes.algorithms.packing import Request, pack
from tileopt.passes.algorithms.spreading import Use, Wishes, choose_sides, spread
from tileopt.pto_isa.machine import Pipe


def test_spread_buffers_fit_and_do_not_overlap():
    moved = 0
    for seed in range(60):
        rng = random.Random(seed)
        requests = [Request(*buffer) for buffer in crowd(seed, count=15, grain=32)]
        requests.append(Request(64, 0, 99, 4096))
        placed, top = pack(requests, 96, 0, 32)
        room = top + rng.choice([0, 256, 20_000, 200_000])
        uses = {r: Use(*rng.choices(list(Pipe), k=2)) for r in requests}
        phases = {r: (512, rng.choice([0, 256])) for r in requests}
        found = spread(placed, Wishes(uses, phases), 96, room, 32)
        moved += found != placed
        assert found[requests[-1]] == 4096
        assert all(96 <= found[r] <= room - r.size and found[r] % 32 == 0 for r in requests)
        for a, b in combinations(requests, 2):
            if a.start <= b.end and b.start <= a.end:
                assert found[a] + a.size <= found[b] or found[b] + b.size <= found[a]
    assert moved > 40


def test_the_lightest_wish_of_an_odd_cycle_is_dropped():
    wishes = {("a", "b", True): 5, ("b", "c", True): 1, ("a", "c", True): 3, ("c", "d", False): 1}
    assert choose_sides(wishes, {"d": False}) == {"a": True, "b": False, "c": False, "d": False}

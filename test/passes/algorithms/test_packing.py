"""Buffers that are live together never overlap."""

import random
from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from support.crowds import crowd
from tileopt.passes.algorithms.packing import Request, fullest, pack
from tileopt.passes.algorithms.stacking import Budget, stack

UB = 188_160
SEEDED = settings(derandomize=True, deadline=None, database=None)
REQUESTS = st.lists(
    st.builds(
        lambda size, start, length, pin: Request(size, start, start + length, pin),
        st.integers(1, 700),
        st.integers(0, 8),
        st.integers(0, 5),
        st.none() | st.none() | st.integers(0, 40).map(lambda block: 32 * block),
    ),
    max_size=12,
)


def live_at(requests, step):
    return [r for r in requests if r.start <= step <= r.end]


@SEEDED
@given(REQUESTS, st.integers(0, 300), st.integers(0, 4000), st.sampled_from([32, 512]))
def test_placement_is_valid(requests, base, capacity, alignment):
    addresses, top = pack(requests, base, capacity, alignment)
    assert top == max((addresses[r] + r.size for r in requests), default=base)
    for r in requests:
        if r.address is None:
            assert addresses[r] >= base and addresses[r] % alignment == 0
        else:
            assert addresses[r] == r.address
    for step in range(14):
        for a, b in combinations(live_at(requests, step), 2):
            if None in (a.address, b.address):
                assert (
                    addresses[a] + a.size <= addresses[b] or addresses[b] + b.size <= addresses[a]
                )


@SEEDED
@given(REQUESTS)
def test_fullest_is_the_peak(requests):
    moments = [live_at(requests, step) for step in range(14)]
    assert fullest(requests) == max(moments, key=lambda live: sum(r.size for r in live))


def test_a_chain_needs_room_for_two():
    assert pack([Request(64, i, i + 1) for i in range(50)], 0, 10**6, 32)[1] == 128


def test_another_order_is_tried_when_the_first_overflows():
    requests = [Request(32, 0, 0), Request(32, 0, 1), Request(64, 1, 1)]
    assert pack(requests, 0, 96, 32)[1] == 96


def assert_valid(addresses, base, capacity, alignment):
    for r, at in addresses.items():
        assert at == r.address or (base <= at <= capacity - r.size and at % alignment == 0)
    for (a, x), (b, y) in combinations(addresses.items(), 2):
        if a.start <= b.end and b.start <= a.end and None in (a.address, b.address):
            assert x + a.size <= y or y + b.size <= x


def test_the_search_places_crowds_that_first_fit_cannot():
    hard = 0
    for seed in range(100):
        requests = [Request(*buffer) for buffer in crowd(seed)]
        hard += pack(requests, 0, UB, 32)[1] > UB
        assert_valid(pack(requests, 0, UB, 32, search=True)[0], 0, UB, 32)
    assert hard > 50


def test_a_long_crowd_is_repaired_piece_by_piece():
    requests = [Request(*buffer) for buffer in crowd(0, count=400)]
    assert pack(requests, 0, UB, 32)[1] > UB
    assert_valid(pack(requests, 0, UB, 32, search=True)[0], 0, UB, 32)


def can_fit(requests, capacity, placed=()):
    """By trying every address."""
    if not requests:
        return True
    r, *rest = requests
    near = [(o, at) for o, at in placed if o.start <= r.end and r.start <= o.end]
    return any(
        all(at + o.size <= own or own + r.size <= at for o, at in near)
        and can_fit(rest, capacity, (*placed, (r, own)))
        for own in (range(capacity - r.size + 1) if r.address is None else [r.address])
    )


def test_the_search_is_exact():
    rng, outcomes = random.Random(0), set()
    for _ in range(1500):
        starts = sorted(rng.randrange(6) for _ in range(6))
        requests = [Request(1, 0, 9, rng.randrange(1, 5))]
        requests += [Request(rng.randint(1, 3), at, at + rng.randrange(3)) for at in starts]
        capacity = max(6, sum(r.size for r in fullest(requests)))
        if capacity <= 9 and pack(requests, 0, capacity, 1)[1] > capacity:
            addresses, top = pack(requests, 0, capacity, 1, search=True)
            assert (top <= capacity) == can_fit(requests, capacity)
            assert_valid(addresses, 0, top, 1)
            outcomes.add(top <= capacity)
    assert outcomes == {True, False}


def test_the_search_stops_when_its_budget_is_spent():
    """Twelve buffers in the room of eleven take 11! steps to rule out."""
    budget = Budget(20_000)
    assert stack([1] * 12, [(0, 10)] * 12, list(combinations(range(12), 2)), budget) is None
    assert -100 < budget.left <= 0

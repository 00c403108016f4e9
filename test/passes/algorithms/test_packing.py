"""Buffers that are live together never overlap."""

from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from tileopt.passes.algorithms.packing import Request, fullest, pack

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

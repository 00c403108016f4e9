"""The algorithms behind `--split-cores`."""

from random import Random

import pytest

from tileopt.passes.algorithms.axes import split_axes
from tileopt.passes.algorithms.handovers import Handover, plan
from tileopt.passes.algorithms.stages import Statement, lags


def play(flags, steps, trips, eager):
    """Runs both sides on one counter each way, `eager` first whenever it can.

    Returns the order of the steps, and the most that a counter held.
    """
    programs = {True: [], False: []}
    for side, program in programs.items():
        program += ["set"] * sum(f.end // steps for f in flags if f.from_cube is side)
        for gap in range(steps * trips):
            program += ["wait" for f in flags if f.from_cube != side and (f.end - gap) % steps == 0]
            program.append(gap)
            program += ["set" for f in flags if f.from_cube is side and f.start == gap % steps + 1]
        program += ["wait"] * sum(f.end // steps for f in flags if f.from_cube is not side)
        program.reverse()
    pending, order, most = {True: 0, False: 0}, {}, 0
    while any(programs.values()):
        ready = (s for s in (eager, not eager) if programs[s])
        side = next(s for s in ready if programs[s][-1] != "wait" or pending[not s])
        action = programs[side].pop()
        pending[side] += action == "set"
        pending[not side] -= action == "wait"
        order[side, action], most = -sum(map(len, programs.values())), max(most, pending[side])
    assert not any(pending.values())
    return order, most


@pytest.mark.parametrize("repeats", [False, True])
def test_flags_meet_every_need_and_never_overflow(repeats):
    rng = Random(0)
    for _ in range(60):
        steps, share, reach = (
            rng.choice([2, 3, 7, 50]),
            rng.choice([0.5, 0.9, 1]),
            rng.choice([1, 30]),
        )
        starts = [rng.randrange(1, steps + repeats) for _ in range(rng.choice([1, 4, 60]))]
        last = 5 * steps if repeats else steps - 1
        needs = [
            Handover(rng.random() < share, s, min(last, s + rng.choice([0, reach]))) for s in starts
        ]
        flags = plan(needs, steps, repeats, 15)
        for trips in (0, 1, 200 // steps) if repeats else (1,):
            for eager in (True, False):
                order, most = play(flags, steps, trips, eager)
                assert most <= 15
                for side, start, end in needs:
                    for shift in range(0, steps * trips - end, steps):
                        assert order[side, start - 1 + shift] < order[not side, end + shift]


def test_an_implied_flag_is_dropped():
    tight = Handover(True, 2, 2)
    assert plan([Handover(True, 1, 3), tight, Handover(True, 2, 3)], 4, False, 15) == [tight]
    reply = Handover(False, 3, 4)
    assert plan([tight, Handover(True, 4, 7), reply], 4, True, 15) == [reply, tight]


def test_a_stream_in_one_direction_gets_a_brake():
    [brake, stream] = plan([Handover(True, 1, 1)], 2, True, 15)
    assert stream.from_cube and not brake.from_cube and brake.end // 2 > 2


def step(side, reads, writes):
    return Statement(side, dict.fromkeys(reads.split(), 8), dict.fromkeys(writes.split(), 8))


ATTENTION = [
    step("cube", "k", "s"),
    step("vector", "s max", "p decay max"),
    step("cube", "v", "v_l1"),
    step("cube", "p v_l1", "pv"),
    step("vector", "pv decay out", "out"),
]


def test_work_after_each_hand_over_lags_with_what_only_it_needs():
    assert lags(ATTENTION, {"k", "v", "max", "out"}, 3) == [0, 1, 2, 2, 3]


def test_work_that_flows_one_way_does_not_lag():
    assert lags(ATTENTION[:2], {"k", "max"}, 3) == [0, 0]


def test_a_recurrence_across_the_sides_does_not_lag():
    body = [ATTENTION[0], step("vector", "s out", "p decay"), *ATTENTION[2:]]
    assert lags(body, {"k", "v", "out"}, 3) == [0] * 5


def test_lag_is_capped():
    body = [step(n % 2, f"x{n}", f"x{n + 1}") for n in range(8)]
    assert lags(body, {"x0"}, 2) == [0, 1, 2, 2, 2, 2, 2, 2]


def test_tied_axes_split_together_or_not_at_all():
    rows = [("a", 0), ("b", 0), ("c", 0), ("d", 0)]
    ties = [(("a", 0), ("b", 1)), (("c", 0), ("d", 0))]
    assert split_axes(rows, ties, {("d", 0)}) == [{"a": 0, "b": 1}]
    assert split_axes(rows[:1], [*ties, (("b", 1), ("a", 1))], ()) == []

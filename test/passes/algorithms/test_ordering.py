"""Planned and numbered flags order every conflict of a random program, on each path through it."""

from collections import defaultdict
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tileopt.dialects.effects import Barrier, Set, Wait
from tileopt.passes.algorithms.dependence import Touch
from tileopt.passes.algorithms.flag_ids import schedule
from tileopt.passes.algorithms.ordering import Step, plan
from tileopt.pto_isa.machine import EVENTS, Pipe, Unit

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=60)
PIPES = {
    Unit.VECTOR: (Pipe.S, Pipe.V, Pipe.MTE2, Pipe.MTE3),
    Unit.CUBE: (Pipe.S, Pipe.M, Pipe.MTE1, Pipe.MTE2, Pipe.MTE3, Pipe.FIX),
}


def instruction(rng, pipes, storages):
    pipe, touches = rng.choice(pipes), []
    for storage in rng.choices(storages, k=rng.randint(1, 2)):
        start, ordered = rng.randrange(4), pipe is Pipe.M and rng.random() < 0.5
        end, writes = start + rng.randint(1, 2), rng.random() < 0.5
        touches.append(Touch(pipe, storage, start, end, writes, storage, ordered))
    return Step(touches)


def queue_use(rng, unit, name, slots):
    """From AllocTensor to FreeTensor. Only running the first shows what it waits for."""
    forward = rng.choice(EVENTS[unit][:8])
    backward = forward[::-1]
    pipes = [*forward, *forward, *PIPES[unit]]

    def uses():
        steps = [instruction(rng, pipes, [name, name, "a"]) for _ in range(rng.randint(1, 2))]
        return [Step(blocks=[steps], is_loop=True)] if rng.random() < 0.3 else steps

    return [
        Step(op=Wait(backward, name), rotates=name if slots == 2 else None),
        *uses()[: rng.randrange(2)],
        Step([Touch(forward[0], name, 0, 6, True, name)]),
        *uses()[: rng.randrange(2)],
        Step(orderings=[Set(forward, name)]),
        Step(orderings=[Wait(forward, name)]),
        *uses(),
        Step(orderings=[Set(backward, name, releases=name)]),
    ]


def self_ordering(rng, unit, storages):
    """An op that hands its work from one pipe to another and back, unless it has nothing to do."""
    there, back = rng.choice([e for e in EVENTS[unit] if e[::-1] in EVENTS[unit]])
    first, second = (instruction(rng, [pipe], storages).touches for pipe in (there, back))
    return Step(
        [t._replace(after=frozenset([there, back])) for t in first]
        + [t._replace(before=frozenset([there]), after=frozenset([there])) for t in second]
    )


def rotating(steps):
    for step in steps:
        yield from [step.rotates] * (step.rotates is not None)
        for inner in step.blocks:
            yield from rotating(inner)


def block(rng, unit, depth, keys, storages="ab"):
    """Instructions, loops and branches, with some queues, flags and barriers already there."""
    steps = []
    if depth and rng.random() < 0.4:
        steps.append(Step(rotates=(slots := f"slots {next(keys)}")))
        storages = [*storages, slots, slots]
    for _ in range(rng.randint(0 if depth else 2, 5)):
        kind, name = rng.random() if depth < 3 else 1, f"own {next(keys)}"
        if kind < 0.2:
            body = block(rng, unit, depth + 1, keys, [*storages, name])
            steps.append(Step(blocks=[body], is_loop=True, disjoint=[name, *rotating(body)]))
        elif kind < 0.35:
            steps.append(Step(blocks=[block(rng, unit, depth + 1, keys, storages) for _ in "ab"]))
        elif kind < 0.4:
            steps.append(Step(orderings=[Barrier(rng.choice([None, *PIPES[unit][1:]]))]))
        elif kind < 0.5:
            event = rng.choice(EVENTS[unit])
            steps.insert(rng.randint(0, len(steps)), Step(orderings=[Set(event, name)]))
            steps.append(Step(orderings=[Wait(event, name)]))
        elif kind < 0.6:
            steps += queue_use(rng, unit, name, rng.randint(1, 2) if depth else 1)
        elif kind < 0.65:
            steps.append(self_ordering(rng, unit, storages))
        else:
            steps.append(instruction(rng, PIPES[unit], storages))
    return steps


def synchronize(steps, unit, ids):
    """The orderings to run on each side of each step."""
    plan(steps, EVENTS[unit])
    added = defaultdict(list)
    for step, side, ordering in schedule(steps, dict.fromkeys(EVENTS[unit], ids)):
        if not isinstance(ordering, Barrier):
            assert ordering.event in EVENTS[unit] and ordering.key in ids
        assert ordering != Barrier(Pipe.S)
        added[step, side].append(ordering)
    return added


def path(steps, added, rng):
    """What one run executes: orderings, and steps that touch memory."""
    freed, turns = [], defaultdict(count)

    def parts(touches):
        first = [t for t in touches if t.pipe is touches[0].pipe]
        if first == touches:
            yield Step(touches)
        elif rng.random() < 0.7:
            event = touches[0].pipe, touches[-1].pipe
            yield from (Step(first), Set(event, "inner"), Wait(event, "inner"))
            yield Step(touches[len(first) :])
            yield from (Set(event[::-1], "inner"), Wait(event[::-1], "inner"))

    def in_slot(flag, moved):
        """Each slot of a queue has a flag of its own."""
        return flag.event, (flag.key, moved.get(flag.key))

    def visit(steps, moved):
        """A loop's disjoint buffer is `moved` to another storage in each iteration."""
        for step in steps:
            yield from added[step, "before"]
            if step.rotates:
                moved = moved | {step.rotates: next(turns[step.rotates]) % 2}
            if step.is_loop:
                for trip in range(rng.randrange(4)):
                    yield from visit(step.blocks[0], moved | dict.fromkeys(step.disjoint, trip))
            elif step.blocks:
                yield from visit(rng.choice(step.blocks), moved)
            elif step.touches:
                yield from parts(
                    [t._replace(storage=(t.storage, moved.get(t.buffer))) for t in step.touches]
                )
            elif step.op and (wait := Wait(*in_slot(step.op, moved))) in freed:
                freed.remove(wait)
                yield wait
            for ordering in step.orderings:
                if isinstance(ordering, Set) and ordering.releases:
                    freed.append(Wait(*in_slot(ordering, moved)))
                    yield Set(*in_slot(ordering, moved))
                else:
                    yield ordering
            yield from added[step, "after"]

    yield from visit(steps, {})
    yield from freed


def conflict(a, b):
    in_order = a.pipe is b.pipe and (a.pipe is Pipe.S or (a.self_ordered and b.self_ordered))
    overlap = a.storage == b.storage and a.start < b.end and b.start < a.end
    return overlap and (a.writes or b.writes) and not in_order


def check(run):
    """Happens-before as plain sets: each pipe has the accesses that it knows to be complete."""
    touches, raised = [], {}
    issued, complete = ({pipe: set() for pipe in Pipe} for _ in range(2))
    for item in run:
        match item:
            case Set(event, key):
                assert (event, key) not in raised, "set twice"
                raised[event, key] = issued[event[0]] | complete[event[0]]
            case Wait(event, key):
                assert (event, key) in raised, "deadlock"
                complete[event[1]] |= raised.pop((event, key))
            case Barrier(None):
                complete = {pipe: set(range(len(touches))) for pipe in Pipe}
            case Barrier(pipe):
                complete[pipe] |= issued[pipe]
            case Step():
                pipe = item.touches[0].pipe
                for i, earlier in enumerate(touches):
                    if i not in complete[pipe]:
                        assert not any(conflict(earlier, t) for t in item.touches), "race"
                issued[pipe].update(range(len(touches), len(touches) + len(item.touches)))
                touches += item.touches
    assert not raised, "left up"


@pytest.mark.parametrize("unit", Unit)
@pytest.mark.parametrize("ids", [[], [3], [1, 4], [0, 1, 2, 3, 4, 5]], ids=len)
@SEEDED
@given(rng=st.randoms(use_true_random=True))
def test_every_path_is_ordered(unit, ids, rng):
    steps = block(rng, unit, 0, count())
    added = synchronize(steps, unit, ids)
    for _ in range(6):
        check(path(steps, added, rng))


@SEEDED
@given(st.randoms(use_true_random=True))
def test_one_id_is_enough_to_avoid_draining_all_pipes(rng):
    added = synchronize(block(rng, Unit.VECTOR, 0, count()), Unit.VECTOR, [0])
    assert all(Barrier(None) not in orderings for orderings in added.values())


def write(pipe, storage="a"):
    return Step([Touch(pipe, storage, 0, 1, True)])


def test_nothing_is_added_where_nothing_is_missing():
    event = (Pipe.MTE2, Pipe.V)
    own = [Step(orderings=[Set(event, "own")]), Step(orderings=[Wait(event, "own")])]
    steps = [write(Pipe.MTE2), write(Pipe.MTE3, "b"), *own, write(Pipe.V)]
    assert synchronize(steps, Unit.VECTOR, [0]) == {}


def test_two_slots_let_a_load_run_one_iteration_ahead():
    load, use = (Step([Touch(p, "a", 0, 1, p is Pipe.MTE2, "a")]) for p in (Pipe.MTE2, Pipe.V))
    inner = Step(blocks=[[Step(rotates="a"), load, use]], is_loop=True, disjoint=["a"])
    outer = Step(blocks=[[inner]], is_loop=True, disjoint=["a"])
    full, free = (Pipe.MTE2, Pipe.V), (Pipe.V, Pipe.MTE2)
    assert synchronize([outer], Unit.VECTOR, [0]) == {
        (outer, "before"): [Set(free, 0)],
        (load, "before"): [Wait(free, 0), Set(free, 0)],
        (load, "after"): [Set(full, 0)],
        (use, "before"): [Wait(full, 0)],
        (outer, "after"): [Wait(free, 0)],
    }


def test_a_barrier_for_the_back_edge_also_serves_within_the_iteration():
    def step(pipe, writes, reads):
        return Step([Touch(pipe, x, 0, 1, x in writes, x) for x in writes + reads])

    first, middle, second = step(Pipe.V, "a", ""), step(Pipe.V, "", "bc"), step(Pipe.V, "", "a")
    body = [first, middle, second, step(Pipe.MTE2, "b", ""), step(Pipe.V, "c", "b")]
    added = synchronize([Step(blocks=[body], is_loop=True, disjoint=["a"])], Unit.VECTOR, [0])
    assert [x for x in body if Barrier(Pipe.V) in added[x, "before"]] == [middle]


def test_the_flags_around_a_loop_order_what_lies_on_either_side():
    loop = Step(blocks=[[write(Pipe.MTE2), write(Pipe.V)]], is_loop=True)
    before, after = write(Pipe.V, "b"), write(Pipe.MTE2, "b")
    added = synchronize([before, loop, after], Unit.VECTOR, [0, 1])
    assert not added[before, "after"] and not added[after, "before"]


@pytest.mark.parametrize("user", [Pipe.V, Pipe.MTE3])
def test_what_one_arm_leaves_pending_is_ordered_in_that_arm(user):
    fill, use, event = write(Pipe.V), write(user), (Pipe.V, user)
    branch = Step(blocks=[[write(Pipe.MTE2, "b")], [fill]])
    order = [Barrier(Pipe.V)] if user is Pipe.V else [Set(event, 0), Wait(event, 0)]
    assert synchronize([branch, use], Unit.VECTOR, [0]) == {(fill, "after"): order}


def test_what_one_arm_waits_for_is_ordered_in_that_arm():
    branch = Step(blocks=[[write(Pipe.MTE2, "b")], [fill := write(Pipe.V)]])
    added = synchronize([write(Pipe.V), branch], Unit.VECTOR, [0])
    assert added == {(fill, "before"): [Barrier(Pipe.V)]}


def test_a_barrier_that_both_paths_need_stays_outside_the_branch():
    branch = Step(blocks=[[write(Pipe.MTE2, "c")], [write(Pipe.V)]])
    use = Step([*write(Pipe.V).touches, *write(Pipe.V, "b").touches])
    added = synchronize([write(Pipe.V, "b"), branch, use], Unit.VECTOR, [0])
    assert added == {(use, "before"): [Barrier(Pipe.V)]}


SET, WAIT = Set((Pipe.MTE2, Pipe.V), 0), Wait((Pipe.MTE2, Pipe.V), 0)
BROKEN = [
    ("race", [write(Pipe.V), write(Pipe.V)]),
    ("race", [SET, write(Pipe.MTE2), WAIT, write(Pipe.V)]),
    ("set twice", [SET, SET]),
    ("deadlock", [WAIT]),
    ("left up", [SET]),
]


@pytest.mark.parametrize(("fault", "run"), BROKEN)
def test_the_check_finds_faults(fault, run):
    with pytest.raises(AssertionError, match=fault):
        check(run)

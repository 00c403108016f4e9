"""The faults other than races: of state, flags, limits, undefined data and queues."""

import pytest

import tileopt
from support.faults import (
    FILL,
    LOAD,
    PEEK,
    READ,
    READY,
    STORE,
    A,
    B,
    X,
    barrier,
    error,
    fails,
    flag,
    note,
    run,
    set_flag,
    wait_flag,
)


def test_atomic_add_left_on():
    fails("atomic add is left on", error("ascendc.set_atomic_add type = f32"), A, FILL)


def test_scalar_cache_is_not_coherent():
    stale = error("%v = memref.load %y[%c1] : !gm")
    fails("scalar cache may hold a stale byte 4", *READY, note(STORE), barrier("ALL"), stale)
    fails("stays in the scalar cache", error("memref.store %one, %y[%c0] : !gm"))


def test_wait_may_precede_its_set():
    y = run(A, wait_flag("MTE2_MTE3"), STORE, LOAD, set_flag("MTE2_MTE3"))
    assert (y == X).all()


FLAG_FAULTS = {
    "never set": ("deadlock: V waits for flag MTE2_V 0", [error(wait_flag("MTE2_V"))]),
    "another id": (
        "deadlock: V waits for flag MTE2_V 1",
        [set_flag("MTE2_V"), error(wait_flag("MTE2_V", 1))],
    ),
    "waited for twice": (
        "deadlock: V waits",
        [note(set_flag("MTE2_V")), wait_flag("MTE2_V"), error(wait_flag("MTE2_V"))],
    ),
    "cycle": (
        "deadlock: V waits for flag MTE2_V 0",
        [
            error(wait_flag("MTE2_V")),
            set_flag("V_MTE2"),
            note(wait_flag("V_MTE2")),
            note(set_flag("MTE2_V")),
        ],
    ),
    "scalar unit held": ("deadlock: S waits", [error(wait_flag("V_S")), set_flag("V_S")]),
    "barrier before the set": (
        "deadlock: V waits",
        [error(wait_flag("MTE2_V")), barrier("ALL"), set_flag("MTE2_V")],
    ),
    "set twice": (
        "flag MTE2_V 3 is set twice",
        [note(set_flag("MTE2_V", 3)), error(set_flag("MTE2_V", 3)), *[wait_flag("MTE2_V", 3)] * 2],
    ),
    "left up": ("flag V_MTE3 0 is left up", [*flag("V_MTE3"), error(set_flag("V_MTE3"))]),
    "reserved id": ("flag ids from 6 on are reserved", [error(set_flag("V_MTE3", 6))]),
    "event of the cube": ("a vector core has no event M_FIX", [error(set_flag("M_FIX"))]),
}


@pytest.mark.parametrize(("message", "lines"), FLAG_FAULTS.values(), ids=FLAG_FAULTS)
def test_flag_fault(message, lines):
    fails(message, A, *lines)


# Each case has a value of `%n` that is right, and the nearest one that is wrong.
LIMITS = {
    "past ub": (
        "out of bounds: this touches bytes 0 to 259 of %a, which has 256",
        [note(A), error("ascendc.duplicate %a, scalar = 0.0, count = %n : !ub")],
        (64, 65),
    ),
    "before ub": (
        "out of bounds: this touches bytes -32 to -1 of %b",
        [note(B), error("ascendc.duplicate %b[%n], scalar = 0.0, count = 8 : !ub")],
        (0, -8),
    ),
    "index": (
        "out of bounds: index 64 on axis 0, where %a has 64",
        [A, error("memref.store %one, %a[%n] : !ub")],
        (63, 64),
    ),
    "misaligned": (
        "misaligned: dst of ascendc.duplicate must start on a multiple of 32 bytes.*address 28",
        [A, error("ascendc.duplicate %a[%n], scalar = 0.0, count = 8 : !ub")],
        (8, 7),
    ),
    "field too large": (
        "out of range: repeat of ascendc.duplicate must be from 0 to 255, found 256",
        [A, error("ascendc.duplicate %a, scalar = 0.0, mask = 64, repeat = %n, dst_rep = 0 : !ub")],
        (255, 256),
    ),
    "field negative": (
        "out of range: count of ascendc.duplicate must be from 0 .*found -1",
        [A, error("ascendc.duplicate %a, scalar = 0.0, count = %n : !ub")],
        (0, -1),
    ),
    "mask": (
        "a repeat has 64 lanes of this type, but mask is 65",
        [A, error("ascendc.duplicate %a, scalar = 0.0, mask = %n, repeat = 1, dst_rep = 8 : !ub")],
        (64, 65),
    ),
    "partial overlap": (
        "overlaps a source in %a without being exactly the same",
        [A, error("ascendc.abs %a[%n], %a, count = 16 : !ub, !ub")],
        (16, 8),
    ),
    "division": ("division by zero", [error("%q = arith.divsi %c1, %n : index")], (1, 0)),
    "loop step": (
        "step must be positive, found 0",
        [error("scf.for %i = %c0 to %c1 step %n {"), "}"],
        (1, 0),
    ),
    "undefined tail": (
        "undefined data reaches gm, at element 63 of %y",
        [
            note(A),
            "ascendc.duplicate %a, scalar = 0.0, count = %n : !ub",
            *flag("V_MTE3"),
            error(STORE),
        ],
        (64, 63),
    ),
}


@pytest.mark.parametrize(("message", "lines", "values"), LIMITS.values(), ids=LIMITS)
def test_limit(message, lines, values):
    run(*lines, n=values[0])
    fails(message, *lines, n=values[1])


def test_out_of_bounds_in_gm():
    copy = "ascendc.data_copy %a, %x[%n], count = 8 : !ub, !gm"
    assert (run(A, copy, *flag("MTE2_MTE3"), STORE.replace("64", "8"), n=56)[:8] == X[56:]).all()
    with pytest.raises(tileopt.SimulationError, match="bytes 228 to 259 of %x") as caught:
        run(A, copy, n=57)
    assert (caught.value.location.line, caught.value.notes[0].location.line) == (8, 3)


def test_undefined_data_keeps_its_origin_through_arithmetic():
    store = "ascendc.data_copy %y, %b, count = 64 : !gm, !ub"
    fails("undefined data reaches gm", note(A), B, READ, *flag("V_MTE3"), error(store))
    scale = "ascendc.duplicate %b, scalar = %v, count = 64 : !ub"
    fails("undefined data reaches gm", note(A), B, PEEK, scale, *flag("V_MTE3"), error(store))


def test_undefined_data_that_stays_on_chip_is_no_fault():
    assert (run(A, B, READ, PEEK, barrier("ALL"), FILL, *flag("V_MTE3"), STORE) == 2).all()


def test_undefined_tile_reaches_gm():
    lines = [note("%a = memref.alloc() : !ub"), error("tile.copy %a to %y[%c0] : !ub, !gm")]
    fails("undefined data reaches gm, at element 0 of %y", *lines, attributes="")


STEERING = {
    "branch": ["%c = arith.cmpi eq, %i, %c0 : index", error("scf.if %c {"), "}"],
    "loop bound": [error("scf.for %j = %c0 to %i step %c1 {"), "}"],
    "loop step": [error("scf.for %j = %c0 to %c1 step %i {"), "}"],
    "index": [error("%w = memref.load %x[%i] : !gm")],
    "offset": [error("ascendc.data_copy %a, %x[%i], count = 8 : !ub, !gm")],
    "count": [error("ascendc.duplicate %a, scalar = 0.0, count = %i : !ub")],
    "flag id": [error(set_flag("V_S", "%i"))],
    "after arithmetic": [
        "%j = arith.addi %i, %c1 : index",
        "%k = arith.minsi %j, %c1 : index",
        error("%w = memref.load %x[%k] : !gm"),
    ],
}
INDEX = [PEEK, "%int = arith.fptosi %v : f32 to i32", "%i = arith.index_cast %int : i32 to index"]


@pytest.mark.parametrize("lines", STEERING.values(), ids=STEERING)
def test_undefined_value_steers(lines):
    fails("an undefined value steers the kernel", note(A), *INDEX, *lines)


@pytest.mark.parametrize(
    "line",
    [
        "tile.copy %x[%i] to %a : !gm, !ub",
        "tile.copy %a to %y[%i] : !ub, !gm",
        "%s = memref.subview %a[0] [%i] [1] : !ub to memref<?xf32, strided<[1]>, #tile.space<ub>>",
    ],
)
def test_undefined_value_steers_a_tile_op(line):
    lines = [note("%a = memref.alloc() : !ub"), *INDEX, error(line)]
    fails("an undefined value steers the kernel", *lines, attributes="")


PIPE = "%pipe = ascendc.tpipe"
QUEUE = '%q = ascendc.tque %pipe, "VECIN", 1 x 256'
ALLOC = "%a = ascendc.alloc_tensor %q : !ub"
ALLOC_B = "%b = ascendc.alloc_tensor %q : !ub"
EN_QUE = "ascendc.en_que %q, %a : !ub"
DE_QUE = "%d = ascendc.de_que %q : !ub"
FREE = "ascendc.free_tensor %q, %a : !ub"
OTHER = ['%r = ascendc.tque %pipe, "VECOUT", 1 x 256', "%b = ascendc.alloc_tensor %r : !ub"]
QUEUE_FAULTS = {
    "no free slot": ("deadlock: no slot .* is free", [note(QUEUE), ALLOC, error(ALLOC_B)]),
    "empty": ("the queue is empty", [note(QUEUE), ALLOC, error(DE_QUE)]),
    "freed twice": ("the tensor is already free", [QUEUE, ALLOC, FREE, error(FREE)]),
    "queued twice": ("the tensor is already queued", [QUEUE, ALLOC, EN_QUE, error(EN_QUE)]),
    "freed while queued": ("the tensor is already queued", [QUEUE, ALLOC, EN_QUE, error(FREE)]),
    "foreign": ("not from this queue", [QUEUE, *OTHER, error(EN_QUE.replace("%a", "%b"))]),
    "too deep": (
        "the queue has depth 1",
        [QUEUE.replace("1 x", "2 x"), ALLOC, ALLOC_B, EN_QUE, error(EN_QUE.replace("%a", "%b"))],
    ),
    "never dequeued": ("flag MTE2_V 0 is left up", [QUEUE, ALLOC, error(EN_QUE)]),
    "used before DeQue": (
        "race: V reads %a while MTE2 may still be writing",
        [QUEUE, *OTHER, ALLOC, note(LOAD), EN_QUE, error(READ), DE_QUE],
    ),
    "VECIN does not order a store": (
        "a flag from MTE2 to MTE3 is missing",
        [QUEUE, ALLOC, note(LOAD), EN_QUE, DE_QUE, error(STORE.replace("%a", "%d"))],
    ),
    "used after FreeTensor": (
        "race: MTE2 writes %e while V may still be reading",
        [
            *(QUEUE, *OTHER, ALLOC, FREE, note(READ)),
            *(ALLOC.replace("%a", "%e"), error(LOAD.replace("%a", "%e"))),
        ],
    ),
}


@pytest.mark.parametrize(("message", "lines"), QUEUE_FAULTS.values(), ids=QUEUE_FAULTS)
def test_queue_misuse(message, lines):
    fails(message, PIPE, *lines)

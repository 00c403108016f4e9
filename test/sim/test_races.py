"""Races between pipes and between cores."""

import numpy as np
import pytest

from support.faults import (
    CORE,
    FILL,
    LOAD,
    LOWERED,
    PEEK,
    POKE,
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
)

RACES = {
    "read after write": (LOAD, READ, "V reads %a while MTE2 may still be writing", "MTE2_V"),
    "write after read": (READ, LOAD, "MTE2 writes %a while V may still be reading", "V_MTE2"),
    "write after write": (FILL, LOAD, "MTE2 writes %a while V may still be writing", "V_MTE2"),
    "store after compute": (FILL, STORE, "MTE3 reads %a while V may still be writing", "V_MTE3"),
    "scalar read": (LOAD, PEEK, "S reads %a while MTE2 may still be writing", "MTE2_S"),
    "scalar write": (POKE, READ, "V reads %a while S may still be writing", "S_V"),
    "through gm": (
        STORE,
        "ascendc.data_copy %b, %y, count = 64 : !ub, !gm",
        "MTE2 reads %y while MTE3 may still be writing",
        "MTE3_MTE2",
    ),
    "within V": (FILL, READ, "V reads %a while V may still be writing", "V_V"),
    "within MTE2": (LOAD, LOAD, "MTE2 writes %a while MTE2 may still be writing", "MTE2_MTE2"),
    "within MTE3": (STORE, STORE, "MTE3 writes %y while MTE3 may still be writing", "MTE3_MTE3"),
}


@pytest.mark.parametrize(("first", "second", "message", "event"), RACES.values(), ids=RACES)
def test_race_between_pipes(first, second, message, event):
    source, sink = event.split("_")
    missing = f"a barrier on {sink}" if source == sink else f"a flag from {source} to {sink}"
    cure = [barrier(sink)] if source == sink else flag(event)
    message = f"race: {message}.*{missing} is missing"
    fails(message, *READY, note(first), error(second))
    fails(message, *READY, *cure, note(first), error(second))
    if source != sink:
        fails(message, *READY, note(first), *flag(f"{sink}_{source}"), error(second))
        fails(message, *READY, cure[0], note(first), cure[1], error(second))
    run(*READY, first, *cure, second)
    run(*READY, first, barrier("ALL"), second)


def test_order_passes_through_a_third_pipe():
    assert (run(A, LOAD, *flag("MTE2_V"), *flag("V_MTE3"), STORE) == X).all()
    fails("race: MTE3 reads", A, note(LOAD), *flag("V_MTE3"), *flag("MTE2_V"), error(STORE))


def test_race_across_a_back_edge():
    loop = "scf.for %i = %c0 to %n step %c1 {"
    lines = [A, loop, error(LOAD), *flag("MTE2_MTE3"), note(STORE), *flag("MTE2_V"), "}"]
    lines.insert(-1, barrier("MTE2"))
    assert (run(*lines, n=1) == X).all()
    fails("MTE2 writes %a while MTE3 may still be reading", *lines, n=2)


def test_race_between_buffers_that_share_bytes():
    overlapping = "%b = memref.alloc() {tile.address = 224} : !ub"
    fill = "ascendc.duplicate %b, scalar = 0.0, count = 64 : !ub"
    fails("V writes %b.*bytes 224 to 255 of ub", A, overlapping, note(LOAD), error(fill))


def test_interleaved_blocks_do_not_race():
    copy = "ascendc.data_copy %a[{}], %x, block_count = 4, block_len = 1, src_gap = 0, dst_gap = 1"
    even, odd = (f"{copy.format(offset)} : !ub, !gm" for offset in (0, 8))
    y = run(A, even, odd, *flag("MTE2_MTE3"), STORE)
    assert (y.reshape(4, 2, 8) == X[:32].reshape(4, 1, 8)).all()


def accumulation(m, n):
    mmad = f"ascendc.mmad %c, %a, %b, m = {m}, n = {n}, k = 16, cmatrix_init_val = {{}} : {{}}"
    types = {
        "c": "memref<4096xf32, #tile.space<l0c>>",
        "a": "memref<1024xf16, #tile.space<l0a>>",
        "b": "memref<4096xf16, #tile.space<l0b>>",
    }
    allocs = [f"%{name} = memref.alloc() {{tile.address = 0}} : {t}" for name, t in types.items()]
    return allocs, *(mmad.format(init, ", ".join(types.values())) for init in ("true", "false"))


@pytest.mark.parametrize(("m", "n"), [(16, 16), (48, 48), (16, 144), (31, 80)])
def test_small_mmads_need_a_barrier(m, n):
    allocs, first, second = accumulation(m, n)
    fails("M reads %c.*a barrier on M is missing", *allocs, note(first), error(second))
    run(*allocs, first, barrier("M"), second)


@pytest.mark.parametrize(("m", "n"), [(32, 80), (16, 160), (64, 64)])
def test_large_mmads_order_each_other_but_nothing_else(m, n):
    allocs, first, second = accumulation(m, n)
    run(*allocs, first, second)
    store = (
        f"ascendc.fixpipe %y, %c, n_size = 16, m_size = 1, src_stride = {m}, dst_stride = 16"
        " : !gm, memref<4096xf32, #tile.space<l0c>>"
    )
    fails("a flag from M to FIX is missing", *allocs, first, note(second), error(store))


EIGHT = "memref<8xf32, #tile.space<ub>>"
LEVELS = {
    "tile": {
        "attributes": "",
        "start": [
            "%core = tile.core_id",
            CORE[1],
            f"%a = memref.alloc() : {EIGHT}",
            f"%b = memref.alloc() : {EIGHT}",
            f"tile.copy %x[%c1] to %a : !gm, {EIGHT}",
        ],
        "store": f"tile.copy %a to %y[%at] : {EIGHT}, !gm",
        "load": f"tile.copy %y[%c1] to %b : !gm, {EIGHT}",
        "add": [f"tile.copy %a to %y[%at] atomic_add : {EIGHT}, !gm"],
        "apart": [],
    },
    "lowered": {
        "attributes": LOWERED,
        "start": [*CORE, A, B, "ascendc.data_copy %a, %x[1], count = 8 : !ub, !gm", barrier("ALL")],
        "store": "ascendc.data_copy %y[%at], %a, count = 8 : !gm, !ub",
        "load": "ascendc.data_copy %b, %y[1], count = 8 : !ub, !gm",
        "add": [
            "ascendc.set_atomic_add type = f32",
            "ascendc.data_copy %y[%at], %a, count = 8 : !gm, !ub",
            "ascendc.set_atomic_none",
        ],
        "apart": [barrier("ALL")],
    },
}


@pytest.mark.parametrize("level", LEVELS.values(), ids=LEVELS)
class TestCores:
    def test_writes(self, level):
        lines = [*level["start"], note(error(level["store"]))]
        options = {"cores": 2, "attributes": level["attributes"]}
        assert (run(*lines, n=8, **options)[:16] == np.tile(X[1:9], 2)).all()
        fails("core 1 writes byte 28 of %y, which core 0 writes", *lines, n=7, **options)

    def test_read_of_what_another_core_writes(self, level):
        lines = [*level["start"], note(level["store"]), *level["apart"], error(level["load"])]
        run(*lines, n=16, attributes=level["attributes"])
        message = "race between cores: core 1 reads byte 4 of %y, which core 0 writes"
        fails(message, *lines, n=16, cores=2, attributes=level["attributes"])

    def test_atomic_adds_do_not_race(self, level):
        y = run(*level["start"], *level["add"], cores=3, attributes=level["attributes"])
        assert (y[:8] == 3 * X[1:9]).all()

    def test_atomic_add_races_with_a_read(self, level):
        add = [note(line) if "%y" in line else line for line in level["add"]]
        lines = [*level["start"], *add, *level["apart"], error(level["load"])]
        message = "core 1 reads byte 4 of %y, which core 0 adds to"
        fails(message, *lines, n=16, cores=2, attributes=level["attributes"])

    def test_atomic_add_races_with_a_write(self, level):
        add = [error(line) if "%y" in line else line for line in level["add"]]
        first = ["%first = arith.cmpi eq, %core, %c0 : index", "scf.if %first {"]
        lines = [*level["start"], *first, note(level["store"]), "} else {", *add, "}"]
        message = "core 1 adds to byte 0 of %y, which core 0 writes"
        fails(message, *lines, cores=2, attributes=level["attributes"])

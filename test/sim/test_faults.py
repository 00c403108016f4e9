"""Each fault that the simulator reports. `// error` and `// note` mark the lines it must name."""

import re

import numpy as np
import pytest

import tileopt
from tileopt.dialects.ascendc import CALLS, AscendC
from tileopt.dialects.call import CallOp
from tileopt.dialects.tile import COMPUTE_OPS, Tile
from tileopt.sim import ascendc, buffers, c_api, tile
from tileopt.tools.run import main as tile_run

LOWERED = ', tile.target = "ascendc", tile.synchronized'
X = np.arange(64, dtype=np.float32)

TEMPLATE = """\
!gm = memref<64xf32>
!ub = memref<64xf32, #tile.space<ub>>
func.func @kernel(%x: !gm, %y: !gm, %n: index) attributes {{tile.kernel{attributes}}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  {body}
  func.return
}}
"""
A = "%a = memref.alloc() {tile.address = 0} : !ub"
B = "%b = memref.alloc() {tile.address = 256} : !ub"
LOAD = "ascendc.data_copy %a, %x, count = 64 : !ub, !gm"
STORE = "ascendc.data_copy %y, %a, count = 64 : !gm, !ub"
FILL = "ascendc.duplicate %a, scalar = 2.0, count = 64 : !ub"
READ = "ascendc.abs %b, %a, count = 64 : !ub, !ub"
PEEK = "%v = memref.load %a[%c0] : !ub"
POKE = "memref.store %one, %a[%c1] : !ub"
CORE = ["%core = ascendc.get_block_idx", "%at = arith.muli %core, %n : index"]


def error(line):
    return f"{line} // error"


def note(line):
    return f"{line} // note"


def set_flag(event, number=0):
    return f"ascendc.set_flag event = {event}, id = {number}"


def wait_flag(event, number=0):
    return f"ascendc.wait_flag event = {event}, id = {number}"


def flag(event):
    return [set_flag(event), wait_flag(event)]


def barrier(pipe):
    return f"ascendc.pipe_barrier pipe = {pipe}"


def run(*lines, n=0, cores=1, attributes=LOWERED):
    """What `%y`, which starts as zeros, holds afterwards."""
    text = TEMPLATE.format(attributes=attributes, body="\n  ".join(lines))
    y = np.zeros(64, np.float32)
    tileopt.compile(text, target=None, cores=cores)(X, y, n)
    return y


def fails(message, *lines, **options):
    with pytest.raises(tileopt.SimulationError, match=message) as caught:
        run(*lines, **options)
    first = TEMPLATE.split("\n").index("  {body}") + 1

    def marked(word):
        return [first + i for i, line in enumerate(lines) if f"// {word}" in line]

    assert [caught.value.location.line] == marked("error")
    assert sorted(found.location.line for found in caught.value.notes) == marked("note")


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
READY = [A, B, LOAD, barrier("ALL")]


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


NORMALIZE = """\
!gm = memref<?x64xf32>
!tile = memref<8x64xf32, #tile.space<ub>>
!column = memref<8x1xf32, #tile.space<ub>>
func.func @normalize(%x: !gm, %y: !gm) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %rows = memref.dim %x, %c0 : !gm
  scf.for %r = %c0 to %rows step %c8 {
    %in = memref.alloc() : !tile
    %exp = memref.alloc() : !tile
    %sum = memref.alloc() : !column
    %wide = memref.alloc() : !tile
    %out = memref.alloc() : !tile
    tile.copy %x[%r, %c0] to %in : !gm, !tile
    tile.exp ins(%in : !tile) outs(%exp : !tile)
    tile.reduce_sum ins(%exp : !tile) outs(%sum : !column) dim = 1
    tile.broadcast ins(%sum : !column) outs(%wide : !tile)
    tile.div ins(%exp, %wide : !tile, !tile) outs(%out : !tile)
    tile.copy %out to %y[%r, %c0] : !tile, !gm
  }
  func.return
}
"""
MATMUL = """\
!a = memref<32x32xf16>
!b = memref<32x16xf16>
!c = memref<32x16xf32>
!l1 = memref<16x16xf16, #tile.space<l1>>
!l0a = memref<16x16xf16, #tile.space<l0a>>
!l0b = memref<16x16xf16, #tile.space<l0b>>
!acc = memref<16x16xf32, #tile.space<l0c>>
func.func @matmul(%a: !a, %b: !b, %c: !c) attributes {tile.kernel, tile.cores = 1} {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a_l1 = memref.alloc() : !l1
  %b_l1 = memref.alloc() : !l1
  %a_l0 = memref.alloc() : !l0a
  %b_l0 = memref.alloc() : !l0b
  %acc = memref.alloc() : !acc
  scf.for %i = %c0 to %c32 step %c16 {
    scf.for %k = %c0 to %c32 step %c16 {
      %first = arith.cmpi eq, %k, %c0 : index
      tile.copy %a[%i, %k] to %a_l1 : !a, !l1
      tile.copy %b[%k, %c0] to %b_l1 : !b, !l1
      tile.copy %a_l1 to %a_l0 : !l1, !l0a
      tile.copy %b_l1 to %b_l0 : !l1, !l0b
      tile.mma ins(%a_l0, %b_l0 : !l0a, !l0b) outs(%acc : !acc) init %first
    }
    tile.copy %acc to %c[%i, %c0] : !acc, !c
  }
  func.return
}
"""


@pytest.fixture
def command(tmp_path, capsys):
    """Runs `tile-run` on lines of IR and on arrays of ones, and gives its status and its errors."""

    def call(lines, *arrays):
        (tmp_path / "k.mlir").write_text("\n".join(lines))
        for i, (shape, dtype) in enumerate(arrays):
            np.save(tmp_path / f"{i}.npy", np.ones(shape, dtype))
        names = ["k.mlir", *(f"{i}.npy" for i in range(len(arrays)))]
        return tile_run([str(tmp_path / name) for name in names]), capsys.readouterr().err

    return call


def is_race(status, errors):
    return status == 1 and re.search(r"(?s)k.mlir:\d+:\d+: error: race: .*:\d+: note: ", errors)


def test_deleting_the_barriers_is_a_race(command):
    lines, arrays = tileopt.compile(NORMALIZE).ir.split("\n"), [((20, 64), "f4")] * 2
    assert command(lines, *arrays) == (0, "")
    assert is_race(*command([x for x in lines if "ascendc.pipe_barrier" not in x], *arrays))


def test_deleting_a_wait_is_a_race(command):
    lines = tileopt.compile(MATMUL).ir.split("\n")
    arrays = [((32, 32), "f2"), ((32, 16), "f2"), ((32, 16), "f4")]
    assert command(lines, *arrays) == (0, "")
    raced = set()
    for i, line in enumerate(lines):
        if found := re.search(r"ascendc.wait_flag event = (\w+)", line):
            status, errors = command(lines[:i] + lines[i + 1 :], *arrays)
            if is_race(status, errors):
                raced.add(found[1])
            else:
                # The wait after a loop only takes down a flag, and another flag may imply this one.
                assert status == 1
                assert re.search(f"error: flag {found[1]} . is (left up|set twice)", errors)
    assert raced >= {"MTE2_MTE1", "MTE1_M", "M_MTE1", "M_FIX", "FIX_M"}


def test_every_form_of_every_instruction_has_semantics():
    forms = [(op.instruction.name, f.name) for op in CALLS.values() for f in op.instruction.forms]
    keys = [{name, f"{name}.{form}"} for name, form in forms]
    assert [key for key in keys if key.isdisjoint(ascendc.SEMANTICS | c_api.SEMANTICS)] == []
    assert (ascendc.SEMANTICS | c_api.SEMANTICS).keys() <= set().union(*keys)


def test_every_tile_op_has_a_meaning():
    assert {op.spec.name for op in COMPUTE_OPS.values()} == tile.MEANINGS.keys()


def test_every_op_can_run():
    kinds = (*buffers.ACTIONS, *tile.ACTIONS, *ascendc.ACTIONS, *c_api.ACTIONS)
    assert CallOp in kinds
    ops = (*Tile.operations, *AscendC.operations)
    assert [op.name for op in ops if not issubclass(op, kinds)] == []

"""Hand-written C API calls on the mask register and the compare-mask register."""

import numpy as np
import pytest

import tileopt
from support.kernels import NAMES, random

X, Y, OLD = (random(128, "f32", seed=seed) for seed in range(3))
BITS = random(32, "ui8")
FULL = "asc_set_vector_mask high = 0, low = -1"
ADD = "asc_add %dst, %x, %y, repeat = 2, dst_rep = 8, src0_rep = 8, src1_rep = 8"
BARRIER = "asc_sync_pipe pipe = V"
SCATTERED = 0x0F00_0000_00FF_C005
LANES = np.array([SCATTERED >> lane & 1 for lane in range(64)], bool)
SET_SCATTERED = f"asc_set_vector_mask high = 0, low = {SCATTERED}"


def run(*calls, **given):
    """What `%dst` holds after the calls. Every tensor starts as its array, in UB."""
    arrays = {"dst": OLD, "spare": OLD, "x": X, "y": Y, "bits": BITS} | given
    arrays = {name: x.copy() for name, x in arrays.items()}
    gm = {name: f"memref<{x.size}x{NAMES[x.dtype]}>" for name, x in arrays.items()}
    ub = {name: f"{type[:-1]}, #tile.space<ub>>" for name, type in gm.items()}
    lines = ["ascendc.asc_init"]
    for name, x in arrays.items():
        lines.append(f"%{name} = memref.alloc() : {ub[name]}")
        copy = f"ascendc.asc_copy_gm2ub %{name}, %{name}_gm, size = {x.nbytes}"
        lines.append(f"{copy} : {ub[name]}, {gm[name]}")
    lines.append("ascendc.asc_sync")
    for call in calls:
        types = [ub[word.strip("%,")] for word in call.split() if word.startswith("%")]
        lines.append(f"ascendc.{call}" + f" : {', '.join(types)}" * bool(types))
    lines.append("ascendc.asc_sync")
    size = arrays["dst"].nbytes
    lines.append(f"ascendc.asc_copy_ub2gm %dst_gm, %dst, size = {size} : {gm['dst']}, {ub['dst']}")
    parameters = ", ".join(f"%{name}_gm: {type}" for name, type in gm.items())
    attributes = 'tile.kernel, tile.target = "c-api", tile.synchronized'
    head = f"func.func @k({parameters}) attributes {{{attributes}}} {{"
    source = "\n".join([head, *lines, "func.return}"])
    tileopt.compile(source, target=None, cores=1)(*arrays.values())
    return arrays["dst"]


def test_a_repeat_form_reads_a_leftover_count_as_lane_bits():
    count_form = "asc_abs %spare, %x, count = 5"
    written = np.isin(np.arange(128) % 64, [0, 2])
    np.testing.assert_array_equal(run(count_form, ADD), np.where(written, X + Y, OLD))
    np.testing.assert_array_equal(run(count_form, FULL, ADD), X + Y)


def test_a_count_form_ignores_the_register():
    got = run(SET_SCATTERED, "asc_add %dst, %x, %y, count = 100")
    np.testing.assert_array_equal(got, np.where(np.arange(128) < 100, X + Y, OLD))


def test_any_lanes_may_be_set():
    np.testing.assert_array_equal(run(SET_SCATTERED, ADD), np.where(np.tile(LANES, 2), X + Y, OLD))


def test_the_high_word_holds_the_upper_lanes_of_16_bit_types():
    call = "asc_duplicate %dst, scalar = 7, repeat = 1, dst_rep = 8"
    got = run("asc_set_vector_mask high = 2, low = 1", call, dst=np.zeros(128, np.int16))
    assert np.flatnonzero(got).tolist() == [0, 65]


def test_a_cast_has_the_lanes_of_its_wider_type():
    call = "asc_float2half_rn %dst, %x, repeat = 2, dst_rep = 4, src_rep = 8"
    got = run(SET_SCATTERED, call, dst=np.zeros(128, np.float16))
    np.testing.assert_array_equal(got, np.where(np.tile(LANES, 2), X.astype(np.float16), 0))


def test_a_repeat_reduction_leaves_out_masked_lanes():
    got = run(SET_SCATTERED, "asc_repeat_reduce_min_value_index %dst, %x, repeat = 2")
    kept = np.where(LANES, X.reshape(2, 64), np.inf)
    np.testing.assert_array_equal(got[:4:2], kept.min(axis=1))
    np.testing.assert_array_equal(got.view(np.uint32)[1:4:2], kept.argmin(axis=1))


def test_a_block_with_no_lane_in_the_mask_writes_nothing():
    got = run(SET_SCATTERED, "asc_datablock_reduce_max %dst, %x, repeat = 2")
    maxima = np.where(LANES, X.reshape(2, 64), -np.inf).reshape(16, 8).max(axis=1)
    np.testing.assert_array_equal(got[:16], np.where(np.isinf(maxima), OLD[:16], maxima))


def test_every_repeat_selects_by_the_same_bits():
    load = ("asc_set_cmp_mask %bits", BARRIER)
    picks = np.tile(np.unpackbits(BITS[:8], bitorder="little"), 2)
    want = np.where(picks, X, Y)
    np.testing.assert_array_equal(run(*load, "asc_select %dst, %x, %y, count = 128"), want)
    got = run(*load, SET_SCATTERED, ADD.replace("add", "select"))
    np.testing.assert_array_equal(got, np.where(np.tile(LANES, 2), want, OLD))


def test_reduce_takes_whole_repeats_or_a_count():
    words = {"dst": np.zeros(128, np.uint32), "x": np.arange(1, 129, dtype=np.uint32)}
    call = "asc_reduce %dst, %x, pattern = P0101"
    np.testing.assert_array_equal(run(SET_SCATTERED, call, **words)[:33], [*range(1, 64, 2), 0])
    counter = ("asc_set_mask_count", "asc_set_vector_mask high = 0, low = 80")
    np.testing.assert_array_equal(run(*counter, call, **words)[:41], [*range(1, 80, 2), 0])


SELECT = "asc_select %dst, %x, %y, count = 64"
FAULTS = {
    "no lane": (["asc_set_vector_mask high = 1, low = 0", ADD], "selects none of the 64 lanes"),
    "counter mode": (["asc_set_mask_count", ADD], "not supported in counter mode"),
    "brcb after a count": (
        ["asc_abs %spare, %x, count = 5", "asc_brcb %words, %more, repeat = 1"],
        "needs every bit of the mask register set, found 0x5",
    ),
    "no bits": ([SELECT], "the compare-mask register is undefined"),
    "select too soon": (["asc_set_cmp_mask %bits", SELECT], "race: .* compare-mask register"),
    "load too soon": (
        ["asc_set_cmp_mask %bits", BARRIER, SELECT, "asc_set_cmp_mask %bits"],
        "race: .* compare-mask register",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_fault(name):
    calls, message = FAULTS[name]
    with pytest.raises(tileopt.SimulationError, match=message):
        run(*calls, words=np.zeros(64, np.uint32), more=np.zeros(8, np.uint32))

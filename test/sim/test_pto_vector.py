"""PTO's vector instructions on the simulator: their values, and the library's quirks."""

import numpy as np
import pytest

import tileopt
from support.pto_vector import CALLS, REGIONS, Call, Tile, column, row, scratch, values
from tileopt.dialects.pto.dialect import INSTRUCTIONS
from tileopt.sim.pto import semantics_of


def check(call, dynamic=False):
    source, arrays = call.kernel(dynamic)
    tileopt.compile(source, target=None)(*arrays)
    got, want = (x.ravel().astype(np.float64) for x in (arrays[-1], call.expected))
    np.testing.assert_allclose(got, want, call.rtol, 0)


@pytest.mark.parametrize("label", CALLS)
def test_values(label):
    dtypes, make = CALLS[label]
    check(make(dtypes[0], REGIONS["full"]))
    for position, dtype in enumerate(dtypes):
        check(make(dtype, REGIONS["partial"]), dynamic=position % 2 == 1)


def test_every_form_has_semantics():
    for op in INSTRUCTIONS.values():
        for form in op.instruction.forms:
            assert callable(semantics_of(op.instruction, form))


def test_division_in_place_multiplies_by_the_inverse():
    x, three = Tile(values((5, 75), "f32")), np.array(3, np.float32)
    product = x.values * (1 / three)
    assert (product != x.values / three).any()
    check(Call("tdivs", [x, three], x, result=product))


def test_columns_are_summed_in_order_or_in_pairs():
    x = Tile(np.array([[2048], [1], [1], [1]], np.float16))
    check(Call("tcolsum", [x], row(np.array(2048, np.float16))))
    check(Call("tcolsum", [x, scratch("f16")], row(np.array(2050, np.float16)), "isBinary = true"))


X, Y = (Tile(values((5, 75), "f32", seed)) for seed in range(2))
TALL = Tile(values((256, 8), "f32"), (256, 8))
SMALL = scratch("f32", (1, 8), (1, 8))
INDICES = Tile(np.full((5, 75), 2048, np.int32))
FAULTS = {
    "dst of pto.trecip overlaps src": Call("trecip", [X], X, result=X.values),
    "dst of pto.taddc overlaps src2": Call("taddc", [Y, Y, X], X, result=X.values),
    "tmp of pto.trowsum overlaps src": Call("trowsum", [X, X], column(X.values[:, 0])),
    "needs 256 bytes in each row of tmp": Call("trowmax", [X, SMALL], column(X.values[:, 0])),
    "needs 256 bytes of tmp": Call("trowexpandadd", [X, column(X.values[:, 0]), SMALL], Y),
    "element 2048 is not in": Call("tgather", [X, INDICES, scratch("i32", (5, 75))], Y),
    "at most 255 rows": Call(
        "tcolexpandadd", [TALL, row(TALL.values[0])], TALL, result=TALL.values
    ),
    "undefined data reaches gm": Call(
        "tcvt", [Tile(X.values * 1e5)], Tile(np.zeros((5, 75), np.int16))
    ),
}


@pytest.mark.parametrize("message", FAULTS)
def test_faults(message):
    with pytest.raises(tileopt.SimulationError, match=message):
        check(FAULTS[message])


def test_valid_shapes_must_agree_at_run_time():
    with pytest.raises(tileopt.SimulationError, match="found 5x75 and 5x70"):
        check(Call("texp", [X], Tile(Y.values[:, :70])), dynamic=True)

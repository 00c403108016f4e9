"""Hand-overs between the cube and the vector cores whose windows are unusual."""

import numpy as np
import pytest

from support.mixed import Mixed, whole, wide


@pytest.mark.parametrize(
    ("space", "is_outside", "is_used_twice"),
    [("l1", False, True), ("l0b", False, True), ("l1", True, False), ("l1", False, False)],
)
def test_a_pipelined_loop_may_compute_the_width_of_an_operand(space, is_outside, is_used_twice):
    c, x, w = Mixed(), whole(3, 16, 16), whole(16, 16, seed=1)
    first = (
        wide(x)
        @ wide(w)
        * (np.arange(16) < np.arange(9, 12)[:, None, None] if is_used_twice else 1)
    )
    want = np.maximum(first, 0) @ wide(w) * (np.arange(16) < np.arange(9, 12)[:, None, None])
    given, weights, steady = c.argument(x), c.argument(w), c.load(w, "l1")
    out, nine = c.argument(np.zeros_like(want), expected=want), c.argument(9, "index")
    holder, init = is_outside and c.tile((16, 16), "f16", space), f"init {c.constant(1, 'i1')}"
    with c.loop(c.argument(3, "index")) as i:
        width = c.value(f"arith.addi {i}, {nine} : index")

        def narrow(tile):
            return c.view(tile, [0, 0], [16, width])

        def ragged(left):
            return c.op(
                "mma", left, right, out=narrow(c.tile((16, 16), "f32", "l0c")), options=init
            )

        right = c.copy(weights, narrow(holder or c.tile((16, 16), "f16", space)), [0, 0])
        left = c.to(given, "l1", at=[i, 0, 0], shape=(16, 16))
        tile = c.op("fill", c.constant(0, "f32"), out=c.tile((16, 16), "f32"))
        if is_used_twice:
            c.copy(ragged(left), narrow(tile), options="relu")
        else:
            c.copy(c.product(left, steady), tile, options="relu")
        c.copy(ragged(c.to(tile, "l1", "f16")), out, dst_at=[i, 0, 0])
    c.check()
    assert (c.split().count("tile.mma") > 2) == (not is_outside and not is_used_twice)


def test_the_cube_and_a_vector_core_differ_on_what_follows_the_sub_core_id():
    c, a, b, blank = Mixed(), whole(16, 16), whole(16, 16, seed=1), np.ones((32, 16), np.float32)
    want = np.concatenate([blank[:16], wide(a) @ wide(b)])
    shared, out = (c.argument(blank, expected=want) for _ in range(2))
    own = c.half(16)
    beyond = c.value(f"arith.addi {own}, {c.constant(16)} : index")
    c.copy(c.product(c.load(a, "l1"), c.load(b, "l1")), shared, dst_at=[beyond, 0])
    c.copy(c.to(shared, "ub", at=[own, 0], shape=(16, 16)), out, dst_at=[own, 0])
    c.check_split()


def test_rows_are_shared_by_a_loop_whose_end_cancels_to_a_constant():
    c, a, b = Mixed(), whole(16, 16), whole(16, 16, seed=1)
    tile, start = c.to(c.product(c.load(a, "l1"), c.load(b, "l1")), "ub"), c.argument(3, "index")
    stop = c.value(f"arith.addi {start}, {c.constant(16)} : index")
    with c.loop(c.value(f"arith.subi {stop}, {start} : index")) as i:
        seven, place = c.constant(7, "f32"), c.indices([i, 0])
        c.lines.append(f"memref.store {seven}, {tile}{place} : {tile.type}")
    c.expect(tile, np.where(np.arange(16) == 0, 7, wide(a) @ wide(b)))
    assert "memref<8x16xf32" in c.check_split()


def test_a_vector_transposes_into_a_column_of_l1():
    c, a, b = Mixed(), whole(6), whole(1, 16, seed=1)
    column = c.copy(c.load(a), c.tile((6, 1), "f16", "l1"), options="transpose")
    c.expect(c.product(column, c.load(b, "l1")), wide(a)[:, None] @ wide(b))
    c.check()


def test_a_column_of_l0c_transposes_into_part_of_a_vector():
    c, a, b = Mixed(), whole(6, 16), whole(16, 1, seed=1)
    want, column = wide(a) @ wide(b), c.product(c.load(a, "l1"), c.load(b, "l1"))
    vector = c.copy(column, c.load(np.ones(9, np.float32)), dst_at=[2], options="transpose")
    c.expect(vector, np.concatenate([[1, 1], want[:, 0], [1]]))
    c.check()

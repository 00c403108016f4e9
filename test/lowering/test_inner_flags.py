"""The flags within PTO's instructions: what they order, and the ids that they take."""

import numpy as np
import pytest

import tileopt

HEAD = """
!t = !pto.tile_buf<vec, 16x16xf32>
!m = memref<16x16xf32>
func.func @k(%x: !m, %y: !m) attributes {tile.kernel, tile.cores = 1} {
  %a = pto.alloc_tile : !t
  %b = pto.alloc_tile : !t
  %tmp = pto.alloc_tile : !t
  pto.tload ins(%x : !m) outs(%a : !t)
"""
TAIL = "\npto.tstore ins(%b : !t) outs(%y : !m)\nfunc.return\n}"
TRANSPOSE = "pto.ttrans ins(%a, %tmp : !t, !t) outs(%b : !t)"
X = np.arange(256, dtype=np.float32).reshape(16, 16)


def flag(verb, number):
    return f"pto.{verb}_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID{number}>]"


def lowered(*lines):
    return str(tileopt.compile(HEAD + "\n".join(lines) + TAIL, target="pto").ir)


def run(text):
    y = np.zeros_like(X)
    tileopt.compile(text, target="pto")(X.copy(), y)
    return y


def test_a_flag_that_is_up_across_a_transpose_gets_another_id():
    text = lowered(flag("set", 0), TRANSPOSE, flag("wait", 0))
    assert flag("set", 0) not in text
    np.testing.assert_array_equal(run(text), X.T)
    with pytest.raises(tileopt.SimulationError, match="V_S 0 is set twice, since this call uses"):
        run(text.replace(flag("set", 1), flag("set", 0)).replace(flag("wait", 1), flag("wait", 0)))


def test_a_flag_that_is_down_by_then_keeps_its_id():
    assert flag("set", 0) in lowered(flag("set", 0), flag("wait", 0), TRANSPOSE)


def test_a_clash_with_no_free_id_is_refused():
    sets, waits = ([flag(verb, n) for n in range(6)] for verb in ("set", "wait"))
    with pytest.raises(tileopt.CompileError, match=r"V_S 0 may be up across pto\.ttrans"):
        lowered(*sets, TRANSPOSE, *waits)


def test_a_row_expansion_orders_its_own_scalar_reads():
    text = lowered(
        "pto.tadd ins(%a, %a : !t, !t) outs(%a : !t)",
        "pto.trowexpand ins(%a : !t) outs(%b : !t)",
        "pto.texp ins(%b : !t) outs(%a : !t)",
    )
    assert "PIPE_S" not in text and text.count("pto.barrier <PIPE_V>") == 1
    np.testing.assert_array_equal(run(text), np.broadcast_to(2 * X[:, :1], X.shape))


def test_the_simulator_sees_the_scalar_reads_of_a_row_expansion():
    text = lowered("pto.trowexpand ins(%a : !t) outs(%b : !t)")
    bare = "\n".join(line for line in text.splitlines() if "[<PIPE_MTE2>, <PIPE_S>" not in line)
    with pytest.raises(tileopt.SimulationError, match="a flag from MTE2 to S is missing"):
        run(bare)

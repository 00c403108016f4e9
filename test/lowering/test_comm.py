"""Lowered communication ops against NumPy, on sizes that take one chunk and that take many."""

import numpy as np
import pytest

import tileopt

TYPES = {"f32": np.float32, "f16": np.float16, "i8": np.int8, "i32": np.int32, "i64": np.int64}
SHAPES = [(3, 5), (9, 1100), (0, 4)]
ADD = "atomicType = #pto<atomic_type atomic_add>"


def data(ranks, shape, dtype="f32", seed=0):
    return np.random.default_rng(seed).uniform(-50, 50, (ranks, *shape)).astype(TYPES[dtype])


def run(kind, body, *arrays, more=""):
    """Run `body` on `%x` and `%y`, and on `%their_x` and `%their_y` of the next rank."""
    text = f"""
    !t = {kind}
    func.func @k(%x: !t, %y: !t{more}) attributes {{tile.kernel, tile.cores = 1}} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %me = pto.rank
      %n = pto.rank_count
      %after = arith.addi %me, %c1 : index
      %next = arith.remsi %after, %n : index
      %their_x = pto.peer_view %x[%next] : !t
      %their_y = pto.peer_view %y[%next] : !t
      {body}
      func.return
    }}"""
    kernel = tileopt.compile(text, target="pto", ranks=len(arrays[0]))
    assert "comm::T" in kernel.cpp
    kernel(*arrays)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("options", ["", "ping_pong", ADD, f"{ADD}, ping_pong"])
def test_put(shape, options):
    x, y = data(3, shape), data(3, shape, seed=1)
    expected = np.roll(x, 1, 0) + y * (ADD in options)
    run("memref<?x?xf32>", f"pto.tput(%their_y, %x : !t, !t) {{{options}}}", x, y)
    np.testing.assert_array_equal(y, expected)


@pytest.mark.parametrize(
    ("shape", "dtype"), [((20001,), "i8"), ((2, 3, 7), "f16"), ((2, 1, 2, 70, 33), "i64")]
)
def test_get(shape, dtype):
    x, y = data(2, shape, dtype), data(2, shape, dtype, 1)
    kind = f"memref<{'x'.join(map(str, shape))}x{dtype}>"
    run(kind, "pto.tget(%y, %their_x : !t, !t) {ping_pong}", x, y)
    np.testing.assert_array_equal(y, np.roll(x, -1, 0))


def test_elements_that_lie_apart():
    x, y = data(3, (600, 4)), data(3, (600, 4), seed=1)
    expected = y.copy()
    expected[:, :, 2:] = np.roll(x, 1, 0)[:, :, 1::2]
    odd, right = (f"memref<600x2xf32, strided<[4, {n}], offset: {3 - n}>>" for n in (2, 1))
    body = f"""
      %from = memref.subview %x[0, 1] [600, 2] [1, 2] : !t to {odd}
      %to = memref.subview %their_y[0, 2] [600, 2] [1, 1] : !t to {right}
      pto.tput(%to, %from : {right}, {odd})"""
    run("memref<600x4xf32>", body, x, y)
    np.testing.assert_array_equal(y, expected)


def test_partition_views():
    x, y = data(3, (48,)), data(3, (48,), seed=1)
    expected = y.copy()
    expected.reshape(3, 6, 8)[:, 1:3, 1:6] = np.roll(x, 1, 0).reshape(3, 6, 8)[:, :2, :5]
    whole, part = "!pto.tensor_view<?x?xf32>", "!pto.partition_tensor_view<2x5xf32>"
    body = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (2, 5, 6, 8))
    for name, source, at in (("from", "x", "%c0"), ("to", "their_y", "%c1")):
        body += f"""
          %all_{name} = pto.make_tensor_view %{source}, shape = [%c6, %c8], strides = [%c8, %c1]
              : {whole}
          %{name} = pto.partition_view %all_{name}, offsets = [{at}, {at}], sizes = [%c2, %c5]
              : {whole} -> {part}"""
    run("!pto.ptr<f32>", f"{body}\npto.tput(%to, %from : {part}, {part})", x, y)
    np.testing.assert_array_equal(y, expected)


def collective(name, options, x, y):
    """The last rank is the root of a group of `%x`."""
    body = f"""
      %root = arith.subi %n, %c1 : index
      %group = pto.make_group %x root %root : !t to !pto.parallel_group<?x?xi32>
      %is_root = arith.cmpi eq, %me, %root : index
      scf.if %is_root {{
        {name}(%group, %y : !pto.parallel_group<?x?xi32>, !t) {{{options}}}
      }}"""
    run("memref<?x?xi32>", body, x, y)


@pytest.mark.parametrize(
    ("ranks", "shape", "options"),
    [(1, SHAPES[1], ""), (3, SHAPES[0], ""), (3, SHAPES[1], "ping_pong")],
)
class TestCollectives:
    def test_gather(self, ranks, shape, options):
        x, y = data(ranks, shape, "i32"), data(ranks, (ranks * shape[0], shape[1]), "i32", 1)
        collective("pto.comm.tgather", options, x, y)
        np.testing.assert_array_equal(y[-1], np.concatenate(x))

    def test_scatter(self, ranks, shape, options):
        x, y = data(ranks, shape, "i32"), data(ranks, (ranks * shape[0], shape[1]), "i32", 1)
        collective("pto.comm.tscatter", options, x, y)
        np.testing.assert_array_equal(np.concatenate(x), y[-1])

    def test_broadcast(self, ranks, shape, options):
        x, y = data(ranks, shape, "i32"), data(ranks, shape, "i32", 1)
        collective("pto.tbroadcast", options, x, y)
        np.testing.assert_array_equal(x, np.stack([y[-1]] * ranks))

    @pytest.mark.parametrize("fold", ["sum", "min"])
    def test_reduce(self, ranks, shape, options, fold):
        x, y = data(ranks, shape, "i32"), data(ranks, shape, "i32", 1)
        options = ", ".join(filter(None, [f"reduceOp = #pto<reduce_op {fold}>", options]))
        collective("pto.treduce", options, x, y)
        np.testing.assert_array_equal(y[-1], getattr(x, fold)(0))


@pytest.mark.parametrize("rows", [0, 1, 4])
def test_asynchronous_rows(rows):
    x, y = data(2, (rows, 9)), data(2, (rows, 9), seed=1)
    expected = y.copy()
    expected[:, :, :5] = np.roll(x, 1, 0)[:, :, :5]
    part = "memref<?x5xf32, strided<[9, 1]>>"
    body = f"""
      %rows = memref.dim %their_y, %c0 : !t
      %from = memref.subview %x[0, 0] [%rows, 5] [1, 1] : !t to {part}
      %to = memref.subview %their_y[0, 0] [%rows, 5] [1, 1] : !t to {part}
      %s = pto.build_async_session(%space : memref<64xi8>) -> !pto.async_session
      %e = pto.tput_async(%to, %from, %s : {part}, {part}, !pto.async_session) -> !pto.async_event
      %done = pto.wait_async_event(%e, %s : !pto.async_event, !pto.async_session) -> i1"""
    run("memref<?x9xf32>", body, x, y, data(2, (64,), "i8"), more=", %space: memref<64xi8>")
    np.testing.assert_array_equal(y, expected)

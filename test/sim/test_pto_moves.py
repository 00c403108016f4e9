"""PTO's loads, stores, moves and products, against NumPy."""

import numpy as np
import pytest

import tileopt
from support.cases.cube import matrix, product
from support.kernels import DTYPES, NAMES, Case, Value

SPACES = {
    "vec": "ub",
    "mat": "l1",
    "left": "l0a",
    "right": "l0b",
    "acc": "l0c",
    "bias": "bt",
    "scaling": "fb",
}
LAYOUTS = {
    "nd": "",
    "dn": ", blayout=col_major",
    "nz": ", blayout=col_major, slayout=row_major",
    "zn": ", slayout=col_major",
    "zz": ", slayout=row_major",
}
USUAL = {"left": "zz", "right": "zn", "acc": "nz"}
ATOMIC, RELU = (
    "atomicType = #pto<atomic_type atomic_add>",
    "reluPreMode = #pto<relu_pre_mode normal_relu>",
)


class Kernel(Case):
    """A kernel in normal form."""

    def __init__(self):
        super().__init__()
        self.buffers = {}

    def define(self, text, type, shape, dtype):
        value = self._fresh(type, shape, dtype)
        self.lines.append(f"{value} = {text} to {type}")
        return value

    def buf(self, loc, shape, dtype, valid=None, layout=None, more="", over=None):
        """A tile of its own buffer, or of that of the tile `over`."""
        flat = self.buffers.get(over) or self.tile([shape[0] * shape[1]], dtype, SPACES[loc])
        more += LAYOUTS[layout or USUAL.get(loc, "nd")] + ", fractal=1024" * (loc == "acc")
        rows, cols = valid or shape
        type = f"!pto.tile_buf<{loc}, {shape[0]}x{shape[1]}x{dtype}, valid={rows}x{cols}{more}>"
        text = f"pto.view_tile {flat}{self.indices([0])} : {flat.type}"
        self.buffers[tile := self.define(text, type, shape, dtype)] = flat
        return tile

    def gm(self, array, pick=lambda x: x, layout="nd", expected=None):
        """The global tensor that names the elements of the NumPy view `pick(array)`."""
        source, view = self.argument(array, expected=expected), pick(array)
        offset = (view.ctypes.data - array.ctypes.data) // array.itemsize
        strides = [stride // array.itemsize for stride in view.strides]
        text = (
            f"pto.view_global {source}{self.indices([offset])} shape {self.indices(view.shape)} "
            f"strides {self.indices(strides)} {{layout = #pto.layout<{layout}>}} : {source.type}"
        )
        type = f"!pto.partition_tensor_view<{'x'.join(map(str, view.shape))}x{source.dtype}>"
        return self.define(text, type, view.shape, source.dtype)

    def do(self, name, *ins, out, options=""):
        ins = [x if isinstance(x, Value) else self.constant(x) for x in ins]
        group = f"{', '.join(map(str, ins))} : {', '.join(x.type for x in ins)}"
        self.lines.append(f"pto.{name} ins({group}) outs({out} : {out.type}) {{{options}}}")
        return out

    def holding(self, x, loc="vec", layout="nd"):
        tile = self.buf(loc, x.shape, NAMES[x.dtype], layout=layout)
        if layout == "zn":
            return self.do("tload", self.gm(x.T.copy(), np.transpose, "dn"), out=tile)
        return self.do("tload", self.gm(x), out=tile)

    def operand(self, x, loc, layout="nz"):
        tile = self.buf(loc, x.shape, NAMES[x.dtype])
        return self.do("tmov", self.holding(x, "mat", layout), out=tile)

    def product(self, a, b):
        acc = self.buf("acc", (len(a), b.shape[1]), "i32" if a.dtype == np.int8 else "f32")
        return self.do("tmatmul", self.operand(a, "left"), self.operand(b, "right"), out=acc)

    def stores(self, tile, expected, options="", old=None, layout="nd"):
        old = np.full(expected.shape, 77, expected.dtype) if old is None else old
        self.do("tstore", tile, out=self.gm(old, layout=layout, expected=expected), options=options)

    @property
    def source(self):
        return super().source.replace("tile.kernel", 'tile.kernel, tile.target = "pto"')

    def check(self):
        super().check(targets=["pto"])

    def faults(self, message):
        kernel = tileopt.compile(self.source, target="pto")
        with pytest.raises(tileopt.SimulationError, match=message):
            kernel(*self.arguments)


def in_nz(x, width=16):
    return np.ascontiguousarray(x.reshape(len(x) // 16, 16, -1, width).transpose(2, 0, 1, 3))


@pytest.mark.parametrize("loc", ["vec", "mat"])
def test_the_leading_axes_of_an_nd_tensor_are_rows(loc):
    c, x = Kernel(), matrix((3, 4, 3, 5, 48), "f16")

    def pick(x):
        return x[1:, ::2, :2, 1:4, 16:]

    tile = c.buf(loc, (32, 64), "f16", (24, 32))
    c.stores(c.do("tload", c.gm(x, pick), out=tile), pick(x).reshape(24, 32))
    c.check()


@pytest.mark.parametrize("loc", ["vec", "mat"])
def test_the_leading_axes_of_a_dn_tensor_are_columns(loc):
    c, x = Kernel(), matrix((2, 3, 16), "f32")
    tile = c.buf(loc, (16, 6), "f32", layout="dn")
    c.do("tload", c.gm(x, lambda x: x.swapaxes(1, 2), "dn"), out=tile)
    c.stores(c.buf(loc, (6, 16), "f32", over=tile), x.reshape(6, 16))
    out = c.gm(np.zeros((6, 16), x.dtype), np.transpose, "dn", expected=x.reshape(6, 16))
    c.do("tstore", tile, out=out)
    c.check()


@pytest.mark.parametrize("loc", ["vec", "mat"])
def test_an_nz_tensor_keeps_its_fractals(loc):
    c, x = Kernel(), in_nz(matrix((32, 48), "f16"))
    tile = c.buf(loc, (48, 48), "f16", (32, 48), "nz")
    c.stores(c.do("tload", c.gm(x, layout="nz"), out=tile), x, layout="nz")
    strips = c.buf(loc, (3, 48 * 16), "f16", (3, 32 * 16), over=tile)
    c.stores(strips, x.reshape(3, -1))
    c.check()


@pytest.mark.parametrize(("pad", "value"), [(1, 0), (2, np.inf), (3, -np.inf), (0, None)])
def test_a_load_pads_its_last_block_and_no_more(pad, value):
    c, old, x = Kernel(), matrix((3, 24), "f32"), matrix((2, 11), "f32", 1)
    whole = c.holding(old)
    c.do("tload", c.gm(x), out=c.buf("vec", old.shape, "f32", x.shape, None, f", pad={pad}", whole))
    expected = old.copy()
    expected[:2, :11], expected[:2, 11:16] = x, value or 0
    c.stores(whole, expected)
    if value is None:
        c.faults("undefined data reaches gm, at element 11")
    else:
        c.check()


def test_a_load_into_fractals_zeroes_its_last_block_and_no_more():
    c, x = Kernel(), matrix((5, 19), "f16")
    whole = c.buf("mat", (32, 48), "f16", layout="nz")
    part = c.buf("mat", (32, 48), "f16", x.shape, "nz", over=whole)
    c.do("texpands", c.constant(3, "f16"), out=part)
    c.do("tload", c.gm(x), out=part)
    expected = np.full((32, 48), 3, x.dtype)
    expected[:5, :19], expected[:5, 19:32] = x, 0
    c.stores(whole, in_nz(expected), layout="nz")
    c.check()


@pytest.mark.parametrize(
    ("loc", "layout", "pick", "message"),
    [
        ("vec", "nd", lambda x: x[:, :32:2], "needs a stride of 1"),
        ("mat", "nd", lambda x: x[:, :16], "stride in bytes between bursts must be a multiple"),
        ("mat", "nz", lambda x: x[:, :16], "stride between lines must be from 1 to 65535"),
    ],
)
def test_a_load_that_the_device_cannot_make(loc, layout, pick, message):
    c = Kernel()
    tile = c.buf(loc, (16, 16), "f16", (2, 16), layout)
    c.do("tload", c.gm(np.zeros((2, 65537), np.float16), pick), out=tile)
    c.faults(message)


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32", "i8", "i16", "i32"])
def test_atomic_store(dtype):
    c, x, old = Kernel(), matrix((4, 32), dtype), matrix((4, 32), dtype, 1)
    c.stores(c.holding(x), x + old, ATOMIC, old)
    c.check()


def test_prefetch_leaves_its_tile_undefined():
    c, x = Kernel(), matrix((4, 16), "f16")
    c.stores(c.do("tprefetch", c.gm(x), out=c.holding(x)), x)
    c.faults("undefined data reaches gm")


def test_a_move_in_vec_takes_whole_blocks_of_what_both_tiles_hold():
    c, x, old = Kernel(), matrix((4, 32), "f32"), matrix((4, 32), "f32", 1)
    src, dst = c.holding(x), c.holding(old)
    parts = [c.buf("vec", x.shape, "f32", v, over=t) for v, t in (((3, 32), src), ((4, 9), dst))]
    c.do("tmov", parts[0], out=parts[1])
    expected = old.copy()
    expected[:3, :16] = x[:3, :16]
    c.stores(dst, expected)
    c.check()


@pytest.mark.parametrize(("valid", "at"), [((3, 11), (2, 8)), ((1, 1), (5, 13))])
def test_windows_in_vec(valid, at):
    c, x, old = Kernel(), matrix((8, 32), "f32"), matrix((8, 40), "f32", 1)
    part = c.do("textract", c.holding(x), *at, out=c.buf("vec", (3, 16), "f32", valid))
    window = tuple(slice(start, start + size) for start, size in zip(at, valid, strict=True))
    expected = old.copy()
    expected[window] = x[window]
    c.stores(part, x[window])
    c.stores(c.do("tinsert", part, *at, out=c.holding(old)), expected)
    c.check()


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f32", "i8"])
@pytest.mark.parametrize("layout", ["nz", "zn"])
def test_products(dtype, layout):
    c, a, b = Kernel(), matrix((32, 64), dtype), matrix((96, 128), dtype, 1)
    expected = product(a, b[32:, 64:])
    left, right = c.operand(a, "left", layout), c.buf("right", (64, 64), dtype)
    c.do("textract", c.holding(b, "mat", layout), 32, 64, out=right)
    acc = c.do("tmatmul", left, right, out=c.buf("acc", (32, 64), NAMES[expected.dtype]))
    c.stores(acc, expected)
    c.stores(c.do("tmatmul.acc", acc, left, right, out=acc), 2 * expected)
    c.check()


@pytest.mark.parametrize(("dtype", "stored"), [("f16", "f16"), ("f32", "f32"), ("i8", "i32")])
def test_bias(dtype, stored):
    c, a, b = Kernel(), matrix((32, 32), dtype), matrix((32, 32), dtype, 1)
    row, result = matrix((1, 32), stored, 2), "i32" if dtype == "i8" else "f32"
    bias = c.do("tmov", c.holding(row, "mat"), out=c.buf("bias", (1, 32), result))
    operands = c.operand(a, "left"), c.operand(b, "right")
    acc = c.do("tmatmul.bias", *operands, bias, out=c.buf("acc", (32, 32), result))
    c.stores(acc, product(a, b) + row)
    c.check()


@pytest.mark.parametrize("compact", [0, 1])
def test_the_cube_takes_its_pitches_from_the_valid_extents(compact):
    c, a, b = Kernel(), matrix((64, 64), "f16"), matrix((64, 64), "f16", 1)
    left, right, acc = (
        c.buf(loc, (64, 64), dtype, valid, more=f", compact={compact}")
        for loc, dtype, valid in zip(
            USUAL, ("f16", "f16", "f32"), ((20, 30), (30, 17), (20, 17)), strict=True
        )
    )
    for x, tile in ((a, left), (b, right)):
        c.do("tmov", c.holding(x, "mat", "nz"), out=tile)
    c.stores(c.do("tmatmul", left, right, out=acc), product(a[:20, :30], b[:30, :17]))
    if compact:
        c.check()
    else:
        c.faults("undefined data reaches gm")


def test_a_sum_stays_in_its_tile():
    c, x = Kernel(), matrix((16, 16), "f16")
    first, second = c.product(x, x), c.product(x, x)
    c.do("tmatmul.acc", first, c.operand(x, "left"), c.operand(x, "right"), out=second)
    c.faults("acc and dst must be one tile")


@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16"])
def test_stores_of_an_accumulator(dtype):
    c, a, b = Kernel(), matrix((32, 256), "f16") * 3, matrix((256, 48), "f16", 1) * 5
    acc, values = c.product(a, b), product(a, b).astype(DTYPES[dtype])
    old = matrix(values.shape, dtype, 2)
    c.stores(acc, np.maximum(values, 0).astype(values.dtype) + old, f"{ATOMIC}, {RELU}", old)
    c.stores(acc, in_nz(values, 32 // values.itemsize), layout="nz")
    c.check()


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_moves_of_an_accumulator(dtype):
    c, a, b = Kernel(), matrix((32, 16), "f16"), matrix((16, 48), "f16", 1)
    acc, values = c.product(a, b), product(a, b).astype(DTYPES[dtype])
    old = matrix((48, 64), dtype, 2)
    merged = old.copy()
    merged[5:37, 16:] = values
    moved = c.do("tmov", acc, out=c.buf("mat", (32, 48), dtype, layout="nz"), options=RELU)
    part = c.do("textract", acc, 3, 16, out=c.buf("mat", (16, 32), dtype, layout="nz"))
    inserted = c.do("tinsert", acc, 5, 16, out=c.holding(old, "mat", "nz"))
    c.stores(moved, in_nz(np.maximum(values, 0).astype(values.dtype)), layout="nz")
    c.stores(part, in_nz(values[3:19, 16:]), layout="nz")
    c.stores(inserted, in_nz(merged), layout="nz")
    c.check()


@pytest.mark.parametrize(
    ("at", "message"), [((8, 0), "must be a multiple of 16"), ((0, 32), "must be from 0 to 16")]
)
def test_a_window_of_an_operand_lies_on_fractals_within_its_source(at, message):
    c = Kernel()
    source = c.holding(matrix((32, 32), "f16"), "mat", "nz")
    c.do("textract", source, *at, out=c.buf("left", (16, 16), "f16"))
    c.faults(message)


@pytest.mark.parametrize("name", ["textract_fp", "tinsert_fp"])
def test_quantizing_is_not_simulated(name):
    c, x = Kernel(), matrix((32, 32), "f16")
    scales = c.holding(np.ones((1, 32), np.int64), "mat")
    fp = c.do("tmov", scales, out=c.buf("scaling", (1, 32), "i64"))
    c.do(name, c.product(x, x), fp, 0, 0, out=c.buf("mat", (32, 32), "i8", layout="nz"))
    c.faults("the simulator does not quantize")

"""One call of each form of PTO's vector instructions, with what NumPy says that it gives."""

from dataclasses import dataclass

import numpy as np

from support.kernels import DTYPES, NAMES, is_float, random

ROWS, COLS = 16, 128
REGIONS = {"full": (ROWS, COLS), "partial": (5, 75)}


@dataclass
class Tile:
    """The valid values of a tile, and its capacity. Scratch is given but not loaded."""

    values: np.ndarray
    capacity: tuple = (ROWS, COLS)
    options: str = ""
    loaded: bool = True

    @property
    def dtype(self):
        return NAMES[self.values.dtype]

    def type(self, dynamic):
        valid = "?x?" if dynamic else "x".join(map(str, self.values.shape))
        shape = "x".join(map(str, self.capacity))
        return f"!pto.tile_buf<vec, {shape}x{self.dtype}, valid={valid}{self.options}>"


@dataclass
class Call:
    """`dst` holds what is expected. It may be one of `ins`, and then `result` does."""

    name: str
    ins: list
    dst: Tile
    options: str = ""
    result: np.ndarray | None = None
    rtol: float = 0.0

    @property
    def expected(self):
        return self.dst.values if self.result is None else self.result

    def kernel(self, dynamic=False):
        """Normal form that loads the inputs, makes the call and stores `dst`, and its arrays."""
        lines, arrays, tiles = [], [], {}

        def define(text):
            lines.append(f"%v{len(lines)} = {text}")
            return f"%v{len(lines) - 1}"

        def index(*numbers):
            return ", ".join(define(f"arith.constant {n} : index") for n in numbers)

        def window(tile, array):
            (rows, cols), by_columns = array.shape, "col_major" in tile.options
            strides = index(1, rows) if by_columns else index(cols, 1)
            kind = f"!pto.partition_tensor_view<{rows}x{cols}x{tile.dtype}>"
            view = define(
                f"pto.view_global %arg{len(arrays)}[{index(0)}] shape [{index(rows, cols)}] "
                f"strides [{strides}] {'{layout = #pto.layout<dn>}' * by_columns} "
                f": memref<{array.size}x{tile.dtype}> to {kind}"
            )
            arrays.append(array.flatten())
            return f"{view} : {kind}"

        def operand(x):
            if not isinstance(x, Tile):
                kind = NAMES[x.dtype].removeprefix("u")
                return define(f"arith.constant {x.item()} : {kind}"), kind
            if id(x) not in tiles:
                flat = f"memref<{np.prod(x.capacity)}x{x.dtype}, #tile.space<ub>>"
                valid, kind = f"valid {index(*x.values.shape)}" * dynamic, x.type(dynamic)
                buffer = define(f"memref.alloc() : {flat}")
                view = define(f"pto.view_tile {buffer}[{index(0)}] {valid} : {flat} to {kind}")
                tiles[id(x)] = view, kind
                if x.loaded and (x is not self.dst or self.result is not None):
                    lines.append(f"pto.tload ins({window(x, x.values)}) outs({view} : {kind})")
            return tiles[id(x)]

        names, kinds = zip(*map(operand, self.ins), strict=True)
        dst = " : ".join(operand(self.dst))
        ins = f"{', '.join(names)} : {', '.join(kinds)}"
        lines.append(f"pto.{self.name} ins({ins}) outs({dst}) {{{self.options}}}")
        lines.append(
            f"pto.tstore ins({dst}) outs({window(self.dst, np.zeros_like(self.expected))})"
        )
        parameters = (f"%arg{i}: memref<{x.size}x{NAMES[x.dtype]}>" for i, x in enumerate(arrays))
        attributes = 'tile.kernel, tile.target = "pto", tile.cores = 1'
        head = f"func.func @call({', '.join(parameters)}) attributes {{{attributes}}} {{"
        return "\n".join([head, *lines, "func.return", "}"]), arrays


def values(shape, dtype, seed=0, positive=False):
    if is_float(dtype):
        return random(shape, dtype, 0.5 if positive else -4, 4, seed)
    return random(shape, dtype, 1 if positive or dtype[0] == "u" else -99, 99, seed)


def scratch(dtype, shape=(ROWS, COLS), capacity=(ROWS, COLS)):
    return Tile(np.zeros(shape, DTYPES[dtype]), capacity, loaded=False)


def column(x):
    return Tile(x.reshape(-1, 1), (ROWS, 1), ", blayout=col_major")


def row(x, cols=COLS):
    return Tile(x.reshape(1, -1), (1, cols))


def wide(x):
    return x.astype(np.float64 if is_float(NAMES[x.dtype]) else np.int64)


def close(dtype):
    return {"f16": 2e-3, "f32": 1e-6}.get(dtype, 0.0)


FLOATS = ("f32", "f16")
ARITHMETIC = (*FLOATS, "i32", "i16")
WORDS = ("i16", "ui16", "i32", "ui32")
INTEGERS = ("i8", "ui8", *WORDS)
ANY = (*FLOATS, "bf16", *INTEGERS)
CALLS = {}
"""For each label, the element types and a function of a type and a valid shape."""


def calls(label, dtypes):
    return lambda make: CALLS.setdefault(label, (dtypes, make))[1]


def elementwise(label, dtypes, kinds, function, positive=False):
    """`kinds` has a letter for each input: a tile, a scalar, or `w` for scratch."""

    @calls(label, dtypes)
    def make(dtype, shape):
        ins = [
            {
                "t": Tile(values(shape, dtype, seed, positive)),
                "s": np.array(3, DTYPES[dtype]),
                "w": scratch(dtype, shape),
            }[kind]
            for seed, kind in enumerate(kinds)
        ]
        given = (getattr(x, "values", x) for x in ins if getattr(x, "loaded", True))
        result = np.broadcast_to(function(*map(wide, given)), shape).astype(DTYPES[dtype])
        return Call(label.split("-")[0], ins, Tile(result), rtol=close(dtype))


BINARY = {
    "add": (ARITHMETIC, np.add),
    "sub": (ARITHMETIC, np.subtract),
    "mul": (ARITHMETIC, np.multiply),
    "div": (FLOATS, np.divide),
    "max": (ARITHMETIC, np.maximum),
    "min": (ARITHMETIC, np.minimum),
}
for name, (dtypes, function) in BINARY.items():
    elementwise(f"t{name}", dtypes, "tt", function)
    elementwise(f"t{name}s", ARITHMETIC, "ts", function)
elementwise("tdivs-reversed", ARITHMETIC, "st", np.divide, positive=True)
elementwise("texp", FLOATS, "t", np.exp)
elementwise("tlog", FLOATS, "t", np.log, positive=True)
elementwise("tsqrt", FLOATS, "t", np.sqrt, positive=True)
elementwise("trsqrt", FLOATS, "t", lambda x: x**-0.5, positive=True)
elementwise("trsqrt-precise", FLOATS, "tw", lambda x: x**-0.5, positive=True)
elementwise("trecip", ARITHMETIC, "t", lambda x: 1 / x, positive=True)
elementwise("tabs", FLOATS, "t", abs)
elementwise("tneg", ARITHMETIC, "t", lambda x: -x)
elementwise("trelu", (*FLOATS, "i32"), "t", lambda x: x.clip(0))
elementwise("tlrelu", FLOATS, "ts", lambda x, s: x.clip(0) + s * x.clip(None, 0))
elementwise("tand", INTEGERS, "tt", lambda x, y: x & y)
elementwise("tor", INTEGERS, "tt", lambda x, y: x | y)
elementwise("txor", INTEGERS, "ttw", lambda x, y: x ^ y)
elementwise("tnot", INTEGERS, "t", lambda x: ~x)
elementwise("tshls", WORDS, "ts", lambda x, n: x * 2**n)
elementwise("tshrs", WORDS, "ts", lambda x, n: x // 2**n)
elementwise("texpands", ANY, "s", lambda s: s)
elementwise("taddc", ARITHMETIC, "ttt", lambda x, y, z: x + y + z, positive=True)


@calls("trem", ["f32"])
def _(dtype, shape):
    x, y = np.round(values(shape, dtype) * 8), np.ceil(values(shape, dtype, 1)) - np.float32(0.5)
    return Call("trem", [Tile(x), Tile(y), scratch(dtype, (1, 192), (1, 192))], Tile(x % y))


@calls("trems", ["f32"])
def _(dtype, shape):
    x, y = np.round(values(shape, dtype) * 8), np.array(-2.5, np.float32)
    return Call("trems", [Tile(x), y, scratch(dtype)], Tile(x % y))


@calls("taxpy", ["f32", "f16", "f16-f32"])
def _(dtype, shape):
    source, result = dtype[:3], dtype[-3:]
    x, y = values(shape, source, 0, True), values(shape, result, 1, True)
    ins, total = [Tile(x), np.array(3, x.dtype)], (wide(x) * 3 + y).astype(y.dtype)
    return Call("taxpy", ins, Tile(y), result=total, rtol=close(source))


@calls("tpartmul", ARITHMETIC)
def _(dtype, shape):
    x, y = values((3, shape[1]), dtype), values(shape, dtype, 1)
    return Call("tpartmul", [Tile(x), Tile(y)], Tile(np.vstack([x * y[:3], y[3:]])))


def conversion(mode, pairs, function, tmp=False, saturation=None, scale=1):
    @calls(f"tcvt-{mode}-{saturation}{'-tmp' * tmp}", pairs.split())
    def make(pair, shape):
        source, result = pair.split("-")
        x = (np.round(wide(values(shape, source)) * 4) / 4 * scale).astype(DTYPES[source])
        options = f"rmode = #pto<round_mode {mode}>"
        options += f", sat_mode = #pto<saturation_mode {saturation}>" if saturation else ""
        dst = Tile(function(x.astype(np.float64), DTYPES[result]).astype(DTYPES[result]))
        return Call("tcvt", [Tile(x), *[scratch("i32")] * tmp], dst, options)


WHOLE = "f32-f32 f32-i32 f32-i16 f32-i64 f16-i32 f16-i16 f16-i8 bf16-i32"
conversion("RINT", WHOLE, lambda x, _: np.rint(x))
conversion("ROUND", WHOLE, lambda x, _: np.sign(x) * np.floor(abs(x) + 0.5))
conversion("FLOOR", WHOLE, lambda x, _: np.floor(x))
conversion("CEIL", WHOLE, lambda x, _: np.ceil(x))
conversion("TRUNC", WHOLE, lambda x, _: np.trunc(x))
conversion("NONE", "f32-i32 f16-i16", lambda x, _: np.trunc(x))
conversion(
    "CAST_RINT",
    "f32-f16 f32-bf16 f16-f32 bf16-f32 i8-f16 ui8-f16 i16-f16 i16-f32 i32-f32 i32-f16 i32-i64 "
    "i64-f32 i64-i32",
    lambda x, _: x,
    scale=1.1,
)
conversion(
    "RINT",
    "f32-i16 f16-i8 f16-ui8 i32-i16",
    lambda x, to: np.rint(x).clip(np.iinfo(to).min, np.iinfo(to).max),
    saturation="ON",
    scale=10001,
)
conversion("TRUNC", "f32-i16 f16-i8 i32-i16", lambda x, _: x.astype(int), True, "OFF", 10001)


def reduction(label, function, axis, tmp=True, options="", dtypes=ARITHMETIC, result=None):
    @calls(label, dtypes)
    def make(dtype, shape):
        # Whole numbers add up exactly in any order.
        x = np.round(values(shape, dtype))
        dst = (column if axis else row)(function(x, axis).astype(DTYPES[result or dtype]))
        return Call(label.split("-")[0], [Tile(x), *[scratch(dtype)] * tmp], dst, options)


for name, function in {"sum": np.sum, "max": np.max, "min": np.min}.items():
    reduction(f"trow{name}", function, 1)
    reduction(f"tcol{name}", function, 0, tmp=False)
reduction("tcolsum-pairs", np.sum, 0, options="isBinary = true")
reduction("trowargmax", np.argmax, 1, dtypes=FLOATS, result="ui32")
reduction("tcolargmax", np.argmax, 0, dtypes=FLOATS, result="ui32")


def broadcast(label, dtypes, function, place, tmp=False, swapped=False):
    @calls(label, dtypes)
    def make(dtype, shape):
        x = Tile(values(shape, dtype, 0, True))
        y = place(values(shape[place is row], dtype, 1, True))
        ins = [y, x] if swapped else [x, y]
        dst = Tile(function(*(wide(t.values) for t in ins)).astype(DTYPES[dtype]))
        name = label.split("-")[0]
        return Call(name, [*ins, *[scratch(dtype)] * tmp], dst, rtol=2 * close(dtype))


for name, (dtypes, function) in {**BINARY, "expdif": (FLOATS, lambda x, y: np.exp(x - y))}.items():
    broadcast(f"trowexpand{name}", dtypes, function, column)
    broadcast(f"trowexpand{name}-tmp", dtypes, function, column, tmp=True)
for name, (dtypes, function) in BINARY.items():
    broadcast(f"tcolexpand{name}", dtypes, function, row)
broadcast("trowexpandsub-swapped", ["f32"], np.subtract, column, swapped=True)
broadcast("tcolexpandsub-swapped", ["f32"], np.subtract, row, swapped=True)


@calls("trowexpandmul-blocks", FLOATS)
def _(dtype, shape):
    block = 32 // DTYPES[dtype].itemsize
    x, y = values(shape, dtype), values((shape[0], block), dtype, 1)
    product = x * np.tile(y, COLS // block)[:, : shape[1]]
    return Call("trowexpandmul", [Tile(x), Tile(y, (ROWS, block))], Tile(product))


@calls("trowexpand", ANY)
def _(dtype, shape):
    x = values(shape, dtype)
    return Call("trowexpand", [Tile(x)], Tile(x[:, :1].repeat(shape[1], 1)))


@calls("tcolexpand", ANY)
def _(dtype, shape):
    x = values((1, shape[1]), dtype)
    return Call("tcolexpand", [row(x)], Tile(x.repeat(shape[0], 0)))


def mask(bits):
    """The bits that fill a last byte are no part of a result. The simulator sets them."""
    padded = np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8)), constant_values=True)
    bytes_ = padded.reshape(len(bits), -1, 8) @ 2 ** np.arange(8)
    return Tile(bytes_.astype(np.uint8), (ROWS, 32))


def comparison(mode, function, dtypes=FLOATS):
    options = f"cmpMode = #pto<cmp {mode}>"

    @calls(f"tcmp-{mode}", dtypes)
    def tiles(dtype, shape):
        x, y = (np.round(values(shape, dtype, seed)) for seed in range(2))
        return Call("tcmp", [Tile(x), Tile(y)], mask(function(x, y)), options)

    @calls(f"tcmps-{mode}", dtypes)
    def with_scalar(dtype, shape):
        x = np.round(values(shape, dtype))
        return Call("tcmps", [Tile(x), np.array(1, x.dtype)], mask(function(x, 1)), options)


comparison("eq", np.equal, (*FLOATS, "i32"))
comparison("ne", np.not_equal, (*FLOATS, "i32"))
comparison("lt", np.less)
comparison("le", np.less_equal)
comparison("gt", np.greater)
comparison("ge", np.greater_equal)


@calls("tsel", (*FLOATS, "bf16", *WORDS))
def _(dtype, shape):
    x, y, bits = values(shape, dtype), values(shape, dtype, 1), values(shape, "f32", 2) > 0
    ins = [mask(bits), Tile(x), Tile(y), scratch("ui32", (1, 8), (1, 8))]
    return Call("tsel", ins, Tile(np.where(bits, x, y)))


@calls("ttrans", (*FLOATS, "i8"))
def _(dtype, shape):
    x = values(shape, dtype)
    return Call("ttrans", [Tile(x), scratch(dtype, (COLS, 32), (COLS, 32))], Tile(x.T, (COLS, 32)))


@calls("tgather", (*FLOATS, *WORDS))
def _(dtype, shape):
    x, at = values((ROWS, COLS), dtype), random(shape, "i32", 0, ROWS * COLS - 1)
    return Call("tgather", [Tile(x), Tile(at), scratch("i32", shape)], Tile(x.ravel()[at]))


def pattern(name, start, step):
    @calls(f"tgather-{name}", FLOATS)
    def make(dtype, shape):
        x = values((shape[0], shape[1] // 64 * 64), dtype)
        dst = Tile(x[:, start::step], (ROWS, x.shape[1] // step))
        return Call("tgather", [Tile(x)], dst, f"maskPattern = #pto.mask_pattern<{name}>")


pattern("P0101", 0, 2)
pattern("P1010", 1, 2)
pattern("P0001", 0, 4)
pattern("P0010", 1, 4)
pattern("P0100", 2, 4)
pattern("P1000", 3, 4)
pattern("P1111", 0, 1)


@calls("tgatherb", FLOATS)
def _(dtype, shape):
    x, block = values((ROWS, COLS), dtype), 32 // DTYPES[dtype].itemsize
    at = random((shape[0], COLS // block), "ui32", 0, x.size // block - 1)
    blocks = x.reshape(-1, block)[at].reshape(shape[0], COLS)
    cols = shape[1] if dtype == "f16" else shape[1] // 64 * 64
    return Call("tgatherb", [Tile(x), Tile(at * 32, (ROWS, at.shape[1]))], Tile(blocks[:, :cols]))


for label, step in {"tci": 1, "tci-descending": -1}.items():

    @calls(label, WORDS)
    def _(dtype, shape, step=step):
        counted = row((200 + step * np.arange(shape[1])).astype(DTYPES[dtype]))
        options = f"descending = {str(step < 0).lower()}"
        return Call("tci", [np.array(200, DTYPES[dtype])], counted, options)


for upper, function in enumerate([np.less_equal, np.greater_equal]):

    @calls(f"ttri-{upper}", ARITHMETIC)
    def _(dtype, shape, upper=upper, function=function):
        dst = Tile(
            function(np.arange(shape[1]), np.arange(shape[0])[:, None] - 2).astype(DTYPES[dtype])
        )
        return Call("ttri", [np.array(-2, np.int32)], dst, f"upperOrLower = {upper} : i32")


@calls("tconcat", (*FLOATS, "i8"))
def _(dtype, shape):
    x, cut = values(shape, dtype), shape[1] // 2
    return Call("tconcat", [Tile(x[:, :cut]), Tile(x[:, cut:])], Tile(x))


for pad, fill in {1: 0, 2: np.inf, 3: -np.inf}.items():

    @calls(f"tfillpad-{pad}", FLOATS)
    def _(dtype, shape, pad=pad, fill=fill):
        x = values(shape, dtype)
        padded = np.pad(x, ((0, ROWS - shape[0]), (0, COLS - shape[1])), constant_values=fill)
        return Call("tfillpad", [Tile(x)], Tile(padded, options=f", pad={pad}"))


@calls("tfillpad_inplace", FLOATS)
def _(dtype, shape):
    x, before = values(shape, dtype), values((ROWS, COLS), dtype, 1)
    after = np.pad(before[: shape[0], : shape[1]], ((0, ROWS - shape[0]), (0, COLS - shape[1])))
    return Call("tfillpad_inplace", [Tile(x)], Tile(before, options=", pad=1"), result=after)


def records(scores, indices):
    """Each row's scores, largest first, each followed by its index."""
    order = np.argsort(-scores, axis=-1, kind="stable")
    pairs = [np.take_along_axis(x, order, -1) for x in (scores, indices.view(np.float32))]
    return np.stack(pairs, -1).reshape(*scores.shape[:-1], -1)


for label, tmp in {"tsort32": False, "tsort32-tmp": True}.items():

    @calls(label, ["f32"])
    def _(dtype, shape, tmp=tmp):
        shape = shape if tmp else (shape[0], shape[1] // 32 * 32)
        x, at = values(shape, dtype), random(shape, "ui32", 0, 9999)
        runs = [records(x[:, i : i + 32], at[:, i : i + 32]) for i in range(0, shape[1], 32)]
        ins = [Tile(x), Tile(at), *[scratch(dtype)] * tmp]
        return Call("tsort32", ins, Tile(np.hstack(runs), (ROWS, 2 * COLS)))


@calls("tmrgsort", ["f32"])
def _(dtype, shape):
    size = (shape[1] // 64, 4, 32)
    x, at = values(size, dtype), random(size, "ui32", 0, 9999)
    dst = row(records(x.reshape(-1, 128), at.reshape(-1, 128)), 512)
    return Call("tmrgsort", [row(records(x, at), 512), np.array(64, np.int32)], dst)


for count, exhausted in [(2, False), (3, False), (4, False), (3, True)]:

    @calls(f"tmrgsort-{count}{'-exhausted' * exhausted}", ["f32"])
    def _(dtype, shape, count=count, exhausted=exhausted):
        size = (count, shape[1] // 8 * 4)
        x, at = values(size, dtype), random(size, "ui32", 0, 9999)
        taken = x >= (x.min(1).max() if exhausted else -np.inf)
        ins = [*map(row, records(x, at)), scratch(dtype, (1, 512), (1, 512))]
        dst = row(records(x[taken], at[taken]), 512)
        return Call("tmrgsort", ins, dst, f"exhausted = {str(exhausted).lower()}")

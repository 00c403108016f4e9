"""Statements on the scalar unit: single elements, and arithmetic."""

from fuzz.writer import TENSOR
from support.kernels import is_float

_FLOAT = ["addf", "subf", "mulf", "maximumf", "minimumf"]
_INTEGER = ["addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"]
_INDEX = {
    "floordivsi": lambda x, n: x // n,
    "ceildivsi": lambda x, n: -(-x // n),
    "divsi": lambda x, n: int(x / n),
    "shrsi": lambda x, n: x >> n,
    "shli": lambda x, n: x << n,
    "subi": lambda x, n: x - n,
}
"""Functions of an index and a positive constant that never fall as the index grows."""


def _element(w, dtype):
    """A buffer and a place in it."""
    if (tiles := w.tiles("ub", [dtype])) and w.row.chance(0.7):
        buffer = w.row.among(tiles)
        return buffer, [w.number(0, n - 1) for n in buffer.shape]
    return w.tensor(dtype, "shared"), [w.number(0, n - 1) for n in TENSOR]


def read(w):
    dtype = w.dtype()
    value = w.keep(w.element(*_element(w, dtype)))
    if dtype in ("i16", "i32", "i64") and w.row.chance(0.5):
        index = w.emit(f"arith.index_cast {value} : {dtype} to index", "index")
        w.keep(w.arith("andi", index, 3, 0, 3))
    elif dtype == "f32" and w.row.chance(0.5):
        relation = w.row.pick(["ogt", "ole", "une", "ult"])
        w.keep(w.emit(f"arith.cmpf {relation}, {value}, {w.scalar(dtype)} : f32", "i1"))
    elif w.row.chance(0.5):
        write(w, value)


def write(w, value=None):
    if value is None:
        dtype = w.dtype()
        value = w.element(*_element(w, dtype)) if dtype[0] == "u" else w.scalar(dtype)
    buffer, place = _element(w, value.type)
    w.lines.append(f"memref.store {value}, {buffer}{w.indices(place)} : {buffer.type}")


def combined(w, x):
    """A new scalar that depends on `x`."""
    name = w.row.pick(_FLOAT if is_float(x.type) else _INTEGER)
    return w.emit(f"arith.{name} {x}, {w.scalar(x.type)} : {x.type}", x.type)


def arithmetic(w):
    write(w, w.keep(combined(w, w.scalar(w.dtype()))))


def index(w):
    row, x = w.row, w.variable()
    if row.chance(0.2):
        w.keep(w.emit("tile.core_count", "index"), low=w.cores, high=w.cores)
    elif row.chance(0.3):
        y = w.variable()
        w.keep(w.arith("subi", x, y, x.low - y.high, x.high - y.low))
    else:
        name, n = row.pick(_INDEX), row.between(1, 3)
        w.keep(w.arith(name, x, n, _INDEX[name](x.low, n), _INDEX[name](x.high, n)))


STATEMENTS = {read: 5, write: 4, arithmetic: 2, index: 2}

"""Builds the scheduler's graphs beside their NumPy values, and holds the kernels to those."""

from dataclasses import dataclass

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, UnitAttr

from support.kernels import DTYPES, NAMES, check
from tileopt.dialects.types import Buffer, scalar_type
from tileopt.passes.analysis.symbols import extent
from tileopt.passes.kernel_pass import tidy
from tileopt.passes.legalize.tiles import TileBuilder
from tileopt.passes.schedule import graph
from tileopt.passes.schedule.environment import Environment
from tileopt.passes.schedule.vector import emit_vector
from tileopt.pto_isa.dtypes import BY_NAME
from tileopt.pto_isa.machine import Memory

REDUCERS = {"sum": np.add, "product": np.multiply, "max": np.maximum, "min": np.minimum}


@dataclass(frozen=True)
class Value:
    node: graph.Node
    array: np.ndarray


def type_of(array):
    return None if array.dtype == bool else BY_NAME[NAMES[array.dtype]]


class Program:
    """With `dynamic`, extents other than 1 are unknown, but equal ones are known to be equal."""

    def __init__(self, dynamic=False):
        self.dynamic = dynamic
        self.kernel = func.FuncOp("kernel", ((), ()))
        self.kernel.attributes["tile.kernel"] = UnitAttr()
        self.kernel.body.block.add_op(end := func.ReturnOp())
        self.module, self.end = ModuleOp([self.kernel]), end
        self.arguments, self.expected, self.stores, self.extents = [], {}, [], {}

    def _argument(self, given, type):
        self.arguments.append(given)
        block = self.kernel.body.block
        argument = block.insert_arg(type, len(block.args))
        self.kernel.update_function_type()
        return argument

    def _tensor(self, array):
        shape = tuple(None if self.dynamic and n != 1 else n for n in array.shape)
        tensor = self._argument(array, Buffer(Memory.GM, type_of(array), shape).type)
        for axis, n in enumerate(array.shape):
            self.extents.setdefault(n, extent(tensor, axis))
        return tensor

    def _value(self, kind, array, *parts):
        array = np.asarray(array)
        shape = tuple(self.extents.setdefault(n, n) for n in array.shape)
        return Value(kind(shape, type_of(array), self.end, *parts), array)

    def load(self, array):
        return self._value(graph.Load, array, self._tensor(array))

    def splat(self, number, like, at_run_time=False):
        array = np.full_like(like.array, number)
        if at_run_time:
            number = self._argument(number, scalar_type(type_of(array)))
        return self._value(graph.Splat, array, number)

    def map(self, name, function, *operands):
        like = next(x for x in reversed(operands) if isinstance(x, Value))
        values = [x if isinstance(x, Value) else self.splat(x, like) for x in operands]
        with np.errstate(all="ignore"):
            array = function(*(x.array for x in values))
        return self._value(graph.Map, array, name, tuple(x.node for x in values))

    def view(self, x, axes, shape):
        named = [axis for axis in axes if axis is not None]
        order = named + [axis for axis in range(x.array.ndim) if axis not in named]
        narrow = [1 if axis is None else n for axis, n in zip(axes, shape, strict=True)]
        array = np.broadcast_to(x.array.transpose(order).reshape(narrow), shape)
        return self._value(graph.View, array, x.node, tuple(axes))

    def transpose(self, x, order):
        return self.view(x, order, [x.array.shape[axis] for axis in order])

    def reduce(self, kind, x, axes, keep=False):
        """With `keep`, the result is broadcast back."""
        dtype, options = x.array.dtype, {}
        exact = x.array.astype(np.float64) if NAMES.get(dtype, "i")[0] in "fb" else x.array
        if kind in ("max", "min") and x.array.size == 0:
            options["initial"] = -np.inf if kind == "max" else np.inf
        array = np.asarray(REDUCERS[kind].reduce(exact, tuple(axes), **options)).astype(dtype)
        result = self._value(graph.Reduce, array, kind, x.node, tuple(axes))
        kept = iter(range(array.ndim))
        back = [None if axis in axes else next(kept) for axis in range(x.array.ndim)]
        return self.view(result, back, x.array.shape) if keep else result

    def store(self, x, into=None):
        """To a new tensor, or over the one that `into` loads."""
        blank = np.full(x.array.shape, 77, DTYPES[NAMES[x.array.dtype]])
        tensor = self._tensor(blank) if into is None else into.node.tensor
        self.expected[tensor.index] = x.array
        self.stores.append(graph.Store(tensor, x.node))

    def source(self):
        b = TileBuilder(self.kernel)
        b.at(self.end)
        emit_vector(b, self.stores, Environment(b))
        tidy(self.kernel)
        return str(self.module)

    def check(self, rtol=0.0, atol=0.0, **options):
        check(self.source(), self.arguments, self.expected, rtol, atol, **options)

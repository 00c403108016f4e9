"""Writes small functions of linalg ops."""

import numpy as np

from support.kernels import EPSILON, NAMES, memref, random

FEW_CORES = "attributes {tile.kernel, tile.cores = 3}"
"""So that each core takes several blocks."""


def values(shape, dtype="f16", seed=0):
    return random(shape, dtype, *(-1, 1) * (dtype in EPSILON), seed=seed + sum(shape))


def wide(*arrays):
    return (array.astype(np.float64) for array in arrays)


def kernel(body, dynamic=True, **arrays):
    """A function of memrefs. In `body`, `!x` is the type of `%x`."""
    types = {
        name: memref([None] * array.ndim if dynamic else array.shape, NAMES[array.dtype])
        for name, array in arrays.items()
    }
    aliases = "".join(f"!{name} = {type}\n" for name, type in types.items())
    parameters = ", ".join(f"%{name}: !{name}" for name in types)
    return f"{aliases}func.func @kernel({parameters}) {FEW_CORES} {{\n{body}\nreturn\n}}\n"


def zeroed(name, dtype):
    zero = "0.0" if dtype in EPSILON else "0"
    return f"""%zero_{name} = arith.constant {zero} : {dtype}
        linalg.fill ins(%zero_{name} : {dtype}) outs(%{name} : !{name})\n"""


def contract(spec, a="a", b="b", c="c"):
    """`linalg.contract` for a specification as `numpy.einsum` takes it."""
    loops = ", ".join(sorted(set(spec) - set(",->")))
    maps = (
        f"affine_map<({loops}) -> ({', '.join(x)})>" for x in spec.replace("->", ",").split(",")
    )
    operands = f"ins(%{a}, %{b} : !{a}, !{b}) outs(%{c} : !{c})"
    return f"linalg.contract indexing_maps = [{', '.join(maps)}] {operands}\n"

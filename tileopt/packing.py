"""Converts arrays to and from the fractal layouts, on the host."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tileopt.pto_isa.fractals import Fractal
from tileopt.pto_isa.machine import BLOCK, ceil_div

_ORDERS = {Fractal.ZZ: (0, 2, 1, 3), Fractal.ZN: (0, 2, 3, 1), Fractal.NZ: (2, 0, 1, 3)}
"""Each layout's order of the axes (band of rows, row, strip of columns, column)."""


def _split(layout: str, dtype: np.dtype[Any], rows: int, cols: int) -> tuple[int, int, int, int]:
    """The bands, the rows of a band, the strips and the columns of a strip that hold a matrix."""
    if layout not in _ORDERS:
        raise ValueError(f"the layout must be 'zz', 'zn' or 'nz', found {layout!r}")
    bits = 4 if dtype.name in ("int4", "uint4") else 8 * dtype.itemsize
    if dtype.kind in "OSU" or bits not in (4, 8, 16, 32, 64):
        raise ValueError(f"fractals hold numbers of 4 to 64 bits, found {dtype}")
    c0 = 8 * BLOCK // bits
    height, width = (c0, 16) if layout == Fractal.ZN else (16, c0)
    return ceil_div(rows, height), height, ceil_div(cols, width), width


def pack(matrix: ArrayLike, layout: str) -> NDArray[Any]:
    """A new array with the last two axes of `matrix` in fractals, padded with zeros.

    With C0 elements in 32 bytes, an R x C matrix becomes:

    - "zz", for L0A: [R / 16, C / C0, 16 rows, C0 columns]
    - "zn", for L0B: [R / C0, C / 16, 16 columns, C0 rows]
    - "nz", for L1: [C / C0, R / 16, 16 rows, C0 columns]

    Raises:
        ValueError: the layout is unknown, or `matrix` is no matrix of numbers.
    """
    array = np.asarray(matrix)
    if array.ndim < 2:
        raise ValueError(f"a matrix has at least two axes, found shape {array.shape}")
    *batch, rows, cols = array.shape
    bands, height, strips, width = split = _split(layout, array.dtype, rows, cols)
    padded = np.zeros((*batch, bands * height, strips * width), array.dtype)
    padded[..., :rows, :cols] = array
    order = [axis - 4 for axis in _ORDERS[Fractal(layout)]]
    return np.moveaxis(padded.reshape(*batch, *split), order, range(-4, 0)).copy()


def unpack(packed: ArrayLike, layout: str, shape: Sequence[int]) -> NDArray[Any]:
    """A new array with the matrix that `pack` made `packed` from.

    `shape` is the matrix's rows and columns, with or without its leading axes.

    Raises:
        ValueError: the layout is unknown, or `packed` is not the fractals of such a matrix.
    """
    array = np.asarray(packed)
    if len(shape) < 2 or min(shape) < 0:
        raise ValueError(f"a shape has rows and columns, and none negative, found {tuple(shape)}")
    *given, rows, cols = shape
    batch = given or array.shape[:-4]
    bands, height, strips, width = split = _split(layout, array.dtype, rows, cols)
    order = [axis - 4 for axis in _ORDERS[Fractal(layout)]]
    if array.shape != (wanted := (*batch, *(split[axis] for axis in order))):
        raise ValueError(
            f"{array.dtype} of shape {tuple(shape)} packs as {wanted} in {layout}, "
            f"found {array.shape}"
        )
    padded = np.moveaxis(array, range(-4, 0), order).reshape(*batch, bands * height, strips * width)
    return padded[..., :rows, :cols].copy()

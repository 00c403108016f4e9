"""`pack` and `unpack`, against each layout's offset formula."""

import ml_dtypes
import numpy as np
import pytest

from tileopt import pack, unpack

C0 = {
    ml_dtypes.int4: 64,
    np.int8: 32,
    np.float16: 16,
    ml_dtypes.bfloat16: 16,
    np.float32: 8,
    np.uint64: 4,
}
OFFSETS = {
    "nz": lambda r, c, rows, cols, c0: c // c0 * (-(-rows // 16) * 16 * c0) + r * c0 + c % c0,
    "zz": lambda m, k, rows, cols, c0: (
        (m // 16 * -(-cols // c0) + k // c0) * 16 * c0 + m % 16 * c0 + k % c0
    ),
    "zn": lambda k, n, rows, cols, c0: (
        (k // c0 * -(-cols // 16) + n // 16) * 16 * c0 + n % 16 * c0 + k % c0
    ),
}


@pytest.mark.parametrize("shape", [(1, 1), (64, 128), (70, 131), (2, 3, 17, 5)], ids=str)
@pytest.mark.parametrize("dtype", C0)
@pytest.mark.parametrize("layout", OFFSETS)
def test_offsets_padding_and_round_trip(layout, dtype, shape):
    x = np.random.default_rng(0).integers(1, 8, shape).astype(dtype)
    packed = pack(x, layout)
    assert packed.dtype == x.dtype and packed.flags.c_contiguous
    assert packed.shape[:-4] == shape[:-2] and packed.shape[-2:] == (16, C0[dtype])
    flat = packed.reshape(*shape[:-2], -1).astype(int)
    offsets = OFFSETS[layout](*np.indices(shape[-2:]), *shape[-2:], C0[dtype])
    np.testing.assert_array_equal(flat[..., offsets], x.astype(int))
    assert np.count_nonzero(flat) == x.size
    for given in (shape, shape[-2:]):
        back = unpack(packed, layout, given)
        assert (back.shape, back.dtype, back.tobytes()) == (shape, x.dtype, x.tobytes())
        assert not np.shares_memory(back, packed)


def test_shapes():
    x = np.ones((40, 20), np.float32)
    assert [pack(x, layout).shape[:2] for layout in ("zz", "zn", "nz")] == [(3, 3), (5, 2), (3, 3)]
    assert pack(x[:16], "nz").shape == (3, 1, 16, 8)
    assert unpack(pack(x[:0], "zn"), "zn", (0, 20)).shape == (0, 20)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pack(np.ones((2, 2)), "nn"), "must be 'zz', 'zn' or 'nz', found 'nn'"),
        (lambda: pack(np.ones(2), "zz"), "at least two axes"),
        (lambda: pack([["a"]], "zz"), "numbers of 4 to 64 bits"),
        (lambda: pack(np.ones((2, 2), complex), "zz"), "found complex128"),
        (lambda: unpack(np.ones((1, 1, 16, 4)), "zz", (17, 4)), r"packs as \(2, 1, 16, 4\)"),
        (lambda: unpack(np.ones((1, 1, 16, 4)), "zz", (3, 16, 4)), r"packs as \(3, 1, 1, 16, 4\)"),
        (lambda: unpack(np.ones((1, 1, 16, 4)), "zz", (16,)), "has rows and columns"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()

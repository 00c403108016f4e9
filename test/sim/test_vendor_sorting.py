"""The calls that sort, merge and gather, written by hand: the vendor's examples, and the faults."""

import json

import numpy as np
import pytest

import tileopt
from support import shared
from support.cases.sorting import best, records, scores_of
from support.kernels import NAMES, Case, memref
from tileopt.dialects.diagnostics import TileError


def run(calls, **arrays):
    """Runs calls one at a time on copies of the arrays in UB, and gives `%dst` afterwards."""
    types, lines = {}, []
    for name, x in arrays.items():
        types[f"{name}_gm"] = memref(x.shape, NAMES[x.dtype])
        types[name] = memref(x.shape, NAMES[x.dtype], "ub")
        lines.append(f"%{name} = memref.alloc() : {types[name]}")
    loads = [f"data_copy %{name}, %{name}_gm, count = {x.size}" for name, x in arrays.items()]
    for call in [*loads, *calls, f"data_copy %dst_gm, %dst, count = {arrays['dst'].size}"]:
        tensors = [word.strip("%,").split("[")[0] for word in call.split() if word[0] == "%"]
        lines.append(f"ascendc.{call} : {', '.join(types[name] for name in tensors)}")
        lines.append("ascendc.pipe_barrier pipe = ALL")
    arguments = ", ".join(f"%{name}_gm: {types[f'{name}_gm']}" for name in arrays)
    attributes = 'tile.kernel, tile.target = "ascendc", tile.synchronized'
    lines = [f"func.func @k({arguments}) attributes {{{attributes}}} {{", *lines, "func.return}"]
    given = {name: x.copy() for name, x in arrays.items()}
    tileopt.compile("\n".join(lines), target=None, cores=1)(*given.values())
    return given["dst"]


def example(api):
    examples = json.loads(shared("facts/vendor_examples.json").read_text())
    [found] = [e for e in examples if e["api"] == api]
    inputs = found["inputs"]
    arrays = {"src": np.float32(inputs["src"]), "index": np.uint32(inputs["index"])}
    return found["params"], arrays, np.float32(found["expected"]["dst"])


def merge_call(dst, src, offsets, lengths, repeat=1):
    lists = ", ".join(f"%{src}[{at}]" for at in offsets)
    counts = ", ".join(f"len{i} = {n}" for i, n in enumerate(lengths))
    return f"mrg_sort %{dst}, {lists}, {counts}" + f", repeat = {repeat}" * (len(lengths) == 4)


def test_vendor_sort32():
    params, arrays, want = example("Sort32")
    call = f"sort32 %dst, %src, %index, repeat = {params['repeatTime']}"
    np.testing.assert_array_equal(run([call], dst=np.ones_like(want), **arrays), want)


def test_vendor_sort32_and_mrg_sort():
    params, arrays, want = example("Sort32+MrgSort")
    lists = params["srcOffsets"], params["elementLengths"], params["repeatTimes"]
    calls = [
        f"sort32 %work, %src, %index, repeat = {params['sort32RepeatTime']}",
        merge_call("dst", "work", *lists),
    ]
    blank = np.ones_like(want)
    np.testing.assert_array_equal(run(calls, dst=blank, work=blank, **arrays), want)


def test_a_call_promises_nothing_for_the_reserved_word():
    x, index = scores_of((32,), "f16"), np.arange(32, dtype=np.uint32)
    call = "sort32 %dst, %x, %index, repeat = 1"
    got = run([call], dst=np.zeros(128, np.float16), x=x, index=index).view("u2").reshape(32, 4)
    want = best(x, index).view("u2").reshape(32, 4)
    np.testing.assert_array_equal(got[:, [0, 2, 3]], want[:, [0, 2, 3]])
    assert got[:, 1].all()


def test_gatherb_follows_its_strides():
    x, offsets = np.arange(64, dtype=np.uint32), np.arange(224, -1, -32).astype(np.uint32)
    call = "gatherb %dst, %x, %offsets, repeat = 1, dst_blk = 2"
    got = run([call], dst=np.zeros(128, np.uint32), x=x, offsets=offsets).reshape(8, 2, 8)
    np.testing.assert_array_equal(got[:, 0], x.reshape(8, 8)[::-1])
    assert not got[:, 1].any()


def test_gather_mask_packs_in_place():
    x = np.arange(256, dtype=np.int16)
    got = run(["gather_mask %dst, %dst, pattern = P1010, mask = 128, repeat = 2"], dst=x)
    np.testing.assert_array_equal(got[:128], x[1::2])


BAD_CALLS = {
    "lists that lie one directly after another": merge_call("dst", "x", [0, 8, 16, 32], [4] * 4, 2),
    "only on lists of one length": merge_call("dst", "x", [0, 8, 16, 24], [4, 4, 4, 2], 2),
    "must not overlap": merge_call("dst", "dst", [0, 8], [4, 4]),
    "must start on a multiple of 8 bytes": merge_call("dst", "x", [0, 9], [4, 4]),
    "tmp must be a whole buffer": "sort %dst, %x, %index, %x[64], repeat = 1",
}


@pytest.mark.parametrize("message", BAD_CALLS)
def test_bad_call(message):
    zeros = np.zeros(128, np.float32)
    with pytest.raises(TileError, match=message):
        run([BAD_CALLS[message]], dst=zeros, x=zeros, index=zeros.view(np.uint32))


X = np.arange(32, dtype=np.float32)
BAD_DATA = {
    "a score is NaN": ("sort", [np.where(X == 3, np.nan, X)], 64),
    "in list 1 the score rises": ("merge_sort", [records(-X, 0), records(X, 0)], 128),
    "reads bytes 128 to 131 of a source that has 128": ("gather", [X, np.int32([0, 128])], 2),
    "reads bytes -4 to -1": ("gather_mask", [X, np.int32([-1])], 1),
    "reads bytes 96 to 127 of a source that has 124": ("gatherb", [X[1:], np.int32([96])], 8),
    "must be a multiple of 4 bytes, found 6": ("gather", [X, np.int32([6])], 1),
    "must be a multiple of 32 bytes, found 4": ("gatherb", [X, np.int32([4])], 8),
}


@pytest.mark.parametrize("message", BAD_DATA)
def test_bad_data_for_a_tile_op(message):
    case, (name, arrays, size) = Case(), BAD_DATA[message]
    case.op(name, *map(case.load, arrays), out=case.tile([size], "f32"))
    with pytest.raises(TileError, match=message):
        tileopt.compile(case.source, target=None)(*case.arguments)

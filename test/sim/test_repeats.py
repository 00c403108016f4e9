"""What one repeat of a vector instruction may see of another."""

import numpy as np
import pytest

from support.kernels import Case, random
from tileopt import SimulationError


def _case(call, expected):
    case, x = Case(), random(64, "i32", -99, 99)
    tile = case.load(x)
    types = ", ".join([tile.type] * call.count("%a"))
    case.lines.append(f"ascendc.{call.replace('%a', tile.name)} : {types}")
    case.expect(tile, expected(x))
    return case


def test_accumulating_in_the_second_source():
    call = "add %a, %a[8], %a, mask = 8, repeat = 7, dst_rep = 0, src0_rep = 1, src1_rep = 0"
    _case(call, lambda x: np.concatenate([x.reshape(8, 8).sum(0), x[8:]])).check(
        targets=[None, "ascendc", "c-api"]
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            "adds %a, %a, scalar = 1, mask = 8, repeat = 3, dst_rep = 0, src_rep = 0",
            "an earlier one",
        ),
        (
            "adds %a[16], %a, scalar = 1, mask = 16, repeat = 1, dst_rep = 8, src_rep = 8, "
            "src_blk = 2",
            "overlap",
        ),
    ],
)
def test_forbidden_overlap(call, message):
    with pytest.raises(SimulationError, match=message):
        _case(call, lambda x: x).check(targets=[None, "ascendc", "c-api"])

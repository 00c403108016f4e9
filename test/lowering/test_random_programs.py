import numpy as np
import pytest

import tileopt
from support.kernels import check
from support.programs import Program


@pytest.mark.parametrize("seed", range(60))
def test_lowered_equals_tile_level(seed):
    case = Program(seed).case
    results = [x.copy() if isinstance(x, np.ndarray) else x for x in case.arguments]
    tileopt.compile(case.source, target=None)(*results)
    check(case.source, case.arguments, {1: results[1], 2: results[2]})

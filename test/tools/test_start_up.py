"""A command loads only what its input needs."""

import subprocess
import sys
from pathlib import Path

SOFTMAX = Path(__file__).parents[2] / "examples" / "softmax.mlir"


def test_lowering_to_ascendc_loads_neither_numpy_nor_the_simulator():
    script = "import sys; from tileopt.tools.opt import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, "--lower-to-ascendc", SOFTMAX]
    words = set(subprocess.check_output(command, text=True).split())
    assert {"ascendc.exp", "tileopt.passes.place_buffers"} <= words
    assert not words & {"numpy", "tileopt.sim"}

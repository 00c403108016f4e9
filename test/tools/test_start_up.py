"""A command loads only what its input needs."""

import subprocess
import sys
from pathlib import Path

from tileopt.passes.pipelines import PASSES, pass_named

SOFTMAX = Path(__file__).parents[2] / "examples" / "softmax.mlir"


def test_lowering_to_ascendc_loads_no_numpy_and_no_pass_of_another_target():
    script = "import sys; from tileopt.tools.opt import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, "--lower-to-ascendc", SOFTMAX]
    words = set(subprocess.check_output(command, text=True).split())
    assert {"ascendc.exp", "tileopt.passes.place_buffers"} <= words
    assert not words & {"numpy", "tileopt.sim", "tileopt.passes.pto", "tileopt.passes.c_api"}
    assert not words & {"tileopt.passes.schedule", "tileopt.dialects.linalg", "xdsl.dialects.math"}


def test_each_flag_loads_the_pass_of_its_name():
    assert [pass_named(name).name for name in PASSES] == list(PASSES)

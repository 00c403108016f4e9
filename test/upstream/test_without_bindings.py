import subprocess
import sys

from support import ROOT

SCRIPT = """
import sys
sys.modules.update(iree=None, mlir=None)  # so that importing either fails
import tileopt, tileopt.mlir
assert dir(tileopt.mlir) == ["extract", "lower", "lowering_pass"]
tileopt.mlir.lowering_pass()
assert "__global__" in tileopt.compile("func.func @f() attributes {tile.kernel} {return}").cpp
"""


def test_the_core_needs_no_bindings():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True, cwd=ROOT)

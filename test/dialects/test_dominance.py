"""IR that is built in memory does not pass the parser, so the verifier checks where values are."""

import pytest

from tileopt import CompileError, program
from tileopt.dialects.kernel import walk
from tileopt.dialects.verify import verify

SOURCE = """\
func.func @f(%p: i1, %n: index) attributes {tile.kernel} {
  %first = arith.addi %n, %n : index
  %chosen = scf.if %p -> (index) {
    %then = arith.addi %n, %n : index
    scf.yield %then : index
  } else {
    %else = arith.addi %n, %n : index
    scf.yield %else : index
  }
  scf.for %i = %n to %n step %n {
    %body = arith.addi %n, %n : index
  }
  %last = arith.addi %n, %n : index
  func.return
}
"""


def _values(module):
    results = [value for op in walk(module) for value in op.results]
    counters = [value for result in results for value in result.owner.parent.args]
    return {value.name_hint: value for value in results + counters}


@pytest.mark.parametrize(
    "user, used, problem, lines",
    [
        ("first", "last", "before it is defined", (2, 13)),
        ("first", "first", "before it is defined", (2, 2)),
        ("then", "chosen", "before it is defined", (4, 3)),
        ("else", "then", "outside the region that defines it", (7, 4)),
        ("last", "body", "outside the region that defines it", (13, 11)),
        ("last", "i", "outside the region that defines it", (13, 10)),
    ],
)
def test_a_use_that_its_definition_does_not_reach(user, used, problem, lines):
    module = program.load(program.Source("k.mlir", SOURCE))
    values = _values(module)
    values[user].owner.operands[0] = values[used]
    with pytest.raises(CompileError, match=f"%{used} is used {problem}") as caught:
        verify(module)
    assert (caught.value.location.line, caught.value.notes[0].location.line) == lines


def test_a_use_of_a_detached_op():
    module = program.load(program.Source("k.mlir", SOURCE))
    _values(module)["then"].owner.detach()
    with pytest.raises(CompileError, match="%then is used, but nothing defines it"):
        verify(module)
